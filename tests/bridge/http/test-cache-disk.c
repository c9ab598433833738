/* SPDX-License-Identifier: MIT */

/* The cache's folder: its limit, its format, and all that can be wrong with it. */

#include "tests/bridge/http/cache-checks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/servers/process.h"

#define NOBODY 65534

/* The disk, as the library sees it. Only the cache reads and writes at an offset here. */
static atomic_int n_writes_left = G_MAXINT;
static atomic_uint n_reads;
static _Atomic (Gate *) write_gate;

static void
check_thread (void)
{
  char name[16] = "";

  prctl (PR_GET_NAME, name);
  g_assert_cmpstr (name, ==, "ferry-chore");
}

ssize_t
pread (int fd,
       void *buf,
       size_t nbytes,
       off_t offset)
{
  check_thread ();
  n_reads++;
  return syscall (SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t
pwrite (int fd,
        const void *buf,
        size_t nbytes,
        off_t offset)
{
  Gate *gate = write_gate;

  check_thread ();
  if (gate != NULL)
    pass_gate (gate, NULL);
  if (atomic_fetch_sub (&n_writes_left, 1) > 0)
    return syscall (SYS_pwrite64, fd, buf, nbytes, offset);

  errno = ENOSPC;
  return -1;
}

static const char *
find_only (Rig *rig,
           const char *pattern)
{
  g_autoptr (GPtrArray) paths = list_files (rig->folder, pattern);

  assert_int_equal (paths->len, 1);
  return lasting ("%s", (char *) paths->pdata[0]);
}

static void
overwrite (const char *path,
           const char *bytes,
           gsize size)
{
  assert_true (g_file_set_contents_full (path, bytes, (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void
flip_byte (const char *path,
           off_t offset)
{
  int fd = open (path, O_RDWR | O_CLOEXEC);
  char byte = 0;

  assert_true (lseek (fd, offset, SEEK_SET) == offset && read (fd, &byte, 1) == 1);
  byte ^= 1;
  assert_true (lseek (fd, offset, SEEK_SET) == offset && write (fd, &byte, 1) == 1);
  close (fd);
}

static void
test_every_damaged_byte_is_a_miss (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autofree char *sound = NULL;
  const char *path;
  gsize size;

  add_reply (rig, 200, FRESH, "one");
  assert_gets (rig, "/", "", "200 server one");
  path = find_only (rig, "*.0");
  assert_true (g_file_get_contents (path, &sound, &size, NULL));

  for (gsize i = 0; i < size; i++)
    {
      flip_byte (path, (off_t) i);
      assert_gets (rig, "/", OFFLINE, "504 cache ");
      flip_byte (path, (off_t) i);
    }
  assert_gets (rig, "/", "", "200 cache one");

  for (gsize i = size; i-- > 0;)
    {
      assert_int_equal (truncate (path, (off_t) i), 0);
      assert_gets (rig, "/", OFFLINE, "504 cache ");
    }
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "", "200 cache one");

  /* A sound entry under another's name. */
  assert_yields (ferry_http_clear_cache (rig->handle, rig->client), GINT_TO_POINTER (TRUE));
  assert_gets (rig, "/other", "", "200 server one");
  overwrite (find_only (rig, "*.0"), sound, size);
  assert_gets (rig, "/other", OFFLINE, "504 cache ");
}

static void
test_damage_late_in_a_body_costs_a_refetch (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 16 * MIB);
  g_autoptr (GBytes) noise = new_noise (2 * MIB);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) body = NULL;
  FerryHttpResponse *response;

  add_bytes (rig, STALE "ETag: \"1\"\r\n", g_bytes_ref (noise));
  add_reply (rig, 304, FRESH, "");
  add_bytes (rig, FRESH, g_bytes_ref (noise));
  response_of (fetch (rig, "/", ""));

  for (int i = 0; i < 2; i++)
    {
      flip_byte (find_only (rig, "*.0"), 2 * MIB);
      response = response_of (ferry_http_open (rig->handle, rig->client, prepare (rig, "GET", "/", "")));
      assert_int_equal (ferry_http_response_get_source (response), FERRY_HTTP_SOURCE_SERVER);
      assert_bytes_equal (body = read_all (response), noise);
      g_clear_pointer (&body, g_bytes_unref);
    }

  /* Once the head is out, the only honest thing left is an error. */
  response = response_of (ferry_http_open (rig->handle, rig->client, prepare (rig, "GET", "/", "")));
  flip_byte (find_only (rig, "*.0"), 2 * MIB);
  assert_int_equal (drain (response, &error), 2 * MIB - 256 * KIB);
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
}

static void
test_strange_things_in_the_folder (void **state)
{
  /* What each does to the folder, and where the reply then comes from the second time. $e is the entry. */
  static const char *const cases[][2] = {
    { "rm -r $f", "cache" },
    { "rm -r $f && echo mine >$f", "server" },
    { "rm $e && mkfifo $e", "cache" },
    { "mv $e $f/moved && ln -s $f/moved $e", "cache" },
    { "rm $e && mkdir $e", "server" },
    { "rm $e && echo junk >ledger", "cache" },
    { "rm $e && rm ledger && mkfifo ledger", "server" },
    { "rm $e && rmdir drafts && echo mine >drafts", "server" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (Rig) rig = rig_new (*state, MIB);

      add_reply (rig, 200, FRESH, "one");
      add_reply (rig, 200, FRESH, cases[i][0]);
      assert_gets (rig, "/", "", "200 server one");
      assert_true (run_shell (lasting ("cd %s/*/ && f=%s e=%s && %s", rig->folder, rig->folder, find_only (rig, "*.0"), cases[i][0])));
      assert_gets (rig, "/", "", lasting ("200 server %s", cases[i][0]));
      assert_gets (rig, "/", "", lasting ("200 %s %s", cases[i][1], cases[i][0]));
    }
}

static void
test_files_of_others_are_left_alone (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 16 * KIB);
  g_autoptr (GPtrArray) left = NULL;

  assert_true (run_shell (lasting ("for d in . ferry-http-2 ferry-http-1/00 ferry-http-1/drafts; do "
                                   "mkdir -p %s/$d && echo mine >%s/$d/notes.txt; done",
                                   rig->folder, rig->folder)));
  add_reply (rig, 200, FRESH, "one");
  for (int i = 0; i < 10; i++)
    response_of (fetch (rig, lasting ("/%d", i), ""));
  assert_yields (ferry_http_clear_cache (rig->handle, rig->client), GINT_TO_POINTER (TRUE));

  left = list_files (rig->folder, "notes.txt");
  assert_int_equal (left->len, 4);
  assert_int_equal (count_entries (rig->folder), 0);
}

/* Permissions do not bind root, so it hands the folder to another user and runs as that one. */
static void
test_read_only_folder (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autofree char *folder = g_dir_make_tmp ("ferry-test-XXXXXX", NULL);
  gboolean is_root = geteuid () == 0;
  const char *outcomes[5];
  int code;

  ferry_http_client_set_cache (rig->client, folder, MIB);
  add_reply (rig, 200, FRESH "ETag: \"1\"\r\n", "one");
  add_reply (rig, 304, "", "");
  add_reply (rig, 200, FRESH, "two");
  assert_gets (rig, "/", "", "200 server one");
  assert_true (run_shell (lasting ("chmod -R a-w %s", folder)));
  if (is_root)
    {
      assert_true (run_shell (lasting ("chown -R %d %s", NOBODY, folder)));
      assert_gets (rig, "/", OFFLINE, "504 cache ");
      assert_int_equal (seteuid (NOBODY), 0);
    }

  outcomes[0] = describe (fetch (rig, "/", ""));
  outcomes[1] = describe (fetch (rig, "/", OFFLINE));
  outcomes[2] = describe (ferry_http_send (rig->handle, rig->client, prepare (rig, "PUT", "/", "")));
  outcomes[3] = describe (fetch (rig, "/", ""));
  outcomes[4] = NULL;
  code = error_of (ferry_http_clear_cache (rig->handle, rig->client))->code;
  assert_true (!is_root || seteuid (0) == 0);
  assert_true (run_shell (lasting ("chmod -R u+w %s && rm -r %s", folder, folder)));

  assert_true (g_strv_equal (outcomes, (const char *[]){ "200 cache-validated one", "200 cache one", "200 server two", "200 server two", NULL }));
  assert_int_equal (code, G_IO_ERROR_PERMISSION_DENIED);
}

static void
test_full_disk_at_every_write (void **state)
{
  g_autoptr (GBytes) noise = new_noise (600 * KIB);
  gboolean was_full = TRUE;

  for (int n_writes = 0; was_full; n_writes++)
    {
      g_autoptr (Rig) rig = rig_new (*state, 8 * MIB);
      GBytes *kept;

      add_reply (rig, 200, STALE "ETag: \"1\"\r\n", "one");
      add_reply (rig, 200, STALE, "old");
      add_reply (rig, 304, "X-New: 1\r\n", "");
      add_bytes (rig, FRESH, g_bytes_ref (noise));
      assert_gets (rig, "/a", "", "200 server one");
      assert_gets (rig, "/b", "", "200 server old");

      n_writes_left = n_writes;
      assert_gets (rig, "/a", "", "200 cache-validated one");
      assert_bytes_equal (ferry_http_response_get_body (response_of (fetch (rig, "/b", ""))), noise);
      was_full = atomic_exchange (&n_writes_left, G_MAXINT) < 0;

      assert_gets (rig, "/a", OFFLINE, "200 cache-stale one");
      kept = ferry_http_response_get_body (response_of (fetch (rig, "/b", OFFLINE)));
      assert_true (g_bytes_equal (kept, noise) || (was_full && g_str_equal (g_bytes_get_data (kept, NULL), "old")));
      assert_int_equal (count_drafts (rig->folder), 0);
    }
}

static void
test_limit_on_the_size_of_files (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 8 * MIB);
  struct rlimit usual;

  add_bytes (rig, FRESH, new_noise (2 * MIB));
  assert_int_equal (getrlimit (RLIMIT_FSIZE, &usual), 0);
  assert_int_equal (setrlimit (RLIMIT_FSIZE, &(struct rlimit){ MIB, usual.rlim_max }), 0);
  response_of (fetch (rig, "/", ""));
  assert_int_equal (setrlimit (RLIMIT_FSIZE, &usual), 0);
  assert_int_equal (count_entries (rig->folder) + count_drafts (rig->folder), 0);
}

static void
test_slow_disk_holds_up_only_its_own_request (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 64 * MIB);
  g_autoptr (GBytes) noise = new_noise (4 * MIB);
  FerryFuture *slow;
  Gate gate = { 0 };

  add_reply (rig, 200, FRESH, "one");
  add_bytes (rig, FRESH, g_bytes_ref (noise));
  add_reply (rig, 200, "Cache-Control: no-store\r\n", "two");
  assert_gets (rig, "/a", "", "200 server one");

  write_gate = &gate;
  slow = fetch (rig, "/long", "");
  event_wait (&gate.entered, 1);
  assert_gets (rig, "/a", "", "200 cache one");
  assert_gets (rig, "/b", "", "200 server two");
  assert_false (ferry_future_is_done (slow));

  write_gate = NULL;
  event_signal (&gate.open);
  assert_bytes_equal (ferry_http_response_get_body (response_of (slow)), noise);
  assert_bytes_equal (ferry_http_response_get_body (response_of (fetch (rig, "/long", OFFLINE))), noise);
}

static void
test_stopped_process_with_the_lock (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  FerryFuture *miss;
  int fd;

  add_reply (rig, 200, FRESH, "one");
  assert_gets (rig, "/a", "", "200 server one");
  fd = open (find_only (rig, "ledger"), O_RDONLY | O_CLOEXEC);
  assert_int_equal (flock (fd, LOCK_EX), 0);

  assert_gets (rig, "/a", "", "200 cache one");
  miss = fetch (rig, "/b", "");
  response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "DELETE", "/a", "")));
  assert_string_equal (describe (miss), "200 server one");
  assert_int_equal (count_entries (rig->folder) + count_drafts (rig->folder), 0);
  close (fd);
}

