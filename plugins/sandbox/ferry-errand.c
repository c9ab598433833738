/* SPDX-License-Identifier: MIT */

#include "plugins/sandbox/ferry-errand-private.h"

/* A head that comes slowly is still news, for the plugin's stall timeout. */
#define PROGRESS_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

/* A look-up that is given up leaves its thread in the app until it ends. So past a burst, each delays the next. */
#define MAX_ABANDONED 128
#define ABANDON_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)

/* It is work of the runtime's, and ends with the plugin's process. In the plugin's scope an unload would
 * cancel it before the plugin had sent a WebSocket's goodbye, or a request of its shielded clean-up. */
struct _FerryErrand
{
  FerryHttpOperation operation;
  FerryOrder order;
  FerryHttpExchange exchange;
  FerryHttpHead head;
  FerryHttpSettings *settings;
  FerryConnection *connection; /* NULL once it is stopped */
  GHashTable *errands;

  gboolean has_permit;
  FerryFuture *routing; /* (nullable) */
  char **route;         /* (nullable) */
  guint route_index;
  gboolean is_connected;
  gboolean is_paused;
  gboolean is_done;
  GError *error;

  /* From the plugin */
  GByteArray *upload; /* what has come and has not been read */
  gssize upload_credit;
  gssize n_read; /* and not yet credited */
  gint64 n_uploaded;
  gboolean upload_has_ended;

  /* To the plugin */
  gssize credit;
  gint64 n_sent;
  gint64 progress_due;
};

#define ERRAND(member) FERRY_CONTAINER_OF (member, FerryErrand, exchange)

void
ferry_order_clear (FerryOrder *self)
{
  g_free (self->method);
  ferry_http_url_clear (&self->url);
  ferry_http_headers_clear (&self->headers);
  g_clear_pointer (&self->body, g_bytes_unref);
}

void
ferry_send_exchange_done (FerryConnection *connection,
                          guint32 id,
                          FerryHttpLoss loss,
                          const GError *error)
{
  g_autofree char *text = error != NULL ? g_utf8_make_valid (error->message, -1) : NULL;
  GVariant *failure = g_variant_new ("m(sis)", error != NULL, error != NULL ? g_quark_to_string (error->domain) : NULL, error != NULL ? error->code : 0, text);

  ferry_connection_send (connection, (FerryMessage){ FERRY_MESSAGE_HTTP_DONE, id, loss, NULL, failure });
}

static void
tell (FerryErrand *self,
      FerryMessageKind kind,
      guint32 number,
      GVariant *value)
{
  if (self->connection != NULL)
    ferry_connection_send (self->connection, (FerryMessage){ kind, self->order.id, number, NULL, value });
  else if (value != NULL)
    g_variant_unref (g_variant_ref_sink (value));
}

static void
give_credit (FerryErrand *self,
             gssize size)
{
  self->upload_credit += size;
  tell (self, FERRY_MESSAGE_HTTP_CREDIT, size, NULL);
}

/* The plugin may send only from now on, so an errand that waits holds no body. */
static void
on_connected (FerryHttpExchange *exchange)
{
  FerryErrand *self = ERRAND (exchange);

  if (self->is_connected)
    return;

  self->is_connected = TRUE;
  self->progress_due = g_get_monotonic_time () + PROGRESS_INTERVAL;
  tell (self, FERRY_MESSAGE_HTTP_CONNECTED, 0, NULL);
  if (exchange->reads_body || exchange->is_upgrade)
    give_credit (self, FERRY_EXCHANGE_WINDOW);
}

static void
on_progressed (FerryHttpExchange *exchange,
               gint64 n_sent)
{
  FerryErrand *self = ERRAND (exchange);
  gint64 now = g_get_monotonic_time ();

  if (n_sent == self->n_sent && now < self->progress_due)
    return;

  self->n_sent = n_sent;
  self->progress_due = now + PROGRESS_INTERVAL;
  tell (self, FERRY_MESSAGE_HTTP_PROGRESS, 0, g_variant_new_int64 (n_sent));
}

