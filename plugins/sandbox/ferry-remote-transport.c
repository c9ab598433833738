/* SPDX-License-Identifier: MIT */

/* The transport of a sandboxed plugin's process. */

#include "plugins/sandbox/ferry-exchange-private.h"

#include "bridge/http/ferry-http-error.h"

typedef struct
{
  FerryHttpTransport transport;
  FerryHttpNotifyFunc notify;
  gpointer notify_data;
  FerryList ready; /* (element-type Remote) under the lock: those that may be able to move */
} Transport;

/* An exchange that the app has. It moves on its client's network loop, which need not be the
 * connection's, since a plugin may make runtimes of its own. */
typedef struct
{
  Transport *transport;
  FerryHttpExchange *exchange;
  guint32 id;
  gboolean is_sending; /* its body or, once it is upgraded, anything */
  gsize n_sent;        /* of a body that is in memory */
  gssize n_taken;      /* of the reply, and not yet credited */
  _Atomic gssize credit;

  /* Under the lock */
  GQueue inbox; /* (element-type FerryMessage) with their values, and no names */
  FerryLink link;
} Remote;

static FerryConnection *app;
static FerryLock lock;
static GHashTable *remotes; /* by id */
static guint32 last_id;

static void
tell (Remote *self,
      FerryMessageKind kind,
      guint32 number,
      GVariant *value)
{
  ferry_connection_send (app, (FerryMessage){ kind, self->id, number, NULL, value });
}

static void
message_free (gpointer data)
{
  g_autofree FerryMessage *message = data;

  g_clear_pointer (&message->value, g_variant_unref);
}

/* With the lock held, which keeps the transport and its client. */
static void
mark_ready (Remote *self)
{
  if (!ferry_link_is_linked (&self->link))
    ferry_list_append (&self->transport->ready, &self->link);
  self->transport->notify (self->transport->notify_data);
}

void
ferry_remote_transport_receive (const FerryMessage *message)
{
  Remote *self;

  ferry_lock (&lock);
  self = g_hash_table_lookup (remotes, GUINT_TO_POINTER (message->id));

  /* Credit does not wait behind a reply that is paused. */
  if (self != NULL && message->kind == FERRY_MESSAGE_HTTP_CREDIT)
    self->credit += message->number;
  else if (self != NULL)
    g_queue_push_tail (&self->inbox, g_memdup2 (&(FerryMessage){ message->kind, message->id, message->number, NULL,
                                                                 message->value != NULL ? g_variant_ref (message->value) : NULL },
                                                sizeof *message));
  if (self != NULL)
    mark_ready (self);
  ferry_unlock (&lock);
}

static void
send_body (Remote *self)
{
  FerryHttpExchange *exchange = self->exchange;
  guint8 room[FERRY_MAX_INLINE_SIZE];

  while (self->is_sending && self->credit > 0)
    {
      const guint8 *data = room;
      gsize size = sizeof room;

      if (exchange->body != NULL)
        {
          data = (const guint8 *) g_bytes_get_data (exchange->body, NULL) + self->n_sent;
          size = MIN (size, g_bytes_get_size (exchange->body) - self->n_sent);
          self->n_sent += size;
        }
      else if (exchange->funcs->read (exchange, room, &size) != FERRY_HTTP_FLOW_CONTINUE)
        {
          return;
        }

      self->is_sending = size > 0;
      self->credit -= (gssize) size;
      tell (self, FERRY_MESSAGE_HTTP_DATA, 0, ferry_variant_new_bytes (data, size));
    }
}

static FerryHttpHeaders
to_headers (GVariant *text)
{
  gsize size = g_variant_get_size (text);

  return (FerryHttpHeaders){ size > 0 ? g_string_new_len (g_variant_get_data (text), (gssize) size) : NULL };
}