static void
test_limit_evicts_what_was_used_longest_ago (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 64 * KIB);

  add_reply (rig, 200, FRESH, "x");
  for (int i = 0; i < 16; i++)
    response_of (fetch (rig, lasting ("/%d", i), ""));
  assert_int_equal (count_entries (rig->folder), 16);

  assert_true (run_shell (lasting ("touch -d '1 hour ago' %s/*/*/*.0", rig->folder)));
  assert_gets (rig, "/0", "", "200 cache x");

  /* The count survives the loss of the ledger. */
  assert_int_equal (unlink (find_only (rig, "ledger")), 0);
  for (int i = 16; i < 28; i++)
    {
      response_of (fetch (rig, lasting ("/%d", i), ""));
      assert_in_range (measure_entries (rig->folder), 56 * KIB, 64 * KIB);
    }
  for (int i = 16; i <= 28; i++)
    assert_gets (rig, lasting ("/%d", i % 28), "", "200 cache x");

  /* And the loss of the entries. */
  assert_true (run_shell (lasting ("rm %s/*/*/*.0", rig->folder)));
  for (int i = 0; i < 16; i++)
    response_of (fetch (rig, lasting ("/%d", i), ""));
  assert_int_equal (count_entries (rig->folder), 16);

  ferry_http_client_set_cache (rig->client, rig->folder, 8 * KIB);
  response_of (fetch (rig, "/last", ""));
  assert_in_range (count_entries (rig->folder), 1, 2);
}

