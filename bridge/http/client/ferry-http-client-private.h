/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-transfer-private.h"

/* Starts a transfer. A NULL @self is the shared client. */
FerryFuture *ferry_http_client_start (FerryHttpClient *self,
                                      FerryHandle *handle,
                                      const FerryHttpSpec *spec,
                                      FerryHttpMode mode);
FerryHandle *ferry_http_client_get_handle (FerryHttpClient *self);
FerryHttpDispatcher *ferry_http_client_get_dispatcher (FerryHttpClient *self);
