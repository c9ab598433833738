/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-headers-private.h"

/* Parsers for the header fields that a cache acts on. Times and spans are in microseconds. */

#define FERRY_HTTP_ABSENT (-1)

/* RFC 9111, section 1.2.2, lets this stand for any longer span. */
#define FERRY_HTTP_MAX_DELTA (((gint64) 1 << 31) * G_TIME_SPAN_SECOND)

/* Ferry's own directives. They come only with only-if-cached, so no server sees them. */
#define FERRY_HTTP_DIRECTIVE_LOOK_AHEAD "ferry-look-ahead"       /* the server can still be asked */
#define FERRY_HTTP_DIRECTIVE_SERVER_FAILED "ferry-server-failed" /* stale-if-error applies */

/* The directives that concern a private cache. A span is FERRY_HTTP_ABSENT unless it is given, and 0 if it is malformed. */
typedef struct
{
  GTimeSpan max_age;
  GTimeSpan max_stale;
  GTimeSpan min_fresh;
  GTimeSpan stale_if_error;
  gboolean no_cache;
  gboolean no_store;
  gboolean must_revalidate;
  gboolean must_understand;
  gboolean only_if_cached;
  gboolean look_ahead;
  gboolean server_failed;
  gboolean is_cacheable; /* public or private */
} FerryHttpCacheControl;

FerryHttpCacheControl ferry_http_parse_cache_control (const FerryHttpHeaders *headers);

/* The members of all the fields called @name, without the blanks around them. A comma in quotes parts nothing. */
char **ferry_http_split_list (const FerryHttpHeaders *headers, const char *name);

/* These two give FERRY_HTTP_ABSENT if the field is missing or malformed. */
GTimeSpan ferry_http_parse_age (const FerryHttpHeaders *headers);
gint64 ferry_http_parse_date (const char *value);
char *ferry_http_format_date (gint64 time);

/* Finds the bytes that a Range field asks of a body of @size. Fails unless that is one run of them. */
gboolean ferry_http_parse_range (const char *value, guint64 size, guint64 *start, guint64 *end);
