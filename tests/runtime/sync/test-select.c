/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

#define MANY 100000

static FerryFuture *
never (FerryHandle *handle)
{
  return ferry_sleep (handle, FERRY_FOREVER);
}

static gpointer
select_second (gpointer data,
               GError **error)
{
  g_autoptr (FerryFuture) slow = ferry_spawn (data, sleep_until_cancelled, NULL, NULL, NULL);
  g_autoptr (FerryFuture) quick = ferry_spawn_blocking (data, return_data, "quick", NULL, NULL);

  g_assert_cmpint (ferry_select (FUTURES (ferry_future_ref (slow), ferry_future_ref (quick)), FERRY_SELECT_NONE, error), ==, 1);
  g_assert_false (ferry_future_is_done (slow));
  return ferry_await (g_steal_pointer (&quick), error);
}

static void
select_reports_the_finished_future_and_takes_nothing (void **state)
{
  Fixture *f = *state;

  for (Place place = IN_TASK; place <= IN_THREAD; place++)
    assert_string_equal (run_in (place, f->handle, select_second, f->handle, NULL), "quick");
}

static void
select_is_fair_unless_biased (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryFuture) done = new_resolved (f->handle, NULL, NULL);
  guint fair[4] = { 0 };

  for (guint i = 0; i < 3000; i++)
    {
      fair[ferry_select (FUTURES (never (f->handle), ferry_future_ref (done), ferry_future_ref (done), ferry_future_ref (done)),
                         FERRY_SELECT_NONE, NULL)]++;
      assert_int_equal (ferry_select (FUTURES (never (f->handle), ferry_future_ref (done), ferry_future_ref (done)),
                                      FERRY_SELECT_BIASED, NULL),
                        1);
    }

  /* Each expects 1000, with a standard deviation of 26. */
  for (guint i = 1; i < G_N_ELEMENTS (fair); i++)
    assert_in_range (fair[i], 750, 1250);
  assert_int_equal (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), 0);
}

static gpointer
send_numbers (gpointer sender,
              GError **error)
{
  for (guint i = 1; i <= 1000 && ferry_sender_send (sender, GUINT_TO_POINTER (i), error); i++)
    continue;

  return NULL;
}

static void
select_over_channels_loses_no_item (void **state)
{
  Fixture *f = *state;
  FerryReceiver *receivers[2];
  guint last[2] = { 0 };

  for (guint i = 0; i < 2; i++)
    {
      FerrySender *sender;

      ferry_channel_new (1, NULL, &sender, &receivers[i]);
      ferry_future_unref (ferry_spawn (f->handle, send_numbers, sender, (GDestroyNotify) ferry_sender_unref, NULL));
    }

  while (last[0] + last[1] < 2000)
    {
      gpointer item = NULL;
      int i = ferry_select (FUTURES (last[0] < 1000 ? ferry_receiver_ready (receivers[0]) : never (f->handle),
                                     last[1] < 1000 ? ferry_receiver_ready (receivers[1]) : never (f->handle)),
                            FERRY_SELECT_NONE, NULL);

      assert_in_range (i, 0, 1);
      assert_true (ferry_receiver_try_recv (receivers[i], &item, NULL));
      assert_int_equal (GPOINTER_TO_UINT (item), ++last[i]);
    }

  ferry_receiver_unref (receivers[0]);
  ferry_receiver_unref (receivers[1]);
}

static gpointer
select_one (gpointer future,
            GError **error)
{
  return GINT_TO_POINTER (ferry_select (FUTURES (ferry_future_ref (future)), FERRY_SELECT_NONE, error) + 1);
}

static void
cancelled_select_cancels_its_futures (void **state)
{
  Fixture *f = *state;
  FerryFuture *inner = never (f->handle);
  FerryFuture *task = start_and_park (f, select_one, inner);

  ferry_future_cancel (task);
  assert_cancelled (task);
  assert_cancelled (inner);
}

static void
select_on_the_main_loop_is_refused_unless_one_is_done (void **state)
{
  Fixture *f = *state;
  FerryFuture *inner = never (f->handle);

  assert_refused (f, IN_MAIN_LOOP, select_one, inner, "ferry_race()");
  assert_ptr_equal (run_in (IN_MAIN_LOOP, f->handle, select_one, inner, NULL), GINT_TO_POINTER (1));
  assert_cancelled (inner);
}

static void
select_spends_budget (void **state)
{
  g_autoptr (FerryFuture) done = new_resolved (((Fixture *) *state)->handle, NULL, NULL);

  assert_spends_budget (*state, select_one, done);
}

static void
race_gives_the_first_outcome_and_cancels_the_losers (void **state)
{
  Fixture *f = *state;
  FerryFuture *loser = ferry_spawn (f->handle, sleep_until_cancelled, NULL, NULL, NULL);

  assert_yields (ferry_race (f->handle, FUTURES (ferry_future_ref (loser), ferry_spawn (f->handle, return_data, f, NULL, NULL))), f);
  assert_cancelled (loser);
  assert_fails (ferry_race (f->handle, FUTURES (never (f->handle), ferry_spawn (f->handle, return_failure, NULL, NULL, NULL))),
                G_IO_ERROR, G_IO_ERROR_FAILED);
}

