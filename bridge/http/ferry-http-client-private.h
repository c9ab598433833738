/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-transfer-private.h"

/* Starts a transfer. A NULL @self is the shared client. */
FerryFuture *ferry_http_client_start (FerryHttpClient *self,
                                      FerryHandle *handle,
                                      const FerryHttpSpec *spec,
                                      FerryHttpMode mode);
guint64 ferry_http_client_get_counter (FerryHttpClient *self, FerryHttpCounter counter);
