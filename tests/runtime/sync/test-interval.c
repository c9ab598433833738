/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

static gpointer
tick (gpointer interval,
      GError **error)
{
  return ferry_interval_tick (interval, NULL, error) ? interval : NULL;
}

static gint64
next_tick (FerryInterval *interval)
{
  gint64 scheduled = 0;

  assert_true (ferry_interval_tick (interval, &scheduled, NULL));
  return scheduled;
}

static void
ticks_do_not_drift_or_come_early (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryInterval) interval = ferry_interval_new (f->handle, 2, FERRY_MISSED_TICKS_BURST);
  gint64 start = next_tick (interval);

  for (gint64 i = 1; i <= 20; i++)
    {
      assert_int_equal (next_tick (interval), start + i * 2);
      assert_true (ferry_handle_get_time (f->handle) >= start + i * 2);
    }
}

static void
the_first_tick_is_at_once_however_long_the_period (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryInterval) interval = ferry_interval_new (f->handle, FERRY_FOREVER, FERRY_MISSED_TICKS_SKIP);
  FerryFuture *second;

  assert_ptr_equal (run_in (IN_TASK, f->handle, tick, interval, NULL), interval);
  assert_refused (f, IN_MAIN_LOOP, tick, interval, "ferry_spawn_local()");

  second = start_and_park (f, tick, interval);
  ferry_future_cancel (second);
  assert_cancelled (second);
}

/* With a period of 100 ms, the taker is away for @away_ms after the first tick. */
static void
check_schedule (Fixture *f,
                FerryMissedTicks missed_ticks,
                gint64 away_ms,
                const gint64 expected_ms[3])
{
  g_autoptr (FerryInterval) interval = NULL;
  gint64 start;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  start = ferry_handle_get_time (f->handle);
  interval = ferry_interval_new (f->handle, 100, missed_ticks);
  assert_int_equal (next_tick (interval), start);

  ferry_runtime_advance_clock (f->runtime, away_ms);
  for (guint i = 0; i < 3; i++)
    {
      assert_int_equal (next_tick (interval) - start, expected_ms[i]);
      assert_int_equal (ferry_handle_get_time (f->handle) - start, MAX (expected_ms[i], away_ms));
    }
}

static void
missed_ticks_come_in_a_burst (void **state)
{
  check_schedule (*state, FERRY_MISSED_TICKS_BURST, 250, (gint64[]){ 100, 200, 300 });
}

static void
missed_ticks_delay_the_schedule (void **state)
{
  check_schedule (*state, FERRY_MISSED_TICKS_DELAY, 106, (gint64[]){ 100, 206, 306 });
}

static void
missed_ticks_are_skipped (void **state)
{
  check_schedule (*state, FERRY_MISSED_TICKS_SKIP, 250, (gint64[]){ 100, 300, 400 });
}

static void
five_ms_late_is_not_missed (void **state)
{
  check_schedule (*state, FERRY_MISSED_TICKS_DELAY, 105, (gint64[]){ 100, 200, 300 });
}

static void
no_tick_is_lost_in_a_select (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryInterval) interval = ferry_interval_new (f->handle, 3, FERRY_MISSED_TICKS_BURST);
  gint64 last = next_tick (interval);

  for (guint n_ticks = 0; n_ticks < 10;)
    if (ferry_select (FUTURES (ferry_interval_ready (interval), ferry_sleep (f->handle, 1)), FERRY_SELECT_NONE, NULL) == 0)
      {
        last += 3;
        assert_int_equal (next_tick (interval), last);
        n_ticks++;
      }

  assert_int_equal (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), 0);
}

static void
ticks_fail_once_the_scope_has_closed (void **state)
{
  Fixture *f = *state;
  FerryScope *scope = ferry_scope_new (f->handle);
  g_autoptr (FerryInterval) waited = ferry_interval_new (ferry_scope_get_handle (scope), 100000, FERRY_MISSED_TICKS_BURST);
  g_autoptr (FerryInterval) due = ferry_interval_new (ferry_scope_get_handle (scope), 1, FERRY_MISSED_TICKS_BURST);
  FerryFuture *task;

  next_tick (waited);
  task = start_and_park (f, tick, waited);
  g_object_unref (scope);

  assert_cancelled (task);
  assert_cancelled (start_and_park (f, tick, due));
}

static gpointer
take_a_first_tick (gpointer data,
                   GError **error)
{
  g_autoptr (FerryInterval) interval = ferry_interval_new (NULL, 1, FERRY_MISSED_TICKS_BURST);

  return tick (interval, error);
}

static void
ticks_spend_budget (void **state)
{
  assert_spends_budget (*state, take_a_first_tick, NULL);
}

static void
a_zero_period_is_a_critical (void **state)
{
  harness_expect_log ("period_ms > 0");
  assert_null (ferry_interval_new (NULL, 0, FERRY_MISSED_TICKS_BURST));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (ticks_do_not_drift_or_come_early),
    TEST_ON_BOTH (the_first_tick_is_at_once_however_long_the_period),
    TEST_ON_CURRENT_THREAD (missed_ticks_come_in_a_burst),
    TEST_ON_CURRENT_THREAD (missed_ticks_delay_the_schedule),
    TEST_ON_CURRENT_THREAD (missed_ticks_are_skipped),
    TEST_ON_CURRENT_THREAD (five_ms_late_is_not_missed),
    TEST_ON_BOTH (no_tick_is_lost_in_a_select),
    TEST_ON_BOTH (ticks_fail_once_the_scope_has_closed),
    TEST_ON_BOTH (ticks_spend_budget),
    TEST (a_zero_period_is_a_critical),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
