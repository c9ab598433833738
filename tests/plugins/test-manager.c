/* SPDX-License-Identifier: MIT */

/* What a plugin manager needs: the enabled plugins as a setting, and the files that come with a plugin. */

#include "tests/plugins/rig.h"

static void
copy_data (Rig *rig,
           const char *from,
           const char *to)
{
  g_autofree char *path = g_build_filename (DATA_DIR, from, NULL);
  g_autofree char *contents = NULL;
  gsize size;

  assert_true (g_file_get_contents (path, &contents, &size, NULL));
  rig_write (rig, to, contents, (gssize) size);
}

static GSettings *
new_app_settings (void)
{
  g_autoptr (GSettingsSchemaSource) source = g_settings_schema_source_new_from_directory (DATA_DIR, NULL, FALSE, NULL);
  g_autoptr (GSettingsSchema) schema = g_settings_schema_source_lookup (source, "org.example.App", FALSE);
  GSettings *settings = g_settings_new_full (schema, NULL, NULL);

  g_settings_reset (settings, "enabled-plugins");

  return settings;
}

static void
assert_state (FerryPluginHost *host,
              GSettings *settings,
              const char *loaded,
              const char *stored)
{
  g_auto (GStrv) ids = g_settings_get_strv (settings, "enabled-plugins");
  g_autofree char *text = g_strjoinv (" ", ids);

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);

      if (ferry_plugin_get_loaded (plugin))
        journal_add ("%s", ferry_plugin_get_id (plugin));
    }

  assert_journal (loaded);
  assert_string_equal (text, stored);
}

static void
test_enabled_plugins_bind_to_settings (void **state)
{
  Rig *rig = *state;
  FerryPluginHost *host = rig->host;
  g_autoptr (GSettings) settings = new_app_settings ();
  g_autoptr (FerryPlugin) stranger = NULL;

  rig_install (rig, "a", "base");
  rig_install (rig, "b", NULL);
  rig_install (rig, "base", NULL);
  rig_install (rig, "broken", "nothing");
  rig_install (rig, "core", NULL);
  rig_write (rig, "core.plugin", "[Plugin]\nModule=core\nBuiltin=true\n", -1);

  g_settings_bind (settings, "enabled-plugins", host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);
  ferry_plugin_host_add_search_path (host, rig->directory);
  assert_state (host, settings, "a base core", "a absent");

  assert_true (ferry_plugin_host_load_plugin (host, ferry_plugin_host_find_plugin (host, "b"), NULL));
  assert_false (ferry_plugin_host_load_plugin (host, ferry_plugin_host_find_plugin (host, "broken"), NULL));
  assert_true (ferry_plugin_host_reload (host, ferry_plugin_host_find_plugin (host, "a"), NULL));
  assert_state (host, settings, "a b base core", "a absent b");

  rig_unload (rig, ferry_plugin_host_find_plugin (host, "base"));
  assert_state (host, settings, "b core", "absent b");

  rig_install (rig, "absent", NULL);
  ferry_plugin_host_rescan (host);
  rig_copy (rig, "stub", "libstranger.so");
  stranger = rig_try_load (rig, "libstranger.so", NULL);
  assert_state (host, settings, "b core absent stranger", "absent b");

  g_settings_set_strv (settings, "enabled-plugins", (const char *[]){ "broken", "a", NULL });
  assert_state (host, settings, "a base core stranger", "broken a");
  assert_error (ferry_plugin_get_error (ferry_plugin_host_find_plugin (host, "broken")), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY);

  assert_true (ferry_plugin_host_shutdown (host, FERRY_FOREVER, NULL));
  assert_state (host, settings, "", "broken a");
}

static void
test_closing_the_hosts_scope_keeps_the_setting (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->fixture->handle);
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (ferry_scope_get_handle (scope));
  g_autoptr (GSettings) settings = new_app_settings ();

  rig_install (rig, "a", NULL);
  ferry_plugin_host_add_search_path (host, rig->directory);
  g_settings_bind (settings, "enabled-plugins", host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);
  assert_state (host, settings, "a", "a absent");

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_state (host, settings, "", "a absent");
}

