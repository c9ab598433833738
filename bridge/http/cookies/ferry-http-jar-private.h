/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cookies/ferry-http-cookie-private.h"
#include "bridge/http/format/ferry-http-headers-private.h"

/* A client's cookies, and their file if they have one. Any thread may call it, and none of it touches the disk. */
typedef struct _FerryHttpJar FerryHttpJar;

/* @path is absolute, or NULL. */
FerryHttpJar *ferry_http_jar_new (const char *path);
FerryHttpJar *ferry_http_jar_ref (FerryHttpJar *self);
void ferry_http_jar_unref (FerryHttpJar *self);
const char *ferry_http_jar_get_path (FerryHttpJar *self);

/* The value for a Cookie field, or NULL. */
char *ferry_http_jar_dup_field (FerryHttpJar *self, const FerryHttpCookieTarget *target);

/* Takes the Set-Cookie fields among @headers, and returns whether the file must change. */
gboolean ferry_http_jar_receive (FerryHttpJar *self, const FerryHttpHeaders *headers, const FerryHttpCookieTarget *source);

/* As ferry_http_cookie_table_list() and ferry_http_cookie_table_clear(). */
GPtrArray *ferry_http_jar_list (FerryHttpJar *self);
void ferry_http_jar_clear (FerryHttpJar *self, const char *domain);

/* Has a chore of @scope's runtime write the changes so far, and read those of others. The future
 * is in no scope, and cancelling it does nothing. It is NULL if there is no file. */
FerryFuture *ferry_http_jar_sync (FerryHttpJar *self, FerryHandle *scope);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpJar, ferry_http_jar_unref)
