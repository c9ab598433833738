/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_SIGN_IN (ferry_http_sign_in_get_type ())

FERRY_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (FerryHttpSignIn, ferry_http_sign_in, FERRY, HTTP_SIGN_IN, GObject)

/**
 * FerryHttpRenewFunc:
 * @client: the client whose request needs the token; what is sent on it from here is not signed in
 * @data: (closure): what the function was set with
 * @error: return location for an error
 *
 * Gets a new bearer token. It runs as a job in the client's scope, so it may block.
 *
 * Returns: (transfer full): the token, or `NULL` with @error set
 * Since: 0.2
 */
typedef char *(*FerryHttpRenewFunc) (FerryHttpClient  *client,
                                     gpointer          data,
                                     GError          **error);

FERRY_AVAILABLE_IN_0_2
FerryHttpSignIn *ferry_http_sign_in_new            (const char          *account);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_http_sign_in_add_origin     (FerryHttpSignIn     *self,
                                                    const char          *url,
                                                    GError             **error);
FERRY_AVAILABLE_IN_0_2
void             ferry_http_sign_in_set_token      (FerryHttpSignIn     *self,
                                                    const char          *token);
FERRY_AVAILABLE_IN_0_2
char            *ferry_http_sign_in_dup_token      (FerryHttpSignIn     *self);
FERRY_AVAILABLE_IN_0_2
void             ferry_http_sign_in_set_renew_func (FerryHttpSignIn     *self,
                                                    FerryHttpRenewFunc   func,
                                                    gpointer             data,
                                                    GDestroyNotify       data_free);
FERRY_AVAILABLE_IN_0_2
void             ferry_http_sign_in_set_password   (FerryHttpSignIn     *self,
                                                    const char          *password);

FERRY_AVAILABLE_IN_0_2
guint            ferry_http_client_add_sign_in     (FerryHttpClient     *self,
                                                    FerryHttpSignIn     *sign_in);

G_END_DECLS
