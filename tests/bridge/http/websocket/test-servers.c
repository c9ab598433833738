/* SPDX-License-Identifier: MIT */

/* WebSockets against real servers. FERRY_TESTS_LONG=1 raises the numbers of connections to 1,000 and 10,000. */

#include "tests/bridge/http/websocket/servers.h"

#include <sys/resource.h>

#define TEXT FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT
#define BINARY FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY

#define python_url(...) web_socket_url (SERVER_PYTHON, FALSE, __VA_ARGS__)

static FerryWebSocket *
connect_to (Fixture *f,
            FerryHttpClient *client,
            const char *url)
{
  return socket_of (ferry_http_connect_web_socket (f->handle, client, GET (url)));
}

static const char *
new_name (void)
{
  static guint count;

  return lasting ("%u", ++count);
}

static void
assert_farewell (Fixture *f,
                 Server server,
                 const char *name,
                 const char *farewell)
{
  g_autoptr (FerryWebSocket) socket = connect_to (f, NULL, web_socket_url (server, FALSE, "/farewell?%s", name));

  assert_receives (socket, farewell);
}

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
assert_echoes (FerryWebSocket *socket,
               FerryWebSocketMessageType type,
               GBytes *taken)
{
  g_autoptr (GBytes) message = taken;
  g_autoptr (GBytes) echo = NULL;
  g_autoptr (GError) error = NULL;
  FerryWebSocketMessageType echo_type = !type;

  if (ferry_web_socket_send (socket, type, message, &error))
    echo = ferry_web_socket_receive (socket, &echo_type, &error);
  assert_no_error (error);
  assert_bytes_equal (echo, message);
  assert_int_equal (echo_type, type);
}

static GBytes *
new_text (guint n_lines)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < n_lines; i++)
    g_string_append_printf (text, "%u: Grüße, 世界 🦀\n", i);

  return g_string_free_to_bytes (text);
}

static void
converse (Fixture *f,
          FerryHttpClient *client,
          Server server,
          gboolean is_secure,
          gboolean compress)
{
  static const gsize sizes[] = { 0, 1, 125, 126, 65535, 65536 };
  const char *name = new_name ();
  FerryHttpRequest *handshake = GET (web_socket_url (server, is_secure, "/echo?%s", name));
  g_autoptr (FerryWebSocket) socket = NULL;

  ferry_http_request_set_header (handshake, "Sec-WebSocket-Protocol", "chat.v3, chat.v2", NULL);
  ferry_http_request_set_compress_messages (handshake, compress);
  ferry_http_request_set_ping_interval (handshake, 0); /* a ping would hide a lost wake-up */
  socket = socket_of (ferry_http_connect_web_socket (f->handle, client, handshake));
  assert_string_equal (ferry_web_socket_get_protocol (socket), "chat.v2");
  assert_int_equal (ferry_http_response_get_header (ferry_web_socket_get_response (socket), "Sec-WebSocket-Extensions") != NULL, compress);

  /* libsoup echoes no empty message. */
  for (gsize i = server == SERVER_SOUP; i < G_N_ELEMENTS (sizes); i++)
    assert_echoes (socket, BINARY, new_noise (sizes[i]));
  assert_echoes (socket, TEXT, new_text (3));
  assert_echoes (socket, TEXT, new_text (3));
  assert_echoes (socket, TEXT, new_text (3000));

  assert_int_equal (ferry_web_socket_get_close_code (socket), 0);
  ferry_web_socket_close (socket, 4321, "até logo");
  assert_receives (socket, NULL);
  assert_int_equal (ferry_web_socket_get_close_code (socket), 4321);
  assert_farewell (f, server, name, "4321 até logo");
}

