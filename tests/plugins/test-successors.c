/* SPDX-License-Identifier: MIT */

/* Loading a plugin with static types again, while its last run still uses the same static variables. */

#include "tests/plugins/rig.h"

#define assert_is_live(plugin) assert_answers (ferry_plugin_call (plugin, "describe", NULL), "'StatefulThing'")

typedef struct
{
  Rig *rig;
  FerryPlugin *plugin;
  Gate gate;
  FerryFuture *old_call; /* is held at the gate */
} Scene;

static FerryFuture *
call_run (FerryPlugin *plugin,
          FerryFunc func,
          gpointer data)
{
  return ferry_plugin_call (plugin, "run", g_variant_new ("(tt)", (guint64) (guintptr) func, (guint64) (guintptr) data));
}

static FerryPlugin *
load_stateful (Rig *rig)
{
  FerryPlugin *plugin;

  rig_install (rig, "a", NULL);
  rig_copy (rig, "stateful", "liba.so");
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  plugin = ferry_plugin_host_find_plugin (rig->host, "a");
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));

  return plugin;
}

static void
begin (Scene *scene,
       Rig *rig)
{
  *scene = (Scene){ rig, load_stateful (rig) };
  scene->old_call = call_run (scene->plugin, pass_gate, &scene->gate);
  event_wait (&scene->gate.entered, 1);
}

static void
let_old_hook_return (Scene *scene)
{
  event_signal (&scene->gate.open);
  assert_answers (scene->old_call, "1");
}

static gpointer
switch_off_and_on (gpointer data,
                   GError **error)
{
  Scene *scene = data;

  ferry_future_unref (ferry_plugin_host_unload (scene->rig->host, scene->plugin));

  return GINT_TO_POINTER (ferry_plugin_host_load_plugin (scene->rig->host, scene->plugin, error));
}

static gpointer
reload (gpointer data,
        GError **error)
{
  Scene *scene = data;

  return GINT_TO_POINTER (ferry_plugin_host_reload (scene->rig->host, scene->plugin, error));
}

static void
on_main_loop (Scene *scene,
              FerryFunc func)
{
  assert_non_null (run_in (IN_MAIN_LOOP, scene->rig->fixture->handle, func, scene, NULL));
}

static gpointer
note (gpointer text,
      GError **error)
{
  journal_add ("%s", (char *) text);

  return NULL;
}

static void
test_calls_wait_for_the_old_run_and_the_loop_does_not (void **state)
{
  const FerryFunc ways[] = { switch_off_and_on, reload };

  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++)
    {
      FerryFuture *calls[3];
      Scene scene;

      begin (&scene, *state);
      on_main_loop (&scene, ways[i]);
      on_main_loop (&scene, ways[i]);
      assert_true (ferry_plugin_get_loaded (scene.plugin));
      assert_true (ferry_plugin_query_hook (scene.plugin, "run", NULL, NULL));

      calls[0] = call_run (scene.plugin, note, "first");
      calls[1] = call_run (scene.plugin, note, "second");
      calls[2] = ferry_plugin_call (scene.plugin, "describe", NULL);
      iterate_pending ();
      assert_false (ferry_future_is_done (calls[2]));

      let_old_hook_return (&scene);
      assert_answers (calls[0], "1");
      assert_answers (calls[1], "1");
      assert_answers (calls[2], "'StatefulThing'");
      assert_journal ("first second");
      assert_is_live (scene.plugin);
    }
}

static gpointer
hold_200_ms (gpointer entered,
             GError **error)
{
  event_signal (entered);
  g_usleep (200 * G_TIME_SPAN_MILLISECOND);

  return NULL;
}

static void
test_state_is_live_after_a_load_outside_the_loop (void **state)
{
  const FerryFunc ways[] = { switch_off_and_on, reload };
  Scene scene = { *state, load_stateful (*state) };

  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++)
    {
      Event entered = { 0 };
      FerryFuture *old_call = call_run (scene.plugin, hold_200_ms, &entered);
      FerryFuture *call;

      event_wait (&entered, 1);
      assert_non_null (ways[i](&scene, NULL));
      call = call_run (scene.plugin, return_data, NULL);

      assert_answers (old_call, "1");
      assert_answers (call, "1");
      assert_is_live (scene.plugin);
    }
}

static gboolean
note_activation (FerryPlugin *plugin,
                 GError **error)
{
  journal_add ("+%s", ferry_plugin_get_id (plugin));

  return TRUE;
}

