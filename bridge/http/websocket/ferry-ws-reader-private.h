/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/websocket/ferry-ws-message-private.h"

/* Makes messages of a server's frames, however they are cut into pieces: it checks, joins and inflates them. */
typedef struct _FerryWsReader FerryWsReader;

FerryWsReader *ferry_ws_reader_new (gsize max_size, gboolean may_inflate);
void ferry_ws_reader_free (FerryWsReader *self);

/* Moves *@data on to the end of the next message or control frame, and returns that. It returns NULL at
 * the end of the input, after a fault, or once inflating has used up *@budget, which counts bytes made. */
FerryWsMessage *ferry_ws_reader_feed (FerryWsReader *self, const guint8 **data, gsize *size, gssize *budget, GError **error);

/* The code with which to close after a fault. It must not be fed from then on. */
FerryWebSocketCloseCode ferry_ws_reader_get_close_code (FerryWsReader *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryWsReader, ferry_ws_reader_free)
