/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_LOG (ferry_http_log_get_type ())

/**
 * FerryHttpChain: (skip)
 *
 * What follows an interceptor: those that were added after it, and then the network.
 *
 * Since: 0.2
 */
typedef struct _FerryHttpChain FerryHttpChain;

/**
 * FerryHttpInterceptorFunc: (skip)
 * @request: (transfer none): the interceptor's own copy, which it may change
 * @next: the rest of the chain, valid until the function returns
 * @data: what the interceptor was added with
 * @error: return location for an error, never `NULL`
 *
 * Stands around a request. It runs in a task, in the request's scope, and may await. It may send
 * any number of times with `ferry_http_chain_send()`, or answer by itself.
 *
 * Returns: (transfer full): the response, or `NULL` with @error set
 * Since: 0.2
 */
typedef FerryHttpResponse *(*FerryHttpInterceptorFunc) (FerryHttpRequest  *request,
                                                        FerryHttpChain    *next,
                                                        gpointer           data,
                                                        GError           **error);

/**
 * FerryHttpLog:
 * @FERRY_HTTP_LOG_NONE: nothing
 * @FERRY_HTTP_LOG_REDACTED: requests and responses, without credentials, cookies, query values or bodies
 * @FERRY_HTTP_LOG_SECRETS: the same, with only the bodies left out
 *
 * What a client logs of its traffic.
 *
 * Since: 0.2
 */
typedef enum
{
  FERRY_HTTP_LOG_NONE,
  FERRY_HTTP_LOG_REDACTED,
  FERRY_HTTP_LOG_SECRETS,
} FerryHttpLog;

FERRY_AVAILABLE_IN_0_2
GType              ferry_http_log_get_type              (void);

FERRY_AVAILABLE_IN_0_2
guint              ferry_http_client_add_interceptor    (FerryHttpClient           *self,
                                                         FerryHttpInterceptorFunc   func,
                                                         gpointer                   data,
                                                         GDestroyNotify             data_free);
FERRY_AVAILABLE_IN_0_2
void               ferry_http_client_remove_interceptor (FerryHttpClient           *self,
                                                         guint                      id);
FERRY_AVAILABLE_IN_0_2
void               ferry_http_client_set_log            (FerryHttpClient           *self,
                                                         FerryHttpLog               log);
FERRY_AVAILABLE_IN_0_2
FerryHttpResponse *ferry_http_chain_send                (FerryHttpChain            *next,
                                                         FerryHttpRequest          *request,
                                                         GError                   **error);

G_END_DECLS
