/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-response.h"
#include "bridge/http/format/ferry-http-headers-private.h"

/* For all the heads and trailers of one reply. It is below libcurl's own limit, where it has one. */
#define FERRY_HTTP_MAX_HEAD_SIZE ((gsize) 256 * 1024)

/* A reply's status line and fields, and the parser that fills them in. It starts zeroed. */
typedef struct
{
  guint status;        /* 0 before the status line */
  const char *version; /* static */
  FerryHttpHeaders headers;
  FerryHttpHeaders raw; /* as they came; empty if that is the same */
  gint64 retry_after;   /* in seconds, or 0; the transport sets it */
  FerryHttpSource source;
  gboolean complete;
  gsize size;
} FerryHttpHead;

/* Takes one line, with or without its ending. Interim replies and trailers are skipped,
 * and so is a line that is no field. A value that is not UTF-8 is read as ISO-8859-1, as browsers do. */
gboolean ferry_http_head_parse_line (FerryHttpHead *self, const char *line, gsize length, GError **error);

void ferry_http_head_clear (FerryHttpHead *self);

static inline const FerryHttpHeaders *
ferry_http_head_get_raw_headers (const FerryHttpHead *self)
{
  return self->raw.text != NULL ? &self->raw : &self->headers;
}

/* The bytes of the first field called @name, or NULL. */
const char *ferry_http_head_get_raw (const FerryHttpHead *self, const char *name);

/* The size of the body as it is sent, or -1 if the head does not say. */
gint64 ferry_http_head_get_body_size (const FerryHttpHead *self, const char *method);
