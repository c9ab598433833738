/* SPDX-License-Identifier: MIT */

/* What a transfer does by the clock: time limits, reports of progress and retries. */

#include "bridge/http/engine/ferry-http-transfer-private.h"

#define REPORT_INTERVAL (30 * G_TIME_SPAN_MILLISECOND)
#define MAX_BACK_OFF_MS 30000

gint64
ferry_http_transfer_get_timeout (FerryHttpTransfer *self,
                                 FerryHttpTimeout which)
{
  gint64 ms = self->options.timeouts[which];

  return ms != FERRY_HTTP_TIMEOUT_UNSET ? ms : self->settings->timeouts[which];
}

static gint64
get_deadline (FerryHttpTransfer *self,
              FerryHttpTimeout which,
              gint64 start)
{
  return ferry_deadline_after (start, ferry_http_transfer_get_timeout (self, which));
}

GError *
ferry_http_transfer_new_timeout_error (FerryHttpTransfer *self,
                                       FerryHttpTimeout which)
{
  static const char *const what[] = {
    [FERRY_HTTP_TIMEOUT_CONNECT] = "no connection was made within the connect timeout",
    [FERRY_HTTP_TIMEOUT_STALL] = "nothing moved within the stall timeout",
    [FERRY_HTTP_TIMEOUT_TOTAL] = "it did not finish within the total timeout",
  };
  gint64 ms = ferry_http_transfer_get_timeout (self, which);
  gboolean is_stuck = which == FERRY_HTTP_TIMEOUT_STALL && self->state == FERRY_HTTP_STATE_QUEUED;

  return g_error_new (G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "The request to %s timed out: %s of %" G_GINT64_FORMAT " ms%s",
                      self->message.url.origin, what[which],
                      ms != FERRY_HTTP_TIMEOUT_UNSET ? ms : FERRY_HTTP_DEFAULT_TOTAL_MS,
                      is_stuck ? ", as opened bodies hold all its slots; release them, or call ferry_http_client_set_limits()" : "");
}

static gint64
get_total_deadline (FerryHttpTransfer *self)
{
  if (self->total_deadline != 0)
    return self->total_deadline;

  if (ferry_http_transfer_get_timeout (self, FERRY_HTTP_TIMEOUT_TOTAL) != FERRY_HTTP_TIMEOUT_UNSET)
    self->total_deadline = get_deadline (self, FERRY_HTTP_TIMEOUT_TOTAL, self->submitted_at);
  else if (self->message.pieces != NULL && self->message.bytes == NULL)
    self->total_deadline = FERRY_NEVER;
  else if (self->state > FERRY_HTTP_STATE_QUEUED)
    self->total_deadline = ferry_deadline_after (self->phase_start, FERRY_HTTP_DEFAULT_TOTAL_MS);
  else
    return FERRY_NEVER;

  return self->total_deadline;
}

/* A queue moves by itself, unless every slot is held by a body that nobody reads. */
static gint64
get_queue_deadline (FerryHttpTransfer *self,
                    gint64 now)
{
  FerryHttpEngine *engine = self->engine;

  if (engine->n_opened < engine->queue.n_taken)
    return MAX (get_deadline (self, FERRY_HTTP_TIMEOUT_STALL, now), now + G_TIME_SPAN_SECOND);

  return get_deadline (self, FERRY_HTTP_TIMEOUT_STALL, MAX (self->phase_start, engine->last_activity));
}

static gint64
get_phase_deadline (FerryHttpTransfer *self,
                    gint64 now,
                    FerryHttpTimeout *which)
{
  *which = FERRY_HTTP_TIMEOUT_STALL;

  if (self->state == FERRY_HTTP_STATE_WAITING)
    return self->phase_start;
  if (self->state == FERRY_HTTP_STATE_QUEUED)
    return get_queue_deadline (self, now);
  if (self->state == FERRY_HTTP_STATE_PREPARING || self->exchange.paused != 0)
    return FERRY_NEVER;
  if (self->exchange.is_connected)
    return get_deadline (self, FERRY_HTTP_TIMEOUT_STALL, self->exchange.last_activity);

  *which = FERRY_HTTP_TIMEOUT_CONNECT;
  return get_deadline (self, FERRY_HTTP_TIMEOUT_CONNECT, self->phase_start);
}

