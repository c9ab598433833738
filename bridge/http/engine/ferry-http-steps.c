/* SPDX-License-Identifier: MIT */

/* The steps that take a transfer from one FerryHttpState to the next, on the I/O worker. */

#include "bridge/http/engine/ferry-http-transfer-private.h"

#include "bridge/http/ferry-http-error-private.h"
#include "bridge/http/ferry-http-response-private.h"
#include "runtime/ferry-error.h"

static _Atomic guint64 *
get_counter (FerryHttpTransfer *self)
{
  return &self->engine->counters[self->state <= FERRY_HTTP_STATE_QUEUED ? FERRY_HTTP_COUNTER_QUEUED
                                                                        : FERRY_HTTP_COUNTER_IN_FLIGHT];
}

static void
set_state (FerryHttpTransfer *self,
           FerryHttpState state,
           gint64 phase_start)
{
  _Atomic guint64 *counter = get_counter (self);

  self->state = state;
  self->phase_start = phase_start;
  if (counter != get_counter (self))
    {
      atomic_fetch_add (get_counter (self), 1);
      atomic_fetch_sub (counter, 1);
    }
}

/* Undoes all that the transfer has done since it entered the queue. */
static void
unwind (FerryHttpTransfer *self)
{
  ferry_http_exchange_clear (self);
  g_clear_pointer (&self->job, ferry_future_give_up);
  g_clear_pointer (&self->upload, ferry_http_upload_unref);
  g_clear_pointer (&self->route, g_strfreev);
  self->route_index = 0;
  ferry_http_engine_leave_queue (self->engine, self);
}

/* Takes @response or @error. An opened body ends with neither. */
static void
end (FerryHttpTransfer *self,
     FerryHttpResponse *response,
     GError *error)
{
  FerryHttpPipe *pipe = g_steal_pointer (&self->exchange.pipe);

  if (self->has_news)
    ferry_http_progress_report (self->reports, &self->exchange.progress);

  if (self->mode == FERRY_HTTP_MODE_OPEN && self->opening == NULL)
    self->engine->n_opened--;

  unwind (self);
  ferry_http_transfer_stop_alarm (self);
  atomic_fetch_sub (get_counter (self), 1);
  ferry_http_engine_retire (self->engine, self);

  self->exchange.pipe = pipe;
  ferry_http_transfer_finish (self, response, error);
}

void
ferry_http_transfer_abort (FerryHttpTransfer *self,
                           GError *error)
{
  end (self, NULL, error);
}

static void
start_again (FerryHttpTransfer *self,
             gint64 time)
{
  unwind (self);
  self->has_news = FALSE;
  set_state (self, FERRY_HTTP_STATE_WAITING, time);
  ferry_http_transfer_poke (self);
}

static FerryHttpResponse *
new_response (FerryHttpTransfer *self,
              GBytes *body,
              FerryHttpStream *stream)
{
  return ferry_http_response_new (&self->exchange.head, self->message.url.text, body, stream,
                                  self->options.max_event_size);
}

static void
hand_over_stream (FerryHttpTransfer *self)
{
  FerryHttpExchange *exchange = &self->exchange;
  FerryHttpStream *stream;

  if (self->opening == NULL)
    return;

  self->total_deadline = FERRY_NEVER;
  self->engine->n_opened += self->mode == FERRY_HTTP_MODE_OPEN;
  stream = ferry_http_stream_new (ferry_http_pipe_ref (exchange->pipe), g_steal_pointer (&exchange->decoder), self->future);
  ferry_future_finish (g_steal_pointer (&self->opening), new_response (self, NULL, stream), NULL);
}

/* For an exchange that has sent nothing, so that its upload serves again. */
static void
connect_again (FerryHttpTransfer *self)
{
  ferry_http_exchange_clear (self);
  set_state (self, FERRY_HTTP_STATE_PREPARING, 0);
  ferry_http_transfer_poke (self);
}

static gboolean
try_next_proxy (FerryHttpTransfer *self,
                const GError *error)
{
  if (self->state != FERRY_HTTP_STATE_EXCHANGING || self->exchange.is_connected ||
      self->route == NULL || self->route[self->route_index] == NULL || self->route[self->route_index + 1] == NULL ||
      g_error_matches (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES))
    return FALSE;

  connect_again (self);
  self->route_index++;
  return TRUE;
}

/* Takes @error. */
static void
fail_or_retry (FerryHttpTransfer *self,
               GError *error)
{
  gint64 retry_at;

  if (try_next_proxy (self, error))
    {
      g_error_free (error);
      return;
    }

  retry_at = ferry_http_transfer_plan_retry (self, error);
  if (retry_at == FERRY_NEVER)
    {
      end (self, NULL, error);
      return;
    }

  g_error_free (error);
  self->n_retries++;
  start_again (self, retry_at);
}

/* Takes @error. */
static void
conclude_buffered (FerryHttpTransfer *self,
                   GError *error)
{
  FerryHttpExchange *exchange = &self->exchange;

  if (error == NULL && exchange->decoder != NULL)
    ferry_http_decoder_finish (exchange->decoder, &error);

  /* The status says more than a fault in its body: a server that refuses an upload often just hangs up. */
  if (exchange->head.status >= 400 && self->options.check_status)
    {
      FerryHttpResponse *response = new_response (self, ferry_http_buffer_steal (&exchange->buffer), NULL);

      g_clear_error (&error);
      end (self, NULL, ferry_http_error_new_status (response, self->message.url.origin));
    }
  else if (error != NULL)
    fail_or_retry (self, error);
  else
    end (self, new_response (self, ferry_http_buffer_steal (&exchange->buffer), NULL), NULL);
}

