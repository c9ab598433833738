/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-wire-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/ferry-runtime-private.h"

#define MAX_CHUNK_LINE 4096

char *
ferry_http_wire_format_request (const FerryHttpUrl *url,
                                const FerryHttpHeaders *headers)
{
  GString *text = ferry_http_url_begin_request (url, ferry_http_headers_get (headers, "Host") == NULL,
                                                ferry_http_headers_get (headers, "Authorization") == NULL);

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    g_string_append_printf (text, "%s: %s\r\n", field.name, field.value);

  return g_string_free (g_string_append (text, "\r\n"), FALSE);
}

void
ferry_http_wire_clear (FerryHttpWire *self)
{
  if (self->line != NULL)
    g_string_free (g_steal_pointer (&self->line), TRUE);
}

gsize
ferry_http_wire_count_body (const FerryHttpWire *self,
                            gsize size)
{
  return self->state == FERRY_HTTP_WIRE_UNTIL_CLOSE ? size : MIN (size, self->n_left);
}

void
ferry_http_wire_skip_body (FerryHttpWire *self,
                           gsize size)
{
  if (self->state == FERRY_HTTP_WIRE_UNTIL_CLOSE)
    return;

  self->n_left -= size;
  if (self->n_left == 0)
    self->state = self->state == FERRY_HTTP_WIRE_CHUNK ? FERRY_HTTP_WIRE_CHUNK_END : FERRY_HTTP_WIRE_DONE;
}

static gboolean
refuse_field (GError **error,
              const char *name)
{
  /* Translators: %s is the name of a header, such as Content-Length. */
  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL, _ ("The reply is not valid HTTP: it has a malformed %s"), name);
  return FALSE;
}

static gboolean
refuse_chunk (GError **error)
{
  g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL, _ ("The reply is not valid HTTP: it has a malformed chunk"));
  return FALSE;
}

static gboolean
expect (FerryHttpWire *self,
        FerryHttpWireState state,
        const char *size,
        guint base)
{
  if (!g_ascii_string_to_unsigned (size, base, 0, G_MAXINT64, &self->n_left, NULL))
    return FALSE;

  /* Nothing follows on this connection, so trailers need not be read. */
  self->state = self->n_left > 0 ? state : FERRY_HTTP_WIRE_DONE;
  return TRUE;
}

/* RFC 9112, section 6.3. */
static gboolean
begin_body (FerryHttpWire *self,
            const FerryHttpHead *head,
            GError **error)
{
  const char *coding = ferry_http_headers_get (&head->headers, "Transfer-Encoding");
  const char *length = ferry_http_headers_get (&head->headers, "Content-Length");

  if (head->status == 204 || head->status == 304)
    self->state = FERRY_HTTP_WIRE_DONE;
  else if (head->status == 101 || (coding == NULL && length == NULL))
    self->state = FERRY_HTTP_WIRE_UNTIL_CLOSE;
  else if (coding == NULL)
    return expect (self, FERRY_HTTP_WIRE_SIZED, length, 10) || refuse_field (error, "Content-Length");
  else if (g_ascii_strcasecmp (coding, "chunked") == 0)
    self->state = FERRY_HTTP_WIRE_CHUNK_SIZE;
  else
    return refuse_field (error, "Transfer-Encoding");

  return TRUE;
}

static gboolean
parse_line (FerryHttpWire *self,
            FerryHttpHead *head,
            GString *line,
            GError **error)
{
  gboolean is_blank = line->str[0] == '\r' || line->str[0] == '\n';

  if (self->state == FERRY_HTTP_WIRE_HEAD)
    {
      /* The head's parser would skip it as an interim reply. */
      head->complete = is_blank && head->status == 101;
      return ferry_http_head_parse_line (head, line->str, line->len, error) && (!head->complete || begin_body (self, head, error));
    }

  if (self->state == FERRY_HTTP_WIRE_CHUNK_END)
    {
      self->state = FERRY_HTTP_WIRE_CHUNK_SIZE;
      return is_blank || refuse_chunk (error);
    }

  line->str[strcspn (line->str, "; \t\r\n")] = '\0';
  return expect (self, FERRY_HTTP_WIRE_CHUNK, line->str, 16) || refuse_chunk (error);
}

gboolean
ferry_http_wire_parse (FerryHttpWire *self,
                       FerryHttpHead *head,
                       const guint8 *data,
                       gsize *size,
                       GError **error)
{
  const guint8 *end = memchr (data, '\n', *size);
  gboolean ok;

  if (end != NULL)
    *size = end + 1 - data;
  if (self->line == NULL)
    self->line = g_string_new (NULL);
  g_string_append_len (self->line, (const char *) data, (gssize) *size);

  if (self->state != FERRY_HTTP_WIRE_HEAD && self->line->len > MAX_CHUNK_LINE)
    return refuse_chunk (error);

  /* The head's parser refuses a line that is past its limit, whole or not. */
  if (end == NULL && self->line->len <= FERRY_HTTP_MAX_HEAD_SIZE)
    return TRUE;

  ok = parse_line (self, head, self->line, error);
  ferry_http_wire_clear (self);
  return ok;
}
