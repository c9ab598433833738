/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-codec-private.h"

#include <zstd.h>
#include <zstd_errors.h>

/* A body may have several frames, which the library takes in turn. */
static FerryHttpCodecResult
zstd_step (gpointer *state,
           FerryHttpStep *step)
{
  ZSTD_inBuffer input = { step->input, step->input_size };
  ZSTD_outBuffer output = { step->output, step->output_size };
  size_t result;

  if (*state == NULL && (*state = ZSTD_createDStream ()) == NULL)
    return FERRY_HTTP_CODEC_NO_MEMORY;

  result = ZSTD_decompressStream (*state, &output, &input);
  step->input_size = input.pos;
  step->output_size = output.pos;
  if (!ZSTD_isError (result))
    return result == 0 ? FERRY_HTTP_CODEC_MAY_END : FERRY_HTTP_CODEC_GOES_ON;

  return ZSTD_getErrorCode (result) == ZSTD_error_memory_allocation ? FERRY_HTTP_CODEC_NO_MEMORY : FERRY_HTTP_CODEC_INVALID;
}

static void
zstd_free (gpointer state)
{
  ZSTD_freeDStream (state);
}

const FerryHttpCodec ferry_http_zstd_codec = { zstd_step, zstd_free };
