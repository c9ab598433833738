/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-attempt-private.h"

#include "bridge/http/body/ferry-http-upload-private.h"
#include "bridge/http/cache/ferry-http-transaction-private.h"
#include "bridge/http/format/ferry-http-error-private.h"

/* A caller who gives up after this much silence may have met a dead network, as a time limit would have. */
#define LONG_SILENCE (10 * G_TIME_SPAN_SECOND)

/* How long the loop gets to read what came while the process was stopped. */
#define MAX_CATCH_UP_MS 1000

/* An attempt goes through these in order. Trying the next proxy takes it back to PREPARING, and a cache that takes over to CACHE. */
typedef enum
{
  PHASE_CACHE, /* only if there is one: it looks for an answer, or gives it */
  PHASE_NEW,
  PHASE_ROUTING,    /* it waits for the proxy resolver */
  PHASE_PREPARING,  /* for the upload's files to be opened */
  PHASE_CONNECTING, /* from here on the transport has the exchange */
  PHASE_EXCHANGING,
} Phase;

struct _FerryHttpAttempt
{
  FerryHttpExchange exchange;
  FerryHttpOperation *operation;
  FerryHttpTransport *transport;
  const FerryHttpMessage *message;
  FerryHttpReply *reply;
  FerryHttpReporter *reporter;
  FerryHttpChooseFunc choose_sink;
  FerryHttpTransaction *transaction; /* NULL without a cache */

  Phase phase;
  gint64 last_activity; /* or else the start of the phase */
  char **route;         /* (nullable) */
  guint route_index;
  FerryFuture *job;        /* (nullable) asks the resolver, or feeds @upload */
  FerryHttpUpload *upload; /* (nullable) */
  gint64 n_sent;
  gboolean is_paused;    /* for the reader or the upload */
  gint64 catch_up_until; /* 0 unless the stall timeout has passed with news unread */
  gboolean is_done;
  GError *error;
};

#define ATTEMPT(exchange) FERRY_CONTAINER_OF (exchange, FerryHttpAttempt, exchange)

static void
note_activity (FerryHttpAttempt *self)
{
  FerryHttpReply *reply = self->reply;
  FerryHttpProgress progress = { self->n_sent, self->exchange.body_size, reply->n_received,
                                 reply->sink != FERRY_HTTP_SINK_NONE ? reply->size : -1 };

  self->last_activity = g_get_monotonic_time ();
  self->catch_up_until = 0;
  if (ferry_http_reporter_update (self->reporter, &progress) || reply->sink == FERRY_HTTP_SINK_STREAM)
    ferry_http_operation_notify (self->operation);
}

/* The cache, if it is to be shown what the transport brings. */
static FerryHttpTransaction *
get_follower (FerryHttpAttempt *self)
{
  return self->phase != PHASE_CACHE ? self->transaction : NULL;
}

static void
on_connected (FerryHttpExchange *exchange)
{
  if (ATTEMPT (exchange)->transaction != NULL)
    ferry_http_transaction_note_connected (ATTEMPT (exchange)->transaction);

  ATTEMPT (exchange)->phase = PHASE_EXCHANGING;
  note_activity (ATTEMPT (exchange));
}

static void
on_progressed (FerryHttpExchange *exchange,
               gint64 n_sent)
{
  ATTEMPT (exchange)->n_sent = n_sent;
  note_activity (ATTEMPT (exchange));
}

static FerryHttpFlow
on_read (FerryHttpExchange *exchange,
         guint8 *room,
         gsize *size)
{
  FerryHttpAttempt *self = ATTEMPT (exchange);
  FerryHttpTunnel *tunnel = self->reply->tunnel;

  if (tunnel != NULL ? ferry_http_tunnel_read (tunnel, room, size) == FERRY_HTTP_FLOW_CONTINUE : ferry_http_upload_try_read (self->upload, room, size))
    return FERRY_HTTP_FLOW_CONTINUE;

  self->is_paused = TRUE;
  return FERRY_HTTP_FLOW_PAUSE;
}

static FerryHttpFlow
on_head (FerryHttpExchange *exchange)
{
  FerryHttpAttempt *self = ATTEMPT (exchange);
  gboolean is_wanted = get_follower (self) == NULL || ferry_http_transaction_note_head (self->transaction);
  FerryHttpSink sink = is_wanted ? self->choose_sink (self->operation) : FERRY_HTTP_SINK_DISCARD;
  gboolean ok = ferry_http_reply_begin (self->reply, sink, self->message, self->operation, &self->error);

  /* A stored reply does not wait for the body of the failure that it replaces. */
  note_activity (self);
  if (self->reply->tunnel != NULL)
    ferry_http_operation_notify (self->operation);
  return ok && (is_wanted || exchange->head->status == 304) ? FERRY_HTTP_FLOW_CONTINUE : FERRY_HTTP_FLOW_STOP;
}