static void
enable_only_c (FerryPluginHost *host,
               GParamSpec *pspec,
               GObject *plugin)
{
  g_signal_handlers_disconnect_by_func (plugin, enable_only_c, host);
  g_object_set (host, "enabled-plugins", (const char *[]){ "c", NULL }, NULL);
}

static void
test_handler_may_enable_other_plugins (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();

  rig_install (rig, "a", NULL);
  rig_install (rig, "b", NULL);
  rig_install (rig, "c", NULL);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_SET);

  g_signal_connect_swapped (ferry_plugin_host_find_plugin (rig->host, "a"), "notify::loaded", G_CALLBACK (enable_only_c), rig->host);
  g_object_set (rig->host, "enabled-plugins", (const char *[]){ "a", "b", NULL }, NULL);
  assert_state (rig->host, settings, "c", "c");
}

static void
release_host (Rig *rig)
{
  g_clear_object (&rig->host);
}

static void
test_handler_may_release_the_host_in_a_rescan (void **state)
{
  Rig *rig = *state;
  gpointer host = rig->host;

  rig_install (rig, "a", NULL);
  ferry_plugin_host_add_search_path (host, rig->directory);
  rig_write (rig, "liba.so", "", 0);
  g_object_set (host, "enabled-plugins", (const char *[]){ "a", NULL }, NULL);

  rig_install (rig, "a", NULL);
  g_object_add_weak_pointer (host, &host);
  g_signal_connect_swapped (ferry_plugin_host_find_plugin (host, "a"), "notify::loaded", G_CALLBACK (release_host), rig);
  ferry_plugin_host_rescan (host);
  assert_null (host);
}

static void
test_isolated_plugin_may_be_switched_off_as_it_starts (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();

  for (const char *const *id = (const char *[]){ "a", "b", NULL }; *id != NULL; id++)
    {
      g_autofree char *module = g_strdup_printf ("lib%s.so", *id);

      rig_install (rig, *id, NULL);
      rig_copy (rig, "toolbox", module);
    }

  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_PROCESS);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);
  assert_state (rig->host, settings, "", "a absent");

  g_settings_set_strv (settings, "enabled-plugins", (const char *[]){ "b", NULL });
  iterate_until (ferry_plugin_get_loaded (ferry_plugin_host_find_plugin (rig->host, "b")));
  assert_answers (ferry_plugin_call (ferry_plugin_host_find_plugin (rig->host, "b"), "build", NULL), "'build 1'");
  assert_state (rig->host, settings, "b", "b");
}

static void
test_failed_load_spares_an_enabled_dependency (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();

  rig_install (rig, "a", NULL);
  rig_install (rig, "b", NULL);
  rig_install (rig, "broken", "a;b;nothing");
  rig_write (rig, "liba.so", "", 0);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);
  assert_state (rig->host, settings, "", "a absent");

  rig_install (rig, "a", NULL);
  assert_false (ferry_plugin_host_load_plugin (rig->host, ferry_plugin_host_find_plugin (rig->host, "broken"), NULL));
  assert_state (rig->host, settings, "a", "a absent");
}

/* The stub cannot run outside this program, so "broken" fails in its process, well after "base" has started. */
static void
test_isolated_failure_spares_what_others_want (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();
  FerryPlugin *broken;
  FerryPlugin *base;

  rig_install (rig, "base", NULL);
  rig_install (rig, "broken", "base");
  rig_install (rig, "user", "base");
  rig_copy (rig, "toolbox", "libbase.so");
  rig_copy (rig, "toolbox", "libuser.so");
  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_PROCESS);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  broken = ferry_plugin_host_find_plugin (rig->host, "broken");
  base = ferry_plugin_host_find_plugin (rig->host, "base");

  for (const char *const *id = (const char *[]){ "base", "user", NULL }; *id != NULL; id++)
    {
      FerryPlugin *wanted = ferry_plugin_host_find_plugin (rig->host, *id);
      g_autoptr (GAsyncResult) failed = NULL;
      g_autoptr (GAsyncResult) loaded = NULL;

      ferry_plugin_host_load_plugin_async (rig->host, broken, NULL, keep_result, &failed);
      ferry_plugin_host_load_plugin_async (rig->host, wanted, NULL, keep_result, &loaded);
      iterate_until (failed != NULL && loaded != NULL);
      assert_false (ferry_plugin_host_load_plugin_finish (rig->host, failed, NULL));
      assert_true (ferry_plugin_get_loaded (wanted));
      rig_unload (rig, base);
    }

  ferry_plugin_host_rescan (rig->host);
  assert_null (ferry_plugin_get_error (broken));
  g_settings_set_strv (settings, "enabled-plugins", (const char *[]){ "broken", "base", NULL });
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);
  iterate_until (ferry_plugin_get_error (broken) != NULL);
  assert_state (rig->host, settings, "base", "broken base");
}

