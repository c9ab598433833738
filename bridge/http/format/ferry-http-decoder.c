/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-decoder-private.h"

#include "bridge/http/ferry-http-error.h"
#include "bridge/http/format/ferry-http-codec-private.h"
#include "runtime/ferry-runtime-private.h"

#include <errno.h>

/* Each coding multiplies what a small body can cost. */
#define MAX_STAGES 5
#define BUFFER_SIZE ((gsize) 16 * 1024)

typedef struct
{
  const char *name;
  const FerryHttpCodec *codec;
  FerryHttpCodings among;
} Coding;

static const Coding codings[] = {
  { "gzip", &ferry_http_gzip_codec, FERRY_HTTP_CODINGS_ZLIB },
  { "x-gzip", &ferry_http_gzip_codec, FERRY_HTTP_CODINGS_ZLIB },
  { "deflate", &ferry_http_deflate_codec, FERRY_HTTP_CODINGS_ZLIB },
#if FERRY_HAVE_BROTLI
  { "br", &ferry_http_brotli_codec, FERRY_HTTP_CODINGS_ALL },
#endif
#if FERRY_HAVE_ZSTD
  { "zstd", &ferry_http_zstd_codec, FERRY_HTTP_CODINGS_ALL },
#endif
};

typedef struct
{
  const Coding *coding;
  gpointer state;
  gboolean is_midway; /* so the input may not end */
  gboolean has_output;

  /* Output that the next stage has yet to take. The last one writes straight to the caller. */
  guint8 *buffer;
  gsize start;
  gsize end;
} Stage;

/* The stages are in the order of the header, so bytes enter at the highest. */
struct _FerryHttpDecoder
{
  Stage stages[MAX_STAGES];
  guint n_stages;
};

/* As browsers do, it names the newer codings only where no proxy can mangle them. */
const char *
ferry_http_get_accepted_codings (gboolean is_secure)
{
  static const char *const values[2][2] = { { "gzip", "gzip, zstd" }, { "gzip, br", "gzip, br, zstd" } };

  return is_secure ? values[FERRY_HAVE_BROTLI][FERRY_HAVE_ZSTD] : "gzip";
}

gboolean
ferry_http_accepts_only_identity (const char *value)
{
  g_auto (GStrv) entries = g_strsplit (value, ",", -1);

  for (char **entry = entries; *entry != NULL; entry++)
    {
      g_autofree char *weight = ferry_http_media_type_dup_parameter (g_strstrip (*entry), "q");

      if (**entry != '\0' && !ferry_http_media_type_is (*entry, "identity") && (weight == NULL || g_ascii_strtod (weight, NULL) > 0))
        return FALSE;
    }

  return TRUE;
}

static gboolean
add_stage (FerryHttpDecoder *self,
           const char *name,
           FerryHttpCodings allowed)
{
  if (*name == '\0' || g_ascii_strcasecmp (name, "identity") == 0 || g_ascii_strcasecmp (name, "none") == 0)
    return TRUE;

  for (gsize i = 0; i < G_N_ELEMENTS (codings) && self->n_stages < MAX_STAGES; i++)
    if (g_ascii_strcasecmp (name, codings[i].name) == 0 && codings[i].among <= allowed)
      {
        self->stages[self->n_stages++].coding = &codings[i];
        return TRUE;
      }

  return FALSE;
}

FerryHttpDecoder *
ferry_http_decoder_new (const FerryHttpHeaders *headers,
                        FerryHttpCodings allowed,
                        gboolean *stays_encoded)
{
  FerryHttpDecoder decoder = { 0 };

  *stays_encoded = FALSE;
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    if (g_ascii_strcasecmp (field.name, "Content-Encoding") == 0)
      {
        g_auto (GStrv) names = g_strsplit (field.value, ",", -1);

        for (char **name = names; *name != NULL; name++)
          *stays_encoded |= !add_stage (&decoder, g_strstrip (*name), allowed);
      }

  if (*stays_encoded || decoder.n_stages == 0)
    return NULL;

  for (guint i = 1; i < decoder.n_stages; i++)
    decoder.stages[i].buffer = g_malloc (BUFFER_SIZE);

  return g_memdup2 (&decoder, sizeof decoder);
}

void
ferry_http_decoder_free (FerryHttpDecoder *self)
{
  for (Stage *stage = self->stages; stage < self->stages + self->n_stages; stage++)
    {
      g_clear_pointer (&stage->state, stage->coding->codec->free);
      g_free (stage->buffer);
    }

  g_free (self);
}

gboolean
ferry_http_decoder_has_short_steps (FerryHttpDecoder *self)
{
  return self->n_stages == 1 && self->stages[0].coding->among == FERRY_HTTP_CODINGS_ZLIB;
}

static gboolean
run_stage (Stage *self,
           FerryHttpStep *step,
           GError **error)
{
  gsize room = step->output_size;
  FerryHttpCodecResult result;

  if (step->input_size == 0 && !self->has_output)
    {
      step->output_size = 0;
      return TRUE;
    }

  result = self->coding->codec->step (&self->state, step);
  self->is_midway = result != FERRY_HTTP_CODEC_MAY_END;
  self->has_output = self->is_midway && step->output_size == room;

  if (result == FERRY_HTTP_CODEC_NO_MEMORY)
    g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot decompress the reply: %s"), g_strerror (ENOMEM));
  else if (result == FERRY_HTTP_CODEC_INVALID)
    g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL,
                 _ ("The reply cannot be decompressed: it is not valid %s data"), self->coding->name);
  else
    return TRUE;

  return FALSE;
}

gboolean
ferry_http_decoder_run (FerryHttpDecoder *self,
                        const guint8 *input,
                        gsize *input_size,
                        guint8 *output,
                        gsize *output_size,
                        GError **error)
{
  Stage source = { .buffer = (guint8 *) input, .end = *input_size };
  gsize room = *output_size;

  *output_size = 0;
  for (guint i = self->n_stages; i-- > 0;)
    {
      Stage *stage = &self->stages[i];
      Stage *before = i + 1 < self->n_stages ? stage + 1 : &source;
      FerryHttpStep step = { before->buffer + before->start, before->end - before->start,
                             i > 0 ? stage->buffer : output, i > 0 ? BUFFER_SIZE : room };

      if (stage->start < stage->end)
        continue;
      if (!run_stage (stage, &step, error))
        return FALSE;

      before->start += step.input_size;
      stage->start = 0;
      *(i > 0 ? &stage->end : output_size) = step.output_size;
    }

  *input_size = source.start;
  return TRUE;
}

gboolean
ferry_http_decoder_has_output (FerryHttpDecoder *self)
{
  for (Stage *stage = self->stages; stage < self->stages + self->n_stages; stage++)
    if (stage->has_output || stage->start < stage->end)
      return TRUE;

  return FALSE;
}

gboolean
ferry_http_decoder_finish (FerryHttpDecoder *self,
                           GError **error)
{
  for (Stage *stage = self->stages; stage < self->stages + self->n_stages; stage++)
    if (stage->is_midway)
      {
        g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                             _ ("The reply ended in the middle of its compressed data"));
        return FALSE;
      }

  return TRUE;
}
