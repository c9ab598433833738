/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-web-socket.h"

/* The bits of a frame's first two bytes (RFC 6455, section 5.2, and RFC 7692, section 6). */
#define FERRY_WS_FINAL 0x80
#define FERRY_WS_COMPRESSED 0x40
#define FERRY_WS_RESERVED 0x30
#define FERRY_WS_OPCODE 0x0f
#define FERRY_WS_MASKED 0x80
#define FERRY_WS_LENGTH 0x7f
#define FERRY_WS_LENGTH_16 126
#define FERRY_WS_LENGTH_64 127

#define FERRY_WS_MAX_CONTROL_SIZE 125

/* What ends each flush of deflate, and is left out at the end of a message. */
#define FERRY_WS_DEFLATE_TAIL "\x00\x00\xff\xff"
#define FERRY_WS_DEFLATE_TAIL_SIZE 4

typedef enum
{
  FERRY_WS_OPCODE_CONTINUATION = 0,
  FERRY_WS_OPCODE_TEXT = 1,
  FERRY_WS_OPCODE_BINARY = 2,
  FERRY_WS_OPCODE_CLOSE = 8,
  FERRY_WS_OPCODE_PING = 9,
  FERRY_WS_OPCODE_PONG = 10,
} FerryWsOpcode;

/* A whole message, or the payload of a control frame. It is one block for g_free(), so that
 * the network thread can free it without calling a user's destroy notify. */
typedef struct _FerryMessage FerryWsMessage;

struct _FerryMessage
{
  FerryWsMessage *next;
  gsize size;
  FerryWsOpcode opcode;
  _Alignas(16) guint8 data[]; /* followed by a NUL */
};

/* A zeroed one is empty. */
typedef struct
{
  FerryWsMessage *head;
  FerryWsMessage *tail;
  gsize weight; /* the memory that its messages take */
} FerryWsMessageQueue;

/* NULL if there is no memory for it. */
FerryWsMessage *ferry_ws_message_try_new (FerryWsOpcode opcode, gconstpointer data, gsize size);
FerryWsMessage *ferry_ws_message_new_control (FerryWsOpcode opcode, gconstpointer data, gsize size);

/* @reason may be NULL. It is repaired and cut to fit. */
FerryWsMessage *ferry_ws_message_new_close (guint code, const char *reason);
guint ferry_ws_message_get_close_code (const FerryWsMessage *self);

/* Takes @self. @type may be NULL. */
GBytes *ferry_ws_message_to_bytes (FerryWsMessage *self, FerryWebSocketMessageType *type);

/* Whether a close frame may carry @code. */
gboolean ferry_ws_close_code_is_valid (guint code);

void ferry_ws_message_queue_push (FerryWsMessageQueue *self, FerryWsMessage *message);
FerryWsMessage *ferry_ws_message_queue_pop (FerryWsMessageQueue *self);

/* Moves all of @from to the end of @self. */
void ferry_ws_message_queue_splice (FerryWsMessageQueue *self, FerryWsMessageQueue *from);
void ferry_ws_message_queue_clear (FerryWsMessageQueue *self);

/* Checks text that comes in pieces. Unlike GLib's check it allows NUL. It starts zeroed. */
typedef struct
{
  guint8 n_missing; /* bytes of the last character */
  guint8 low;       /* the bounds of the next one */
  guint8 high;
} FerryWsUtf8Check;

/* Fails at the first byte that no valid text could have. */
gboolean ferry_ws_utf8_check_feed (FerryWsUtf8Check *self, const guint8 *data, gsize size);
gboolean ferry_ws_utf8_is_valid (const guint8 *data, gsize size);
