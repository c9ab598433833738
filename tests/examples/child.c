/* SPDX-License-Identifier: MIT */

#include "tests/examples/child.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

/* Generous for a loaded machine, yet shorter than any timeout that would end a stalled request. */
#define PATIENCE_SECONDS 20

struct _Child
{
  char *name;
  GSubprocess *process;
  GDataInputStream *output;
  GPtrArray *lines;
};

static void
die_with_parent (gpointer data)
{
  prctl (PR_SET_PDEATHSIG, SIGTERM);
}

Child *
child_startv (const char *const *argv)
{
  g_autoptr (GSubprocessLauncher) launcher = g_subprocess_launcher_new (
      G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
  g_autoptr (GError) error = NULL;
  Child *self = g_new0 (Child, 1);

  g_subprocess_launcher_set_child_setup (launcher, die_with_parent, NULL, NULL);
  self->process = g_subprocess_launcher_spawnv (launcher, argv, &error);
  assert_no_error (error);

  self->name = g_path_get_basename (argv[0]);
  self->output = g_data_input_stream_new (g_subprocess_get_stdout_pipe (self->process));
  self->lines = g_ptr_array_new_with_free_func (g_free);
  return self;
}

void
child_free (Child *self)
{
  /* With its output closed, it cannot hang on a full pipe. */
  g_input_stream_close (G_INPUT_STREAM (self->output), NULL, NULL);
  g_subprocess_send_signal (self->process, SIGTERM);
  g_subprocess_wait (self->process, NULL, NULL);

  g_object_unref (self->output);
  g_object_unref (self->process);
  g_ptr_array_unref (self->lines);
  g_free (self->name);
  g_free (self);
}

static void
print_transcript (Child *self)
{
  for (guint i = 0; i < self->lines->len; i++)
    print_error ("%s: %s\n", self->name, (const char *) self->lines->pdata[i]);
}

void
child_send (Child *self,
            const char *format,
            ...)
{
  g_autofree char *line = NULL;
  g_autoptr (GError) error = NULL;
  va_list args;

  va_start (args, format);
  line = g_strdup_vprintf (format, args);
  va_end (args);

  g_output_stream_printf (g_subprocess_get_stdin_pipe (self->process), NULL, NULL, &error, "%s\n", line);
  assert_no_error (error);
}

void
child_signal (Child *self,
              int signal_number)
{
  g_subprocess_send_signal (self->process, signal_number);
}

static void
store_result (GObject *source,
              GAsyncResult *result,
              gpointer location)
{
  *(GAsyncResult **) location = g_object_ref (result);
}

static gboolean
run_out_of_patience (gpointer cancellable)
{
  g_cancellable_cancel (cancellable);
  return G_SOURCE_CONTINUE;
}

/* Returns NULL at the end of the output. */
static const char *
read_line (Child *self,
           const char *awaited)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  guint timeout = g_timeout_add_seconds (PATIENCE_SECONDS, run_out_of_patience, cancellable);
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;
  char *line;

  g_data_input_stream_read_line_async (self->output, G_PRIORITY_DEFAULT, cancellable, store_result, &result);
  while (result == NULL)
    g_main_context_iteration (NULL, TRUE);
  g_source_remove (timeout);

  line = g_data_input_stream_read_line_finish (self->output, result, NULL, &error);
  if (error != NULL)
    {
      print_transcript (self);
      fail_msg ("%s fell silent before \"%s\": %s", self->name, awaited, error->message);
    }

  if (line != NULL)
    g_ptr_array_add (self->lines, line);

  return line;
}

const char *
child_expect (Child *self,
              const char *part)
{
  const char *line;

  while ((line = read_line (self, part)) != NULL)
    if (strstr (line, part) != NULL)
      return line;

  print_transcript (self);
  fail_msg ("%s ended before \"%s\"", self->name, part);
  return "";
}

guint
child_count_lines (Child *self,
                   const char *part)
{
  guint count = 0;

  for (guint i = 0; i < self->lines->len; i++)
    count += strstr (self->lines->pdata[i], part) != NULL;

  return count;
}

void
child_forget_lines (Child *self)
{
  g_ptr_array_set_size (self->lines, 0);
}

void
child_expect_count (Child *self,
                    const char *part,
                    guint count)
{
  for (guint seen = child_count_lines (self, part); seen < count; seen++)
    child_expect (self, part);
}

static char *
read_proc_file (Child *self,
                const char *name)
{
  g_autofree char *path = g_build_filename ("/proc", g_subprocess_get_identifier (self->process), name, NULL);
  char *text = NULL;

  assert_true (g_file_get_contents (path, &text, NULL, NULL));
  return text;
}

guint
child_count_threads (Child *self)
{
  g_autofree char *status = read_proc_file (self, "status");
  const char *field = strstr (status, "Threads:");

  assert_non_null (field);
  return g_ascii_strtoull (field + strlen ("Threads:"), NULL, 10);
}

gboolean
child_has_mapped (Child *self,
                  const char *path)
{
  g_autofree char *maps = read_proc_file (self, "maps");
  g_autofree char *name = g_path_get_basename (path);
  g_autofree char *part = g_strconcat ("/", name, NULL);

  return strstr (maps, part) != NULL;
}

void
child_assert_exits (Child *self,
                    int status)
{
  static const char *const complaints[] = { "CRITICAL", "WARNING **", "runtime error:", "Sanitizer" };
  gboolean clean;

  while (read_line (self, "its exit") != NULL)
    continue;
  g_subprocess_wait (self->process, NULL, NULL);

  clean = g_subprocess_get_if_exited (self->process) && g_subprocess_get_exit_status (self->process) == status;
  for (gsize i = 0; i < G_N_ELEMENTS (complaints); i++)
    clean = clean && child_count_lines (self, complaints[i]) == 0;

  if (!clean)
    {
      print_transcript (self);
      fail_msg ("%s did not exit cleanly with %d; its wait status is %#x", self->name, status,
                g_subprocess_get_status (self->process));
    }
}
