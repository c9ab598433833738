/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#define MS G_TIME_SPAN_MILLISECOND
#define HOUR_MS ((gint64) 3600 * 1000)

static gpointer
sleep_and_measure (gpointer data,
                   GError **error)
{
  for (gint64 ms = 0; ms < 6; ms++)
    {
      gint64 start = g_get_monotonic_time ();

      g_assert_true (ferry_await (ferry_sleep (data, ms), error) == SUCCESS);
      g_assert_cmpint (g_get_monotonic_time () - start, >=, ms * MS);
    }

  return SUCCESS;
}

static void
a_sleep_never_ends_early (void **state)
{
  Fixture *f = *state;

  for (Place place = IN_TASK; place <= IN_THREAD; place++)
    assert_ptr_equal (run_in (place, f->handle, sleep_and_measure, f->handle, NULL), SUCCESS);
}

static void
any_duration_is_valid (void **state)
{
  Fixture *f = *state;
  const gint64 past[] = { 0, -1, G_MININT64 };
  const gint64 distant[] = { FERRY_FOREVER, FERRY_FOREVER - 1, G_MAXINT64 / 1000, G_MAXUINT32 + (gint64) 2 };

  for (gsize i = 0; i < G_N_ELEMENTS (past); i++)
    assert_yields (ferry_sleep (f->handle, past[i]), SUCCESS);

  for (gsize i = 0; i < G_N_ELEMENTS (distant); i++)
    {
      FerryFuture *future = ferry_timeout (f->handle, ferry_sleep (f->handle, distant[i]), distant[i]);

      assert_yields (ferry_sleep (f->handle, 3), SUCCESS);
      assert_false (ferry_future_is_done (future));
      ferry_future_cancel (future);
      assert_cancelled (future);
    }
}

static void
a_short_sleep_overtakes_a_long_one (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryFuture) first = ferry_sleep (f->handle, LONG_MS);
  g_autoptr (FerryFuture) second = ferry_sleep (f->handle, LONG_MS);

  if (!f->current_thread)
    iterate_until (counter (f, IDLE_WORKERS) == 2);
  assert_ptr_equal (ferry_await (ferry_sleep (f->handle, 1), NULL), SUCCESS);
  assert_false (ferry_future_is_done (first) || ferry_future_is_done (second));
}

static void
releasing_a_sleep_disarms_it (void **state)
{
  Fixture *f = *state;
  FerryFuture *future = ferry_sleep (f->handle, LONG_MS);

  iterate_until (counter (f, TIMERS) == 1);
  ferry_future_unref (future);
  iterate_until (counter (f, TIMERS) == 0);
}

static void
a_ready_result_beats_an_expired_deadline (void **state)
{
  Fixture *f = *state;

  assert_yields (ferry_timeout (f->handle, resolved (f, f, NULL), 0), f);
  assert_yields (ferry_timeout (f->handle, resolved (f, f, NULL), -5), f);
  assert_ptr_equal (ferry_block_on_timeout (f->handle, resolved (f, f, NULL), -5, NULL), f);
}

static void
a_timeout_passes_the_outcome_on_and_disarms (void **state)
{
  Fixture *f = *state;

  assert_yields (ferry_timeout (f->handle, start_job (f->handle, return_data, f), LONG_MS), f);
  assert_fails (ferry_timeout (f->handle, start_task (f->handle, return_failure, NULL), LONG_MS), G_IO_ERROR, G_IO_ERROR_FAILED);
  iterate_until (counter (f, TIMERS) == 0);
}

static void
a_timeout_cancels_the_work (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_SLEEPS };

  assert_fails (ferry_timeout (f->handle, probe_start (&probe, ferry_spawn, f->handle), 2), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  iterate_until (probe.data_freed.count == 1);
}

static void
a_timeout_does_not_wait_for_a_job_that_runs_on (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };

  assert_fails (ferry_timeout (f->handle, probe_start (&probe, ferry_spawn_blocking, f->handle), 2), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  event_signal (&probe.released);
  iterate_until (probe.result_freed.count == 1);
}

static void
a_result_that_races_its_timeout_is_never_lost (void **state)
{
  Fixture *f = *state;
  FerryFuture *futures[200];
  Probe probes[G_N_ELEMENTS (futures)] = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = ferry_timeout (f->handle, probe_spawn (&probes[i], all_spawns[i % 4], f->handle), (gint64) i % 3);

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    {
      guint taken = iterate_for (futures[i], NULL) != NULL;

      iterate_until (probes[i].data_freed.count == 1);
      iterate_until (taken + probes[i].result_freed.count == probes[i].started.count);
    }
}

static void
only_a_current_thread_runtime_can_pause_its_clock (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;

  assert_false (ferry_runtime_pause_clock (f->runtime, &error));
  assert_non_null (error);
  assert_contains (error->message, "current-thread");
}

static void
a_paused_clock_advances_by_exactly_the_amount_asked (void **state)
{
  Fixture *f = *state;
  gint64 start;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  start = ferry_handle_get_time (f->handle);
  g_usleep (2 * MS);
  assert_int_equal (ferry_handle_get_time (f->handle), start);
  ferry_runtime_advance_clock (f->runtime, 7);
  assert_int_equal (ferry_handle_get_time (f->handle) - start, 7);

  ferry_runtime_advance_clock (f->runtime, HOUR_MS);
  ferry_runtime_resume_clock (f->runtime);
  assert_true (ferry_handle_get_time (f->handle) - start >= HOUR_MS);
  assert_ptr_equal (sleep_and_measure (f->handle, NULL), SUCCESS);
}

typedef struct
{
  GString *log;
  gint64 start;
  gint64 period;
} Ticker;

