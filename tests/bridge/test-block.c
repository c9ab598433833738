/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

static void
block_on_gives_the_outcome_and_other_tasks_outlive_it (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;
  Event go = { 0 };
  FerryFuture *other = start_task (f->handle, await_event, &go);

  assert_ptr_equal (ferry_block_on (f->handle, start_task (f->handle, return_data, f), NULL), f);
  assert_null (ferry_block_on (f->handle, start_job (f->handle, return_failure, NULL), &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_FAILED);

  event_signal (&go);
  assert_yields (other, &go);
}

static gpointer
block_on_a_new_runtime (gpointer data,
                        GError **error)
{
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (error, "current-thread", GPOINTER_TO_INT (data), NULL);
  FerryHandle *handle = ferry_runtime_get_handle (runtime);

  return ferry_block_on (handle, ferry_sleep (handle, LONG_MS), error);
}

static void
a_task_may_make_a_runtime_but_not_block_on_it (void **state)
{
  Fixture *f = *state;

  for (int current_thread = 0; current_thread < 2; current_thread++)
    assert_fails (start_task (f->handle, block_on_a_new_runtime, GINT_TO_POINTER (current_thread)), FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
}

static gpointer
block_through_a_job (gpointer future,
                     GError **error)
{
  GError *failure = NULL;

  g_assert_null (ferry_block_on (NULL, ferry_sleep (NULL, LONG_MS), &failure));
  g_assert_nonnull (strstr (failure->message, "ferry_spawn_blocking()"));
  check_refused (&failure);
  return ferry_await (start_job (NULL, block_on_future, future), error);
}

static void
a_refusal_in_a_task_names_a_fix_that_works (void **state)
{
  Fixture *f = *state;

  assert_yields (start_task (f->handle, block_through_a_job, ferry_sleep (f->handle, 1)), SUCCESS);
}

static void
a_refused_wait_cancels_its_future (void **state)
{
  Fixture *f = *state;
  const Place places[] = { IN_TASK, IN_MAIN_LOOP };

  for (gsize i = 0; i < G_N_ELEMENTS (places); i++)
    {
      g_autoptr (FerryFuture) sleep = ferry_sleep (f->handle, LONG_MS);

      assert_null (run_in (places[i], f->handle, block_on_future, ferry_future_ref (sleep), NULL));
      assert_cancelled (g_steal_pointer (&sleep));
    }
}

typedef struct
{
  FerryHandle *handle;
  Event done;
} Crowd;

static gpointer
block_many_times (gpointer data)
{
  Crowd *crowd = data;

  for (guint i = 1; i <= 200; i++)
    g_assert_true (ferry_block_on (crowd->handle, start_task (crowd->handle, return_data, GUINT_TO_POINTER (i)), NULL) == GUINT_TO_POINTER (i));

  event_signal (&crowd->done);
  return NULL;
}

static void
several_threads_may_block_at_once (void **state)
{
  Fixture *f = *state;
  Crowd crowd = { f->handle };
  pthread_t threads[6];

  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    assert_int_equal (pthread_create (&threads[i], NULL, block_many_times, &crowd), 0);

  block_many_times (&crowd);
  iterate_until (crowd.done.count == G_N_ELEMENTS (threads) + 1);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    pthread_join (threads[i], NULL);
}

static gpointer
block_on_a_task_briefly (gpointer gate,
                         GError **error)
{
  ferry_block_on_timeout (NULL, start_task (NULL, return_data, SUCCESS), 20, error);
  return signal_event (gate, error);
}

static void
another_thread_does_not_drive_the_runtime (void **state)
{
  Fixture *f = *state;
  Event returned = { 0 };
  FerryFuture *job = start_job (f->handle, block_on_a_task_briefly, &returned);

  event_wait (&returned, 1);
  assert_fails (job, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
}

static void
a_timed_out_block_cancels_the_work_and_does_not_wait_for_it (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;
  Probe task = { PROBE_SLEEPS }, job = { PROBE_BLOCKS };
  FerryFuture *future = probe_start (&task, ferry_spawn, f->handle);
  gint64 start = g_get_monotonic_time ();

  assert_null (ferry_block_on_timeout (f->handle, future, 5, &error));
  assert_true (g_get_monotonic_time () - start >= 5 * 1000);
  check_error (&error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  iterate_until (task.data_freed.count == 1);

  assert_null (ferry_block_on_timeout (f->handle, probe_start (&job, ferry_spawn_blocking, f->handle), 0, &error));
  check_error (&error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  event_signal (&job.released);
  iterate_until (job.result_freed.count == 1);
}

static gpointer
close_scope_soon (gpointer scope,
                  GError **error)
{
  ferry_await (ferry_sleep (NULL, 2), error);
  ferry_future_unref (ferry_scope_close (scope, 0));
  return SUCCESS;
}

static void
closing_the_scope_of_the_handle_ends_a_block (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryFuture *closer = start_task (f->handle, close_scope_soon, scope);

  /* The second time round, the scope is closed already. */
  for (guint round = 0; round < 2; round++)
    {
      g_autoptr (GError) error = NULL;
      FerryFuture *sleep = ferry_sleep (f->handle, LONG_MS);

      assert_null (ferry_block_on (ferry_scope_get_handle (scope), ferry_future_ref (sleep), &error));
      check_cancelled (&error);
      assert_cancelled (sleep);
    }

  assert_yields (closer, SUCCESS);
}

static gpointer
lend_the_probe (gpointer probe,
                GError **error)
{
  return ferry_block_in_place (probe_run, probe, probe_free_result, error);
}

static void
workers_go_on_while_their_tasks_block_in_place (void **state)
{
  Fixture *f = *state;
  Probe probes[6];
  FerryFuture *tasks[G_N_ELEMENTS (probes)];

  for (gsize i = 0; i < G_N_ELEMENTS (probes); i++)
    {
      probes[i] = (Probe){ PROBE_BLOCKS };
      tasks[i] = (i % 3 == 0 ? start_local : start_task) (f->handle, lend_the_probe, &probes[i]);
      iterate_until (probes[i].started.count == 1);
    }

  assert_yields (start_task (f->handle, return_data, f), f);
  assert_yields (start_local (f->handle, return_data, f), f);
  for (gsize i = 0; i < G_N_ELEMENTS (probes); i++)
    probe_finish (&probes[i], tasks[i]);
}

static gpointer
block_inside (gpointer scope,
              GError **error)
{
  g_assert_true (ferry_handle_get_current () == scope);
  return ferry_block_on (NULL, start_task (NULL, return_data, SUCCESS), error);
}

static gpointer
block_inside_and_outside (gpointer scope,
                          GError **error)
{
  GError *failure = NULL;

  g_assert_null (ferry_block_in_place (return_failure, NULL, NULL, &failure));
  check_error (&failure, G_IO_ERROR, G_IO_ERROR_FAILED);
  g_assert_nonnull (ferry_block_in_place (block_inside, scope, NULL, error));
  return ferry_block_on (NULL, ferry_sleep (NULL, LONG_MS), error);
}

static void
block_on_is_allowed_inside_block_in_place_and_not_after (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);

  assert_fails (start_task (handle, block_inside_and_outside, handle), FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
}

static void
a_cancelled_task_waits_for_its_function_and_frees_the_result (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *task;

  use_one_worker (f);
  task = start_task (f->handle, lend_the_probe, &probe);
  iterate_until (probe.started.count == 1);
  ferry_future_cancel (task);
  let_tasks_run (f);
  assert_false (ferry_future_is_done (task));

  event_signal (&probe.released);
  assert_cancelled (task);
  iterate_until (probe.result_freed.count == 1);
}

static void
the_function_shares_its_tasks_cancellation (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *task = start_task (f->handle, lend_the_probe, &probe);

  iterate_until (probe.started.count == 1);
  ferry_future_cancel (task);
  assert_cancelled (task);
  assert_int_equal (probe.returned.count, 1);
}

static void
a_function_still_queued_when_its_task_is_cancelled_never_starts (void **state)
{
  Fixture *f = *state;
  Probe running = { PROBE_BLOCKS }, queued = { 0 };
  FerryFuture *job, *task;

  fixture_configure (f, "max-blocking-threads", 1);
  job = probe_start (&running, ferry_spawn_blocking, f->handle);
  task = start_task (f->handle, lend_the_probe, &queued);
  iterate_until (counter (f, QUEUED_BLOCKING_JOBS) == 1);

  ferry_future_cancel (task);
  assert_cancelled (task);
  probe_finish (&running, job);
  assert_int_equal (queued.started.count, 0);
}

static void
shutdown_treats_the_function_as_a_running_job (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *task = start_task (f->handle, lend_the_probe, &probe);

  iterate_until (probe.started.count == 1);
  assert_false (ferry_runtime_shutdown (f->runtime, 5, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);

  event_signal (&probe.released);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  assert_cancelled (task);
}

#define NESTING 20

/* Each level is a task that lends a function, which blocks on the next task. All borrow @depth. */
static gpointer lend_a_level (gpointer depth, GError **error);

static gpointer
block_on_a_level (gpointer depth,
                  GError **error)
{
  if (++*(guint *) depth == NESTING)
    return depth;

  return ferry_block_on (NULL, start_task (NULL, lend_a_level, depth), error);
}

static gpointer
lend_a_level (gpointer depth,
              GError **error)
{
  return ferry_block_in_place (block_on_a_level, depth, NULL, error);
}

static void
block_in_place_and_block_on_nest_from_a_local_task_too (void **state)
{
  Fixture *f = *state;
  guint depth = 0;

  assert_yields (start_local (f->handle, lend_a_level, &depth), &depth);
  assert_int_equal (depth, NESTING);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (block_on_gives_the_outcome_and_other_tasks_outlive_it),
    TEST_ON_BOTH (a_task_may_make_a_runtime_but_not_block_on_it),
    TEST_ON_BOTH (a_refusal_in_a_task_names_a_fix_that_works),
    TEST_ON_BOTH (a_refused_wait_cancels_its_future),
    TEST_ON_BOTH (several_threads_may_block_at_once),
    TEST_ON_CURRENT_THREAD (another_thread_does_not_drive_the_runtime),
    TEST_ON_BOTH (a_timed_out_block_cancels_the_work_and_does_not_wait_for_it),
    TEST_ON_BOTH (closing_the_scope_of_the_handle_ends_a_block),
    TEST_ON_BOTH (workers_go_on_while_their_tasks_block_in_place),
    TEST_ON_BOTH (block_on_is_allowed_inside_block_in_place_and_not_after),
    TEST_ON_BOTH (a_cancelled_task_waits_for_its_function_and_frees_the_result),
    TEST_ON_BOTH (the_function_shares_its_tasks_cancellation),
    TEST_ON_BOTH (a_function_still_queued_when_its_task_is_cancelled_never_starts),
    TEST_ON_BOTH (shutdown_treats_the_function_as_a_running_job),
    TEST_ON_BOTH (block_in_place_and_block_on_nest_from_a_local_task_too),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
