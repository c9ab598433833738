/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cookies/ferry-http-cookie-private.h"

#define FERRY_HTTP_MAX_COOKIES_PER_SITE 180

/* Cookies, at most one for each name, domain and path. It takes no notice of their expiry. */
typedef struct _FerryHttpCookieTable FerryHttpCookieTable;

FerryHttpCookieTable *ferry_http_cookie_table_new (void);
void ferry_http_cookie_table_free (FerryHttpCookieTable *self);

/* These take the one with the name, domain and path of @like. The first returns NULL if there is none. */
FerryHttpCookie *ferry_http_cookie_table_find (FerryHttpCookieTable *self, const FerryHttpCookie *like);
void ferry_http_cookie_table_remove (FerryHttpCookieTable *self, const FerryHttpCookie *like);

/* Both add a reference to @cookie, which gets the place of the one that it replaces. If it
 * replaces none and the table is full, a put first drops another. An insertion never does. */
void ferry_http_cookie_table_put (FerryHttpCookieTable *self, FerryHttpCookie *cookie, gint64 now);
void ferry_http_cookie_table_insert (FerryHttpCookieTable *self, FerryHttpCookie *cookie);

/* Removes the cookies of @domain and of the names below it, or all if it is empty. */
void ferry_http_cookie_table_clear (FerryHttpCookieTable *self, const char *domain);

/* The cookies of @host's site, oldest first, or NULL. They are borrowed until the next change. */
GPtrArray *ferry_http_cookie_table_get_site (FerryHttpCookieTable *self, const char *host);

/* A new array of references: by site, and then oldest first. */
GPtrArray *ferry_http_cookie_table_list (FerryHttpCookieTable *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpCookieTable, ferry_http_cookie_table_free)