static FerryHttpFlow
on_read (FerryHttpExchange *exchange,
         guint8 *room,
         gsize *size)
{
  FerryErrand *self = ERRAND (exchange);

  if (self->upload->len == 0 && !self->upload_has_ended)
    {
      self->is_paused = TRUE;
      return FERRY_HTTP_FLOW_PAUSE;
    }

  *size = MIN (*size, self->upload->len);
  if (*size > 0)
    {
      memcpy (room, self->upload->data, *size);
      g_byte_array_remove_range (self->upload, 0, *size);
    }

  self->n_read += (gssize) *size;
  if (self->n_read >= FERRY_EXCHANGE_WINDOW / 4)
    {
      give_credit (self, self->n_read);
      self->n_read = 0;
    }

  return FERRY_HTTP_FLOW_CONTINUE;
}

static GVariant *
new_headers (const FerryHttpHeaders *headers)
{
  return headers->text != NULL ? ferry_variant_new_bytes (headers->text->str, headers->text->len) : ferry_variant_new_bytes (NULL, 0);
}

static FerryHttpFlow
on_head (FerryHttpExchange *exchange)
{
  FerryErrand *self = ERRAND (exchange);
  FerryHttpHead *head = &self->head;

  if (exchange->is_upgrade && head->status == 101)
    ferry_http_queue_leave (self->operation.facilities->queue, &self->operation.ticket);

  tell (self, FERRY_MESSAGE_HTTP_HEAD, 0,
        g_variant_new ("(us@ay@ayx)", head->status, head->version, new_headers (&head->headers), new_headers (&head->raw), head->retry_after));

  return FERRY_HTTP_FLOW_CONTINUE;
}

static FerryHttpFlow
on_write (FerryHttpExchange *exchange,
          const guint8 *bytes,
          gsize size)
{
  FerryErrand *self = ERRAND (exchange);

  if (self->credit <= 0)
    {
      self->is_paused = TRUE;
      return FERRY_HTTP_FLOW_PAUSE;
    }

  self->credit -= (gssize) size;
  for (gsize at = 0; at < size; at += FERRY_MAX_INLINE_SIZE)
    tell (self, FERRY_MESSAGE_HTTP_DATA, 0, ferry_variant_new_bytes (bytes + at, MIN (size - at, FERRY_MAX_INLINE_SIZE)));

  return FERRY_HTTP_FLOW_CONTINUE;
}

static void
stop_exchange (FerryErrand *self)
{
  FerryHttpTransport *transport = self->exchange.transport_data != NULL ? self->operation.facilities->transport : NULL;

  if (transport != NULL)
    transport->klass->stop (transport, &self->exchange);
}

static void
note_abandoned (FerryErrand *self)
{
  gint64 *due = self->order.look_ups_due;

  if (self->connection != NULL && self->order.is_public_only && self->exchange.transport_data != NULL && !self->is_connected)
    *due = MAX (*due, g_get_monotonic_time () - MAX_ABANDONED * ABANDON_INTERVAL) + ABANDON_INTERVAL;
}

static void
explain_address (FerryErrand *self)
{
  g_autoptr (GError) cause = g_steal_pointer (&self->error);
  const FerryHttpUrl *url = &self->order.url;

  g_set_error (&self->error, cause->domain, cause->code,
               "%s. From a sandbox no name but localhost leads there; the manifest lacks “Network=%s://localhost%s”, or the same with the address",
               cause->message, url->is_secure ? "https" : "http", strrchr (url->origin, ':'));
}

static void
on_done (FerryHttpExchange *exchange,
         GError *error)
{
  FerryErrand *self = ERRAND (exchange);

  self->is_done = TRUE;
  self->error = error;
  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED))
    explain_address (self);
  else if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT))
    note_abandoned (self);
  stop_exchange (self);
  ferry_http_operation_notify (&self->operation);
}

void
ferry_errand_stop (FerryErrand *self)
{
  note_abandoned (self);
  g_hash_table_remove (self->errands, GUINT_TO_POINTER (self->order.id));
  self->connection = NULL;
  ferry_http_operation_notify (&self->operation);
}

