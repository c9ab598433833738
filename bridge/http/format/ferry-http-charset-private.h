/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Converts text to UTF-8, with no byte order mark. A @label of the WHATWG Encoding Standard means what
 * it does there, and yields to a mark. Any other is iconv's, and NULL is UTF-8. Fails with a G_CONVERT_ERROR. */
char *ferry_http_charset_convert (const char *label, const char *data, gsize size, GError **error);