static void
test_list_view_may_release_the_host_in_a_rescan (void **state)
{
  Rig *rig = *state;
  gpointer host = rig->host;

  rig_install (rig, "a", NULL);
  rig_install (rig, "b", NULL);
  g_object_add_weak_pointer (host, &host);
  g_signal_connect_swapped (host, "items-changed", G_CALLBACK (release_host), rig);
  ferry_plugin_host_add_search_path (host, rig->directory);
  assert_null (host);
}

static void
test_rescan_does_not_undo_an_unload (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();
  FerryPlugin *base = rig_load (rig, "base", NULL);
  FerryPlugin *plugin = rig_load (rig, "a", "base");

  g_settings_set_strv (settings, "enabled-plugins", (const char *[]){ "base", "a", NULL });
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);
  g_signal_connect_swapped (plugin, "notify::loaded", G_CALLBACK (ferry_plugin_host_rescan), rig->host);
  g_signal_connect_swapped (base, "notify::loaded", G_CALLBACK (ferry_plugin_host_rescan), rig->host);
  rig_unload (rig, base);
  assert_state (rig->host, settings, "", "");
}

/* "a" depends on "base", and each gets a process. */
static void
list_isolated_pair (Rig *rig)
{
  rig_install (rig, "a", "base");
  rig_install (rig, "base", NULL);
  rig_copy (rig, "toolbox", "liba.so");
  rig_copy (rig, "toolbox", "libbase.so");
  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_PROCESS);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
}

static void
test_unload_drops_the_id_of_a_plugin_that_does_not_run (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();

  rig_install (rig, "broken", "nothing");
  list_isolated_pair (rig);
  g_settings_set_strv (settings, "enabled-plugins", (const char *[]){ "broken", "a", "absent", NULL });
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);

  /* One has failed, and one waits for the process of its dependency. */
  ferry_future_unref (ferry_plugin_host_unload (rig->host, ferry_plugin_host_find_plugin (rig->host, "broken")));
  ferry_future_unref (ferry_plugin_host_unload (rig->host, ferry_plugin_host_find_plugin (rig->host, "a")));
  assert_state (rig->host, settings, "", "absent");
}

static void
test_isolated_dependency_stays_out_of_the_setting (void **state)
{
  Rig *rig = *state;
  g_autoptr (GSettings) settings = new_app_settings ();

  list_isolated_pair (rig);
  g_settings_bind (settings, "enabled-plugins", rig->host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);

  iterate_until (ferry_plugin_get_loaded (ferry_plugin_host_find_plugin (rig->host, "a")));
  assert_state (rig->host, settings, "a base", "a absent");
}

static void
test_data_folder (void **state)
{
  static const char *const cases[][2] = { { "flat", "user/flat" }, { "nested", "user/nested" }, { "apart", "share/apart" } };
  Rig *rig = *state;
  g_autofree char *user = rig_path (rig, "user");
  g_autofree char *lib = rig_path (rig, "lib");
  g_autofree char *share = rig_path (rig, "share");

  rig_write (rig, "user/flat.plugin", "[Plugin]\nModule=flat", -1);
  rig_write (rig, "user/nested/nested.plugin", "[Plugin]\nModule=nested", -1);
  rig_write (rig, "lib/apart/apart.plugin", "[Plugin]\nModule=apart", -1);
  ferry_plugin_host_add_search_path (rig->host, user);
  ferry_plugin_host_add_search_path_full (rig->host, lib, share);
  ferry_plugin_host_add_search_path (rig->host, lib);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *expected = rig_path (rig, cases[i][1]);

      assert_string_equal (ferry_plugin_get_data_dir (ferry_plugin_host_find_plugin (rig->host, cases[i][0])), expected);
    }
}