static void
test_body_past_half_the_limit_is_not_stored (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, FRESH, "small");
  add_reply (rig, 200, STALE, "old");
  script_add (rig->script, lasting ("HTTP/1.1 200 OK\r\n" FRESH "\r\n%0900000d", 0), THEN_CLOSE);
  add_bytes (rig, FRESH, new_noise (MIB / 2 + 1));
  assert_gets (rig, "/small", "", "200 server small");
  assert_gets (rig, "/", "", "200 server old");
  assert_int_equal (strlen (text_of (fetch (rig, "/", ""))), 900000);
  response_of (fetch (rig, "/announced", ""));

  assert_gets (rig, "/small", "", "200 cache small");
  assert_int_equal (count_entries (rig->folder) + count_drafts (rig->folder), 1);
}

/* More entries than one sample takes, from several clients at once. */
static void
test_clients_share_a_limit (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 5 * MIB);
  g_autoptr (FerryHttpClient) other = ferry_http_client_new (rig->handle);
  guint n_before;

  rig->url = nginx_url (NGINX_HTTP, "%s", "");
  ferry_http_client_set_cache (other, rig->folder, 5 * MIB);
  for (int round = 0; round < 100; round++)
    {
      FerryFuture *futures[14];

      for (guint i = 0; i < G_N_ELEMENTS (futures); i++)
        {
          g_autofree char *path = g_strdup_printf ("/hello?%d-%u", round, i);

          futures[i] = ferry_http_send (rig->handle, i % 2 == 0 ? rig->client : other, prepare (rig, "GET", path, ""));
        }
      for (guint i = 0; i < G_N_ELEMENTS (futures); i++)
        response_of (futures[i]);
    }
  assert_in_range (measure_entries (rig->folder), 4 * MIB, 5 * MIB);

  /* A hit reads its own file, and nothing that grows with the cache. */
  response_of (ferry_http_send (rig->handle, other, prepare (rig, "GET", "/hello", "")));
  n_before = n_reads;
  assert_gets (rig, "/hello", OFFLINE, "200 cache-stale hello\n");
  assert_int_equal (n_reads - n_before, 3);
}

