/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-interceptors-private.h"
#include "bridge/http/client/ferry-http-transfer-private.h"

/* As ferry_http_transfer_start(), but through those of @interceptors that the caller is not already inside.
 * @client owns them and @dispatcher. */
FerryFuture *ferry_http_chain_start (FerryHandle *handle,
                                     FerryHttpClient *client,
                                     FerryHttpInterceptors *interceptors,
                                     FerryHttpDispatcher *dispatcher,
                                     const FerryHttpSpec *spec,
                                     FerryHttpMode mode);

/* As ferry_http_chain_send(), but gives only what the cache would before it tried the server, or
 * in place of @failure if that is not NULL. Returns NULL if there is no such reply, or on any error. */
FerryHttpResponse *ferry_http_chain_ask_cache (FerryHttpChain *self, FerryHttpRequest *request, const GError *failure);

/* The client whose request it is. */
FerryHttpClient *ferry_http_chain_get_client (FerryHttpChain *self);

/* Whether @request holds no stream that has been sent. */
gboolean ferry_http_chain_can_send (FerryHttpChain *self, FerryHttpRequest *request);
