/* SPDX-License-Identifier: MIT */

/* Handshakes that are wrong, cut short or never answered. */

#include "tests/bridge/http/websocket/peer.h"

static void
test_bad_requests (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *with_body;

  assert_http_error (ferry_http_connect_web_socket (f->handle, NULL, GET ("wsx://127.0.0.1")), INVALID_URL);
  assert_http_error (ferry_http_connect_web_socket (f->handle, NULL, GET ("ws")), INVALID_URL);
  assert_http_error (ferry_http_connect_web_socket (f->handle, NULL, request ("POST", refusing_url ())), INVALID_REQUEST);
  with_body = GET (refusing_url ());
  set_text_body (with_body, "text/plain", "x");
  assert_http_error (ferry_http_connect_web_socket (f->handle, NULL, with_body), INVALID_REQUEST);
}

static void
test_bad_handshakes (void **state)
{
  static const struct
  {
    const char *start; /* the right Sec-WebSocket-Accept follows */
    const char *cause;
  } cases[] = {
    { "HTTP/1.1 101 Go\r\nConnection: Upgrade\r\n", "did not upgrade" },
    { "HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: close\r\n", "did not upgrade" },
    { "HTTP/1.1 101 Go\r\nUpgrade: h2c\r\nConnection: Upgrade\r\n", "did not upgrade" },
    { PEER_UPGRADE "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n", "Sec-WebSocket-Accept" },
    { PEER_UPGRADE "Sec-WebSocket-Protocol: CHAT\r\n", "subprotocol" },
    { PEER_UPGRADE "Sec-WebSocket-Protocol: chat, mail\r\n", "subprotocol" },
    { PEER_UPGRADE "Sec-WebSocket-Extensions: x-mux\r\n", "extension" },
    { PEER_UPGRADE PEER_DEFLATE PEER_DEFLATE, "extension" },
    { PEER_UPGRADE "Sec-WebSocket-Extensions: permessage-deflate; level=9\r\n", "terms" },
    { PEER_UPGRADE "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n", "terms" },
    { PEER_UPGRADE "Sec-WebSocket-Extensions: permessage-deflate; server_max_window_bits=16\r\n", "terms" },
    { PEER_UPGRADE "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits=9;client_max_window_bits = 9\r\n", "terms" },
    { "SSH-2.0-OpenSSH\r\n", "status line" },
    { "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n", "Content-Length" },
  };
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      FerryHttpRequest *handshake = GET (peer->url);
      FerryFuture *connecting;
      const char *accept;
      const GError *error;

      ferry_http_request_set_header (handshake, "Sec-WebSocket-Protocol", "chat, mail", NULL);
      connecting = ferry_http_connect_web_socket (f->handle, NULL, handshake);
      accept = peer_accept (peer);
      script_say (peer->fd, lasting ("%s%s\r\n", cases[i].start, accept));

      error = error_of (connecting);
      assert_contains (error->message, cases[i].cause);
      assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL);
      peer_expect_hang_up (peer);
    }
}

static void
test_handshake_has_its_limits (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autofree char *endless = g_strnfill (MIB, 'x');
  FerryHttpRequest *handshake = GET (peer->url);
  FerryFuture *connecting = ferry_http_connect_web_socket (f->handle, NULL, handshake);

  peer_accept (peer);
  ferry_future_cancel (connecting);
  assert_cancelled (connecting);
  peer_expect_hang_up (peer);

  connecting = ferry_http_connect_web_socket (f->handle, NULL, handshake);
  peer_accept (peer);
  peer_say (peer, PEER_UPGRADE);
  peer_hang_up (peer);
  assert_http_error (connecting, TRUNCATED);

  connecting = ferry_http_connect_web_socket (f->handle, NULL, handshake);
  peer_accept (peer);
  script_say (peer->fd, endless);
  assert_http_error (connecting, TOO_LARGE);

  ferry_http_request_set_timeout (handshake, FERRY_HTTP_TIMEOUT_STALL, 20);
  assert_timed_out (ferry_http_connect_web_socket (f->handle, NULL, handshake), "stall");
}

/* Neither a server's TLS nor a proxy's tunnel is ever answered. */
static void
test_connect_timeout (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryHttpRequest *handshake = GET (lasting ("wss://127.0.0.1:%u", script_get_port (script)));

  script_add (script, "", THEN_STALL);
  ferry_http_client_set_timeout (client, FERRY_HTTP_TIMEOUT_CONNECT, 50);
  assert_timed_out (ferry_http_connect_web_socket (f->handle, client, handshake), "connect timeout of 50 ms");

  handshake = GET (refusing_url ());
  ferry_http_client_set_proxy (client, script_get_url (script));
  ferry_http_request_set_timeout (handshake, FERRY_HTTP_TIMEOUT_CONNECT, 70);
  assert_timed_out (ferry_http_connect_web_socket (f->handle, client, handshake), "connect timeout of 70 ms");
}

static void
test_handshake_is_retried_and_may_bring_a_message (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = NULL;
  FerryHttpRequest *handshake = GET (lasting ("%s?q", peer->url));
  FerryFuture *connecting;
  const char *accept;

  ferry_http_request_set_retries (handshake, 1, 1);
  connecting = ferry_http_connect_web_socket (f->handle, NULL, handshake);
  peer_accept (peer);
  assert_true (g_str_has_prefix (peer->request, "GET /?q HTTP/1.1\r\n"));
  peer_say (peer, "HTTP/1.1 503 Busy\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nno\r\n0\r\n\r\n");

  accept = peer_accept (peer);
  script_say (peer->fd, lasting ("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 101\r\nupgrade: WebSocket\r\nconnection: keep-alive, UPGRADE\r\n"
                                 "Content-Length: 0\r\n%s\r\n\x81\x02hi",
                                 accept));
  socket = socket_of (connecting);
  assert_receives (socket, "hi");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_bad_requests),
    TEST_ON_MULTI_THREAD (test_bad_handshakes),
    TEST_ON_BOTH (test_handshake_has_its_limits),
    TEST_ON_BOTH (test_connect_timeout),
    TEST_ON_BOTH (test_handshake_is_retried_and_may_bring_a_message),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
