/* SPDX-License-Identifier: MIT */

/* Bad requests, bad replies, time limits and size limits. */

#include "tests/bridge/http/checks.h"

#define CHUNKED "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
#define HALF_A_REPLY "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhello"

static void
test_bad_urls (void **state)
{
  const char *urls[] = {
    "",
    refusing_url () + strlen ("http://"),
    "file:///dev/null",
    lasting ("ftp%s", strchr (refusing_url (), ':')),
    "http://",
    "http://[::1",
    "http://127.0.0.1:99999/",
    "http://127.0.0.1 /",
    lasting ("%s/a\tb", refusing_url ()),
    lasting ("%s/\r\nX: y", refusing_url ()),
    lasting ("%s/\xc3\xa9\r\nX: y", refusing_url ()),
  };
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (urls); i++)
    assert_http_error (ferry_http_get (f->handle, urls[i]), INVALID_URL);
  assert_http_error (ferry_http_open (f->handle, NULL, GET ("")), INVALID_URL);
}

static void
test_line_breaks_are_refused (void **state)
{
  static const char *const fields[][2] = { { "A", "b\r\nC: d" }, { "A", "b\n" }, { "A\r", "b" }, { "A: b", "c" }, { "", "b" } };
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryHttpRequest *post = request ("POST", refusing_url ());

  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++)
    {
      g_autoptr (GError) error = NULL;

      assert_false (ferry_http_request_set_header (post, fields[i][0], fields[i][1], &error));
      assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST);
      assert_false (ferry_http_request_add_header (post, fields[i][0], fields[i][1], NULL));
      assert_false (ferry_http_client_set_header (client, fields[i][0], fields[i][1], NULL));
    }

  assert_false (ferry_http_request_set_bearer_auth (post, "token\n", NULL));
  set_text_body (post, "text/plain\r\nA: b", "");
  assert_http_error (ferry_http_send (f->handle, NULL, post), INVALID_REQUEST);
  assert_http_error (ferry_http_send (f->handle, NULL, request ("GET / HTTP/1.1\r\n", refusing_url ())), INVALID_REQUEST);
}

static void
test_framing_follows_the_body (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *post = request ("PROPFIND", script_get_url (script));

  script_add (script, REPLY_OK, THEN_KEEP);
  ferry_http_request_set_header (post, "Content-Length", "1", NULL);
  ferry_http_request_set_header (post, "Transfer-Encoding", "chunked", NULL);
  set_text_body (post, NULL, "four");
  response_of (ferry_http_send (f->handle, NULL, post));

  assert_contains (script_get_request (script, 0), "PROPFIND / HTTP/1.1\r\n");
  assert_contains (script_get_request (script, 0), "Content-Length: 4\r\n\r\nfour");
  assert_lacks (script_get_request (script, 0), "chunked");
  assert_lacks (script_get_request (script, 0), "Content-Type");
}

static void
test_messages_name_the_server_and_no_secret (void **state)
{
  Fixture *f = *state;
  const char *port = strrchr (refusing_url (), ':');
  const GError *error = error_of (ferry_http_get (f->handle, lasting ("http://me:secret@127.0.0.1%s/secret?k=secret", port)));

  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT);
  assert_string_equal (error->message, lasting ("Cannot connect to %s: Connection refused", refusing_url ()));

  error = error_of (ferry_http_get (f->handle, "http://me:secret@missing.test/secret"));
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_DNS);
  assert_contains (error->message, "missing.test");
  assert_lacks (error->message, "secret");
}

