/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* The sizes go in as what there is, and come out as what was used. There is room for output. */
typedef struct
{
  const guint8 *input;
  gsize input_size;
  guint8 *output;
  gsize output_size;
} FerryHttpStep;

typedef enum
{
  FERRY_HTTP_CODEC_GOES_ON,
  FERRY_HTTP_CODEC_MAY_END, /* all that came has been put out, and the input may end here */
  FERRY_HTTP_CODEC_INVALID,
  FERRY_HTTP_CODEC_NO_MEMORY,
} FerryHttpCodecResult;

/* One content coding, as its library undoes it. */
typedef struct
{
  /* *@state starts as NULL. The first step has input. */
  FerryHttpCodecResult (*step) (gpointer *state, FerryHttpStep *step);
  GDestroyNotify free;
} FerryHttpCodec;

extern const FerryHttpCodec ferry_http_gzip_codec;
extern const FerryHttpCodec ferry_http_deflate_codec;

/* These exist if FERRY_HAVE_BROTLI and FERRY_HAVE_ZSTD say so. */
extern const FerryHttpCodec ferry_http_brotli_codec;
extern const FerryHttpCodec ferry_http_zstd_codec;
