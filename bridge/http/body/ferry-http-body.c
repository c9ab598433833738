/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-body-private.h"

#include "bridge/http/format/ferry-http-headers-private.h"
#include "bridge/http/format/ferry-http-url-private.h"

typedef struct
{
  char *name;
  char *filename;
  char *content_type;
  FerryHttpPiece piece;
} Part;

static FerryHttpPiece
piece_copy (FerryHttpPiece piece)
{
  if (piece.bytes != NULL)
    g_bytes_ref (piece.bytes);
  else
    g_object_ref (piece.file != NULL ? G_OBJECT (piece.file) : G_OBJECT (piece.stream));

  return piece;
}

static void
piece_clear (gpointer data)
{
  FerryHttpPiece *piece = data;

  g_clear_pointer (&piece->bytes, g_bytes_unref);
  g_clear_object (&piece->file);
  g_clear_object (&piece->stream);
}

static void
part_clear (gpointer data)
{
  Part *part = data;

  g_free (part->name);
  g_free (part->filename);
  g_free (part->content_type);
  piece_clear (&part->piece);
}

void
ferry_http_body_clear (FerryHttpBody *self)
{
  g_clear_pointer (&self->parts, g_array_unref);
  self->is_form = self->is_multipart = FALSE;
}

/* A part with a name joins a form; any other change starts the body afresh. */
static void
put_part (FerryHttpBody *self,
          const char *name,
          const char *filename,
          const char *content_type,
          FerryHttpPiece piece)
{
  Part part = { g_strdup (name), g_strdup (filename), g_strdup (content_type), piece_copy (piece) };

  if (name == NULL || !self->is_form)
    {
      ferry_http_body_clear (self);
      self->parts = g_array_new (FALSE, FALSE, sizeof (Part));
      g_array_set_clear_func (self->parts, part_clear);
      self->is_form = name != NULL;
    }

  g_array_append_val (self->parts, part);
}

FerryHttpBody
ferry_http_body_copy (const FerryHttpBody *self)
{
  FerryHttpBody copy = { NULL };

  for (guint i = 0; self->parts != NULL && i < self->parts->len; i++)
    {
      Part *part = &g_array_index (self->parts, Part, i);

      put_part (&copy, part->name, part->filename, part->content_type, part->piece);
    }

  copy.is_multipart = self->is_multipart;
  return copy;
}

gboolean
ferry_http_body_has_stream (const FerryHttpBody *self)
{
  return self->parts != NULL && g_array_index (self->parts, Part, 0).piece.stream != NULL;
}

void
ferry_http_body_set (FerryHttpBody *self,
                     const char *content_type,
                     FerryHttpPiece piece)
{
  put_part (self, NULL, NULL, content_type, piece);
}

void
ferry_http_body_add_field (FerryHttpBody *self,
                           const char *name,
                           const char *value)
{
  g_autoptr (GBytes) bytes = g_bytes_new_take (g_strdup (value), strlen (value));

  put_part (self, name, NULL, NULL, (FerryHttpPiece){ .bytes = bytes });
}

void
ferry_http_body_add_part (FerryHttpBody *self,
                          const char *name,
                          const char *filename,
                          const char *content_type,
                          FerryHttpPiece piece)
{
  put_part (self, name, filename, content_type, piece);
  self->is_multipart = TRUE;
}

/* Takes @text. */
static void
append_text (GArray *pieces,
             GString *text)
{
  FerryHttpPiece piece = { .bytes = g_string_free_to_bytes (text) };

  g_array_append_val (pieces, piece);
}

static void
append_piece (GArray *pieces,
              FerryHttpPiece piece)
{
  FerryHttpPiece copy = piece_copy (piece);

  g_array_append_val (pieces, copy);
}

static char *
encode_form (GArray *parts,
             GArray *pieces)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < parts->len; i++)
    {
      Part *part = &g_array_index (parts, Part, i);
      const char *value = g_bytes_get_data (part->piece.bytes, NULL);

      ferry_http_append_pair (text, part->name, value != NULL ? value : "");
    }

  append_text (pieces, text);
  return g_strdup ("application/x-www-form-urlencoded");
}

/* Quotes as browsers do. A backslash is escaped too, since some servers would read it as an escape. */
static void
append_parameter (GString *text,
                  const char *key,
                  const char *value)
{
  g_string_append_printf (text, "; %s=\"", key);
  for (const char *at = value; *at != '\0'; at++)
    if (strchr ("\"\\\r\n", *at) != NULL)
      g_string_append_printf (text, "%%%02X", (guint) *at);
    else
      g_string_append_c (text, *at);
  g_string_append_c (text, '"');
}

static char *
encode_multipart (GArray *parts,
                  GArray *pieces)
{
  g_autofree char *boundary = g_uuid_string_random ();
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < parts->len; i++)
    {
      Part *part = &g_array_index (parts, Part, i);
      GBytes *bytes = part->piece.bytes;

      g_string_append_printf (text, "--%s\r\nContent-Disposition: form-data", boundary);
      append_parameter (text, "name", part->name);
      if (part->filename != NULL)
        append_parameter (text, "filename", part->filename);
      if (part->content_type != NULL || part->filename != NULL)
        g_string_append_printf (text, "\r\nContent-Type: %s",
                                part->content_type != NULL ? part->content_type : "application/octet-stream");
      g_string_append (text, "\r\n\r\n");

      if (bytes != NULL)
        g_string_append_len (text, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
      else
        {
          append_text (pieces, text);
          append_piece (pieces, part->piece);
          text = g_string_new (NULL);
        }
      g_string_append (text, "\r\n");
    }

  g_string_append_printf (text, "--%s--\r\n", boundary);
  append_text (pieces, text);
  return g_strconcat ("multipart/form-data; boundary=", boundary, NULL);
}

GArray *
ferry_http_body_encode (const FerryHttpBody *self,
                        char **content_type,
                        GError **error)
{
  Part *first = &g_array_index (self->parts, Part, 0);
  GArray *pieces;

  for (guint i = 0; i < self->parts->len; i++)
    if (!ferry_http_check_field ("Content-Type", first[i].content_type, error))
      return NULL;

  pieces = g_array_new (FALSE, FALSE, sizeof (FerryHttpPiece));
  g_array_set_clear_func (pieces, piece_clear);

  if (self->is_multipart)
    *content_type = encode_multipart (self->parts, pieces);
  else if (self->is_form)
    *content_type = encode_form (self->parts, pieces);
  else
    {
      *content_type = g_strdup (first->content_type);
      append_piece (pieces, first->piece);
    }

  return pieces;
}

GInputStream *
ferry_http_body_get_stream (const FerryHttpBody *self)
{
  return self->parts != NULL ? g_array_index (self->parts, Part, 0).piece.stream : NULL;
}
