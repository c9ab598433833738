/* SPDX-License-Identifier: MIT */

/* The errors of HTTP, TLS and WebSockets in a pseudo-locale. */

#include "tests/messages/pseudo-locale.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/plugins/rig.h"
#include "tests/support/servers/script.h"

#define assert_http_fails(future, code, ...) assert_fails_with (future, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_##code, lasting (__VA_ARGS__))

static FerryFuture *
send_checked (Fixture *f,
              const char *url,
              gint64 total_ms)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);

  ferry_http_request_set_check_status (request, TRUE);
  ferry_http_request_set_timeout (request, FERRY_HTTP_TIMEOUT_TOTAL, total_ms);

  return ferry_http_send (f->handle, NULL, request);
}

static void
http_errors_are_translated (void **state)
{
  g_autoptr (Script) script = script_new ();
  const char *url = script_get_url (script);

  pseudo_locale_require ();
  script_add (script, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);
  script_add (script, "HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);

  assert_http_fails (send_checked (*state, url, FERRY_FOREVER), STATUS, "⟦%s answered with HTTP status 404⟧", url);
  assert_http_fails (send_checked (*state, url, FERRY_FOREVER), REDIRECT, "⟦A redirect from %s was not followed: there have been ", url);
  assert_http_fails (send_checked (*state, refusing_url (), FERRY_FOREVER), CONNECT, "⟦Cannot connect to ");
  assert_http_fails (send_checked (*state, "gopher:", FERRY_FOREVER), INVALID_URL, "⟦The URL is not valid: ⟦it must start with http:// or https://⟧⟧");
}

static void
a_timeout_is_one_sentence (void **state)
{
  g_autoptr (Script) script = script_new ();
  const char *url = script_get_url (script);

  pseudo_locale_require ();
  script_add (script, "", THEN_STALL);

  assert_fails_with (send_checked (*state, url, 20), G_IO_ERROR, G_IO_ERROR_TIMED_OUT,
                     lasting ("⟦The request to %s timed out: it did not finish within the total timeout of 20 ms⟧", url));
}

static void
tls_errors_are_translated (void **state)
{
  pseudo_locale_require ();

  assert_http_fails (send_checked (*state, nginx_url (NGINX_HTTPS, "/hello"), FERRY_FOREVER), TLS, "⟦Cannot make a secure connection to ");
}

static gpointer
hang_up (gpointer listener)
{
  int fd = accept (GPOINTER_TO_INT (listener), NULL, NULL);
  char hello[4096];

  shutdown (fd, SHUT_WR);
  while (read (fd, hello, sizeof hello) > 0)
    continue;
  close (fd);

  return NULL;
}

/* libcurl tells this from a refusal only by quoting the TLS library, and GnuTLS translates its words. */
static void
a_lost_handshake_keeps_its_code (void **state)
{
  pthread_t server;
  guint16 port;
  int listener;

  pseudo_locale_require ();
  listener = bind_loopback (&port);
  assert_int_equal (listen (listener, 1), 0);
  pthread_create (&server, NULL, hang_up, GINT_TO_POINTER (listener));

  assert_http_fails (send_checked (*state, lasting ("https://127.0.0.1:%u", port), FERRY_FOREVER), CONNECT, "ended during the handshake⟧");

  pthread_join (server, NULL);
  close (listener);
}

static void
web_socket_errors_are_translated (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", script_get_url (script));

  pseudo_locale_require ();
  script_add (script, "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n", THEN_STALL);

  assert_http_fails (ferry_http_connect_web_socket (f->handle, NULL, request), PROTOCOL,
                     "⟦Cannot open a WebSocket to %s: ⟧⟦the server sent the wrong Sec-WebSocket-Accept⟧", script_get_url (script));
}

static void
a_lack_of_descriptors_is_translated (void **state)
{
  const char *url = refusing_url ();
  g_autoptr (GError) error = NULL;
  struct rlimit limit;

  pseudo_locale_require ();

  /* The first request opens all that the second needs, but for its socket. */
  assert_http_fails (send_checked (*state, url, FERRY_FOREVER), CONNECT, "⟦Cannot connect to ");
  assert_int_equal (getrlimit (RLIMIT_NOFILE, &limit), 0);
  assert_int_equal (setrlimit (RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max }), 0);
  ferry_await (send_checked (*state, url, FERRY_FOREVER), &error);
  assert_int_equal (setrlimit (RLIMIT_NOFILE, &limit), 0);

  assert_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  assert_contains (error->message, "⟦Cannot open a connection: ");
}

static void
misuse_is_told_in_english (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("TWO WORDS", refusing_url ());
  g_autoptr (GError) error = NULL;

  pseudo_locale_require ();

  assert_null (iterate_for (ferry_http_send (f->handle, NULL, request), &error));
  assert_string_equal (error->message, "The method must be one word, with no line break");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (http_errors_are_translated),
    TEST_ON_BOTH (a_timeout_is_one_sentence),
    TEST_ON_BOTH (tls_errors_are_translated),
    TEST_ON_BOTH (a_lost_handshake_keeps_its_code),
    TEST_ON_BOTH (web_socket_errors_are_translated),
    TEST_ON_MULTI_THREAD (a_lack_of_descriptors_is_translated),
    TEST_ON_BOTH (misuse_is_told_in_english),
  };

  g_setenv ("no_proxy", "*", TRUE);
  pseudo_locale_init ();

  return cmocka_run_group_tests (tests, NULL, NULL);
}
