/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

static gpointer
cancel_future (gpointer future,
               GError **error)
{
  ferry_future_cancel (future);
  return SUCCESS;
}

static void
any_thread_may_cancel_any_number_of_times (void **state)
{
  Fixture *f = *state;

  for (Place place = IN_TASK; place <= IN_MAIN_LOOP; place++)
    {
      Probe probe = { PROBE_SLEEPS };
      g_autoptr (FerryFuture) future = probe_start (&probe, ferry_spawn, f->handle);

      run_in (place, f->handle, cancel_future, future, NULL);
      run_in (place, f->handle, cancel_future, future, NULL);
      assert_cancelled (ferry_future_ref (future));
      ferry_future_cancel (future);
      assert_int_equal (probe.returned.count, 1);
      assert_int_equal (probe.data_freed.count, 1);
    }
}

static void
cancelling_does_not_wait_and_a_running_task_keeps_its_outcome (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *future = probe_start (&probe, ferry_spawn, f->handle);

  ferry_future_cancel (future);
  assert_false (ferry_future_is_done (future));
  probe_finish (&probe, future);
}

static void
cancelling_ends_a_long_sleep_though_the_future_is_released (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { PROBE_SLEEPS };
      FerryFuture *future = probe_start (&probe, *spawn, f->handle);

      iterate_until (counter (f, TIMERS) == 1);
      ferry_future_cancel (future);
      ferry_future_unref (future);
      iterate_until (probe.data_freed.count == 1);
      assert_true (pthread_equal (probe.started_on, probe.returned_on));
      assert_true (pthread_equal (probe.started_on, probe.data_freed_on));
      iterate_until (counter (f, TIMERS) == 0);
    }
}

static gpointer
cancel_a_neighbour (gpointer data,
                    GError **error)
{
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *future = probe_spawn (&probe, ferry_spawn, NULL);

  await_event (&probe.started, error);
  ferry_future_cancel (future);
  g_assert_cmpuint (probe.returned.count, ==, 0);
  return ferry_await (future, error);
}

static void
cleanup_does_not_run_inside_the_cancel_call (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  assert_cancelled (start_task (f->handle, cancel_a_neighbour, NULL));
}

static void
a_task_cancelled_before_it_starts_ends_with_no_free_worker (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };
  Probe probe = { 0 };
  FerryFuture *future;

  hold_tasks (f, &gate);
  future = probe_spawn (&probe, ferry_spawn, f->handle);
  ferry_future_cancel (future);
  assert_true (ferry_future_is_done (future));
  assert_int_equal (probe.data_freed.count, 1);
  assert_cancelled (future);

  event_signal (&gate.open);
  let_tasks_run (f);
  assert_int_equal (probe.started.count, 0);
  assert_int_equal (probe.data_freed.count, 1);
}

/* Starts @func, cancels it once it has signalled the event that it is given, and expects success. */
static void
run_cancelled (Fixture *f,
               FerryFunc func)
{
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Event started = { 0 };
      FerryFuture *future = (*spawn) (f->handle, func, &started, NULL, NULL);

      iterate_until (started.count > 0);
      ferry_future_cancel (future);
      assert_yields (future, SUCCESS);
    }
}

static gpointer
try_every_wait (gpointer started,
                GError **error)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  GError *failure = NULL;
  gpointer item = NULL;

  ferry_channel_new (4, NULL, &sender, &receiver);
  g_assert_true (ferry_sender_try_send (sender, SUCCESS, NULL));

  g_assert_null (sleep_until_cancelled (started, &failure));
  check_cancelled (&failure);
  g_assert_null (ferry_await (ferry_sleep (NULL, LONG_MS), &failure));
  check_cancelled (&failure);
  g_assert_false (ferry_yield (&failure));
  check_cancelled (&failure);
  g_assert_false (ferry_spend_budget (&failure));
  check_cancelled (&failure);
  g_assert_false (ferry_sender_send (sender, SUCCESS, &failure));
  check_cancelled (&failure);
  g_assert_null (ferry_sender_reserve (sender, &failure));
  check_cancelled (&failure);
  g_assert_false (ferry_receiver_recv (receiver, &item, &failure));
  check_cancelled (&failure);

  /* None of them changed the channel. */
  g_assert_true (ferry_receiver_try_recv (receiver, &item, NULL));
  g_assert_false (ferry_receiver_try_recv (receiver, &item, NULL));
  return SUCCESS;
}

static void
every_later_wait_fails_and_the_real_outcome_is_reported (void **state)
{
  Fixture *f = *state;

  run_cancelled (f, try_every_wait);
}

static gpointer
await_a_ready_result (gpointer started,
                      GError **error)
{
  Event freed = { 0 };
  GError *failure = NULL;
  FerryFuture *ready;

  ferry_promise_resolve (ferry_promise_new (NULL, event_signal, &ready), &freed);
  sleep_until_cancelled (started, NULL);

  g_assert_null (ferry_await (ready, &failure));
  check_cancelled (&failure);
  g_assert_cmpuint (freed.count, ==, 1);
  return SUCCESS;
}

static void
a_cancelled_await_frees_a_result_that_had_arrived (void **state)
{
  Fixture *f = *state;

  run_cancelled (f, await_a_ready_result);
}

static gpointer
watch_the_cancellable (gpointer started,
                       GError **error)
{
  GCancellable *cancellable = ferry_get_cancellable ();

  g_assert_false (g_cancellable_is_cancelled (cancellable));
  sleep_until_cancelled (started, NULL);
  g_assert_true (ferry_get_cancellable () == cancellable);
  while (!g_cancellable_is_cancelled (cancellable))
    g_thread_yield ();

  return SUCCESS;
}

