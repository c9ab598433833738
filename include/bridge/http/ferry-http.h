/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"
#include "bridge/http/ferry-http-error.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_COUNTER (ferry_http_counter_get_type ())

/**
 * FerryHttpCounter:
 * @FERRY_HTTP_COUNTER_QUEUED: transfers that wait for their turn, or to be retried
 * @FERRY_HTTP_COUNTER_IN_FLIGHT: transfers under way, opened bodies included
 * @FERRY_HTTP_COUNTER_COMPLETED: transfers that have succeeded
 * @FERRY_HTTP_COUNTER_FAILED: transfers that have failed or were cancelled
 *
 * What [func@Ferry.http_get_counter] can count.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_HTTP_COUNTER_QUEUED,
  FERRY_HTTP_COUNTER_IN_FLIGHT,
  FERRY_HTTP_COUNTER_COMPLETED,
  FERRY_HTTP_COUNTER_FAILED,
} FerryHttpCounter;

/* Each future yields a FerryHttpResponse. A NULL client is the runtime's shared one. */
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_http_get              (FerryHandle *handle,
                                          const char  *url) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_http_send             (FerryHandle      *handle,
                                          FerryHttpClient  *client,
                                          FerryHttpRequest *request) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_http_open             (FerryHandle      *handle,
                                          FerryHttpClient  *client,
                                          FerryHttpRequest *request) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_http_download         (FerryHandle      *handle,
                                          FerryHttpClient  *client,
                                          FerryHttpRequest *request,
                                          GFile            *target) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_0_2
guint64      ferry_http_measure_download (GFile        *target,
                                          const char   *url,
                                          gint64       *total,
                                          GCancellable *cancellable);
FERRY_AVAILABLE_IN_0_2
gboolean     ferry_http_discard_download (GFile   *target,
                                          GError **error);

/* @events carries FerryHttpEvents. The future is done when the stream ends, and tells why. */
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_http_listen           (FerryHandle       *handle,
                                          FerryHttpClient   *client,
                                          FerryHttpRequest  *request,
                                          FerryReceiver    **events) G_GNUC_WARN_UNUSED_RESULT;

FERRY_AVAILABLE_IN_ALL
GType        ferry_http_counter_get_type (void);
FERRY_AVAILABLE_IN_ALL
guint64      ferry_http_get_counter      (FerryHandle      *handle,
                                          FerryHttpClient  *client,
                                          FerryHttpCounter  counter);

FERRY_AVAILABLE_IN_0_2
void             ferry_http_set_default_client (FerryHandle     *handle,
                                                FerryHttpClient *client);
FERRY_AVAILABLE_IN_0_2
FerryHttpClient *ferry_http_dup_default_client (FerryHandle     *handle);

G_END_DECLS
