/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-client-private.h"

#include "bridge/http/client/ferry-http-retry-private.h"
#include "bridge/http/format/ferry-http-event-parser-private.h"
#include "runtime/sync/ferry-channel.h"
#include "runtime/task/ferry-task.h"

#define CHANNEL_CAPACITY 16

typedef struct
{
  FerryFuture *opening; /* until the task takes it */
  FerrySender *sender;
  FerryFuture *deserted; /* done when the channel has no receiver */

  /* For the next connection */
  FerryHttpRequest *request; /* NULL if there is to be none */
  FerryHttpClient *client;   /* (nullable) */
  char *last_id;             /* NULL until a stream has given one */
  FerryHttpReconnection reconnection;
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
  g_clear_object (&self->request);
  g_clear_object (&self->client);
  g_free (self->last_id);
  g_free (self);
}

/* @last_id may be NULL, which leaves the request's own. */
static FerryFuture *
open_events (FerryHandle *handle,
             FerryHttpClient *client,
             FerryHttpSpec spec,
             const char *last_id)
{
  FerryFuture *opening;

  spec.headers = ferry_http_headers_copy (&spec.headers);
  if (ferry_http_headers_get (&spec.headers, "Accept") == NULL)
    ferry_http_headers_add (&spec.headers, "Accept", "text/event-stream");
  if (last_id != NULL)
    ferry_http_headers_set (&spec.headers, "Last-Event-ID", *last_id != '\0' && ferry_http_check_field ("ID", last_id, NULL) ? last_id : NULL);

  opening = ferry_http_client_start (client, handle, &spec, FERRY_HTTP_MODE_OPEN);
  ferry_http_headers_clear (&spec.headers);
  return opening;
}

static void
note_fields (Listener *self,
             FerryHttpResponse *response)
{
  char *id = ferry_http_response_dup_last_event_id (response);

  if (ferry_http_response_get_event_retry (response) >= 0)
    self->reconnection.delay_ms = ferry_http_response_get_event_retry (response);
  if (id != NULL)
    {
      g_free (self->last_id);
      self->last_id = id;
    }
}

/* Takes @event. An id holds until the next, also from one connection to another. */
static FerryHttpEvent *
inherit_id (Listener *self,
            FerryHttpEvent *event)
{
  g_autoptr (FerryHttpEvent) original = event;

  if (self->last_id == NULL || g_str_equal (ferry_http_event_get_id (event), self->last_id))
    return g_steal_pointer (&original);

  return ferry_http_event_new (g_strdup (ferry_http_event_get_name (event)), g_strdup (ferry_http_event_get_data (event)),
                               g_strdup (self->last_id), ferry_http_event_get_retry (event));
}

static void
pass_events (Listener *self,
             FerryHttpResponse *response,
             GError **error)
{
  gint64 opened_at = g_get_monotonic_time ();
  FerryHttpEvent *event;

  while (*error == NULL && (event = ferry_http_response_read_event (response, error)) != NULL)
    {
      self->reconnection.n_failures = 0;
      if (self->request != NULL)
        note_fields (self, response);

      event = inherit_id (self, event);
      if (!ferry_sender_send (self->sender, event, NULL))
        {
          ferry_http_event_unref (event);
          *error = ferry_error_new_cancelled ();
        }
    }

  note_fields (self, response);
  ferry_http_reconnection_note_end (&self->reconnection, opened_at);
}

static gpointer
listen_in_task (gpointer data,
                GError **error)
{
  Listener *self = data;

  for (;;)
    {
      g_autoptr (FerryHttpResponse) response = ferry_await (g_steal_pointer (&self->opening), error);

      if (response != NULL)
        pass_events (self, response, error);

      if (self->request == NULL || (*error != NULL ? !ferry_http_error_is_transient (*error) : ferry_http_response_get_status (response) != 200))
        return *error == NULL ? g_steal_pointer (&response) : NULL;

      g_clear_error (error);
      g_clear_object (&response);
      if (!ferry_http_reconnection_wait (&self->reconnection, 0, error))
        return NULL;

      self->opening = open_events (NULL, self->client, *ferry_http_request_get_spec (self->request), self->last_id);
    }
}

static gboolean
may_reconnect (const FerryHttpSpec *spec)
{
  return spec->options.reconnect && (spec->options.repeatable || ferry_http_method_is_safe (spec->method)) &&
         !ferry_http_body_has_stream (&spec->body);
}

static void
on_deserted (FerryWaiter *waiter)
{
  g_autofree Guard *guard = FERRY_CONTAINER_OF (waiter, Guard, waiter);

  ferry_future_cancel (guard->task);
  ferry_future_unref (guard->task);
}

/**
 * ferry_http_request_set_reconnect:
 * @self: a request
 * @reconnect: `FALSE` by default
 *
 * Makes [func@Ferry.http_listen] connect again, with `Last-Event-ID`, when the stream ends or the
 * network fails. It waits as long as the stream's `retry` field says, or 3 s, and longer while
 * connections keep failing. Status 204 ends it with success, and any other fault with its error.
 *
 * A method such as `POST` also needs [method@Ferry.HttpRequest.set_repeatable], and a body that is no stream.
 *
 * Makes [func@Ferry.http_connect_web_socket] try until it is connected, and allows [method@Ferry.WebSocket.reconnect].
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_reconnect (FerryHttpRequest *self,
                                  gboolean reconnect)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.reconnect = reconnect;
}

/**
 * ferry_http_listen: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @client: (nullable): a client, or `NULL` for the scope's default
 * @request: (transfer none): the request, which is copied
 * @events: (out) (transfer full): a channel of [struct@Ferry.HttpEvent]
 *
 * Opens a stream of server-sent events, from any thread. A slow receiver holds the server back.
 * The channel ends with the stream, and the future then tells why.
 * It reconnects only after [method@Ferry.HttpRequest.set_reconnect].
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
  self->opening = open_events (handle, client, *ferry_http_request_get_spec (request), NULL);
  self->reconnection.delay_ms = FERRY_HTTP_DEFAULT_RECONNECT_MS;
  if (may_reconnect (ferry_http_request_get_spec (request)))
    {
      self->request = ferry_http_request_copy (request);
      g_set_object (&self->client, client);
    }
  task = ferry_spawn (handle, listen_in_task, self, listener_free, g_object_unref);

  guard = g_new0 (Guard, 1);
  guard->task = ferry_future_ref (task);
  if (!ferry_future_observe (deserted, &guard->waiter, on_deserted))
    on_deserted (&guard->waiter);

  return task;
}
