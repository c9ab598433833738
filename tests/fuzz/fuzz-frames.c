/* SPDX-License-Identifier: MIT */

/* A server's frames give the same valid messages however they are cut into pieces, and a client's frames give back what went in. */

#include "bridge/http/websocket/ferry-ws-reader-private.h"
#include "bridge/http/websocket/ferry-ws-writer-private.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MESSAGE_SIZE 2000
#define ROOM_SIZE 1024

/* By GLib's check, which stops at a NUL. */
static gboolean
is_text (const guint8 *data,
         gsize size)
{
  const char *at = (const char *) data, *end = at + size;

  while (!g_utf8_validate_len (at, end - at, &at))
    if (*at++ != '\0')
      return FALSE;

  return TRUE;
}

static void
transcribe_message (const FerryWsMessage *message,
                    GString *transcript)
{
  g_assert_cmpuint (message->size, <=, message->opcode >= FERRY_WS_OPCODE_CLOSE ? FERRY_WS_MAX_CONTROL_SIZE : MAX_MESSAGE_SIZE);
  g_assert_cmpuint (message->data[message->size], ==, 0);
  g_assert_true (message->opcode != FERRY_WS_OPCODE_TEXT || is_text (message->data, message->size));
  g_string_append_printf (transcript, "%u %zu ", message->opcode, message->size);
  g_string_append_len (transcript, (const char *) message->data, (gssize) message->size);
}

static GString *
transcribe (const guint8 *data,
            gsize size,
            gsize piece_size)
{
  g_autoptr (FerryWsReader) reader = ferry_ws_reader_new (MAX_MESSAGE_SIZE, TRUE);
  GString *transcript = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  const guint8 *end = data + size;

  while (data < end && error == NULL)
    {
      gsize left = MIN (piece_size, (gsize) (end - data));
      g_autofree FerryWsMessage *message = ferry_ws_reader_feed (reader, &data, &left, &(gssize){ (gssize) piece_size }, &error);

      g_assert_true (message == NULL || error == NULL);
      if (message != NULL)
        transcribe_message (message, transcript);
    }

  if (error != NULL)
    g_string_append_printf (transcript, "%u %s", ferry_ws_reader_get_close_code (reader), error->message);

  return transcript;
}

/* Makes a server's frames of a client's. */
static void
append_unmasked (GByteArray *frames,
                 const guint8 *at,
                 const guint8 *end)
{
  while (at < end)
    {
      gboolean is_long = (at[1] & FERRY_WS_LENGTH) == FERRY_WS_LENGTH_16;
      gsize size = is_long ? at[2] << 8 | at[3] : at[1] & FERRY_WS_LENGTH;
      const guint8 *key = at + (is_long ? 4 : 2);

      g_assert_true (at[1] & FERRY_WS_MASKED);
      g_byte_array_append (frames, (guint8[]){ at[0], at[1] & FERRY_WS_LENGTH, at[2], at[3] }, key - at);
      for (gsize i = 0; i < size; i++)
        g_byte_array_append (frames, &(guint8){ key[4 + i] ^ key[i % 4] }, 1);
      at = key + 4 + size;
    }

  g_assert_true (at == end);
}

static void
check_round_trip (const guint8 *data,
                  gsize size)
{
  FerryWsDeflateTerms terms = { size % 3 != 0, 8 + size % 8, size % 5 == 0 };
  g_autoptr (FerryWsWriter) writer = ferry_ws_writer_new (&terms);
  g_autoptr (GByteArray) frames = g_byte_array_new ();
  g_autoptr (GString) expected = g_string_new (NULL);
  g_autoptr (GString) seen = NULL;
  g_autofree guint8 *room = g_malloc (ROOM_SIZE);
  FerryWsMessageQueue queue = { NULL };

  for (gsize part = 1; part <= 64; part *= 4)
    {
      ferry_ws_message_queue_push (&queue, ferry_ws_message_try_new (FERRY_WS_OPCODE_BINARY, data, MIN (size, MAX_MESSAGE_SIZE) / part));
      transcribe_message (queue.tail, expected);
    }

  while (queue.head != NULL)
    append_unmasked (frames, room, room + ferry_ws_writer_put_messages (writer, &queue, room, ROOM_SIZE, &(gssize){ 1 + (gssize) size }));

  seen = transcribe (frames->data, frames->len, frames->len);
  g_assert_true (g_string_equal (seen, expected));
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GString) whole = transcribe (data, size, size);
  g_autoptr (GString) bytewise = transcribe (data, size, 1);
  g_autoptr (GString) in_pieces = transcribe (data, size, 2 + size % 13);

  g_assert_true (g_string_equal (whole, bytewise) && g_string_equal (whole, in_pieces));
  g_assert_true (size == 0 || ferry_ws_utf8_is_valid (data, size) == is_text (data, size));
  check_round_trip (data, size);
  return 0;
}
