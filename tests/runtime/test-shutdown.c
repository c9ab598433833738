/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#include <fcntl.h>
#include <glib-unix.h>

static void
shut_down (Fixture *f)
{
  g_autoptr (GError) error = NULL;

  ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, &error);
  assert_no_error (error);
}

static void
started_work_is_resumed_to_clean_up (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { PROBE_SLEEPS };
      FerryFuture *future;

      fixture_configure (f, "keep-alive-ms", LONG_MS);
      future = probe_start (&probe, *spawn, f->handle);
      shut_down (f);
      assert_int_equal (probe.returned.count, 1);
      assert_int_equal (probe.data_freed.count, 1);
      assert_ptr_equal (probe.scope, f->handle);
      assert_cancelled (future);
    }
}

static void
a_task_that_has_not_started_never_does (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };
  Probe probe = { 0 };
  FerryFuture *future;

  hold_tasks (f, &gate);
  future = probe_spawn (&probe, ferry_spawn, f->handle);
  ferry_runtime_shutdown (f->runtime, 0, NULL);
  event_signal (&gate.open);
  shut_down (f);
  assert_cancelled (future);
  assert_int_equal (probe.started.count, 0);
  assert_int_equal (probe.data_freed.count, 1);
}

static gpointer
outlast_cancellation (gpointer started,
                      GError **error)
{
  sleep_until_cancelled (started, NULL);
  g_usleep (20 * 1000);
  return started;
}

static void
plain_shutdown_waits_for_jobs_and_keeps_their_results (void **state)
{
  Fixture *f = *state;
  Event started = { 0 };
  FerryFuture *job = start_job (f->handle, outlast_cancellation, &started);

  event_wait (&started, 1);
  shut_down (f);
  assert_true (ferry_future_is_done (job));
  assert_ptr_equal (ferry_block_on (f->handle, job, NULL), &started);
}

static void
shutdown_leaves_no_thread_or_descriptor (void **state)
{
  Fixture *f = *state;
  guint n_threads = 0, n_descriptors = 0;

  /* The first round also starts whatever GLib and the sanitizers keep for good. */
  for (guint round = 0; round < 4; round++)
    {
      fixture_configure (f, "keep-alive-ms", LONG_MS);
      for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
        assert_yields ((*spawn) (f->handle, await_future, ferry_sleep (f->handle, 1), NULL, NULL), SUCCESS);
      shut_down (f);

      if (round == 0)
        {
          n_threads = count_threads ();
          n_descriptors = count_descriptors ();
        }
      assert_int_equal (count_descriptors (), n_descriptors);
      iterate_until (count_threads () <= n_threads);
    }
}

static void
a_timed_shutdown_names_late_jobs_and_lets_them_run_on (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *job = probe_start (&probe, ferry_spawn_blocking, f->handle);
  g_autoptr (GError) error = NULL;
  gint64 start = g_get_monotonic_time ();

  ferry_future_set_name (job, "slow import");
  assert_false (ferry_runtime_shutdown (f->runtime, 20, &error));
  assert_true (g_get_monotonic_time () - start >= 20 * 1000);
  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  assert_contains (error->message, "slow import");
  probe_finish (&probe, job);
}

static gpointer
use_ferry_late (gpointer gate,
                GError **error)
{
  pass_gate (gate, error);
  g_assert_null (ferry_block_on (NULL, start_job (NULL, return_data, SUCCESS), NULL));
  return ferry_block_on (NULL, start_task (NULL, return_data, SUCCESS), error);
}

static void
a_late_job_outlives_its_runtime_safely (void **state)
{
  Fixture *f = *state;
  FerryRuntime *runtime = ferry_runtime_new (NULL, "current-thread", f->current_thread, NULL);
  Gate gate = { 0 };
  FerryFuture *job = start_job (ferry_runtime_get_handle (runtime), use_ferry_late, &gate);

  event_wait (&gate.entered, 1);
  assert_false (ferry_runtime_shutdown (runtime, 1, NULL));
  g_object_unref (runtime);
  event_signal (&gate.open);
  assert_cancelled (job);
}

static void
a_timed_shutdown_returns_as_soon_as_the_work_stops (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_SLEEPS };

  ferry_future_unref (probe_start (&probe, ferry_spawn_blocking, f->handle));
  assert_true (ferry_runtime_shutdown (f->runtime, LONG_MS, NULL));
  assert_int_equal (probe.data_freed.count, 1);
}

