/* SPDX-License-Identifier: MIT */

/* Finding and loading plugins, and the files that cannot be loaded. */

#include <elf.h>
#include <glib/gstdio.h>

#include "tests/plugins/rig.h"

/* The error names the file and the cause, and the host is as it was. */
static void
check_refused (Rig *rig,
               const char *name,
               FerryPluginError code,
               const char *cause)
{
  g_autofree char *path = rig_path (rig, name);
  g_autoptr (GError) error = NULL;

  assert_null (rig_try_load (rig, name, &error));
  assert_contains (error->message, cause);
  assert_contains (error->message, path);
  assert_error (error, FERRY_PLUGIN_ERROR, (int) code);
  assert_null (strstr (error->message, "ferry-plugin-"));
  assert_int_equal (g_list_model_get_n_items (G_LIST_MODEL (rig->host)), 0);
}

/* Meson puts the library on the loader's path, so the plugin is made to ask for it by another name. */
static void
write_needy_plugin (Rig *rig,
                    const char *name)
{
  g_autoptr (GByteArray) plugin = g_bytes_unref_to_array (read_module ("origin"));
  char *needed = memmem (plugin->data, plugin->len, "libneighbour.so", sizeof "libneighbour.so");

  assert_non_null (needed);
  g_strlcpy (needed, "libnextdoor.so", sizeof "libneighbour.so");
  rig_write (rig, name, plugin->data, plugin->len);
}

static void
test_files_that_are_not_plugins (void **state)
{
  Rig *rig = *state;
  g_autofree char *fifo = rig_path (rig, "fifo.so");

  rig_write (rig, "empty.so", "", 0);
  rig_write (rig, "folder/notes.txt", "Dear diary", -1);
  rig_copy (rig, "neighbour", "library.so");
  assert_int_equal (mkfifo (fifo, 0600), 0);

  check_refused (rig, "absent.so", FERRY_PLUGIN_ERROR_UNREADABLE, "No such file");
  check_refused (rig, "folder", FERRY_PLUGIN_ERROR_UNREADABLE, "Is a directory");
  check_refused (rig, "fifo.so", FERRY_PLUGIN_ERROR_UNREADABLE, "not a regular file");
  check_refused (rig, "empty.so", FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "empty");
  check_refused (rig, "folder/notes.txt", FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "not a shared object");
  check_refused (rig, "library.so", FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "FERRY_PLUGIN_DEFINE");
}

static void
test_plugins_that_do_not_fit (void **state)
{
  Rig *rig = *state;
  g_autoptr (GByteArray) foreign = g_bytes_unref_to_array (read_module ("stub"));

  foreign->data[G_STRUCT_OFFSET (Elf64_Ehdr, e_machine)] ^= 1;
  rig_write (rig, "foreign.so", foreign->data, foreign->len);
  rig_copy (rig, "wrong-abi", "abi.so");
  rig_copy (rig, "missing-symbol", "symbol.so");
  write_needy_plugin (rig, "lonely.so");

  check_refused (rig, "foreign.so", FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "another kind of processor");
  check_refused (rig, "abi.so", FERRY_PLUGIN_ERROR_WRONG_ABI, "plugin ABI 99, but this host has ABI 1");
  check_refused (rig, "symbol.so", FERRY_PLUGIN_ERROR_LINK_FAILED, "neighbour_get_number");
  check_refused (rig, "lonely.so", FERRY_PLUGIN_ERROR_LINK_FAILED, "libnextdoor.so");
}

static void
test_half_written_files (void **state)
{
  Rig *rig = *state;
  g_autoptr (GByteArray) whole = g_bytes_unref_to_array (read_module ("stub"));

  for (guint size = whole->len - 1; size > 0; size = size * 9 / 10)
    {
      rig_write (rig, "cut.so", whole->data, size);
      check_refused (rig, "cut.so", FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "incomplete");
    }

  /* Some linkers give the file its size first. */
  memset (whole->data + whole->len / 2, 0, whole->len - whole->len / 2);
  rig_write (rig, "sparse.so", whole->data, whole->len);
  check_refused (rig, "sparse.so", FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "incomplete");
}