static void
test_broken_replies (void **state)
{
  static const struct
  {
    const char *reply;
    ScriptEnding ending;
    FerryHttpError code;
  } cases[] = {
    { "", THEN_CLOSE, FERRY_HTTP_ERROR_TRUNCATED },
    { "", THEN_RESET, FERRY_HTTP_ERROR_TRUNCATED },
    { "HTTP/1.1 200 OK\r\nServer: x\r\n", THEN_CLOSE, FERRY_HTTP_ERROR_TRUNCATED },
    { HALF_A_REPLY, THEN_CLOSE, FERRY_HTTP_ERROR_TRUNCATED },
    { HALF_A_REPLY, THEN_RESET, FERRY_HTTP_ERROR_TRUNCATED },
    { "HTTP/1.0 200 OK\r\n\r\nhello", THEN_RESET, FERRY_HTTP_ERROR_TRUNCATED },
    { CHUNKED "5\r\nhello\r\n", THEN_CLOSE, FERRY_HTTP_ERROR_TRUNCATED },
    { CHUNKED "zz\r\nhello\r\n", THEN_STALL, FERRY_HTTP_ERROR_PROTOCOL },
    { CHUNKED "2\r\nhello\r\n0\r\n\r\n", THEN_STALL, FERRY_HTTP_ERROR_PROTOCOL },
    { "SSH-2.0-OpenSSH\r\n", THEN_CLOSE, FERRY_HTTP_ERROR_PROTOCOL },
    { "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n", THEN_CLOSE, FERRY_HTTP_ERROR_PROTOCOL },
    { "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\ntext", THEN_CLOSE, FERRY_HTTP_ERROR_PROTOCOL },
  };
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (Script) script = script_new ();
      g_autoptr (FerryHttpResponse) response = NULL;
      g_autoptr (GError) error = NULL;

      script_add (script, cases[i].reply, cases[i].ending);
      assert_error (error_of (ferry_http_get (f->handle, script_get_url (script))), FERRY_HTTP_ERROR, cases[i].code);

      response = ferry_await (ferry_http_open (f->handle, NULL, GET (script_get_url (script))), &error);
      if (response != NULL)
        drain (response, &error);
      assert_error (error, FERRY_HTTP_ERROR, cases[i].code);
    }
}

static void
test_truncated_gzip (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GError) error = NULL;

  script_add_bytes (script, new_gzip_reply (1000, 4), THEN_KEEP);
  assert_http_error (ferry_http_get (f->handle, script_get_url (script)), TRUNCATED);
  drain (response_of (ferry_http_open (f->handle, NULL, GET (script_get_url (script)))), &error);
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
}

static void
test_unusual_replies (void **state)
{
  static const char *const replies[] = {
    "HTTP/1.1 103 Early Hints\r\nContent-Type: text/plain; charset=bogus\r\n\r\nHTTP/1.1 200 OK\r\n\r\ncaf\xc3\xa9",
    "HTTP/1.0 200\nContent-Type: text/plain; charset=\"ISO-8859-1\"\n\ncaf\xe9",
    "HTTP/1.1 200 OK\r\n\r\n\xef\xbb\xbf\x63\x61\x66\xc3\xa9",
    CHUNKED "5;a=b\r\ncaf\xc3\xa9\r\n0\r\nTrailer: x\r\n\r\n",
  };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GError) error = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (replies); i++)
    {
      script_add (script, replies[i], THEN_CLOSE);
      assert_string_equal (text_of (ferry_http_get (f->handle, script_get_url (script))), "caf\xc3\xa9");
      event_wait (script_get_hang_ups (script), i + 1);
    }

  script_add (script, "HTTP/1.1 200 OK\r\n\r\ncaf\xe9 au lait", THEN_CLOSE);
  assert_null (ferry_http_response_dup_text (response_of (ferry_http_get (f->handle, script_get_url (script))), &error));
  assert_error (error, G_CONVERT_ERROR, G_CONVERT_ERROR_ILLEGAL_SEQUENCE);
}

/* The first reply announces 256 MiB and one byte. */
static void
test_body_limit (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  script_add (script, "HTTP/1.1 200 OK\r\nContent-Length: 268435457\r\n\r\n", THEN_STALL);
  assert_contains (error_of (ferry_http_send (f->handle, NULL, get))->message, "256");

  ferry_http_request_set_max_body_size (get, 5);
  script_add (script, CHUNKED "5\r\nhello\r\n0\r\n\r\n", THEN_KEEP);
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, get)), "hello");
  script_add (script, CHUNKED "5\r\nhello\r\n1\r\n!\r\n", THEN_STALL);
  assert_http_error (ferry_http_send (f->handle, NULL, get), TOO_LARGE);

  ferry_http_request_set_max_body_size (get, 1000000);
  script_add_bytes (script, new_gzip_reply ((gsize) 200 * 1024 * 1024, 0), THEN_STALL);
  assert_http_error (ferry_http_send (f->handle, NULL, get), TOO_LARGE);
}

/* Repeats a text until the client has gone. */
static ScriptEnding
flood_head (int fd,
            gpointer text)
{
  script_say (fd, "HTTP/1.1 200 OK\r\nA: ");
  while (script_say (fd, text))
    continue;

  return THEN_CLOSE;
}

static void
test_header_limit (void **state)
{
  Fixture *f = *state;
  g_autofree char *word = g_strnfill (1000, 'x');
  g_autoptr (Script) script = script_new ();

  script_add_func (script, flood_head, word);
  script_add_func (script, flood_head, (gpointer) lasting ("%s\r\nA: ", word));
  assert_http_error (ferry_http_get (f->handle, script_get_url (script)), TOO_LARGE);
  assert_http_error (ferry_http_get (f->handle, script_get_url (script)), TOO_LARGE);
}