static void
test_each_server_on_each_route (void **state)
{
  Fixture *f = *state;

  for (Server server = 0; server < N_SERVERS; server++)
    for (guint route = 0; route < 8; route++)
      {
        g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

        ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
        if (route & 4)
          ferry_http_client_set_proxy (client, tinyproxy_url ("user:secret"));
        converse (f, client, server, (route & 2) != 0, (route & 1) != 0);
      }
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
test_server_closes (void **state)
{
  for (Server server = 0; server < N_SERVERS; server++)
    {
      g_autoptr (FerryWebSocket) socket = connect_to (*state, NULL, web_socket_url (server, FALSE, "/leave"));
      g_autoptr (GError) error = NULL;

      assert_null (ferry_web_socket_get_protocol (socket));
      assert_receives (socket, "bye");
      assert_receives (socket, NULL);
      assert_receives (socket, NULL);
      assert_int_equal (ferry_web_socket_get_close_code (socket), 4000);
      assert_string_equal (ferry_web_socket_get_close_reason (socket), "bedtime");
      assert_false (ferry_web_socket_send_text (socket, "wait", &error));
      assert_error (error, G_IO_ERROR, G_IO_ERROR_CLOSED);
    }
}

static void
test_fragments_are_joined (void **state)
{
  g_autoptr (FerryWebSocket) socket = connect_to (*state, NULL, python_url ("/fragments"));
  g_autoptr (GString) expected = g_string_new ("one, ");

  for (int i = 0; i < 20; i++)
    g_string_append (expected, "two, ");
  assert_receives (socket, g_string_append (expected, "três")->str);
}

static void
test_pongs_need_no_receiver (void **state)
{
  const char *name = new_name ();
  G_GNUC_UNUSED g_autoptr (FerryWebSocket) socket = connect_to (*state, NULL, python_url ("/ping?%s", name));

  assert_farewell (*state, SERVER_PYTHON, name, "1000 ");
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

static void
test_scope_says_goodbye (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  for (Server server = 0; server < N_SERVERS; server++)
    for (gboolean is_secure = FALSE; is_secure <= TRUE; is_secure++)
      {
        g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
        const char *name = new_name ();
        g_autoptr (FerryWebSocket) socket = socket_of (ferry_http_connect_web_socket (ferry_scope_get_handle (scope), client,
                                                                                      GET (web_socket_url (server, is_secure, "/echo?%s", name))));

        assert_true (ferry_await (ferry_scope_close (scope, 0), NULL));
        assert_error (receive_error (socket), G_IO_ERROR, G_IO_ERROR_CANCELLED);
        assert_farewell (f, server, name, "1001 ");
      }
}

static guint64
count_switches_within (gulong ms)
{
  guint64 before = count_switches ();

  g_usleep (ms * 1000);
  return count_switches () - before;
}

/* More than the kernel holds, so that TLS is made to wait. */
static void
send_backlog (FerryWebSocket *socket,
              GBytes *message,
              Relay *relay)
{
  guint n_arrivals = relay_get_arrivals (relay, RELAY_UP)->count;

  relay_treat_open (relay, RELAY_UP, RELAY_HOLD);
  for (int i = 0; i < 12; i++)
    ferry_web_socket_send_async (socket, BINARY, message, NULL, NULL, NULL);
  event_wait (relay_get_arrivals (relay, RELAY_UP), n_arrivals + 1);
  while (count_switches_within (20) > 0)
    continue;
}

static void
test_tls_that_is_held_up_goes_on_and_delays_no_close (void **state)
{
  Fixture *f = *state;
  g_autoptr (Relay) relay = relay_new (web_socket_url (SERVER_PYTHON, TRUE, "/"));
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (GBytes) message = new_noise (1000000);
  g_autoptr (FerryWebSocket) socket = NULL;
  FerryHttpRequest *handshake = GET (relay_get_url (relay));

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  ferry_http_request_set_compress_messages (handshake, FALSE);
  socket = socket_of (ferry_http_connect_web_socket (ferry_scope_get_handle (scope), client, handshake));

  send_backlog (socket, message, relay);
  relay_treat_open (relay, RELAY_UP, RELAY_PASS);
  for (int i = 0; i < 12; i++)
    {
      g_autoptr (GBytes) echo = ferry_web_socket_receive (socket, NULL, NULL);

      assert_bytes_equal (echo, message);
    }

  send_backlog (socket, message, relay);
  assert_true (ferry_await (ferry_scope_close (scope, 0), NULL));
  g_object_add_weak_pointer (G_OBJECT (socket), (gpointer *) &socket);
  g_object_unref (socket);
  iterate_until (socket == NULL);
}

static gpointer
send_many (gpointer socket,
           GError **error)
{
  for (guint i = 0; i < 100; i++)
    {
      g_autoptr (GBytes) message = new_noise (1 + i * 301);

      if (!ferry_web_socket_send (socket, BINARY, message, error))
        return NULL;
    }

  return socket;
}

static gpointer
receive_many (gpointer socket,
              GError **error)
{
  for (guint i = 0; i < 100; i++)
    {
      g_autoptr (GBytes) expected = new_noise (1 + i * 301);
      g_autoptr (GBytes) message = ferry_web_socket_receive (socket, NULL, error);

      if (message == NULL)
        return NULL;
      g_assert_true (g_bytes_equal (message, expected));
    }

  return socket;
}

static void
test_sender_and_receiver_run_at_once (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryWebSocket) socket = NULL;
  g_autoptr (GError) error = NULL;
  FerryHttpRequest *handshake = GET (web_socket_url (SERVER_PYTHON, TRUE, "/echo"));

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  ferry_http_request_set_compress_messages (handshake, FALSE);
  socket = socket_of (ferry_http_connect_web_socket (f->handle, client, handshake));

  for (Place place = IN_TASK; place <= IN_THREAD; place++)
    {
      FerryFuture *sending = (place % 2 == 0 ? ferry_spawn_blocking : ferry_spawn) (f->handle, send_many, socket, NULL, NULL);

      run_in (place, f->handle, receive_many, socket, &error);
      assert_no_error (error);
      assert_yields (sending, socket);
    }

  run_in (IN_MAIN_LOOP, f->handle, receive_many, socket, &error);
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
  assert_contains (error->message, "ferry_deliver_messages()");
  g_clear_error (&error);
  run_in (IN_MAIN_LOOP, f->handle, send_many, socket, &error);
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
}

static void
test_sockets_leave_requests_their_permits_and_connections (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (GPtrArray) sockets = g_ptr_array_new_with_free_func (g_object_unref);
  g_autofree char *connection = NULL;

  ferry_http_client_set_limits (client, 1, 1);
  for (int i = 0; i < 4; i++)
    g_ptr_array_add (sockets, connect_to (f, client, python_url ("/echo")));

  connection = g_strdup (text_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTP, "/connection")))));
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTP, "/connection")))), connection);
  assert_int_equal (ferry_http_get_counter (f->handle, client, FERRY_HTTP_COUNTER_IN_FLIGHT), 4);

  g_clear_object (&client);
  assert_echoes (sockets->pdata[0], TEXT, new_text (1));
}