/* After the test of a missing library, since this one stays loaded. */
static void
test_libraries_are_found_through_origin (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;
  g_autoptr (GError) error = NULL;

  write_needy_plugin (rig, "my plugins/liborigin.so");
  rig_copy (rig, "neighbour", "private/libnextdoor.so");

  plugin = rig_try_load (rig, "my plugins/liborigin.so", &error);
  assert_no_error (error);
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "42");
}

static void
note_change (GListModel *model,
             guint position,
             guint removed,
             guint added,
             gpointer data)
{
  journal_add ("%c%u", added > 0 ? '+' : '-', position);
  g_assert_cmpuint (added + removed, ==, 1);
}

static void
note_property (GObject *object,
               GParamSpec *pspec,
               gpointer data)
{
  journal_add ("%s", pspec->name);
}

static void
note_list (Rig *rig)
{
  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (rig->host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (rig->host), i);

      journal_add ("%s%s", ferry_plugin_get_name (plugin), ferry_plugin_get_error (plugin) != NULL ? "!" : "");
    }
}

static gboolean
note_activation (FerryPlugin *plugin,
                 GError **error)
{
  journal_add ("activated");
  g_assert_true (ferry_handle_get_current () == ferry_plugin_get_handle (plugin));

  return TRUE;
}

static void
test_bare_shared_object_is_listed_while_loaded (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;
  g_autoptr (FerryPlugin) again = NULL;

  on_activate (note_activation);
  g_signal_connect (rig->host, "items-changed", G_CALLBACK (note_change), NULL);
  rig_copy (rig, "stub", "libcafé.so");

  plugin = rig_try_load (rig, "libcafé.so", NULL);
  again = rig_try_load (rig, "./libcafé.so", NULL);
  assert_ptr_equal (plugin, again);
  assert_string_equal (ferry_plugin_get_id (plugin), "café");

  rig_unload (rig, plugin);
  assert_journal ("activated +0 -0");
}

static void
test_listing_runs_no_code (void **state)
{
  Rig *rig = *state;
  g_autofree char *first = rig_path (rig, "first");
  g_autofree char *second = rig_path (rig, "second");
  g_autofree char *maps = NULL;

  on_activate (note_activation);
  rig_copy (rig, "stub", "first/libb.so");
  rig_write (rig, "first/b.plugin", "[Plugin]\nModule=b\nName=B", -1);
  rig_write (rig, "first/a/a.plugin", "[Plugin]\nModule=a\nName=A", -1);
  rig_write (rig, "first/a/too/deep.plugin", "[Plugin]\nModule=deep", -1);
  rig_write (rig, "first/.#b.plugin", "", -1);
  rig_write (rig, "first/broken.plugin", "Module=broken", -1);
  rig_write (rig, "second/b.plugin", "[Plugin]\nModule=b\nName=Hidden", -1);
  rig_write (rig, "second/c.plugin", "[Plugin]\nModule=c", -1);

  ferry_plugin_host_add_search_path (rig->host, "/nonexistent");
  ferry_plugin_host_add_search_path (rig->host, first);
  ferry_plugin_host_add_search_path (rig->host, second);
  note_list (rig);

  assert_journal ("A B broken! c");
  assert_int_equal (g_list_model_get_item_type (G_LIST_MODEL (rig->host)), FERRY_TYPE_PLUGIN);
  assert_null (g_list_model_get_item (G_LIST_MODEL (rig->host), 4));
  assert_true (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  assert_null (strstr (maps, first));
}

static void
test_rescan_follows_the_files (void **state)
{
  Rig *rig = *state;
  g_autofree char *a_path = rig_path (rig, "a.plugin");
  g_autofree char *b_path = rig_path (rig, "b.plugin");
  FerryPlugin *loaded = rig_load (rig, "a", NULL);

  g_signal_connect (rig->host, "items-changed", G_CALLBACK (note_change), NULL);
  rig_install (rig, "b", NULL);
  ferry_plugin_host_rescan (rig->host);
  assert_journal ("+1");

  g_signal_connect (ferry_plugin_host_find_plugin (rig->host, "b"), "notify", G_CALLBACK (note_property), NULL);
  rig_write (rig, "b.plugin", "[Plugin]\nModule=b\nName=B\nVersion=2", -1);
  ferry_plugin_host_rescan (rig->host);
  ferry_plugin_host_rescan (rig->host);
  assert_journal ("name version");

  assert_int_equal (g_remove (a_path), 0);
  assert_int_equal (g_remove (b_path), 0);
  ferry_plugin_host_rescan (rig->host);
  assert_journal ("-1");

  rig_unload (rig, loaded);
  assert_journal ("-0");
}

static void
test_properties_describe_and_notify (void **state)
{
  Rig *rig = *state;
  g_autofree char *id = NULL;
  g_autofree char *name = NULL;
  g_autofree char *description = NULL;
  g_autofree char *version = NULL;
  g_autofree char *path = NULL;
  g_auto (GStrv) dependencies = NULL;
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;
  gboolean loaded;
  guint limit;

  rig_install (rig, "base", NULL);
  rig_write (rig, "any.plugin", "[Plugin]\nModule=a\nName=A\nDescription=Does a\nVersion=1.2\nDepends=base", -1);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  plugin = ferry_plugin_host_find_plugin (rig->host, "a");
  g_signal_connect (plugin, "notify", G_CALLBACK (note_property), NULL);

  assert_false (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_journal ("error");

  g_object_get (plugin, "id", &id, "name", &name, "description", &description, "version", &version, "path", &path,
                "dependencies", &dependencies, "loaded", &loaded, "error", &error, "queue-limit", &limit, NULL);
  journal_add ("%s|%s|%s|%s|%s|%s|%d|%u", id, name, description, version, strrchr (path, '/'), dependencies[0], loaded, limit);
  assert_journal ("a|A|Does a|1.2|/any.plugin|base|0|16384");
  assert_contains (error->message, "liba.so”: No such file");

  /* A module may lack the "lib" prefix. */
  rig_copy (rig, "stub", "a.so");
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  rig_unload (rig, plugin);
  assert_journal ("error loaded loaded");
}

static Event freed;

static gboolean
fail_halfway (FerryPlugin *plugin,
              GError **error)
{
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, hook_signal, &freed, event_signal);
  ferry_future_unref (ferry_spawn (NULL, sleep_until_cancelled, &freed, NULL, NULL));
  event_wait (&freed, 1);
  g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "No licence key");

  return FALSE;
}

