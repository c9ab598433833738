/* SPDX-License-Identifier: MIT */

/* WebSockets against a server that is rude, slow, dead or wrong. */

#include "tests/bridge/http/websocket/peer.h"

#include <poll.h>
#include <sys/socket.h>

#define TEXT FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT
#define BINARY FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY
#define MIB ((gsize) 1024 * 1024)

static void
keep_result (GObject *source,
             GAsyncResult *result,
             gpointer location)
{
  *(GAsyncResult **) location = g_object_ref (result);
}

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

static void
test_bad_frames (void **state)
{
#define CASE(bytes, code, cause)           \
  {                                        \
    bytes, sizeof (bytes) - 1, code, cause \
  }
  static const struct
  {
    const char *bytes;
    gsize size;
    guint code;
    const char *cause;
  } cases[] = {
    CASE ("\x91\x00", 1002, "reserved bit"),
    CASE ("\xc9\x00", 1002, "reserved bit"),
    CASE ("\x41\x00\xc0\x00", 1002, "reserved bit"),
    CASE ("\x83\x00", 1002, "unknown type"),
    CASE ("\x8b\x00", 1002, "unknown type"),
    CASE ("\x81\x80....", 1002, "masked"),
    CASE ("\x82\x7e\x00\x01.", 1002, "length"),
    CASE ("\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff", 1002, "length"),
    CASE ("\x09\x00", 1002, "in fragments"),
    CASE ("\x89\x7e\x00\x7e", 1002, "125 bytes"),
    CASE ("\x80\x00", 1002, "continues no message"),
    CASE ("\x01\x00\x81\x00", 1002, "middle of another"),
    CASE ("\x88\x01\x03", 1002, "close code"),
    CASE ("\x88\x02\x03\xed", 1002, "close code"),
    CASE ("\x88\x03\x03\xe8\xff", 1007, "UTF-8"),
    CASE ("\x81\x02\xc0\xaf", 1007, "UTF-8"),
    CASE ("\x81\x02\xe2\x82", 1007, "UTF-8"),
    CASE ("\x01\x64\xed\xa0", 1007, "UTF-8"),
    CASE ("\xc1\x03\xfa\x0f\x00", 1007, "UTF-8"),
    CASE ("\xc2\x02\xff\xff", 1007, "decompressed"),
    CASE ("\xc2\x06\x00\x40\x00\xbf\xff.", 1007, "decompressed"),
    CASE ("\x82\x7f\x00\x00\x00\x00\x01\x00\x00\x01", 1009, "limit of 16777216 bytes"),
    CASE ("\x02\x01.\x80\x7f\x00\x00\x00\x00\x01\x00\x00\x00", 1009, "limit of 16777216 bytes"),
  };
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, PEER_DEFLATE);
      g_autoptr (GError) send_error = NULL;
      const GError *error;

      peer_say (peer, "\x81\x04good");
      script_send (peer->fd, cases[i].bytes, cases[i].size);
      assert_receives (socket, "good");

      error = receive_error (socket);
      assert_contains (error->message, cases[i].cause);
      assert_contains (error->message, "127.0.0.1");
      assert_error (error, FERRY_HTTP_ERROR, cases[i].code == 1009 ? FERRY_HTTP_ERROR_TOO_LARGE : FERRY_HTTP_ERROR_PROTOCOL);
      assert_int_equal (ferry_web_socket_get_close_code (socket), 1006);
      peer_expect_close (peer, cases[i].code);

      assert_false (ferry_web_socket_send_text (socket, "hello?", &send_error));
      assert_string_equal (send_error->message, error->message);
    }
}

