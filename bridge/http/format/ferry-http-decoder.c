/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-decoder-private.h"

#include "bridge/http/ferry-http-error.h"

#define GZIP_FIRST_BYTE 0x1f

typedef enum
{
  BEFORE_INPUT,
  IN_MEMBER,
  AFTER_MEMBER, /* gzip allows another */
  IN_PADDING,
} State;

struct _FerryHttpDecoder
{
  GConverter *zlib;
  State state;
  gboolean has_output;
};

FerryHttpDecoder *
ferry_http_decoder_new (const char *coding)
{
  FerryHttpDecoder *self;
  GZlibCompressorFormat format;

  if (coding == NULL)
    return NULL;

  if (g_ascii_strcasecmp (coding, "gzip") == 0 || g_ascii_strcasecmp (coding, "x-gzip") == 0)
    format = G_ZLIB_COMPRESSOR_FORMAT_GZIP;
  else if (g_ascii_strcasecmp (coding, "deflate") == 0)
    format = G_ZLIB_COMPRESSOR_FORMAT_ZLIB;
  else
    return NULL;

  self = g_new0 (FerryHttpDecoder, 1);
  self->zlib = G_CONVERTER (g_zlib_decompressor_new (format));
  return self;
}

void
ferry_http_decoder_free (FerryHttpDecoder *self)
{
  g_object_unref (self->zlib);
  g_free (self);
}

gboolean
ferry_http_decoder_run (FerryHttpDecoder *self,
                        const guint8 *input,
                        gsize *input_size,
                        guint8 *output,
                        gsize *output_size,
                        GError **error)
{
  g_autoptr (GError) zlib_error = NULL;
  gsize room = MIN (*output_size, G_MAXINT);
  GConverterResult result;

  *output_size = 0;
  if (*input_size > 0 && self->state == BEFORE_INPUT)
    self->state = IN_MEMBER;
  else if (*input_size > 0 && self->state == AFTER_MEMBER)
    self->state = *input == GZIP_FIRST_BYTE ? IN_MEMBER : IN_PADDING;

  if (self->state != IN_MEMBER)
    return TRUE;

  result = g_converter_convert (self->zlib, input, MIN (*input_size, G_MAXINT), output, room,
                                G_CONVERTER_NO_FLAGS, input_size, output_size, &zlib_error);
  self->has_output = result == G_CONVERTER_CONVERTED && *output_size == room;

  if (result == G_CONVERTER_FINISHED)
    {
      self->state = AFTER_MEMBER;
      g_converter_reset (self->zlib);
    }

  if (result != G_CONVERTER_ERROR || g_error_matches (zlib_error, G_IO_ERROR, G_IO_ERROR_PARTIAL_INPUT))
    return TRUE;

  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL,
               "The reply cannot be decompressed: %s", zlib_error->message);
  return FALSE;
}

gboolean
ferry_http_decoder_has_output (FerryHttpDecoder *self)
{
  return self->has_output;
}

gboolean
ferry_http_decoder_finish (FerryHttpDecoder *self,
                           GError **error)
{
  if (self->state != IN_MEMBER)
    return TRUE;

  g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                       "The reply ended in the middle of its compressed data");
  return FALSE;
}
