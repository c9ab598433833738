/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-codec-private.h"

#include <brotli/decode.h>

static FerryHttpCodecResult
brotli_step (gpointer *state,
             FerryHttpStep *step)
{
  FerryHttpStep left = *step;
  BrotliDecoderErrorCode code;
  BrotliDecoderResult result;

  if (*state == NULL && (*state = BrotliDecoderCreateInstance (NULL, NULL, NULL)) == NULL)
    return FERRY_HTTP_CODEC_NO_MEMORY;

  /* What follows the end is padding. */
  if (BrotliDecoderIsFinished (*state))
    {
      step->output_size = 0;
      return FERRY_HTTP_CODEC_MAY_END;
    }

  result = BrotliDecoderDecompressStream (*state, &left.input_size, &left.input, &left.output_size, &left.output, NULL);
  step->input_size -= left.input_size;
  step->output_size -= left.output_size;
  if (result != BROTLI_DECODER_RESULT_ERROR)
    return result == BROTLI_DECODER_RESULT_SUCCESS ? FERRY_HTTP_CODEC_MAY_END : FERRY_HTTP_CODEC_GOES_ON;

  code = BrotliDecoderGetErrorCode (*state);
  return code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES && code >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES
             ? FERRY_HTTP_CODEC_NO_MEMORY
             : FERRY_HTTP_CODEC_INVALID;
}

static void
brotli_free (gpointer state)
{
  BrotliDecoderDestroyInstance (state);
}

const FerryHttpCodec ferry_http_brotli_codec = { brotli_step, brotli_free };
