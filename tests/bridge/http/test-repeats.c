/* SPDX-License-Identifier: MIT */

/* When a request is sent a second time: redirects and retries. */

#include "tests/bridge/http/checks.h"

#define UNAVAILABLE "HTTP/1.1 503 Busy\r\nContent-Length: 4\r\n\r\nbusy"

static void
add_redirect (Script *script,
              guint status,
              const char *location)
{
  script_add (script, lasting ("HTTP/1.1 %u Moved\r\nLocation: %s\r\nContent-Length: 1\r\n\r\n.", status, location), THEN_KEEP);
}

static void
test_secrets_stay_with_their_origin (void **state)
{
  static const char *const names[] = { "Cookie", "X-Api-Key", "Proxy-Authorization" };
  Fixture *f = *state;
  g_autoptr (Script) first = script_new ();
  g_autoptr (Script) second = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryHttpRequest *get = GET (lasting ("http://me:secret@127.0.0.1:%u/a/b", script_get_port (first)));

  add_redirect (first, 302, "../c d?\xc3\xa9");
  add_redirect (first, 302, lasting ("//127.0.0.1:%u/away", script_get_port (second)));
  add_redirect (second, 302, script_get_url (first));
  script_add (first, REPLY_OK, THEN_KEEP);

  ferry_http_client_set_header (client, "X-Client", "secret", NULL);
  ferry_http_client_set_header (client, "User-Agent", "Lyrics/2", NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    ferry_http_request_set_header (get, names[i], "secret", NULL);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, get)), "ok");

  assert_contains (script_get_request (first, 1), "GET /c%20d?%C3%A9 ");
  assert_contains (script_get_request (first, 1), "X-Api-Key: secret");
  assert_contains (script_get_request (first, 1), "Authorization: Basic");
  assert_contains (script_get_request (second, 0), "User-Agent: Lyrics/2");
  assert_lacks (script_get_request (second, 0), "secret");
  assert_lacks (script_get_request (second, 0), "Authorization");
  assert_lacks (script_get_request (first, 2), "secret");

  add_redirect (first, 302, script_get_url (second));
  script_add (second, REPLY_OK, THEN_KEEP);
  get = GET (script_get_url (first));
  ferry_http_request_set_bearer_auth (get, "secret", NULL);
  response_of (ferry_http_send (f->handle, client, get));
  assert_lacks (script_get_request (second, 1), "secret");
}

/* Requests reuse libcurl's handles, and must inherit nothing through them. */
static void
test_nothing_carries_over (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  script_add (script, "HTTP/1.1 200 OK\r\nSet-Cookie: a=b\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);
  response_of (ferry_http_send (f->handle, NULL, get));
  ferry_http_request_set_bearer_auth (get, "secret", NULL);
  response_of (ferry_http_send (f->handle, NULL, get));
  response_of (ferry_http_get (f->handle, lasting ("http://me:secret@127.0.0.1:%u/", script_get_port (script))));
  response_of (ferry_http_send (f->handle, NULL, request ("POST", script_get_url (script))));
  response_of (ferry_http_get (f->handle, script_get_url (script)));

  assert_string_equal (script_get_request (script, 4), script_get_request (script, 0));
}

static void
test_method_after_redirect (void **state)
{
  static const struct
  {
    const char *method;
    guint status;
    gboolean is_kept;
  } cases[] = {
    { "POST", 301, FALSE },
    { "POST", 302, FALSE },
    { "DELETE", 303, FALSE },
    { "PUT", 302, TRUE },
    { "POST", 307, TRUE },
    { "POST", 308, TRUE },
  };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) file = g_file_new_for_path (scratch_file ("body"));

  write_file (g_file_peek_path (file), "payload");
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      FerryHttpRequest *first = request (cases[i].method, script_get_url (script));
      const char *second;

      add_redirect (script, cases[i].status, "/next");
      script_add (script, REPLY_OK, THEN_KEEP);
      if (i % 2 == 0)
        set_text_body (first, "text/x-mine", "payload");
      else
        ferry_http_request_set_body_file (first, "text/x-mine", file);
      response_of (ferry_http_send (f->handle, NULL, first));

      second = script_get_request (script, 2 * i + 1);
      assert_contains (second, lasting ("%s /next ", cases[i].is_kept ? cases[i].method : "GET"));
      assert_int_equal (g_str_has_suffix (second, "payload"), cases[i].is_kept);
      assert_int_equal (strstr (second, "text/x-mine") != NULL, cases[i].is_kept);
    }
}

static void
test_refused_redirects (void **state)
{
  const char *locations[] = { "file:///dev/null", lasting ("ftp%s", strchr (refusing_url (), ':')), "http://[" };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("once", 4, NULL);
  FerryHttpRequest *post = request ("POST", script_get_url (script));

  for (gsize i = 0; i < G_N_ELEMENTS (locations); i++)
    {
      add_redirect (script, 302, locations[i]);
      assert_http_error (ferry_http_get (f->handle, script_get_url (script)), REDIRECT);
    }

  add_redirect (script, 307, "/again");
  ferry_http_request_set_body_stream (post, NULL, stream, 4);
  assert_http_error (ferry_http_send (f->handle, NULL, post), REDIRECT);
}

static ScriptEnding
redirect_endlessly (int fd,
                    gpointer data)
{
  script_say (fd, "HTTP/1.1 302 Moved\r\nLocation: /next\r\n\r\n");
  while (script_send (fd, (char[4096]){ 0 }, 4096))
    continue;

  return THEN_CLOSE;
}

