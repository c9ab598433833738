/* SPDX-License-Identifier: MIT */

#include "bridge/http/websocket/ferry-ws-reader-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/ferry-error.h"

#define ZLIB_CONST
#include <zlib.h>

#include "runtime/ferry-runtime-private.h"

#define MAX_HEADER_SIZE 10
#define WINDOW_SIZE (1 << MAX_WBITS)
#define INFLATE_STEP ((gsize) 64 * 1024)
#define MIN_INFLATE_ROOM 512

/* In z_stream.data_type: the last block has ended, and the next has not begun. */
#define BETWEEN_BLOCKS 128

struct _FerryWsReader
{
  gsize max_size;
  gboolean may_inflate;
  FerryWebSocketCloseCode close_code;

  /* The frame */
  guint8 header[MAX_HEADER_SIZE];
  gsize header_size; /* so far */
  gboolean is_in_payload;
  guint64 n_left;
  guint8 control[FERRY_WS_MAX_CONTROL_SIZE];
  gsize control_size;

  /* The message, between whose fragments control frames may come */
  FerryWsMessage *message; /* (nullable) */
  gsize capacity;
  gboolean is_compressed;
  gboolean needs_tail; /* zlib has had input since the start of the message, or since a final block */
  FerryWsUtf8Check utf8;

  z_stream zlib; /* set up on demand */
};

FerryWsReader *
ferry_ws_reader_new (gsize max_size,
                     gboolean may_inflate)
{
  FerryWsReader *self = g_new0 (FerryWsReader, 1);

  /* No sum of sizes can then overflow. */
  self->max_size = MIN (max_size, G_MAXSIZE / 4);
  self->may_inflate = may_inflate;
  return self;
}

void
ferry_ws_reader_free (FerryWsReader *self)
{
  if (self->zlib.state != NULL)
    inflateEnd (&self->zlib);
  g_free (self->message);
  g_free (self);
}

FerryWebSocketCloseCode
ferry_ws_reader_get_close_code (FerryWsReader *self)
{
  return self->close_code;
}

static gboolean
refuse (FerryWsReader *self,
        FerryWebSocketCloseCode code,
        const char *reason,
        GError **error)
{
  self->close_code = code;
  g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL, reason);
  return FALSE;
}

static gboolean
refuse_text (FerryWsReader *self,
             GError **error)
{
  return refuse (self, FERRY_WEB_SOCKET_CLOSE_CODE_INVALID_DATA, _ ("the server sent text that is not UTF-8"), error);
}

static gboolean
refuse_compressed (FerryWsReader *self,
                   GError **error)
{
  return refuse (self, FERRY_WEB_SOCKET_CLOSE_CODE_INVALID_DATA, _ ("the server sent a message that cannot be decompressed"), error);
}

static gboolean
refuse_size (FerryWsReader *self,
             GError **error)
{
  self->close_code = FERRY_WEB_SOCKET_CLOSE_CODE_TOO_LARGE;
  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
               ferry_ngettext ("the server sent a message that is larger than the limit of %zu byte",
                               "the server sent a message that is larger than the limit of %zu bytes", self->max_size),
               self->max_size);
  return FALSE;
}

static gboolean
lack_memory (FerryWsReader *self,
             GError **error)
{
  self->close_code = FERRY_WEB_SOCKET_CLOSE_CODE_TOO_LARGE;
  g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("there is no memory for the server's message"));
  return FALSE;
}

static gboolean
resize (FerryWsReader *self,
        gsize capacity,
        GError **error)
{
  FerryWsMessage *message = g_try_realloc (self->message, sizeof *message + capacity + 1);

  if (message == NULL)
    return lack_memory (self, error);

  self->message = message;
  self->capacity = capacity;
  return TRUE;
}

/* The capacity never passes the limit by more than the one byte that proves a message too large. */
static gboolean
reserve (FerryWsReader *self,
         gsize room,
         GError **error)
{
  gsize needed = MIN (self->message->size + room, self->max_size + 1);

  return needed <= self->capacity || resize (self, CLAMP (2 * self->capacity, needed, self->max_size + 1), error);
}

/* Takes in @size bytes that have been put at the end of the message. */
static gboolean
commit (FerryWsReader *self,
        gsize size,
        GError **error)
{
  FerryWsMessage *message = self->message;
  gsize n_allowed = MIN (size, self->max_size - message->size);

  if (message->opcode == FERRY_WS_OPCODE_TEXT && !ferry_ws_utf8_check_feed (&self->utf8, message->data + message->size, n_allowed))
    return refuse_text (self, error);

  message->size += n_allowed;
  return n_allowed == size || refuse_size (self, error);
}

