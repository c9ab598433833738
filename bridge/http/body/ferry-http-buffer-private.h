/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-decoder-private.h"

/* A body that is gathered in memory, up to a limit on its decoded size. Zero it and set @limit. */
typedef struct
{
  guint8 *data;
  gsize size;
  gsize capacity; /* one more byte is allocated, for a final NUL */
  gsize limit;
} FerryHttpBuffer;

void ferry_http_buffer_clear (FerryHttpBuffer *self);

/* Prepares for the size that the headers announce, or refuses it. */
gboolean ferry_http_buffer_expect (FerryHttpBuffer *self, guint64 size, GError **error);

gboolean ferry_http_buffer_append (FerryHttpBuffer *self, const guint8 *data, gsize size, GError **error);

/* Appends what one step of @decoder gives, and advances @input and @size past what it used. */
gboolean ferry_http_buffer_decode_step (FerryHttpBuffer *self,
                                        FerryHttpDecoder *decoder,
                                        const guint8 **input,
                                        gsize *size,
                                        GError **error);

/* The bytes are followed by a NUL, which their size leaves out. */
GBytes *ferry_http_buffer_steal (FerryHttpBuffer *self);
