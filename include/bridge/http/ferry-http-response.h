/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-event.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_RESPONSE (ferry_http_response_get_type ())

FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryHttpResponse, ferry_http_response, FERRY, HTTP_RESPONSE, GObject)

FERRY_AVAILABLE_IN_ALL
guint            ferry_http_response_get_status        (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
const char      *ferry_http_response_get_version       (FerryHttpResponse *self);
FERRY_AVAILABLE_IN_ALL
const char      *ferry_http_response_get_url           (FerryHttpResponse *self);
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

G_END_DECLS
