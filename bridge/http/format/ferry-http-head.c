/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-head-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/ferry-runtime-private.h"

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

  /* SHOUTcast's radio servers speak HTTP/1.0 under another name. */
  if (length > 4 && memcmp (line, "ICY ", 4) == 0)
    self->version = "HTTP/1.0";

  while (at != NULL && at < end && *at == ' ')
    at++;
  for (; at != NULL && at < end && g_ascii_isdigit (*at) && status < 1000; at++)
    status = status * 10 + g_ascii_digit_value (*at);

  if (self->version == NULL || status < 100 || status > 999)
    {
      g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL,
                           _ ("The reply does not start with an HTTP status line"));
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
  while (value < end && g_ascii_isspace (*value))
    value++;

  g_string_append_len (text, value, end - value);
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

static void
add_line (FerryHttpHead *self,
          const char *line,
          gsize length)
{
  gboolean is_text = g_utf8_validate_len (line, length, NULL);
  g_autoptr (GString) raw = NULL;
  g_autoptr (GString) text = NULL;

  if (is_text && self->raw.text == NULL)
    {
      parse_field (&self->headers, line, length);
      return;
    }

  /* RFC 9110, section 5.5, has a NUL replaced by a space. */
  raw = g_string_sized_new (length);
  text = g_string_sized_new (length);
  for (const char *at = line; at < line + length; at++)
    {
      g_string_append_c (raw, *at != '\0' ? *at : ' ');
      g_string_append_unichar (text, *at != '\0' ? (guint8) *at : ' ');
    }

  if (self->raw.text == NULL)
    self->raw = ferry_http_headers_copy (&self->headers);
  parse_field (&self->raw, raw->str, raw->len);
  parse_field (&self->headers, is_text ? line : text->str, is_text ? length : text->len);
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
                   _ ("The reply's headers are larger than the limit of %zu KiB"),
                   FERRY_HTTP_MAX_HEAD_SIZE / 1024);
      return FALSE;
    }

  if (self->complete)
    return TRUE;

  is_blank = length == 0 || *line == '\r' || *line == '\n';
  while (length > 0 && (g_ascii_isspace (line[length - 1]) || line[length - 1] == '\0'))
    length--;

  if (self->status == 0)
    return parse_status_line (self, line, length, error);

  if (is_blank && self->status < 200)
    {
      self->status = 0;
      ferry_http_head_clear (self);
    }
  else if (is_blank)
    self->complete = TRUE;
  else if (length > 0)
    add_line (self, line, length);

  return TRUE;
}

void
ferry_http_head_clear (FerryHttpHead *self)
{
  ferry_http_headers_clear (&self->headers);
  ferry_http_headers_clear (&self->raw);
}

const char *
ferry_http_head_get_raw (const FerryHttpHead *self,
                         const char *name)
{
  return ferry_http_headers_get (ferry_http_head_get_raw_headers (self), name);
}

gint64
ferry_http_head_get_body_size (const FerryHttpHead *self,
                               const char *method)
{
  const char *length = ferry_http_headers_get (&self->headers, "Content-Length");

  if (self->status == 204 || self->status == 304 || g_str_equal (method, "HEAD"))
    return 0;

  /* Chunks override a length (RFC 9112, section 6.3). The transport has refused a malformed one. */
  if (length == NULL || ferry_http_headers_get (&self->headers, "Transfer-Encoding") != NULL)
    return -1;

  return g_ascii_strtoll (length, NULL, 10);
}