static gpointer
tick_three_times (gpointer data,
                  GError **error)
{
  Ticker *ticker = data;

  for (guint i = 0; i < 3 && ferry_await (ferry_sleep (NULL, ticker->period * HOUR_MS), error); i++)
    g_string_append_printf (ticker->log, "%" G_GINT64_FORMAT " ", ferry_handle_get_time (NULL) - ticker->start);

  return SUCCESS;
}

static void
a_paused_clock_jumps_from_timer_to_timer (void **state)
{
  Fixture *f = *state;
  g_autoptr (GString) log = g_string_new (NULL);
  Ticker fast = { log, .period = 2 }, slow = { log, .period = 5 };
  FerryFuture *first, *second;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  fast.start = slow.start = ferry_handle_get_time (f->handle);
  first = start_task (f->handle, tick_three_times, &fast);
  second = start_task (f->handle, tick_three_times, &slow);

  assert_ptr_equal (ferry_block_on (f->handle, first, NULL), SUCCESS);
  assert_yields (second, SUCCESS);
  assert_string_equal (log->str, "7200000 14400000 18000000 21600000 36000000 54000000 ");
}

static gpointer
take_real_time (gpointer data,
                GError **error)
{
  g_usleep (20 * MS);
  return data;
}

static void
a_paused_clock_stands_still_while_a_job_runs (void **state)
{
  Fixture *f = *state;
  gint64 start;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  start = ferry_handle_get_time (f->handle);
  assert_ptr_equal (ferry_block_on (f->handle, ferry_timeout (f->handle, start_job (f->handle, take_real_time, f), 1), NULL), f);
  assert_int_equal (ferry_handle_get_time (f->handle), start);

  assert_ptr_equal (ferry_block_on (f->handle, ferry_sleep (f->handle, HOUR_MS), NULL), SUCCESS);
}

static void
only_an_advance_ends_a_jobs_sleep_on_a_paused_clock (void **state)
{
  Fixture *f = *state;
  FerryFuture *job;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  job = start_job (f->handle, await_future, ferry_sleep (f->handle, HOUR_MS));
  ferry_runtime_advance_clock (f->runtime, HOUR_MS - 1);
  let_tasks_run (f);
  assert_false (ferry_future_is_done (job));
  ferry_runtime_advance_clock (f->runtime, 1);
  assert_yields (job, SUCCESS);
}

typedef struct
{
  GString *log;
  guint number;
} Racer;

static gpointer
sleep_in_step (gpointer data,
               GError **error)
{
  Racer *racer = data;

  for (guint i = 0; i < 5 && ferry_await (ferry_sleep (NULL, 1 + racer->number % 3), error); i++)
    {
      g_string_append_printf (racer->log, "%u ", racer->number);
      g_usleep (g_random_int_range (0, 50));
    }

  return SUCCESS;
}

/* Many of the deadlines are equal, and the tasks take a different real time on each run. */
static char *
log_a_paused_run (Fixture *f)
{
  GString *log = g_string_new (NULL);
  Racer racers[12];
  FerryFuture *tasks[G_N_ELEMENTS (racers)];

  fixture_configure (f, "workers", 1);
  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));

  for (guint i = 0; i < G_N_ELEMENTS (racers); i++)
    {
      racers[i] = (Racer){ log, i };
      tasks[i] = start_task (f->handle, sleep_in_step, &racers[i]);
    }
  for (guint i = 0; i < G_N_ELEMENTS (racers); i++)
    assert_ptr_equal (ferry_block_on (f->handle, tasks[i], NULL), SUCCESS);

  return g_string_free (log, FALSE);
}

static void
runs_on_a_paused_clock_repeat_exactly (void **state)
{
  g_autofree char *first = log_a_paused_run (*state);

  assert_true (strlen (first) > 100);
  for (guint round = 0; round < 3; round++)
    {
      g_autofree char *again = log_a_paused_run (*state);

      assert_string_equal (again, first);
    }
}

static void
a_sleep_has_a_resolution_of_one_millisecond (void **state)
{
  Fixture *f = *state;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  for (gint64 ms = 1; ms <= 5; ms++)
    {
      gint64 start = ferry_handle_get_time (f->handle);

      assert_ptr_equal (ferry_block_on (f->handle, ferry_sleep (f->handle, ms), NULL), SUCCESS);
      assert_int_equal (ferry_handle_get_time (f->handle) - start, ms);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_sleep_never_ends_early),
    TEST_ON_BOTH (any_duration_is_valid),
    TEST_ON_BOTH (a_short_sleep_overtakes_a_long_one),
    TEST_ON_BOTH (releasing_a_sleep_disarms_it),
    TEST_ON_BOTH (a_ready_result_beats_an_expired_deadline),
    TEST_ON_BOTH (a_timeout_passes_the_outcome_on_and_disarms),
    TEST_ON_BOTH (a_timeout_cancels_the_work),
    TEST_ON_BOTH (a_timeout_does_not_wait_for_a_job_that_runs_on),
    TEST_ON_BOTH (a_result_that_races_its_timeout_is_never_lost),
    TEST_ON_MULTI_THREAD (only_a_current_thread_runtime_can_pause_its_clock),
    TEST_ON_CURRENT_THREAD (a_paused_clock_advances_by_exactly_the_amount_asked),
    TEST_ON_CURRENT_THREAD (a_paused_clock_jumps_from_timer_to_timer),
    TEST_ON_CURRENT_THREAD (a_paused_clock_stands_still_while_a_job_runs),
    TEST_ON_CURRENT_THREAD (only_an_advance_ends_a_jobs_sleep_on_a_paused_clock),
    TEST_ON_CURRENT_THREAD (runs_on_a_paused_clock_repeat_exactly),
    TEST_ON_CURRENT_THREAD (a_sleep_has_a_resolution_of_one_millisecond),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
