/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-head-private.h"

#include "bridge/http/ferry-http-error.h"

static gboolean
parse_status_line (FerryHttpHead *self,
                   const char *line,
                   gsize length,
                   GError **error)
{
  static const char *const versions[] = { "HTTP/1.1", "HTTP/1.0", "HTTP/2" };
  const char *end = line + length;
  const char *at = memchr (line, ' ', length);
  guint status = 0;

  self->version = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (versions); i++)
    if (length > strlen (versions[i]) && memcmp (line, versions[i], strlen (versions[i])) == 0)
      self->version = versions[i];

  while (at != NULL && at < end && *at == ' ')
    at++;
  for (; at != NULL && at < end && g_ascii_isdigit (*at) && status < 1000; at++)
    status = status * 10 + g_ascii_digit_value (*at);

  if (self->version == NULL || status < 100 || status > 999)
    {
      g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL,
                           "The reply does not start with an HTTP status line");
      return FALSE;
    }

  self->status = status;
  return TRUE;
}

static void
append_value (GString *text,
              const char *value,
              const char *end)
{
  g_autofree char *repaired = NULL;

  while (value < end && g_ascii_isspace (*value))
    value++;

  if (g_utf8_validate_len (value, end - value, NULL))
    g_string_append_len (text, value, end - value);
  else
    g_string_append (text, repaired = g_utf8_make_valid (value, end - value));
  g_string_append_c (text, '\0');
}

static void
parse_field (FerryHttpHeaders *headers,
             const char *line,
             gsize length)
{
  const char *colon = memchr (line, ':', length);

  /* An indented line continues the value above it. */
  if (headers->text != NULL && (*line == ' ' || *line == '\t'))
    {
      g_string_truncate (headers->text, headers->text->len - 1);
      if (headers->text->str[headers->text->len - 1] != '\0')
        g_string_append_c (headers->text, ' ');
      append_value (headers->text, line, line + length);
    }
  else if (colon != NULL && ferry_http_is_token (line, colon - line))
    {
      if (headers->text == NULL)
        headers->text = g_string_sized_new (500);
      g_string_append_len (headers->text, line, colon - line);
      g_string_append_c (headers->text, '\0');
      append_value (headers->text, colon + 1, line + length);
    }
}

gboolean
ferry_http_head_parse_line (FerryHttpHead *self,
                            const char *line,
                            gsize length,
                            GError **error)
{
  gboolean is_blank;

  self->size += length;
  if (self->size > FERRY_HTTP_MAX_HEAD_SIZE)
    {
      g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
                   "The reply's headers are larger than the limit of %zu KiB",
                   FERRY_HTTP_MAX_HEAD_SIZE / 1024);
      return FALSE;
    }

  if (self->complete)
    return TRUE;

  is_blank = length == 0 || *line == '\r' || *line == '\n';
  while (length > 0 && g_ascii_isspace (line[length - 1]))
    length--;

  if (self->status == 0)
    return parse_status_line (self, line, length, error);

  if (is_blank && self->status < 200)
    {
      self->status = 0;
      ferry_http_headers_clear (&self->headers);
    }
  else if (is_blank)
    self->complete = TRUE;
  else if (length > 0)
    parse_field (&self->headers, line, length);

  return TRUE;
}
