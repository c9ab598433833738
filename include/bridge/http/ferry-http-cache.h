/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_0_2
void         ferry_http_client_set_cache          (FerryHttpClient *self,
                                                   const char      *directory,
                                                   guint64          max_bytes);

FERRY_AVAILABLE_IN_0_2
FerryFuture *ferry_http_clear_cache               (FerryHandle     *handle,
                                                   FerryHttpClient *client) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_0_2
void         ferry_http_client_clear_cache_async  (FerryHttpClient     *self,
                                                   GCancellable        *cancellable,
                                                   GAsyncReadyCallback  callback,
                                                   gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
gboolean     ferry_http_client_clear_cache_finish (FerryHttpClient  *self,
                                                   GAsyncResult     *result,
                                                   GError          **error);

G_END_DECLS