static gboolean
is_long (void)
{
  return g_getenv ("FERRY_TESTS_LONG") != NULL;
}

/* A few at a time, to stay within the server's backlog. */
static GPtrArray *
connect_many (Fixture *f,
              FerryHttpRequest *handshake,
              guint count)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  GPtrArray *sockets = g_ptr_array_new_with_free_func (g_object_unref);

  ferry_http_client_set_limits (client, 8, 8);
  for (guint i = 0; i < count; i++)
    g_ptr_array_add (sockets, ferry_http_connect_web_socket (f->handle, client, handshake));
  for (guint i = 0; i < count; i++)
    sockets->pdata[i] = socket_of (sockets->pdata[i]);

  return sockets;
}

static void
test_open_sockets_need_no_thread_and_sleep (void **state)
{
  Fixture *f = *state;
  guint count = is_long () ? 1000 : 100;
  G_GNUC_UNUSED g_autoptr (FerryWebSocket) first = connect_to (f, NULL, python_url ("/echo"));
  guint n_threads = count_threads ();
  g_autoptr (GPtrArray) sockets = connect_many (f, GET (python_url ("/echo")), count);

  for (guint i = 0; i < count; i++)
    assert_echoes (sockets->pdata[i], TEXT, new_text (1));

  print_message ("%u connections added %d threads\n", count, (int) (count_threads () - n_threads));

  /* A few chore threads come and go. */
  assert_in_range (count_threads (), 1, n_threads + 16);

  /* Each has the timer of its next ping. One that never settles trips the watchdog. */
  while (count_switches_within (200) > 0)
    continue;
  assert_in_range (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), count + 1, count + 3);
}

static void
test_pings_cost_two_wake_ups (void **state)
{
  guint count = is_long () ? 1000 : 20;
  guint interval_ms = is_long () ? 2000 : 500;
  FerryHttpRequest *handshake = GET (python_url ("/echo"));
  g_autoptr (GPtrArray) sockets = NULL;
  gint64 start;
  guint64 n_switches, n_pings;

  ferry_http_request_set_ping_interval (handshake, interval_ms);
  sockets = connect_many (*state, handshake, count);
  start = g_get_monotonic_time ();
  n_switches = count_switches_within (interval_ms);
  n_pings = count * ((g_get_monotonic_time () - start) / 1000 / interval_ms + 1);

  print_message ("%u connections woke %" G_GUINT64_FORMAT " times in one interval\n", count, n_switches);
  assert_in_range (n_switches, 0, 2 * n_pings + 10);
}

