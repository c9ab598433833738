/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-client-private.h"

#include "bridge/gio/ferry-gio.h"

/**
 * ferry_http_get: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @url: an http or https URL
 *
 * Does [func@Ferry.http_send] for a plain `GET` on the scope's default client.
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
 * @client: (nullable): a client, or `NULL` for the scope's default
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
 * @client: (nullable): a client, or `NULL` for the scope's default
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
 * ferry_http_client_send:
 * @self: a client
 * @request: (transfer none): the request, which is copied
 * @cancellable: (nullable): cancels the transfer
 * @error: return location for an error
 *
 * Sends a request and waits for the whole reply, as [func@Ferry.await] does: it suspends a task,
 * blocks a job or a thread, and in a main-loop callback fails without sending.
 * It ends as cancelled when the client's scope or the current one closes.
 *
 * Returns: (transfer full): the response
 * Since: 0.2
 */
FerryHttpResponse *
ferry_http_client_send (FerryHttpClient *self,
                        FerryHttpRequest *request,
                        GCancellable *cancellable,
                        GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_http_client_send()", NULL, "ferry_http_client_send_async()" };
  FerryHandle *scope = ferry_get_running_scope ();
  FerryFuture *future;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (self), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);

  if (g_cancellable_set_error_if_cancelled (cancellable, error) || !ferry_wait_begin (&wait, &site, error) ||
      !ferry_wait_set_scope (&wait, ferry_http_client_get_handle (self), error))
    return NULL;

  future = ferry_http_send (scope != NULL ? scope : ferry_http_client_get_handle (self), self, request);
  return ferry_wait_and_take (&site, ferry_with_cancellable (future, cancellable), ferry_http_client_get_handle (self), FERRY_FOREVER, error);
}

/**
 * ferry_http_client_send_async:
 * @self: a client
 * @request: (transfer none): the request, which is copied
 * @cancellable: (nullable): cancels the transfer
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_send] in the client's scope, from any thread.
 *
 * Since: 0.1
 */
void
ferry_http_client_send_async (FerryHttpClient *self,
                              FerryHttpRequest *request,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (request));

  task = g_task_new (self, cancellable, callback, user_data);
  if (!g_task_return_error_if_cancelled (task))
    ferry_future_return_to_gtask (ferry_http_send (ferry_http_client_get_handle (self), self, request), task);
}

/**
 * ferry_http_client_send_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.send_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the response
 * Since: 0.1
 */
FerryHttpResponse *
ferry_http_client_send_finish (FerryHttpClient *self,
                               GAsyncResult *result,
                               GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * ferry_http_client_open_async:
 * @self: a client
 * @request: (transfer none): the request, which is copied
 * @cancellable: (nullable): cancels the transfer until @callback is called
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_open] in the client's scope, from any thread.
 *
 * Since: 0.1
 */
void
ferry_http_client_open_async (FerryHttpClient *self,
                              FerryHttpRequest *request,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (request));

  task = g_task_new (self, cancellable, callback, user_data);
  if (!g_task_return_error_if_cancelled (task))
    ferry_future_return_to_gtask (ferry_http_open (ferry_http_client_get_handle (self), self, request), task);
}

/**
 * ferry_http_client_open_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.open_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the response
 * Since: 0.1
 */
FerryHttpResponse *
ferry_http_client_open_finish (FerryHttpClient *self,
                               GAsyncResult *result,
                               GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}
