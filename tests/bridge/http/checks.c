/* SPDX-License-Identifier: MIT */

#include "tests/bridge/http/checks.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static FerryHttpRequest *last_request;
static FerryHttpResponse *last_response;
static GError *last_error;
static char *last_text;

FerryHttpRequest *
request (const char *method,
         const char *url)
{
  g_clear_object (&last_request);
  last_request = ferry_http_request_new (method, url);
  return last_request;
}

FerryHttpClient *
new_trusting_client (Fixture *f)
{
  const char *ca_file = nginx_file ("server.pem");
  FerryHttpClient *client = ferry_http_client_new (f->handle);

  ferry_http_client_set_ca_file (client, ca_file);
  return client;
}

static void
collect (FerryFuture *future)
{
  g_clear_object (&last_response);
  g_clear_error (&last_error);
  g_clear_pointer (&last_text, g_free);
  last_response = ferry_await (future, &last_error);
}

FerryHttpResponse *
response_of (FerryFuture *future)
{
  collect (future);
  assert_no_error (last_error);
  return last_response;
}

const char *
text_of (FerryFuture *future)
{
  last_text = ferry_http_response_dup_text (response_of (future), &last_error);
  assert_no_error (last_error);
  return last_text;
}

const GError *
error_of (FerryFuture *future)
{
  collect (future);
  assert_non_null (last_error);
  return last_error;
}

void
assert_bytes_equal (GBytes *bytes,
                    GBytes *expected)
{
  assert_non_null (bytes);
  assert_int_equal (g_bytes_get_size (bytes), g_bytes_get_size (expected));
  assert_true (g_bytes_equal (bytes, expected));
}

void
assert_timed_out (FerryFuture *future,
                  const char *which)
{
  const GError *error = error_of (future);

  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  assert_contains (error->message, which);
}

void
set_text_body (FerryHttpRequest *self,
               const char *content_type,
               const char *text)
{
  g_autoptr (GBytes) bytes = g_bytes_new (text, strlen (text));

  ferry_http_request_set_body (self, content_type, bytes);
}

guint64
count_switches (void)
{
  g_autoptr (GDir) threads = g_dir_open ("/proc/self/task", 0, NULL);
  guint64 count = 0;
  const char *id;

  while ((id = g_dir_read_name (threads)) != NULL)
    {
      g_autofree char *status = NULL;

      if (g_file_get_contents (lasting ("/proc/self/task/%s/status", id), &status, NULL, NULL) &&
          g_str_has_prefix (status, "Name:\tferry-"))
        count += g_ascii_strtoull (strchr (strstr (status, "\nvoluntary_ctxt_switches"), '\t'), NULL, 10);
    }

  return count;
}

void
write_file (const char *path,
            const char *text)
{
  assert_true (g_file_set_contents_full (path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));

  /* GLib 2.74 leaves the end of a longer file. */
  assert_int_equal (truncate (path, (off_t) strlen (text)), 0);
}

GFile *
new_target (void)
{
  static guint count;
  const char *folder = scratch_file (lasting ("target-%u", count++));

  mkdir (folder, 0700);
  write_file (lasting ("%s/file", folder), "old");
  return g_file_new_build_filename (folder, "file", NULL);
}

const char *
folder_of (GFile *file)
{
  g_autofree char *folder = g_path_get_dirname (g_file_peek_path (file));

  return lasting ("%s", folder);
}

guint
count_files (const char *folder)
{
  g_autoptr (GDir) entries = g_dir_open (folder, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (entries) != NULL)
    count++;

  return count;
}

void
assert_only_file (GFile *file,
                  const char *expected)
{
  g_autofree char *folder = g_path_get_dirname (g_file_peek_path (file));
  g_autofree char *text = NULL;

  assert_true (g_file_get_contents (g_file_peek_path (file), &text, NULL, NULL));
  assert_string_equal (text, expected);
  assert_int_equal (count_files (folder), 1);
}

gboolean
is_writing_in (GPid pid,
               const char *folder)
{
  g_autofree char *descriptors = g_strdup_printf ("/proc/%d/fd", pid);
  g_autoptr (GDir) entries = g_dir_open (descriptors, 0, NULL);

  for (const char *name; (name = g_dir_read_name (entries)) != NULL;)
    {
      g_autofree char *link = g_build_filename (descriptors, name, NULL);
      g_autofree char *path = g_file_read_link (link, NULL);
      struct stat status;

      if (path != NULL && strstr (path, folder) != NULL && stat (link, &status) == 0 && S_ISREG (status.st_mode) && status.st_size > 0)
        return TRUE;
    }

  return FALSE;
}