static gpointer
shut_down_from_a_task (gpointer runtime,
                       GError **error)
{
  GError *failure = NULL;
  FerryHandle *handle = ferry_runtime_get_handle (runtime);

  g_assert_false (ferry_runtime_shutdown (runtime, FERRY_FOREVER, &failure));
  check_refused (&failure);
  g_assert_false (ferry_runtime_shutdown (runtime, 1, &failure));
  check_refused (&failure);

  /* A refusal changes nothing. */
  g_assert_nonnull (ferry_await (start_task (handle, return_data, SUCCESS), NULL));

  g_assert_false (ferry_runtime_shutdown (runtime, 0, &failure));
  check_error (&failure, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  return ferry_await (start_task (handle, return_data, SUCCESS), error);
}

static void
a_task_may_shut_down_only_in_the_background (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryRuntime) other = ferry_runtime_new (NULL, "workers", 1, NULL);
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *job = probe_start (&probe, ferry_spawn_blocking, ferry_runtime_get_handle (other));

  assert_cancelled (start_task (f->handle, shut_down_from_a_task, other));
  probe_finish (&probe, job);
  assert_true (ferry_runtime_shutdown (other, FERRY_FOREVER, NULL));

  assert_cancelled (start_task (f->handle, shut_down_from_a_task, f->runtime));
}

static void
a_queued_job_is_freed_and_resolved (void **state)
{
  Fixture *f = *state;
  Probe running = { PROBE_SLEEPS }, queued = { 0 };
  FerryFuture *job;

  fixture_configure (f, "max-blocking-threads", 1);
  ferry_future_unref (probe_start (&running, ferry_spawn_blocking, f->handle));
  job = probe_spawn (&queued, ferry_spawn_blocking, f->handle);
  shut_down (f);

  assert_true (ferry_future_is_done (job));
  assert_int_equal (queued.data_freed.count, 1);
  assert_int_equal (iterate_for (job, NULL) != NULL, queued.started.count);
}

static void
assert_turns_work_away (FerryHandle *handle)
{
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { 0 };
      FerryFuture *future = probe_spawn (&probe, *spawn, handle);

      assert_true (ferry_future_is_done (future));
      assert_int_equal (probe.data_freed.count, 1);
      assert_cancelled (future);
      assert_int_equal (probe.started.count, 0);
    }
}

static void
new_work_is_turned_away_once_shutdown_has_begun (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *job = probe_start (&probe, ferry_spawn_blocking, f->handle);

  assert_false (ferry_runtime_shutdown (f->runtime, 0, NULL));
  assert_turns_work_away (f->handle);
  probe_finish (&probe, job);
}

static void
a_handle_outlives_its_runtime (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHandle) handle = ferry_handle_ref (f->handle);
  g_autoptr (FerryScope) scope = NULL;

  let_tasks_run (f);
  fixture_configure (f, "keep-alive-ms", LONG_MS);

  assert_turns_work_away (handle);
  assert_cancelled (ferry_sleep (handle, 1));
  assert_int_equal (ferry_handle_get_counter (handle, FERRY_COUNTER_STARTED_TASKS), 0);

  scope = ferry_scope_new (handle);
  assert_turns_work_away (ferry_scope_get_handle (scope));
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
}

static void
releasing_a_runtime_cancels_its_work (void **state)
{
  Fixture *f = *state;
  FerryRuntime *runtime = ferry_runtime_new (NULL, "current-thread", f->current_thread, NULL);
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *task = probe_start (&probe, ferry_spawn, ferry_runtime_get_handle (runtime));

  g_object_unref (runtime);
  assert_cancelled (task);
}

static void
assert_says_stopped (GError **error)
{
  assert_error (*error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  assert_contains ((*error)->message, "the runtime has stopped");
  g_clear_error (error);
}

static void
timers_and_io_of_a_stopped_runtime_fail_and_say_why (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryInterval) interval = ferry_interval_new (f->handle, LONG_MS, FERRY_MISSED_TICKS_BURST);
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) silent = NULL;
  FerryFuture *waits[6];
  GError *error = NULL;
  int ends[2];

  assert_true (g_unix_open_pipe (ends, FD_CLOEXEC, NULL));
  ferry_channel_new (1, NULL, &sender, &silent);

  /* Made before the shutdown, and then after it. */
  for (gsize i = 0; i < G_N_ELEMENTS (waits); i += 3)
    {
      waits[i] = ferry_sleep (f->handle, LONG_MS);
      waits[i + 1] = ferry_timeout (f->handle, ferry_receiver_ready (silent), LONG_MS);
      waits[i + 2] = ferry_wait_fd (f->handle, ends[0], G_IO_IN);
      shut_down (f);
    }

  for (gsize i = 0; i < G_N_ELEMENTS (waits); i++)
    {
      assert_null (ferry_await (waits[i], &error));
      assert_says_stopped (&error);
    }

  assert_false (ferry_interval_tick (interval, NULL, &error));
  assert_says_stopped (&error);
  close (ends[0]);
  close (ends[1]);
}

