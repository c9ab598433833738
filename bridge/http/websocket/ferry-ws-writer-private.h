/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/websocket/ferry-ws-message-private.h"

/* The most that a control frame takes, with its header and mask. */
#define FERRY_WS_MAX_CONTROL_FRAME_SIZE (FERRY_WS_MAX_CONTROL_SIZE + 6)

/* What the handshake has settled of permessage-deflate. */
typedef struct
{
  gboolean is_on;
  guint window_bits;     /* of what the client sends */
  gboolean is_forgetful; /* each message that the client sends must stand alone */
} FerryWsDeflateTerms;

/* Makes a client's frames of messages: it deflates, cuts and masks them. Frames are always whole,
 * so a control frame can follow any of them. */
typedef struct _FerryWsWriter FerryWsWriter;

FerryWsWriter *ferry_ws_writer_new (const FerryWsDeflateTerms *terms);
void ferry_ws_writer_free (FerryWsWriter *self);

/* Returns the size of the frame. */
gsize ferry_ws_writer_put_control (FerryWsWriter *self, const FerryWsMessage *control, guint8 *room);

/* Fills @room, of at least 1 KiB, with frames from the head of @queue, and frees each message that it ends. It returns
 * how much it has filled, and cuts only a message that would not fit alone. Deflating uses up *@budget, in bytes taken. */
gsize ferry_ws_writer_put_messages (FerryWsWriter *self, FerryWsMessageQueue *queue, guint8 *room, gsize size, gssize *budget);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryWsWriter, ferry_ws_writer_free)
