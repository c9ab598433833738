/* SPDX-License-Identifier: MIT */

/* Calling one hook: modes, answers, errors, partial answers and cancellation. */

#include "tests/plugins/rig.h"

/* Answers (whether it is on @thread, may await, may block). */
static GVariant *
probe_place (FerryCall *call,
             GVariant *args,
             gpointer thread,
             GError **error)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  gboolean may_await;
  gboolean may_block;

  ferry_channel_new (2, NULL, &sender, &receiver);
  may_await = ferry_sender_send (sender, call, NULL);
  may_block = ferry_sender_blocking_send (sender, call, NULL);

  g_assert_true (ferry_handle_get_current () == ferry_call_get_handle (call));

  return g_variant_new ("(bbb)", g_thread_self () == thread, may_await, may_block);
}

static void
test_each_mode_runs_in_its_place (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  const char *const expected[] = {
    [FERRY_HOOK_MODE_MAIN] = "(true, false, false)",
    [FERRY_HOOK_MODE_BLOCKING] = "(false, true, true)",
    [FERRY_HOOK_MODE_TASK] = "(false, true, false)",
    [FERRY_HOOK_MODE_LOCAL] = "(true, true, false)",
  };

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      ferry_plugin_add_hook (plugin, "probe", NULL, mode, probe_place, g_thread_self (), NULL);
      assert_answers (ferry_plugin_call (plugin, "probe", NULL), expected[mode]);
    }
}

static GVariant *
fail_with_answer (FerryCall *call,
                  GVariant *args,
                  gpointer data,
                  GError **error)
{
  g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, "Failed on purpose");

  return g_variant_new_string ("is freed");
}

static void
test_answers_and_errors (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GVariant) kept = g_variant_ref_sink (g_variant_new_string ("kept"));
  Event ran = { 0 };

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      ferry_plugin_add_hook (plugin, "echo", NULL, mode, hook_echo, NULL, NULL);
      ferry_plugin_add_hook (plugin, "nothing", NULL, mode, hook_signal, &ran, NULL);
      ferry_plugin_add_hook (plugin, "fail", NULL, mode, fail_with_answer, NULL, NULL);

      assert_answers (ferry_plugin_call (plugin, "echo", g_variant_new ("(is)", 7, "é")), "(7, 'é')");
      assert_answers (ferry_plugin_call (plugin, "echo", kept), "'kept'");
      assert_answers (ferry_plugin_call (plugin, "echo", NULL), "()");
      assert_answers (ferry_plugin_call (plugin, "nothing", kept), "()");
      assert_fails_with (ferry_plugin_call (plugin, "fail", NULL), G_FILE_ERROR, G_FILE_ERROR_NOSPC, "on purpose");
    }
}

