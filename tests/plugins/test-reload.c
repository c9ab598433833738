/* SPDX-License-Identifier: MIT */

#include <glib/gstdio.h>
#include <unistd.h>

#include "tests/plugins/rig.h"

#define assert_build(plugin, build) assert_answers (ferry_plugin_call (plugin, "build", NULL), build)

static void
check_reload_fails (Rig *rig,
                    FerryPlugin *plugin,
                    FerryPluginError code)
{
  g_autoptr (GError) error = NULL;

  assert_false (ferry_plugin_host_reload (rig->host, plugin, &error));
  assert_error (error, FERRY_PLUGIN_ERROR, (int) code);
}

static void
test_rebuild_in_place_gives_the_new_code (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryFuture *call;

  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_BLOCKING, NULL);
  call = ferry_plugin_call (plugin, "stall", NULL);

  rig_copy (rig, "stub-2", "liba.so");
  assert_build (plugin, "1");

  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_build (plugin, "2");
  assert_cancelled (call);
  assert_false (ferry_plugin_query_hook (plugin, "stall", NULL, NULL));

  rig_unload (rig, plugin);
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_NOT_LOADED);

  rig_copy (rig, "stub", "liba.so");
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_build (plugin, "1");
}

static gboolean
refuse (FerryPlugin *plugin,
        GError **error)
{
  return FALSE;
}

static void
test_old_code_serves_on_after_a_failure (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GBytes) next = read_module ("stub-2");
  g_autoptr (FerryFuture) call = NULL;

  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_TASK, NULL);
  call = ferry_plugin_call (plugin, "stall", NULL);

  rig_write (rig, "liba.so", g_bytes_get_data (next, NULL), (gssize) g_bytes_get_size (next) / 2);
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_NOT_A_PLUGIN);
  rig_copy (rig, "wrong-abi", "liba.so");
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_WRONG_ABI);
  rig_copy (rig, "missing-symbol", "liba.so");
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_LINK_FAILED);
  rig_copy (rig, "stub-2", "liba.so");
  on_activate (refuse);
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_FAILED);

  assert_build (plugin, "1");
  assert_false (ferry_future_is_done (call));
  assert_non_null (ferry_plugin_get_error (plugin));

  on_activate (NULL);
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_build (plugin, "2");
  assert_null (ferry_plugin_get_error (plugin));
}

static void
test_old_code_keeps_its_description (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  rig_write (rig, "a.plugin", "[Plugin]\nModule=b\nVersion=2\n", -1);
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_UNREADABLE);
  assert_ptr_equal (ferry_plugin_host_find_plugin (rig->host, "a"), plugin);
  assert_null (ferry_plugin_get_version (plugin));

  rig_copy (rig, "stub-2", "libb.so");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_string_equal (ferry_plugin_get_version (plugin), "2");
}

static GVariant *
get_handle (FerryCall *call,
            GVariant *args,
            gpointer location,
            GError **error)
{
  *(FerryHandle **) location = ferry_plugin_get_handle (ferry_call_get_plugin (call));

  return NULL;
}

static void
test_old_code_keeps_its_own_scope (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (FerryHandle) old = ferry_handle_ref (ferry_plugin_get_handle (plugin));
  FerryHandle *seen = NULL;

  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, get_handle, &seen, NULL);
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  iterate_until (seen != NULL);

  assert_ptr_equal (seen, old);
  assert_ptr_not_equal (ferry_plugin_get_handle (plugin), old);
}

static Rig *current_rig;

/* As another thread might, while a reload is busy with what comes before the plugin itself. */
static gboolean
unload_a (FerryPlugin *plugin,
          GError **error)
{
  if (g_str_equal (ferry_plugin_get_id (plugin), "base"))
    rig_unload (current_rig, ferry_plugin_host_find_plugin (current_rig->host, "a"));

  return TRUE;
}

static void
test_reload_does_not_undo_an_unload (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GError) error = NULL;

  rig_install (rig, "base", NULL);
  rig_install (rig, "a", "base");
  ferry_plugin_host_rescan (rig->host);
  current_rig = rig;
  on_activate (unload_a);

  assert_false (ferry_plugin_host_reload (rig->host, plugin, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  assert_false (ferry_plugin_get_loaded (plugin));
}

static void
test_static_types_need_a_restart (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;

  rig_copy (rig, "typed", "libtyped.so");
  plugin = rig_try_load (rig, "libtyped.so", NULL);

  /* The same build can come and go. */
  rig_unload (rig, plugin);
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));

  rig_copy (rig, "typed-2", "libtyped.so");
  check_reload_fails (rig, plugin, FERRY_PLUGIN_ERROR_NEEDS_RESTART);
  assert_build (plugin, "1");
}

