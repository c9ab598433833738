/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"
#include "bridge/http/client/ferry-http-message-private.h"

/* From any thread. A NULL @dispatcher is the shared one. The future yields a response. */
FerryFuture *ferry_http_transfer_start (FerryHandle *handle,
                                        FerryHttpDispatcher *dispatcher,
                                        const FerryHttpSpec *spec,
                                        FerryHttpMode mode);
