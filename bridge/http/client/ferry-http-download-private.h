/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-partial-private.h"
#include "bridge/http/client/ferry-http-client-private.h"

/* These two are for a chore. The first writes a body to its end, after the @offset bytes that @partial has. */
gboolean ferry_http_download_write (FerryHttpResponse *response, FerryHttpPartial *partial, guint64 offset, guint64 limit, GError **error);

/* Makes the whole body the target, and releases its stream. */
gboolean ferry_http_download_save (FerryHttpResponse *response, GFile *target, guint64 limit, GError **error);

/* As ferry_http_download(), or NULL if this download cannot be resumed. */
FerryFuture *ferry_http_download_resumable (FerryHandle *handle, FerryHttpClient *client, FerryHttpRequest *request, GFile *target);
