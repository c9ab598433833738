/* SPDX-License-Identifier: MIT */

/* Talking to real servers, and saying goodbye to them. */

#include "tests/bridge/http/websocket/server-checks.h"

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

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_each_server_on_each_route),
    TEST_ON_BOTH (test_server_closes),
    TEST_ON_MULTI_THREAD (test_fragments_are_joined),
    TEST_ON_BOTH (test_pongs_need_no_receiver),
    TEST_ON_BOTH (test_scope_says_goodbye),
    TEST_ON_MULTI_THREAD (test_tls_that_is_held_up_goes_on_and_delays_no_close),
    TEST_ON_BOTH (test_sender_and_receiver_run_at_once),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
