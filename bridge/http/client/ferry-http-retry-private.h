/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-message-private.h"
#include "bridge/http/transport/ferry-http-transport-private.h"
#include "bridge/http/format/ferry-http-head-private.h"

/* Whether the network or the server may do better next time. */
gboolean ferry_http_error_is_transient (const GError *error);
gboolean ferry_http_status_is_transient (guint status);

/* The wait that a reply's Retry-After asks for, or 0. */
gint64 ferry_http_retry_get_asked_ms (const FerryHttpHead *head);

/* The milliseconds to wait after @n_retries retries: doubled for each, up to a limit, less a random part. */
gint64 ferry_http_retry_back_off (gint64 first_ms, guint n_retries);

#define FERRY_HTTP_DEFAULT_RECONNECT_MS 3000

/* The pace at which an event stream or a WebSocket connects again. */
typedef struct
{
  gint64 delay_ms;  /* the shortest wait */
  guint n_failures; /* connections in a row that failed, or ended at once */
} FerryHttpReconnection;

void ferry_http_reconnection_note_end (FerryHttpReconnection *self, gint64 opened_at);

/* Awaits the time for the next connection, and at least @asked_ms. */
gboolean ferry_http_reconnection_wait (FerryHttpReconnection *self, gint64 asked_ms, GError **error);

#define FERRY_HTTP_DEFAULT_TOTAL_MS ((gint64) 5 * 60 * 1000)

/* When to send @message again after an error, or after a reply's status. FERRY_NEVER is not to. */
gint64 ferry_http_retry_after_error (const FerryHttpMessage *message, guint n_retries, const GError *error, gboolean was_sent);
gint64 ferry_http_retry_after_status (const FerryHttpMessage *message, guint n_retries, const FerryHttpHead *head);

/* Whether a request that was lost goes out again at once, which is no retry and needs no asking. */
gboolean ferry_http_retry_should_resend (const FerryHttpMessage *message, guint n_resends, FerryHttpLoss loss);
