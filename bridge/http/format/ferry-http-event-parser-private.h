/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-event.h"

/* Parses text/event-stream as the WHATWG HTML standard says. The events do not
 * depend on how the input is cut into pieces. */
typedef struct _FerryHttpEventParser FerryHttpEventParser;

FerryHttpEventParser *ferry_http_event_parser_new (gsize max_event_size);
void ferry_http_event_parser_free (FerryHttpEventParser *self);

/* Advances @data and @size to the end of the next event, or of the input if it returns NULL
 * with no error. After an error the parser is good only for freeing. */
FerryHttpEvent *ferry_http_event_parser_feed (FerryHttpEventParser *self,
                                              const char **data,
                                              gsize *size,
                                              GError **error);

/* What holds for a new connection, whether or not an event has carried it: NULL and -1 until the
 * stream says. An id counts from the blank line that follows it. */
const char *ferry_http_event_parser_get_last_id (FerryHttpEventParser *self);
gint64 ferry_http_event_parser_get_retry (FerryHttpEventParser *self);

/* Takes the strings. */
FerryHttpEvent *ferry_http_event_new (char *name, char *data, char *id, gint64 retry);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpEventParser, ferry_http_event_parser_free)