static void
race_frees_each_value_that_nobody_takes (void **state)
{
  Fixture *f = *state;
  Event first = { 0 };
  Event second = { 0 };

  assert_yields (ferry_race (f->handle, FUTURES (new_resolved (f->handle, &first, event_signal),
                                                 new_resolved (f->handle, &second, event_signal))),
                 &first);
  assert_int_equal (first.count, 0);
  assert_int_equal (second.count, 1);

  ferry_future_unref (ferry_race (f->handle, FUTURES (new_resolved (f->handle, &first, event_signal))));
  assert_int_equal (first.count, 1);
}

static void
all_yields_the_futures_in_the_order_given (void **state)
{
  Fixture *f = *state;
  FerryFuture *late;
  FerryPromise *promise = ferry_promise_new (f->handle, NULL, &late);
  FerryFuture *all = ferry_all (f->handle, FUTURES (late, new_resolved (f->handle, NULL, NULL)));
  g_autoptr (GPtrArray) futures = NULL;

  assert_false (ferry_future_is_done (all));
  ferry_promise_resolve (promise, f);
  futures = iterate_for (all, NULL);

  assert_int_equal (futures->len, 2);
  assert_ptr_equal (futures->pdata[0], late);
  assert_yields (ferry_future_ref (futures->pdata[0]), f);
  assert_yields (ferry_future_ref (futures->pdata[1]), NULL);
}

static void
all_fails_with_the_first_failure_and_cancels_the_rest (void **state)
{
  Fixture *f = *state;
  FerryFuture *other = ferry_spawn (f->handle, sleep_until_cancelled, NULL, NULL, NULL);
  Event freed = { 0 };

  assert_fails (ferry_all (f->handle, FUTURES (new_resolved (f->handle, &freed, event_signal), ferry_future_ref (other),
                                               ferry_spawn (f->handle, return_failure, NULL, NULL, NULL))),
                G_IO_ERROR, G_IO_ERROR_FAILED);
  assert_cancelled (other);
  event_wait (&freed, 1);
}

static FerryFuture *(*const combiners[]) (FerryHandle *, FerryFuture **, gsize) = { ferry_race, ferry_all };

static void
cancelling_or_closing_reaches_the_members (void **state)
{
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (combiners); i++)
    for (guint way = 0; way < 3; way++)
      {
        g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
        FerryFuture *member = never (f->handle);
        FerryFuture *group;

        if (way == 0)
          assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));

        group = combiners[i](ferry_scope_get_handle (scope), FUTURES (never (f->handle), ferry_future_ref (member)));
        if (way == 1)
          assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
        if (way == 2)
          ferry_future_cancel (group);

        assert_cancelled (group);
        assert_cancelled (member);
      }
}

static void
releasing_detaches_work_but_ends_mere_waiting (void **state)
{
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (combiners); i++)
    {
      FerryFuture *future;
      FerryPromise *promise = ferry_promise_new (f->handle, NULL, &future);

      ferry_future_unref (combiners[i](f->handle, FUTURES (future)));
      assert_false (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
      ferry_promise_resolve (promise, NULL);

      future = combiners[i](f->handle, FUTURES (ferry_sleep (f->handle, 100000)));
      assert_int_equal (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), 1);
      ferry_future_unref (future);
      assert_int_equal (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), 0);
    }
}

static _Atomic (FerryFuture *) handed_over;

static gpointer
release_what_is_handed_over (gpointer data,
                             GError **error)
{
  while (!g_cancellable_is_cancelled (ferry_get_cancellable ()))
    {
      FerryFuture *future = atomic_exchange (&handed_over, NULL);

      if (future != NULL)
        ferry_future_unref (future);
    }

  return NULL;
}

static void
two_threads_that_release_a_wait_at_once_end_it (void **state)
{
  Fixture *f = *state;
  FerryFuture *job = ferry_spawn_blocking (f->handle, release_what_is_handed_over, NULL, NULL, NULL);
  gint64 stop = g_get_monotonic_time () + 300 * G_TIME_SPAN_MILLISECOND;

  /* For as many rounds as there is time for. */
  while (g_get_monotonic_time () < stop)
    {
      g_autoptr (FerryFuture) sleep = ferry_sleep (f->handle, 1000000);

      handed_over = ferry_future_ref (sleep);
      while (handed_over != NULL)
        continue;
    }

  ferry_future_cancel (job);
  ferry_await (job, NULL);
  assert_int_equal (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), 0);
}

