/* SPDX-License-Identifier: MIT */

/* Frames that are wrong, compressed or too large. */

#include "tests/bridge/http/websocket/peer.h"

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

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_bad_frames),
    TEST_ON_MULTI_THREAD (test_compressed_examples),
    TEST_ON_MULTI_THREAD (test_limit_counts_inflated_bytes),
    TEST_ON_MULTI_THREAD (test_inflating_lets_a_neighbour_by),
    TEST_ON_MULTI_THREAD (test_text_may_hold_nul_but_must_be_utf8),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
