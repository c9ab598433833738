/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Reads a date as leniently as RFC 6265 does: its parts may come in any order, and its zone is UTC.
 * Returns Unix time, but at least 1, or 0 for what is no date. */
gint64 ferry_http_date_parse (const char *text);