static gpointer
receive_once (gpointer receiver,
              GError **error)
{
  gpointer item = NULL;

  ferry_receiver_recv (receiver, &item, error);
  return item;
}

static gpointer
receive_under_a_shield (gpointer receiver,
                        GError **error)
{
  return ferry_run_shielded (receive_once, receiver, error);
}

static gpointer
send_while_dying (gpointer sender,
                  GError **error)
{
  sleep_until_cancelled (NULL, NULL);
  return GINT_TO_POINTER (ferry_sender_try_send (sender, SUCCESS, error));
}

static void
one_dying_task_can_wake_another (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerryFuture *receiving, *sending;

  ferry_channel_new (1, NULL, &sender, &receiver);
  receiving = start_task (f->handle, receive_under_a_shield, receiver);
  sending = start_task (f->handle, send_while_dying, sender);
  iterate_until (counter (f, STARTED_TASKS) == 2);

  shut_down (f);
  assert_yields (sending, SUCCESS);
  assert_yields (receiving, SUCCESS);
}

static gpointer
spawn_until_turned_away (gpointer handle)
{
  for (guint i = 0; ferry_await ((i % 2 ? start_task : start_job) (handle, return_data, SUCCESS), NULL); i++)
    ferry_future_unref (ferry_timeout (handle, start_task (handle, sleep_until_cancelled, NULL), 1));

  return NULL;
}

static void
other_threads_may_spawn_and_wake_during_shutdown (void **state)
{
  Fixture *f = *state;

  for (guint round = 0; round < 40; round++)
    {
      pthread_t threads[2];

      fixture_configure (f, "keep-alive-ms", 1);
      for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
        assert_int_equal (pthread_create (&threads[i], NULL, spawn_until_turned_away, f->handle), 0);

      ferry_await (ferry_sleep (f->handle, round % 3), NULL);
      shut_down (f);
      for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
        pthread_join (threads[i], NULL);
    }
}

typedef struct
{
  FerrySemaphore *semaphore;
  FerrySender *sender;
} Shared;

static gpointer
send_with_a_permit (gpointer data,
                    GError **error)
{
  Shared *shared = data;
  g_autoptr (FerryPermit) permit = ferry_semaphore_acquire (shared->semaphore, 1, error);

  return GINT_TO_POINTER (permit != NULL && ferry_sender_send (shared->sender, SUCCESS, error));
}

static void
channels_and_semaphores_outlive_a_runtime_that_waited_on_them (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (0);
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerryFuture *receiving, *sending;
  Shared shared;

  ferry_channel_new (1, NULL, &sender, &receiver);
  shared = (Shared){ semaphore, sender };

  receiving = start_task (f->handle, receive_once, receiver);
  sending = start_task (f->handle, send_with_a_permit, &shared);
  iterate_until (counter (f, STARTED_TASKS) == 2);
  fixture_configure (f, "keep-alive-ms", LONG_MS);
  assert_cancelled (receiving);
  assert_cancelled (sending);

  receiving = start_task (f->handle, receive_once, receiver);
  sending = start_task (f->handle, send_with_a_permit, &shared);
  assert_true (ferry_semaphore_add_permits (semaphore, 1, NULL));
  assert_yields (receiving, SUCCESS);
  assert_yields (sending, SUCCESS);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (started_work_is_resumed_to_clean_up),
    TEST_ON_BOTH (a_task_that_has_not_started_never_does),
    TEST_ON_BOTH (plain_shutdown_waits_for_jobs_and_keeps_their_results),
    TEST_ON_BOTH (shutdown_leaves_no_thread_or_descriptor),
    TEST_ON_BOTH (a_timed_shutdown_names_late_jobs_and_lets_them_run_on),
    TEST_ON_BOTH (a_late_job_outlives_its_runtime_safely),
    TEST_ON_BOTH (a_timed_shutdown_returns_as_soon_as_the_work_stops),
    TEST_ON_BOTH (a_task_may_shut_down_only_in_the_background),
    TEST_ON_BOTH (a_queued_job_is_freed_and_resolved),
    TEST_ON_BOTH (new_work_is_turned_away_once_shutdown_has_begun),
    TEST_ON_BOTH (a_handle_outlives_its_runtime),
    TEST_ON_BOTH (releasing_a_runtime_cancels_its_work),
    TEST_ON_BOTH (timers_and_io_of_a_stopped_runtime_fail_and_say_why),
    TEST_ON_BOTH (one_dying_task_can_wake_another),
    TEST_ON_BOTH (other_threads_may_spawn_and_wake_during_shutdown),
    TEST_ON_BOTH (channels_and_semaphores_outlive_a_runtime_that_waited_on_them),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