/* They end in turn by a close, a release, their scope, and the server's close. */
static void
open_and_close (Fixture *f,
                FerryHttpClient *client,
                guint round)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  const char *url = web_socket_url (SERVER_SOUP, round % 25 == 0, "%s", round % 4 == 3 ? "/leave" : "/echo");
  g_autoptr (FerryWebSocket) socket = socket_of (ferry_http_connect_web_socket (ferry_scope_get_handle (scope), client, GET (url)));

  if (round % 4 == 0)
    ferry_web_socket_close (socket, FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, NULL);
  else if (round % 4 == 1)
    g_clear_object (&socket);
  else if (round % 4 == 3)
    assert_receives (socket, "bye");

  if (round % 4 == 0 || round % 4 == 3)
    assert_receives (socket, NULL);
  assert_true (ferry_await (ferry_scope_close (scope, round % 4 == 2 ? 0 : FERRY_FOREVER), NULL));
}

static void
test_closed_sockets_leave_no_descriptor (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  guint count = is_long () ? 10000 : 100;
  guint n_descriptors;

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  open_and_close (f, client, 0);
  n_descriptors = count_descriptors ();

  for (guint i = 0; i < count; i++)
    {
      open_and_close (f, client, i);

      /* A long run winds the watchdog up again. */
      if (i % 500 == 499)
        harness_setup (NULL);
    }
  assert_int_equal (count_descriptors (), n_descriptors);
  assert_int_equal (ferry_http_get_counter (f->handle, client, FERRY_HTTP_COUNTER_IN_FLIGHT), 0);
}

static FerryHttpRequest *
reconnecting (const char *url,
              gint64 delay_ms)
{
  FerryHttpRequest *handshake = GET (url);

  ferry_http_request_set_reconnect (handshake, TRUE);
  ferry_http_request_set_retries (handshake, 0, delay_ms);
  return handshake;
}

static FerryHttpResponse *
count_handshake (FerryHttpRequest *handshake,
                 FerryHttpChain *next,
                 gpointer handshakes,
                 GError **error)
{
  event_signal (handshakes);
  return ferry_http_chain_send (next, handshake, error);
}

static void
test_reconnects_through_its_client_and_ends_with_its_scope (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryWebSocket) first = NULL;
  g_autoptr (FerryWebSocket) second = NULL;
  const char *name = new_name ();
  Event handshakes = { 0 };
  gint64 start;

  ferry_http_client_add_interceptor (client, count_handshake, &handshakes, NULL);
  first = socket_of (ferry_http_connect_web_socket (f->handle, client, reconnecting (python_url ("/flaky?%s", name), 20)));
  assert_receives (first, "visit 1");
  assert_non_null (receive_error (first));

  /* It waits before each handshake, and the first of them gets status 503. */
  start = g_get_monotonic_time ();
  second = socket_of (ferry_web_socket_reconnect (first, ferry_scope_get_handle (scope)));
  assert_true (g_get_monotonic_time () - start >= 40 * G_TIME_SPAN_MILLISECOND);
  assert_receives (second, "visit 3");
  assert_int_equal (handshakes.count, 3);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_farewell (f, SERVER_PYTHON, name, "1001 ");
  assert_cancelled (ferry_web_socket_reconnect (second, ferry_scope_get_handle (scope)));
}

static void
test_reconnecting_closes_the_old_socket_and_can_be_cancelled (void **state)
{
  Fixture *f = *state;
  const char *name = new_name ();
  g_autoptr (FerryWebSocket) plain = socket_of (ferry_http_connect_web_socket (f->handle, NULL, GET (python_url ("/echo"))));
  g_autoptr (FerryWebSocket) socket = socket_of (ferry_http_connect_web_socket (f->handle, NULL, reconnecting (python_url ("/echo?%s", name), 600000)));
  FerryFuture *waiting = ferry_web_socket_reconnect (socket, f->handle);

  assert_farewell (f, SERVER_PYTHON, name, "1001 ");
  ferry_future_cancel (waiting);
  assert_cancelled (waiting);
  assert_http_error (ferry_web_socket_reconnect (plain, f->handle), INVALID_REQUEST);
}

