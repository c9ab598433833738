/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_REQUEST (ferry_http_request_get_type ())
#define FERRY_TYPE_HTTP_TIMEOUT (ferry_http_timeout_get_type ())

FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryHttpRequest, ferry_http_request, FERRY, HTTP_REQUEST, GObject)

/**
 * FerryHttpTimeout:
 * @FERRY_HTTP_TIMEOUT_CONNECT: for the look-ups, the connection and its handshake; 30 s by default
 * @FERRY_HTTP_TIMEOUT_STALL: for a connection on which no byte moves, unless it is the reader
 *   who holds it up; 60 s by default
 * @FERRY_HTTP_TIMEOUT_TOTAL: from the call to the whole reply, redirects and retries included,
 *   or to the headers if the body is opened or downloaded. By default it is 5 minutes from
 *   leaving the queue, and there is none for an upload from a stream or file.
 *
 * The time limits of a transfer.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_HTTP_TIMEOUT_CONNECT,
  FERRY_HTTP_TIMEOUT_STALL,
  FERRY_HTTP_TIMEOUT_TOTAL,
} FerryHttpTimeout;

/**
 * FerryHttpProgressFunc:
 * @sent: bytes of the request's body that have been sent
 * @send_total: the size of that body, or -1 if it is unknown
 * @received: bytes of the reply's body that have arrived, before decompression
 * @receive_total: the size of that body, or -1 if it is unknown
 * @data: (closure): the data that was given with the function
 *
 * Hears at home how far a transfer has come.
 *
 * Since: 0.1
 */
typedef void (*FerryHttpProgressFunc) (gint64   sent,
                                       gint64   send_total,
                                       gint64   received,
                                       gint64   receive_total,
                                       gpointer data);

FERRY_AVAILABLE_IN_ALL
GType             ferry_http_timeout_get_type             (void);

FERRY_AVAILABLE_IN_ALL
FerryHttpRequest *ferry_http_request_new                  (const char *method,
                                                           const char *url);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_add_query            (FerryHttpRequest *self,
                                                           const char       *name,
                                                           const char       *value);

FERRY_AVAILABLE_IN_ALL
gboolean          ferry_http_request_set_header           (FerryHttpRequest  *self,
                                                           const char        *name,
                                                           const char        *value,
                                                           GError           **error);
FERRY_AVAILABLE_IN_ALL
gboolean          ferry_http_request_add_header           (FerryHttpRequest  *self,
                                                           const char        *name,
                                                           const char        *value,
                                                           GError           **error);
FERRY_AVAILABLE_IN_ALL
gboolean          ferry_http_request_set_basic_auth       (FerryHttpRequest  *self,
                                                           const char        *user,
                                                           const char        *password,
                                                           GError           **error);
FERRY_AVAILABLE_IN_ALL
gboolean          ferry_http_request_set_bearer_auth      (FerryHttpRequest  *self,
                                                           const char        *token,
                                                           GError           **error);

FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_body             (FerryHttpRequest *self,
                                                           const char       *content_type,
                                                           GBytes           *body);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_body_file        (FerryHttpRequest *self,
                                                           const char       *content_type,
                                                           GFile            *file);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_body_stream      (FerryHttpRequest *self,
                                                           const char       *content_type,
                                                           GInputStream     *stream,
                                                           gint64            size);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_add_form_field       (FerryHttpRequest *self,
                                                           const char       *name,
                                                           const char       *value);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_add_form_bytes       (FerryHttpRequest *self,
                                                           const char       *name,
                                                           const char       *filename,
                                                           const char       *content_type,
                                                           GBytes           *bytes);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_add_form_file        (FerryHttpRequest *self,
                                                           const char       *name,
                                                           const char       *content_type,
                                                           GFile            *file);

FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_timeout          (FerryHttpRequest *self,
                                                           FerryHttpTimeout  which,
                                                           gint64            ms);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_retries          (FerryHttpRequest *self,
                                                           guint             retries,
                                                           gint64            first_delay_ms);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_repeatable       (FerryHttpRequest *self,
                                                           gboolean          repeatable);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_follow_redirects (FerryHttpRequest *self,
                                                           gboolean          follow);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_check_status     (FerryHttpRequest *self,
                                                           gboolean          check);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_max_body_size    (FerryHttpRequest *self,
                                                           gsize             size);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_max_event_size   (FerryHttpRequest *self,
                                                           gsize             size);
FERRY_AVAILABLE_IN_ALL
void              ferry_http_request_set_progress_func    (FerryHttpRequest      *self,
                                                           FerryHttpProgressFunc  func,
                                                           gpointer               data,
                                                           GDestroyNotify         data_free);

FERRY_AVAILABLE_IN_0_2
void              ferry_http_request_set_max_download_size (FerryHttpRequest *self,
                                                            guint64           size);
FERRY_AVAILABLE_IN_0_2
void              ferry_http_request_set_resume           (FerryHttpRequest *self,
                                                           gboolean          resume);
FERRY_AVAILABLE_IN_0_2
void              ferry_http_request_set_reconnect        (FerryHttpRequest *self,
                                                           gboolean          reconnect);

FERRY_AVAILABLE_IN_0_2
void              ferry_http_request_set_priority          (FerryHttpRequest *self,
                                                            int               priority);

FERRY_AVAILABLE_IN_0_2
const char       *ferry_http_request_get_method            (FerryHttpRequest  *self);
FERRY_AVAILABLE_IN_0_2
const char       *ferry_http_request_get_url               (FerryHttpRequest  *self);
FERRY_AVAILABLE_IN_0_2
const char       *ferry_http_request_get_header            (FerryHttpRequest  *self,
                                                            const char        *name);
FERRY_AVAILABLE_IN_0_2
char            **ferry_http_request_dup_header_names      (FerryHttpRequest  *self);
FERRY_AVAILABLE_IN_0_2
char            **ferry_http_request_dup_header_values     (FerryHttpRequest  *self,
                                                            const char        *name);
FERRY_AVAILABLE_IN_0_2
GBytes           *ferry_http_request_dup_body              (FerryHttpRequest  *self,
                                                            char             **content_type,
                                                            GError           **error);

G_END_DECLS
