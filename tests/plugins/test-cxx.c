/* SPDX-License-Identifier: MIT */

/* Plugins in C++, in a host that is not. */

#include "tests/plugins/rig.h"

static FerryPlugin *
load (Rig *rig,
      const char *module,
      const char *name)
{
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;

  rig_copy (rig, "counters", "libcounters.so");
  rig_copy (rig, module, name);
  plugin = rig_try_load (rig, name, &error);
  assert_no_error (error);

  return plugin;
}

static void
test_each_build_has_its_own_inline_statics (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = load (rig, "cxx", "liba.so");
  g_autoptr (FerryPlugin) other = NULL;

  assert_answers (ferry_plugin_call (plugin, "count", NULL), "101");

  rig_copy (rig, "cxx-2", "liba.so");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "count", NULL), "201");

  other = load (rig, "cxx", "libb.so");
  assert_answers (ferry_plugin_call (other, "count", NULL), "101");
  assert_answers (ferry_plugin_call (plugin, "count", NULL), "202");
}

static void
test_static_of_a_library_stays_shared (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = load (rig, "cxx", "liba.so");

  assert_answers (ferry_plugin_call (plugin, "share", NULL), "true");

  rig_copy (rig, "cxx-2", "liba.so");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "share", NULL), "true");
}

static void
test_each_hook_rethrows_its_own_exception (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = load (rig, "cxx", "liba.so");

  for (const char *const *hook = (const char *[]){ "rethrow-local", "rethrow-task", NULL }; *hook != NULL; hook++)
    {
      FerryFuture *first = ferry_plugin_call (plugin, *hook, g_variant_new_int32 (100));
      FerryFuture *second = ferry_plugin_call (plugin, *hook, g_variant_new_int32 (300));

      assert_answers (first, "100");
      assert_answers (second, "300");
    }
}

/* std::regex recurses for each character. */
static void
test_regex_matches_in_every_mode (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = load (rig, "cxx-2", "liba.so");
  g_autofree char *title = g_strnfill (1000, 'x');

  for (const char *const *hook = (const char *[]){ "title-blocking", "title-task", "title-local", NULL }; *hook != NULL; hook++)
    assert_answers (ferry_plugin_call (plugin, *hook, g_variant_new_printf ("<title>%s</title>", title)), "1000");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_each_build_has_its_own_inline_statics),
    RIG_TEST (test_static_of_a_library_stays_shared),
    RIG_TEST_ON_BOTH (test_each_hook_rethrows_its_own_exception),
    RIG_TEST (test_regex_matches_in_every_mode),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