/* The examples of RFC 7692, section 7.2.3, a byte at a time. */
static void
test_compressed_examples (void **state)
{
  static const char frames[] = "\xc1\x07\xf2\x48\xcd\xc9\xc9\x07\x00"
                               "\xc1\x05\xf2\x00\x11\x00\x00"
                               "\x41\x03\xf2\x48\xcd\x89\x01?\x80\x04\xc9\xc9\x07\x00"
                               "\xc1\x0b\x00\x05\x00\xfa\xff\x48\x65\x6c\x6c\x6f\x00"
                               "\xc1\x08\xf3\x48\xcd\xc9\xc9\x07\x00\x00"
                               "\xc1\x05\xf2\x00\x11\x00\x00"
                               "\xc1\x0d\xf2\x48\x05\x00\x00\x00\xff\xff\xca\xc9\xc9\x07\x00";
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, PEER_DEFLATE);

  for (gsize i = 0; i < sizeof frames - 1; i++)
    script_send (peer->fd, frames + i, 1);
  for (int i = 0; i < 7; i++)
    assert_receives (socket, "Hello");
  peer_expect (peer, 0x8a, "?");
}

/* @size zeros, as a compressed message's payload. */
static GBytes *
deflate_zeros (gsize size)
{
  g_autoptr (GConverter) zlib = G_CONVERTER (g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_RAW, 6));
  g_autofree guint8 *zeros = g_malloc0 (size);
  guint8 *room = g_malloc (MIB);
  gsize n_read, n_made;

  assert_int_equal (g_converter_convert (zlib, zeros, size, room, MIB, G_CONVERTER_INPUT_AT_END, &n_read, &n_made, NULL), G_CONVERTER_FINISHED);
  return g_bytes_new_take (room, n_made);
}

static void
test_limit_counts_inflated_bytes (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = NULL;
  FerryHttpRequest *handshake = GET (peer->url);

  ferry_http_request_set_max_message_size (handshake, 2 * MIB);
  socket = peer_open (peer, f->handle, handshake, PEER_DEFLATE);
  for (int i = 0; i < 4; i++)
    {
      g_autoptr (GBytes) payload = deflate_zeros (2 * MIB + (i == 3));

      peer_send_frame (peer, 0xc2, g_bytes_get_data (payload, NULL), g_bytes_get_size (payload));
    }

  /* The first fills the queue, so the fault is not even seen until the third has been taken. */
  for (int i = 0; i < 3; i++)
    {
      g_autoptr (GBytes) message = NULL;

      assert_true (ferry_await (ferry_web_socket_ready (socket), NULL));
      assert_int_equal (ferry_web_socket_get_close_code (socket), 0);
      message = ferry_web_socket_receive (socket, NULL, NULL);
      assert_int_equal (g_bytes_get_size (message), 2 * MIB);
    }

  assert_error (receive_error (socket), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE);
  peer_expect_close (peer, 1009);
}

/* Both frames are in the kernel before the first is read. Inflating that whole would put it first. */
static void
test_inflating_lets_a_neighbour_by (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) heavy_peer = peer_new ();
  g_autoptr (Peer) light_peer = peer_new ();
  g_autoptr (FerryWebSocket) heavy = peer_open (heavy_peer, f->handle, NULL, PEER_DEFLATE);
  G_GNUC_UNUSED g_autoptr (FerryWebSocket) light = peer_open (light_peer, f->handle, NULL, "");
  g_autoptr (GBytes) payload = deflate_zeros (16 * MIB);
  gboolean has_passed = FALSE;

  /* This thread may be put aside between the two sends. One that never passes trips the watchdog. */
  while (!has_passed)
    {
      g_autoptr (FerryFuture) inflated = ferry_web_socket_ready (heavy);

      peer_send_frame (heavy_peer, 0xc2, g_bytes_get_data (payload, NULL), g_bytes_get_size (payload));
      for (int i = 0; i < 3; i++)
        {
          peer_say (light_peer, "\x89\x00");
          peer_expect (light_peer, 0x8a, "");
        }

      has_passed = !ferry_future_is_done (inflated);
      g_bytes_unref (ferry_web_socket_receive (heavy, NULL, NULL));
    }
}