static void
finish (FerryErrand *self)
{
  if (self->connection != NULL)
    {
      ferry_send_exchange_done (self->connection, self->order.id, self->exchange.loss, self->error);
      g_hash_table_remove (self->errands, GUINT_TO_POINTER (self->order.id));
    }

  stop_exchange (self);
  ferry_http_operation_detach (&self->operation, self->error != NULL);

  g_clear_pointer (&self->routing, ferry_future_give_up);
  g_clear_pointer (&self->settings, ferry_http_settings_unref);
  g_clear_error (&self->error);
  g_strfreev (self->route);
  g_byte_array_unref (self->upload);
  ferry_http_head_clear (&self->head);
  ferry_order_clear (&self->order);
  ferry_future_finish (self->operation.future, FERRY_NO_VALUE, NULL);
}

/* Returns whether it has a permit and a route. */
static gboolean
prepare (FerryErrand *self)
{
  const FerryHttpFacilities *facilities = self->operation.facilities;
  const FerryHttpUrl *url = &self->order.url;

  if (self->order.is_public_only && *self->order.look_ups_due > g_get_monotonic_time ())
    {
      ferry_http_operation_notify_at (&self->operation, *self->order.look_ups_due);
      return FALSE;
    }

  if (!self->has_permit && ferry_http_queue_acquire (facilities->queue, &self->operation.ticket, url->origin, 0))
    {
      self->has_permit = TRUE;
      ferry_http_operation_set_stage (&self->operation, FERRY_HTTP_COUNTER_IN_FLIGHT);
      if (!ferry_http_router_find (facilities->router, self->settings, url, &self->route))
        {
          self->routing = ferry_spawn_chore (self->operation.future, ferry_http_route_query_run, ferry_http_route_query_new (self->settings, url),
                                             ferry_http_route_query_free, (GDestroyNotify) g_strfreev);
          ferry_http_operation_notify_after (&self->operation, self->routing);
        }
    }

  if (self->routing != NULL && ferry_future_is_done (self->routing))
    {
      self->route = ferry_future_take (self->routing, &self->error);
      g_clear_pointer (&self->routing, ferry_future_unref);
      self->is_done = self->route == NULL;
      if (self->route != NULL)
        ferry_http_router_remember (facilities->router, self->settings, url, self->route);
    }

  return self->has_permit && self->routing == NULL && !self->is_done;
}

static void
try_next_proxy (FerryErrand *self)
{
  if (self->is_connected || self->route == NULL || self->route[self->route_index] == NULL || self->route[self->route_index + 1] == NULL)
    return;

  stop_exchange (self);
  g_clear_error (&self->error);
  self->is_done = FALSE;
  self->route_index++;
}

static void
poll_errand (FerryHttpOperation *operation)
{
  FerryErrand *self = (FerryErrand *) operation;
  FerryHttpTransport *transport = operation->facilities->transport;
  GError *error = NULL;

  if (self->is_done)
    try_next_proxy (self);

  /* Also for one that is stopped, so that an upgraded connection says its last words. */
  if (!ferry_http_operation_check_cancelled (operation, &error) && self->is_paused && !self->is_done &&
      (self->connection != NULL || self->exchange.is_upgrade))
    {
      self->is_paused = FALSE;
      transport->klass->resume (transport, &self->exchange, &error);
    }
  else if (error == NULL && self->connection != NULL && !self->is_done && self->exchange.transport_data == NULL && prepare (self))
    {
      const char *proxy = self->route != NULL ? self->route[self->route_index] : NULL;

      self->exchange.proxy = proxy != NULL && *proxy != '\0' ? proxy : NULL;
      transport->klass->start (transport, &self->exchange, &error);
    }

  if (error != NULL)
    {
      g_clear_error (&self->error);
      self->error = error;
    }

  if (error != NULL || self->is_done || self->connection == NULL)
    finish (self);
}

