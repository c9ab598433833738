/* SPDX-License-Identifier: MIT */

#include "tests/plugins/rig.h"

static void
note_freed (gpointer id)
{
  journal_add ("~%s", (char *) id);
  g_free (id);
}

static GVariant *
note_deactivation (FerryCall *call,
                   GVariant *args,
                   gpointer id,
                   GError **error)
{
  journal_add ("-%s", (char *) id);

  return NULL;
}

/* Notes +ID as it activates, -ID as it deactivates and ~ID as its data is freed. */
static gboolean
keep_journal (FerryPlugin *plugin,
              GError **error)
{
  const char *id = ferry_plugin_get_id (plugin);

  journal_add ("+%s", id);
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, note_deactivation, g_strdup (id), note_freed);

  return !g_str_equal (id, "failing");
}

static void
check_refused (Rig *rig,
               const char *id,
               const char *cause)
{
  g_autoptr (GError) error = NULL;

  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  assert_false (ferry_plugin_host_load_plugin (rig->host, ferry_plugin_host_find_plugin (rig->host, id), &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY);
  assert_contains (error->message, cause);
}

static void
test_dependencies_load_first_and_unload_last (void **state)
{
  Rig *rig = *state;
  FerryPlugin *top;

  on_activate (keep_journal);
  rig_install (rig, "base", NULL);
  rig_install (rig, "middle", "base");
  top = rig_load (rig, "top", "middle;base;");
  assert_journal ("+base +middle +top");

  rig_unload (rig, top);
  assert_journal ("-top ~top");
  assert_true (ferry_plugin_host_load_plugin (rig->host, top, NULL));

  rig_unload (rig, ferry_plugin_host_find_plugin (rig->host, "base"));
  assert_journal ("+top -top ~top -middle ~middle -base ~base");

  assert_true (ferry_plugin_host_load_plugin (rig->host, top, NULL));
  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  assert_journal ("+base +middle +top -top ~top -middle ~middle -base ~base");
}

static GVariant *
ask_base (FerryCall *call,
          GVariant *args,
          gpointer data,
          GError **error)
{
  FerryPlugin *base = ferry_plugin_find_dependency (ferry_call_get_plugin (call), "base");
  g_autoptr (GVariant) build = ferry_await (ferry_plugin_call (base, "build", NULL), error);

  journal_add ("base=%d", build != NULL ? g_variant_get_int32 (build) : -1);

  return NULL;
}

static void
test_dependency_serves_its_dependents_to_the_end (void **state)
{
  Rig *rig = *state;
  FerryPlugin *base = rig_load (rig, "base", NULL);
  FerryPlugin *top = rig_load (rig, "top", "base");
  FerryFuture *unload;

  assert_ptr_equal (ferry_plugin_find_dependency (top, "base"), base);
  assert_null (ferry_plugin_find_dependency (base, "top"));
  ferry_plugin_add_hook (top, "deactivate", NULL, FERRY_HOOK_MODE_BLOCKING, ask_base, NULL, NULL);

  unload = ferry_plugin_host_unload (rig->host, base);
  assert_not_loaded (ferry_plugin_call (base, "build", NULL));
  assert_not_loaded (ferry_plugin_call (top, "build", NULL));
  assert_ends (unload);
  assert_journal ("base=1");
}

static void
test_reloading_a_dependency_keeps_its_dependents (void **state)
{
  Rig *rig = *state;
  FerryPlugin *base = rig_load (rig, "base", NULL);
  FerryPlugin *top = rig_load (rig, "top", "base");

  ferry_plugin_add_hook (top, "ask", NULL, FERRY_HOOK_MODE_TASK, ask_base, NULL, NULL);
  rig_copy (rig, "stub-2", "libbase.so");
  assert_true (ferry_plugin_host_reload (rig->host, base, NULL));
  assert_answers (ferry_plugin_call (top, "ask", NULL), "()");
  assert_journal ("base=2");

  rig_unload (rig, base);
  assert_false (ferry_plugin_get_loaded (top));
}

static void
test_failure_unloads_what_was_loaded_for_it (void **state)
{
  Rig *rig = *state;
  FerryPlugin *before = rig_load (rig, "before", NULL);

  on_activate (keep_journal);
  rig_install (rig, "base", NULL);
  rig_install (rig, "failing", NULL);
  rig_install (rig, "lacking", "before;base;absent");
  rig_install (rig, "unlucky", "failing");

  check_refused (rig, "lacking", "Plugin “lacking” depends on “absent”, which is on no search path");
  iterate_pending ();
  assert_journal ("+base -base ~base");
  assert_true (ferry_plugin_get_loaded (before));

  check_refused (rig, "unlucky", "Plugin “unlucky” depends on “failing”: Plugin “failing” failed to activate");
  assert_journal ("+failing ~failing");
}

static void
test_cycles_are_named (void **state)
{
  Rig *rig = *state;
  on_activate (keep_journal);
  rig_install (rig, "narcissus", "narcissus");
  rig_install (rig, "outside", "a");
  rig_install (rig, "a", "b");
  rig_install (rig, "b", "c");
  rig_install (rig, "c", "a");

  check_refused (rig, "narcissus", "cycle: narcissus → narcissus");
  check_refused (rig, "outside", "cycle: a → b → c → a");
  assert_journal ("");
}

static void
test_reload_cannot_close_a_cycle (void **state)
{
  Rig *rig = *state;
  FerryPlugin *base = rig_load (rig, "base", NULL);
  g_autoptr (GError) error = NULL;

  rig_load (rig, "top", "base");
  rig_install (rig, "base", "top");

  assert_false (ferry_plugin_host_reload (rig->host, base, &error));
  assert_contains (error->message, "cycle: base → top → base");
  assert_answers (ferry_plugin_call (base, "build", NULL), "1");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_dependencies_load_first_and_unload_last),
    RIG_TEST_ON_BOTH (test_dependency_serves_its_dependents_to_the_end),
    RIG_TEST_ON_BOTH (test_reloading_a_dependency_keeps_its_dependents),
    RIG_TEST (test_failure_unloads_what_was_loaded_for_it),
    RIG_TEST (test_cycles_are_named),
    RIG_TEST (test_reload_cannot_close_a_cycle),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