static void
test_redirect_with_endless_body (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  script_add_func (script, redirect_endlessly, NULL);
  script_add (script, REPLY_OK, THEN_KEEP);
  assert_string_equal (text_of (ferry_http_get (f->handle, script_get_url (script))), "ok");
}

static void
test_retries (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));
  gint64 start;

  script_add (script, UNAVAILABLE, THEN_KEEP);
  assert_http_error (ferry_http_send (f->handle, NULL, get), STATUS);
  assert_int_equal (script_get_requests (script)->count, 1);

  script_add (script, UNAVAILABLE, THEN_KEEP);
  script_add (script, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", THEN_CLOSE);
  script_add (script, "", THEN_RESET);
  script_add (script, REPLY_OK, THEN_KEEP);
  ferry_http_request_set_retries (get, 3, 10);
  start = g_get_monotonic_time ();
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, get)), "ok");
  assert_true (g_get_monotonic_time () - start >= (5 + 10 + 20) * G_TIME_SPAN_MILLISECOND);

  script_add (script, "HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);
  assert_http_error (ferry_http_send (f->handle, NULL, get), STATUS);
  assert_int_equal (script_get_requests (script)->count, 6);

  script_add (script, UNAVAILABLE, THEN_KEEP);
  assert_http_error (ferry_http_open (f->handle, NULL, get), STATUS);
  assert_int_equal (script_get_requests (script)->count, 10);
}

static void
test_retry_after (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));
  gint64 start = g_get_monotonic_time ();

  ferry_http_request_set_retries (get, 1, 0);
  script_add (script, "HTTP/1.1 429 Slow\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);
  script_add (script, REPLY_OK, THEN_KEEP);
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, get)), "ok");
  assert_true (g_get_monotonic_time () - start >= G_TIME_SPAN_SECOND);

  /* That would be past the total timeout. */
  script_add (script, "HTTP/1.1 429 Slow\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);
  assert_http_error (ferry_http_send (f->handle, NULL, get), STATUS);
  assert_int_equal (script_get_requests (script)->count, 3);
}

static void
test_unsafe_requests_are_not_repeated (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *post = request ("POST", script_get_url (script));

  ferry_http_request_set_retries (post, 3, 0);
  script_add (script, UNAVAILABLE, THEN_KEEP);
  assert_http_error (ferry_http_send (f->handle, NULL, post), STATUS);

  /* The connection is reused and dies, which libcurl by itself answers by sending again. */
  script_add (script, "", THEN_CLOSE);
  assert_http_error (ferry_http_send (f->handle, NULL, post), TRUNCATED);
  assert_int_equal (script_get_requests (script)->count, 2);

  ferry_http_request_set_repeatable (post, TRUE);
  set_text_body (post, NULL, "payload");
  script_add (script, UNAVAILABLE, THEN_KEEP);
  script_add (script, "", THEN_CLOSE);
  script_add (script, REPLY_OK, THEN_KEEP);
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, post)), "ok");
  assert_contains (script_get_request (script, 4), "payload");
}

static void
test_unsafe_request_avoids_a_closed_connection (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *post = request ("POST", script_get_url (script));

  script_add (script, REPLY_OK, THEN_CLOSE);
  for (guint i = 0; i < 4; i++)
    {
      g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("once", 4, NULL);

      if (i >= 2)
        ferry_http_request_set_body_stream (post, NULL, stream, 4);
      assert_string_equal (text_of (ferry_http_send (f->handle, NULL, post)), "ok");
      event_wait (script_get_hang_ups (script), i + 1);
    }

  assert_int_equal (script_get_requests (script)->count, 4);
  assert_contains (script_get_request (script, 3), "once");
}

/* libcurl gives up after five of these on one handle, however far apart they were. */
static void
test_get_survives_dying_connections (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  for (int i = 0; i < 8; i++)
    {
      script_add (script, REPLY_OK, THEN_KEEP);
      assert_string_equal (text_of (ferry_http_get (f->handle, script_get_url (script))), "ok");
      script_add (script, "", THEN_CLOSE);
    }
}

static void
test_unsent_request_is_retried_until_cancelled (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryHttpRequest *post = request ("POST", refusing_url ());

  ferry_http_request_set_retries (post, 1, 200000);
  assert_error (error_of (ferry_timeout (f->handle, ferry_http_send (f->handle, client, post), 100)), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  wait_for_counter (client, FERRY_HTTP_COUNTER_FAILED, 1);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_secrets_stay_with_their_origin),
    TEST_ON_MULTI_THREAD (test_nothing_carries_over),
    TEST_ON_MULTI_THREAD (test_method_after_redirect),
    TEST_ON_MULTI_THREAD (test_refused_redirects),
    TEST_ON_MULTI_THREAD (test_redirect_with_endless_body),
    TEST_ON_MULTI_THREAD (test_retries),
    TEST_ON_MULTI_THREAD (test_retry_after),
    TEST_ON_MULTI_THREAD (test_unsafe_requests_are_not_repeated),
    TEST_ON_MULTI_THREAD (test_unsafe_request_avoids_a_closed_connection),
    TEST_ON_MULTI_THREAD (test_get_survives_dying_connections),
    TEST_ON_MULTI_THREAD (test_unsent_request_is_retried_until_cancelled),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
