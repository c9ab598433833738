/* SPDX-License-Identifier: MIT */

/* Calling every plugin that has a hook. */

#include "tests/plugins/rig.h"

/* Takes @outcomes, and notes each as ID=ANSWER or ID!ERROR. */
static void
note_outcomes (GPtrArray *outcomes)
{
  assert_non_null (outcomes);

  for (guint i = 0; i < outcomes->len; i++)
    {
      g_autoptr (FerryHookOutcome) outcome = g_boxed_copy (FERRY_TYPE_HOOK_OUTCOME, outcomes->pdata[i]);
      const char *id = ferry_plugin_get_id (ferry_hook_outcome_get_plugin (outcome));
      g_autoptr (GError) error = NULL;
      GVariant *answer = ferry_hook_outcome_get_answer (outcome, &error);
      g_autofree char *text = answer != NULL ? g_variant_print (answer, FALSE) : g_enum_to_string (error->domain == G_IO_ERROR ? G_TYPE_IO_ERROR_ENUM : FERRY_TYPE_PLUGIN_ERROR, error->code);

      journal_add ("%s%c%s", id, answer != NULL ? '=' : '!', text);
    }

  g_ptr_array_unref (outcomes);
}

static void
test_each_plugin_has_its_outcome (void **state)
{
  Rig *rig = *state;
  FerryPlugin *first = rig_load (rig, "first", NULL);
  FerryPlugin *fussy = rig_load (rig, "fussy", NULL);
  FerryPlugin *off = rig_load (rig, "off", NULL);
  FerryPlugin *last;

  rig_load (rig, "without", NULL);
  last = rig_load (rig, "last", NULL);

  /* The order is the list's, not that of loading. */
  assert_true (ferry_plugin_host_reload (rig->host, first, NULL));

  ferry_plugin_add_hook (first, "ask", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (fussy, "ask", "s", FERRY_HOOK_MODE_TASK, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (off, "ask", NULL, FERRY_HOOK_MODE_TASK, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (last, "ask", "i", FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  rig_unload (rig, off);

  note_outcomes (iterate_for (ferry_plugin_host_emit (rig->host, "ask", g_variant_new_int32 (7), FERRY_FOREVER), NULL));
  assert_journal ("first=7 fussy!FERRY_PLUGIN_ERROR_INVALID_ARGS last=7");

  note_outcomes (iterate_for (ferry_plugin_host_emit (rig->host, "lost", g_variant_new_int32 (7), FERRY_FOREVER), NULL));
  assert_journal ("");
}

static void
test_deadline_does_not_wait_for_a_deaf_hook (void **state)
{
  Rig *rig = *state;
  Gate gate = { 0 };
  FerryPlugin *deaf = rig_load (rig, "deaf", NULL);

  ferry_plugin_add_hook (deaf, "ask", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  add_stalling_hook (rig_load (rig, "slow", NULL), "ask", FERRY_HOOK_MODE_MAIN, NULL);

  note_outcomes (iterate_for (ferry_plugin_host_emit (rig->host, "ask", NULL, 10), NULL));
  assert_journal ("deaf!G_IO_ERROR_TIMED_OUT slow!G_IO_ERROR_TIMED_OUT");

  event_signal (&gate.open);
  rig_unload (rig, deaf);
}

static void
test_unloading_one_spares_the_rest (void **state)
{
  Rig *rig = *state;
  FerryPlugin *leaving = rig_load (rig, "leaving", NULL);
  FerryFuture *emission;

  add_stalling_hook (leaving, "build", FERRY_HOOK_MODE_TASK, NULL);
  rig_load (rig, "staying", NULL);

  emission = ferry_plugin_host_emit (rig->host, "build", NULL, FERRY_FOREVER);
  rig_unload (rig, leaving);
  note_outcomes (iterate_for (emission, NULL));
  assert_journal ("leaving!G_IO_ERROR_CANCELLED staying=1");
}

static void
test_async_emission_and_its_cancellation (void **state)
{
  Rig *rig = *state;
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;
  Event started = { 0 };

  add_stalling_hook (rig_load (rig, "a", NULL), "stall", FERRY_HOOK_MODE_BLOCKING, &started);
  add_stalling_hook (rig_load (rig, "b", NULL), "stall", FERRY_HOOK_MODE_LOCAL, &started);

  ferry_plugin_host_emit_async (rig->host, "build", NULL, FERRY_FOREVER, cancellable, keep_result, &result);
  iterate_until (result != NULL);
  note_outcomes (ferry_plugin_host_emit_finish (rig->host, result, NULL));
  assert_journal ("a=1 b=1");
  g_clear_object (&result);

  ferry_plugin_host_emit_async (rig->host, "stall", NULL, FERRY_FOREVER, cancellable, keep_result, &result);
  iterate_until (started.count == 2);
  g_cancellable_cancel (cancellable);
  iterate_until (result != NULL);
  assert_null (ferry_plugin_host_emit_finish (rig->host, result, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
test_blocking_at_home_on_an_emission (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;

  rig_load (rig, "a", NULL);
  assert_null (ferry_block_on (rig->fixture->handle, ferry_plugin_host_emit (rig->host, "build", NULL, FERRY_FOREVER), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
}

static void
test_outcomes_follow_a_list_that_has_changed (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) returning = NULL;
  g_autoptr (GPtrArray) outcomes = NULL;

  rig_copy (rig, "stub", "libreturning.so");
  returning = rig_try_load (rig, "libreturning.so", NULL);
  rig_load (rig, "a", NULL);
  rig_unload (rig, returning);
  assert_true (ferry_plugin_host_load_plugin (rig->host, returning, NULL));

  outcomes = iterate_for (ferry_plugin_host_emit (rig->host, "build", NULL, FERRY_FOREVER), NULL);
  assert_int_equal (outcomes->len, 2);

  for (guint i = 0; i < outcomes->len; i++)
    {
      g_autoptr (FerryPlugin) listed = g_list_model_get_item (G_LIST_MODEL (rig->host), i);

      assert_ptr_equal (ferry_hook_outcome_get_plugin (outcomes->pdata[i]), listed);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_each_plugin_has_its_outcome),
    RIG_TEST_ON_BOTH (test_deadline_does_not_wait_for_a_deaf_hook),
    RIG_TEST_ON_BOTH (test_unloading_one_spares_the_rest),
    RIG_TEST_ON_BOTH (test_async_emission_and_its_cancellation),
    RIG_TEST (test_blocking_at_home_on_an_emission),
    RIG_TEST (test_outcomes_follow_a_list_that_has_changed),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