static FerryHttpFlow
on_write (FerryHttpExchange *exchange,
          const guint8 *bytes,
          gsize size)
{
  FerryHttpAttempt *self = ATTEMPT (exchange);
  FerryHttpTransaction *follower = get_follower (self);
  FerryHttpFlow flow = FERRY_HTTP_FLOW_PAUSE;

  if (self->error != NULL)
    flow = FERRY_HTTP_FLOW_STOP;
  else if (follower == NULL || ferry_http_transaction_has_room (follower))
    flow = ferry_http_reply_write (self->reply, bytes, size, &self->error);
  if (follower != NULL && flow == FERRY_HTTP_FLOW_CONTINUE)
    ferry_http_transaction_note_body (follower, bytes, size);

  self->is_paused |= flow == FERRY_HTTP_FLOW_PAUSE;
  note_activity (self);
  return flow;
}

/* Takes @error. An error of the attempt's own explains the transport's. */
static void
set_done (FerryHttpAttempt *self,
          GError *error)
{
  self->is_done = TRUE;
  if (self->error == NULL)
    self->error = g_steal_pointer (&error);
  g_clear_error (&error);
}

static void
stop_exchange (FerryHttpAttempt *self)
{
  if (self->exchange.transport_data != NULL)
    self->transport->klass->stop (self->transport, &self->exchange);
}

static void
on_done (FerryHttpExchange *exchange,
         GError *error)
{
  FerryHttpAttempt *self = ATTEMPT (exchange);

  set_done (self, error);
  stop_exchange (self);
  self->operation->poll (self->operation);
}

FerryHttpAttempt *
ferry_http_attempt_new (FerryHttpOperation *operation,
                        const FerryHttpMessage *message,
                        FerryHttpReply *reply,
                        FerryHttpReporter *reporter,
                        FerryHttpChooseFunc choose_sink,
                        gboolean has_permit)
{
  static const FerryHttpExchangeFuncs funcs = { on_connected, on_progressed, on_read, on_head, on_write, on_done };
  FerryHttpAttempt attempt = {
    .exchange = {
        .funcs = &funcs,
        .method = message->method,
        .url = &message->url,
        .headers = ferry_http_message_list_headers (message),
        .body = message->bytes,
        .reads_body = ferry_http_message_has_upload (message),
        .body_size = message->bytes != NULL ? (gint64) g_bytes_get_size (message->bytes) : 0,
        .is_repeatable = ferry_http_message_is_repeatable (message),
        .settings = message->settings,
        .connect_timeout_ms = message->options.timeouts[FERRY_HTTP_TIMEOUT_CONNECT],
        .shows_certificate = !message->left_origin,
        .is_streamed = message->mode != FERRY_HTTP_MODE_SEND,
        .is_upgrade = message->mode == FERRY_HTTP_MODE_UPGRADE,
        .head = &reply->head,
    },
    .operation = operation,
    .transport = operation->facilities->transport,
    .message = message,
    .reply = reply,
    .reporter = reporter,
    .choose_sink = choose_sink,
    .phase = message->settings->cache_directory != NULL ? PHASE_CACHE : PHASE_NEW,
  };
  FerryHttpAttempt *self = g_memdup2 (&attempt, sizeof attempt);

  if (self->phase == PHASE_CACHE)
    self->transaction = ferry_http_transaction_new (&self->exchange, message->options.account, has_permit,
                                                    operation->future, ferry_http_operation_resume, operation);
  return self;
}

void
ferry_http_attempt_free (FerryHttpAttempt *self)
{
  if (!self->is_done && g_get_monotonic_time () - self->last_activity > LONG_SILENCE)
    ferry_http_attempt_note_timeout (self);

  stop_exchange (self);
  g_clear_pointer (&self->transaction, ferry_http_transaction_free);
  ferry_http_headers_clear (&self->exchange.headers);
  g_clear_pointer (&self->job, ferry_future_give_up);
  g_clear_pointer (&self->upload, ferry_http_upload_unref);
  g_strfreev (self->route);
  g_clear_error (&self->error);
  g_free (self);
}

static void
enter_phase (FerryHttpAttempt *self,
             Phase phase,
             gint64 now)
{
  self->phase = phase;
  self->last_activity = now;
}

