/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cache/ferry-http-cache-fields-private.h"
#include "bridge/http/format/ferry-http-head-private.h"

/* What RFC 9111 lets a private cache do. Nothing here does I/O or reads the clock. */

/* A reply's head as a cache keeps it. It starts zeroed. */
typedef struct
{
  guint status;
  const char *version;      /* static */
  FerryHttpHeaders headers; /* as they came, without those that were about the connection */
  gint64 request_time;      /* in microseconds since 1970 */
  gint64 response_time;
} FerryHttpStoredHead;

/* What a stored reply is good for, for one request at one time. */
typedef struct
{
  GTimeSpan age;
  gboolean is_fresh;
  gboolean serves;          /* with no word from the server */
  gboolean serves_on_error; /* by RFC 5861 */
} FerryHttpVerdict;

void ferry_http_stored_head_init (FerryHttpStoredHead *self, const FerryHttpHead *head, gint64 request_time, gint64 response_time);
void ferry_http_stored_head_clear (FerryHttpStoredHead *self);

/* To and from the text of an HTTP/1 head. Clear what they fill in even if they fail. */
GString *ferry_http_stored_head_to_text (const FerryHttpStoredHead *self);
gboolean ferry_http_stored_head_parse (FerryHttpStoredHead *self, const char *text, gsize size);

/* The head of an answer with the bytes from @start to @end of a body of @size. */
gboolean ferry_http_stored_head_present (const FerryHttpStoredHead *self,
                                         GTimeSpan age,
                                         gboolean is_partial,
                                         guint64 start,
                                         guint64 end,
                                         guint64 size,
                                         FerryHttpHead *head);

/* For the reply to a GET that did not say no-store. */
gboolean ferry_http_stored_head_is_storable (const FerryHttpStoredHead *self);
FerryHttpVerdict ferry_http_stored_head_judge (const FerryHttpStoredHead *self, const FerryHttpCacheControl *request, gint64 now);

/* Adds the fields that ask whether @self is still good. Returns FALSE if there are none. */
gboolean ferry_http_stored_head_add_conditions (const FerryHttpStoredHead *self, FerryHttpHeaders *request);

/* Whether @reply names another version of the resource than @self does. */
gboolean ferry_http_stored_head_differs (const FerryHttpStoredHead *self, const FerryHttpStoredHead *reply);

/* Takes over the fields and times of a 304. */
void ferry_http_stored_head_freshen (FerryHttpStoredHead *self, const FerryHttpStoredHead *reply);
