/* SPDX-License-Identifier: MIT */

/* A file that is slow enough to interrupt, and that can be resumed. Each of its blocks is filled
 * with its own number, so that a piece in the wrong place shows. */

#include "examples/demo-server/demo-server.h"

#include <string.h>

#define BLOCK_SIZE 50000
#define SIZE ((gint64) 160 * BLOCK_SIZE)
#define ETAG "\"chart-1\""

/* Any range but one to the end of this file is ignored, as HTTP allows. */
static gint64
find_start (Exchange *exchange)
{
  const char *range = exchange_get_header (exchange, "range");
  const char *condition = exchange_get_header (exchange, "if-range");
  gint64 start;
  char *end;

  if (!g_str_has_prefix (range, "bytes=") || !(*condition == '\0' || g_str_equal (condition, ETAG)))
    return 0;

  start = g_ascii_strtoll (range + strlen ("bytes="), &end, 10);
  return g_str_equal (end, "-") && start > 0 && start < SIZE ? start : 0;
}

void
serve_chart (Exchange *exchange,
             const char *rest)
{
  gint64 start = find_start (exchange);
  gint64 pace = exchange_get_number (exchange, "pace", 80);
  gint64 stall_after = start == 0 ? exchange_get_number (exchange, "stall-after", SIZE) : SIZE;
  char block[BLOCK_SIZE];

  if (!tokens_admit (exchange))
    return;

  exchange_add_header (exchange, "Cache-Control: no-store");
  exchange_add_header (exchange, "ETag: " ETAG);
  if (start > 0)
    {
      exchange_log (exchange, "resumed", exchange_get_header (exchange, "range"));
      exchange_add_header (exchange, "Content-Range: bytes %" G_GINT64_FORMAT "-%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT,
                           start, SIZE - 1, SIZE);
    }

  if (!exchange_begin (exchange, start > 0 ? 206 : 200, "application/octet-stream", SIZE - start))
    return;

  for (gint64 at = start; at < SIZE; at += BLOCK_SIZE - at % BLOCK_SIZE)
    {
      memset (block, (int) (at / BLOCK_SIZE), sizeof block);
      if (!exchange_pause (exchange, at >= stall_after ? EXCHANGE_FOREVER : pace) ||
          !exchange_write (exchange, block, BLOCK_SIZE - at % BLOCK_SIZE))
        return;
    }
}