static void
test_two_plugins_may_name_their_types_alike (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) first = NULL;
  g_autoptr (FerryPlugin) second = NULL;

  rig_require_type_renaming ();
  rig_copy (rig, "typed", "libfirst.so");
  rig_copy (rig, "typed-3", "libsecond.so");
  first = rig_try_load (rig, "libfirst.so", NULL);
  second = rig_try_load (rig, "libsecond.so", NULL);

  for (int i = 0; i < 2; i++)
    {
      assert_answers (ferry_plugin_call (first, "types", NULL), "'StubThing StubBox StubPointer StubKind StubFlags StubDirect'");
      assert_answers (ferry_plugin_call (second, "types", NULL), "'StubThing-2 StubBox-2 StubPointer-2 StubKind-2 StubFlags-2 StubDirect-2'");
    }
}

static void
count_reload (FerryPluginHost *host,
              FerryPlugin *plugin,
              const GError *error,
              gpointer n_failures)
{
  *(guint *) n_failures += error != NULL;
}

static int
get_build (FerryPlugin *plugin)
{
  g_autoptr (GVariant) build = iterate_for (ferry_plugin_call (plugin, "build", NULL), NULL);

  g_usleep (5 * G_TIME_SPAN_MILLISECOND);

  /* The reload cancels a call that it overtakes. */
  return build != NULL ? g_variant_get_int32 (build) : 0;
}

static void
test_watch_follows_each_way_of_rebuilding (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autofree char *path = rig_path (rig, "liba.so");
  g_autofree char *staged = rig_path (rig, "staging/liba.so");
  guint n_failures = 0;

  g_signal_connect (rig->host, "reloaded", G_CALLBACK (count_reload), &n_failures);
  g_object_set (rig->host, "watch", TRUE, NULL);

  rig_copy (rig, "stub-2", "liba.so");
  iterate_until (get_build (plugin) == 2);

  rig_copy (rig, "stub", "staging/liba.so");
  assert_int_equal (g_rename (staged, path), 0);
  iterate_until (get_build (plugin) == 1);

  rig_write (rig, "liba.so", "\177ELF", -1);
  iterate_until (n_failures > 0);
  assert_build (plugin, "1");

  assert_int_equal (g_remove (path), 0);
  rig_copy (rig, "stub-2", "liba.so");
  iterate_until (get_build (plugin) == 2);

  g_object_set (rig->host, "watch", FALSE, NULL);
}

static void
test_watch_follows_a_link_to_the_build (void **state)
{
  Rig *rig = *state;
  g_autofree char *link = rig_path (rig, "liba.so");
  g_autofree char *staged = rig_path (rig, "staged");
  g_autoptr (FerryPlugin) plugin = NULL;

  rig_copy (rig, "stub", "debug/liba.so");
  assert_int_equal (symlink ("debug/liba.so", link), 0);
  plugin = rig_try_load (rig, "liba.so", NULL);
  g_object_set (rig->host, "watch", TRUE, NULL);

  rig_copy (rig, "stub-2", "debug/liba.so");
  iterate_until (get_build (plugin) == 2);

  rig_copy (rig, "stub", "release/liba.so");
  assert_int_equal (symlink ("release/liba.so", staged), 0);
  assert_int_equal (g_rename (staged, link), 0);
  iterate_until (get_build (plugin) == 1);

  rig_copy (rig, "stub-2", "release/liba.so");
  iterate_until (get_build (plugin) == 2);

  g_object_set (rig->host, "watch", FALSE, NULL);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_rebuild_in_place_gives_the_new_code),
    RIG_TEST_ON_BOTH (test_old_code_serves_on_after_a_failure),
    RIG_TEST (test_old_code_keeps_its_description),
    RIG_TEST (test_old_code_keeps_its_own_scope),
    RIG_TEST (test_reload_does_not_undo_an_unload),
    RIG_TEST (test_static_types_need_a_restart),
    RIG_TEST (test_two_plugins_may_name_their_types_alike),
    RIG_TEST (test_watch_follows_each_way_of_rebuilding),
    RIG_TEST (test_watch_follows_a_link_to_the_build),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
