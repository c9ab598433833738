/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-sign-in.h"

/* A bearer token, and its renewal, which runs once for all who wait. All of it is thread-safe. */
typedef struct _FerryHttpBearer FerryHttpBearer;

FerryHttpBearer *ferry_http_bearer_new (void);
void ferry_http_bearer_unref (FerryHttpBearer *self);

void ferry_http_bearer_set_token (FerryHttpBearer *self, const char *token);
void ferry_http_bearer_set_renew_func (FerryHttpBearer *self, FerryHttpRenewFunc func, gpointer data, GDestroyNotify data_free);
gboolean ferry_http_bearer_has_renew_func (FerryHttpBearer *self);

/* The token may be NULL. Its version is never 0, and changes with each renewal, even one that fails. */
char *ferry_http_bearer_dup_token (FerryHttpBearer *self, guint64 *version);

/* Waits until the token is newer than @version, and starts a renewal in @client's scope if that is needed.
 * With no renew function, @asked (if not NULL) emits "needs-token". Returns FALSE with no error if there is no way to renew. */
gboolean ferry_http_bearer_renew (FerryHttpBearer *self, guint64 version, FerryHttpClient *client, FerryHttpSignIn *asked, GError **error);
