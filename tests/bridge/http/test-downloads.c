/* SPDX-License-Identifier: MIT */

/* What a download leaves on the disk. As `test-http-downloads URL PATH` it is a process that downloads. */

#include "tests/bridge/http/checks.h"

#define HALF_A_REPLY "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhello"
#define PART(range, text) "HTTP/1.1 206 Part\r\nContent-Range: bytes " range "\r\nConnection: close\r\n\r\n" text

static GFile *
download_into (GFile *folder,
               const char *url,
               GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autofree char *unique = g_uuid_string_random ();
  g_autoptr (GFile) file = g_file_get_child (folder, unique);
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_download (NULL, NULL, request, file), error);
  g_autofree char *name = NULL;
  g_autoptr (GFile) named = NULL;

  if (response == NULL)
    return NULL;

  /* If another file has the name, both stay as they are. */
  name = ferry_http_response_dup_filename (response);
  named = g_file_get_child (folder, name);
  return g_object_ref (g_file_move (file, named, G_FILE_COPY_NONE, NULL, NULL, NULL, NULL) ? named : file);
}

static void
test_download_under_the_servers_name (void **state)
{
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) old = new_target ();
  g_autoptr (GFile) folder = g_file_get_parent (old);
  g_autoptr (GFile) file = NULL;
  g_autoptr (GFile) second = NULL;

  script_add (script, "HTTP/1.1 200 OK\r\nContent-Disposition: attachment; filename=../a.pdf\r\n\r\nnew", THEN_CLOSE);
  file = download_into (folder, script_get_url (script), NULL);
  assert_string_equal (g_file_peek_path (file), lasting ("%s/a.pdf", folder_of (old)));
  second = download_into (folder, script_get_url (script), NULL);
  assert_false (g_file_equal (second, file));
}

static void
test_file_names (void **state)
{
  g_autofree char *many = g_strnfill (250, 'x');
  const char *const cases[][3] = {
    { "attachment; filename=\"a \\\"b\\\"; c.txt\"", "/", "a _b_; c.txt" },
    { "inline;FILENAME = my file.pdf ; size=1", "/", "my file.pdf" },
    { "filename=caf\xe9", "/", "café" },
    { "attachment; filename=euro; filename*=UTF-8'en'%E2%82%AC.txt", "/", "€.txt" },
    { "attachment; filename*=iso-8859-1''%A3", "/", "£" },
    { "attachment; filename*=UTF-8''%FF; filename=plain", "/", "plain" },
    { "attachment; filename*=UTF-8''a%00b", "/end?q=/x#/y", "end" },
    { "attachment; filename*=UTF-8''..%2F..%2F.bashrc", "/", "bashrc" },
    { "attachment; filename*=UTF-8''a%0Ab%E2%80%AEfdp.exe", "/", "a_b_fdp.exe" },
    { "attachment; filename=C:\\dir\\-rf. .", "/", "rf" },
    { "attachment; filename=\"..\"", "/a/..%2Fb%20c%FF", "b c\xef\xbf\xbd" },
    { "attachment; filename=\"/\"", "/dir/", "download" },
    { lasting ("attachment; filename=%séé.txt", many), "/", lasting ("%s.txt", many) },
  };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *name = NULL;

      script_add (script, lasting ("HTTP/1.1 204 OK\r\nContent-Disposition: %s\r\n\r\n", cases[i][0]), THEN_KEEP);
      name = ferry_http_response_dup_filename (response_of (ferry_http_get (f->handle, lasting ("%s%s", script_get_url (script), cases[i][1]))));
      assert_string_equal (name, cases[i][2]);
    }
}

static void
test_full_disk_loses_no_earlier_file (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  const GError *error;

  script_add_bytes (script, new_gzip_reply ((gsize) 2 * 1024 * 1024, 0), THEN_KEEP);
  limit_file_size (1000000);
  error = error_of (ferry_http_download (f->handle, NULL, GET (script_get_url (script)), target));
  limit_file_size (G_MAXUINT64);
  assert_contains (error->message, g_file_peek_path (target));
  assert_only_file (target, "old");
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

static FerryHttpResponse *
answer_from_stock (FerryHttpRequest *request,
                   FerryHttpChain *next,
                   gpointer response,
                   GError **error)
{
  return g_object_ref (response);
}

static void
test_interceptors_answer_serves_twice (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (GBytes) body = g_bytes_new_static ("stock", 5);
  FerryHttpRequest *get = GET (refusing_url ());

  ferry_http_client_add_interceptor (client, answer_from_stock, ferry_http_response_new (get, 200, NULL, body), g_object_unref);
  for (int resume = 0; resume <= 1; resume++)
    {
      g_autoptr (GFile) target = new_target ();

      ferry_http_request_set_resume (get, resume);
      response_of (ferry_http_download (f->handle, client, get, target));
      assert_only_file (target, "stock");
    }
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
    TEST_ON_MULTI_THREAD (test_full_disk_loses_no_earlier_file),
    TEST_ON_MULTI_THREAD (test_interceptors_answer_serves_twice),
    TEST_ON_MULTI_THREAD (test_file_names),
    TEST (test_download_under_the_servers_name),
  };

  if (argc > 2)
    return download (argv[1], argv[2]);

  cmocka_set_test_filter (argv[1]);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