static void
spawn_job (FerryHttpAttempt *self,
           FerryFunc func,
           gpointer data,
           GDestroyNotify data_free,
           GDestroyNotify result_free)
{
  self->job = ferry_spawn_chore (self->operation->future, func, data, data_free, result_free);
  ferry_http_operation_notify_after (self->operation, self->job);
}

/* Collects the job's outcome, if it has one. */
static gboolean
check_job (FerryHttpAttempt *self,
           FerryHttpRouter *router,
           GError **error)
{
  g_autoptr (FerryFuture) job = self->job != NULL && ferry_future_is_done (self->job) ? g_steal_pointer (&self->job) : NULL;
  gpointer value = job != NULL ? ferry_future_take (job, error) : NULL;

  if (value != NULL && self->phase == PHASE_ROUTING)
    {
      self->route = value;
      ferry_http_router_remember (router, self->message->settings, &self->message->url, self->route);
    }

  return *error == NULL;
}

static gboolean
start_exchange (FerryHttpAttempt *self,
                GError **error)
{
  const char *proxy = self->route != NULL ? self->route[self->route_index] : NULL;

  self->exchange.proxy = proxy != NULL && *proxy != '\0' ? proxy : NULL;
  return self->transport->klass->start (self->transport, &self->exchange, error);
}

/* Goes through as many phases as it can. */
static gboolean
advance (FerryHttpAttempt *self,
         gint64 now,
         GError **error)
{
  FerryHttpRouter *router = self->operation->facilities->router;
  const FerryHttpMessage *message = self->message;

  if (self->phase == PHASE_NEW)
    {
      enter_phase (self, PHASE_ROUTING, now);
      if (!ferry_http_router_find (router, message->settings, &message->url, &self->route))
        spawn_job (self, ferry_http_route_query_run, ferry_http_route_query_new (message->settings, &message->url),
                   ferry_http_route_query_free, (GDestroyNotify) g_strfreev);
    }

  if (!check_job (self, router, error))
    return FALSE;

  if (self->phase == PHASE_ROUTING && self->job == NULL)
    {
      enter_phase (self, PHASE_PREPARING, now);
      if (self->exchange.reads_body)
        {
          self->upload = ferry_http_upload_new (message->pieces, ferry_http_operation_resume, self->operation, self->operation->future);
          spawn_job (self, ferry_http_upload_run, self->upload, (GDestroyNotify) ferry_http_upload_unref, NULL);
        }
    }

  if (self->phase != PHASE_PREPARING || (self->upload != NULL && !ferry_http_upload_is_ready (self->upload, &self->exchange.body_size)))
    return TRUE;

  enter_phase (self, PHASE_CONNECTING, now);
  return start_exchange (self, error);
}

static void
resume (FerryHttpAttempt *self,
        gint64 now)
{
  GError *error = NULL;

  self->is_paused = FALSE;
  self->last_activity = now;
  if (self->phase == PHASE_CACHE)
    return;

  if (!self->transport->klass->resume (self->transport, &self->exchange, &error) || self->error != NULL)
    set_done (self, error);
}

/* Returns when to look again. */
static gint64
check_timeouts (FerryHttpAttempt *self,
                gint64 now)
{
  const FerryHttpTransportClass *klass = self->transport->klass;
  const gint64 *timeouts = self->message->options.timeouts;
  FerryHttpTimeout which = self->phase == PHASE_EXCHANGING ? FERRY_HTTP_TIMEOUT_STALL : FERRY_HTTP_TIMEOUT_CONNECT;
  gint64 deadline = ferry_deadline_after (self->last_activity, timeouts[which]);

  if (self->phase == PHASE_CACHE || self->phase == PHASE_PREPARING || self->is_paused || self->reply->tunnel != NULL)
    return FERRY_NEVER;

  if (deadline <= now && self->catch_up_until == 0 && which == FERRY_HTTP_TIMEOUT_STALL && klass->has_news != NULL &&
      klass->has_news (self->transport, &self->exchange))
    self->catch_up_until = ferry_deadline_after (now, MIN (timeouts[which], MAX_CATCH_UP_MS));

  deadline = MAX (deadline, self->catch_up_until);
  if (deadline <= now)
    {
      ferry_http_attempt_note_timeout (self);
      set_done (self, ferry_http_error_new_timeout (self->message->url.origin, which, timeouts[which], ""));
    }

  /* Making the connection notifies nobody, so the stall that may follow is looked for in good time. */
  return MIN (deadline, ferry_deadline_after (now, MAX (timeouts[FERRY_HTTP_TIMEOUT_STALL], 1)));
}