static void
follow_redirect (FerryHttpTransfer *self)
{
  g_autofree char *location = g_strdup (ferry_http_headers_get (&self->exchange.head.headers, "Location"));
  guint status = self->exchange.head.status;
  GError *error = NULL;

  /* First, since the easy handle refers to the URL and the body that are about to go. */
  start_again (self, 0);
  if (!ferry_http_message_follow (&self->message, status, location, &error))
    end (self, NULL, error);
}

/* Decides what follows an attempt. Takes @error, which is NULL if the whole reply has come. */
static void
conclude (FerryHttpTransfer *self,
          GError *error)
{
  FerryHttpExchange *exchange = &self->exchange;

  switch (exchange->fate)
    {
    case FERRY_HTTP_FATE_BUFFER:
      conclude_buffered (self, error);
      break;

    case FERRY_HTTP_FATE_STREAM:
      hand_over_stream (self);
      end (self, NULL, error);
      break;

    case FERRY_HTTP_FATE_REDIRECT:
      g_clear_error (&error);
      follow_redirect (self);
      break;

    case FERRY_HTTP_FATE_RETRY:
      g_clear_error (&error);
      self->n_retries++;
      start_again (self, exchange->retry_at);
      break;

    default:
      fail_or_retry (self, error);
      break;
    }
}

void
ferry_http_transfer_exchange_done (gpointer transfer,
                                   CURLcode code)
{
  FerryHttpTransfer *self = transfer;
  GError *error = g_steal_pointer (&self->exchange.error);

  if (self->exchange.was_withheld)
    {
      self->needs_new_connection = TRUE;
      connect_again (self);
      return;
    }

  /* libcurl takes a head that was cut short for a whole reply. */
  if (code == CURLE_OK && self->exchange.fate == FERRY_HTTP_FATE_UNDECIDED)
    code = CURLE_PARTIAL_FILE;
  if (error == NULL && code != CURLE_OK)
    error = ferry_http_exchange_new_error (self, code);

  self->exchange.is_complete = error == NULL;
  conclude (self, error);
}

/* Collects the job's outcome, if it has one. */
static gboolean
check_job (FerryHttpTransfer *self,
           GError **error)
{
  g_autoptr (FerryFuture) job = NULL;
  g_autoptr (GError) failure = NULL;
  gpointer value;

  if (self->job == NULL || !ferry_future_is_done (self->job))
    return TRUE;

  job = g_steal_pointer (&self->job);
  value = ferry_future_take (job, &failure);
  if (failure != NULL)
    {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }

  if (self->state == FERRY_HTTP_STATE_ROUTING)
    {
      self->route = value;
      ferry_http_route_remember (self->settings, &self->message.url, self->route);
    }

  return TRUE;
}

static void
find_route (FerryHttpTransfer *self)
{
  if (!ferry_http_route_find (self->settings, &self->engine->proxy_variables, &self->message.url, &self->route))
    ferry_http_transfer_spawn_job (self, ferry_http_route_query_run,
                                   ferry_http_route_query_new (self->settings, &self->message.url),
                                   ferry_http_route_query_free, (GDestroyNotify) g_strfreev);
}

static void
prepare_upload (FerryHttpTransfer *self)
{
  if (self->message.pieces == NULL || self->message.bytes != NULL)
    return;

  self->upload = ferry_http_upload_new (self->message.pieces, ferry_http_transfer_resume, self->future);
  ferry_http_transfer_spawn_job (self, ferry_http_upload_run, self->upload, (GDestroyNotify) ferry_http_upload_unref, NULL);
}

static void
tend_exchange (FerryHttpTransfer *self)
{
  FerryHttpExchange *exchange = &self->exchange;

  if (atomic_exchange (&self->can_resume, FALSE))
    ferry_http_exchange_resume (self);

  if (exchange->fate == FERRY_HTTP_FATE_STREAM)
    {
      hand_over_stream (self);
      exchange->needs_flush = FALSE;
      ferry_http_pipe_flush (exchange->pipe);
    }
}

/* Goes through as many states as it can. */
static gboolean
step (FerryHttpTransfer *self,
      gint64 now,
      GError **error)
{
  if (self->state == FERRY_HTTP_STATE_EXCHANGING)
    tend_exchange (self);

  if (self->state == FERRY_HTTP_STATE_WAITING && now >= self->phase_start)
    {
      set_state (self, FERRY_HTTP_STATE_QUEUED, now);
      ferry_http_queue_enter (&self->engine->queue, &self->ticket, self->message.url.origin);
    }

  if (self->state == FERRY_HTTP_STATE_QUEUED && !ferry_http_ticket_is_waiting (&self->ticket))
    {
      set_state (self, FERRY_HTTP_STATE_ROUTING, now);
      find_route (self);
    }

  if (!check_job (self, error))
    return FALSE;

  if (self->state == FERRY_HTTP_STATE_ROUTING && self->job == NULL)
    {
      set_state (self, FERRY_HTTP_STATE_PREPARING, now);
      prepare_upload (self);
    }

  if (self->state == FERRY_HTTP_STATE_PREPARING && (self->upload == NULL || atomic_load (&self->upload->is_ready)))
    {
      set_state (self, FERRY_HTTP_STATE_EXCHANGING, now);
      return ferry_http_exchange_start (self, error);
    }

  return TRUE;
}

void
ferry_http_transfer_advance (FerryHttpTransfer *self)
{
  gint64 now = g_get_monotonic_time ();
  GError *error = NULL;

  if (ferry_future_is_cancelled (self->future))
    end (self, NULL, ferry_future_new_cancelled_error (self->future));
  else if (!step (self, now, &error))
    end (self, NULL, error);
  else if (self->exchange.error != NULL)
    conclude (self, g_steal_pointer (&self->exchange.error));
  else if (!ferry_http_transfer_keep_time (self, now, &error))
    conclude (self, error);
}
