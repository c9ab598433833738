/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_COOKIE (ferry_http_cookie_get_type ())

typedef struct _FerryHttpCookie FerryHttpCookie;

FERRY_AVAILABLE_IN_0_2
GType            ferry_http_cookie_get_type             (void);
FERRY_AVAILABLE_IN_0_2
FerryHttpCookie *ferry_http_cookie_ref                  (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
void             ferry_http_cookie_unref                (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
const char      *ferry_http_cookie_get_name             (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
const char      *ferry_http_cookie_get_value            (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
const char      *ferry_http_cookie_get_domain           (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
const char      *ferry_http_cookie_get_path             (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
gint64           ferry_http_cookie_get_expires          (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_http_cookie_is_secure            (FerryHttpCookie *self);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_http_cookie_is_http_only         (FerryHttpCookie *self);

FERRY_AVAILABLE_IN_0_2
void             ferry_http_client_set_cookie_file      (FerryHttpClient *self,
                                                         const char      *path);

/* The first yields a GPtrArray of FerryHttpCookies. */
FERRY_AVAILABLE_IN_0_2
FerryFuture     *ferry_http_list_cookies                (FerryHandle     *handle,
                                                         FerryHttpClient *client) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_0_2
FerryFuture     *ferry_http_clear_cookies               (FerryHandle     *handle,
                                                         FerryHttpClient *client,
                                                         const char      *domain) G_GNUC_WARN_UNUSED_RESULT;

FERRY_AVAILABLE_IN_0_2
void             ferry_http_client_list_cookies_async   (FerryHttpClient     *self,
                                                         GCancellable        *cancellable,
                                                         GAsyncReadyCallback  callback,
                                                         gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
GPtrArray       *ferry_http_client_list_cookies_finish  (FerryHttpClient  *self,
                                                         GAsyncResult     *result,
                                                         GError          **error);
FERRY_AVAILABLE_IN_0_2
void             ferry_http_client_clear_cookies_async  (FerryHttpClient     *self,
                                                         const char          *domain,
                                                         GCancellable        *cancellable,
                                                         GAsyncReadyCallback  callback,
                                                         gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_http_client_clear_cookies_finish (FerryHttpClient  *self,
                                                         GAsyncResult     *result,
                                                         GError          **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpCookie, ferry_http_cookie_unref)

G_END_DECLS
