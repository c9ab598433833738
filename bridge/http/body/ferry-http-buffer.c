/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-buffer-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/ferry-runtime-private.h"

#include <errno.h>

/* A server's word alone gets it no more memory than this. */
#define MAX_ADVANCE ((gsize) 4 * 1024 * 1024)
#define DECODING_STEP ((gsize) 16 * 1024)

void
ferry_http_buffer_clear (FerryHttpBuffer *self)
{
  g_clear_pointer (&self->data, g_free);
  self->size = self->capacity = 0;
}

static gboolean
check_limit (FerryHttpBuffer *self,
             guint64 size,
             GError **error)
{
  g_autofree char *limit = NULL;

  if (size <= self->limit)
    return TRUE;

  limit = g_format_size_full (self->limit, G_FORMAT_SIZE_IEC_UNITS);
  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
               _ ("The reply's body is larger than the limit of %s; stream it with ferry_http_open(), "
                  "or call ferry_http_request_set_max_body_size()"),
               limit);
  return FALSE;
}

/* GByteArray would abort where memory runs out, and stops at 4 GiB. */
static gboolean
make_room (FerryHttpBuffer *self,
           gsize room,
           GError **error)
{
  gsize capacity = MAX (self->size + room, MIN (self->capacity * 2, self->limit));
  guint8 *data;

  if (self->data != NULL && room <= self->capacity - self->size)
    return TRUE;

  data = g_try_realloc (self->data, capacity + 1);
  if (data == NULL)
    {
      g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot buffer the reply: %s"), g_strerror (ENOMEM));
      return FALSE;
    }

  self->data = data;
  self->capacity = capacity;
  return TRUE;
}

gboolean
ferry_http_buffer_expect (FerryHttpBuffer *self,
                          guint64 size,
                          GError **error)
{
  return check_limit (self, size, error) && make_room (self, MIN (size, MAX_ADVANCE), error);
}

gboolean
ferry_http_buffer_append (FerryHttpBuffer *self,
                          const guint8 *data,
                          gsize size,
                          GError **error)
{
  if (!check_limit (self, (guint64) self->size + size, error) || !make_room (self, size, error))
    return FALSE;

  memcpy (self->data + self->size, data, size);
  self->size += size;
  return TRUE;
}

gboolean
ferry_http_buffer_decode_step (FerryHttpBuffer *self,
                               FerryHttpDecoder *decoder,
                               const guint8 **input,
                               gsize *size,
                               GError **error)
{
  guint8 decoded[DECODING_STEP];
  gsize used = MIN (*size, DECODING_STEP);
  gsize made = sizeof decoded;

  if (!ferry_http_decoder_run (decoder, *input, &used, decoded, &made, error))
    return FALSE;

  *input += used;
  *size -= used;
  return ferry_http_buffer_append (self, decoded, made, error);
}

GBytes *
ferry_http_buffer_steal (FerryHttpBuffer *self)
{
  GBytes *bytes;

  if (self->data == NULL)
    return g_bytes_new_static ("", 0);

  if (self->capacity > self->size)
    self->data = g_realloc (self->data, self->size + 1);

  self->data[self->size] = '\0';
  bytes = g_bytes_new_take (g_steal_pointer (&self->data), self->size);
  ferry_http_buffer_clear (self);
  return bytes;
}
