/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#include <fenv.h>
#include <sched.h>

static gpointer
spawn_and_look (gpointer data,
                GError **error)
{
  Probe probe = { 0 };
  FerryFuture *future = probe_spawn (&probe, ferry_spawn, NULL);

  g_assert_cmpuint (probe.started.count, ==, 0);
  return GINT_TO_POINTER (ferry_await (future, error) == &probe);
}

static void
spawn_does_not_run_the_function_inside_the_call (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  assert_yields (start_task (f->handle, spawn_and_look, NULL), SUCCESS);
}

static void
detached_work_runs_and_is_freed_once (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { 0 };

      ferry_future_unref (probe_spawn (&probe, *spawn, f->handle));
      iterate_until (probe.result_freed.count > 0);
      assert_int_equal (probe.started.count, 1);
      assert_int_equal (probe.data_freed.count, 1);
      assert_int_equal (probe.result_freed.count, 1);
    }
}

static void
data_is_freed_before_the_future_is_done (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { 0 };

      assert_yields (probe_spawn (&probe, *spawn, f->handle), &probe);
      assert_int_equal (probe.data_freed.count, 1);
      assert_int_equal (probe.result_freed.count, 0);
    }
}

static void
value_failure_and_cancellation_are_told_apart (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { PROBE_SLEEPS };
      FerryFuture *bystander = probe_start (&probe, ferry_spawn, f->handle);

      assert_fails ((*spawn) (f->handle, return_failure, NULL, NULL, NULL), G_IO_ERROR, G_IO_ERROR_FAILED);
      assert_yields ((*spawn) (f->handle, return_data, f, NULL, NULL), f);
      assert_yields ((*spawn) (f->handle, return_data, NULL, NULL, NULL), NULL);

      assert_false (ferry_future_is_done (bystander));
      ferry_future_cancel (bystander);
      assert_cancelled (bystander);
    }
}

static gpointer
spawn_into (gpointer handle,
            GError **error)
{
  return ferry_await (start_task (handle, return_data, handle), error);
}

static void
any_thread_can_spawn_into_an_idle_runtime (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryRuntime) other = ferry_runtime_new (NULL, "workers", 1, NULL);
  const Place places[] = { IN_THREAD, IN_TASK, IN_JOB };

  for (gsize i = 0; i < G_N_ELEMENTS (places); i++)
    {
      let_tasks_run (f);
      if (!f->current_thread)
        iterate_until (counter (f, IDLE_WORKERS) == counter (f, WORKERS));
      assert_ptr_equal (run_in (places[i], ferry_runtime_get_handle (other), spawn_into, f->handle, NULL), f->handle);
    }

  assert_true (ferry_runtime_shutdown (other, FERRY_FOREVER, NULL));
}

static gpointer
resolve_promise (gpointer promise,
                 GError **error)
{
  ferry_promise_resolve (promise, SUCCESS);
  return NULL;
}

static void
a_task_of_another_runtime_can_wake_a_task (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryRuntime) other = ferry_runtime_new (NULL, "workers", 1, NULL);
  FerryFuture *promised, *task;
  FerryPromise *promise;

  use_one_worker (f);
  promise = ferry_promise_new (f->handle, NULL, &promised);
  task = start_task (f->handle, await_future, promised);
  let_tasks_run (f);

  ferry_future_unref (start_task (ferry_runtime_get_handle (other), resolve_promise, promise));
  assert_ptr_equal (ferry_block_on (f->handle, task, NULL), SUCCESS);
  assert_true (ferry_runtime_shutdown (other, FERRY_FOREVER, NULL));
}

static void
tasks_run_on_the_runtimes_own_thread_when_it_is_driven (void **state)
{
  Fixture *f = *state;
  Probe by_block_on = { 0 }, by_context = { 0 };
  FerryFuture *future = probe_spawn (&by_block_on, ferry_spawn, f->handle);

  assert_int_equal (by_block_on.started.count, 0);
  assert_ptr_equal (ferry_block_on (f->handle, future, NULL), &by_block_on);
  assert_true (is_this_thread (by_block_on.started_on));

  future = probe_spawn (&by_context, ferry_spawn, f->handle);
  while (!ferry_future_is_done (future))
    g_main_context_iteration (NULL, TRUE);
  assert_yields (future, &by_context);
  assert_true (is_this_thread (by_context.started_on));
}

static void
unfinished_tasks_carry_on_the_next_time (void **state)
{
  Fixture *f = *state;
  Event go = { 0 };
  FerryFuture *task = start_task (f->handle, await_event, &go);

  assert_ptr_equal (ferry_block_on (f->handle, ferry_sleep (f->handle, 3), NULL), SUCCESS);
  assert_int_equal (counter (f, STARTED_TASKS), 1);
  event_signal (&go);
  assert_false (ferry_future_is_done (task));
  assert_ptr_equal (ferry_block_on (f->handle, task, NULL), &go);
}