static void
test_text_may_hold_nul_but_must_be_utf8 (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");
  g_autoptr (GBytes) message = NULL;
  g_autoptr (GError) error = NULL;

  assert_false (ferry_web_socket_send_text (socket, "caf\xe9", &error));
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST);

  peer_say (peer, "\x01\x03x\0\xc3\x80\x01\xa9");
  message = ferry_web_socket_receive (socket, NULL, NULL);
  assert_true (ferry_web_socket_send (socket, TEXT, message, NULL));
  peer_expect (peer, 0x81, "x\0\xc3\xa9");
}

static void
test_close_follows_the_messages_and_fits_its_reason (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");
  g_autoptr (GString) reason = g_string_new ("\x0f\xa0");

  while (reason->len < 200)
    g_string_append (reason, "é");
  assert_true (ferry_web_socket_send_text (socket, "last", NULL));
  ferry_web_socket_close (socket, 4000, reason->str + 2);
  ferry_web_socket_close (socket, 1000, NULL);
  assert_false (ferry_web_socket_send_text (socket, "late", NULL));
  peer_expect (peer, 0x81, "last");
  peer_check_frame (peer, 0x88, reason->str, 124, __FILE__, __LINE__);

  peer_say (peer, "\x81\x05still\x88\x00");
  assert_receives (socket, "still");
  assert_receives (socket, NULL);
  assert_int_equal (ferry_web_socket_get_close_code (socket), 1005);
  peer_expect_hang_up (peer);

  harness_expect_log ("close_code_is_valid");
  ferry_web_socket_close (socket, 1006, NULL);
}

static void
test_lost_connection_is_no_clean_end (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();

  for (int resets = 0; resets <= 1; resets++)
    {
      g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");

      peer_say (peer, "\x81\x05whole\x81\x05part");
      setsockopt (peer->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = resets }, sizeof (struct linger));
      peer_hang_up (peer);
      assert_receives (socket, "whole");
      assert_error (receive_error (socket), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
      assert_int_equal (ferry_web_socket_get_close_code (socket), 1006);
    }
}

static void
test_silent_peer_is_found (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();

  for (gboolean closes = FALSE; closes <= TRUE; closes++)
    {
      g_autoptr (FerryWebSocket) socket = NULL;
      FerryHttpRequest *handshake = GET (peer->url);
      const GError *error;

      ferry_http_request_set_ping_interval (handshake, closes ? 0 : 20);
      ferry_http_request_set_timeout (handshake, FERRY_HTTP_TIMEOUT_STALL, closes ? 1000 : 50000);
      socket = peer_open (peer, f->handle, handshake, "");
      if (closes)
        ferry_web_socket_close (socket, FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS, "unheard");

      error = receive_error (socket);
      assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
      assert_contains (error->message, closes ? "the close within 1000 ms" : "a ping within 20 ms");
      peer_expect (peer, closes ? 0x88 : 0x89, "");
      peer_expect_hang_up (peer);
    }
}

/* This thread may be too late with a pong, and then tries again. One that never lasts trips the watchdog. */
static void
test_pongs_keep_it_open (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  FerryHttpRequest *handshake = GET (peer->url);
  guint n_pings = 0;

  ferry_http_request_set_ping_interval (handshake, 30);
  while (n_pings < 4)
    {
      G_GNUC_UNUSED g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, handshake, "");
      guint8 first_byte;
      GBytes *ping;

      for (n_pings = 0; n_pings < 4 && (ping = peer_read_frame (peer, &first_byte)) != NULL; n_pings++)
        {
          assert_int_equal (first_byte, 0x89);
          script_send (peer->fd, "\x8a\x00", 2);
          g_bytes_unref (ping);
        }
    }
}

/* Sends numbered frames of 1 KiB until the client has taken none for a while. The last may be in part. */
static guint
flood (Peer *peer)
{
  struct pollfd room = { .fd = peer->fd, .events = POLLOUT };
  guint8 frame[4 + 1024] = { 0x82, 126, 4, 0 };
  guint count = 0;

  for (; poll (&room, 1, 100) == 1; count++)
    {
      memcpy (frame + 4, &count, sizeof count);
      if (send (peer->fd, frame, sizeof frame, MSG_NOSIGNAL | MSG_DONTWAIT) != sizeof frame)
        break;
      assert_in_range (count, 0, 64 * 1024);
    }

  return count;
}

