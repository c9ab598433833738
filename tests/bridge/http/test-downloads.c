/* SPDX-License-Identifier: MIT */

/* What a download leaves on the disk. As `test-http-downloads URL PATH` it is a process that downloads. */

#include "tests/bridge/http/checks.h"

#include <glib/gstdio.h>

#define HALF_A_REPLY "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhello"
#define PART(range, text) "HTTP/1.1 206 Part\r\nContent-Range: bytes " range "\r\nConnection: close\r\n\r\n" text

/* A file that holds "old", in a folder of its own. */
static GFile *
new_target (void)
{
  static guint count;
  const char *folder = scratch_file (lasting ("target-%u", count++));

  g_mkdir (folder, 0700);
  write_file (lasting ("%s/file", folder), "old");
  return g_file_new_build_filename (folder, "file", NULL);
}

static const char *
folder_of (GFile *file)
{
  g_autofree char *folder = g_path_get_dirname (g_file_peek_path (file));

  return lasting ("%s", folder);
}

static void
test_part_that_was_not_asked_for (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  FerryHttpRequest *get = GET (script_get_url (script));

  script_add (script, PART ("5-9/10", "world"), THEN_CLOSE);
  assert_http_error (ferry_http_download (f->handle, NULL, get, target), PROTOCOL);
  ferry_http_request_set_header (get, "Range", "bytes=2-", NULL);
  assert_http_error (ferry_http_download (f->handle, NULL, get, target), PROTOCOL);
  assert_only_file (target, "old");

  ferry_http_request_set_header (get, "Range", "bytes=5-", NULL);
  response_of (ferry_http_download (f->handle, NULL, get, target));
  assert_only_file (target, "world");

  script_add (script, PART ("0-4/5", "whole"), THEN_CLOSE);
  response_of (ferry_http_download (f->handle, NULL, GET (script_get_url (script)), target));
  assert_only_file (target, "whole");
}

static void
test_kill_leaves_nothing (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  GPid child;

  script_add (script, HALF_A_REPLY, THEN_STALL);
  script_add (script, REPLY_OK, THEN_KEEP);
  child = spawn_self (script_get_url (script), g_file_peek_path (target), NULL);
  iterate_until (is_writing_in (child, folder_of (target)));
  kill_child (child);

  response_of (ferry_http_download (f->handle, NULL, GET (script_get_url (script)), target));
  assert_only_file (target, "ok");
}

static void
test_size_limit (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  FerryHttpRequest *get = GET (script_get_url (script));

  ferry_http_request_set_max_download_size (get, 9);
  script_add (script, HALF_A_REPLY, THEN_STALL);
  assert_http_error (ferry_http_download (f->handle, NULL, get, target), TOO_LARGE);

  ferry_http_request_set_max_download_size (get, 1000000);
  script_add_bytes (script, new_gzip_reply ((gsize) 512 * 1024 * 1024, 0), THEN_KEEP);
  assert_http_error (ferry_http_download (f->handle, NULL, get, target), TOO_LARGE);
  assert_only_file (target, "old");

  ferry_http_request_set_max_download_size (get, 2);
  ferry_http_request_set_max_body_size (get, 1);
  script_add (script, REPLY_OK, THEN_KEEP);
  response_of (ferry_http_download (f->handle, NULL, get, target));
  assert_only_file (target, "ok");
}

static void
test_busy_pool_delays_no_download (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  Event started = { 0 };
  FerryFuture *job;

  fixture_configure (f, "max-blocking-threads", 1);
  job = ferry_spawn_blocking (f->handle, sleep_until_cancelled, &started, NULL, NULL);
  event_wait (&started, 1);

  script_add (script, REPLY_OK, THEN_KEEP);
  response_of (ferry_http_download (f->handle, NULL, GET (script_get_url (script)), target));
  ferry_future_cancel (job);
  assert_cancelled (job);
}

static int
download (const char *url,
          const char *path)
{
  g_autoptr (GFile) target = g_file_new_for_path (path);
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_download (NULL, NULL, GET (url), target), NULL);

  return response == NULL;
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_part_that_was_not_asked_for),
    TEST_ON_MULTI_THREAD (test_kill_leaves_nothing),
    TEST_ON_MULTI_THREAD (test_size_limit),
    TEST_ON_MULTI_THREAD (test_busy_pool_delays_no_download),
  };

  if (argc > 2)
    return download (argv[1], argv[2]);

  cmocka_set_test_filter (argv[1]);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
