/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-interceptors-private.h"
#include "bridge/http/client/ferry-http-transfer-private.h"

/* Starts a request, through the interceptors. A NULL @self is the scope's default. */
FerryFuture *ferry_http_client_start (FerryHttpClient *self,
                                      FerryHandle *handle,
                                      const FerryHttpSpec *spec,
                                      FerryHttpMode mode);
FerryHandle *ferry_http_client_get_handle (FerryHttpClient *self);
FerryHttpDispatcher *ferry_http_client_get_dispatcher (FerryHttpClient *self);
FerryHttpInterceptors *ferry_http_client_get_interceptors (FerryHttpClient *self);