static void
test_connecting_backs_off_until_a_fault_is_final (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  gint64 start = g_get_monotonic_time ();
  FerryFuture *trying;

  for (guint i = 0; i < 6; i++)
    script_add (script, "HTTP/1.1 502 Down\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 429 Later\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);

  assert_contains (error_of (ferry_http_connect_web_socket (f->handle, NULL, reconnecting (script_get_url (script), 2)))->message, "status 403");
  assert_true (g_get_monotonic_time () - start >= (2 + 2 + 4 + 8 + 16 + 32) * G_TIME_SPAN_MILLISECOND);

  trying = ferry_http_connect_web_socket (ferry_scope_get_handle (scope), NULL, reconnecting (refusing_url (), 1));
  start = g_get_monotonic_time ();
  assert_http_error (ferry_http_connect_web_socket (f->handle, NULL, reconnecting (script_get_url (script), 1)), STATUS);
  assert_true (g_get_monotonic_time () - start >= G_TIME_SPAN_SECOND);
  assert_int_equal (script_get_requests (script)->count, 9);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_cancelled (trying);
}

static void
on_partial (gpointer item,
            gpointer heard)
{
  g_autoptr (GVariant) partial = item;

  g_string_append_printf (heard, "%s;", g_variant_get_string (partial, NULL));
}

static void
test_example_plugin_reconnects_and_is_unloaded (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (f->handle);
  g_autoptr (FerryPlugin) plugin = NULL;
  g_autoptr (GString) heard = g_string_new (NULL);
  const char *name = new_name ();
  FerryFuture *streaming, *delivery, *retrying;
  FerryReceiver *partials;

  harness_require (g_getenv ("TICKER_PLUGIN") != NULL, "a build with the examples");
  plugin = ferry_plugin_host_load (host, g_getenv ("TICKER_PLUGIN"), NULL);
  assert_non_null (plugin);
  assert_fails (ferry_plugin_call (plugin, "follow", g_variant_new_string (python_url ("/private"))), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);

  retrying = ferry_plugin_call (plugin, "follow", g_variant_new_string (refusing_url ()));
  streaming = ferry_plugin_call_streaming (plugin, "follow", g_variant_new_string (python_url ("/flaky?%s", name)), 4, &partials);
  delivery = ferry_deliver_each (f->handle, partials, on_partial, heard, NULL);
  iterate_until (strstr (heard->str, "visit 3") != NULL);
  assert_string_equal (heard->str, "visit 1;visit 3;");

  assert_yields (ferry_plugin_host_unload (host, plugin), GINT_TO_POINTER (TRUE));
  assert_cancelled (streaming);
  assert_cancelled (retrying);
  assert_yields (delivery, GINT_TO_POINTER (TRUE));
  assert_farewell (f, SERVER_PYTHON, name, "1001 ");
}

/* The manual's recipes */

static char *
ask (const char *url,
     const char *question,
     GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryWebSocket) socket = ferry_await (ferry_http_connect_web_socket (NULL, NULL, request), error);
  g_autoptr (GString) answer = g_string_new (NULL);
  g_autoptr (GError) failure = NULL;
  GBytes *message;

  if (socket == NULL || !ferry_web_socket_send_text (socket, question, error))
    return NULL;

  while ((message = ferry_web_socket_receive (socket, NULL, &failure)) != NULL)
    {
      g_string_append (answer, g_bytes_get_data (message, NULL));
      g_bytes_unref (message);
      if (g_str_has_suffix (answer->str, "\n"))
        ferry_web_socket_close (socket, FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, NULL);
    }

  if (failure == NULL)
    return g_strdup (answer->str);

  g_propagate_error (error, g_steal_pointer (&failure));
  return NULL;
}

static GBytes *
receive_within (FerryWebSocket *socket,
                gint64 ms,
                GError **error)
{
  if (!ferry_await (ferry_timeout (NULL, ferry_web_socket_ready (socket), ms), error))
    return NULL;

  return ferry_web_socket_receive (socket, NULL, error);
}

typedef struct
{
  FerryHandle *handle;
  FerryWebSocket *socket;
  GString *log;
} Chat;

static void
on_message (FerryWebSocketMessageType type,
            GBytes *message,
            gpointer data)
{
  Chat *chat = data;

  g_string_append_printf (chat->log, "%s\n", (const char *) g_bytes_get_data (message, NULL));
}

static void
on_ended (gpointer value,
          const GError *error,
          gpointer data)
{
  Chat *chat = data;

  g_string_append (chat->log, error != NULL ? error->message : "Goodbye");
}

static void
on_connected (gpointer socket,
              const GError *error,
              gpointer data)
{
  Chat *chat = data;

  chat->socket = socket;
  if (socket == NULL)
    on_ended (NULL, error, chat);
  else
    ferry_deliver (chat->handle, ferry_deliver_messages (chat->handle, socket, on_message, chat, NULL), on_ended, chat, NULL);
}

