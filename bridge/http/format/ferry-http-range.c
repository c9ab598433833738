/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-range-private.h"

#include <string.h>

static gint64
read_number (char **at,
             const char *separators)
{
  gint64 number = g_ascii_isdigit (**at) ? g_ascii_strtoll (*at, at, 10) : -1;

  *at += strspn (*at, separators);
  return number;
}

FerryHttpSpan
ferry_http_range_parse (const char *value)
{
  FerryHttpSpan span = { -1, -1, -1 };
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
  FerryHttpSpan got = ferry_http_range_parse (content_range);

  return got.first == 0 && got.total > 0 && got.last == got.total - 1;
}

gboolean
ferry_http_range_answers (const char *content_range,
                          const char *range)
{
  FerryHttpSpan got = ferry_http_range_parse (content_range);
  FerryHttpSpan asked = ferry_http_range_parse (range);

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
