/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-range-private.h"

#include <string.h>

/* A number that is missing is -1. */
typedef struct
{
  gint64 first;
  gint64 last;
  gint64 total;
} Span;

static gint64
read_number (char **at,
             const char *separators)
{
  gint64 number = g_ascii_isdigit (**at) ? g_ascii_strtoll (*at, at, 10) : -1;

  *at += strspn (*at, separators);
  return number;
}

/* Reads "bytes=FIRST-LAST" or "bytes FIRST-LAST/TOTAL". */
static Span
parse_span (const char *value)
{
  Span span = { -1, -1, -1 };
  char *at;

  if (value == NULL || g_ascii_strncasecmp (value, "bytes", 5) != 0)
    return span;

  at = (char *) value + 5 + strspn (value + 5, " =");
  span.first = read_number (&at, " -");
  span.last = read_number (&at, " /");
  span.total = read_number (&at, "");
  return span;
}

gboolean
ferry_http_range_is_whole (const char *content_range)
{
  Span got = parse_span (content_range);

  return got.first == 0 && got.total > 0 && got.last == got.total - 1;
}

gboolean
ferry_http_range_answers (const char *content_range,
                          const char *range)
{
  Span got = parse_span (content_range);
  Span asked = parse_span (range);

  if (ferry_http_range_is_whole (content_range))
    return TRUE;
  if (range == NULL)
    return FALSE;
  if (strchr (range, ',') != NULL || got.first < 0)
    return TRUE;

  /* "-N" asks for the last N bytes. */
  if (asked.first < 0)
    return asked.last < 0 || got.total < 0 || got.first == MAX (got.total - asked.last, 0);

  return got.first == asked.first;
}