static void
chat_join (Chat *chat,
           FerryHttpRequest *request)
{
  ferry_deliver (chat->handle, ferry_http_connect_web_socket (chat->handle, NULL, request), on_connected, chat, NULL);
}

static void
chat_say (Chat *chat,
          const char *text)
{
  g_autoptr (GBytes) message = g_bytes_new (text, strlen (text));

  ferry_web_socket_send_async (chat->socket, FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, message, NULL, NULL, NULL);
}

static gpointer
follow_the_manual (gpointer url,
                   GError **error)
{
  g_autoptr (FerryHttpRequest) handshake = ferry_http_request_new ("GET", url);
  g_autoptr (FerryWebSocket) socket = ferry_await (ferry_http_connect_web_socket (NULL, NULL, handshake), error);
  g_autofree char *answer = ask (url, "Anybody there?\n", error);
  g_autoptr (GError) silence = NULL;
  g_autoptr (GBytes) message = NULL;

  g_assert_cmpstr (answer, ==, "Anybody there?\n");
  g_assert_null (receive_within (socket, 1, &silence));
  g_assert_error (silence, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  g_assert_true (ferry_web_socket_send_text (socket, "now", error));
  message = receive_within (socket, 50000, error);
  g_assert_cmpstr (g_bytes_get_data (message, NULL), ==, "now");
  return url;
}

static void
test_manual (void **state)
{
  Fixture *f = *state;
  g_autoptr (GString) log = g_string_new (NULL);
  Chat chat = { f->handle, NULL, log };

  assert_non_null (run_in (IN_TASK, f->handle, follow_the_manual, (gpointer) python_url ("/echo"), NULL));

  chat_join (&chat, GET (python_url ("/echo")));
  iterate_until (chat.socket != NULL);
  chat_say (&chat, "one");
  chat_say (&chat, "two");
  iterate_until (g_str_equal (log->str, "one\ntwo\n"));
  ferry_web_socket_close (chat.socket, FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, NULL);
  iterate_until (g_str_equal (log->str, "one\ntwo\nGoodbye"));
  g_object_unref (chat.socket);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_each_server_on_each_route),
    TEST_ON_MULTI_THREAD (test_proxy_and_trust_are_not_bypassed),
    TEST_ON_MULTI_THREAD (test_web_server_gives_its_page),
    TEST_ON_MULTI_THREAD (test_unix_socket),
    TEST_ON_BOTH (test_server_closes),
    TEST_ON_MULTI_THREAD (test_fragments_are_joined),
    TEST_ON_BOTH (test_pongs_need_no_receiver),
    TEST_ON_MULTI_THREAD (test_handshake_is_the_clients),
    TEST_ON_MULTI_THREAD (test_redirect_leaves_secrets_behind),
    TEST_ON_MULTI_THREAD (test_cookies_come_and_go_past_a_cache),
    TEST_ON_BOTH (test_sign_in_renews_its_token),
    TEST_ON_BOTH (test_response_that_is_dropped_ends_its_connection),
    TEST_ON_BOTH (test_refusal_gives_the_response),
    TEST_ON_BOTH (test_scope_says_goodbye),
    TEST_ON_MULTI_THREAD (test_tls_that_is_held_up_goes_on_and_delays_no_close),
    TEST_ON_BOTH (test_sender_and_receiver_run_at_once),
    TEST_ON_MULTI_THREAD (test_sockets_leave_requests_their_permits_and_connections),
    TEST_ON_MULTI_THREAD (test_open_sockets_need_no_thread_and_sleep),
    TEST_ON_MULTI_THREAD (test_pings_cost_two_wake_ups),
    TEST_ON_MULTI_THREAD (test_closed_sockets_leave_no_descriptor),
    TEST_ON_BOTH (test_reconnects_through_its_client_and_ends_with_its_scope),
    TEST_ON_BOTH (test_reconnecting_closes_the_old_socket_and_can_be_cancelled),
    TEST_ON_MULTI_THREAD (test_connecting_backs_off_until_a_fault_is_final),
    TEST_ON_BOTH (test_example_plugin_reconnects_and_is_unloaded),
    TEST_ON_BOTH (test_manual),
  };
  struct rlimit limit;

  getrlimit (RLIMIT_NOFILE, &limit);
  limit.rlim_cur = MAX (limit.rlim_cur, MIN (limit.rlim_max, 4096));
  setrlimit (RLIMIT_NOFILE, &limit);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
