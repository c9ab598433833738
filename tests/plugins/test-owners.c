/* SPDX-License-Identifier: MIT */

/* Plugins among windows, shutdowns and slow neighbours. */

#include "tests/plugins/rig.h"

static void
note_delivery (gpointer value,
               const GError *error,
               gpointer data)
{
  journal_add ("delivered");
}

/* Delivers a sleep of so many milliseconds to the window. */
static GVariant *
deliver_later (FerryCall *call,
               GVariant *ms,
               gpointer window,
               GError **error)
{
  FerryHandle *handle = ferry_plugin_get_handle_for_object (ferry_call_get_plugin (call), window);

  ferry_deliver (handle, ferry_sleep (handle, g_variant_get_int64 (ms)), note_delivery, NULL, NULL);

  return NULL;
}

static void
note_freed (gpointer data)
{
  journal_add ("freed");
}

static void
test_object_scope_ends_with_its_plugin (void **state)
{
  Rig *rig = *state;
  g_autoptr (GObject) window = g_object_new (G_TYPE_OBJECT, NULL);
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryPlugin *other = rig_load (rig, "b", NULL);
  FerryHandle *handle = ferry_plugin_get_handle_for_object (plugin, window);
  FerryFuture *sleep = ferry_sleep (handle, 100);

  ferry_plugin_add_hook (plugin, "later", "x", FERRY_HOOK_MODE_BLOCKING, deliver_later, window, note_freed);
  assert_answers (ferry_plugin_call (plugin, "later", g_variant_new_int64 (FERRY_FOREVER)), "()");
  assert_ptr_equal (ferry_plugin_get_handle_for_object (plugin, window), handle);
  ferry_deliver (handle, sleep, note_delivery, NULL, NULL);

  rig_unload (rig, plugin);
  assert_ends (ferry_sleep (ferry_plugin_get_handle_for_object (other, window), 150));
  assert_ends (ferry_sleep (ferry_handle_for_object (window), 0));
  assert_cancelled (ferry_sleep (ferry_plugin_get_handle_for_object (plugin, window), 0));
  assert_journal ("freed");

  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_ends (ferry_sleep (ferry_plugin_get_handle_for_object (plugin, window), 0));

  sleep = ferry_sleep (ferry_plugin_get_handle_for_object (plugin, window), FERRY_FOREVER);
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_cancelled (sleep);
  assert_ends (ferry_sleep (ferry_plugin_get_handle_for_object (plugin, window), 0));
}

static void
test_object_scope_ends_with_its_object (void **state)
{
  Rig *rig = *state;
  g_autoptr (GObject) window = g_object_new (G_TYPE_OBJECT, NULL);
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryHandle *handle = ferry_plugin_get_handle_for_object (plugin, window);
  FerryFuture *sleep = ferry_sleep (handle, FERRY_FOREVER);

  ferry_deliver (handle, ferry_sleep (handle, 0), note_delivery, NULL, note_freed);
  g_object_run_dispose (window);
  assert_cancelled (sleep);
  assert_cancelled (ferry_sleep (ferry_plugin_get_handle_for_object (rig_load (rig, "b", NULL), window), 0));

  assert_ends (ferry_sleep (ferry_plugin_get_handle (plugin), 0));
  rig_unload (rig, plugin);
  assert_journal ("freed");
}

typedef struct
{
  FerryPlugin *plugin;
  Event started;
} Search;

static gpointer
await_search (gpointer data,
              GError **error)
{
  Search *search = data;
  g_autoptr (GError) failure = NULL;

  ferry_await (ferry_plugin_call (search->plugin, "search", NULL), &failure);
  g_assert_error (failure, G_IO_ERROR, G_IO_ERROR_CANCELLED);

  return ferry_is_cancelled () ? "window" : "plugin";
}

static void
test_task_can_tell_whose_cancellation_it_was (void **state)
{
  Rig *rig = *state;

  for (int close_window = 0; close_window < 2; close_window++)
    {
      g_autoptr (GObject) window = g_object_new (G_TYPE_OBJECT, NULL);
      Search search = { rig_load (rig, "a", NULL) };
      FerryFuture *task;

      add_stalling_hook (search.plugin, "search", FERRY_HOOK_MODE_BLOCKING, &search.started);
      task = ferry_spawn_local (ferry_handle_for_object (window), await_search, &search, NULL, NULL);
      iterate_until (search.started.count == 1);

      if (close_window)
        g_clear_object (&window);
      rig_unload (rig, search.plugin);
      assert_string_equal (iterate_for (task, NULL), close_window ? "window" : "plugin");
    }
}

/* Blocks its worker until the event. It gives up in the end, so that a deadline that waits for it fails the test. */
static GVariant *
hold_worker (FerryCall *call,
             GVariant *args,
             gpointer data,
             GError **error)
{
  Event *released = data;

  for (int i = 0; i < 10000 && released->count == 0; i++)
    g_usleep (G_TIME_SPAN_MILLISECOND);

  return NULL;
}

