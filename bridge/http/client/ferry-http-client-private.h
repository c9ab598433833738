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

/* ferry-http-client-fields.c. The properties that come after "handle". */
#define FERRY_HTTP_CLIENT_PROP_HANDLE 1

void ferry_http_client_install_settings (GObjectClass *klass);
void ferry_http_client_get_setting (FerryHttpClient *self, guint id, GValue *value);
void ferry_http_client_set_setting (FerryHttpClient *self, guint id, const GValue *value);
