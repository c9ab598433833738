/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-headers-private.h"

/* Undoes a body's content codings, a step at a time. libcurl's own decoding buffers without
 * bound while a transfer is paused, and takes a compressed body that was cut short for whole. */
typedef struct _FerryHttpDecoder FerryHttpDecoder;

/* Which codings may be undone. */
typedef enum
{
  FERRY_HTTP_CODINGS_NONE,
  FERRY_HTTP_CODINGS_ZLIB, /* gzip and deflate */
  FERRY_HTTP_CODINGS_ALL,
} FerryHttpCodings;

/* The value for Accept-Encoding. */
const char *ferry_http_get_accepted_codings (gboolean is_secure);

/* Whether a value of Accept-Encoding asks for no coding at all. */
gboolean ferry_http_accepts_only_identity (const char *value);

/* It undoes all that Content-Encoding lists in @headers. It is NULL if that is nothing,
 * or if some of it cannot be undone, which sets *@stays_encoded. */
FerryHttpDecoder *ferry_http_decoder_new (const FerryHttpHeaders *headers, FerryHttpCodings allowed, gboolean *stays_encoded);
void ferry_http_decoder_free (FerryHttpDecoder *self);

/* Whether a step's time is in proportion to its sizes. Brotli, for one, may first fill a window of 16 MiB. */
gboolean ferry_http_decoder_has_short_steps (FerryHttpDecoder *self);

/* The sizes go in as what there is, and come out as what was used, which may be nothing of
 * either. There must be room for output. After an error the decoder is good only for freeing. */
gboolean ferry_http_decoder_run (FerryHttpDecoder *self,
                                 const guint8 *input,
                                 gsize *input_size,
                                 guint8 *output,
                                 gsize *output_size,
                                 GError **error);

/* Whether a step with no input might give more. */
gboolean ferry_http_decoder_has_output (FerryHttpDecoder *self);

/* Fails if the input may not end here. */
gboolean ferry_http_decoder_finish (FerryHttpDecoder *self, GError **error);
