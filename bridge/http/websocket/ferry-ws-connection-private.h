/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/websocket/ferry-ws-mailbox-private.h"
#include "bridge/http/websocket/ferry-ws-writer-private.h"

/* Speaks the protocol on @tunnel until that ends, and returns the users' side. NULL if the tunnel is in use. */
FerryWsMailbox *ferry_ws_connection_start (FerryHttpTunnel *tunnel, const FerryWsDeflateTerms *terms);
