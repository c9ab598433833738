/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-client-private.h"

#include "runtime/sync/ferry-channel.h"
#include "runtime/task/ferry-task.h"

#define CHANNEL_CAPACITY 16

typedef struct
{
  FerryFuture *opening; /* until the task takes it */
  FerrySender *sender;
  FerryFuture *deserted; /* done when the channel has no receiver */
} Listener;

/* Cancels the task when nobody listens, even if the server is silent. */
typedef struct
{
  FerryWaiter waiter;
  FerryFuture *task;
} Guard;

static void
listener_free (gpointer data)
{
  Listener *self = data;

  g_clear_pointer (&self->opening, ferry_future_give_up);
  ferry_future_give_up (self->deserted);
  ferry_sender_unref (self->sender);
  g_free (self);
}

static gpointer
listen_in_task (gpointer data,
                GError **error)
{
  Listener *self = data;
  g_autoptr (FerryHttpResponse) response = ferry_await (g_steal_pointer (&self->opening), error);
  FerryHttpEvent *event;

  while (response != NULL && (event = ferry_http_response_read_event (response, error)) != NULL)
    if (!ferry_sender_send (self->sender, event, NULL))
      {
        ferry_http_event_unref (event);
        g_propagate_error (error, ferry_error_new_cancelled ());
        break;
      }

  return *error == NULL ? g_steal_pointer (&response) : NULL;
}

static void
on_deserted (FerryWaiter *waiter)
{
  g_autofree Guard *guard = FERRY_CONTAINER_OF (waiter, Guard, waiter);

  ferry_future_cancel (guard->task);
  ferry_future_unref (guard->task);
}

static FerryFuture *
open_events (FerryHandle *handle,
             FerryHttpClient *client,
             FerryHttpSpec spec)
{
  FerryFuture *opening;

  spec.headers = ferry_http_headers_copy (&spec.headers);
  if (ferry_http_headers_get (&spec.headers, "Accept") == NULL)
    ferry_http_headers_add (&spec.headers, "Accept", "text/event-stream");

  opening = ferry_http_client_start (client, handle, &spec, FERRY_HTTP_MODE_OPEN);
  ferry_http_headers_clear (&spec.headers);
  return opening;
}

/**
 * ferry_http_listen: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @client: (nullable): a client, or `NULL` for the runtime's shared one
 * @request: (transfer none): the request, which is copied
 * @events: (out) (transfer full): a channel of [struct@Ferry.HttpEvent]
 *
 * Opens a stream of server-sent events, from any thread. A slow receiver holds the server back.
 * The channel ends with the stream, and the future then tells why. There is no reconnection.
 *
 * Cancelling the future, closing the scope, or closing or releasing the receiver stops the
 * transfer, and the future fails as cancelled.
 *
 * Returns: (transfer full): a future for the [class@Ferry.HttpResponse], done when the stream ends
 * Since: 0.1
 */
FerryFuture *
ferry_http_listen (FerryHandle *handle,
                   FerryHttpClient *client,
                   FerryHttpRequest *request,
                   FerryReceiver **events)
{
  g_autoptr (FerryFuture) deserted = NULL;
  FerryFuture *task;
  Listener *self;
  Guard *guard;

  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);
  g_return_val_if_fail (events != NULL, NULL);

  self = g_new0 (Listener, 1);
  ferry_channel_new (CHANNEL_CAPACITY, (GDestroyNotify) ferry_http_event_unref, &self->sender, events);
  deserted = ferry_sender_closed (self->sender);
  self->deserted = ferry_future_ref (deserted);
  self->opening = open_events (handle, client, *ferry_http_request_get_spec (request));
  task = ferry_spawn (handle, listen_in_task, self, listener_free, g_object_unref);

  guard = g_new0 (Guard, 1);
  guard->task = ferry_future_ref (task);
  if (!ferry_future_observe (deserted, &guard->waiter, on_deserted))
    on_deserted (&guard->waiter);

  return task;
}