/* An exchange that made no connection has sent nothing, so its upload serves again. */
static gboolean
try_next_proxy (FerryHttpAttempt *self)
{
  if (self->phase != PHASE_CONNECTING || self->route == NULL || self->route[self->route_index] == NULL ||
      self->route[self->route_index + 1] == NULL || g_error_matches (self->error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES))
    return FALSE;

  stop_exchange (self);
  g_clear_error (&self->error);
  self->is_done = FALSE;
  self->phase = PHASE_PREPARING;
  self->route_index++;
  ferry_http_operation_notify (self->operation);
  return TRUE;
}

/* A fault in the body came before whatever ended the exchange. */
static gboolean
is_decoding (FerryHttpAttempt *self)
{
  GError *error = NULL;
  gboolean is_busy = ferry_http_reply_poll (self->reply, &error);

  if (error != NULL)
    {
      g_clear_error (&self->error);
      set_done (self, error);
    }

  return is_busy;
}

/* Returns FALSE if it cannot go on without a permit. */
static gboolean
ask_cache (FerryHttpAttempt *self)
{
  GError *error = NULL;
  FerryHttpTransactionState state = ferry_http_transaction_poll (self->transaction, &error);

  if (state == FERRY_HTTP_TRANSACTION_FORWARD)
    self->phase = PHASE_NEW;
  else if (state == FERRY_HTTP_TRANSACTION_DONE)
    set_done (self, error);

  return state != FERRY_HTTP_TRANSACTION_NEEDS_PERMIT;
}

/* Once the exchange has ended: whether the cache is still storing the reply, or has one to give in its place. */
static gboolean
waits_for_cache (FerryHttpAttempt *self)
{
  FerryHttpReply *reply = self->reply;
  gboolean is_retried = reply->sink == FERRY_HTTP_SINK_DISCARD && reply->head.status >= 400;
  gboolean is_replaceable = (reply->sink == FERRY_HTTP_SINK_NONE && self->exchange.loss == FERRY_HTTP_LOSS_NONE) ||
                            (reply->sink == FERRY_HTTP_SINK_BUFFER && reply->head.status < 300);
  FerryHttpTransactionState state;

  stop_exchange (self);
  state = ferry_http_transaction_end (self->transaction, self->error, !is_retried, is_replaceable);
  if (state != FERRY_HTTP_TRANSACTION_TAKES_OVER)
    return state == FERRY_HTTP_TRANSACTION_PENDING;

  ferry_http_reply_clear (reply, NULL);
  g_clear_pointer (&self->job, ferry_future_give_up);
  g_clear_pointer (&self->route, g_strfreev);
  g_clear_error (&self->error);
  self->route_index = 0;
  self->is_done = self->is_paused = self->exchange.has_stalled = FALSE;
  self->phase = PHASE_CACHE;
  ferry_http_operation_notify (self->operation);
  return TRUE;
}

FerryHttpAttemptState
ferry_http_attempt_poll (FerryHttpAttempt *self,
                         gint64 now,
                         gint64 *deadline,
                         GError **error)
{
  if (atomic_exchange (&self->operation->can_resume, FALSE) && self->is_paused && !self->is_done)
    resume (self, now);
  if (self->phase == PHASE_CACHE && !self->is_paused && !self->is_done && !ask_cache (self))
    return FERRY_HTTP_ATTEMPT_NEEDS_PERMIT;
  if (!self->is_done && !advance (self, now, error))
    return FERRY_HTTP_ATTEMPT_ABORTED;
  if (!self->is_done)
    *deadline = check_timeouts (self, now);
  if (is_decoding (self) || !self->is_done || try_next_proxy (self) || (get_follower (self) != NULL && waits_for_cache (self)))
    return FERRY_HTTP_ATTEMPT_PENDING;

  *error = g_steal_pointer (&self->error);
  return FERRY_HTTP_ATTEMPT_ENDED;
}

gboolean
ferry_http_attempt_holds_response (FerryHttpAttempt *self)
{
  return ferry_http_reply_is_saving (self->reply) || (self->transaction != NULL && ferry_http_transaction_is_invalidating (self->transaction));
}

gboolean
ferry_http_attempt_was_sent (FerryHttpAttempt *self)
{
  return self->phase == PHASE_EXCHANGING && self->exchange.loss != FERRY_HTTP_LOSS_UNPROCESSED;
}

FerryHttpLoss
ferry_http_attempt_get_loss (FerryHttpAttempt *self)
{
  return self->exchange.loss;
}

void
ferry_http_attempt_note_timeout (FerryHttpAttempt *self)
{
  self->exchange.has_stalled = self->phase == PHASE_EXCHANGING && !self->is_paused;
}

gint64
ferry_http_attempt_get_last_activity (FerryHttpAttempt *self)
{
  return self->last_activity;
}