static gpointer
drive_by_pushed_context (gpointer data,
                         GError **error)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (FerryRuntime) runtime = NULL;
  g_autoptr (FerryFuture) task = NULL;
  Event go = { 0 };

  g_main_context_push_thread_default (context);
  runtime = ferry_runtime_new (NULL, "current-thread", TRUE, NULL);
  task = start_task (ferry_runtime_get_handle (runtime), await_event, &go);
  g_main_context_iteration (context, TRUE);
  event_signal (&go);
  while (!ferry_future_is_done (task))
    g_main_context_iteration (context, TRUE);

  ferry_runtime_shutdown (runtime, FERRY_FOREVER, error);
  g_main_context_pop_thread_default (context);
  return NULL;
}

static void
a_thread_default_context_drives_tasks_and_timers (void **state)
{
  g_autoptr (GError) error = NULL;

  run_in (IN_THREAD, NULL, drive_by_pushed_context, NULL, &error);
  assert_no_error (error);
}

static void
there_is_one_worker_for_each_cpu_by_default (void **state)
{
  Fixture *f = *state;
  guint max_compute_threads;
  cpu_set_t cpus;

  fixture_replace_runtime (f, ferry_runtime_new (NULL, NULL));
  let_tasks_run (f);

  assert_int_equal (sched_getaffinity (0, sizeof cpus, &cpus), 0);
  assert_int_equal (counter (f, WORKERS), CPU_COUNT (&cpus));
  g_object_get (f->runtime, "max-compute-threads", &max_compute_threads, NULL);
  assert_int_equal (max_compute_threads, CPU_COUNT (&cpus));

  fixture_configure (f, "workers", 3);
  let_tasks_run (f);
  assert_int_equal (counter (f, WORKERS), 3);
}

static gpointer
spawn_and_hog_the_worker (gpointer data,
                          GError **error)
{
  guint n_tasks = GPOINTER_TO_UINT (data);
  Event ran = { 0 };

  for (guint i = 0; i < n_tasks; i++)
    ferry_future_unref (start_task (NULL, signal_event, &ran));
  event_wait (&ran, n_tasks);
  return SUCCESS;
}

static void
an_idle_worker_takes_unstarted_tasks_from_a_busy_one (void **state)
{
  Fixture *f = *state;

  for (guint n_tasks = 1; n_tasks <= 1000; n_tasks *= 10)
    {
      assert_yields (start_task (f->handle, spawn_and_hog_the_worker, GUINT_TO_POINTER (n_tasks)), SUCCESS);
      iterate_until (counter (f, IDLE_WORKERS) == 2);
    }
}

static gpointer
wait_in_every_way (gpointer data,
                   GError **error)
{
  pthread_t thread = pthread_self ();

  for (guint i = 0; i < 10; i++)
    {
      g_assert_true (ferry_yield (error));
      g_assert_true (is_this_thread (thread));
      g_assert_nonnull (ferry_await (start_job (NULL, return_data, SUCCESS), error));
      g_assert_true (is_this_thread (thread));
      g_assert_nonnull (ferry_await (ferry_sleep (NULL, i % 2), error));
      g_assert_true (is_this_thread (thread));
      g_assert_nonnull (ferry_block_in_place (return_data, SUCCESS, NULL, error));
      g_assert_true (is_this_thread (thread));
    }

  return SUCCESS;
}