static void
die_with_parent (gpointer data)
{
  prctl (PR_SET_PDEATHSIG, SIGKILL);
}

GPid
spawn_self (const char *first_argument,
            ...)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autoptr (GPtrArray) argv = g_ptr_array_new_null_terminated (1, NULL, TRUE);
  va_list arguments;
  GPid child;

  g_ptr_array_add (argv, program);
  va_start (arguments, first_argument);
  for (const char *argument = first_argument; argument != NULL; argument = va_arg (arguments, const char *))
    g_ptr_array_add (argv, (char *) argument);
  va_end (arguments);

  assert_true (g_spawn_async (NULL, (char **) argv->pdata, NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL, &child, NULL));
  return child;
}

gboolean
kill_child (GPid child)
{
  int status;

  kill (child, SIGKILL);
  return waitpid (child, &status, 0) == child && WIFSIGNALED (status) && WTERMSIG (status) == SIGKILL;
}

void
limit_file_size (guint64 size)
{
  struct rlimit limit;

  signal (SIGXFSZ, SIG_IGN);
  getrlimit (RLIMIT_FSIZE, &limit);
  limit.rlim_cur = MIN (size, limit.rlim_max);
  assert_int_equal (setrlimit (RLIMIT_FSIZE, &limit), 0);
}

GBytes *
new_noise (gsize size)
{
  guint8 *data = g_malloc (size);
  guint32 state = 1;

  for (gsize i = 0; i < size; i++)
    {
      state = state * 1664525 + 1013904223;
      data[i] = state >> 24;
    }

  return g_bytes_new_take (data, size);
}

GBytes *
new_gzip_reply (gsize size,
                gsize n_missing)
{
  static const guint8 zeros[1024 * 1024];
  g_autoptr (GZlibCompressor) zlib = g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, 6);
  gsize member_size = MIN (size, sizeof zeros);
  gsize n_members = size / member_size;
  GString *reply = g_string_new (NULL);
  char member[4096];
  gsize used, made;

  /* A gzip file may have several members, which saves compressing it all. */
  assert_int_equal (g_converter_convert (G_CONVERTER (zlib), zeros, member_size, member, sizeof member,
                                         G_CONVERTER_INPUT_AT_END, &used, &made, NULL),
                    G_CONVERTER_FINISHED);

  g_string_printf (reply, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %zu\r\n\r\n", made * n_members - n_missing);
  for (gsize i = 0; i < n_members; i++)
    g_string_append_len (reply, member, (gssize) made);

  return g_string_free_to_bytes (g_string_truncate (reply, reply->len - n_missing));
}

guint64
drain (FerryHttpResponse *response,
       GError **error)
{
  guint64 total = 0;
  GBytes *chunk;

  while ((chunk = ferry_http_response_read (response, error)) != NULL)
    {
      total += g_bytes_get_size (chunk);
      g_bytes_unref (chunk);
    }

  return total;
}

void
wait_for_counter (FerryHttpClient *client,
                  FerryHttpCounter counter,
                  guint64 value)
{
  iterate_until (ferry_http_get_counter (NULL, client, counter) == value);
}

const char *
libcurl_describe (void)
{
  char *(*describe) (void) = (char *(*) (void) ) dlsym (RTLD_DEFAULT, "curl_version");

  g_assert_nonnull (describe);
  return describe ();
}

gboolean
libcurl_is_at_least (guint major,
                     guint minor)
{
  char *end;
  guint64 its_major = g_ascii_strtoull (libcurl_describe () + strlen ("libcurl/"), &end, 10);

  return its_major != major ? its_major > major : g_ascii_strtoull (end + 1, NULL, 10) >= minor;
}

gboolean
libcurl_has_gnutls (void)
{
  return strstr (libcurl_describe (), " GnuTLS/") != NULL;
}

gboolean
libcurl_trusts (const char *folder)
{
  __typeof__ (&curl_version_info) get_info = dlsym (RTLD_DEFAULT, "curl_version_info");

  return g_strcmp0 (get_info (CURLVERSION_NOW)->capath, folder) == 0;
}
