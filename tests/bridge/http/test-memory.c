/* SPDX-License-Identifier: MIT */

/* Bodies far larger than the memory that they may take. FERRY_TESTS_LONG=1 makes them 1 GiB.
 * The peak counts the whole process, so these tests have a program to themselves. */

#include "tests/bridge/http/checks.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/platform/ferry-checkers-private.h"

#define MIB ((gint64) 1024 * 1024)

static gint64
get_size (void)
{
  return g_strcmp0 (g_getenv ("FERRY_TESTS_LONG"), "1") == 0 ? 1024 * MIB : 96 * MIB;
}

static gint64
get_kib (const char *field)
{
  g_autofree char *status = NULL;

  assert_true (g_file_get_contents ("/proc/self/status", &status, NULL, NULL));
  return g_ascii_strtoll (strstr (status, field) + strlen (field), NULL, 10);
}

static void
assert_memory_is_bounded (void)
{
  guint64 peak_kib = get_kib ("VmHWM:");

  print_message ("peak resident memory: %" G_GUINT64_FORMAT " KiB\n", peak_kib);

  /* A sanitizer's own memory would hide the figure. qemu's counts too, but the bound is still below a body's size. */
#if !FERRY_ASAN && !FERRY_TSAN
  assert_in_range (peak_kib, 1, (harness_is_emulated () ? 80 : 32) * 1024);
#endif
}

static gpointer
count_stream (gpointer response,
              GError **error)
{
  g_autofree char *buffer = g_malloc (MIB / 16);
  gsize total = 0;
  gssize size;

  while ((size = g_input_stream_read (ferry_http_response_get_stream (response), buffer, MIB / 16, NULL, error)) > 0)
    total += size;

  return GSIZE_TO_POINTER (total);
}

/* The reader starts late, so a client with no back-pressure would run ahead of it. */
static void
assert_streams (Fixture *f,
                FerryHttpClient *client,
                const char *url)
{
  FerryHttpResponse *response = response_of (ferry_http_open (f->handle, client, GET (url)));
  g_autoptr (GError) error = NULL;
  gpointer total;

  ferry_await (ferry_sleep (f->handle, 100), NULL);
  total = run_in (IN_JOB, f->handle, count_stream, response, &error);
  assert_no_error (error);
  assert_int_equal (GPOINTER_TO_SIZE (total), get_size ());
  assert_memory_is_bounded ();
}

static void
test_down (void **state)
{
  Fixture *f = *state;
  int fd = open (nginx_file ("files/large"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  assert_int_equal (ftruncate (fd, get_size ()), 0);
  close (fd);
  assert_streams (f, client, nginx_url (NGINX_HTTP, "/files/large"));
  assert_streams (f, client, nginx_url (NGINX_HTTPS, "/files/large"));
}

static void
test_down_compressed (void **state)
{
  g_autoptr (Script) script = script_new ();

  script_add_bytes (script, new_gzip_reply (get_size (), 0), THEN_KEEP);
  assert_streams (*state, NULL, script_get_url (script));
}

static ScriptEnding
swallow_body (int fd,
              gpointer data)
{
  g_autofree char *buffer = g_malloc (MIB);

  g_usleep (100000);
  for (gint64 left = get_size (); left > 0; left -= MIB)
    if (recv (fd, buffer, MIB, MSG_WAITALL) != MIB)
      return THEN_RESET;

  script_say (fd, REPLY_OK);
  return THEN_KEEP;
}

static void
test_up (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) zeros = g_file_new_for_path ("/dev/zero");
  g_autoptr (GFileInputStream) stream = g_file_read (zeros, NULL, NULL);
  FerryHttpRequest *put = request ("PUT", script_get_url (script));

  script_add_func (script, swallow_body, NULL);
  ferry_http_request_set_body_stream (put, NULL, G_INPUT_STREAM (stream), get_size ());
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, put)), "ok");
  assert_memory_is_bounded ();
}

/* The burst is of 100,000 in a long run. It comes last, as it raises the peak. */
static void
test_memory_returns_after_a_burst (void **state)
{
  Fixture *f = *state;
  g_autoptr (GPtrArray) replies = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  FerryHttpRequest *hello = GET (nginx_url (NGINX_HTTP, "/hello"));
  guint n_requests = get_size () > 96 * MIB ? 100000 : 10000;
  gint64 before, taken;

  if (FERRY_ASAN || FERRY_TSAN)
    return;

  text_of (ferry_http_send (f->handle, NULL, hello));
  before = get_kib ("RssAnon:");

  for (guint i = 0; i < n_requests; i++)
    g_ptr_array_add (replies, ferry_http_send (f->handle, NULL, hello));
  taken = get_kib ("RssAnon:") - before;

  for (guint i = 0; i < n_requests; i++)
    g_object_unref (ferry_await (ferry_future_ref (replies->pdata[i]), NULL));
  g_ptr_array_set_size (replies, 0);

  iterate_until (get_kib ("RssAnon:") - before < taken / 3);
  print_message ("the burst took %" G_GINT64_FORMAT " KiB, and left %" G_GINT64_FORMAT "\n", taken, get_kib ("RssAnon:") - before);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_down),
    TEST_ON_MULTI_THREAD (test_down_compressed),
    TEST_ON_MULTI_THREAD (test_up),
    TEST_ON_MULTI_THREAD (test_memory_returns_after_a_burst),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
