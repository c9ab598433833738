/* SPDX-License-Identifier: MIT */

/* The way from a request to a WebSocket. The handshake is a transfer like any other, and its response has the connection. */

#include "bridge/http/websocket/ferry-web-socket-private.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/http/client/ferry-http-client-private.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-error-private.h"
#include "bridge/http/websocket/ferry-ws-connection-private.h"
#include "bridge/http/websocket/ferry-ws-handshake-private.h"

typedef struct
{
  FerryFuture *future;
  FerryFuture *handshake; /* (owned) */
  FerryWaiter handshake_done;
} Connecting;

/**
 * ferry_http_request_set_max_message_size:
 * @self: a request
 * @size: the limit in bytes; 16 MiB by default
 *
 * Limits each message that a WebSocket receives, as it is after decompression. A larger one closes
 * the connection with the code 1009. Any thread may call it, while no other uses @self.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_max_message_size (FerryHttpRequest *self,
                                         gsize size)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.max_message_size = size;
}

/**
 * ferry_http_request_set_ping_interval:
 * @self: a request
 * @ms: the interval, or 0 for no pings; 30 s by default
 *
 * Sets how often a WebSocket pings its server. If nothing has come by the time of the next ping, it
 * fails with `G_IO_ERROR_TIMED_OUT`. Any thread may call it, while no other uses @self.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_ping_interval (FerryHttpRequest *self,
                                      gint64 ms)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.ping_interval = MAX (ms, 0);
}

/**
 * ferry_http_request_set_compress_messages:
 * @self: a request
 * @compress: whether to offer it; `TRUE` by default
 *
 * Sets whether a WebSocket offers `permessage-deflate` to its server. Any thread may call it,
 * while no other uses @self.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_compress_messages (FerryHttpRequest *self,
                                          gboolean compress)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.compress_messages = compress != FALSE;
}

static GError *
new_refusal (FerryHttpResponse *response)
{
  FerryHttpUrl url;
  GError *error;

  /* An interceptor's own response may have any URL. */
  ferry_http_url_init (&url, ferry_http_response_get_url (response), NULL);
  error = ferry_http_error_new_status (g_object_ref (response), ferry_http_response_get_status (response), url.origin);
  g_prefix_error (&error, _ ("Cannot open a WebSocket: "));
  ferry_http_url_clear (&url);
  return error;
}

static FerryWsMailbox *
take_over (FerryHttpResponse *response,
           GError **error)
{
  FerryHttpTunnel *tunnel = ferry_http_response_get_tunnel (response);
  FerryWsDeflateTerms terms;
  FerryWsMailbox *mailbox;

  if (tunnel != NULL && !ferry_ws_check_answer (ferry_http_tunnel_get_headers (tunnel), &ferry_http_response_get_head (response)->headers, &terms, error))
    {
      g_prefix_error (error, _ ("Cannot open a WebSocket to %s: "), ferry_http_tunnel_get_origin (tunnel));
      return NULL;
    }

  if (tunnel != NULL && (mailbox = ferry_ws_connection_start (tunnel, &terms)) != NULL)
    return mailbox;

  *error = new_refusal (response);
  return NULL;
}

static void
on_handshake_done (FerryWaiter *waiter)
{
  Connecting *self = FERRY_CONTAINER_OF (waiter, Connecting, handshake_done);
  GError *error = NULL;
  FerryHttpResponse *response = ferry_future_take (self->handshake, &error);
  FerryWsMailbox *mailbox = response != NULL ? take_over (response, &error) : NULL;

  if (response != NULL && mailbox == NULL)
    ferry_hand_off (ferry_future_get_scope (self->future), g_object_unref, response);

  ferry_future_finish (self->future, mailbox != NULL ? ferry_web_socket_new (response, mailbox) : NULL, error);
}

static void
connecting_cancel (FerryFuture *future)
{
  ferry_future_cancel (((Connecting *) ferry_future_get_private (future))->handshake);
}

static const char *
connecting_find_deadlock (FerryFuture *future,
                          FerryWait *wait)
{
  return ferry_future_find_deadlock (((Connecting *) ferry_future_get_private (future))->handshake, wait);
}

static void
connecting_finalize (FerryFuture *future)
{
  ferry_future_unref (((Connecting *) ferry_future_get_private (future))->handshake);
}

static FerryFuture *
start_handshake (FerryHandle *handle,
                 FerryHttpClient *client,
                 FerryHttpSpec spec)
{
  g_autofree char *url = ferry_http_url_from_web_socket (spec.url);
  GError *error = NULL;
  FerryFuture *handshake;

  spec.url = url;
  spec.headers = ferry_http_headers_copy (&spec.headers);
  handshake = ferry_ws_make_offer (&spec.headers, spec.options.compress_messages, &error)
                  ? ferry_http_client_start (client, handle, &spec, FERRY_HTTP_MODE_UPGRADE)
                  : ferry_future_new_rejected (error);
  ferry_http_headers_clear (&spec.headers);
  return handshake;
}

/**
 * ferry_http_connect_web_socket: (skip)
 * @handle: (nullable): the scope that the connection belongs to
 * @client: (nullable): a client, or `NULL` as for [func@Ferry.http_send]
 * @request: (transfer none): a `GET` of a ws, wss, http or https URL, which is copied
 *
 * Opens a WebSocket. The handshake goes through the client as any request does. A final status other
 * than 101 fails with `FERRY_HTTP_ERROR_STATUS`, which carries the response.
 *
 * Any thread may call it, and it never waits. Cancelling the future stops the handshake, and closing
 * the scope also ends the connection.
 *
 * Returns: (transfer full): a future for a [class@Ferry.WebSocket]
 * Since: 0.2
 */
FerryFuture *
ferry_http_connect_web_socket (FerryHandle *handle,
                               FerryHttpClient *client,
                               FerryHttpRequest *request)
{
  static const FerryFutureClass klass = {
    .kind = "WebSocket handshake",
    .size = sizeof (Connecting),
    .cancel = connecting_cancel,
    .find_deadlock = connecting_find_deadlock,
    .finalize = connecting_finalize,
    .is_internal = TRUE,
  };
  GError *error = NULL;
  Connecting *self;

  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);

  self = ferry_future_new (&klass, g_object_unref);
  self->handshake = start_handshake (handle, client, *ferry_http_request_get_spec (request));
  self->handshake_done.is_internal = TRUE;

  if (!ferry_future_enter (self->future, ferry_handle_resolve (handle), &error))
    ferry_future_finish (self->future, NULL, error);
  else if (!ferry_future_observe (self->handshake, &self->handshake_done, on_handshake_done))
    on_handshake_done (&self->handshake_done);

  return self->future;
}

/**
 * ferry_http_client_connect_web_socket_async:
 * @self: a client
 * @request: (transfer none): the request, which is copied
 * @cancellable: (nullable): cancels the handshake
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_connect_web_socket] in the client's scope, from any thread.
 *
 * Since: 0.2
 */
void
ferry_http_client_connect_web_socket_async (FerryHttpClient *self,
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
    ferry_future_return_to_gtask (ferry_http_connect_web_socket (ferry_http_client_get_handle (self), self, request), task);
}

/**
 * ferry_http_client_connect_web_socket_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.connect_web_socket_async]. Call it from the callback, on the thread
 * where that runs. If the call was cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the WebSocket
 * Since: 0.2
 */
FerryWebSocket *
ferry_http_client_connect_web_socket_finish (FerryHttpClient *self,
                                             GAsyncResult *result,
                                             GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}
