/* SPDX-License-Identifier: MIT */

/* Unloading, and the end of a host. */

#include "tests/plugins/rig.h"

static void
note_text (gpointer text)
{
  journal_add ("%s", (const char *) text);
}

static GVariant *
note_hook (FerryCall *call,
           GVariant *args,
           gpointer text,
           GError **error)
{
  note_text (text);

  return NULL;
}

static gpointer
note_cancellation (gpointer started,
                   GError **error)
{
  sleep_until_cancelled (started, error);
  journal_add ("cancelled");

  return NULL;
}

static void
test_steps_come_in_order (void **state)
{
  Rig *rig = *state;
  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      FerryPlugin *plugin = rig_load (rig, "a", NULL);
      Event started = { 0 };
      FerryFuture *unload;

      ferry_plugin_add_hook (plugin, "older", NULL, mode, hook_echo, "older-freed", note_text);
      ferry_plugin_add_hook (plugin, "newer", NULL, mode, hook_echo, "newer-freed", note_text);
      ferry_plugin_add_hook (plugin, "deactivate", NULL, mode, note_hook, "deactivated", NULL);
      ferry_future_unref (ferry_spawn (ferry_plugin_get_handle (plugin), note_cancellation, &started, NULL, NULL));
      iterate_until (started.count == 1);

      unload = ferry_plugin_host_unload (rig->host, plugin);
      assert_false (ferry_plugin_get_loaded (plugin));
      assert_fails_with (ferry_plugin_call (plugin, "older", g_variant_new_int32 (1)), FERRY_PLUGIN_ERROR,
                         FERRY_PLUGIN_ERROR_NOT_LOADED, "Plugin “a” is not loaded");

      assert_ends (unload);
      assert_journal ("deactivated cancelled newer-freed older-freed");
      assert_cancelled (ferry_sleep (ferry_plugin_get_handle (plugin), 1));

      rig_unload (rig, plugin);
      assert_journal ("");
    }
}

static void
test_calls_in_flight_are_cancelled (void **state)
{
  Rig *rig = *state;
  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      FerryPlugin *plugin = rig_load (rig, "a", NULL);
      Event started = { 0 };
      FerryFuture *calls[3];

      add_stalling_hook (plugin, "stall", mode, &started);
      for (int i = 0; i < 3; i++)
        calls[i] = ferry_plugin_call (plugin, "stall", NULL);
      iterate_until (started.count > 0);

      rig_unload (rig, plugin);
      for (int i = 0; i < 3; i++)
        {
          assert_true (ferry_future_is_done (calls[i]));
          assert_cancelled (calls[i]);
        }
    }
}

static void
never_delivered (gpointer value,
                 const GError *error,
                 gpointer data)
{
  journal_add ("delivered");
}

static void
test_no_callback_follows (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  ferry_deliver (ferry_plugin_get_handle (plugin), ferry_sleep (rig->fixture->handle, 0), never_delivered, "freed", note_text);
  rig_unload (rig, plugin);
  assert_journal ("freed");
}

static void
note_thread (gpointer thread)
{
  journal_add (g_thread_self () == thread ? "at-home" : "elsewhere");
}

static void
test_data_outlives_a_deaf_hook_and_is_freed_at_home (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryFuture *unload;
  FerryFuture *call;
  Gate gate = { 0 };

  ferry_plugin_add_hook (plugin, "gate", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  ferry_plugin_add_hook (plugin, "widget", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, g_thread_self (), note_thread);
  call = ferry_plugin_call (plugin, "gate", g_variant_new_int32 (1));
  event_wait (&gate.entered, 1);

  unload = ferry_plugin_host_unload (rig->host, plugin);
  ferry_future_cancel (unload);
  iterate_pending ();
  assert_false (ferry_future_is_done (unload));
  assert_journal ("");

  event_signal (&gate.open);
  assert_ends (unload);
  assert_answers (call, "1");
  assert_journal ("at-home");
}

static GVariant *
say_farewell (FerryCall *call,
              GVariant *args,
              gpointer data,
              GError **error)
{
  return ferry_await (ferry_plugin_call_host (ferry_call_get_plugin (call), "note", NULL), error);
}

static void
test_deactivate_may_call_the_host_and_passes_stalled_calls (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Event started = { 0 };
  FerryFuture *calls[2];

  ferry_plugin_host_add_hook (rig->host, "note", NULL, FERRY_HOOK_MODE_MAIN, note_hook, "farewell", NULL);
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_BLOCKING, say_farewell, NULL, NULL);
  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_BLOCKING, &started);
  calls[0] = ferry_plugin_call (plugin, "stall", NULL);
  calls[1] = ferry_plugin_call (plugin, "stall", NULL);
  iterate_until (started.count == 1);

  rig_unload (rig, plugin);
  assert_journal ("farewell");
  assert_cancelled (calls[0]);
  assert_cancelled (calls[1]);
  assert_int_equal (started.count, 1);
}

