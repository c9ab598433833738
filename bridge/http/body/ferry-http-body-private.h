/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* A stretch of a request's body. Exactly one of its sources is set. */
typedef struct
{
  GBytes *bytes;
  GFile *file;
  GInputStream *stream;
  gint64 size; /* of a stream, or -1 */
} FerryHttpPiece;

/* What a request has been given to send: one piece, a form, or nothing. It starts zeroed. */
typedef struct
{
  GArray *parts;
  gboolean is_form;
  gboolean is_multipart;
} FerryHttpBody;

void ferry_http_body_clear (FerryHttpBody *self);
FerryHttpBody ferry_http_body_copy (const FerryHttpBody *self);

/* Whether it can be read only once. */
gboolean ferry_http_body_has_stream (const FerryHttpBody *self);

/* These take references of their own. @filename and @content_type may be NULL. */
void ferry_http_body_set (FerryHttpBody *self, const char *content_type, FerryHttpPiece piece);
void ferry_http_body_add_field (FerryHttpBody *self, const char *name, const char *value);
void ferry_http_body_add_part (FerryHttpBody *self,
                               const char *name,
                               const char *filename,
                               const char *content_type,
                               FerryHttpPiece piece);

/* Lays out a body that is not empty as FerryHttpPieces, with neighbouring bytes joined.
 * *@content_type may come out NULL. */
GArray *ferry_http_body_encode (const FerryHttpBody *self, char **content_type, GError **error);

/* NULL unless the body is a stream. */
GInputStream *ferry_http_body_get_stream (const FerryHttpBody *self);
