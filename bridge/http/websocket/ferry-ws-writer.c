/* SPDX-License-Identifier: MIT */

#include "bridge/http/websocket/ferry-ws-writer-private.h"

#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#define KEY_SIZE 4

/* A frame's length then fits in 16 bits. */
#define MAX_PAYLOAD_SIZE G_MAXUINT16
#define MAX_HEADER_SIZE (4 + KEY_SIZE)

/* Deflate would make a shorter message longer. */
#define MIN_DEFLATED_SIZE 32

/* No byte takes more than 9 bits in a fixed code, and the rest is for headers and the flush. */
#define DEFLATE_BOUND(size) ((size) + (size) / 4 + 64)
#define DEFLATE_FIT(room) (((room) -64) / 5 * 4)

struct _FerryWsWriter
{
  FerryWsDeflateTerms terms;
  gsize offset;           /* in the message at the head of the queue */
  gboolean is_compressed; /* that message */
  z_stream zlib;          /* set up on demand */

  /* Masks must not be predictable (RFC 6455, section 10.3), and one system call gives many. */
  guint8 keys[64][KEY_SIZE];
  guint n_keys;
};

FerryWsWriter *
ferry_ws_writer_new (const FerryWsDeflateTerms *terms)
{
  FerryWsWriter *self = g_new0 (FerryWsWriter, 1);

  self->terms = *terms;
  return self;
}

void
ferry_ws_writer_free (FerryWsWriter *self)
{
  if (self->zlib.state != NULL)
    deflateEnd (&self->zlib);
  g_free (self);
}

static const guint8 *
take_key (FerryWsWriter *self)
{
  /* The handshake's nonce has shown that this call works. */
  if (self->n_keys == 0)
    self->n_keys = getentropy (self->keys, sizeof self->keys) == 0 ? G_N_ELEMENTS (self->keys) : 1;

  return self->keys[--self->n_keys];
}

/* @from may overlap @to, if it is not before it. */
static void
mask (guint8 *to,
      const guint8 *from,
      gsize size,
      const guint8 *key)
{
  guint64 wide_key, words[4];
  gsize i = 0;

  memcpy (&wide_key, key, KEY_SIZE);
  memcpy ((guint8 *) &wide_key + KEY_SIZE, key, KEY_SIZE);

  for (; size - i >= sizeof words; i += sizeof words)
    {
      memcpy (words, from + i, sizeof words);
      for (gsize j = 0; j < G_N_ELEMENTS (words); j++)
        words[j] ^= wide_key;
      memcpy (to + i, words, sizeof words);
    }

  for (; i < size; i++)
    to[i] = from[i] ^ key[i % KEY_SIZE];
}

static gsize
put_frame (FerryWsWriter *self,
           guint8 first_byte,
           const guint8 *payload,
           gsize size,
           guint8 *room)
{
  const guint8 *key = take_key (self);
  guint8 *at = room;

  *at++ = first_byte;
  *at++ = FERRY_WS_MASKED | MIN (size, FERRY_WS_LENGTH_16);
  if (size >= FERRY_WS_LENGTH_16)
    {
      *at++ = size >> 8;
      *at++ = size & 0xff;
    }

  memcpy (at, key, KEY_SIZE);
  mask (at + KEY_SIZE, payload, size, key);
  return at + KEY_SIZE + size - room;
}

gsize
ferry_ws_writer_put_control (FerryWsWriter *self,
                             const FerryWsMessage *control,
                             guint8 *room)
{
  return put_frame (self, FERRY_WS_FINAL | control->opcode, control->data, control->size, room);
}

/* Any message may go as it is, so a lack of memory is no fault. */
static gboolean
begin_deflating (FerryWsWriter *self,
                 const FerryWsMessage *message)
{
  /* zlib refuses a window of 8 bits, but with 9 it looks back no further than 250 bytes. */
  int window_bits = (int) MAX (self->terms.window_bits, 9);

  if (!self->terms.is_on || message->size < MIN_DEFLATED_SIZE)
    return FALSE;

  /* The fastest level, since the thread is shared. */
  if (self->zlib.state == NULL)
    return deflateInit2 (&self->zlib, Z_BEST_SPEED, Z_DEFLATED, -window_bits, 6, Z_DEFAULT_STRATEGY) == Z_OK;

  return !self->terms.is_forgetful || deflateReset (&self->zlib) == Z_OK;
}

static gsize
deflate_piece (FerryWsWriter *self,
               const guint8 *piece,
               gsize size,
               guint8 *room)
{
  self->zlib.next_in = piece;
  self->zlib.avail_in = size;
  self->zlib.next_out = room;
  self->zlib.avail_out = DEFLATE_BOUND (size);
  deflate (&self->zlib, Z_SYNC_FLUSH);
  return self->zlib.next_out - room;
}

/* Returns 0 if the rest of the message does not fit, unless it @may_cut that. */
static gsize
put_fragment (FerryWsWriter *self,
              FerryWsMessageQueue *queue,
              guint8 *room,
              gsize size,
              gboolean may_cut,
              gssize *budget)
{
  FerryWsMessage *message = queue->head;
  const guint8 *payload = message->data + self->offset;
  gsize n_left = message->size - self->offset;
  gsize n_fitting = MIN (size - MAX_HEADER_SIZE, MAX_PAYLOAD_SIZE);
  guint8 first_byte = FERRY_WS_OPCODE_CONTINUATION;
  gboolean is_final;

  if (self->offset == 0)
    {
      self->is_compressed = begin_deflating (self, message);
      first_byte = message->opcode | (self->is_compressed ? FERRY_WS_COMPRESSED : 0);
    }

  if (self->is_compressed)
    n_fitting = DEFLATE_FIT (n_fitting);
  is_final = n_left <= n_fitting;
  if (!is_final && !may_cut)
    return 0;

  size = MIN (n_left, n_fitting);
  self->offset = is_final ? 0 : self->offset + size;
  if (self->is_compressed)
    {
      *budget -= (gssize) size;
      size = deflate_piece (self, payload, size, room + MAX_HEADER_SIZE) - (is_final ? FERRY_WS_DEFLATE_TAIL_SIZE : 0);
      payload = room + MAX_HEADER_SIZE;
    }

  size = put_frame (self, first_byte | (is_final ? FERRY_WS_FINAL : 0), payload, size, room);
  if (is_final)
    g_free (ferry_ws_message_queue_pop (queue));

  return size;
}

gsize
ferry_ws_writer_put_messages (FerryWsWriter *self,
                              FerryWsMessageQueue *queue,
                              guint8 *room,
                              gsize size,
                              gssize *budget)
{
  gsize n_filled = 0;
  gsize n_put = 1;

  while (n_put > 0 && queue->head != NULL && *budget > 0 && size - n_filled > MAX_HEADER_SIZE + DEFLATE_BOUND (0))
    {
      n_put = put_fragment (self, queue, room + n_filled, size - n_filled, n_filled == 0, budget);
      n_filled += n_put;
    }

  return n_filled;
}
