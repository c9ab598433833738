/* SPDX-License-Identifier: MIT */

/* Two processes share a cache, a cookie file and downloads, and are killed at random moments while the
 * server's files change. Neither may ever get an error or a wrong byte.
 * FERRY_TESTS_KILLS says how many kills. */

#include "tests/bridge/http/cache-checks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bridge/http/cache/ferry-http-cache-entry-private.h"
#include "tests/support/servers/process.h"

#define N_FILES 8
#define N_CHILDREN 2
#define CACHE_LIMIT (3 * MIB / 2)

/* nginx makes a file's ETag from its time, which is this plus its version. */
#define EPOCH 1500000000

/* In a file that all the processes map. */
typedef struct
{
  atomic_uint versions[N_FILES]; /* that have been published */
  atomic_uint n_started[N_CHILDREN];
  atomic_uint n_by_source[FERRY_HTTP_SOURCE_CACHE_STALE + 1];
  atomic_uint n_resumed;
  atomic_uint n_cookies;
  atomic_uint cookies[N_CHILDREN][N_FILES]; /* the value of each that its process last saw accepted */
} Shared;

typedef struct
{
  FerryHttpClient *client;
  const char *url;
  const char *folder;
  Shared *shared;
  guint index;
  atomic_bool is_setting[N_FILES];
} Child;