/* A final block ends zlib's stream, but later blocks may still refer to what came before (RFC 7692, section 7.2.3.4). */
static int
restart_inflating (z_stream *zlib)
{
  g_autofree guint8 *window = g_malloc (WINDOW_SIZE);
  uInt size = 0;

  inflateGetDictionary (zlib, window, &size);
  inflateReset (zlib);
  return inflateSetDictionary (zlib, window, size);
}

/* Inflates some of the input, and sets *@size to how much that was. */
static gboolean
inflate_step (FerryWsReader *self,
              const guint8 *input,
              gsize *size,
              gssize *budget,
              GError **error)
{
  z_stream *zlib = &self->zlib;
  gsize room, n_made;
  int status;

  if (zlib->state == NULL && inflateInit2 (zlib, -MAX_WBITS) != Z_OK)
    return lack_memory (self, error);
  if (!reserve (self, MIN_INFLATE_ROOM, error))
    return FALSE;

  room = MIN (self->capacity - self->message->size, INFLATE_STEP);
  zlib->next_in = input;
  zlib->avail_in = MIN (*size, INFLATE_STEP);
  zlib->next_out = self->message->data + self->message->size;
  zlib->avail_out = room;
  status = inflate (zlib, Z_SYNC_FLUSH);

  *size = zlib->next_in - input;
  n_made = room - zlib->avail_out;
  *budget -= (gssize) (MAX (n_made, *size) + (status == Z_STREAM_END ? WINDOW_SIZE : 0));
  self->needs_tail = status != Z_STREAM_END;
  if (status == Z_STREAM_END)
    status = restart_inflating (zlib);

  if (!commit (self, n_made, error))
    return FALSE;
  if (status == Z_MEM_ERROR)
    return lack_memory (self, error);

  return status == Z_OK || refuse_compressed (self, error);
}

static gboolean
inflate_tail (FerryWsReader *self,
              gssize *budget,
              GError **error)
{
  static const guint8 tail[] = FERRY_WS_DEFLATE_TAIL;
  gsize offset = 0;

  while (self->needs_tail && offset < FERRY_WS_DEFLATE_TAIL_SIZE)
    {
      gsize size = FERRY_WS_DEFLATE_TAIL_SIZE - offset;

      if (!inflate_step (self, tail + offset, &size, budget, error))
        return FALSE;
      offset += size;
    }

  return !self->needs_tail || (self->zlib.data_type & BETWEEN_BLOCKS) != 0 || refuse_compressed (self, error);
}

static gboolean
is_control (FerryWsReader *self)
{
  return (self->header[0] & FERRY_WS_OPCODE) >= FERRY_WS_OPCODE_CLOSE;
}

static gsize
get_whole_header_size (FerryWsReader *self)
{
  guint8 length = self->header_size >= 2 ? self->header[1] & FERRY_WS_LENGTH : 0;

  if (length < FERRY_WS_LENGTH_16)
    return 2;

  return length == FERRY_WS_LENGTH_16 ? 4 : MAX_HEADER_SIZE;
}

static const char *
find_header_fault (FerryWsReader *self)
{
  guint8 first = self->header[0];
  guint opcode = first & FERRY_WS_OPCODE;
  gboolean starts_message = opcode == FERRY_WS_OPCODE_TEXT || opcode == FERRY_WS_OPCODE_BINARY;

  if (first & FERRY_WS_RESERVED || (first & FERRY_WS_COMPRESSED && !(self->may_inflate && starts_message)))
    return _ ("the server sent a frame with a reserved bit set");
  if (opcode > FERRY_WS_OPCODE_PONG || (opcode > FERRY_WS_OPCODE_BINARY && opcode < FERRY_WS_OPCODE_CLOSE))
    return _ ("the server sent a frame of an unknown type");
  if (self->header[1] & FERRY_WS_MASKED)
    return _ ("the server sent a masked frame");
  if (self->n_left > G_MAXINT64 || (self->header_size > 2 && self->n_left < FERRY_WS_LENGTH_16) ||
      (self->header_size > 4 && self->n_left <= G_MAXUINT16))
    return _ ("the server sent a frame with a malformed length");
  if (is_control (self) && !(first & FERRY_WS_FINAL))
    return _ ("the server sent a control frame in fragments");
  if (is_control (self) && self->n_left > FERRY_WS_MAX_CONTROL_SIZE)
    return _ ("the server sent a control frame of more than 125 bytes");
  if (opcode == FERRY_WS_OPCODE_CONTINUATION && self->message == NULL)
    return _ ("the server sent a fragment that continues no message");
  if (starts_message && self->message != NULL)
    return _ ("the server sent a new message in the middle of another");

  return NULL;
}

