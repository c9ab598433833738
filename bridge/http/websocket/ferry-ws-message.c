/* SPDX-License-Identifier: MIT */

#include "bridge/http/websocket/ferry-ws-message-private.h"

#define CODE_SIZE 2

static FerryWsMessage *
fill (FerryWsMessage *self,
      FerryWsOpcode opcode,
      gconstpointer data,
      gsize size)
{
  self->size = size;
  self->opcode = opcode;
  if (size > 0)
    memcpy (self->data, data, size);
  self->data[size] = '\0';
  return self;
}

FerryWsMessage *
ferry_ws_message_try_new (FerryWsOpcode opcode,
                          gconstpointer data,
                          gsize size)
{
  FerryWsMessage *self = g_try_malloc (sizeof *self + size + 1);

  return self != NULL ? fill (self, opcode, data, size) : NULL;
}

FerryWsMessage *
ferry_ws_message_new_control (FerryWsOpcode opcode,
                              gconstpointer data,
                              gsize size)
{
  return fill (g_malloc (sizeof (FerryWsMessage) + size + 1), opcode, data, size);
}

FerryWsMessage *
ferry_ws_message_new_close (guint code,
                            const char *reason)
{
  g_autofree char *text = g_utf8_make_valid (reason != NULL ? reason : "", -1);
  guint8 payload[FERRY_WS_MAX_CONTROL_SIZE] = { code >> 8, code & 0xff };
  const char *end;

  if (code == FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS)
    return ferry_ws_message_new_control (FERRY_WS_OPCODE_CLOSE, NULL, 0);

  /* This finds the end of the last character that fits. */
  g_utf8_validate_len (text, strnlen (text, sizeof payload - CODE_SIZE), &end);
  memcpy (payload + CODE_SIZE, text, end - text);
  return ferry_ws_message_new_control (FERRY_WS_OPCODE_CLOSE, payload, CODE_SIZE + (end - text));
}

guint
ferry_ws_message_get_close_code (const FerryWsMessage *self)
{
  return self->size >= CODE_SIZE ? self->data[0] << 8 | self->data[1] : FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS;
}

GBytes *
ferry_ws_message_to_bytes (FerryWsMessage *self,
                           FerryWebSocketMessageType *type)
{
  if (type != NULL)
    *type = self->opcode == FERRY_WS_OPCODE_TEXT ? FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT : FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY;

  return g_bytes_new_with_free_func (self->data, self->size, g_free, self);
}

gboolean
ferry_ws_close_code_is_valid (guint code)
{
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

void
ferry_ws_message_queue_push (FerryWsMessageQueue *self,
                             FerryWsMessage *message)
{
  message->next = NULL;
  ferry_ws_message_queue_splice (self, &(FerryWsMessageQueue){ message, message, sizeof *message + message->size });
}

FerryWsMessage *
ferry_ws_message_queue_pop (FerryWsMessageQueue *self)
{
  FerryWsMessage *message = self->head;

  if (message != NULL)
    {
      self->head = message->next;
      self->weight -= sizeof *message + message->size;
    }

  return message;
}

void
ferry_ws_message_queue_splice (FerryWsMessageQueue *self,
                               FerryWsMessageQueue *from)
{
  if (from->head == NULL)
    return;

  if (self->head == NULL)
    self->head = from->head;
  else
    self->tail->next = from->head;
  self->tail = from->tail;
  self->weight += from->weight;
  *from = (FerryWsMessageQueue){ NULL };
}

void
ferry_ws_message_queue_clear (FerryWsMessageQueue *self)
{
  while (self->head != NULL)
    g_free (ferry_ws_message_queue_pop (self));
}

static gboolean
are_eight_ascii (const guint8 *data)
{
  guint64 word;

  memcpy (&word, data, sizeof word);
  return (word & G_GUINT64_CONSTANT (0x8080808080808080)) == 0;
}

/* The ranges are those of RFC 3629, section 4. */
gboolean
ferry_ws_utf8_check_feed (FerryWsUtf8Check *self,
                          const guint8 *data,
                          gsize size)
{
  FerryWsUtf8Check state = *self;

  for (gsize i = 0; i < size; i++)
    {
      guint8 byte = data[i];

      if (state.n_missing > 0)
        {
          if (byte < state.low || byte > state.high)
            return FALSE;
          state = (FerryWsUtf8Check){ state.n_missing - 1, 0x80, 0xbf };
        }
      else if (byte < 0x80)
        {
          while (size - i > 8 && are_eight_ascii (data + i + 1))
            i += 8;
        }
      else if (byte < 0xc2 || byte > 0xf4)
        return FALSE;
      else if (byte < 0xe0)
        state = (FerryWsUtf8Check){ 1, 0x80, 0xbf };
      else if (byte < 0xf0)
        state = (FerryWsUtf8Check){ 2, byte == 0xe0 ? 0xa0 : 0x80, byte == 0xed ? 0x9f : 0xbf };
      else
        state = (FerryWsUtf8Check){ 3, byte == 0xf0 ? 0x90 : 0x80, byte == 0xf4 ? 0x8f : 0xbf };
    }

  *self = state;
  return TRUE;
}

gboolean
ferry_ws_utf8_is_valid (const guint8 *data,
                        gsize size)
{
  FerryWsUtf8Check check = { 0 };

  return ferry_ws_utf8_check_feed (&check, data, size) && check.n_missing == 0;
}
