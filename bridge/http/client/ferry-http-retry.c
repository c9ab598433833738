/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-retry-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/task/ferry-task.h"
#include "runtime/time/ferry-time.h"

#define MAX_BACK_OFF_MS 30000
#define MAX_RESENDS 20

gint64
ferry_http_retry_back_off (gint64 first_ms,
                           guint n_retries)
{
  gint64 ms = first_ms >= MAX_BACK_OFF_MS ? first_ms : MIN (first_ms << MIN (n_retries, 16), MAX_BACK_OFF_MS);

  return ms - (gint64) g_random_double_range (0, (double) ms / 2);
}

gboolean
ferry_http_error_is_transient (const GError *error)
{
  return g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_DNS) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
}

gboolean
ferry_http_status_is_transient (guint status)
{
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

gint64
ferry_http_retry_get_asked_ms (const FerryHttpHead *head)
{
  return CLAMP (head->retry_after, 0, G_MAXINT) * 1000;
}

void
ferry_http_reconnection_note_end (FerryHttpReconnection *self,
                                  gint64 opened_at)
{
  if (g_get_monotonic_time () - opened_at > G_TIME_SPAN_SECOND)
    self->n_failures = 0;
}

gboolean
ferry_http_reconnection_wait (FerryHttpReconnection *self,
                              gint64 asked_ms,
                              GError **error)
{
  gint64 back_off_ms = ferry_http_retry_back_off (MAX (self->delay_ms, 1), self->n_failures++);

  return ferry_await (ferry_sleep (NULL, MAX (MAX (self->delay_ms, asked_ms), back_off_ms)), error) != NULL;
}

static gint64
plan (const FerryHttpMessage *message,
      guint n_retries,
      gboolean was_sent,
      gint64 asked_ms)
{
  gint64 ms = ferry_http_retry_back_off (message->options.first_retry_delay, n_retries);

  if (n_retries >= message->options.retries || message->has_stream || (was_sent && !ferry_http_message_is_repeatable (message)))
    return FERRY_NEVER;

  return ferry_deadline_after (g_get_monotonic_time (), MAX (ms, asked_ms));
}

gint64
ferry_http_retry_after_error (const FerryHttpMessage *message,
                              guint n_retries,
                              const GError *error,
                              gboolean was_sent)
{
  return ferry_http_error_is_transient (error) ? plan (message, n_retries, was_sent, 0) : FERRY_NEVER;
}

gint64
ferry_http_retry_after_status (const FerryHttpMessage *message,
                               guint n_retries,
                               const FerryHttpHead *head)
{
  gint64 asked_ms = ferry_http_retry_get_asked_ms (head);

  /* The cache would only say the same again. */
  if (head->source != FERRY_HTTP_SOURCE_SERVER)
    return FERRY_NEVER;

  /* An upload has no total timeout by default, but a server may not hold it back for days. */
  if (asked_ms > FERRY_HTTP_DEFAULT_TOTAL_MS && message->options.timeouts[FERRY_HTTP_TIMEOUT_TOTAL] == FERRY_HTTP_TIMEOUT_UNSET)
    return FERRY_NEVER;

  return ferry_http_status_is_transient (head->status) ? plan (message, n_retries, TRUE, asked_ms) : FERRY_NEVER;
}

gboolean
ferry_http_retry_should_resend (const FerryHttpMessage *message,
                                guint n_resends,
                                FerryHttpLoss loss)
{
  return n_resends < MAX_RESENDS && !message->has_stream &&
         (loss == FERRY_HTTP_LOSS_UNPROCESSED || (loss == FERRY_HTTP_LOSS_UNANSWERED && ferry_http_message_is_repeatable (message)));
}