static void
assert_no_settings (FerryPlugin *plugin,
                    const char *schema_id,
                    const char *cause)
{
  g_autoptr (GError) error = NULL;

  assert_null (ferry_plugin_open_settings (plugin, schema_id, &error));
  assert_contains (error->message, cause);
}

static void
test_settings_come_from_the_plugins_schema (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "cafe", NULL);
  g_autoptr (GSettings) settings = NULL;

  assert_no_settings (plugin, NULL, "no settings schema “cafe”");

  copy_data (rig, "gschemas.compiled", "cafe/gschemas.compiled");
  settings = ferry_plugin_open_settings (plugin, NULL, NULL);
  assert_int_equal (g_settings_get_uint (settings, "cups"), 2);
  assert_no_settings (plugin, "cafe.table", "has no path");
  assert_no_settings (plugin, "tea", "glib-compile-schemas");

  rig_write (rig, "gschemas.compiled", "This is no compiled schema, though it is long enough", -1);
  assert_no_settings (plugin, NULL, "gschemas.compiled");
}

static gboolean
load_bundle (FerryPlugin *plugin,
             GError **error)
{
  return ferry_plugin_load_resource (plugin, NULL, error);
}

static gboolean
load_bundle_and_fail (FerryPlugin *plugin,
                      GError **error)
{
  return !load_bundle (plugin, error);
}

/* The letter of the build whose text shows. */
static char
get_resource (void)
{
  g_autoptr (GBytes) bytes = g_resources_lookup_data ("/org/ferry/test/text", G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);

  return bytes != NULL ? ((const char *) g_bytes_get_data (bytes, NULL))[strlen ("build ")] : '-';
}

static void
test_resources_last_as_long_as_the_run (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;

  copy_data (rig, "bundle-a.gresource", "cafe/cafe.gresource");
  on_activate (load_bundle);
  plugin = rig_load (rig, "cafe", NULL);
  assert_int_equal (get_resource (), 'a');

  copy_data (rig, "bundle-b.gresource", "cafe/cafe.gresource");
  on_activate (load_bundle_and_fail);
  assert_false (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_int_equal (get_resource (), 'a');

  on_activate (load_bundle);
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_int_equal (get_resource (), 'b');

  assert_false (ferry_plugin_load_resource (plugin, "cafe.plugin", &error));
  assert_contains (error->message, "cafe.plugin");
  g_clear_error (&error);

  rig_unload (rig, plugin);
  assert_int_equal (get_resource (), '-');
  assert_false (load_bundle (plugin, &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_enabled_plugins_bind_to_settings),
    RIG_TEST (test_closing_the_hosts_scope_keeps_the_setting),
    RIG_TEST (test_handler_may_enable_other_plugins),
    RIG_TEST (test_handler_may_release_the_host_in_a_rescan),
    RIG_TEST (test_isolated_plugin_may_be_switched_off_as_it_starts),
    RIG_TEST (test_failed_load_spares_an_enabled_dependency),
    RIG_TEST (test_isolated_failure_spares_what_others_want),
    RIG_TEST (test_list_view_may_release_the_host_in_a_rescan),
    RIG_TEST (test_rescan_does_not_undo_an_unload),
    RIG_TEST (test_unload_drops_the_id_of_a_plugin_that_does_not_run),
    RIG_TEST (test_isolated_dependency_stays_out_of_the_setting),
    RIG_TEST (test_data_folder),
    RIG_TEST (test_settings_come_from_the_plugins_schema),
    RIG_TEST (test_resources_last_as_long_as_the_run),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