static void
test_idle_plugin_is_activated_within_the_reload (void **state)
{
  Scene scene = { *state, load_stateful (*state) };

  ferry_plugin_add_hook (scene.plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  on_activate (note_activation);
  assert_non_null (reload (&scene, NULL));
  assert_journal ("+a");
  assert_is_live (scene.plugin);
}

static void
test_held_calls_end_without_the_old_run (void **state)
{
  g_autoptr (GError) error = NULL;
  FerryFuture *cancelled, *overtaken, *unload;
  Scene scene;

  begin (&scene, *state);
  on_activate (note_activation);
  on_main_loop (&scene, reload);

  assert_null (ferry_block_on (NULL, call_run (scene.plugin, note, "blocked"), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_fails (ferry_timeout (NULL, call_run (scene.plugin, note, "late"), 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);

  cancelled = ferry_plugin_call (scene.plugin, "describe", NULL);
  ferry_future_cancel (cancelled);
  assert_cancelled (cancelled);

  overtaken = call_run (scene.plugin, note, "overtaken");
  unload = ferry_plugin_host_unload (scene.rig->host, scene.plugin);
  assert_cancelled (overtaken);

  let_old_hook_return (&scene);
  assert_ends (unload);
  iterate_pending ();
  assert_journal ("");
}

static gboolean
refuse (FerryPlugin *plugin,
        GError **error)
{
  g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "No licence key");

  return FALSE;
}

static void
test_late_failure_unloads_and_sets_the_error (void **state)
{
  FerryPlugin *dependent;
  FerryFuture *call;
  Scene scene;

  begin (&scene, *state);
  dependent = rig_load (scene.rig, "b", "a");
  on_activate (refuse);
  on_main_loop (&scene, reload);
  call = call_run (scene.plugin, note, "ran");

  let_old_hook_return (&scene);
  assert_cancelled (call);
  assert_error (ferry_plugin_get_error (scene.plugin), G_FILE_ERROR, G_FILE_ERROR_ACCES);
  assert_false (ferry_plugin_get_loaded (scene.plugin));
  assert_false (ferry_plugin_get_loaded (dependent));
  assert_journal ("");
}

static void
test_hook_that_does_not_come_back_is_unknown (void **state)
{
  FerryFuture *call;
  Scene scene;

  begin (&scene, *state);
  ferry_plugin_add_hook (scene.plugin, "once", NULL, FERRY_HOOK_MODE_TASK, hook_echo, NULL, NULL);
  on_main_loop (&scene, reload);
  call = ferry_plugin_call (scene.plugin, "once", NULL);

  let_old_hook_return (&scene);
  assert_fails_with (call, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "“once”");
  assert_false (ferry_plugin_query_hook (scene.plugin, "once", NULL, NULL));
}

static GVariant *
ask_for_description (FerryCall *call,
                     GVariant *args,
                     gpointer plugin,
                     GError **error)
{
  g_autoptr (GVariant) answer = ferry_await (ferry_plugin_call (plugin, "describe", NULL), error);

  journal_add ("%s", answer != NULL ? g_variant_get_string (answer, NULL) : (*error)->message);

  return NULL;
}

static void
test_what_the_old_run_waits_for_calls_the_old_run (void **state)
{
  Scene scene = { *state, load_stateful (*state) };
  FerryPlugin *dependent = rig_load (scene.rig, "b", "a");

  ferry_plugin_add_hook (dependent, "deactivate", NULL, FERRY_HOOK_MODE_LOCAL, ask_for_description, scene.plugin, NULL);
  ferry_plugin_add_hook (scene.plugin, "deactivate", NULL, FERRY_HOOK_MODE_LOCAL, ask_for_description, scene.plugin, NULL);
  on_main_loop (&scene, switch_off_and_on);

  assert_is_live (scene.plugin);
  assert_journal ("StatefulThing StatefulThing");
}

static gpointer
load_by_path (gpointer rig,
              GError **error)
{
  return rig_try_load (rig, "liba.so", error);
}

static void
test_new_host_waits_for_the_old_one (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;
  FerryFuture *unload;
  Scene scene;

  begin (&scene, rig);
  unload = ferry_plugin_host_unload (rig->host, scene.plugin);
  g_clear_object (&rig->host);
  rig->host = ferry_plugin_host_new (rig->fixture->handle);
  plugin = run_in (IN_MAIN_LOOP, rig->fixture->handle, load_by_path, rig, NULL);

  let_old_hook_return (&scene);
  assert_ends (unload);
  assert_is_live (plugin);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_calls_wait_for_the_old_run_and_the_loop_does_not),
    RIG_TEST (test_state_is_live_after_a_load_outside_the_loop),
    RIG_TEST_ON_BOTH (test_idle_plugin_is_activated_within_the_reload),
    RIG_TEST_ON_BOTH (test_held_calls_end_without_the_old_run),
    RIG_TEST_ON_BOTH (test_late_failure_unloads_and_sets_the_error),
    RIG_TEST (test_hook_that_does_not_come_back_is_unknown),
    RIG_TEST (test_what_the_old_run_waits_for_calls_the_old_run),
    RIG_TEST (test_new_host_waits_for_the_old_one),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