static Shared *
map_shared (const char *folder)
{
  g_autofree char *path = g_build_filename (folder, "shared", NULL);
  int fd = open (path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  Shared *shared;

  g_assert_cmpint (ftruncate (fd, sizeof *shared), ==, 0);
  shared = mmap (NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  g_assert_true (shared != MAP_FAILED);
  close (fd);
  return shared;
}

/* Each word tells its file, its version and its place. */
static GBytes *
make_body (guint file,
           guint version)
{
  gsize n_words = (gsize) 600 << file;
  guint64 *words = g_new (guint64, n_words);

  for (gsize i = 0; i < n_words; i++)
    words[i] = (guint64) version << 32 | file << 24 | i;

  return g_bytes_new_take (words, n_words * sizeof *words);
}

static void
assert_body (GBytes *body,
             guint file,
             guint version)
{
  g_autoptr (GBytes) expected = make_body (file, version);

  g_assert_true (g_bytes_equal (body, expected));
}

static guint
get_version (const char *tag)
{
  return g_ascii_strtoull (tag + 1, NULL, 16) - EPOCH;
}

static FerryHttpRequest *
new_request (Child *child,
             guint file,
             const char *wish)
{
  g_autofree char *url = g_strdup_printf ("%s/files/kills-%u", child->url, file);
  FerryHttpRequest *made = ferry_http_request_new ("GET", url);

  ferry_http_request_set_header (made, "Cache-Control", wish, NULL);
  return made;
}

static void
fetch_file (Child *child,
            guint file)
{
  gboolean insists = g_random_boolean ();
  guint published = child->shared->versions[file];
  g_autoptr (FerryHttpRequest) made = new_request (child, file, insists ? "no-cache" : NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_send (NULL, child->client, made), &error);
  guint version;

  g_assert_no_error (error);
  version = get_version (ferry_http_response_get_header (response, "ETag"));
  g_assert_true (!insists || version >= published);
  assert_body (ferry_http_response_get_body (response), file, version);
  child->shared->n_by_source[ferry_http_response_get_source (response)]++;
}

/* The other process may have replaced the target since, so the file must only be some whole version. */
static void
check_download (const char *folder,
                const char *location,
                guint file)
{
  g_autofree char *path = g_strdup_printf ("%s/from-%s-%u", folder, location, file);
  g_autoptr (GFile) target = g_file_new_for_path (path);
  g_autoptr (GBytes) body = g_file_load_bytes (target, NULL, NULL, NULL);

  g_assert_true (body == NULL || g_bytes_get_size (body) > 0);
  if (body != NULL)
    assert_body (body, file, *(const guint64 *) g_bytes_get_data (body, NULL) >> 32);
}

static void
download_from (Child *child,
               const char *location,
               guint file,
               gboolean resume)
{
  g_autofree char *path = g_strdup_printf ("%s/from-%s-%u", child->folder, location, file);
  g_autofree char *url = g_strdup_printf ("%s/%s/kills-%u", child->url, location, file);
  g_autoptr (GFile) target = g_file_new_for_path (path);
  g_autoptr (FerryHttpRequest) made = ferry_http_request_new ("GET", url);
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryHttpResponse) response = NULL;

  ferry_http_request_set_resume (made, resume);
  response = ferry_await (ferry_http_download (NULL, child->client, made, target), &error);
  g_assert_no_error (error);
  g_assert_true (g_file_query_exists (target, NULL));
  check_download (child->folder, location, file);
  child->shared->n_resumed += ferry_http_response_get_status (response) == 206;
}

static void
download_file (Child *child,
               guint file)
{
  download_from (child, "files", file, g_random_boolean ());
}

/* Each of these downloads takes the lives of several processes. */
static gpointer
trickle_for_ever (gpointer child,
                  GError **error)
{
  while (TRUE)
    download_from (child, "trickle", g_random_int_range (5, 7), TRUE);

  return NULL;
}

/* Each cookie has one writer at a time, and its value only grows. */
static void
set_cookie (Child *child,
            guint file)
{
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (FerryHttpRequest) made = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree char *url = NULL;
  guint value;

  if (atomic_exchange (&child->is_setting[file], TRUE))
    return;

  value = ++child->shared->n_cookies;
  url = g_strdup_printf ("%s/cookie?%u%u=%u", child->url, child->index, file, value);
  made = ferry_http_request_new ("GET", url);
  response = ferry_await (ferry_http_send (NULL, child->client, made), &error);
  g_assert_no_error (error);
  child->shared->cookies[child->index][file] = value;
  child->is_setting[file] = FALSE;
}

/* Every line is whole, and no cookie is older than a process has seen it. */
static void
check_cookies (const char *folder,
               Shared *shared)
{
  guint found[N_CHILDREN][N_FILES] = { 0 };
  g_autofree char *text = NULL;
  g_auto (GStrv) lines = NULL;

  g_file_get_contents (lasting ("%s/cookies.txt", folder), &text, NULL, NULL);
  assert_true (text == NULL || g_regex_match_simple ("\\A(# Netscape HTTP Cookie File\n(127.0.0.1\tFALSE\t/\tFALSE\t\\d+\t[01][0-7]\t\\d+\n)+)?\\z", text, 0, 0));

  lines = g_strsplit (text != NULL ? text : "", "\n", -1);
  for (char **line = lines; *line != NULL; line++)
    {
      const char *tab = strrchr (*line, '\t');

      if (tab != NULL)
        found[tab[-2] - '0'][tab[-1] - '0'] = g_ascii_strtoull (tab + 1, NULL, 10);
    }

  for (guint i = 0; i < N_CHILDREN; i++)
    for (guint file = 0; file < N_FILES; file++)
      assert_in_range (found[i][file], shared->cookies[i][file], shared->n_cookies);
}

static void
clear_now_and_then (Child *child,
                    guint file)
{
  if (file == 0 && g_random_int_range (0, 4) == 0)
    g_assert_nonnull (ferry_await (ferry_http_clear_cache (NULL, child->client), NULL));
}

static gpointer
work_for_ever (gpointer child,
               GError **error)
{
  static void (*const acts[]) (Child *, guint) = { fetch_file, fetch_file, fetch_file, download_file, set_cookie, clear_now_and_then };

  while (TRUE)
    acts[g_random_int_range (0, G_N_ELEMENTS (acts))](child, g_random_int_range (0, N_FILES));

  return NULL;
}

static int
run_child (char **argv)
{
  Child child = { ferry_http_client_new (NULL), argv[1], argv[2], map_shared (argv[2]), argv[3][0] - '0' };
  g_autofree char *cookie_file = g_build_filename (child.folder, "cookies.txt", NULL);

  ferry_http_client_set_cache (child.client, child.folder, CACHE_LIMIT);
  ferry_http_client_set_cookie_file (child.client, cookie_file);
  ferry_future_unref (ferry_spawn (NULL, trickle_for_ever, &child, NULL, NULL));
  fetch_file (&child, 0);
  ferry_future_unref (ferry_spawn (NULL, work_for_ever, &child, NULL, NULL));
  child.shared->n_started[child.index]++;
  work_for_ever (&child, NULL);
  return 1;
}

static void
publish_version (Shared *shared,
                 guint file)
{
  guint version = shared->versions[file] + 1;
  g_autoptr (GBytes) body = make_body (file, version);
  const struct timespec times[] = { { EPOCH + version }, { EPOCH + version } };

  publish_file ("kills-next", body);
  assert_int_equal (utimensat (AT_FDCWD, scratch_file ("files/kills-next"), times, 0), 0);
  assert_int_equal (rename (scratch_file ("files/kills-next"), scratch_file (lasting ("files/kills-%u", file))), 0);
  shared->versions[file] = version;
}

static GPid
start_child (const char *folder,
             Shared *shared,
             guint index)
{
  guint n_started = shared->n_started[index];
  GPid child = spawn_self (nginx_url (NGINX_HTTP, "%s", ""), folder, lasting ("%u", index), NULL);

  while (shared->n_started[index] == n_started)
    {
      assert_int_equal (waitpid (child, NULL, WNOHANG), 0);
      g_usleep (500);
    }

  return child;
}

/* The children would take an unreadable entry for a miss, so this looks at the files while no child runs. */
static guint
audit (const char *folder,
       Shared *shared)
{
  g_autoptr (GPtrArray) paths = list_files (lasting ("%s/ferry-http-1", folder), "*.?");

  for (guint i = 0; i < paths->len; i++)
    {
      g_autoptr (FerryHttpEntry) entry = ferry_http_entry_open (paths->pdata[i], FALSE);

      assert_non_null (entry);
      for (guint64 start = 0; start < entry->body_size; start += FERRY_HTTP_BLOCK_SIZE)
        {
          g_autoptr (GBytes) block = ferry_http_entry_read (entry, start, entry->body_size);

          assert_non_null (block);
        }
    }

  for (guint file = 0; file < N_FILES; file++)
    {
      check_download (folder, "files", file);
      check_download (folder, "trickle", file);
    }

  check_cookies (folder, shared);
  return paths->len;
}

static void
test_kills (void **state)
{
  Fixture *f = *state;
  const char *wanted = g_getenv ("FERRY_TESTS_KILLS");
  guint n_kills = wanted != NULL ? g_ascii_strtoull (wanted, NULL, 10) : 40;
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *folder = scratch_file ("stored");
  GPid children[N_CHILDREN] = { 0 };
  guint n_audited = 0;
  Shared *shared;

  assert_int_equal (mkdir (folder, 0700), 0);
  shared = map_shared (folder);
  for (guint file = 0; file < N_FILES; file++)
    publish_version (shared, file);

  /* Of every four kills, two leave the other process running, and two stop both. */
  for (guint n_done = 0; n_done < n_kills; n_done++)
    {
      guint victim = n_done % N_CHILDREN;

      harness_setup (NULL);
      for (guint i = 0; i < N_CHILDREN && n_done % 4 != 3; i++)
        if (children[i] == 0)
          children[i] = start_child (folder, shared, i);

      publish_version (shared, g_rand_int_range (random, 0, N_FILES));
      g_usleep (g_rand_int_range (random, 0, 10000));
      assert_true (kill_child (children[victim]));
      children[victim] = 0;
      if (n_done % 4 == 3)
        n_audited += audit (folder, shared);
    }

  for (guint i = 0; i < N_CHILDREN; i++)
    assert_true (children[i] == 0 || kill_child (children[i]));

  /* The next entry brings the folder back within its limit, and clearing takes what the kills have left. */
  ferry_http_client_set_cache (client, folder, CACHE_LIMIT);
  response_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTP, "/hello"))));
  assert_in_range (measure_entries (folder), 1, CACHE_LIMIT);
  assert_yields (ferry_http_clear_cache (f->handle, client), GINT_TO_POINTER (TRUE));
  assert_true (run_shell (lasting ("test -z \"$(find %s/ferry-http-1/*/ -type f -size +0)\"", folder)));

  print_message ("%u kills, %u entries audited; %u replies from the server, %u from the cache, %u validated\n", n_kills, n_audited,
                 shared->n_by_source[FERRY_HTTP_SOURCE_SERVER], shared->n_by_source[FERRY_HTTP_SOURCE_CACHE],
                 shared->n_by_source[FERRY_HTTP_SOURCE_CACHE_VALIDATED]);
  print_message ("%u cookies set, %u downloads resumed\n", shared->n_cookies, shared->n_resumed);
  assert_true (n_audited > 0 && shared->n_by_source[FERRY_HTTP_SOURCE_CACHE] > 0);
  assert_true (n_kills < 200 || shared->n_resumed > 0);
  munmap (shared, sizeof *shared);
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = { TEST_ON_MULTI_THREAD (test_kills) };

  return argc > 1 ? run_child (argv) : cmocka_run_group_tests (tests, NULL, NULL);
}
