/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-request.h"
#include "bridge/http/ferry-http-response.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_CLIENT (ferry_http_client_get_type ())

FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryHttpClient, ferry_http_client, FERRY, HTTP_CLIENT, GObject)

FERRY_AVAILABLE_IN_ALL
FerryHttpClient   *ferry_http_client_new                (FerryHandle *handle);

FERRY_AVAILABLE_IN_ALL
gboolean           ferry_http_client_set_header         (FerryHttpClient  *self,
                                                         const char       *name,
                                                         const char       *value,
                                                         GError          **error);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_timeout        (FerryHttpClient  *self,
                                                         FerryHttpTimeout  which,
                                                         gint64            ms);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_limits         (FerryHttpClient *self,
                                                         guint            total,
                                                         guint            per_host);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_keep_cookies   (FerryHttpClient *self,
                                                         gboolean         keep);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_allow_http2    (FerryHttpClient *self,
                                                         gboolean         allow);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_ca_file        (FerryHttpClient *self,
                                                         const char      *path);
FERRY_AVAILABLE_IN_0_2
gboolean           ferry_http_client_accept_certificate (FerryHttpClient  *self,
                                                         const char       *host,
                                                         const char       *pem,
                                                         GError          **error);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_certificate    (FerryHttpClient *self,
                                                         const char      *certificate_path,
                                                         const char      *key_path,
                                                         const char      *key_password);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_unix_socket    (FerryHttpClient *self,
                                                         const char      *path);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_proxy          (FerryHttpClient *self,
                                                         const char      *url);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_set_proxy_resolver (FerryHttpClient *self,
                                                         GProxyResolver  *resolver);

FERRY_AVAILABLE_IN_0_2
FerryHttpResponse *ferry_http_client_send               (FerryHttpClient   *self,
                                                         FerryHttpRequest  *request,
                                                         GCancellable      *cancellable,
                                                         GError           **error);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_send_async         (FerryHttpClient     *self,
                                                         FerryHttpRequest    *request,
                                                         GCancellable        *cancellable,
                                                         GAsyncReadyCallback  callback,
                                                         gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
FerryHttpResponse *ferry_http_client_send_finish        (FerryHttpClient  *self,
                                                         GAsyncResult     *result,
                                                         GError          **error);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_open_async         (FerryHttpClient     *self,
                                                         FerryHttpRequest    *request,
                                                         GCancellable        *cancellable,
                                                         GAsyncReadyCallback  callback,
                                                         gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
FerryHttpResponse *ferry_http_client_open_finish        (FerryHttpClient  *self,
                                                         GAsyncResult     *result,
                                                         GError          **error);
FERRY_AVAILABLE_IN_ALL
void               ferry_http_client_download_async     (FerryHttpClient     *self,
                                                         FerryHttpRequest    *request,
                                                         GFile               *target,
                                                         GCancellable        *cancellable,
                                                         GAsyncReadyCallback  callback,
                                                         gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
FerryHttpResponse *ferry_http_client_download_finish    (FerryHttpClient  *self,
                                                         GAsyncResult     *result,
                                                         GError          **error);

G_END_DECLS
