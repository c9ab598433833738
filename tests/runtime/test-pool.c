/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#include <fcntl.h>
#include <glib-unix.h>

static gpointer
join_a_job (gpointer probe,
            GError **error)
{
  return ferry_await (probe_spawn (probe, ferry_spawn_blocking, NULL), error);
}

static void
a_job_has_its_own_thread_and_suspends_only_its_joiner (void **state)
{
  Fixture *f = *state;
  Probe job = { PROBE_BLOCKS }, task = { 0 };
  FerryFuture *joiner;

  use_one_worker (f);
  joiner = start_task (f->handle, join_a_job, &job);
  iterate_until (job.started.count == 1);
  assert_yields (probe_spawn (&task, ferry_spawn, f->handle), &task);
  assert_false (pthread_equal (job.started_on, task.started_on));
  assert_false (is_this_thread (job.started_on));
  probe_finish (&job, joiner);
}

static void
threads_start_on_demand_and_idle_ones_are_reused (void **state)
{
  Fixture *f = *state;

  assert_int_equal (counter (f, BLOCKING_THREADS), 0);
  for (guint i = 0; i < 20; i++)
    {
      assert_yields (start_job (f->handle, return_data, f), f);
      iterate_until (counter (f, IDLE_BLOCKING_THREADS) == 1);
      assert_int_equal (counter (f, BLOCKING_THREADS), 1);
    }
}

static void
start_gated_jobs (Fixture *f,
                  Gate *gate,
                  guint n_jobs)
{
  for (guint i = 0; i < n_jobs; i++)
    ferry_future_unref (start_job (f->handle, pass_gate, gate));
}

static void
open_gate_and_rest (Fixture *f,
                    Gate *gate)
{
  event_signal (&gate->open);
  iterate_until (counter (f, QUEUED_BLOCKING_JOBS) == 0 &&
                 counter (f, IDLE_BLOCKING_THREADS) == counter (f, BLOCKING_THREADS));
}

static void
the_default_cap_is_512_besides_the_workers (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };

  let_tasks_run (f);
  start_gated_jobs (f, &gate, 520);
  iterate_until (gate.entered.count == 512);
  assert_int_equal (counter (f, BLOCKING_THREADS), 512);
  assert_int_equal (counter (f, QUEUED_BLOCKING_JOBS), 8);
  open_gate_and_rest (f, &gate);
  assert_int_equal (gate.entered.count, 520);
}

static void
a_count_of_zero_is_refused (void **state)
{
  const char *const counts[] = { "workers", "max-blocking-threads", "max-compute-threads" };

  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    {
      g_autoptr (GError) error = NULL;

      assert_null (ferry_runtime_new (&error, counts[i], 0, NULL));
      assert_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT);
      assert_contains (error->message, counts[i]);
    }
}

static gpointer
take_a_number (gpointer next,
               GError **error)
{
  return GUINT_TO_POINTER ((*(guint *) next)++);
}

static void
at_the_cap_jobs_queue_in_order (void **state)
{
  Fixture *f = *state;
  Probe first = { PROBE_BLOCKS };
  FerryFuture *blocker, *jobs[2000];
  guint next = 0;

  fixture_configure (f, "max-blocking-threads", 1);
  blocker = probe_start (&first, ferry_spawn_blocking, f->handle);
  for (guint i = 0; i < G_N_ELEMENTS (jobs); i++)
    jobs[i] = start_job (f->handle, take_a_number, &next);
  assert_int_equal (counter (f, QUEUED_BLOCKING_JOBS), G_N_ELEMENTS (jobs));

  probe_finish (&first, blocker);
  for (guint i = 0; i < G_N_ELEMENTS (jobs); i++)
    assert_yields (jobs[i], GUINT_TO_POINTER (i));
}

