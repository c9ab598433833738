/* SPDX-License-Identifier: MIT */

/* The handshake is a request of its client, with that client's route, trust, fields, cookies and interceptors. */

#include "tests/bridge/http/websocket/server-checks.h"

/* What the server saw of the handshake. Takes @future. */
static const char *
request_of (FerryFuture *future)
{
  g_autoptr (FerryWebSocket) socket = socket_of (future);
  g_autoptr (GBytes) text = ferry_web_socket_receive (socket, NULL, NULL);

  assert_non_null (text);
  return lasting ("%s", (const char *) g_bytes_get_data (text, NULL));
}

static void
test_proxy_and_trust_are_not_bypassed (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

  assert_http_error (ferry_http_connect_web_socket (f->handle, client, GET (web_socket_url (SERVER_PYTHON, TRUE, "/echo"))), TLS);
  assert_http_error (ferry_http_connect_web_socket (f->handle, client, GET (refusing_url ())), CONNECT);
  ferry_http_client_set_proxy (client, tinyproxy_url ("user:wrong"));
  assert_http_error (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/echo"))), PROXY);
}

/* nginx offers HTTP/2, which has no upgrade. */
static void
test_web_server_gives_its_page (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  const char *paths[] = { "/hello", "/slow?s=0&say=hello" };

  for (gsize i = 0; i < G_N_ELEMENTS (paths); i++)
    {
      const GError *error = error_of (ferry_http_connect_web_socket (f->handle, client, GET (nginx_url (NGINX_HTTPS, "%s", paths[i]))));
      FerryHttpResponse *response = ferry_http_error_get_response (error);
      g_autofree char *text = NULL;

      assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
      assert_contains (error->message, "https://127.0.0.1:");
      assert_int_equal (ferry_http_response_get_status (response), 200);
      assert_string_equal (text = ferry_http_response_dup_text (response, NULL), "hello\n");
    }
}

static void
test_unix_socket (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const GError *error;

  ferry_http_client_set_unix_socket (client, nginx_file ("socket"));
  error = error_of (ferry_http_connect_web_socket (f->handle, client, GET ("ws://localhost/hello")));
  assert_contains (error->message, "status 200");
}

static void
test_handshake_is_the_clients (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *address = python_url ("%s", "") + strlen ("ws://");
  const char *seen;

  ferry_http_client_set_header (client, "X-App", "mail", NULL);
  seen = request_of (ferry_http_connect_web_socket (f->handle, client, GET (lasting ("WS://ann:p%%40ss@%s/request?a=%%2f é#top", address))));
  assert_contains (seen, "/request?a=%2f%20%C3%A9\n");
  assert_contains (seen, lasting ("Host: %s\r\n", address));
  assert_contains (seen, "X-App: mail\r\n");
  assert_contains (seen, "Authorization: Basic YW5uOnBAc3M=\r\n");
  assert_contains (seen, "User-Agent: Ferry/");
}

static void
test_redirect_leaves_secrets_behind (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *secure = web_socket_url (SERVER_PYTHON, TRUE, "/request");
  const char *seen;

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  ferry_http_client_set_header (client, "X-Key", "secret", NULL);
  assert_contains (request_of (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/redirect?/request")))), "X-Key: secret");

  seen = request_of (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/redirect?%s", secure))));
  assert_lacks (seen, "X-Key");
  assert_contains (seen, "permessage-deflate");

  assert_http_error (ferry_http_connect_web_socket (f->handle, client, GET (web_socket_url (SERVER_PYTHON, TRUE, "/redirect?%s", python_url ("/echo")))),
                     REDIRECT);
}

static void
test_cookies_come_and_go_past_a_cache (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

  ferry_http_client_set_cookie_file (client, scratch_file ("cookies.txt"));
  ferry_http_client_set_cache (client, scratch_file ("cache"), 1000000);
  assert_contains (request_of (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/redirect?/request")))), "Cookie: via=redirect\r\n");
  assert_contains (request_of (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/request")))), "seen=yes");
}

static char *
renew (FerryHttpClient *client,
       gpointer renewals,
       GError **error)
{
  event_signal (renewals);
  return g_strdup ("fresh");
}

static void
test_sign_in_renews_its_token (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryHttpSignIn) sign_in = ferry_http_sign_in_new ("ann");
  Event renewals = { 0 };

  assert_true (ferry_http_sign_in_add_origin (sign_in, lasting ("http%s", python_url ("/") + strlen ("ws")), NULL));
  ferry_http_sign_in_set_token (sign_in, "stale");
  ferry_http_sign_in_set_renew_func (sign_in, renew, &renewals, NULL);
  ferry_http_client_add_sign_in (client, sign_in);

  for (int i = 0; i < 2; i++)
    assert_contains (request_of (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/private")))), "Bearer fresh");
  assert_int_equal (renewals.count, 1);
}

/* It drops the connection that it got, and claims one of its own. */
static FerryHttpResponse *
forge (FerryHttpRequest *handshake,
       FerryHttpChain *next,
       gpointer data,
       GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_http_chain_send (next, handshake, error);

  g_assert_cmpuint (ferry_http_response_get_status (response), ==, 101);
  return ferry_http_response_new (handshake, 101, NULL, NULL);
}

static void
test_response_that_is_dropped_ends_its_connection (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *name = new_name ();

  ferry_http_client_add_interceptor (client, forge, NULL, NULL);
  assert_http_error (ferry_http_connect_web_socket (f->handle, client, GET (python_url ("/echo?%s", name))), STATUS);
  assert_farewell (f, SERVER_PYTHON, name, "1006 ");
}

static void
test_refusal_gives_the_response (void **state)
{
  Fixture *f = *state;

  for (gboolean check_status = FALSE; check_status <= TRUE; check_status++)
    {
      FerryHttpRequest *handshake = GET (python_url ("/private"));
      FerryHttpResponse *response;
      g_autofree char *text = NULL;

      ferry_http_request_set_check_status (handshake, check_status);
      response = ferry_http_error_get_response (error_of (ferry_http_connect_web_socket (f->handle, NULL, handshake)));
      assert_non_null (response);
      assert_int_equal (ferry_http_response_get_status (response), 401);
      assert_string_equal (ferry_http_response_get_header (response, "WWW-Authenticate"), "Bearer");
      assert_string_equal (text = ferry_http_response_dup_text (response, NULL), "Who is it?\n");
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_proxy_and_trust_are_not_bypassed),
    TEST_ON_MULTI_THREAD (test_web_server_gives_its_page),
    TEST_ON_MULTI_THREAD (test_unix_socket),
    TEST_ON_MULTI_THREAD (test_handshake_is_the_clients),
    TEST_ON_MULTI_THREAD (test_redirect_leaves_secrets_behind),
    TEST_ON_MULTI_THREAD (test_cookies_come_and_go_past_a_cache),
    TEST_ON_BOTH (test_sign_in_renews_its_token),
    TEST_ON_BOTH (test_response_that_is_dropped_ends_its_connection),
    TEST_ON_BOTH (test_refusal_gives_the_response),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
