/* SPDX-License-Identifier: MIT */

/* A slow side holds the other back, and a send or receive that waits can be cancelled. */

#include "tests/bridge/http/websocket/peer.h"

#include <poll.h>
#include <sys/socket.h>

static void
keep_result (GObject *source,
             GAsyncResult *result,
             gpointer location)
{
  *(GAsyncResult **) location = g_object_ref (result);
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

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_slow_receiver_holds_the_server_back_and_is_not_timed_out),
    TEST_ON_BOTH (test_slow_server_holds_sends_back_and_a_cancelled_one_sends_nothing),
    TEST_ON_BOTH (test_scope_waits_for_no_peer),
    TEST_ON_MULTI_THREAD (test_flood_of_pings_is_answered_in_bounded_memory),
    TEST_ON_BOTH (test_cancelled_receive_loses_nothing),
    TEST_ON_BOTH (test_delivery_stops_between_messages_and_tells_the_end),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
