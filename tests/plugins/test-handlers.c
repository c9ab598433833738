/* SPDX-License-Identifier: MIT */

/* Hooks that answer through an invocation, and where their functions run. */

#include "tests/plugins/rig.h"

static GThread *home;

static const char *
name_place (void)
{
  if (g_thread_self () != home)
    return "away";

  return ferry_get_cancellable () != NULL ? "in-task" : "at-home";
}

static void
note_cancellation (GCancellable *cancellable,
                   gpointer data)
{
  journal_add ("cancelled-%s", name_place ());
}

static void
note_free (gpointer data)
{
  journal_add ("freed-%s", name_place ());
}

static void
keep (FerryInvocation *invocation,
      GVariant *args,
      gpointer location)
{
  g_cancellable_connect (ferry_invocation_get_cancellable (invocation), G_CALLBACK (note_cancellation), NULL, NULL);
  *(_Atomic (FerryInvocation *) *) location = g_object_ref (invocation);
}

static _Atomic (FerryInvocation *) kept;

static FerryInvocation *
await_invocation (void)
{
  iterate_until (kept != NULL);

  return atomic_exchange (&kept, NULL);
}

static gpointer
answer_seven (gpointer invocation,
              GError **error)
{
  ferry_invocation_return_value (invocation, g_variant_new_int32 (7));

  return NULL;
}

static void
test_answers_come_later_from_anywhere (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  for (FerryHookMode mode = FERRY_HOOK_MODE_MAIN; mode <= FERRY_HOOK_MODE_BLOCKING; mode++)
    {
      FerryFuture *call;

      ferry_plugin_add_handler (plugin, "keep", NULL, "i", NULL, mode, keep, &kept, NULL);

      for (Place place = IN_TASK; place <= IN_MAIN_LOOP; place++)
        {
          g_autoptr (FerryInvocation) invocation = NULL;

          call = ferry_plugin_call (plugin, "keep", NULL);
          invocation = await_invocation ();
          assert_ptr_equal (ferry_invocation_get_plugin (invocation), plugin);
          run_in (place, rig->fixture->handle, answer_seven, invocation, NULL);
          assert_answers (call, "7");

          harness_expect_log ("Hook “keep” of plugin “a” has answered its call already");
          answer_seven (invocation, NULL);
        }

      call = ferry_plugin_call (plugin, "keep", NULL);
      g_object_unref (await_invocation ());
      assert_fails_with (call, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "Hook “keep” of plugin “a” ended without an answer");
    }

  rig_unload (rig, plugin);
  assert_journal ("");
}

static gpointer
cancel (gpointer call,
        GError **error)
{
  ferry_future_cancel (call);

  return NULL;
}

static gpointer
unload (gpointer host,
        GError **error)
{
  return ferry_plugin_host_unload (host, g_object_get_data (host, "plugin"));
}

static void
test_cancellation_and_freeing_come_at_home (void **state)
{
  Rig *rig = *state;

  for (FerryHookMode mode = FERRY_HOOK_MODE_MAIN; mode <= FERRY_HOOK_MODE_BLOCKING; mode++)
    for (Place place = IN_TASK; place <= IN_MAIN_LOOP; place++)
      {
        FerryPlugin *plugin = rig_load (rig, "a", NULL);
        g_autoptr (FerryInvocation) invocation = NULL;
        g_autoptr (GError) error = NULL;
        FerryFuture *call;

        g_object_set_data (G_OBJECT (rig->host), "plugin", plugin);
        ferry_plugin_add_handler (plugin, "keep", NULL, NULL, NULL, mode, keep, &kept, note_free);
        call = ferry_plugin_call (plugin, "keep", NULL);
        invocation = await_invocation ();

        run_in (place, rig->fixture->handle, cancel, call, NULL);
        assert_cancelled (call);
        iterate_until (g_cancellable_is_cancelled (ferry_invocation_get_cancellable (invocation)));
        assert_false (ferry_invocation_send_partial (invocation, g_variant_new_int32 (1), &error));
        assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
        answer_seven (invocation, NULL);

        iterate_pending ();
        assert_ends (run_in (place, rig->fixture->handle, unload, rig->host, NULL));
        assert_journal ("cancelled-at-home freed-at-home");
      }
}

static void
test_shutdown_does_not_wait_for_an_answer (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryInvocation) invocation = NULL;
  FerryFuture *call;

  ferry_plugin_host_add_handler (rig->host, "keep", NULL, NULL, FERRY_HOOK_MODE_MAIN, keep, &kept, note_free);
  call = ferry_plugin_call_host (rig_load (rig, "a", NULL), "keep", NULL);
  invocation = await_invocation ();

  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  assert_journal ("cancelled-at-home freed-at-home");
  assert_cancelled (call);
}

static gpointer
send_three (gpointer invocation,
            GError **error)
{
  return ferry_invocation_send_partial (invocation, g_variant_new_int32 (3), error) ? invocation : NULL;
}

static void
assert_receives (FerryReceiver *partials,
                 int number)
{
  g_autoptr (GVariant) partial = NULL;

  assert_true (ferry_receiver_try_recv (partials, (gpointer *) &partial, NULL));
  assert_int_equal (g_variant_get_int32 (partial), number);
}

static void
test_partial_answers_wait_for_room (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (FerryInvocation) invocation = NULL;
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;
  FerryReceiver *partials;
  FerryFuture *call;

  ferry_plugin_add_handler (plugin, "keep", NULL, NULL, "i", FERRY_HOOK_MODE_MAIN, keep, &kept, NULL);
  call = ferry_plugin_call_streaming (plugin, "keep", NULL, 1, &partials);
  invocation = await_invocation ();

  assert_non_null (run_in (IN_MAIN_LOOP, rig->fixture->handle, send_three, invocation, NULL));
  assert_null (run_in (IN_MAIN_LOOP, rig->fixture->handle, send_three, invocation, &error));
  assert_contains (error->message, "ferry_invocation_send_partial_async()");
  g_clear_error (&error);

  ferry_invocation_send_partial_async (invocation, g_variant_new_int32 (4), NULL, keep_result, &result);
  iterate_pending ();
  assert_null (result);
  assert_null (send_three (invocation, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_PENDING);
  g_clear_error (&error);

  assert_receives (partials, 3);
  iterate_until (result != NULL);
  assert_true (ferry_invocation_send_partial_finish (invocation, result, NULL));
  assert_receives (partials, 4);

  /* The caller wants no more, which is no fault of the hook's. */
  ferry_receiver_unref (partials);
  assert_non_null (send_three (invocation, NULL));

  answer_seven (invocation, NULL);
  assert_answers (call, "7");
  assert_null (send_three (invocation, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_answers_come_later_from_anywhere),
    RIG_TEST_ON_BOTH (test_cancellation_and_freeing_come_at_home),
    RIG_TEST_ON_BOTH (test_shutdown_does_not_wait_for_an_answer),
    RIG_TEST_ON_BOTH (test_partial_answers_wait_for_room),
  };

  home = g_thread_self ();

  return cmocka_run_group_tests (tests, NULL, NULL);
}
