/* SPDX-License-Identifier: MIT */

/* Misuse gives an error or a critical, and never a hang or a crash. */

#include "tests/runtime/probes.h"

/* Expects one critical from @call. */
#define assert_critical(call)         \
  G_STMT_START                        \
  {                                   \
    harness_expect_log ("assertion"); \
    call;                             \
  }                                   \
  G_STMT_END

static void
a_missing_function_is_refused (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryFuture) future = resolved (f, NULL, NULL);

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    assert_critical (assert_null ((*spawn) (f->handle, NULL, NULL, NULL, NULL)));

  assert_critical (assert_null (ferry_block_in_place (NULL, NULL, NULL, NULL)));
  assert_critical (assert_null (ferry_run_shielded (NULL, NULL, NULL)));
  assert_critical (assert_null (ferry_run_unbudgeted (NULL, NULL, NULL)));
  assert_critical (ferry_deliver (f->handle, future, NULL, NULL, NULL));
}

static void
a_missing_future_is_refused (void **state)
{
  Fixture *f = *state;
  Inbox inbox = { 0 };

  assert_critical (assert_null (ferry_await (NULL, NULL)));
  assert_critical (assert_null (ferry_block_on (f->handle, NULL, NULL)));
  assert_critical (assert_null (ferry_block_on_timeout (f->handle, NULL, 1, NULL)));
  assert_critical (assert_null (ferry_timeout (f->handle, NULL, 1)));
  assert_critical (assert_null (ferry_with_cancellable (NULL, NULL)));
  assert_critical (inbox_deliver (&inbox, f->handle, NULL));
  assert_critical (ferry_future_cancel (NULL));
}

static void
an_object_of_the_wrong_type_is_refused (void **state)
{
  Fixture *f = *state;

  assert_critical (assert_null (ferry_scope_close ((FerryScope *) f->runtime, 0)));
  assert_critical (assert_false (ferry_runtime_shutdown (NULL, 0, NULL)));
  assert_critical (assert_null (ferry_handle_for_object (NULL)));
}

static void
an_ordinary_scope_has_no_descriptor (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);

  assert_critical (assert_int_equal (ferry_scope_get_fd (scope), -1));
  assert_critical (ferry_scope_dispatch (scope));
}

static void
a_channel_needs_a_capacity (void **state)
{
  FerrySender *sender = NULL;
  FerryReceiver *receiver = NULL;

  assert_critical (ferry_channel_new (0, NULL, &sender, &receiver));
  assert_critical (ferry_channel_new_broadcast (0, NULL, NULL, &sender, &receiver));
  assert_null (sender);
}

static void
a_queue_has_no_subscribers_or_latest_value (void **state)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;

  ferry_channel_new (1, NULL, &sender, &receiver);
  assert_critical (assert_null (ferry_sender_subscribe (sender)));
  assert_critical (assert_null (ferry_receiver_dup_latest (receiver)));
}

static void
a_stack_size_that_is_too_small_is_refused_or_raised (void **state)
{
  Fixture *f = *state;
  const char *const sizes[] = { "task-stack-size", "local-stack-size", "thread-stack-size" };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    {
      g_autoptr (GError) error = NULL;
      FerryRuntime *runtime = ferry_runtime_new (&error, "current-thread", f->current_thread, sizes[i], 1, NULL);

      if (runtime == NULL)
        {
          assert_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT);
          continue;
        }

      fixture_replace_runtime (f, runtime);
      assert_yields (all_spawns[i](f->handle, await_future, ferry_sleep (f->handle, 1), NULL, NULL), SUCCESS);
    }
}

static gpointer
release_object (gpointer object,
                GError **error)
{
  g_object_unref (object);
  return SUCCESS;
}

static void
work_may_release_its_own_runtime (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      FerryRuntime *runtime = ferry_runtime_new (NULL, "current-thread", f->current_thread, NULL);
      g_autoptr (FerryHandle) handle = ferry_handle_ref (ferry_runtime_get_handle (runtime));

      assert_yields ((*spawn) (handle, release_object, runtime, NULL, NULL), SUCCESS);
      assert_cancelled (start_task (handle, return_data, NULL));
    }
}

static gpointer
receive (gpointer receiver,
         GError **error)
{
  gpointer item = NULL;

  ferry_receiver_recv (receiver, &item, error);
  return item;
}

static void
two_waits_on_one_receiver_each_get_an_item (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerryFuture *first, *second;

  use_one_worker (f);
  ferry_channel_new (2, NULL, &sender, &receiver);
  first = start_task (f->handle, receive, receiver);
  second = start_task (f->handle, receive, receiver);
  let_tasks_run (f);

  assert_true (ferry_sender_try_send (sender, f, NULL));
  assert_true (ferry_sender_try_send (sender, f, NULL));
  assert_yields (first, f);
  assert_yields (second, f);
}

static void
thread_hooks_that_come_too_late_are_reported (void **state)
{
  Fixture *f = *state;

  assert_yields (start_job (f->handle, return_data, f), f);
  harness_expect_log ("before the runtime's first job");
  ferry_runtime_set_thread_hooks (f->runtime, NULL, NULL, NULL, NULL);
}

static void
a_running_clock_cannot_be_advanced (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryFuture) sleep = ferry_sleep (f->handle, LONG_MS);

  assert_critical (ferry_runtime_advance_clock (f->runtime, LONG_MS));
  assert_yields (ferry_sleep (f->handle, 1), SUCCESS);
  assert_false (ferry_future_is_done (sleep));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_missing_function_is_refused),
    TEST_ON_BOTH (a_missing_future_is_refused),
    TEST_ON_BOTH (an_object_of_the_wrong_type_is_refused),
    TEST_ON_BOTH (an_ordinary_scope_has_no_descriptor),
    TEST (a_channel_needs_a_capacity),
    TEST (a_queue_has_no_subscribers_or_latest_value),
    TEST_ON_BOTH (a_stack_size_that_is_too_small_is_refused_or_raised),
    TEST_ON_BOTH (work_may_release_its_own_runtime),
    TEST_ON_BOTH (two_waits_on_one_receiver_each_get_an_item),
    TEST_ON_BOTH (thread_hooks_that_come_too_late_are_reported),
    TEST_ON_BOTH (a_running_clock_cannot_be_advanced),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