static ScriptEnding
refuse_unread (int fd,
               gpointer data)
{
  script_say (fd, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
  return GPOINTER_TO_INT (data);
}

static void
test_early_413 (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GBytes) body = g_bytes_new_take (g_malloc0 (32000000), 32000000);
  FerryHttpRequest *post = request ("POST", script_get_url (script));

  script_add_func (script, refuse_unread, GINT_TO_POINTER (THEN_STALL));
  ferry_http_request_set_body (post, NULL, body);
  assert_contains (error_of (ferry_http_send (f->handle, NULL, post))->message, "status 413");
}

static void
test_connect_timeout (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

  /* The server never answers the handshake, as it is no head of a request. */
  script_add (script, "", THEN_STALL);
  ferry_http_client_set_timeout (client, FERRY_HTTP_TIMEOUT_CONNECT, 50);
  assert_timed_out (ferry_http_send (f->handle, client, GET (lasting ("https://127.0.0.1:%u", script_get_port (script)))),
                    "connect timeout of 50 ms");
}

static void
test_stall_timeout (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_STALL, 50);
  script_add (script, "", THEN_STALL);
  script_add (script, HALF_A_REPLY, THEN_STALL);
  assert_timed_out (ferry_http_send (f->handle, NULL, get), "stall");
  assert_timed_out (ferry_http_send (f->handle, NULL, get), "stall");
  event_wait (script_get_hang_ups (script), 2);
}

static ScriptEnding
drip (int fd,
      gpointer data)
{
  script_say (fd, "HTTP/1.1 200 OK\r\n\r\n");
  while (script_say (fd, "."))
    g_usleep (5000);

  return THEN_CLOSE;
}

static void
test_total_timeout (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));
  g_autoptr (FerryHttpResponse) opened = NULL;

  script_add_func (script, drip, NULL);

  /* However slow the machine, some limit is long enough for the head. */
  for (gint64 ms = 100; opened == NULL; ms *= 2)
    {
      ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_TOTAL, ms);
      opened = ferry_await (ferry_http_open (f->handle, NULL, get), NULL);
    }

  assert_timed_out (ferry_http_send (f->handle, NULL, get), "total");

  /* The opened body has now outlived the same limit. */
  assert_int_equal (ferry_http_get_counter (f->handle, NULL, FERRY_HTTP_COUNTER_IN_FLIGHT), 1);
  g_bytes_unref (ferry_http_response_read (opened, NULL));
}

static void
test_limits_in_the_queue (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (Script) other = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryHttpResponse) opened = NULL;
  FerryHttpRequest *get = GET (script_get_url (script));
  FerryFuture *waiting;

  script_add (script, HALF_A_REPLY, THEN_STALL);
  script_add (script, REPLY_OK, THEN_KEEP);
  script_add (other, REPLY_OK, THEN_KEEP);
  ferry_http_client_set_limits (client, 2, 1);
  opened = g_object_ref (response_of (ferry_http_open (f->handle, client, get)));
  waiting = ferry_http_send (f->handle, client, get);

  ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_STALL, 30);
  assert_timed_out (ferry_http_send (f->handle, client, get), "opened bodies hold all its slots");
  ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_STALL, FERRY_FOREVER);
  ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_TOTAL, 30);
  assert_timed_out (ferry_http_send (f->handle, client, get), "total");

  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (script_get_url (other)))), "ok");
  assert_int_equal (script_get_requests (script)->count, 1);
  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_QUEUED), 1);
  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_FAILED), 2);

  g_clear_object (&opened);
  assert_string_equal (text_of (waiting), "ok");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_bad_urls),
    TEST_ON_MULTI_THREAD (test_line_breaks_are_refused),
    TEST_ON_MULTI_THREAD (test_framing_follows_the_body),
    TEST_ON_MULTI_THREAD (test_messages_name_the_server_and_no_secret),
    TEST_ON_MULTI_THREAD (test_broken_replies),
    TEST_ON_MULTI_THREAD (test_truncated_gzip),
    TEST_ON_MULTI_THREAD (test_unusual_replies),
    TEST_ON_MULTI_THREAD (test_body_limit),
    TEST_ON_MULTI_THREAD (test_header_limit),
    TEST_ON_MULTI_THREAD (test_early_413),
    TEST_ON_MULTI_THREAD (test_connect_timeout),
    TEST_ON_BOTH (test_stall_timeout),
    TEST_ON_MULTI_THREAD (test_total_timeout),
    TEST_ON_MULTI_THREAD (test_limits_in_the_queue),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