static gboolean
fail_silently (FerryPlugin *plugin,
               GError **error)
{
  return FALSE;
}

static void
test_failed_activation_leaves_nothing (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;

  rig_copy (rig, "stub", "liba.so");

  on_activate (fail_halfway);
  assert_null (rig_try_load (rig, "liba.so", &error));
  assert_error (error, G_FILE_ERROR, G_FILE_ERROR_ACCES);
  assert_string_equal (error->message, "Plugin “a” failed to activate: No licence key");
  g_clear_error (&error);

  on_activate (fail_silently);
  assert_null (rig_try_load (rig, "liba.so", &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED);
  assert_int_equal (g_list_model_get_n_items (G_LIST_MODEL (rig->host)), 0);

  /* The task started and the data was freed, but deactivate did not run. */
  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  assert_int_equal (freed.count, 2);
}

static void
test_loading_and_unloading_start_no_thread (void **state)
{
  g_autoptr (FerryPluginHost) host = NULL;
  g_autoptr (FerryPlugin) plugin = NULL;
  guint n_threads = count_threads ();

  host = ferry_plugin_host_new (NULL);
  plugin = ferry_plugin_host_load (host, MODULE_DIR "/libstub.so", NULL);
  assert_non_null (plugin);
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "1");
  assert_true (ferry_plugin_host_shutdown (host, FERRY_FOREVER, NULL));

  /* Those of earlier tests may still be leaving. */
  assert_true (count_threads () <= n_threads);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_files_that_are_not_plugins),
    RIG_TEST (test_plugins_that_do_not_fit),
    RIG_TEST (test_half_written_files),
    RIG_TEST (test_libraries_are_found_through_origin),
    RIG_TEST (test_bare_shared_object_is_listed_while_loaded),
    RIG_TEST (test_listing_runs_no_code),
    RIG_TEST (test_rescan_follows_the_files),
    RIG_TEST (test_properties_describe_and_notify),
    RIG_TEST (test_failed_activation_leaves_nothing),
    TEST (test_loading_and_unloading_start_no_thread),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
