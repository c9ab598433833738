/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* A number that is missing is -1. */
typedef struct
{
  gint64 first;
  gint64 last;
  gint64 total;
} FerryHttpSpan;

/* Reads "bytes=FIRST-LAST" or "bytes FIRST-LAST/TOTAL". @value may be NULL. */
FerryHttpSpan ferry_http_range_parse (const char *value);

/* Each of the others takes the Content-Range of a 206 reply, which may be NULL. */

gboolean ferry_http_range_is_whole (const char *content_range);

/* Whether it is all there is, or starts where the request's @range does. @range may be NULL.
 * A server may join and reorder several ranges, so any answer to those will do. */
gboolean ferry_http_range_answers (const char *content_range, const char *range);
