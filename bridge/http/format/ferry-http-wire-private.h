/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-head-private.h"
#include "bridge/http/format/ferry-http-url-private.h"

typedef enum
{
  FERRY_HTTP_WIRE_HEAD,
  FERRY_HTTP_WIRE_UNTIL_CLOSE, /* also what follows status 101 */
  FERRY_HTTP_WIRE_SIZED,
  FERRY_HTTP_WIRE_CHUNK_SIZE,
  FERRY_HTTP_WIRE_CHUNK,
  FERRY_HTTP_WIRE_CHUNK_END,
  FERRY_HTTP_WIRE_DONE,
} FerryHttpWireState;

/* Finds the head and the body in the HTTP/1.1 reply to a GET that asks for an upgrade, on a connection
 * that serves for no other. It starts zeroed. */
typedef struct
{
  FerryHttpWireState state;
  GString *line; /* (nullable) */
  guint64 n_left;
} FerryHttpWire;

char *ferry_http_wire_format_request (const FerryHttpUrl *url, const FerryHttpHeaders *headers);

void ferry_http_wire_clear (FerryHttpWire *self);

/* How many of the next @size bytes are of the body, and the step past them. */
gsize ferry_http_wire_count_body (const FerryHttpWire *self, gsize size);
void ferry_http_wire_skip_body (FerryHttpWire *self, gsize size);

/* Where there is no body to count: takes bytes up to the end of a line, and sets *@size to how many. */
gboolean ferry_http_wire_parse (FerryHttpWire *self, FerryHttpHead *head, const guint8 *data, gsize *size, GError **error);
