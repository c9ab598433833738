/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

static void
a_result_is_taken_once (void **state)
{
  Fixture *f = *state;
  Probe probe = { 0 };
  FerryFuture *future = probe_spawn (&probe, ferry_spawn, f->handle);

  assert_yields (ferry_future_ref (future), &probe);
  assert_fails (future, FERRY_ERROR, FERRY_ERROR_TAKEN);
  assert_int_equal (probe.result_freed.count, 0);
}

static void
of_two_waiters_one_gets_the_result (void **state)
{
  Fixture *f = *state;

  for (guint round = 0; round < 100; round++)
    {
      FerryFuture *future;
      FerryPromise *promise = ferry_promise_new (f->handle, NULL, &future);
      FerryFuture *task = start_task (f->handle, await_future, ferry_future_ref (future));
      FerryFuture *job = start_job (f->handle, await_future, future);
      g_autoptr (GError) task_error = NULL;
      g_autoptr (GError) job_error = NULL;

      iterate_briefly ();
      ferry_promise_resolve (promise, f);
      assert_int_equal ((iterate_for (task, &task_error) == f) + (iterate_for (job, &job_error) == f), 1);
      assert_error (task_error != NULL ? task_error : job_error, FERRY_ERROR, FERRY_ERROR_TAKEN);
    }
}

static gpointer
fail_and_return_data (gpointer data,
                      GError **error)
{
  return_failure (NULL, error);
  return data;
}

static void
a_function_that_sets_its_error_has_failed_whatever_it_returns (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Event freed = { 0 };

      assert_fails ((*spawn) (f->handle, fail_and_return_data, &freed, NULL, event_signal), G_IO_ERROR, G_IO_ERROR_FAILED);
      iterate_until (freed.count == 1);
    }
}

static gpointer
need_error_location (gpointer data,
                     GError **error)
{
  g_assert_nonnull (error);
  g_assert_null (*error);
  return return_failure (NULL, error);
}

static gpointer
call_with_no_error_location (gpointer data,
                             GError **error)
{
  g_assert_null (ferry_block_in_place (need_error_location, NULL, NULL, NULL));
  g_assert_null (ferry_run_shielded (need_error_location, NULL, NULL));
  g_assert_null (ferry_run_unbudgeted (need_error_location, NULL, NULL));
  return SUCCESS;
}

static void
a_function_always_gets_an_error_location (void **state)
{
  Fixture *f = *state;

  for (Place place = IN_TASK; place <= IN_MAIN_LOOP; place++)
    assert_ptr_equal (run_in (place, f->handle, call_with_no_error_location, NULL, NULL), SUCCESS);
}

static void
wrappers_keep_the_inner_result_free (void **state)
{
  Fixture *f = *state;
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  Probe probe = { 0 };
  FerryFuture *future = probe_spawn (&probe, ferry_spawn, f->handle);

  future = ferry_with_cancellable (ferry_timeout (f->handle, future, LONG_MS), cancellable);
  iterate_until (ferry_future_is_done (future));
  assert_int_equal (probe.result_freed.count, 0);
  ferry_future_unref (future);
  iterate_until (probe.result_freed.count == 1);
}