static void
test_unknown_hook_and_wrong_arguments (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Event ran = { 0 };

  ferry_plugin_add_hook (plugin, "list", "a*", FERRY_HOOK_MODE_TASK, hook_signal, &ran, NULL);

  assert_fails_with (ferry_plugin_call (plugin, "lost", g_variant_new_int32 (1)), FERRY_PLUGIN_ERROR,
                     FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "Plugin “a” has no hook “lost”; it has build, dangle, list");
  assert_fails_with (ferry_plugin_call (plugin, "\xff", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "“�”");
  assert_fails_with (ferry_plugin_call (plugin, "list", g_variant_new_int32 (1)), FERRY_PLUGIN_ERROR,
                     FERRY_PLUGIN_ERROR_INVALID_ARGS, "type “a*” for hook “list”, but was given “i”");
  assert_fails (ferry_plugin_call (plugin, "list", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS);
  assert_int_equal (ran.count, 0);

  assert_answers (ferry_plugin_call (plugin, "list", g_variant_new_parsed ("[1, 2]")), "()");
}

static void
test_hooks_can_be_listed (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_auto (GStrv) names = NULL;
  g_autofree char *joined = NULL;
  g_autofree char *type = NULL;
  FerryHookMode mode;

  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "build", NULL, FERRY_HOOK_MODE_LOCAL, hook_echo, NULL, NULL);

  names = ferry_plugin_list_hooks (plugin);
  joined = g_strjoinv (" ", names);
  assert_string_equal (joined, "dangle build");

  assert_true (ferry_plugin_query_hook (plugin, "build", &type, &mode));
  assert_string_equal (type, "*");
  assert_int_equal (mode, FERRY_HOOK_MODE_LOCAL);

  assert_false (ferry_plugin_query_hook (plugin, "deactivate", NULL, NULL));
  assert_fails (ferry_plugin_call (plugin, "deactivate", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK);
}

static void
test_cancelled_call_never_starts (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Event ran = { 0 };
  FerryFuture *call;

  ferry_plugin_add_hook (plugin, "signal", NULL, FERRY_HOOK_MODE_MAIN, hook_signal, &ran, NULL);
  call = ferry_plugin_call (plugin, "signal", NULL);
  ferry_future_cancel (call);

  assert_cancelled (call);
  assert_int_equal (ran.count, 0);
}

static void
test_cancelling_and_deadlines_end_the_hook (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      Event started = { 0 };
      FerryFuture *call;

      add_stalling_hook (plugin, "stall", mode, &started);
      call = ferry_plugin_call (plugin, "stall", NULL);
      iterate_until (started.count == 1);
      ferry_future_cancel (call);
      assert_cancelled (call);

      call = ferry_plugin_call (plugin, "stall", NULL);
      iterate_until (started.count == 2);
      assert_fails (ferry_timeout (rig->fixture->handle, ferry_future_ref (call), 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
      assert_cancelled (call);
    }
}

static GVariant *
defer_to (FerryCall *call,
          GVariant *args,
          gpointer location,
          GError **error)
{
  return ferry_call_defer (call, g_steal_pointer ((FerryFuture **) location));
}

static void
test_deferred_answers (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryHandle *handle = rig->fixture->handle;
  FerryFuture *deferred;

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      FerryPromise *promise = ferry_promise_new (handle, (GDestroyNotify) g_variant_unref, &deferred);
      FerryFuture *call;

      ferry_plugin_add_hook (plugin, "defer", NULL, mode, defer_to, &deferred, NULL);
      call = ferry_plugin_call (plugin, "defer", NULL);
      iterate_pending ();
      assert_false (ferry_future_is_done (call));
      ferry_promise_resolve (promise, g_variant_new_string ("floating"));
      assert_answers (call, "'floating'");

      deferred = ferry_sleep (handle, 1);
      assert_answers (ferry_plugin_call (plugin, "defer", NULL), "()");

      deferred = ferry_spawn (handle, return_failure, NULL, NULL, NULL);
      assert_fails (ferry_plugin_call (plugin, "defer", NULL), G_IO_ERROR, G_IO_ERROR_FAILED);

      deferred = ferry_spawn (handle, return_data, g_cancellable_new (), NULL, g_object_unref);
      assert_fails_with (ferry_plugin_call (plugin, "defer", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED,
                         "yields a GCancellable, not a GVariant");

      deferred = ferry_plugin_host_emit (rig->host, "build", NULL, FERRY_FOREVER);
      assert_fails_with (ferry_plugin_call (plugin, "defer", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "yields a GPtrArray,");

      deferred = ferry_spawn (handle, return_data, g_bytes_new ("", 1), NULL, (GDestroyNotify) g_bytes_unref);
      assert_fails_with (ferry_plugin_call (plugin, "defer", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "yields a GBytes,");

      deferred = ferry_spawn (handle, return_data, g_strdup ("text"), NULL, g_free);
      assert_fails_with (ferry_plugin_call (plugin, "defer", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "yields a string");

      deferred = ferry_spawn (handle, return_data, GUINT_TO_POINTER (G_IO_OUT), NULL, NULL);
      assert_fails_with (ferry_plugin_call (plugin, "defer", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "yields a number,");
    }
}

static GVariant *
leave_work_behind (FerryCall *call,
                   GVariant *args,
                   gpointer location,
                   GError **error)
{
  *(FerryFuture **) location = ferry_spawn (NULL, sleep_until_cancelled, NULL, NULL, NULL);

  return NULL;
}

static void
test_answering_cancels_nothing (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryFuture *work = NULL;

  ferry_plugin_add_hook (plugin, "start", NULL, FERRY_HOOK_MODE_MAIN, leave_work_behind, &work, NULL);
  assert_answers (ferry_plugin_call (plugin, "start", NULL), "()");
  assert_ends (ferry_sleep (rig->fixture->handle, 5));
  assert_false (ferry_future_is_done (work));

  rig_unload (rig, plugin);
  assert_true (ferry_future_is_done (work));
  assert_cancelled (work);
}

static gboolean
send_number (FerrySender *sender,
             int number,
             GError **error)
{
  GVariant *item = g_variant_ref_sink (g_variant_new_int32 (number));
  gboolean sent = ferry_sender_send (sender, item, error);

  if (!sent)
    g_variant_unref (item);

  return sent;
}

/* Sends 1 to its argument. With a @location, it leaves a reference to its sender there. */
static GVariant *
count (FerryCall *call,
       GVariant *args,
       gpointer location,
       GError **error)
{
  if (location != NULL)
    *(FerrySender **) location = ferry_sender_ref (ferry_call_get_sender (call));

  for (int i = 1; i <= g_variant_get_int32 (args); i++)
    if (!send_number (ferry_call_get_sender (call), i, error))
      return NULL;

  return g_variant_new_string ("done");
}

static void
note_partial (GVariant *partial,
              gpointer data)
{
  journal_add ("%d", g_variant_get_int32 (partial));
}

static void
note_item (gpointer item,
           gpointer data)
{
  note_partial (item, data);
  g_variant_unref (item);
}

static void
test_partial_answers_come_in_order (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  for (FerryHookMode mode = FERRY_HOOK_MODE_BLOCKING; mode <= FERRY_HOOK_MODE_LOCAL; mode++)
    {
      FerryReceiver *partials;
      FerryFuture *call;

      ferry_plugin_add_hook (plugin, "count", "i", mode, count, NULL, NULL);
      call = ferry_plugin_call_streaming (plugin, "count", g_variant_new_int32 (7), 2, &partials);
      assert_ends (ferry_deliver_each (rig->fixture->handle, partials, note_item, NULL, NULL));
      assert_journal ("1 2 3 4 5 6 7");
      assert_answers (call, "'done'");
    }
}

static void
test_partial_answers_end_with_the_answer (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (GError) error = NULL;
  FerryReceiver *partials;

  ferry_plugin_add_hook (plugin, "count", "i", FERRY_HOOK_MODE_TASK, count, &sender, NULL);
  assert_answers (ferry_plugin_call_streaming (plugin, "count", g_variant_new_int32 (3), 8, &partials), "'done'");

  assert_false (send_number (sender, 4, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CLOSED);

  rig_unload (rig, plugin);
  assert_ends (ferry_deliver_each (rig->fixture->handle, partials, note_item, NULL, NULL));
  assert_journal ("1 2 3");
}

static void
test_partial_answers_that_nobody_wants (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryReceiver *partials;
  FerryFuture *call;

  ferry_plugin_add_hook (plugin, "count", "i", FERRY_HOOK_MODE_TASK, count, NULL, NULL);
  assert_fails (ferry_plugin_call (plugin, "count", g_variant_new_int32 (1)), G_IO_ERROR, G_IO_ERROR_CLOSED);

  call = ferry_plugin_call_streaming (plugin, "count", g_variant_new_int32 (3), 1, &partials);
  ferry_receiver_unref (partials);
  assert_fails (call, G_IO_ERROR, G_IO_ERROR_CLOSED);

  call = ferry_plugin_call_streaming (plugin, "lost", NULL, 1, &partials);
  assert_ends (ferry_deliver_each (rig->fixture->handle, partials, note_item, NULL, NULL));
  assert_fails (call, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK);
  assert_journal ("");
}

/* Waits for an asynchronous call, and gives its answer or the code of its GIO error. */
static void
note_outcome (FerryPlugin *plugin,
              GAsyncResult **result)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = NULL;

  assert_null (*result);
  iterate_until (*result != NULL);
  if (g_async_result_is_tagged (*result, ferry_plugin_call_async))
    answer = ferry_plugin_call_finish (plugin, *result, &error);
  else
    answer = ferry_plugin_call_streaming_finish (plugin, *result, &error);
  g_clear_object (result);

  if (answer != NULL)
    journal_add ("%s", g_variant_get_string (answer, NULL));
  else if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT))
    journal_add ("timed-out");
  else
    journal_add ("%s", g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED) ? "cancelled" : error->message);
}

static void
test_async_calls (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GAsyncResult *result = NULL;
  Event started = { 0 };

  ferry_plugin_add_hook (plugin, "echo", "s", FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_TASK, &started);
  add_stalling_hook (plugin, "stall-quietly", FERRY_HOOK_MODE_TASK, NULL);

  ferry_plugin_call_async (plugin, "echo", g_variant_new_string ("echoed"), 100000, cancellable, keep_result, &result);
  note_outcome (plugin, &result);

  ferry_plugin_call_async (plugin, "stall-quietly", NULL, 1, NULL, keep_result, &result);
  note_outcome (plugin, &result);

  ferry_plugin_call_async (plugin, "stall", NULL, FERRY_FOREVER, cancellable, keep_result, &result);
  iterate_until (started.count == 1);
  g_cancellable_cancel (cancellable);
  note_outcome (plugin, &result);

  ferry_plugin_call_async (plugin, "stall", g_variant_new_int32 (1), FERRY_FOREVER, cancellable, keep_result, &result);
  note_outcome (plugin, &result);

  assert_journal ("echoed timed-out cancelled cancelled");
  assert_int_equal (started.count, 1);
}

static void
note_freed (gpointer data)
{
  journal_add ("freed");
}

static void
cancel_at_partial (GVariant *partial,
                   gpointer cancellable)
{
  note_partial (partial, NULL);
  g_cancellable_cancel (cancellable);
}

static void
test_async_streaming_calls (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GAsyncResult *result = NULL;

  ferry_plugin_add_hook (plugin, "count", "i", FERRY_HOOK_MODE_TASK, count, NULL, NULL);

  ferry_plugin_call_streaming_async (plugin, "count", g_variant_new_int32 (3), FERRY_FOREVER, NULL,
                                     note_partial, NULL, note_freed, keep_result, &result);
  note_outcome (plugin, &result);
  assert_journal ("1 2 3 freed done");

  for (int i = 0; i < 2; i++)
    {
      ferry_plugin_call_streaming_async (plugin, "count", g_variant_new_int32 (G_MAXINT - 1), FERRY_FOREVER, cancellable,
                                         cancel_at_partial, cancellable, note_freed, keep_result, &result);
      note_outcome (plugin, &result);
    }
  assert_journal ("1 freed cancelled freed cancelled");
}

static GVariant *
send_slips (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  g_assert_true (ferry_sender_send (ferry_call_get_sender (call), NULL, NULL));
  g_assert_true (ferry_sender_send (ferry_call_get_sender (call), g_variant_new_int32 (7), NULL));

  return NULL;
}

static void
keep_partial (GVariant *partial,
              gpointer kept)
{
  g_assert_false (g_variant_is_floating (partial));
  g_ptr_array_add (kept, g_variant_ref_sink (partial));
}

static void
test_async_partials_are_never_null_or_floating (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GPtrArray) kept = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref);
  g_autoptr (GAsyncResult) result = NULL;

  ferry_plugin_add_hook (plugin, "slip", NULL, FERRY_HOOK_MODE_TASK, send_slips, NULL, NULL);
  ferry_plugin_call_streaming_async (plugin, "slip", NULL, FERRY_FOREVER, NULL, keep_partial, kept, NULL, keep_result, &result);
  iterate_until (result != NULL);

  assert_int_equal (kept->len, 1);
  assert_int_equal (g_variant_get_int32 (kept->pdata[0]), 7);
}

static void
test_deactivate_must_take_no_arguments (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Event ran = { 0 };

  harness_expect_log ("takes no arguments");
  ferry_plugin_add_hook (plugin, "deactivate", "s", FERRY_HOOK_MODE_MAIN, hook_signal, &ran, NULL);
  rig_unload (rig, plugin);
  assert_int_equal (ran.count, 0);
}

static GVariant *
name_caller (FerryCall *call,
             GVariant *args,
             gpointer data,
             GError **error)
{
  return g_variant_new_string (ferry_plugin_get_path (ferry_call_get_plugin (call)));
}

static void
test_hooks_of_the_host (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autofree char *expected = g_strdup_printf ("'%s/a.plugin'", rig->directory);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      ferry_plugin_host_add_hook (rig->host, "who", "()", mode, name_caller, NULL, NULL);
      assert_answers (ferry_plugin_call_host (plugin, "who", NULL), expected);
    }

  assert_fails_with (ferry_plugin_call_host (plugin, "what", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK,
                     "The host has no hook “what”; it has who");
  assert_fails (ferry_plugin_call_host (plugin, "who", g_variant_new_int32 (1)), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS);

  rig_unload (rig, plugin);
  assert_not_loaded (ferry_plugin_call_host (plugin, "who", g_variant_new_int32 (1)));
}

static GVariant *
hog (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  g_usleep (12 * G_TIME_SPAN_MILLISECOND);

  return NULL;
}

static void
note_stall (FerryPluginHost *host,
            FerryPlugin *plugin,
            const char *hook,
            gint64 ms,
            gpointer data)
{
  g_assert_cmpint (ms, >=, 12);
  journal_add ("%s.%s", plugin != NULL ? ferry_plugin_get_id (plugin) : "host", hook != NULL ? hook : "none");
}

static void
test_watchdog_names_who_held_the_loop (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  g_signal_connect (rig->host, "stalled", G_CALLBACK (note_stall), NULL);
  g_object_set (rig->host, "stall-threshold-ms", (gint64) 10, NULL);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      g_autofree char *name = g_enum_to_string (FERRY_TYPE_HOOK_MODE, (int) mode);

      ferry_plugin_add_hook (plugin, name, NULL, mode, hog, NULL, NULL);
      assert_answers (ferry_plugin_call (plugin, name, NULL), "()");
    }
  assert_journal ("a.FERRY_HOOK_MODE_MAIN a.FERRY_HOOK_MODE_LOCAL");

  ferry_plugin_host_add_hook (rig->host, "hog", NULL, FERRY_HOOK_MODE_MAIN, hog, NULL, NULL);
  assert_answers (ferry_plugin_call_host (plugin, "hog", NULL), "()");
  assert_journal ("host.hog");

  g_object_set (rig->host, "stall-threshold-ms", (gint64) 100000, NULL);
  assert_answers (ferry_plugin_call_host (plugin, "hog", NULL), "()");
  assert_journal ("");
}

static gpointer
hog_in_task (gpointer event,
             GError **error)
{
  hog (NULL, NULL, NULL, error);

  return signal_event (event, error);
}

static void
hog_in_delivery (gpointer value,
                 const GError *error,
                 gpointer event)
{
  hog_in_task (event, NULL);
}

static GVariant *
start_hogs (FerryCall *call,
            GVariant *args,
            gpointer event,
            GError **error)
{
  ferry_future_unref (ferry_spawn_local (NULL, hog_in_task, event, NULL, NULL));
  ferry_deliver (NULL, ferry_sleep (NULL, 0), hog_in_delivery, event, NULL);

  return NULL;
}

static void
test_watchdog_names_who_started_the_work (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (FerryScope) account = ferry_scope_new (ferry_plugin_get_handle (plugin));
  Event hogged = { 0 };

  g_signal_connect (rig->host, "stalled", G_CALLBACK (note_stall), NULL);
  g_object_set (rig->host, "stall-threshold-ms", (gint64) 10, NULL);

  ferry_plugin_add_hook (plugin, "start", NULL, FERRY_HOOK_MODE_BLOCKING, start_hogs, &hogged, NULL);
  assert_answers (ferry_plugin_call (plugin, "start", NULL), "()");
  iterate_until (hogged.count == 2);
  assert_journal ("a.start a.start");

  assert_yields (ferry_spawn_local (ferry_scope_get_handle (account), hog_in_task, &hogged, NULL, NULL), &hogged);
  assert_journal ("a.none");

  assert_yields (ferry_spawn_local (rig->fixture->handle, hog_in_task, &hogged, NULL, NULL), &hogged);
  assert_journal ("");

  g_object_set (rig->host, "stall-threshold-ms", (gint64) FERRY_FOREVER, NULL);
}

static void
test_host_in_a_foreign_loop (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new_pollable (rig->fixture->handle, NULL);
  GPollFD ready = { .fd = ferry_scope_get_fd (scope), .events = G_IO_IN };
  FerryFuture *call;

  g_object_unref (rig->host);
  rig->host = ferry_plugin_host_new (ferry_scope_get_handle (scope));
  call = ferry_plugin_call (rig_load (rig, "a", NULL), "build", NULL);

  iterate_pending ();
  assert_false (ferry_future_is_done (call));
  assert_int_equal (g_poll (&ready, 1, -1), 1);
  ferry_scope_dispatch (scope);
  assert_answers (call, "1");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_each_mode_runs_in_its_place),
    RIG_TEST_ON_BOTH (test_answers_and_errors),
    RIG_TEST (test_unknown_hook_and_wrong_arguments),
    RIG_TEST (test_hooks_can_be_listed),
    RIG_TEST_ON_BOTH (test_cancelled_call_never_starts),
    RIG_TEST_ON_BOTH (test_cancelling_and_deadlines_end_the_hook),
    RIG_TEST_ON_BOTH (test_deferred_answers),
    RIG_TEST_ON_BOTH (test_answering_cancels_nothing),
    RIG_TEST_ON_BOTH (test_partial_answers_come_in_order),
    RIG_TEST_ON_BOTH (test_partial_answers_end_with_the_answer),
    RIG_TEST_ON_BOTH (test_partial_answers_that_nobody_wants),
    RIG_TEST_ON_BOTH (test_async_calls),
    RIG_TEST_ON_BOTH (test_async_streaming_calls),
    RIG_TEST_ON_BOTH (test_hooks_of_the_host),
    RIG_TEST (test_watchdog_names_who_held_the_loop),
    RIG_TEST (test_async_partials_are_never_null_or_floating),
    RIG_TEST (test_deactivate_must_take_no_arguments),
    RIG_TEST (test_watchdog_names_who_started_the_work),
    RIG_TEST (test_host_in_a_foreign_loop),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
