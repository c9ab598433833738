/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-headers-private.h"

/* For all the heads and trailers of one reply. It is below libcurl's own limit, where it has one. */
#define FERRY_HTTP_MAX_HEAD_SIZE ((gsize) 256 * 1024)

/* A reply's status line and fields, and the parser that fills them in. It starts zeroed. */
typedef struct
{
  guint status;        /* 0 before the status line */
  const char *version; /* static */
  FerryHttpHeaders headers;
  gint64 retry_after; /* in seconds, or 0; the transport sets it */
  gboolean complete;
  gsize size;
} FerryHttpHead;

/* Takes one line, with or without its ending. Interim replies and trailers are skipped,
 * and so is a line that is no field. Values are made valid UTF-8. */
gboolean ferry_http_head_parse_line (FerryHttpHead *self, const char *line, gsize length, GError **error);
