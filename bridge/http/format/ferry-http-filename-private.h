/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* The name that a Content-Disposition field gives (RFC 6266), or else the last segment of a URL's
 * @path, or else "download". It is one visible file's name, in UTF-8. @disposition may be NULL. */
char *ferry_http_filename_choose (const char *disposition, const char *path);
