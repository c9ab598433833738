/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cookies/ferry-http-cookie-table-private.h"

/* The Netscape cookie file, which doc/cookies.md describes. */

/* Returns the cookies that have not expired. Lines that hold none are appended to @rest, unless that is NULL.
 * @damaged, likewise, gets the number of the first of those that is neither blank nor a comment, and must start as 0. */
FerryHttpCookieTable *ferry_http_cookie_file_parse (GBytes *text, GString *rest, gsize *damaged, gint64 now);
GBytes *ferry_http_cookie_file_format (FerryHttpCookieTable *cookies, GString *rest);

/* These two block. A file that is missing is empty. */
GBytes *ferry_http_cookie_file_read (const char *path, GError **error);

/* Replaces the file's text with what @func makes of it, and returns that. No
 * other update comes in between: it waits up to @patience_ms for one to end. */
typedef GBytes *(*FerryHttpEditFunc) (GBytes *text, gpointer data);
GBytes *ferry_http_cookie_file_update (const char *path, FerryHttpEditFunc func, gpointer data, gint64 patience_ms, GError **error);
