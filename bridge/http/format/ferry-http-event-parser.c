/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-event-parser-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/ferry-runtime-private.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What a line may have beyond the data that it adds. */
#define LINE_OVERHEAD (sizeof BYTE_ORDER_MARK "data: " - 1)

struct _FerryHttpEventParser
{
  gsize max_size;
  GString *line;
  gboolean past_first_line;
  gboolean after_cr; /* a LF that comes next belongs to the last line */

  GString *data; /* each line followed by a LF */
  char *name;
  char *id;      /* NULL unless one has come since the last blank line */
  char *last_id; /* (nullable) */
  gint64 retry;
};

FerryHttpEventParser *
ferry_http_event_parser_new (gsize max_event_size)
{
  FerryHttpEventParser *self = g_new0 (FerryHttpEventParser, 1);

  self->max_size = MIN (max_event_size, G_MAXSSIZE / 4);
  self->line = g_string_new (NULL);
  self->data = g_string_new (NULL);
  self->retry = -1;
  return self;
}

void
ferry_http_event_parser_free (FerryHttpEventParser *self)
{
  g_string_free (self->line, TRUE);
  g_string_free (self->data, TRUE);
  g_free (self->name);
  g_free (self->id);
  g_free (self->last_id);
  g_free (self);
}

static void
replace_text (char **text,
              const char *value,
              gsize length)
{
  g_free (*text);
  *text = g_utf8_make_valid (value, (gssize) length);
}

static FerryHttpEvent *
dispatch (FerryHttpEventParser *self)
{
  g_autofree char *name = g_steal_pointer (&self->name);
  char *data;

  if (self->id != NULL)
    {
      g_free (self->last_id);
      self->last_id = g_steal_pointer (&self->id);
    }

  if (self->data->len == 0)
    return NULL;

  data = g_utf8_make_valid (self->data->str, (gssize) self->data->len - 1);
  g_string_truncate (self->data, 0);
  return ferry_http_event_new (g_strdup (name != NULL && *name != '\0' ? name : "message"),
                               data, g_strdup (self->last_id != NULL ? self->last_id : ""), self->retry);
}

/* @line may hold NULs, and is followed by one. */
static void
parse_field (FerryHttpEventParser *self,
             char *line,
             gsize line_length)
{
  char *end = line + line_length;
  char *value = line + strcspn (line, ":");
  gsize length;

  if (*value == ':')
    *value++ = '\0';
  else if (value != end)
    return;

  if (*value == ' ')
    value++;
  length = end - value;

  if (g_str_equal (line, "data"))
    g_string_append_c (g_string_append_len (self->data, value, (gssize) length), '\n');
  else if (g_str_equal (line, "event"))
    replace_text (&self->name, value, length);
  else if (g_str_equal (line, "id") && strlen (value) == length)
    replace_text (&self->id, value, length);
  else if (g_str_equal (line, "retry") && length > 0 && strspn (value, "0123456789") == length)
    self->retry = g_ascii_strtoll (value, NULL, 10);
}

static FerryHttpEvent *
end_line (FerryHttpEventParser *self)
{
  FerryHttpEvent *event = NULL;

  if (!self->past_first_line && g_str_has_prefix (self->line->str, BYTE_ORDER_MARK))
    g_string_erase (self->line, 0, sizeof BYTE_ORDER_MARK - 1);
  self->past_first_line = TRUE;

  if (self->line->len == 0)
    event = dispatch (self);
  else
    parse_field (self, self->line->str, self->line->len);

  g_string_truncate (self->line, 0);
  return event;
}

static FerryHttpEvent *
fail_too_large (FerryHttpEventParser *self,
                GError **error)
{
  g_autofree char *limit = g_format_size_full (self->max_size, G_FORMAT_SIZE_IEC_UNITS);

  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
               _ ("An event is larger than the limit of %s; "
                  "ferry_http_request_set_max_event_size() raises it"),
               limit);
  return NULL;
}

FerryHttpEvent *
ferry_http_event_parser_feed (FerryHttpEventParser *self,
                              const char **data,
                              gsize *size,
                              GError **error)
{
  FerryHttpEvent *event = NULL;

  while (event == NULL && *size > 0)
    {
      const char *text = *data;
      gsize length = 0;
      gsize taken;

      while (length < *size && text[length] != '\n' && text[length] != '\r')
        length++;

      if (self->data->len + self->line->len + length > self->max_size + LINE_OVERHEAD)
        return fail_too_large (self, error);

      g_string_append_len (self->line, text, (gssize) length);
      if (length < *size && !(self->after_cr && *text == '\n'))
        event = end_line (self);
      self->after_cr = length < *size && text[length] == '\r';

      if (self->data->len > self->max_size + 1)
        return fail_too_large (self, error);

      taken = MIN (length + 1, *size);
      *data += taken;
      *size -= taken;
    }

  return event;
}

const char *
ferry_http_event_parser_get_last_id (FerryHttpEventParser *self)
{
  return self->last_id;
}

gint64
ferry_http_event_parser_get_retry (FerryHttpEventParser *self)
{
  return self->retry;
}
