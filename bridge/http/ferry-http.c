/* SPDX-License-Identifier: MIT */

#include "bridge/http/ferry-http-client-private.h"

#include "runtime/ferry-runtime-private.h"

G_DEFINE_ENUM_TYPE (FerryHttpCounter,
                    ferry_http_counter,
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_QUEUED, "queued"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_IN_FLIGHT, "in-flight"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_COMPLETED, "completed"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_FAILED, "failed"))

/**
 * ferry_http_get: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @url: an http or https URL
 *
 * Does [func@Ferry.http_send] for a plain `GET` on the runtime's shared client.
 *
 * Any thread may call it, and it never waits. Cancelling the future or closing
 * the scope stops the transfer.
 *
 * Returns: (transfer full): a future for a [class@Ferry.HttpResponse]
 * Since: 0.1
 */
FerryFuture *
ferry_http_get (FerryHandle *handle,
                const char *url)
{
  FerryHttpSpec spec = { .method = (char *) "GET", .url = (char *) url, .options = ferry_http_default_options };

  g_return_val_if_fail (url != NULL, NULL);

  return ferry_http_client_start (NULL, handle, &spec, FERRY_HTTP_MODE_SEND);
}

/**
 * ferry_http_send: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @client: (nullable): a client, or `NULL` for the runtime's shared one
 * @request: (transfer none): the request, which is copied
 *
 * Sends a request and buffers the whole reply. Any thread may call it, and it never waits.
 * Cancelling the future or closing the scope stops the transfer at once, whatever it is doing.
 *
 * Returns: (transfer full): a future for a [class@Ferry.HttpResponse]
 * Since: 0.1
 */
FerryFuture *
ferry_http_send (FerryHandle *handle,
                 FerryHttpClient *client,
                 FerryHttpRequest *request)
{
  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);

  return ferry_http_client_start (client, handle, ferry_http_request_get_spec (request), FERRY_HTTP_MODE_SEND);
}

/**
 * ferry_http_open: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @client: (nullable): a client, or `NULL` for the runtime's shared one
 * @request: (transfer none): the request, which is copied
 *
 * As [func@Ferry.http_send], but the future is done when the headers have come. The body then
 * arrives as fast as it is read. It stays work of the scope: closing that fails its reads as
 * cancelled. Releasing the response and its stream ends the transfer.
 *
 * Any thread may call it, and it never waits. Cancelling the future or closing
 * the scope stops the transfer.
 *
 * Returns: (transfer full): a future for a [class@Ferry.HttpResponse]
 * Since: 0.1
 */
FerryFuture *
ferry_http_open (FerryHandle *handle,
                 FerryHttpClient *client,
                 FerryHttpRequest *request)
{
  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);

  return ferry_http_client_start (client, handle, ferry_http_request_get_spec (request), FERRY_HTTP_MODE_OPEN);
}

/**
 * ferry_http_get_counter:
 * @handle: (nullable): any handle of the runtime whose shared client is meant
 * @client: (nullable): a client, or `NULL` for the shared one
 * @counter: what to count
 *
 * Counts a client's transfers, from any thread. The shared client's counts end with its runtime.
 *
 * Returns: the count at this moment
 * Since: 0.1
 */
guint64
ferry_http_get_counter (FerryHandle *handle,
                        FerryHttpClient *client,
                        FerryHttpCounter counter)
{
  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), 0);
  g_return_val_if_fail (counter < FERRY_HTTP_N_COUNTERS, 0);

  if (client != NULL)
    return ferry_http_client_get_counter (client, counter);

  return ferry_http_engine_get_shared_counter (ferry_handle_resolve (handle), counter);
}