static void
idle_threads_retire_and_the_pool_grows_again (void **state)
{
  Fixture *f = *state;
  guint keep_alive_ms;

  g_object_get (f->runtime, "keep-alive-ms", &keep_alive_ms, NULL);
  assert_int_equal (keep_alive_ms, 10000);

  fixture_configure (f, "keep-alive-ms", 5);
  for (guint round = 0; round < 3; round++)
    {
      Gate gate = { 0 };

      start_gated_jobs (f, &gate, 4);
      event_wait (&gate.entered, 4);
      assert_int_equal (counter (f, BLOCKING_THREADS), 4);
      event_signal (&gate.open);
      iterate_until (counter (f, BLOCKING_THREADS) == 0);
    }
}

static void
a_running_job_is_not_interrupted_and_a_queued_one_never_starts (void **state)
{
  Fixture *f = *state;
  Probe running = { PROBE_BLOCKS }, queued = { 0 };
  FerryFuture *first, *second;

  fixture_configure (f, "max-blocking-threads", 1);
  first = probe_start (&running, ferry_spawn_blocking, f->handle);
  second = probe_spawn (&queued, ferry_spawn_blocking, f->handle);

  ferry_future_cancel (first);
  ferry_future_cancel (second);
  assert_int_equal (queued.data_freed.count, 1);
  assert_int_equal (counter (f, QUEUED_BLOCKING_JOBS), 0);
  assert_cancelled (second);
  assert_false (ferry_future_is_done (first));

  probe_finish (&running, first);
  assert_yields (start_job (f->handle, return_data, f), f);
  assert_int_equal (queued.started.count, 0);
}

static FerryFuture *
hang_up_on_a_wait (const int *ends)
{
  FerryFuture *wait = ferry_wait_fd (NULL, ends[0], G_IO_IN);

  g_assert_false (ferry_future_is_done (wait));
  close (ends[1]);
  return wait;
}

static gpointer
use_the_runtime (gpointer handle,
                 GError **error)
{
  int ends[2];

  g_assert_true (g_unix_open_pipe (ends, FD_CLOEXEC, NULL));
  g_assert_true (ferry_handle_get_current () == handle);
  g_assert_true (ferry_block_on (NULL, hang_up_on_a_wait (ends), error) == GINT_TO_POINTER (G_IO_HUP));
  close (ends[0]);
  g_assert_nonnull (ferry_block_on (NULL, start_task (NULL, return_data, SUCCESS), error));
  g_assert_nonnull (ferry_block_on (NULL, start_job (NULL, return_data, SUCCESS), error));
  return ferry_block_on (NULL, ferry_sleep (NULL, 1), error);
}

static void
a_job_can_use_its_runtime (void **state)
{
  Fixture *f = *state;

  assert_yields (start_job (f->handle, use_the_runtime, f->handle), SUCCESS);
}

static void
no_job_is_stranded_below_the_cap (void **state)
{
  Fixture *f = *state;

  /* The short keep-alive sets retiring threads against new jobs. */
  fixture_configure (f, "max-blocking-threads", 4, "keep-alive-ms", 1);
  for (guint round = 0; round < 300; round++)
    {
      Gate gate = { 0 };
      FerryFuture *jobs[4];

      for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++)
        jobs[i] = start_job (f->handle, pass_gate, &gate);
      event_wait (&gate.entered, G_N_ELEMENTS (jobs));
      event_signal (&gate.open);
      for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++)
        assert_ptr_equal (ferry_await (jobs[i], NULL), &gate);

      if (round % 3 == 0)
        ferry_await (ferry_sleep (f->handle, 1), NULL);
    }
}

typedef struct
{
  Event started;
  Event stopped;
  Event freed;
} Hooks;

static _Thread_local guint hook_calls;

static void
on_thread_start (gpointer data)
{
  g_assert_cmpuint (hook_calls++, ==, 0);
  event_signal (&((Hooks *) data)->started);
}

static void
on_thread_stop (gpointer data)
{
  g_assert_cmpuint (hook_calls++, ==, 1);
  event_signal (&((Hooks *) data)->stopped);
}

static void
free_hooks (gpointer data)
{
  event_signal (&((Hooks *) data)->freed);
}

