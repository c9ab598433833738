/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-headers-private.h"
#include "bridge/http/websocket/ferry-ws-writer-private.h"

/* Sets the fields that ask for a WebSocket, but for its subprotocols. */
gboolean ferry_ws_make_offer (FerryHttpHeaders *offer, gboolean may_compress, GError **error);

/* Checks the fields of a reply with status 101 against those that were sent. */
gboolean ferry_ws_check_answer (const FerryHttpHeaders *offer, const FerryHttpHeaders *answer, FerryWsDeflateTerms *terms, GError **error);