static gboolean
take_data (FerryErrand *self,
           GVariant *data,
           GError **error)
{
  gsize size = g_variant_get_size (data);
  gint64 announced = self->exchange.reads_body ? self->exchange.body_size : -1;

  if (self->upload_credit <= 0 || size > FERRY_MAX_INLINE_SIZE || self->upload_has_ended)
    return ferry_message_reject (error, "a request's body came with no room for it");

  /* What follows a body would be another request, of the plugin's own making. */
  self->n_uploaded += (gint64) size;
  if (announced >= 0 && self->n_uploaded > announced)
    return ferry_message_reject (error, "a request's body is longer than it said");

  /* The server would take the head of the next request on that connection for the rest. */
  if (size == 0 && self->n_uploaded < announced)
    return ferry_message_reject (error, "a request's body is shorter than it said");

  self->upload_credit -= (gssize) size;
  self->upload_has_ended = size == 0;
  g_byte_array_append (self->upload, g_variant_get_data (data), size);

  return TRUE;
}

gboolean
ferry_errand_receive (FerryErrand *self,
                      const FerryMessage *message,
                      GError **error)
{
  if (message->kind == FERRY_MESSAGE_HTTP_STOP)
    {
      self->exchange.has_stalled = message->number != 0;
      ferry_errand_stop (self);
    }
  else if (message->kind == FERRY_MESSAGE_HTTP_CREDIT && message->number <= (gsize) (FERRY_EXCHANGE_WINDOW - self->credit))
    {
      self->credit += message->number;
    }
  else if (message->kind != FERRY_MESSAGE_HTTP_DATA)
    {
      return ferry_message_reject (error, "a message of a request is out of place");
    }
  else if (!take_data (self, message->value, error))
    {
      return FALSE;
    }

  if (self->is_paused)
    ferry_http_operation_notify (&self->operation);

  return TRUE;
}

gboolean
ferry_errand_is_upgrade (FerryErrand *self)
{
  return self->exchange.is_upgrade;
}

static void
errand_cancel (FerryFuture *future)
{
  ferry_http_operation_notify (ferry_future_get_private (future));
}

static void
errand_finalize (FerryFuture *future)
{
  ferry_http_operation_clear (ferry_future_get_private (future));
}

void
ferry_errand_start (FerryOrder *order,
                    FerryHandle *scope,
                    FerryHttpDispatcher *dispatcher,
                    FerryConnection *connection,
                    GHashTable *errands)
{
  static const FerryHttpExchangeFuncs funcs = { on_connected, on_progressed, on_read, on_head, on_write, on_done };
  static const FerryFutureClass errand_class = {
    .kind = "HTTP request of a sandboxed plugin",
    .size = sizeof (FerryErrand),
    .cancel = errand_cancel,
    .finalize = errand_finalize,
    .is_internal = TRUE,
  };
  FerryErrand *self = ferry_future_new (&errand_class, NULL);
  g_autoptr (FerryFuture) future = self->operation.future;

  self->operation.poll = poll_errand;
  self->order = *order;
  self->connection = connection;
  self->errands = errands;
  self->upload = g_byte_array_new ();
  self->credit = FERRY_EXCHANGE_WINDOW;
  g_hash_table_insert (errands, GUINT_TO_POINTER (order->id), self);

  if (ferry_future_enter (future, scope, &self->error))
    self->settings = ferry_http_operation_attach (&self->operation, dispatcher);

  self->exchange = (FerryHttpExchange){
    .funcs = &funcs,
    .method = order->method,
    .url = &self->order.url,
    .headers = order->headers,
    .body = order->body,
    .reads_body = (order->flags & FERRY_EXCHANGE_READS_BODY) != 0,
    .body_size = order->body_size,
    .is_repeatable = (order->flags & FERRY_EXCHANGE_IS_REPEATABLE) != 0,
    .settings = self->settings,
    .connect_timeout_ms = order->connect_timeout_ms,
    .is_streamed = (order->flags & FERRY_EXCHANGE_IS_STREAMED) != 0,
    .is_upgrade = (order->flags & FERRY_EXCHANGE_IS_UPGRADE) != 0,
    .is_public_only = order->is_public_only,
    .head = &self->head,
  };

  if (self->settings == NULL || !ferry_http_operation_submit (&self->operation, &self->error))
    finish (self);
}