static void
assert_deadlock (GError **error)
{
  g_assert_error (*error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  g_clear_error (error);
}

static gpointer
wait_for_self (gpointer data,
               GError **error)
{
  FerryFuture *self = *(FerryFuture **) data;

  ferry_await (ferry_all (NULL, FUTURES (never (NULL), ferry_future_ref (self))), error);
  assert_deadlock (error);
  ferry_await (ferry_race (NULL, FUTURES (ferry_future_ref (self), ferry_future_ref (self))), error);
  assert_deadlock (error);
  select_one (self, error);
  assert_deadlock (error);

  /* None of that cancelled the task, and one member that can end is enough. */
  return GINT_TO_POINTER (ferry_select (FUTURES (ferry_future_ref (self), ferry_sleep (NULL, 1)), FERRY_SELECT_NONE, error));
}

static void
waits_that_could_never_end_fail_at_once (void **state)
{
  Fixture *f = *state;
  FerryFuture *task = NULL;

  task = ferry_spawn_local (f->handle, wait_for_self, &task, NULL, NULL);
  assert_yields (task, GINT_TO_POINTER (1));
}

static void
no_futures_at_all (void **state)
{
  Fixture *f = *state;
  g_autoptr (GPtrArray) none = iterate_for (ferry_all (f->handle, NULL, 0), NULL);
  g_autoptr (GError) error = NULL;

  assert_int_equal (none->len, 0);
  assert_fails (ferry_race (f->handle, NULL, 0), FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_int_equal (ferry_select (NULL, 0, FERRY_SELECT_NONE, &error), -1);
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
}

static void
very_many_futures (void **state)
{
  Fixture *f = *state;
  g_autofree FerryFuture **futures = g_new (FerryFuture *, MANY);
  g_autoptr (GPtrArray) all = NULL;

  for (guint i = 0; i < MANY; i++)
    futures[i] = ferry_sleep (f->handle, i % 3);
  all = ferry_block_on (f->handle, ferry_all (f->handle, futures, MANY), NULL);
  assert_int_equal (all->len, MANY);
  assert_memory_equal (all->pdata, futures, MANY * sizeof (gpointer));

  for (guint i = 0; i < MANY; i++)
    futures[i] = i < MANY - 1 ? never (f->handle) : ferry_spawn (f->handle, return_data, f, NULL, NULL);
  assert_yields (ferry_race (f->handle, futures, MANY), f);

  for (guint i = 0; i < MANY; i++)
    futures[i] = i < MANY - 1 ? never (f->handle) : ferry_sleep (f->handle, 1);
  assert_int_equal (ferry_select (futures, MANY, FERRY_SELECT_NONE, NULL), MANY - 1);
}

static void
finishing_and_cancelling_at_once_frees_everything_once (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  Event made = { 0 };
  Event freed = { 0 };

  for (guint i = 0; i < 2000; i++)
    {
      g_autoptr (FerryFuture) group = combiners[i % 2](handle, FUTURES (ferry_spawn (handle, signal_event, &made, NULL, NULL),
                                                                        ferry_spawn_blocking (handle, return_data, NULL, NULL, NULL),
                                                                        new_resolved (handle, &freed, event_signal)));
      if (i % 3 == 0)
        ferry_future_cancel (group);
    }

  assert_true (ferry_scope_shutdown (scope, FERRY_FOREVER, FERRY_FOREVER, NULL));
  event_wait (&freed, 2000);
  assert_int_equal (freed.count, 2000);
}

static void
a_null_future_is_a_critical (void **state)
{
  harness_expect_log ("are_futures");
  assert_int_equal (ferry_select (FUTURES (NULL), FERRY_SELECT_NONE, NULL), -1);
  harness_expect_log ("are_futures");
  assert_null (ferry_all (NULL, NULL, 1));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (select_reports_the_finished_future_and_takes_nothing),
    TEST_ON_BOTH (select_is_fair_unless_biased),
    TEST_ON_BOTH (select_over_channels_loses_no_item),
    TEST_ON_BOTH (cancelled_select_cancels_its_futures),
    TEST_ON_BOTH (select_on_the_main_loop_is_refused_unless_one_is_done),
    TEST_ON_BOTH (select_spends_budget),
    TEST_ON_BOTH (race_gives_the_first_outcome_and_cancels_the_losers),
    TEST_ON_BOTH (race_frees_each_value_that_nobody_takes),
    TEST_ON_BOTH (all_yields_the_futures_in_the_order_given),
    TEST_ON_BOTH (all_fails_with_the_first_failure_and_cancels_the_rest),
    TEST_ON_BOTH (cancelling_or_closing_reaches_the_members),
    TEST_ON_BOTH (releasing_detaches_work_but_ends_mere_waiting),
    TEST_ON_MULTI_THREAD (two_threads_that_release_a_wait_at_once_end_it),
    TEST_ON_BOTH (waits_that_could_never_end_fail_at_once),
    TEST_ON_BOTH (no_futures_at_all),
    TEST_ON_BOTH (very_many_futures),
    TEST_ON_BOTH (finishing_and_cancelling_at_once_frees_everything_once),
    TEST (a_null_future_is_a_critical),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
