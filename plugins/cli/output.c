/* SPDX-License-Identifier: MIT */

/* Text is written as the UTF-8 that it is: g_print() would turn accents into "?" in the C locale. */

#include <stdio.h>
#include <unistd.h>

#include "plugins/cli/cli.h"

#define PROGRESS_DELAY_SECONDS 0.5
#define PROGRESS_INTERVAL_MS 100
#define ERASE_LINE "\r\033[K"

static struct
{
  char *hook;
  GTimer *timer;
  guint source;
  guint n_frames;
  guint n_partials;
  gboolean shown;
} progress;

static const char *current_prompt;

static void
hide_progress (void)
{
  if (progress.shown)
    (void) fputs (ERASE_LINE, stderr);

  progress.shown = FALSE;
}

static gboolean
draw_progress (gpointer data)
{
  double seconds = g_timer_elapsed (progress.timer, NULL);
  g_autofree char *count = g_strdup_printf (", %u so far", progress.n_partials);

  if (seconds < PROGRESS_DELAY_SECONDS)
    return G_SOURCE_CONTINUE;

  /* With wrapping off, the line can be erased however narrow the terminal is. */
  (void) fprintf (stderr, ERASE_LINE "\033[?7l%c %s: %.1f s%s (Ctrl-C cancels)\033[?7h",
                  "-\\|/"[progress.n_frames++ % 4], progress.hook, seconds, progress.n_partials > 0 ? count : "");
  progress.shown = TRUE;

  return G_SOURCE_CONTINUE;
}

void
progress_begin (const char *hook)
{
  if (!isatty (STDERR_FILENO) || g_strcmp0 (g_getenv ("TERM"), "dumb") == 0)
    return;

  progress.hook = g_strdup (hook);
  progress.timer = g_timer_new ();
  progress.n_partials = 0;
  progress.source = g_timeout_add (PROGRESS_INTERVAL_MS, draw_progress, NULL);
}

void
progress_count_partial (void)
{
  progress.n_partials++;
}

void
progress_end (void)
{
  hide_progress ();
  g_clear_handle_id (&progress.source, g_source_remove);
  g_clear_pointer (&progress.timer, g_timer_destroy);
  g_clear_pointer (&progress.hook, g_free);
}

void
set_prompt (const char *prompt)
{
  current_prompt = prompt;

  if (prompt != NULL)
    (void) fputs (prompt, stderr);
}

gboolean
print_line (const char *format,
            ...)
{
  g_autofree char *line = NULL;
  va_list args;

  va_start (args, format);
  line = g_strdup_vprintf (format, args);
  va_end (args);

  hide_progress ();

  return puts (line) != EOF && fflush (stdout) != EOF;
}

void
print_notice (const char *format,
              ...)
{
  g_autofree char *line = NULL;
  va_list args;

  va_start (args, format);
  line = g_strdup_vprintf (format, args);
  va_end (args);

  hide_progress ();
  (void) fprintf (stderr, "%sferry-host: %s\n", current_prompt != NULL ? "\n" : "", line);
  set_prompt (current_prompt);
}

char *
format_value (GVariant *value)
{
  if (g_variant_is_of_type (value, G_VARIANT_TYPE_STRING))
    return g_variant_dup_string (value, NULL);

  return g_variant_print (value, FALSE);
}