static FerryHttpFlow
take_head (Remote *self,
           GVariant *value)
{
  FerryHttpHead *head = self->exchange->head;
  g_autoptr (GVariant) headers = NULL;
  g_autoptr (GVariant) raw = NULL;
  const char *version;

  g_variant_get (value, "(u&s@ay@ayx)", &head->status, &version, &headers, &raw, &head->retry_after);
  head->version = g_intern_string (version);
  head->headers = to_headers (headers);
  head->raw = to_headers (raw);
  head->size = g_variant_get_size (headers);
  head->complete = TRUE;
  self->is_sending |= self->exchange->is_upgrade && head->status == 101;

  return self->exchange->funcs->head (self->exchange);
}

static FerryHttpFlow
take_data (Remote *self,
           GVariant *data)
{
  FerryHttpFlow flow = self->exchange->funcs->write (self->exchange, g_variant_get_data (data), g_variant_get_size (data));

  self->n_taken += flow == FERRY_HTTP_FLOW_CONTINUE ? (gssize) g_variant_get_size (data) : 0;
  if (self->n_taken >= FERRY_EXCHANGE_WINDOW / 4)
    {
      tell (self, FERRY_MESSAGE_HTTP_CREDIT, self->n_taken, NULL);
      self->n_taken = 0;
    }

  return flow;
}

/* Sets @error only to stop. */
static FerryHttpFlow
take (Remote *self,
      const FerryMessage *message,
      GError **error)
{
  FerryHttpExchange *exchange = self->exchange;
  const char *domain, *text;
  gboolean has_failed;
  int code;

  switch (message->kind)
    {
    case FERRY_MESSAGE_HTTP_CONNECTED:
      exchange->funcs->connected (exchange);
      return FERRY_HTTP_FLOW_CONTINUE;
    case FERRY_MESSAGE_HTTP_PROGRESS:
      exchange->funcs->progressed (exchange, g_variant_get_int64 (message->value));
      return FERRY_HTTP_FLOW_CONTINUE;
    case FERRY_MESSAGE_HTTP_HEAD:
      return take_head (self, message->value);
    case FERRY_MESSAGE_HTTP_DATA:
      return take_data (self, message->value);
    default:
      exchange->loss = message->number;
      g_variant_get (message->value, "m(&si&s)", &has_failed, &domain, &code, &text);
      if (has_failed)
        g_set_error_literal (error, g_str_equal (domain, g_quark_to_string (FERRY_HTTP_ERROR)) ? FERRY_HTTP_ERROR : g_quark_from_string (domain), code, text);
      return FERRY_HTTP_FLOW_STOP;
    }
}

/* It may free @self. */
static void
advance (Remote *self)
{
  FerryHttpFlow flow = FERRY_HTTP_FLOW_CONTINUE;
  GError *error = NULL;

  while (flow == FERRY_HTTP_FLOW_CONTINUE)
    {
      FerryMessage *message;

      ferry_lock (&lock);
      message = g_queue_peek_head (&self->inbox);
      ferry_unlock (&lock);

      flow = message != NULL ? take (self, message, &error) : FERRY_HTTP_FLOW_PAUSE;
      if (flow == FERRY_HTTP_FLOW_STOP && message->kind != FERRY_MESSAGE_HTTP_DONE)
        error = g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED, _ ("The reply of %s was not read to its end"), self->exchange->url->origin);

      if (flow == FERRY_HTTP_FLOW_CONTINUE)
        {
          ferry_lock (&lock);
          g_queue_pop_head (&self->inbox);
          ferry_unlock (&lock);
          message_free (message);
        }
    }

  if (flow == FERRY_HTTP_FLOW_STOP)
    self->exchange->funcs->done (self->exchange, error);
  else
    send_body (self);
}

static void
remote_poll (FerryHttpTransport *transport)
{
  for (;;)
    {
      FerryLink *link;

      ferry_lock (&lock);
      link = ferry_list_first (&((Transport *) transport)->ready);
      if (link != NULL)
        ferry_link_remove (link);
      ferry_unlock (&lock);

      if (link == NULL)
        return;
      advance (FERRY_CONTAINER_OF (link, Remote, link));
    }
}

