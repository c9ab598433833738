/* SPDX-License-Identifier: MIT */

/* Just enough of a WebSocket to send news. Each frame, either way, has at most 125 bytes. */

#include "examples/demo-server/demo-server.h"

#include <string.h>

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define MAX_PAYLOAD 125
#define N_AT_ONCE 3 /* so that a new client has something to show */

enum
{
  OPCODE_TEXT = 0x1,
  OPCODE_CLOSE = 0x8,
  OPCODE_PING = 0x9,
  OPCODE_PONG = 0xa,
};

static gboolean
shake_hands (Exchange *exchange,
             const char *key)
{
  g_autoptr (GChecksum) sha1 = g_checksum_new (G_CHECKSUM_SHA1);
  g_autofree char *accept = NULL;
  g_autofree char *head = NULL;
  guint8 digest[20];
  gsize size = sizeof digest;

  g_checksum_update (sha1, (const guchar *) key, -1);
  g_checksum_update (sha1, (const guchar *) ACCEPT_SUFFIX, -1);
  g_checksum_get_digest (sha1, digest, &size);
  accept = g_base64_encode (digest, size);
  head = g_strdup_printf ("HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: %s\r\n\r\n", accept);

  return exchange_write (exchange, head, strlen (head));
}

static gboolean
send_frame (Exchange *exchange,
            guint8 opcode,
            gconstpointer payload,
            gsize size)
{
  guint8 frame[2 + MAX_PAYLOAD] = { 0x80 | opcode, size };

  g_assert (size <= MAX_PAYLOAD);
  memcpy (frame + 2, payload, size);
  return exchange_write (exchange, frame, 2 + size);
}

static gboolean
read_exactly (Exchange *exchange,
              guint8 *buffer,
              gsize size)
{
  GInputStream *input = g_io_stream_get_input_stream (G_IO_STREAM (exchange->connection));
  gsize n_read;

  return g_input_stream_read_all (input, buffer, size, &n_read, NULL, NULL) && n_read == size;
}

/* Returns whether the client is still there. */
static gboolean
answer_frame (Exchange *exchange)
{
  guint8 head[6]; /* the opcode, the size and the mask */
  guint8 payload[MAX_PAYLOAD] = { 0 };
  guint8 opcode, size;

  if (!read_exactly (exchange, head, sizeof head))
    return FALSE;

  opcode = head[0] & 0x0f;
  size = head[1] & 0x7f;
  if (size > MAX_PAYLOAD || !read_exactly (exchange, payload, size))
    return FALSE;

  for (guint i = 0; i < size; i++)
    payload[i] ^= head[2 + i % 4];

  if (opcode == OPCODE_PING || opcode == OPCODE_CLOSE)
    send_frame (exchange, opcode == OPCODE_PING ? OPCODE_PONG : OPCODE_CLOSE, payload, size);

  return opcode != OPCODE_CLOSE;
}

/* As exchange_pause(), for a client that may send frames meanwhile. */
static gboolean
listen_for (Exchange *exchange,
            gint64 ms)
{
  GSocket *socket = g_socket_connection_get_socket (exchange->connection);
  gint64 end = g_get_monotonic_time () + ms * 1000;

  while (g_socket_condition_timed_wait (socket, G_IO_IN, ms < 0 ? -1 : MAX (end - g_get_monotonic_time (), 0), NULL, NULL))
    if (!answer_frame (exchange))
      {
        exchange_log (exchange, "gone", "");
        return FALSE;
      }

  return TRUE;
}

static gboolean
send_news (Exchange *exchange,
           guint number)
{
  static const char *const ferries[] = { "Petrel", "Fulmar", "Skua", "Eider", "Tern" };
  static const char *const deeds[] = { "reached", "left", "is near" };
  g_autofree char *harbour = harbour_dup_name (number);
  g_autofree char *news = g_strjoin (" ", ferries[number % G_N_ELEMENTS (ferries)], deeds[number % G_N_ELEMENTS (deeds)], harbour, NULL);

  return send_frame (exchange, OPCODE_TEXT, news, strlen (news));
}

void
serve_live (Exchange *exchange,
            const char *rest)
{
  const char *key = exchange_get_header (exchange, "sec-websocket-key");
  gint64 pace = exchange_get_number (exchange, "pace", 2500);
  gint64 stall_after = exchange_get_number (exchange, "stall-after", G_MAXINT64);
  gint64 first = exchange_get_number (exchange, "first", g_random_int_range (0, N_HARBOURS));

  if (!tokens_admit (exchange))
    return;

  if (*key == '\0')
    {
      exchange_reply (exchange, 400, PLAIN_TEXT, "This is a WebSocket.\n");
      return;
    }

  if (!shake_hands (exchange, key))
    return;

  for (gint64 i = 0;; i++)
    {
      gint64 pause = i < N_AT_ONCE ? 0 : pace;

      if (!listen_for (exchange, i == stall_after ? EXCHANGE_FOREVER : pause) || !send_news (exchange, first + i))
        return;
    }
}
