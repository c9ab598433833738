/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* Undoes a content coding, a step at a time. libcurl's own decoding buffers without
 * bound while a transfer is paused, and takes a compressed body that was cut short for whole. */
typedef struct _FerryHttpDecoder FerryHttpDecoder;

/* NULL unless @coding is gzip or deflate. */
FerryHttpDecoder *ferry_http_decoder_new (const char *coding);
void ferry_http_decoder_free (FerryHttpDecoder *self);

/* The sizes go in as what there is, and come out as what was used. There must be room for output. */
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