static void
a_started_task_never_changes_thread (void **state)
{
  Fixture *f = *state;
  FerryFuture *tasks[50];

  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    tasks[i] = start_task (f->handle, wait_in_every_way, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    assert_yields (tasks[i], SUCCESS);
}

static gpointer
record_id (gpointer data,
           GError **error)
{
  guint64 *id = data;

  *id = ferry_get_current_id ();
  g_assert_nonnull (ferry_await (ferry_sleep (NULL, 1), error));
  g_assert_cmpuint (ferry_get_current_id (), ==, *id);
  return SUCCESS;
}

static void
each_task_and_job_has_an_id_of_its_own (void **state)
{
  Fixture *f = *state;
  g_autoptr (GHashTable) seen = g_hash_table_new (g_int64_hash, g_int64_equal);
  FerryFuture *futures[40];
  guint64 ids[G_N_ELEMENTS (futures)];

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = all_spawns[i % 4](f->handle, record_id, &ids[i], NULL, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    {
      guint64 id = ferry_future_get_id (futures[i]);

      assert_yields (futures[i], SUCCESS);
      assert_int_not_equal (id, 0);
      assert_int_equal (ids[i], id);
      assert_true (g_hash_table_add (seen, &ids[i]));
    }

  assert_int_equal (ferry_get_current_id (), 0);
}

static gpointer
spawn_for_the_future (gpointer handle,
                      GError **error)
{
  return start_task (handle, return_data, NULL);
}

static void
ids_made_on_different_threads_differ (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryFuture) first = run_in (IN_THREAD, NULL, spawn_for_the_future, f->handle, NULL);
  g_autoptr (FerryFuture) second = run_in (IN_THREAD, NULL, spawn_for_the_future, f->handle, NULL);

  assert_int_not_equal (ferry_future_get_id (first), ferry_future_get_id (second));
}

static gpointer
use_stack (gpointer kib,
           GError **error)
{
  volatile char block[1024];
  guint left = GPOINTER_TO_UINT (kib);

  block[0] = 1;
  if (left > 0)
    use_stack (GUINT_TO_POINTER (left - 1), error);

  return GINT_TO_POINTER (block[0]);
}

static void
stacks_are_as_large_as_asked (void **state)
{
  Fixture *f = *state;

  /* GTK needs over 512 KiB for its first window. */
  assert_yields (start_local (f->handle, use_stack, GUINT_TO_POINTER (2048)), SUCCESS);

  fixture_configure (f, "task-stack-size", 16 << 20, "local-stack-size", 64 << 20, "thread-stack-size", 64 << 20);
  assert_yields (start_task (f->handle, use_stack, GUINT_TO_POINTER (2048)), SUCCESS);
  assert_yields (start_local (f->handle, use_stack, GUINT_TO_POINTER (10240)), SUCCESS);
  assert_yields (start_job (f->handle, use_stack, GUINT_TO_POINTER (10240)), SUCCESS);
}

static void
a_thousand_tasks_can_wait_at_once (void **state)
{
  Fixture *f = *state;
  FerryFuture *tasks[1000];
  Event started = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    tasks[i] = start_task (f->handle, sleep_until_cancelled, &started);
  iterate_until (started.count == G_N_ELEMENTS (tasks));
  assert_int_equal (counter (f, STARTED_TASKS), G_N_ELEMENTS (tasks));

  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    ferry_future_cancel (tasks[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    assert_cancelled (tasks[i]);
}

static gpointer
send_success (gpointer sender,
              GError **error)
{
  return GINT_TO_POINTER (ferry_sender_send (sender, SUCCESS, error));
}

static void
any_blocking_wait_on_its_own_thread_drives_the_runtime (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  gpointer item = NULL;

  assert_ptr_equal (ferry_await (start_task (f->handle, return_data, f), NULL), f);

  ferry_channel_new (1, NULL, &sender, &receiver);
  ferry_future_unref (start_task (f->handle, send_success, sender));
  assert_true (ferry_receiver_blocking_recv (receiver, &item, NULL));
  assert_ptr_equal (item, SUCCESS);
}

static gpointer
round_upwards (gpointer data,
               GError **error)
{
  gboolean began_as_usual = fegetround () == FE_TONEAREST;

  fesetround (FE_UPWARD);
  return GINT_TO_POINTER (ferry_yield (error) && began_as_usual && fegetround () == FE_UPWARD);
}

static void
a_rounding_mode_stays_with_its_task (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  for (int round = 0; round < 2; round++)
    {
      FerryFuture *other = start_task (f->handle, round_upwards, NULL);

      assert_yields (start_task (f->handle, round_upwards, NULL), SUCCESS);
      assert_yields (other, SUCCESS);
      assert_int_equal (fegetround (), FE_TONEAREST);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (spawn_does_not_run_the_function_inside_the_call),
    TEST_ON_BOTH (detached_work_runs_and_is_freed_once),
    TEST_ON_BOTH (data_is_freed_before_the_future_is_done),
    TEST_ON_BOTH (value_failure_and_cancellation_are_told_apart),
    TEST_ON_BOTH (any_thread_can_spawn_into_an_idle_runtime),
    TEST_ON_BOTH (a_task_of_another_runtime_can_wake_a_task),
    TEST_ON_CURRENT_THREAD (tasks_run_on_the_runtimes_own_thread_when_it_is_driven),
    TEST_ON_CURRENT_THREAD (unfinished_tasks_carry_on_the_next_time),
    TEST (a_thread_default_context_drives_tasks_and_timers),
    TEST_ON_MULTI_THREAD (there_is_one_worker_for_each_cpu_by_default),
    TEST_ON_MULTI_THREAD (an_idle_worker_takes_unstarted_tasks_from_a_busy_one),
    TEST_ON_BOTH (a_started_task_never_changes_thread),
    TEST_ON_BOTH (a_rounding_mode_stays_with_its_task),
    TEST_ON_BOTH (each_task_and_job_has_an_id_of_its_own),
    TEST_ON_BOTH (ids_made_on_different_threads_differ),
    TEST_ON_BOTH (stacks_are_as_large_as_asked),
    TEST_ON_BOTH (a_thousand_tasks_can_wait_at_once),
    TEST_ON_CURRENT_THREAD (any_blocking_wait_on_its_own_thread_drives_the_runtime),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
