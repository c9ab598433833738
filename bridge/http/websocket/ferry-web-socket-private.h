/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/websocket/ferry-ws-mailbox-private.h"

/* Takes @response and @mailbox. */
FerryWebSocket *ferry_web_socket_new (FerryHttpResponse *response, FerryWsMailbox *mailbox);
FerryWsMailbox *ferry_web_socket_get_mailbox (FerryWebSocket *self);

/* Checks and copies what a user sends. */
FerryWsMessage *ferry_web_socket_make_message (FerryWebSocketMessageType type, GBytes *bytes, GError **error);