static void
test_slow_receiver_holds_the_server_back_and_is_not_timed_out (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = NULL;
  g_autoptr (GBytes) filler = new_noise (MIB);
  FerryHttpRequest *handshake = GET (peer->url);
  guint count;

  ferry_http_request_set_ping_interval (handshake, 500);
  socket = peer_open (peer, f->handle, handshake, "");
  peer_send_frame (peer, 0x82, g_bytes_get_data (filler, NULL), MIB);
  count = flood (peer);
  for (int i = 0; i < 3; i++)
    peer_expect (peer, 0x89, "");
  g_bytes_unref (ferry_web_socket_receive (socket, NULL, NULL));

  for (guint i = 0; i < count; i++)
    {
      g_autoptr (GBytes) message = ferry_web_socket_receive (socket, NULL, NULL);

      assert_non_null (message);
      assert_memory_equal (g_bytes_get_data (message, NULL), &i, sizeof i);
    }
}

typedef struct
{
  FerryWebSocket *socket;
  Event started;
  atomic_uint n_sent;
} Sender;

#define NUMBERED_SIZE 100000

static GBytes *
new_numbered (guint number)
{
  return g_bytes_new_take (memset (g_malloc (NUMBERED_SIZE), (guint8) number, NUMBERED_SIZE), NUMBERED_SIZE);
}

static gpointer
send_numbered (gpointer data,
               GError **error)
{
  Sender *sender = data;

  for (event_signal (&sender->started);; sender->n_sent++)
    {
      g_autoptr (GBytes) message = new_numbered (sender->n_sent);

      if (!ferry_web_socket_send (sender->socket, BINARY, message, error))
        return NULL;
      g_assert_cmpuint (sender->n_sent, <, 640);
    }
}

/* Returns once the sender has not moved for a while. */
static FerryFuture *
fill_up (FerryHandle *handle,
         Sender *sender)
{
  FerryFuture *sending = ferry_spawn_blocking (handle, send_numbered, sender, NULL, NULL);
  guint before;

  event_wait (&sender->started, 1);
  do
    {
      before = sender->n_sent;
      g_usleep (30000);
    }
  while (before == 0 || sender->n_sent != before);

  return sending;
}

static void
expect_numbered (Peer *peer,
                 guint number)
{
  g_autoptr (GByteArray) whole = g_byte_array_new ();
  g_autoptr (GBytes) expected = new_numbered (number);
  guint8 first_byte = 0;

  while (!(first_byte & 0x80))
    {
      g_autoptr (GBytes) frame = peer_read_frame (peer, &first_byte);

      assert_non_null (frame);
      assert_int_equal (first_byte & 0x7f, whole->len == 0 ? 2 : 0);
      g_byte_array_append (whole, g_bytes_get_data (frame, NULL), g_bytes_get_size (frame));
    }

  assert_int_equal (whole->len, NUMBERED_SIZE);
  assert_memory_equal (whole->data, g_bytes_get_data (expected, NULL), NUMBERED_SIZE);
}

static void
test_slow_server_holds_sends_back_and_a_cancelled_one_sends_nothing (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  Sender sender = { socket };
  FerryFuture *sending = fill_up (f->handle, &sender);
  GAsyncResult *results[3] = { NULL };
  gboolean was_sent[3];

  ferry_future_cancel (sending);
  assert_cancelled (sending);

  for (guint i = 0; i < 3; i++)
    {
      g_autoptr (GBytes) message = new_numbered (250 + i);

      ferry_web_socket_send_async (socket, BINARY, message, i == 1 ? cancellable : NULL, keep_result, &results[i]);
    }
  g_cancellable_cancel (cancellable);
  ferry_web_socket_close (socket, 1000, NULL);

  for (guint i = 0; i < sender.n_sent; i++)
    expect_numbered (peer, i);
  expect_numbered (peer, 250);
  for (guint i = 0; i < 3; i++)
    {
      iterate_until (results[i] != NULL);
      was_sent[i] = ferry_web_socket_send_finish (socket, results[i], NULL);
      g_object_unref (results[i]);
      if (i > 0 && was_sent[i])
        expect_numbered (peer, 250 + i);
    }

  assert_true (was_sent[0] && was_sent[2]);
  peer_expect_close (peer, 1000);
}