static void
note_message (const char *domain,
              GLogLevelFlags level,
              const char *message,
              gpointer data)
{
  journal_add ("%s", strstr (message, "Plugin “a” did not deactivate") != NULL ? "logged" : message);
}

static void
test_deactivate_has_a_time_limit (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPluginHost) fresh = ferry_plugin_host_new (rig->fixture->handle);
  guint handler = g_log_set_handler ("Ferry", G_LOG_LEVEL_MESSAGE, note_message, NULL);
  gint64 by_default;

  g_object_get (fresh, "deactivate-timeout-ms", &by_default, NULL);
  assert_int_equal (by_default, 5000);
  g_object_set (rig->host, "deactivate-timeout-ms", (gint64) 5, NULL);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      FerryPlugin *plugin = rig_load (rig, "a", NULL);

      add_stalling_hook (plugin, "deactivate", mode, NULL);
      rig_unload (rig, plugin);
      assert_journal ("logged");
    }

  g_log_remove_handler ("Ferry", handler);
}

static GVariant *
await_own_unload (FerryCall *call,
                  GVariant *args,
                  gpointer host,
                  GError **error)
{
  ferry_await (ferry_plugin_host_unload (host, ferry_call_get_plugin (call)), error);

  return NULL;
}

static GVariant *
defer_to_own_unload (FerryCall *call,
                     GVariant *args,
                     gpointer host,
                     GError **error)
{
  return ferry_call_defer (call, ferry_plugin_host_unload (host, ferry_call_get_plugin (call)));
}

static void
test_plugin_may_unload_itself (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  /* While this is pending, the unload has not yet cancelled the hook. */
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "leave", NULL, FERRY_HOOK_MODE_LOCAL, await_own_unload, rig->host, NULL);
  assert_fails_with (ferry_plugin_call (plugin, "leave", NULL), FERRY_ERROR, FERRY_ERROR_DEADLOCK, "its own plugin");
  rig_unload (rig, plugin);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      plugin = rig_load (rig, "a", NULL);
      ferry_plugin_host_add_hook (rig->host, "disable-me", NULL, mode, defer_to_own_unload, rig->host, NULL);
      assert_cancelled (ferry_plugin_call_host (plugin, "disable-me", NULL));
      rig_unload (rig, plugin);
    }
}

static void
test_blocking_at_home_on_an_unload (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GError) error = NULL;
  FerryFuture *call;

  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_BLOCKING, NULL);
  call = ferry_plugin_call (plugin, "stall", NULL);
  assert_non_null (ferry_block_on (rig->fixture->handle, ferry_plugin_host_unload (rig->host, plugin), NULL));
  assert_cancelled (call);

  plugin = rig_load (rig, "a", NULL);
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, note_hook, "deactivated", NULL);
  assert_null (ferry_block_on (rig->fixture->handle, ferry_plugin_host_unload (rig->host, plugin), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_contains (error->message, "ferry_plugin_host_shutdown()");

  rig_unload (rig, plugin);
  assert_journal ("deactivated");
}

static gpointer
unload_a (gpointer data,
          GError **error)
{
  Rig *rig = data;
  g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (rig->host), 0);

  return ferry_await (ferry_plugin_host_unload (rig->host, plugin), error);
}

static void
on_loaded_changed (GObject *plugin,
                   GParamSpec *pspec,
                   gpointer thread)
{
  note_thread (thread);
}

static void
test_unload_from_another_thread_notifies_at_home (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  g_signal_connect (plugin, "notify::loaded", G_CALLBACK (on_loaded_changed), g_thread_self ());
  assert_non_null (run_in (IN_THREAD, NULL, unload_a, rig, NULL));
  iterate_pending ();
  assert_journal ("at-home");
}

static void
test_async_unload (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GAsyncResult) result = NULL;

  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_TASK, hook_echo, "freed", note_text);
  ferry_plugin_host_unload_async (rig->host, plugin, NULL, keep_result, &result);
  assert_null (result);
  iterate_until (result != NULL);
  assert_true (ferry_plugin_host_unload_finish (rig->host, result, NULL));
  assert_journal ("freed");
}

static void
test_what_points_into_the_code_stays_valid (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = iterate_for (ferry_plugin_call (plugin, "dangle", g_variant_new_boolean (FALSE)), NULL);

  iterate_for (ferry_plugin_call (plugin, "dangle", g_variant_new_boolean (TRUE)), &error);
  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  g_clear_object (&rig->host);

  assert_string_equal (g_variant_get_string (answer, NULL), "static text");
  assert_string_equal (g_quark_to_string (error->domain), "stub-error-quark");
}