static void
releasing_a_wrapper_detaches_the_work (void **state)
{
  Fixture *f = *state;
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  FerryFuture *future;
  g_autoptr (FerryPromise) promise = ferry_promise_new (f->handle, NULL, &future);

  ferry_future_unref (ferry_with_cancellable (ferry_timeout (f->handle, future, LONG_MS), cancellable));
  let_tasks_run (f);
  assert_false (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
}

static void
a_cancellable_cancels_the_future_it_wraps (void **state)
{
  Fixture *f = *state;
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *future = ferry_with_cancellable (probe_start (&probe, ferry_spawn, f->handle), cancellable);

  assert_false (ferry_future_is_done (future));
  g_cancellable_cancel (cancellable);
  assert_cancelled (future);
  iterate_until (probe.data_freed.count == 1);

  assert_cancelled (ferry_with_cancellable (ferry_sleep (f->handle, LONG_MS), cancellable));
  assert_yields (ferry_with_cancellable (resolved (f, f, NULL), NULL), f);
}

static gpointer
cancel_cancellable (gpointer cancellable,
                    GError **error)
{
  g_cancellable_cancel (cancellable);
  return SUCCESS;
}

static void
a_cancellable_may_race_with_the_result (void **state)
{
  Fixture *f = *state;

  for (guint round = 0; round < 300; round++)
    {
      GCancellable *cancellable = g_cancellable_new ();
      FerryFuture *task = ferry_spawn (f->handle, return_data, NULL, NULL, NULL);
      FerryFuture *canceller = start_job (f->handle, cancel_cancellable, cancellable);
      g_autoptr (GError) error = NULL;

      ferry_await (ferry_with_cancellable (task, cancellable), &error);
      if (error != NULL)
        check_cancelled (&error);
      assert_ptr_equal (ferry_await (canceller, NULL), SUCCESS);

      /* Nothing may keep the cancellable for good. */
      iterate_until (g_atomic_int_get (&G_OBJECT (cancellable)->ref_count) == 1);
      g_object_unref (cancellable);
    }
}

static void
a_promise_is_settled_without_waiting_for_a_taker (void **state)
{
  Fixture *f = *state;
  FerryFuture *future;

  assert_yields (resolved (f, f, NULL), f);

  ferry_promise_reject (ferry_promise_new (f->handle, NULL, &future), g_error_new_literal (G_IO_ERROR, G_IO_ERROR_BUSY, "Busy"));
  assert_true (ferry_future_is_done (future));
  assert_fails (future, G_IO_ERROR, G_IO_ERROR_BUSY);
}

static void
an_abandoned_promise_wakes_its_waiter_as_closed (void **state)
{
  Fixture *f = *state;
  FerryFuture *future, *task;
  FerryPromise *promise;

  use_one_worker (f);
  promise = ferry_promise_new (f->handle, NULL, &future);
  task = start_task (f->handle, await_future, future);
  let_tasks_run (f);
  ferry_promise_abandon (promise);
  assert_fails (task, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
a_cancelled_promise_tells_its_holder_and_waits_to_be_settled (void **state)
{
  Fixture *f = *state;
  FerryFuture *future;
  FerryPromise *promise = ferry_promise_new (f->handle, NULL, &future);
  GCancellable *cancellable = ferry_promise_get_cancellable (promise);

  assert_false (g_cancellable_is_cancelled (cancellable));
  ferry_future_cancel (future);
  assert_true (g_cancellable_is_cancelled (cancellable));
  assert_false (ferry_future_is_done (future));
  ferry_promise_resolve (promise, f);
  assert_yields (future, f);
}

static void
abandon_on_cancel (GCancellable *cancellable,
                   gpointer promise)
{
  ferry_promise_abandon (promise);
}

static void
a_promise_may_be_settled_from_its_cancellation_handler (void **state)
{
  Fixture *f = *state;
  FerryFuture *future;
  FerryPromise *promise = ferry_promise_new (f->handle, NULL, &future);

  g_cancellable_connect (ferry_promise_get_cancellable (promise), G_CALLBACK (abandon_on_cancel), promise, NULL);
  ferry_future_cancel (future);
  assert_true (ferry_future_is_done (future));
  ferry_future_unref (future);
}

static void
cancelling_leaves_a_value_that_has_arrived (void **state)
{
  Fixture *f = *state;
  FerryFuture *future = resolved (f, f, NULL);

  ferry_future_cancel (future);
  assert_yields (future, f);
}

static void
a_value_that_nobody_can_take_is_freed (void **state)
{
  Fixture *f = *state;
  Event freed = { 0 };
  FerryFuture *future;
  FerryPromise *promise = ferry_promise_new (f->handle, event_signal, &future);

  ferry_future_unref (future);
  ferry_promise_resolve (promise, &freed);
  assert_int_equal (freed.count, 1);
}

static void
reenter_ferry (gpointer handle)
{
  G_GNUC_UNUSED g_autoptr (FerryScope) scope = ferry_scope_new (handle);

  ferry_future_unref (ferry_sleep (handle, 1));
  ferry_future_unref (start_task (handle, return_data, NULL));
  ferry_future_unref (start_job (handle, return_data, NULL));
  ferry_handle_get_counter (handle, FERRY_COUNTER_QUEUED_BLOCKING_JOBS);
}

/* Any lock that was held around a destroy notify would hang this. */
static void
destroy_notifies_may_call_ferry (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
      FerryHandle *handle = ferry_scope_get_handle (scope);

      for (guint i = 0; i < 20; i++)
        {
          g_autoptr (FerryFuture) future = (*spawn) (handle, return_data, f->handle, reenter_ferry, reenter_ferry);

          if (i % 2 == 0)
            ferry_future_cancel (future);
        }

      assert_yields (ferry_scope_close (scope, 0), SUCCESS);
      assert_cancelled ((*spawn) (handle, return_data, handle, reenter_ferry, NULL));
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_result_is_taken_once),
    TEST_ON_BOTH (of_two_waiters_one_gets_the_result),
    TEST_ON_BOTH (a_function_that_sets_its_error_has_failed_whatever_it_returns),
    TEST_ON_BOTH (a_function_always_gets_an_error_location),
    TEST_ON_BOTH (wrappers_keep_the_inner_result_free),
    TEST_ON_BOTH (releasing_a_wrapper_detaches_the_work),
    TEST_ON_BOTH (a_cancellable_cancels_the_future_it_wraps),
    TEST_ON_BOTH (a_cancellable_may_race_with_the_result),
    TEST_ON_BOTH (a_promise_is_settled_without_waiting_for_a_taker),
    TEST_ON_BOTH (an_abandoned_promise_wakes_its_waiter_as_closed),
    TEST_ON_BOTH (a_cancelled_promise_tells_its_holder_and_waits_to_be_settled),
    TEST_ON_BOTH (a_promise_may_be_settled_from_its_cancellation_handler),
    TEST_ON_BOTH (cancelling_leaves_a_value_that_has_arrived),
    TEST_ON_BOTH (a_value_that_nobody_can_take_is_freed),
    TEST_ON_BOTH (destroy_notifies_may_call_ferry),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