static void
test_scope_waits_for_no_peer (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryWebSocket) socket = peer_open (peer, ferry_scope_get_handle (scope), NULL, "");
  Sender sender = { socket };
  FerryFuture *sending = fill_up (f->handle, &sender);

  peer_say (peer, "\x81\x06unread");
  assert_true (ferry_await (ferry_web_socket_ready (socket), NULL));
  assert_true (ferry_await (ferry_scope_close (scope, 0), NULL));
  assert_cancelled (sending);
  assert_error (receive_error (socket), G_IO_ERROR, G_IO_ERROR_CANCELLED);
  assert_cancelled (ferry_http_connect_web_socket (ferry_scope_get_handle (scope), NULL, GET (peer->url)));
}

static void
test_goodbye_follows_the_last_message (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();

  for (gboolean releases = FALSE; releases <= TRUE; releases++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
      g_autoptr (FerryWebSocket) socket = peer_open (peer, ferry_scope_get_handle (scope), NULL, "");

      assert_true (ferry_web_socket_send_text (socket, "last", NULL));
      if (releases)
        g_clear_object (&socket);
      assert_true (ferry_await (ferry_scope_close (scope, releases ? FERRY_FOREVER : 0), NULL));
      peer_expect (peer, 0x81, "last");
      peer_expect_close (peer, 1001);
      peer_expect_hang_up (peer);
    }
}

static void
test_flood_of_pings_is_answered_in_bounded_memory (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");
  g_autoptr (GBytes) plug = g_bytes_new_take (g_malloc0 (16 * MIB), 16 * MIB);
  guint n_pongs = 0;

  assert_true (ferry_web_socket_send (socket, BINARY, plug, NULL));
  for (int i = 0; i < 10000; i++)
    peer_say (peer, "\x89\x01.");
  peer_say (peer, "\x89\x04last\x81\x04sync");
  assert_receives (socket, "sync");

  for (gboolean is_last = FALSE; !is_last;)
    {
      guint8 first_byte = 0;
      g_autoptr (GBytes) frame = peer_read_frame (peer, &first_byte);

      n_pongs += first_byte == 0x8a;
      is_last = first_byte == 0x8a && g_bytes_get_size (frame) == 4;
    }
  assert_in_range (n_pongs, 1, 5000);
}

static gpointer
receive_one (gpointer socket,
             GError **error)
{
  return ferry_web_socket_receive (socket, NULL, error);
}

static GBytes *
receive_and_cancel (Fixture *f,
                    FerryWebSocket *socket,
                    guint round)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (FerryFuture) receiving = NULL;

  if (round % 3 == 0)
    ferry_web_socket_receive_async (socket, cancellable, keep_result, &result);
  else
    receiving = ferry_with_cancellable ((round % 3 == 1 ? ferry_spawn : ferry_spawn_blocking) (f->handle, receive_one, socket, NULL, (GDestroyNotify) g_bytes_unref),
                                        cancellable);

  for (guint i = 0; i < round % 7; i++)
    {
      g_main_context_iteration (NULL, FALSE);
      g_thread_yield ();
    }
  g_cancellable_cancel (cancellable);
  if (receiving != NULL)
    return iterate_for (g_steal_pointer (&receiving), NULL);

  iterate_until (result != NULL);
  return ferry_web_socket_receive_finish (socket, result, NULL, NULL);
}