static void
test_deadline_passes_while_a_task_hook_blocks (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Event released[20] = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (released); i++)
    {
      g_autoptr (GPtrArray) outcomes = NULL;
      g_autoptr (GError) error = NULL;

      ferry_plugin_add_hook (plugin, "hold", NULL, FERRY_HOOK_MODE_TASK, hold_worker, &released[i], NULL);
      outcomes = iterate_for (ferry_plugin_host_emit (rig->host, "hold", NULL, 100), NULL);
      event_signal (&released[i]);

      ferry_hook_outcome_get_answer (outcomes->pdata[0], &error);
      assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
    }

  rig_unload (rig, plugin);
}

static GVariant *
shut_child_down (FerryCall *call,
                 GVariant *args,
                 gpointer child,
                 GError **error)
{
  journal_add ("%s", ferry_scope_shutdown (child, 0, 10000, NULL) ? "ended" : "timed-out");

  return NULL;
}

static void
test_deactivate_shuts_a_scope_down_within_a_shutdown (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryScope *child = ferry_scope_new (ferry_plugin_get_handle (plugin));
  Event started = { 0 };

  ferry_future_unref (ferry_spawn_local (ferry_scope_get_handle (child), sleep_until_cancelled, &started, NULL, NULL));
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, shut_child_down, child, g_object_unref);
  iterate_until (started.count == 1);

  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  assert_journal ("ended");
}

static gpointer
unload (gpointer plugin)
{
  ferry_future_unref (ferry_plugin_host_unload (g_object_get_data (plugin, "host"), plugin));

  return NULL;
}

static void
note_notify (GObject *object,
             GParamSpec *pspec,
             gpointer data)
{
  journal_add ("%s", pspec->name);
}

static void
test_shutdown_of_a_scope_runs_no_notification (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->fixture->handle);
  Event started = { 0 };

  ferry_future_unref (ferry_spawn_local (ferry_scope_get_handle (scope), sleep_until_cancelled, &started, NULL, NULL));
  iterate_until (started.count == 1);

  /* An unload from another thread leaves its notification to the loop. */
  g_signal_connect (plugin, "notify::loaded", G_CALLBACK (note_notify), NULL);
  g_object_set_data (G_OBJECT (plugin), "host", rig->host);
  g_thread_join (g_thread_new ("unloader", unload, plugin));

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_journal ("");
  iterate_pending ();
  assert_journal ("loaded");
}

static gpointer
note_running (gpointer data,
              GError **error)
{
  const char *plugin_id;
  const char *hook;

  if (ferry_get_running_hook (&plugin_id, &hook))
    journal_add ("%s/%s", plugin_id != NULL ? plugin_id : "-", hook != NULL ? hook : "-");
  else
    journal_add ("nobody");

  return NULL;
}

static GVariant *
note_running_here_and_below (FerryCall *call,
                             GVariant *args,
                             gpointer data,
                             GError **error)
{
  note_running (NULL, NULL);

  return ferry_call_defer (call, ferry_spawn_blocking (NULL, note_running, NULL, NULL, NULL));
}

static gboolean
note_running_activate (FerryPlugin *plugin,
                       GError **error)
{
  note_running (NULL, NULL);

  return TRUE;
}

static void
test_running_hook_is_known (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin;

  on_activate (note_running_activate);
  plugin = rig_load (rig, "a", NULL);
  assert_journal ("a/-");

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      ferry_plugin_add_hook (plugin, "who", NULL, mode, note_running_here_and_below, NULL, NULL);
      assert_answers (ferry_plugin_call (plugin, "who", NULL), "()");
      assert_journal ("a/who a/who");
    }

  ferry_plugin_host_add_hook (rig->host, "log", NULL, FERRY_HOOK_MODE_MAIN, note_running_here_and_below, NULL, NULL);
  assert_answers (ferry_plugin_call_host (plugin, "log", NULL), "()");
  run_in (IN_TASK, rig->fixture->handle, note_running, NULL, NULL);
  note_running (NULL, NULL);
  assert_journal ("-/log -/log nobody nobody");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_object_scope_ends_with_its_plugin),
    RIG_TEST_ON_BOTH (test_object_scope_ends_with_its_object),
    RIG_TEST (test_task_can_tell_whose_cancellation_it_was),
    RIG_TEST (test_deadline_passes_while_a_task_hook_blocks),
    RIG_TEST_ON_BOTH (test_deactivate_shuts_a_scope_down_within_a_shutdown),
    RIG_TEST_ON_BOTH (test_shutdown_of_a_scope_runs_no_notification),
    RIG_TEST_ON_BOTH (test_running_hook_is_known),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
