/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-codec-private.h"

#define GZIP_FIRST_BYTE 0x1f

typedef enum
{
  IN_MEMBER,
  AFTER_MEMBER, /* gzip allows another */
  IN_PADDING,
} Place;

typedef struct
{
  GConverter *zlib;
  Place place;
} Inflater;

/* Servers mix up the three framings, and "deflate" often has none. The first byte tells them
 * apart: bare deflate data could look like a zlib header only if its padding bits were set. */
static Inflater *
inflater_new (guint8 first_byte,
              GZlibCompressorFormat format)
{
  Inflater *self = g_new0 (Inflater, 1);

  if (first_byte == GZIP_FIRST_BYTE)
    format = G_ZLIB_COMPRESSOR_FORMAT_GZIP;
  else if ((first_byte & 0x8f) == 0x08)
    format = G_ZLIB_COMPRESSOR_FORMAT_ZLIB;

  self->zlib = G_CONVERTER (g_zlib_decompressor_new (format));
  return self;
}

static void
inflater_free (gpointer data)
{
  Inflater *self = data;

  g_object_unref (self->zlib);
  g_free (self);
}

static FerryHttpCodecResult
inflate_step (Inflater *self,
              FerryHttpStep *step)
{
  g_autoptr (GError) error = NULL;
  GConverterResult result;

  if (self->place == AFTER_MEMBER && step->input_size > 0)
    self->place = *step->input == GZIP_FIRST_BYTE ? IN_MEMBER : IN_PADDING;

  if (self->place != IN_MEMBER)
    {
      step->output_size = 0;
      return FERRY_HTTP_CODEC_MAY_END;
    }

  result = g_converter_convert (self->zlib, step->input, MIN (step->input_size, G_MAXINT), step->output, MIN (step->output_size, G_MAXINT),
                                G_CONVERTER_NO_FLAGS, &step->input_size, &step->output_size, &error);
  if (result == G_CONVERTER_FINISHED)
    {
      self->place = AFTER_MEMBER;
      g_converter_reset (self->zlib);
      return FERRY_HTTP_CODEC_MAY_END;
    }

  if (result != G_CONVERTER_ERROR || g_error_matches (error, G_IO_ERROR, G_IO_ERROR_PARTIAL_INPUT))
    return FERRY_HTTP_CODEC_GOES_ON;

  /* GIO has no code of its own for Z_MEM_ERROR. */
  return g_error_matches (error, G_IO_ERROR, G_IO_ERROR_FAILED) ? FERRY_HTTP_CODEC_NO_MEMORY : FERRY_HTTP_CODEC_INVALID;
}

static FerryHttpCodecResult
gzip_step (gpointer *state,
           FerryHttpStep *step)
{
  if (*state == NULL)
    *state = inflater_new (*step->input, G_ZLIB_COMPRESSOR_FORMAT_GZIP);

  return inflate_step (*state, step);
}

static FerryHttpCodecResult
deflate_step (gpointer *state,
              FerryHttpStep *step)
{
  if (*state == NULL)
    *state = inflater_new (*step->input, G_ZLIB_COMPRESSOR_FORMAT_RAW);

  return inflate_step (*state, step);
}

const FerryHttpCodec ferry_http_gzip_codec = { gzip_step, inflater_free };
const FerryHttpCodec ferry_http_deflate_codec = { deflate_step, inflater_free };
