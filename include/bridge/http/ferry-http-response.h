/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-event.h"
#include "bridge/http/ferry-http-request.h"

/* clang-format off */
G_BEGIN_DECLS

/**
 * FerryHttpSource:
 * @FERRY_HTTP_SOURCE_SERVER: not the cache
 * @FERRY_HTTP_SOURCE_CACHE: the cache, where it was fresh; also the status 504 of `only-if-cached`
 * @FERRY_HTTP_SOURCE_CACHE_VALIDATED: the cache, once the server had said that it is still good
 * @FERRY_HTTP_SOURCE_CACHE_STALE: the cache, because of `max-stale` or `stale-if-error`
 *
 * Where a response came from.
 *
 * Since: 0.2
 */
typedef enum
{
  FERRY_HTTP_SOURCE_SERVER,
  FERRY_HTTP_SOURCE_CACHE,
  FERRY_HTTP_SOURCE_CACHE_VALIDATED,
  FERRY_HTTP_SOURCE_CACHE_STALE,
} FerryHttpSource;

#define FERRY_TYPE_HTTP_SOURCE (ferry_http_source_get_type ())
#define FERRY_TYPE_HTTP_RESPONSE (ferry_http_response_get_type ())

FERRY_AVAILABLE_IN_0_2
GType ferry_http_source_get_type (void) G_GNUC_CONST;

FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryHttpResponse, ferry_http_response, FERRY, HTTP_RESPONSE, GObject)

FERRY_AVAILABLE_IN_ALL
guint            ferry_http_response_get_status        (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
const char      *ferry_http_response_get_version       (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
const char      *ferry_http_response_get_url           (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_0_2
FerryHttpSource  ferry_http_response_get_source        (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
const char      *ferry_http_response_get_header        (FerryHttpResponse *self,
                                                        const char        *name);
FERRY_AVAILABLE_IN_ALL
char           **ferry_http_response_dup_header_values (FerryHttpResponse *self,
                                                        const char        *name);
FERRY_AVAILABLE_IN_ALL
char           **ferry_http_response_dup_header_names  (FerryHttpResponse *self);

FERRY_AVAILABLE_IN_ALL
GBytes          *ferry_http_response_get_body          (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
char            *ferry_http_response_dup_text          (FerryHttpResponse  *self,
                                                        GError            **error);

FERRY_AVAILABLE_IN_ALL
GInputStream    *ferry_http_response_get_stream        (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
GBytes          *ferry_http_response_read              (FerryHttpResponse  *self,
                                                        GError            **error);
FERRY_AVAILABLE_IN_ALL
void             ferry_http_response_read_async        (FerryHttpResponse   *self,
                                                        GCancellable        *cancellable,
                                                        GAsyncReadyCallback  callback,
                                                        gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
GBytes          *ferry_http_response_read_finish       (FerryHttpResponse  *self,
                                                        GAsyncResult       *result,
                                                        GError            **error);

FERRY_AVAILABLE_IN_ALL
FerryHttpEvent  *ferry_http_response_read_event        (FerryHttpResponse  *self,
                                                        GError            **error);
FERRY_AVAILABLE_IN_ALL
void             ferry_http_response_read_event_async  (FerryHttpResponse   *self,
                                                        GCancellable        *cancellable,
                                                        GAsyncReadyCallback  callback,
                                                        gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
FerryHttpEvent  *ferry_http_response_read_event_finish (FerryHttpResponse  *self,
                                                        GAsyncResult       *result,
                                                        GError            **error);

FERRY_AVAILABLE_IN_0_2
const char      *ferry_http_response_get_raw_header    (FerryHttpResponse *self,
                                                        const char        *name);
FERRY_AVAILABLE_IN_0_2
char            *ferry_http_response_dup_link          (FerryHttpResponse *self,
                                                        const char        *relation);
FERRY_AVAILABLE_IN_0_2
char            *ferry_http_response_dup_filename      (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_http_response_is_encoded        (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_0_2
char            *ferry_http_response_dup_last_event_id (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_0_2
gint64           ferry_http_response_get_event_retry   (FerryHttpResponse *self);

FERRY_AVAILABLE_IN_0_2
FerryHttpResponse *ferry_http_response_new (FerryHttpRequest  *request,
                                            guint              status,
                                            const char *const *headers,
                                            GBytes            *body);

FERRY_AVAILABLE_IN_0_2
gboolean           ferry_http_response_check_status (FerryHttpResponse  *self,
                                                     GError            **error);

G_END_DECLS
