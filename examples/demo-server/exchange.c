/* SPDX-License-Identifier: MIT */

/* Just enough HTTP/1.1 for the examples: one request for each connection. */

#include "examples/demo-server/demo-server.h"

#include <string.h>

#define MAX_BODY_SIZE ((guint64) 1024 * 1024)

gboolean exchange_logging;
char *exchange_assumption;

void
exchange_log (Exchange *self,
              const char *event,
              const char *detail)
{
  g_autofree char *escaped = g_strescape (detail, "\"");

  if (exchange_logging)
    g_print ("%s %s%s%s\n", event, self->target, *escaped != '\0' ? " " : "", escaped);
}

static char *
read_line (GDataInputStream *input,
           GError **error)
{
  char *line = g_data_input_stream_read_line_utf8 (input, NULL, NULL, error);

  if (line == NULL && *error == NULL)
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_PARTIAL_INPUT, "The request is cut short");

  return line != NULL ? g_strchomp (line) : NULL;
}

static GHashTable *
parse_query (const char *path,
             const char *query,
             GError **error)
{
  g_auto (GStrv) assumed = g_strsplit (exchange_assumption != NULL ? exchange_assumption : "", "?", 2);
  g_autoptr (GString) all = g_string_new (query);

  if (g_strv_length (assumed) == 2 && g_str_has_prefix (path, assumed[0]))
    g_string_append_printf (all, "%s%s", all->len > 0 ? "&" : "", assumed[1]);

  return g_uri_parse_params (all->str, -1, "&", G_URI_PARAMS_WWW_FORM, error);
}

static gboolean
read_request_line (Exchange *self,
                   GDataInputStream *input,
                   GError **error)
{
  g_autofree char *line = read_line (input, error);
  g_autofree char *query = NULL;
  g_auto (GStrv) words = NULL;

  if (line == NULL)
    return FALSE;

  words = g_strsplit (line, " ", -1);
  if (g_strv_length (words) != 3)
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "This is not HTTP");
      return FALSE;
    }

  self->method = g_strdup (words[0]);
  self->target = g_strdup (words[1]);
  if (!g_uri_split (self->target, G_URI_FLAGS_ENCODED_QUERY, NULL, NULL, NULL, NULL, &self->path,
                    &query, NULL, error))
    return FALSE;

  self->query = parse_query (self->path, query, error);
  return self->query != NULL;
}

static gboolean
read_headers_and_body (Exchange *self,
                       GDataInputStream *input,
                       GError **error)
{
  guint64 length = 0;
  const char *stated_length;

  self->headers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  while (TRUE)
    {
      g_autofree char *line = read_line (input, error);
      char *colon;

      if (line == NULL)
        return FALSE;
      if (*line == '\0')
        break;

      colon = strchr (line, ':');
      if (colon != NULL)
        g_hash_table_insert (self->headers, g_ascii_strdown (line, colon - line), g_strdup (g_strchug (colon + 1)));
    }

  stated_length = g_hash_table_lookup (self->headers, "content-length");
  if (stated_length != NULL && !g_ascii_string_to_unsigned (stated_length, 10, 0, MAX_BODY_SIZE, &length, error))
    return FALSE;

  self->body = g_malloc0 (length + 1);
  return g_input_stream_read_all (G_INPUT_STREAM (input), self->body, length, NULL, NULL, error);
}

Exchange *
exchange_read (GSocketConnection *connection,
               GError **error)
{
  GInputStream *stream = g_io_stream_get_input_stream (G_IO_STREAM (connection));
  g_autoptr (GDataInputStream) input = g_data_input_stream_new (stream);
  g_autoptr (Exchange) self = g_new0 (Exchange, 1);

  g_filter_input_stream_set_close_base_stream (G_FILTER_INPUT_STREAM (input), FALSE);
  self->connection = connection;
  if (!read_request_line (self, input, error) || !read_headers_and_body (self, input, error))
    return NULL;

  exchange_log (self, self->method, self->body);
  return g_steal_pointer (&self);
}

void
exchange_free (Exchange *self)
{
  g_free (self->method);
  g_free (self->target);
  g_free (self->path);
  g_clear_pointer (&self->query, g_hash_table_unref);
  g_clear_pointer (&self->headers, g_hash_table_unref);
  g_free (self->body);
  if (self->reply_headers != NULL)
    g_string_free (self->reply_headers, TRUE);
  g_free (self);
}

const char *
exchange_get_text (Exchange *self,
                   const char *name,
                   const char *fallback)
{
  const char *text = g_hash_table_lookup (self->query, name);

  return text != NULL && g_utf8_validate (text, -1, NULL) ? text : fallback;
}

gint64
exchange_get_number (Exchange *self,
                     const char *name,
                     gint64 fallback)
{
  gint64 number;

  if (!g_ascii_string_to_signed (exchange_get_text (self, name, ""), 10, 0, G_MAXINT, &number, NULL))
    return fallback;

  return number;
}

const char *
exchange_get_header (Exchange *self,
                     const char *name)
{
  const char *value = g_hash_table_lookup (self->headers, name);

  return value != NULL ? value : "";
}

void
exchange_add_header (Exchange *self,
                     const char *format,
                     ...)
{
  va_list args;

  if (self->reply_headers == NULL)
    self->reply_headers = g_string_new (NULL);

  va_start (args, format);
  g_string_append_vprintf (self->reply_headers, format, args);
  va_end (args);
  g_string_append (self->reply_headers, "\r\n");
}

gboolean
exchange_pause (Exchange *self,
                gint64 ms)
{
  GSocket *socket = g_socket_connection_get_socket (self->connection);

  /* The whole request has been read, so the only thing left to arrive is its end. */
  if (ms == 0 || !g_socket_condition_timed_wait (socket, G_IO_IN, ms < 0 ? -1 : ms * 1000, NULL, NULL))
    return TRUE;

  exchange_log (self, "gone", "");
  return FALSE;
}

gboolean
exchange_write (Exchange *self,
                gconstpointer data,
                gsize size)
{
  GOutputStream *output = g_io_stream_get_output_stream (G_IO_STREAM (self->connection));

  if (g_output_stream_write_all (output, data, size, NULL, NULL, NULL))
    return TRUE;

  exchange_log (self, "gone", "");
  return FALSE;
}

gboolean
exchange_begin (Exchange *self,
                guint status,
                const char *content_type,
                gint64 length)
{
  g_autoptr (GString) head = g_string_new (NULL);

  g_string_append_printf (head, "HTTP/1.1 %u \r\nConnection: close\r\nContent-Type: %s\r\n", status,
                          content_type);
  if (length >= 0)
    g_string_append_printf (head, "Content-Length: %" G_GINT64_FORMAT "\r\n", length);
  if (self->reply_headers != NULL)
    g_string_append (head, self->reply_headers->str);
  g_string_append (head, "\r\n");

  return exchange_write (self, head->str, head->len);
}

void
exchange_reply (Exchange *self,
                guint status,
                const char *content_type,
                const char *text)
{
  if (exchange_begin (self, status, content_type, (gint64) strlen (text)))
    exchange_write (self, text, strlen (text));
}