static void
test_cancelled_receive_loses_nothing (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");

  for (guint round = 0; round < 105; round++)
    {
      const char *text = lasting ("%u", round);
      g_autoptr (GBytes) message = NULL;

      assert_null (receive_and_cancel (f, socket, round));
      peer_send_frame (peer, 0x81, text, strlen (text));
      if ((message = receive_and_cancel (f, socket, round)) != NULL)
        assert_string_equal (g_bytes_get_data (message, NULL), text);
      else
        assert_receives (socket, text);
    }
}

static void
cancel_at_first (FerryWebSocketMessageType type,
                 GBytes *message,
                 gpointer delivery)
{
  g_assert_cmpint (type, ==, BINARY);
  g_assert_cmpstr (g_bytes_get_data (message, NULL), ==, "first");
  ferry_future_cancel (*(FerryFuture **) delivery);
}

static void
test_delivery_stops_between_messages_and_tells_the_end (void **state)
{
  Fixture *f = *state;
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryWebSocket) socket = peer_open (peer, f->handle, NULL, "");
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GBytes) message = NULL;
  FerryWebSocketMessageType type = BINARY;
  FerryFuture *delivery = ferry_deliver_messages (f->handle, socket, cancel_at_first, &delivery, NULL);

  peer_say (peer, "\x82\x05"
                  "first\x81\x06second");
  assert_cancelled (delivery);

  ferry_web_socket_receive_async (socket, NULL, keep_result, &result);
  iterate_until (result != NULL);
  message = ferry_web_socket_receive_finish (socket, result, &type, NULL);
  assert_string_equal (g_bytes_get_data (message, NULL), "second");
  assert_int_equal (type, TEXT);

  delivery = ferry_deliver_messages (f->handle, socket, cancel_at_first, &delivery, NULL);
  peer_hang_up (peer);
  assert_fails (delivery, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
}

static void
test_socket_may_outlive_its_runtime (void **state)
{
  g_autoptr (Peer) peer = peer_new ();
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, NULL);
  g_autoptr (FerryWebSocket) socket = peer_open (peer, ferry_runtime_get_handle (runtime), NULL, "");

  assert_true (ferry_runtime_shutdown (runtime, 50000, NULL));
  g_clear_object (&runtime);
  peer_expect_close (peer, 1001);
  assert_error (receive_error (socket), G_IO_ERROR, G_IO_ERROR_CANCELLED);
  assert_false (ferry_web_socket_send_text (socket, "hello?", NULL));
  ferry_web_socket_close (socket, 1000, NULL);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_bad_requests),
    TEST_ON_MULTI_THREAD (test_bad_handshakes),
    TEST_ON_BOTH (test_handshake_has_its_limits),
    TEST_ON_BOTH (test_handshake_is_retried_and_may_bring_a_message),
    TEST_ON_MULTI_THREAD (test_bad_frames),
    TEST_ON_MULTI_THREAD (test_compressed_examples),
    TEST_ON_MULTI_THREAD (test_limit_counts_inflated_bytes),
    TEST_ON_MULTI_THREAD (test_inflating_lets_a_neighbour_by),
    TEST_ON_MULTI_THREAD (test_text_may_hold_nul_but_must_be_utf8),
    TEST_ON_BOTH (test_close_follows_the_messages_and_fits_its_reason),
    TEST_ON_BOTH (test_lost_connection_is_no_clean_end),
    TEST_ON_MULTI_THREAD (test_silent_peer_is_found),
    TEST_ON_MULTI_THREAD (test_pongs_keep_it_open),
    TEST_ON_MULTI_THREAD (test_slow_receiver_holds_the_server_back_and_is_not_timed_out),
    TEST_ON_BOTH (test_slow_server_holds_sends_back_and_a_cancelled_one_sends_nothing),
    TEST_ON_BOTH (test_scope_waits_for_no_peer),
    TEST_ON_BOTH (test_goodbye_follows_the_last_message),
    TEST_ON_MULTI_THREAD (test_flood_of_pings_is_answered_in_bounded_memory),
    TEST_ON_BOTH (test_cancelled_receive_loses_nothing),
    TEST_ON_BOTH (test_delivery_stops_between_messages_and_tells_the_end),
    TEST (test_socket_may_outlive_its_runtime),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