static void
on_alarm (FerryWaiter *waiter)
{
  FerryHttpTransfer *self = FERRY_CONTAINER_OF (waiter, FerryHttpTransfer, alarm.waiter);

  self->alarm_at = 0;
  ferry_http_transfer_poke (self);
}

void
ferry_http_transfer_stop_alarm (FerryHttpTransfer *self)
{
  if (self->alarm_at != 0)
    ferry_timer_stop (&self->alarm);
  self->alarm_at = 0;
}

/* An alarm that is early does no harm, so one is never put back. */
static void
set_alarm (FerryHttpTransfer *self,
           gint64 time)
{
  if (time != FERRY_NEVER && self->alarm_at != 0 && self->alarm_at <= time)
    return;

  ferry_http_transfer_stop_alarm (self);
  if (time == FERRY_NEVER)
    return;

  self->alarm_at = time;
  self->alarm.waiter.func = on_alarm;
  ferry_timer_start (&self->alarm, ferry_worker_get_timers (self->engine->worker), time);
}

gboolean
ferry_http_transfer_keep_time (FerryHttpTransfer *self,
                               gint64 now,
                               GError **error)
{
  FerryHttpTimeout which;
  gint64 total = get_total_deadline (self);
  gint64 next = get_phase_deadline (self, now, &which);

  if (MIN (total, next) <= now)
    {
      g_propagate_error (error, ferry_http_transfer_new_timeout_error (self, total <= now ? FERRY_HTTP_TIMEOUT_TOTAL : which));
      return FALSE;
    }

  /* Making the connection pokes nobody, so the stall that may follow is looked for in good time. */
  if (which == FERRY_HTTP_TIMEOUT_CONNECT)
    next = MIN (next, MAX (get_deadline (self, FERRY_HTTP_TIMEOUT_STALL, now), now + G_TIME_SPAN_MILLISECOND));

  if (self->has_news && now >= self->reported_at + REPORT_INTERVAL)
    {
      ferry_http_progress_report (self->reports, &self->exchange.progress);
      self->reported_at = now;
      self->has_news = FALSE;
    }
  else if (self->has_news)
    next = MIN (next, self->reported_at + REPORT_INTERVAL);

  set_alarm (self, MIN (total, next));
  return TRUE;
}

gboolean
ferry_http_transfer_is_repeatable (FerryHttpTransfer *self)
{
  return self->options.repeatable || ferry_http_message_is_safe (&self->message);
}

static gboolean
is_transient (FerryHttpTransfer *self,
              const GError *error)
{
  guint status = self->exchange.head.status;

  if (error == NULL)
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);

  return g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_DNS) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
}

static gint64
choose_back_off (FerryHttpTransfer *self)
{
  gint64 first = self->options.first_retry_delay;
  gint64 ms = first >= MAX_BACK_OFF_MS ? first : MIN (first << MIN (self->n_retries, 16), MAX_BACK_OFF_MS);

  return ms - (gint64) g_random_double_range (0, (double) ms / 2);
}

gint64
ferry_http_transfer_plan_retry (FerryHttpTransfer *self,
                                const GError *error)
{
  curl_off_t asked_seconds = 0;
  gint64 asked_ms;
  gint64 time;

  if (self->n_retries >= self->options.retries || self->message.has_stream || !is_transient (self, error) ||
      (self->exchange.is_connected && !ferry_http_transfer_is_repeatable (self)))
    return FERRY_NEVER;

  if (error == NULL)
    curl_easy_getinfo (self->exchange.easy, CURLINFO_RETRY_AFTER, &asked_seconds);
  asked_ms = CLAMP (asked_seconds, 0, G_MAXINT) * 1000;

  /* An upload has no total timeout by default, but a server may not hold it back for days. */
  if (asked_ms > FERRY_HTTP_DEFAULT_TOTAL_MS &&
      ferry_http_transfer_get_timeout (self, FERRY_HTTP_TIMEOUT_TOTAL) == FERRY_HTTP_TIMEOUT_UNSET)
    return FERRY_NEVER;

  time = ferry_deadline_after (g_get_monotonic_time (), choose_back_off (self));
  time = MAX (time, ferry_deadline_after (g_get_monotonic_time (), asked_ms));
  return time < get_total_deadline (self) ? time : FERRY_NEVER;
}
