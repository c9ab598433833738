/* SPDX-License-Identifier: MIT */

/* A client's methods for its interceptors. */

#include "bridge/http/client/ferry-http-client-private.h"
#include "bridge/http/client/ferry-http-log-private.h"

/**
 * ferry_http_client_add_interceptor: (skip)
 * @self: a client
 * @func: stands around each request that is sent from now on
 * @data: data for @func
 * @data_free: (nullable): frees @data on any thread, once the interceptor is removed and no request is in it
 *
 * Adds an interceptor, from any thread. The first to be added is outermost. A request that it, or
 * work that it starts, sends on the same client enters the chain after it.
 *
 * One that a plugin adds to a client of its host's is removed when the plugin is unloaded.
 *
 * Returns: an id above 0, for [method@Ferry.HttpClient.remove_interceptor]
 * Since: 0.2
 */
guint
ferry_http_client_add_interceptor (FerryHttpClient *self,
                                   FerryHttpInterceptorFunc func,
                                   gpointer data,
                                   GDestroyNotify data_free)
{
  FerryHandle *owner = ferry_get_running_scope () != NULL ? ferry_handle_get_owner (ferry_get_running_scope ()) : NULL;

  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (self), 0);
  g_return_val_if_fail (func != NULL, 0);

  /* A plugin's own client goes with it anyway. */
  if (owner == ferry_handle_get_owner (ferry_http_client_get_handle (self)))
    owner = NULL;

  return ferry_http_interceptors_add (ferry_http_client_get_interceptors (self), 0, (FerryHttpInterceptor){ 0, func, data, data_free, owner });
}

/**
 * ferry_http_client_remove_interceptor:
 * @self: a client
 * @id: what adding it returned
 *
 * Removes an interceptor or a sign-in, from any thread. Requests that have been sent still go through it.
 *
 * Since: 0.2
 */
void
ferry_http_client_remove_interceptor (FerryHttpClient *self,
                                      guint id)
{
  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (id != 0 && id != FERRY_HTTP_LOG_ID);

  ferry_http_interceptors_remove (ferry_http_client_get_interceptors (self), id);
}

/**
 * ferry_http_client_set_log:
 * @self: a client
 * @log: what to log
 *
 * Logs each request as it leaves the interceptors, and its outcome, as messages of the domain
 * `Ferry-HTTP`. Without this call, `G_MESSAGES_DEBUG=Ferry-HTTP` gives the redacted log.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.2
 */
void
ferry_http_client_set_log (FerryHttpClient *self,
                           FerryHttpLog log)
{
  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (log <= FERRY_HTTP_LOG_SECRETS);

  ferry_http_log_set (ferry_http_client_get_interceptors (self), log);
}