static GVariant *
new_request (const FerryHttpExchange *exchange,
             gboolean reads_body)
{
  GBytes *body = reads_body ? NULL : exchange->body;
  GVariantBuilder fields;

  g_variant_builder_init (&fields, G_VARIANT_TYPE ("a(ayay)"));
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&exchange->headers, &field);)
    g_variant_builder_add (&fields, "(^ay^ay)", field.name, field.value);

  return g_variant_new ("(^ay^aya(ayay)m@ayxx)", exchange->method, exchange->url->escaped, &fields,
                        body != NULL ? ferry_variant_new_bytes (g_bytes_get_data (body, NULL), g_bytes_get_size (body)) : NULL,
                        exchange->body_size, exchange->connect_timeout_ms);
}

static gboolean
remote_start (FerryHttpTransport *transport,
              FerryHttpExchange *exchange,
              GError **error)
{
  gboolean reads_body = exchange->reads_body || (exchange->body != NULL && g_bytes_get_size (exchange->body) > FERRY_MAX_INLINE_BODY);
  g_autoptr (GVariant) request = g_variant_ref_sink (new_request (exchange, reads_body));
  Remote *self;

  if (!ferry_message_check_size (NULL, request, error))
    return FALSE;

  self = exchange->transport_data = g_new0 (Remote, 1);
  self->transport = (Transport *) transport;
  self->exchange = exchange;
  self->is_sending = reads_body;

  ferry_lock (&lock);
  do
    self->id = ++last_id;
  while (g_hash_table_contains (remotes, GUINT_TO_POINTER (self->id)));
  g_hash_table_insert (remotes, GUINT_TO_POINTER (self->id), self);
  ferry_unlock (&lock);

  tell (self, FERRY_MESSAGE_HTTP_REQUEST,
        (exchange->is_repeatable ? FERRY_EXCHANGE_IS_REPEATABLE : 0) | (exchange->is_streamed ? FERRY_EXCHANGE_IS_STREAMED : 0) |
            (exchange->is_upgrade ? FERRY_EXCHANGE_IS_UPGRADE : 0) | (reads_body ? FERRY_EXCHANGE_READS_BODY : 0),
        request);

  return TRUE;
}

static gboolean
remote_resume (FerryHttpTransport *transport,
               FerryHttpExchange *exchange,
               GError **error)
{
  send_body (exchange->transport_data);

  ferry_lock (&lock);
  mark_ready (exchange->transport_data);
  ferry_unlock (&lock);

  return TRUE;
}

static void
remote_stop (FerryHttpTransport *transport,
             FerryHttpExchange *exchange)
{
  g_autofree Remote *self = g_steal_pointer (&exchange->transport_data);
  FerryMessage *last;

  ferry_lock (&lock);
  g_hash_table_remove (remotes, GUINT_TO_POINTER (self->id));
  ferry_link_try_remove (&self->link);
  ferry_unlock (&lock);

  last = g_queue_peek_tail (&self->inbox);
  if (last == NULL || last->kind != FERRY_MESSAGE_HTTP_DONE)
    tell (self, FERRY_MESSAGE_HTTP_STOP, exchange->has_stalled, NULL);
  g_queue_clear_full (&self->inbox, message_free);
}

/* The connections are the app's. */
static void
remote_set_max_connections (FerryHttpTransport *transport,
                            guint count)
{
}

static FerryHttpTransport *
remote_transport_new (FerryWorker *worker,
                      FerryHttpNotifyFunc notify,
                      gpointer data)
{
  static const FerryHttpTransportClass remote_class = {
    .start = remote_start,
    .resume = remote_resume,
    .stop = remote_stop,
    .poll = remote_poll,
    .set_max_connections = remote_set_max_connections,
    .free = (void (*) (FerryHttpTransport *)) g_free,
  };
  Transport *self = g_new (Transport, 1);

  *self = (Transport){ { &remote_class }, notify, data };
  ferry_list_init (&self->ready);

  return &self->transport;
}

void
ferry_remote_transport_install (FerryConnection *connection)
{
  app = connection;
  remotes = g_hash_table_new (NULL, NULL);
  ferry_http_remote_transport_new = remote_transport_new;
}