static gpointer
ask_late_for_the_cancellable (gpointer started,
                              GError **error)
{
  sleep_until_cancelled (started, NULL);
  return GINT_TO_POINTER (g_cancellable_is_cancelled (ferry_get_cancellable ()));
}

static void
work_sees_its_cancellation_in_a_cancellable (void **state)
{
  Fixture *f = *state;

  run_cancelled (f, watch_the_cancellable);
  run_cancelled (f, ask_late_for_the_cancellable);
  assert_null (ferry_get_cancellable ());
}

static gpointer
clean_up (gpointer data,
          GError **error)
{
  g_assert_true (ferry_yield (error));
  g_assert_nonnull (ferry_await (ferry_sleep (NULL, 1), error));
  g_assert_nonnull (ferry_block_in_place (return_data, SUCCESS, NULL, error));
  g_assert_nonnull (ferry_await (start_job (NULL, return_data, SUCCESS), error));
  return ferry_await (start_task (NULL, return_data, SUCCESS), error);
}

static gpointer
clean_up_under_a_shield (gpointer started,
                         GError **error)
{
  gpointer result;

  sleep_until_cancelled (started, NULL);
  result = ferry_run_shielded (clean_up, NULL, error);
  g_assert_false (ferry_yield (NULL));
  return result;
}

static void
a_shield_lets_cancelled_work_wait (void **state)
{
  Fixture *f = *state;

  run_cancelled (f, clean_up_under_a_shield);
}

static void
a_shield_lets_work_start_in_its_own_closing_scope (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
      Event started = { 0 };
      FerryFuture *future = (*spawn) (ferry_scope_get_handle (scope), clean_up_under_a_shield, &started, NULL, NULL);

      iterate_until (started.count > 0);
      assert_yields (ferry_scope_close (scope, 0), SUCCESS);
      assert_yields (future, SUCCESS);
    }
}

typedef struct
{
  Probe end;
  guint length;
} Chain;

static gpointer
extend_chain (gpointer data,
              GError **error)
{
  Chain *chain = data;
  guint left = chain->length--;

  if (left == 0)
    return ferry_await (probe_spawn (&chain->end, ferry_spawn, NULL), error);

  return ferry_await (ferry_timeout (NULL, all_spawns[left % 3](NULL, extend_chain, chain, NULL, NULL), LONG_MS), error);
}

static void
a_cancelled_wait_cancels_its_future_down_a_chain (void **state)
{
  Fixture *f = *state;
  Chain chain = { { PROBE_SLEEPS }, 9 };
  FerryFuture *future = start_task (f->handle, extend_chain, &chain);

  iterate_until (chain.end.started.count == 1);
  ferry_future_cancel (future);
  assert_cancelled (future);
  iterate_until (chain.end.data_freed.count == 1);
}

static gpointer
spawn_and_sleep (gpointer probe,
                 GError **error)
{
  ferry_future_unref (probe_spawn (probe, ferry_spawn, NULL));
  return sleep_until_cancelled (NULL, error);
}

static void
cancelling_work_leaves_what_it_spawned_and_released (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_SLEEPS };
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  FerryFuture *parent = start_task (handle, spawn_and_sleep, &probe);

  iterate_until (probe.started.count == 1);
  ferry_future_cancel (parent);
  assert_cancelled (parent);
  let_tasks_run (f);
  assert_int_equal (probe.returned.count, 0);
  assert_yields (ferry_scope_close (scope, 0), SUCCESS);
  assert_int_equal (probe.returned.count, 1);
}

static void
cancellation_may_race_with_the_start_and_the_end (void **state)
{
  Fixture *f = *state;

  for (guint round = 0; round < 2000; round++)
    {
      Probe probe = { round % 8 < 4 ? PROBE_RETURNS : PROBE_SLEEPS };
      FerryFuture *future = probe_spawn (&probe, all_spawns[round % 4], f->handle);
      gpointer result;

      for (guint i = 0; i < round % 5; i++)
        g_main_context_iteration (NULL, FALSE);
      ferry_future_cancel (future);
      result = iterate_for (future, NULL);

      assert_int_equal (probe.data_freed.count, 1);
      assert_int_equal (probe.started.count, probe.returned.count);
      assert_int_equal (result != NULL, probe.mode == PROBE_RETURNS && probe.started.count == 1);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (any_thread_may_cancel_any_number_of_times),
    TEST_ON_MULTI_THREAD (cancelling_does_not_wait_and_a_running_task_keeps_its_outcome),
    TEST_ON_BOTH (cancelling_ends_a_long_sleep_though_the_future_is_released),
    TEST_ON_BOTH (cleanup_does_not_run_inside_the_cancel_call),
    TEST_ON_BOTH (a_task_cancelled_before_it_starts_ends_with_no_free_worker),
    TEST_ON_BOTH (every_later_wait_fails_and_the_real_outcome_is_reported),
    TEST_ON_BOTH (a_cancelled_await_frees_a_result_that_had_arrived),
    TEST_ON_BOTH (work_sees_its_cancellation_in_a_cancellable),
    TEST_ON_BOTH (a_shield_lets_cancelled_work_wait),
    TEST_ON_BOTH (a_shield_lets_work_start_in_its_own_closing_scope),
    TEST_ON_BOTH (a_cancelled_wait_cancels_its_future_down_a_chain),
    TEST_ON_BOTH (cancelling_work_leaves_what_it_spawned_and_released),
    TEST_ON_BOTH (cancellation_may_race_with_the_start_and_the_end),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
