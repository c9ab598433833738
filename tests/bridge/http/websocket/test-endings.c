/* SPDX-License-Identifier: MIT */

/* How a connection ends: by a close, a loss, silence, or with its owner. */

#include "tests/bridge/http/websocket/peer.h"

#include <sys/socket.h>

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
    TEST_ON_BOTH (test_close_follows_the_messages_and_fits_its_reason),
    TEST_ON_BOTH (test_lost_connection_is_no_clean_end),
    TEST_ON_MULTI_THREAD (test_silent_peer_is_found),
    TEST_ON_MULTI_THREAD (test_pongs_keep_it_open),
    TEST_ON_BOTH (test_goodbye_follows_the_last_message),
    TEST (test_socket_may_outlive_its_runtime),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
