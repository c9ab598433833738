/* SPDX-License-Identifier: MIT */

#include "plugins/process/ferry-output-private.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "plugins/loader/ferry-escape-private.h"

#define READ_SIZE (64 * 1024)
#define MAX_LINE_LENGTH 1024

/* A burst has room for a sanitizer's report. */
#define MAX_BURST 200
#define LINE_INTERVAL (G_TIME_SPAN_SECOND / 20)

struct _FerryOutput
{
  char *plugin_id;
  GString *line;
  gint64 spent_until; /* each line moves it on by an interval, from no earlier than a burst ago */
  guint64 n_dropped;  /* bytes */
};

FerryOutput *
ferry_output_new (const char *plugin_id)
{
  return g_memdup2 (&(FerryOutput){ g_strdup (plugin_id), g_string_new (NULL), G_MININT64, 0 }, sizeof (FerryOutput));
}

static void
report_dropped (FerryOutput *self)
{
  if (self->n_dropped > 0)
    g_message ("Plugin “%s” printed too much, and %" G_GUINT64_FORMAT " bytes were left out", self->plugin_id, self->n_dropped);
  self->n_dropped = 0;
}

static void
log_line (FerryOutput *self)
{
  gsize length = self->line->len - g_str_has_suffix (self->line->str, "\r");
  g_autofree char *text = ferry_escape_text (self->line->str, length);

  if (length > 0)
    {
      self->spent_until += LINE_INTERVAL;
      report_dropped (self);
      g_message ("Plugin “%s” printed: %s", self->plugin_id, text);
    }

  g_string_truncate (self->line, 0);
}

void
ferry_output_free (FerryOutput *self)
{
  log_line (self);
  report_dropped (self);
  g_string_free (self->line, TRUE);
  g_free (self->plugin_id);
  g_free (self);
}

gssize
ferry_output_read (FerryOutput *self,
                   int fd)
{
  g_autofree char *buffer = g_malloc (READ_SIZE);
  gssize size = read (fd, buffer, READ_SIZE);
  gint64 now = g_get_monotonic_time ();

  if (size < 0)
    return errno == EAGAIN || errno == EINTR ? -1 : 0;

  self->spent_until = MAX (self->spent_until, now - MAX_BURST * LINE_INTERVAL);

  for (gssize i = 0; i < size; i++)
    {
      if (self->spent_until > now)
        {
          self->n_dropped += size - i;
          break;
        }

      if (buffer[i] != '\n')
        g_string_append_c (self->line, buffer[i]);
      if (buffer[i] == '\n' || self->line->len == MAX_LINE_LENGTH)
        log_line (self);
    }

  return size;
}