static gboolean
begin_frame (FerryWsReader *self,
             GError **error)
{
  gboolean is_first = self->message == NULL;
  const char *fault;

  self->is_in_payload = TRUE;
  self->control_size = 0;
  self->n_left = self->header_size == 2 ? self->header[1] & FERRY_WS_LENGTH : 0;
  for (gsize i = 2; i < self->header_size; i++)
    self->n_left = self->n_left << 8 | self->header[i];

  if ((fault = find_header_fault (self)) != NULL)
    return refuse (self, FERRY_WEB_SOCKET_CLOSE_CODE_PROTOCOL_ERROR, fault, error);
  if (is_control (self))
    return TRUE;

  if (is_first)
    self->is_compressed = (self->header[0] & FERRY_WS_COMPRESSED) != 0;
  if (!self->is_compressed && self->n_left > self->max_size - (is_first ? 0 : self->message->size))
    return refuse_size (self, error);
  if (!is_first)
    return self->is_compressed || reserve (self, self->n_left, error);
  if (!resize (self, self->is_compressed ? MIN (MIN_INFLATE_ROOM, self->max_size) : self->n_left, error))
    return FALSE;

  self->message->size = 0;
  self->message->opcode = self->header[0] & FERRY_WS_OPCODE;
  self->needs_tail = FALSE;
  return TRUE;
}

/* Takes some of the input, and sets *@size to how much that was. */
static gboolean
read_payload (FerryWsReader *self,
              const guint8 *data,
              gsize *size,
              gssize *budget,
              GError **error)
{
  if (is_control (self))
    {
      memcpy (self->control + self->control_size, data, *size);
      self->control_size += *size;
      return TRUE;
    }

  if (self->is_compressed)
    return inflate_step (self, data, size, budget, error);

  memcpy (self->message->data + self->message->size, data, *size);
  return commit (self, *size, error);
}

static FerryWsMessage *
end_control (FerryWsReader *self,
             GError **error)
{
  FerryWsMessage *frame = ferry_ws_message_new_control (self->header[0] & FERRY_WS_OPCODE, self->control, self->control_size);

  if (frame->opcode != FERRY_WS_OPCODE_CLOSE || frame->size == 0)
    return frame;

  if (!ferry_ws_close_code_is_valid (ferry_ws_message_get_close_code (frame)))
    refuse (self, FERRY_WEB_SOCKET_CLOSE_CODE_PROTOCOL_ERROR, _ ("the server sent a close code that is not valid"), error);
  else if (!ferry_ws_utf8_is_valid (frame->data + 2, frame->size - 2))
    refuse_text (self, error);
  else
    return frame;

  g_free (frame);
  return NULL;
}

static FerryWsMessage *
end_message (FerryWsReader *self,
             gssize *budget,
             GError **error)
{
  if (!inflate_tail (self, budget, error) ||
      (self->utf8.n_missing > 0 && !refuse_text (self, error)) ||
      (self->capacity > self->message->size && !resize (self, self->message->size, error)))
    return NULL;

  self->message->data[self->message->size] = '\0';
  return g_steal_pointer (&self->message);
}

FerryWsMessage *
ferry_ws_reader_feed (FerryWsReader *self,
                      const guint8 **data,
                      gsize *size,
                      gssize *budget,
                      GError **error)
{
  while (*size > 0 && *budget > 0)
    {
      gsize n_taken = 1;

      if (self->is_in_payload)
        {
          n_taken = MIN (*size, self->n_left);
          if (!read_payload (self, *data, &n_taken, budget, error))
            return NULL;
          self->n_left -= n_taken;
        }
      else
        {
          self->header[self->header_size++] = **data;
          if (self->header_size == get_whole_header_size (self) && !begin_frame (self, error))
            return NULL;
        }

      *data += n_taken;
      *size -= n_taken;
      if (!self->is_in_payload || self->n_left > 0)
        continue;

      self->is_in_payload = FALSE;
      self->header_size = 0;
      if (self->header[0] & FERRY_WS_FINAL)
        return is_control (self) ? end_control (self, error) : end_message (self, budget, error);
    }

  return NULL;
}
