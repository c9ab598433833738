/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"
#include "bridge/http/client/ferry-http-message-private.h"

/* From any thread. The future yields a response. */
FerryFuture *ferry_http_transfer_start (FerryHandle *handle,
                                        FerryHttpDispatcher *dispatcher,
                                        const FerryHttpSpec *spec,
                                        FerryHttpMode mode);