static gpointer
shut_down (gpointer host,
           GError **error)
{
  g_idle_add_once (note_text, "idle");

  return GINT_TO_POINTER (ferry_plugin_host_shutdown (host, FERRY_FOREVER, error));
}

static void
test_shutdown_on_the_main_loop_runs_only_the_plugins (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GError) error = NULL;
  FerryFuture *call;

  ferry_plugin_host_add_hook (rig->host, "note", NULL, FERRY_HOOK_MODE_MAIN, note_hook, "farewell", note_text);
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_LOCAL, say_farewell, NULL, NULL);
  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_LOCAL, NULL);
  call = ferry_plugin_call (plugin, "stall", NULL);

  assert_non_null (run_in (IN_MAIN_LOOP, NULL, shut_down, rig->host, NULL));
  iterate_pending ();
  assert_journal ("farewell farewell idle");
  assert_cancelled (call);

  assert_false (ferry_plugin_host_load_plugin (rig->host, plugin, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static GVariant *
shut_down_from_hook (FerryCall *call,
                     GVariant *args,
                     gpointer host,
                     GError **error)
{
  ferry_plugin_host_shutdown (host, FERRY_FOREVER, error);

  return NULL;
}

static void
test_shutdown_is_refused_in_a_hook (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  ferry_plugin_add_hook (plugin, "quit", NULL, FERRY_HOOK_MODE_MAIN, shut_down_from_hook, rig->host, NULL);
  assert_fails (ferry_plugin_call (plugin, "quit", NULL), FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_true (ferry_plugin_get_loaded (plugin));
}

static void
test_late_shutdown_names_the_hook (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "deaf", NULL);
  g_autoptr (GError) error = NULL;
  FerryFuture *call;
  Gate gate = { 0 };

  ferry_plugin_add_hook (plugin, "gate", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  call = ferry_plugin_call (plugin, "gate", NULL);
  event_wait (&gate.entered, 1);

  assert_false (ferry_plugin_host_shutdown (rig->host, 10, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  assert_contains (error->message, "“gate” in “deaf”");

  event_signal (&gate.open);
  assert_answers (call, "()");
}

static void
test_releasing_the_host_unloads (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = g_object_ref (rig_load (rig, "a", NULL));
  Event freed = { 0 };
  FerryFuture *call;

  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, note_hook, "deactivated", NULL);
  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, &freed, event_signal);
  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_BLOCKING, NULL);
  call = ferry_plugin_call (plugin, "stall", NULL);

  g_clear_object (&rig->host);
  assert_not_loaded (ferry_plugin_call (plugin, "echo", NULL));
  assert_cancelled (call);
  iterate_until (freed.count == 1);
  assert_journal ("deactivated");

  ferry_plugin_add_hook (plugin, "late", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, &freed, event_signal);
  assert_int_equal (freed.count, 2);
}

static void
test_closing_the_outer_scope_ends_the_plugins (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryScope) window = ferry_scope_new (rig->fixture->handle);
  FerryPlugin *plugin;
  FerryFuture *call;

  g_object_unref (rig->host);
  rig->host = ferry_plugin_host_new (ferry_scope_get_handle (window));
  plugin = rig_load (rig, "a", NULL);
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, "freed", note_text);
  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_BLOCKING, NULL);
  call = ferry_plugin_call (plugin, "stall", NULL);

  assert_true (ferry_scope_shutdown (window, 0, FERRY_FOREVER, NULL));
  assert_journal ("freed");
  assert_false (ferry_plugin_get_loaded (plugin));
  assert_cancelled (call);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_steps_come_in_order),
    RIG_TEST_ON_BOTH (test_calls_in_flight_are_cancelled),
    RIG_TEST_ON_BOTH (test_no_callback_follows),
    RIG_TEST_ON_BOTH (test_data_outlives_a_deaf_hook_and_is_freed_at_home),
    RIG_TEST_ON_BOTH (test_deactivate_may_call_the_host_and_passes_stalled_calls),
    RIG_TEST_ON_BOTH (test_deactivate_has_a_time_limit),
    RIG_TEST_ON_BOTH (test_plugin_may_unload_itself),
    RIG_TEST (test_blocking_at_home_on_an_unload),
    RIG_TEST (test_unload_from_another_thread_notifies_at_home),
    RIG_TEST_ON_BOTH (test_async_unload),
    RIG_TEST (test_what_points_into_the_code_stays_valid),
    RIG_TEST_ON_BOTH (test_shutdown_on_the_main_loop_runs_only_the_plugins),
    RIG_TEST (test_shutdown_is_refused_in_a_hook),
    RIG_TEST_ON_BOTH (test_late_shutdown_names_the_hook),
    RIG_TEST_ON_BOTH (test_releasing_the_host_unloads),
    RIG_TEST_ON_BOTH (test_closing_the_outer_scope_ends_the_plugins),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
