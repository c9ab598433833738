/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-headers-private.h"

#include "bridge/http/ferry-http-error.h"

#define BLANKS " \t"

gboolean
ferry_http_is_token (const char *text,
                     gsize length)
{
  for (gsize i = 0; i < length; i++)
    if (!g_ascii_isalnum (text[i]) && (text[i] == '\0' || strchr ("-!#$%&'*+.^_`|~", text[i]) == NULL))
      return FALSE;

  return length > 0;
}

gboolean
ferry_http_check_field (const char *name,
                        const char *value,
                        GError **error)
{
  if (!ferry_http_is_token (name, strlen (name)))
    {
      g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST,
                           "A header name must be one word, with no colon or line break");
      return FALSE;
    }

  for (const char *at = value; at != NULL && *at != '\0'; at++)
    if (g_ascii_iscntrl (*at) && *at != '\t')
      {
        g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST,
                     "The value of the header “%s” holds a line break or control character", name);
        return FALSE;
      }

  return TRUE;
}

void
ferry_http_headers_clear (FerryHttpHeaders *self)
{
  if (self->text != NULL)
    g_string_free (g_steal_pointer (&self->text), TRUE);
}

FerryHttpHeaders
ferry_http_headers_copy (const FerryHttpHeaders *self)
{
  FerryHttpHeaders copy = { NULL };

  if (self->text != NULL)
    copy.text = g_string_new_len (self->text->str, (gssize) self->text->len);

  return copy;
}

gboolean
ferry_http_headers_next (const FerryHttpHeaders *self,
                         FerryHttpField *field)
{
  if (self->text == NULL || field->offset >= self->text->len)
    return FALSE;

  field->name = self->text->str + field->offset;
  field->value = field->name + strlen (field->name) + 1;
  field->offset = field->value + strlen (field->value) + 1 - self->text->str;
  return TRUE;
}

const char *
ferry_http_headers_get (const FerryHttpHeaders *self,
                        const char *name)
{
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (self, &field);)
    if (g_ascii_strcasecmp (field.name, name) == 0)
      return field.value;

  return NULL;
}

void
ferry_http_headers_add (FerryHttpHeaders *self,
                        const char *name,
                        const char *value)
{
  if (self->text == NULL)
    self->text = g_string_new (NULL);

  g_string_append_len (self->text, name, (gssize) strlen (name) + 1);
  g_string_append_len (self->text, value, (gssize) strlen (value) + 1);
}

void
ferry_http_headers_set (FerryHttpHeaders *self,
                        const char *name,
                        const char *value)
{
  FerryHttpHeaders kept = { NULL };

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (self, &field);)
    if (g_ascii_strcasecmp (field.name, name) != 0)
      ferry_http_headers_add (&kept, field.name, field.value);
  if (value != NULL)
    ferry_http_headers_add (&kept, name, value);

  ferry_http_headers_clear (self);
  *self = kept;
}

static gboolean
span_is (const char *span,
         gsize length,
         const char *word)
{
  return length == strlen (word) && g_ascii_strncasecmp (span, word, length) == 0;
}

gboolean
ferry_http_media_type_is (const char *value,
                          const char *type)
{
  return value != NULL && span_is (value, strcspn (value, ";" BLANKS), type);
}

/* Returns @length less the blanks at the end. */
static gsize
trim (const char *text,
      gsize length)
{
  while (length > 0 && strchr (BLANKS, text[length - 1]) != NULL)
    length--;

  return length;
}

/* Reads bare text or a quoted string into @text, and returns what follows it. */
static const char *
read_parameter_value (const char *at,
                      GString *text)
{
  if (*at != '"')
    {
      g_string_append_len (text, at, (gssize) trim (at, strcspn (at, ";")));
      return at + text->len;
    }

  for (at++; *at != '\0' && *at != '"'; at++)
    {
      if (*at == '\\' && at[1] != '\0')
        at++;
      g_string_append_c (text, *at);
    }

  return at;
}

char *
ferry_http_media_type_dup_parameter (const char *value,
                                     const char *name)
{
  const char *at = value;

  while (at != NULL && (at = strchr (at, ';')) != NULL)
    {
      const char *key = at + 1 + strspn (at + 1, BLANKS);
      gsize key_length = strcspn (key, ";=");
      g_autoptr (GString) text = NULL;

      at = key + key_length;
      if (*at != '=')
        continue;

      text = g_string_new (NULL);
      at = read_parameter_value (at + 1 + strspn (at + 1, BLANKS), text);
      if (text->len > 0 && span_is (key, trim (key, key_length), name))
        return g_string_free (g_steal_pointer (&text), FALSE);
    }

  return NULL;
}

char **
ferry_http_headers_dup_names (const FerryHttpHeaders *self)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (self, &field);)
    {
      char *name = g_ascii_strdown (field.name, -1);

      if (g_hash_table_add (seen, name))
        g_strv_builder_add (names, name);
    }

  return g_strv_builder_end (names);
}

char **
ferry_http_headers_dup_values (const FerryHttpHeaders *self,
                               const char *name)
{
  g_autoptr (GStrvBuilder) values = g_strv_builder_new ();

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (self, &field);)
    if (g_ascii_strcasecmp (field.name, name) == 0)
      g_strv_builder_add (values, field.value);

  return g_strv_builder_end (values);
}
