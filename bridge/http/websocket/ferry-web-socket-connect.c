/* SPDX-License-Identifier: MIT */

/* The way from a request to a WebSocket. The handshake is a transfer like any other, and its response has the connection. */

#include "bridge/http/websocket/ferry-web-socket-private.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/http/client/ferry-http-client-private.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/client/ferry-http-retry-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-error-private.h"
#include "bridge/http/websocket/ferry-ws-connection-private.h"
#include "bridge/http/websocket/ferry-ws-handshake-private.h"
#include "runtime/task/ferry-task.h"

typedef struct
{
  FerryFuture *future;
  FerryFuture *handshake; /* (owned) */
  FerryWaiter handshake_done;
} Connecting;

/* How to connect again. A socket's own never changes, and each reconnection works on a copy. */
typedef struct
{
  FerryHttpClient *client; /* (nullable) */
  FerryHttpRequest *request;
  FerryHttpReconnection pace;
  gint64 opened_at; /* of the last connection, or 0 */
} Plan;

#define PLAN_KEY "ferry-web-socket-plan"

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

static FerryFuture *
connect_once (FerryHandle *handle,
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

  self = ferry_future_new (&klass, g_object_unref);
  self->handshake = start_handshake (handle, client, *ferry_http_request_get_spec (request));
  self->handshake_done.is_internal = TRUE;

  if (!ferry_future_enter (self->future, ferry_handle_resolve (handle), &error))
    ferry_future_finish (self->future, NULL, error);
  else if (!ferry_future_observe (self->handshake, &self->handshake_done, on_handshake_done))
    on_handshake_done (&self->handshake_done);

  return self->future;
}

static Plan *
plan_copy (const Plan *self)
{
  Plan copy = { NULL, ferry_http_request_copy (self->request), self->pace, self->opened_at };

  g_set_object (&copy.client, self->client);
  return g_memdup2 (&copy, sizeof copy);
}

static void
plan_free (gpointer data)
{
  g_autofree Plan *self = data;

  g_clear_object (&self->client);
  g_object_unref (self->request);
}

/* Whether to try again after @error, and how long the server has asked to be left alone. */
static gboolean
may_pass (const GError *error,
          gint64 *asked_ms)
{
  FerryHttpResponse *refusal = ferry_http_error_get_response (error);

  *asked_ms = refusal != NULL ? ferry_http_retry_get_asked_ms (ferry_http_response_get_head (refusal)) : 0;
  return refusal != NULL ? ferry_http_status_is_transient (ferry_http_response_get_status (refusal)) : ferry_http_error_is_transient (error);
}

static gpointer
connect_in_task (gpointer data,
                 GError **error)
{
  Plan *plan = data;
  FerryWebSocket *socket;
  gint64 asked_ms;

  if (plan->opened_at != 0 && !ferry_http_reconnection_wait (&plan->pace, 0, error))
    return NULL;

  while ((socket = ferry_await (connect_once (NULL, plan->client, plan->request), error)) == NULL)
    {
      if (!may_pass (*error, &asked_ms))
        return NULL;

      g_clear_error (error);
      if (!ferry_http_reconnection_wait (&plan->pace, asked_ms, error))
        return NULL;
    }

  plan->opened_at = g_get_monotonic_time ();
  g_object_set_data_full (G_OBJECT (socket), PLAN_KEY, plan_copy (plan), plan_free);
  return socket;
}

/**
 * ferry_http_connect_web_socket: (skip)
 * @handle: (nullable): the scope that the connection belongs to
 * @client: (nullable): a client, or `NULL` as for [func@Ferry.http_send]
 * @request: (transfer none): a `GET` of a ws, wss, http or https URL, which is copied
 *
 * Opens a WebSocket. The handshake goes through the client as any request does. A final status other
 * than 101 fails with `FERRY_HTTP_ERROR_STATUS`, which carries the response.
 * With [method@Ferry.HttpRequest.set_reconnect] it tries again for as long as the fault may pass.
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
  const FerryHttpOptions *options;
  Plan plan;

  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);

  options = &ferry_http_request_get_spec (request)->options;
  if (!options->reconnect)
    return connect_once (handle, client, request);

  plan = (Plan){ client, request, { options->first_retry_delay > 0 ? options->first_retry_delay : FERRY_HTTP_DEFAULT_RECONNECT_MS } };
  return ferry_spawn (handle, connect_in_task, plan_copy (&plan), plan_free, g_object_unref);
}

/**
 * ferry_web_socket_reconnect: (skip)
 * @self: a WebSocket whose request had [method@Ferry.HttpRequest.set_reconnect]
 * @handle: (nullable): the scope that the new connection belongs to
 *
 * Waits, and then sends the request of @self again until it is connected. The wait is the first delay
 * of [method@Ferry.HttpRequest.set_retries], or 3 s, and grows while connections fail or end at once.
 * If @self is still open, it is closed with the code 1001. Its messages can still be received.
 *
 * Any thread may call it, and it never waits. Cancelling the future or closing the scope stops it.
 *
 * Returns: (transfer full): a future for a new [class@Ferry.WebSocket], which fails if trying again would not help
 * Since: 0.2
 */
FerryFuture *
ferry_web_socket_reconnect (FerryWebSocket *self,
                            FerryHandle *handle)
{
  Plan *plan;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), NULL);

  plan = g_object_get_data (G_OBJECT (self), PLAN_KEY);
  if (plan == NULL)
    return ferry_future_new_rejected (g_error_new_literal (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST,
                                                           "To reconnect a WebSocket, call ferry_http_request_set_reconnect() on its request"));

  ferry_web_socket_close (self, FERRY_WEB_SOCKET_CLOSE_CODE_GOING_AWAY, NULL);
  plan = plan_copy (plan);
  ferry_http_reconnection_note_end (&plan->pace, plan->opened_at);
  return ferry_spawn (handle, connect_in_task, plan, plan_free, g_object_unref);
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