/* Release 0.2 wrote the sample. It must never be made anew. */
static void
test_sample_of_version_1 (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autofree char *dots = g_strnfill (256 * KIB + 1, '.');

  assert_true (run_shell (lasting ("cp -R '%s/cache-1' %s", SAMPLES, rig->folder)));
  rig->url = "http://sample.invalid";

  assert_contains (describe (fetch (rig, "/plain?a=1", OFFLINE)), " plain");
  assert_contains (describe (fetch (rig, "/moved", OFFLINE)), " plain");
  assert_contains (describe (fetch (rig, "/varied", OFFLINE "\nAccept-Language: de")), " Hallo");
  assert_contains (describe (fetch (rig, "/varied", OFFLINE "\nAccept-Language: fr")), " Salut");
  assert_contains (describe (fetch (rig, "/private", OFFLINE "\nAuthorization: Bearer sample")), " private");
  assert_gets (rig, "/private", OFFLINE, "504 cache ");
  assert_string_equal (text_of (fetch (rig, "/compressed", OFFLINE)), "compressed");
  assert_string_equal (ferry_http_response_get_header (response_of (fetch (rig, "/validated", OFFLINE)), "X-Version"), "2");
  assert_string_equal (text_of (fetch (rig, "/two-blocks", OFFLINE)), dots);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_every_damaged_byte_is_a_miss),
    TEST_ON_BOTH (test_damage_late_in_a_body_costs_a_refetch),
    TEST_ON_MULTI_THREAD (test_strange_things_in_the_folder),
    TEST_ON_MULTI_THREAD (test_files_of_others_are_left_alone),
    TEST_ON_MULTI_THREAD (test_read_only_folder),
    TEST_ON_MULTI_THREAD (test_full_disk_at_every_write),
    TEST_ON_MULTI_THREAD (test_limit_on_the_size_of_files),
    TEST_ON_BOTH (test_slow_disk_holds_up_only_its_own_request),
    TEST_ON_MULTI_THREAD (test_stopped_process_with_the_lock),
    TEST_ON_MULTI_THREAD (test_limit_evicts_what_was_used_longest_ago),
    TEST_ON_BOTH (test_body_past_half_the_limit_is_not_stored),
    TEST_ON_MULTI_THREAD (test_clients_share_a_limit),
    TEST_ON_MULTI_THREAD (test_sample_of_version_1),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
