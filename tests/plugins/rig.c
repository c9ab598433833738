/* SPDX-License-Identifier: MIT */

#include "tests/plugins/rig.h"

#include <ftw.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/plugins/modules/stub.h"

#define SHUTDOWN_LIMIT_MS 20000

static FerryActivateFunc activate_func;

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static char journal[4096];

gboolean
stub_activate (FerryPlugin *plugin,
               GError **error)
{
  return activate_func == NULL || activate_func (plugin, error);
}

void
on_activate (FerryActivateFunc func)
{
  activate_func = func;
}

static int
set_up (void **state,
        int (*set_up_fixture) (void **state))
{
  Rig *rig = *state = g_new0 (Rig, 1);

  set_up_fixture ((void **) &rig->fixture);
  rig->host = ferry_plugin_host_new (rig->fixture->handle);
  rig->directory = g_dir_make_tmp ("ferry-test-XXXXXX", NULL);

  /* A loaded machine makes any hook look slow, and may starve a deactivate hook. */
  g_object_set (rig->host, "stall-threshold-ms", (gint64) FERRY_FOREVER, "deactivate-timeout-ms", (gint64) FERRY_FOREVER, NULL);

  return rig->directory != NULL ? 0 : -1;
}

int
rig_setup_multi_thread (void **state)
{
  return set_up (state, fixture_setup_multi_thread);
}

int
rig_setup_current_thread (void **state)
{
  return set_up (state, fixture_setup_current_thread);
}

static int
remove_entry (const char *path,
              const struct stat *info,
              int kind,
              struct FTW *position)
{
  return remove (path);
}

int
rig_teardown (void **state)
{
  g_autofree Rig *rig = *state;
  g_autofree char *directory = rig->directory;
  g_autoptr (GError) error = NULL;

  if (rig->host != NULL && !ferry_plugin_host_shutdown (rig->host, SHUTDOWN_LIMIT_MS, &error))
    print_error ("the host did not shut down: %s\n", error->message);

  g_clear_object (&rig->host);
  nftw (directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  activate_func = NULL;
  journal[0] = '\0';

  return fixture_teardown ((void **) &rig->fixture) == 0 && error == NULL ? 0 : -1;
}

GBytes *
read_module (const char *module)
{
  g_autofree char *path = g_strdup_printf (MODULE_DIR "/lib%s.so", module);
  char *data;
  gsize size;

  assert_true (g_file_get_contents (path, &data, &size, NULL));

  return g_bytes_new_take (data, size);
}

char *
rig_path (Rig *rig,
          const char *name)
{
  return g_build_filename (rig->directory, name, NULL);
}

void
rig_write (Rig *rig,
           const char *name,
           gconstpointer data,
           gssize size)
{
  g_autofree char *path = rig_path (rig, name);
  g_autofree char *parent = g_path_get_dirname (path);
  gsize length = size >= 0 ? (gsize) size : strlen (data);
  FILE *file;

  assert_int_equal (g_mkdir_with_parents (parent, 0700), 0);
  file = fopen (path, "wbe");
  assert_non_null (file);
  assert_int_equal (fwrite (data, 1, length, file), length);
  assert_int_equal (fclose (file), 0);
}

void
rig_copy (Rig *rig,
          const char *module,
          const char *name)
{
  g_autoptr (GBytes) bytes = read_module (module);

  rig_write (rig, name, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
}

FerryPlugin *
rig_try_load (Rig *rig,
              const char *name,
              GError **error)
{
  g_autofree char *path = rig_path (rig, name);

  return ferry_plugin_host_load (rig->host, path, error);
}

void
rig_install (Rig *rig,
             const char *id,
             const char *depends)
{
  g_autofree char *module = g_strdup_printf ("lib%s.so", id);
  g_autofree char *manifest = g_strdup_printf ("%s.plugin", id);
  g_autofree char *text = g_strdup_printf ("[Plugin]\nModule=%s\nDepends=%s\n", id, depends != NULL ? depends : "");

  rig_copy (rig, "stub", module);
  rig_write (rig, manifest, text, -1);
}

FerryPlugin *
rig_load (Rig *rig,
          const char *id,
          const char *depends)
{
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;

  rig_install (rig, id, depends);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  plugin = ferry_plugin_host_find_plugin (rig->host, id);
  ferry_plugin_host_load_plugin (rig->host, plugin, &error);
  assert_no_error (error);

  return plugin;
}

void
rig_unload (Rig *rig,
            FerryPlugin *plugin)
{
  assert_ends (ferry_plugin_host_unload (rig->host, plugin));
}

GVariant *
hook_echo (FerryCall *call,
           GVariant *args,
           gpointer data,
           GError **error)
{
  return g_variant_ref (args);
}

GVariant *
hook_signal (FerryCall *call,
             GVariant *args,
             gpointer event,
             GError **error)
{
  event_signal (event);

  return NULL;
}

GVariant *
hook_pass_gate (FerryCall *call,
                GVariant *args,
                gpointer gate,
                GError **error)
{
  pass_gate (gate, error);

  return g_variant_ref (args);
}

static GVariant *
stall_by_waiting (FerryCall *call,
                  GVariant *args,
                  gpointer event,
                  GError **error)
{
  sleep_until_cancelled (event, error);

  return NULL;
}

static GVariant *
stall_by_deferring (FerryCall *call,
                    GVariant *args,
                    gpointer event,
                    GError **error)
{
  return ferry_call_defer (call, ferry_spawn (NULL, sleep_until_cancelled, event, NULL, NULL));
}

void
add_stalling_hook (FerryPlugin *plugin,
                   const char *name,
                   FerryHookMode mode,
                   Event *event)
{
  ferry_plugin_add_hook (plugin, name, NULL, mode, mode == FERRY_HOOK_MODE_MAIN ? stall_by_deferring : stall_by_waiting, event, NULL);
}

void
rig_assert_answers (FerryFuture *future,
                    const char *text,
                    const char *file,
                    int line)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = iterate_for (future, &error);
  g_autofree char *printed = answer != NULL ? g_variant_print (answer, FALSE) : g_strdup_printf ("error: %s", error->message);

  _assert_string_equal (printed, text, file, line);
  assert_false (g_variant_is_floating (answer));
}

void
keep_result (GObject *source,
             GAsyncResult *result,
             gpointer location)
{
  *(GAsyncResult **) location = g_object_ref (result);
}

void
journal_add (const char *format,
             ...)
{
  g_autofree char *word = NULL;
  va_list args;

  va_start (args, format);
  word = g_strdup_vprintf (format, args);
  va_end (args);

  pthread_mutex_lock (&journal_lock);
  g_strlcat (journal, journal[0] != '\0' ? " " : "", sizeof journal);
  g_strlcat (journal, word, sizeof journal);
  pthread_mutex_unlock (&journal_lock);
}

void
rig_assert_journal (const char *text,
                    const char *file,
                    int line)
{
  g_autofree char *seen = NULL;

  pthread_mutex_lock (&journal_lock);
  seen = g_strdup (journal);
  journal[0] = '\0';
  pthread_mutex_unlock (&journal_lock);

  _assert_string_equal (seen, text, file, line);
}