static void
thread_hooks_run_once_on_each_thread (void **state)
{
  Fixture *f = *state;
  Hooks hooks = { 0 };
  Gate gate = { 0 };

  ferry_runtime_set_thread_hooks (f->runtime, on_thread_start, on_thread_stop, &hooks, free_hooks);

  /* Workers have no hooks; the threads of both pools do. */
  let_tasks_run (f);
  start_gated_jobs (f, &gate, 2);
  ferry_future_unref (ferry_spawn_compute (f->handle, pass_gate, &gate, NULL, NULL));
  event_wait (&gate.entered, 3);
  assert_int_equal (hooks.started.count, 3);
  assert_int_equal (hooks.stopped.count, 0);
  event_signal (&gate.open);

  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  assert_int_equal (hooks.stopped.count, 3);
  fixture_replace_runtime (f, ferry_runtime_new (NULL, NULL));
  assert_int_equal (hooks.freed.count, 1);
}

static void
the_counts_are_exact_at_rest (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };

  fixture_configure (f, "max-blocking-threads", 3);
  start_gated_jobs (f, &gate, 5);
  event_wait (&gate.entered, 3);
  assert_int_equal (counter (f, BLOCKING_THREADS), 3);
  assert_int_equal (counter (f, IDLE_BLOCKING_THREADS), 0);
  assert_int_equal (counter (f, QUEUED_BLOCKING_JOBS), 2);

  open_gate_and_rest (f, &gate);
  assert_int_equal (counter (f, BLOCKING_THREADS), 3);
  assert_int_equal (gate.entered.count, 5);
}

static gpointer
get_thread_name (gpointer data,
                 GError **error)
{
  char name[16];

  g_assert_cmpint (pthread_getname_np (pthread_self (), name, sizeof name), ==, 0);
  return g_strdup (name);
}

static void
pool_threads_take_the_name_given (void **state)
{
  Fixture *f = *state;
  g_autofree char *short_name = NULL;
  g_autofree char *long_name = NULL;

  fixture_configure (f, "thread-name", "indexer");
  short_name = run_in (IN_JOB, f->handle, get_thread_name, NULL, NULL);
  assert_string_equal (short_name, "indexer");

  fixture_configure (f, "thread-name", "a-name-too-long-for-linux");
  long_name = run_in (IN_JOB, f->handle, get_thread_name, NULL, NULL);
  assert_string_equal (long_name, "a-name-too-long");
}

static void
a_flood_of_computation_neither_adds_threads_nor_holds_up_jobs (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };
  FerryFuture *flood[100];

  fixture_configure (f, "max-compute-threads", 2, "max-blocking-threads", 1);
  for (gsize i = 0; i < G_N_ELEMENTS (flood); i++)
    flood[i] = ferry_spawn_compute (f->handle, pass_gate, &gate, NULL, NULL);
  event_wait (&gate.entered, 2);

  assert_yields (start_job (f->handle, return_data, f), f);
  assert_int_equal (counter (f, COMPUTE_THREADS), 2);
  assert_int_equal (counter (f, QUEUED_COMPUTE_JOBS), 98);

  event_signal (&gate.open);
  for (gsize i = 0; i < G_N_ELEMENTS (flood); i++)
    assert_yields (flood[i], &gate);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_job_has_its_own_thread_and_suspends_only_its_joiner),
    TEST_ON_BOTH (threads_start_on_demand_and_idle_ones_are_reused),
    TEST_ON_BOTH (the_default_cap_is_512_besides_the_workers),
    TEST (a_count_of_zero_is_refused),
    TEST_ON_BOTH (at_the_cap_jobs_queue_in_order),
    TEST_ON_BOTH (idle_threads_retire_and_the_pool_grows_again),
    TEST_ON_BOTH (a_running_job_is_not_interrupted_and_a_queued_one_never_starts),
    TEST_ON_BOTH (a_job_can_use_its_runtime),
    TEST_ON_BOTH (no_job_is_stranded_below_the_cap),
    TEST_ON_BOTH (thread_hooks_run_once_on_each_thread),
    TEST_ON_BOTH (the_counts_are_exact_at_rest),
    TEST_ON_BOTH (pool_threads_take_the_name_given),
    TEST_ON_BOTH (a_flood_of_computation_neither_adds_threads_nor_holds_up_jobs),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
