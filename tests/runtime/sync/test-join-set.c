/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

static gpointer
take_next (gpointer set,
           GError **error)
{
  return ferry_join_set_next (set, error);
}

static FerryPromise *
add_promise (Fixture *f,
             FerryJoinSet *set)
{
  FerryFuture *future;
  FerryPromise *promise = ferry_promise_new (f->handle, NULL, &future);

  ferry_join_set_add (set, future);
  return promise;
}

static void
members_come_back_in_order_of_completion (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  FerryPromise *promises[] = { add_promise (f, set), add_promise (f, set), add_promise (f, set) };
  FerryFuture *waiter = start_and_park (f, take_next, set);
  g_autoptr (GError) error = NULL;

  assert_false (ferry_future_is_done (waiter));
  ferry_promise_resolve (promises[2], &promises[2]);
  ferry_promise_reject (promises[0], g_error_new_literal (G_IO_ERROR, G_IO_ERROR_FAILED, "No"));
  ferry_promise_resolve (promises[1], &promises[1]);
  assert_int_equal (ferry_join_set_get_size (set), 3);

  assert_yields (iterate_for (waiter, NULL), &promises[2]);
  assert_fails (ferry_join_set_next (set, NULL), G_IO_ERROR, G_IO_ERROR_FAILED);
  assert_yields (ferry_join_set_next (set, NULL), &promises[1]);

  assert_null (ferry_join_set_next (set, &error));
  assert_no_error (error);
}

static gpointer
add_up (gpointer set,
        GError **error)
{
  FerryFuture *future;
  gsize sum = 0;

  while ((future = ferry_join_set_next (set, error)) != NULL)
    sum += GPOINTER_TO_SIZE (ferry_await (future, NULL));

  return GSIZE_TO_POINTER (sum);
}

static void
each_outcome_goes_to_one_taker (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  FerryFuture *job;
  gsize sum;

  for (gsize i = 1; i <= 10000; i++)
    ferry_join_set_add (set, ferry_spawn (f->handle, return_data, GSIZE_TO_POINTER (i), NULL, NULL));

  job = ferry_spawn_blocking (f->handle, add_up, set, NULL, NULL);
  sum = GPOINTER_TO_SIZE (run_in (IN_TASK, f->handle, add_up, set, NULL));
  assert_int_equal (sum + GPOINTER_TO_SIZE (iterate_for (job, NULL)), 50005000);
}

static void
releasing_cancels_the_members (void **state)
{
  Fixture *f = *state;
  FerryJoinSet *set = ferry_join_set_new ();
  FerryFuture *task = ferry_spawn (f->handle, sleep_until_cancelled, NULL, NULL, NULL);
  Event freed = { 0 };

  ferry_join_set_add (set, ferry_future_ref (task));
  ferry_join_set_add (set, new_resolved (f->handle, &freed, event_signal));
  ferry_join_set_unref (ferry_join_set_ref (set));
  assert_int_equal (freed.count, 0);

  ferry_join_set_unref (set);
  assert_int_equal (freed.count, 1);
  assert_cancelled (task);
}

static void
releasing_while_members_finish_frees_each_once (void **state)
{
  Fixture *f = *state;
  Event freed = { 0 };

  for (guint i = 0; i < 2000; i++)
    {
      g_autoptr (FerryJoinSet) set = ferry_join_set_new ();

      ferry_join_set_add (set, ferry_spawn_blocking (f->handle, return_data, &freed, NULL, event_signal));
      ferry_join_set_detach_all (set);
    }

  event_wait (&freed, 2000);
  assert_int_equal (freed.count, 2000);
}

static void
cancel_all_keeps_the_outcomes (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();

  ferry_join_set_add (set, new_resolved (f->handle, f, NULL));
  ferry_join_set_add (set, ferry_spawn (f->handle, sleep_until_cancelled, NULL, NULL, NULL));
  ferry_join_set_cancel_all (set);

  assert_yields (ferry_join_set_next (set, NULL), f);
  assert_cancelled (ferry_join_set_next (set, NULL));
}

static gpointer
shut_down (gpointer set,
           GError **error)
{
  return ferry_join_set_shutdown (set, error) ? set : NULL;
}

static void
shutdown_cancels_and_waits (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  FerryPromise *promise = add_promise (f, set);
  FerryFuture *task = start_and_park (f, shut_down, set);

  assert_true (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
  assert_false (ferry_future_is_done (task));

  ferry_promise_resolve (promise, NULL);
  assert_yields (task, set);
  assert_int_equal (ferry_join_set_get_size (set), 0);
}

typedef struct
{
  FerryJoinSet *set;
  FerryHandle *handle;
  Event started;
} Crawl;

/* As a member might that finds more to do just as it is cancelled. */
static gpointer
add_when_cancelled (gpointer data,
                    GError **error)
{
  Crawl *crawl = data;

  sleep_until_cancelled (&crawl->started, error);
  ferry_join_set_add (crawl->set, ferry_spawn (crawl->handle, sleep_until_cancelled, NULL, NULL, NULL));
  return NULL;
}

static void
shutdown_cancels_what_is_added_meanwhile (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  Crawl crawl = { set, f->handle, { 0 } };
  FerryPromise *promise;

  ferry_join_set_add (set, ferry_spawn (f->handle, add_when_cancelled, &crawl, NULL, NULL));
  iterate_until (crawl.started.count > 0);
  assert_true (ferry_join_set_shutdown (set, NULL));
  assert_int_equal (ferry_join_set_get_size (set), 0);

  promise = add_promise (f, set);
  assert_false (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
  ferry_promise_resolve (promise, NULL);
}

static void
detach_all_lets_the_members_run_on (void **state)
{
  Fixture *f = *state;
  FerryJoinSet *set = ferry_join_set_new ();
  FerryPromise *promise = add_promise (f, set);
  FerryFuture *waiter = start_and_park (f, take_next, set);

  ferry_join_set_detach_all (set);
  assert_yields (waiter, NULL);
  ferry_join_set_unref (set);

  assert_false (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
  ferry_promise_resolve (promise, NULL);
}

static void
a_wait_that_is_given_up_leaves_the_set_alone (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  FerryPromise *promise = add_promise (f, set);
  FerryFuture *waiter = start_and_park (f, take_next, set);

  assert_refused (f, IN_MAIN_LOOP, take_next, set, "ferry_spawn_local()");
  ferry_future_cancel (waiter);
  assert_false (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
  ferry_promise_resolve (promise, f);

  assert_cancelled (waiter);
  assert_yields (ferry_join_set_next (set, NULL), f);
}

static void
ready_lets_a_set_join_a_select (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  FerryPromise *promise = add_promise (f, set);
  g_autoptr (FerryFuture) ready = ferry_join_set_ready (set);

  assert_int_equal (ferry_select (FUTURES (ferry_join_set_ready (set), ferry_sleep (f->handle, 1)), FERRY_SELECT_BIASED, NULL), 1);
  ferry_promise_resolve (promise, f);
  assert_true (ferry_future_is_done (ready));
  assert_yields (ferry_join_set_next (set, NULL), f);
  assert_yields (ferry_join_set_ready (set), GINT_TO_POINTER (TRUE));
}

static void
a_member_that_waits_for_itself_fails_at_once (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  FerryFuture *task = ferry_spawn_local (f->handle, add_up, set, NULL, NULL);

  ferry_join_set_add (set, ferry_future_ref (task));
  ferry_join_set_add (set, ferry_sleep (f->handle, 1));
  assert_fails (task, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_int_equal (ferry_join_set_get_size (set), 1);
}

static void
next_spends_budget (void **state)
{
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();

  assert_spends_budget (*state, take_next, set);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (members_come_back_in_order_of_completion),
    TEST_ON_BOTH (each_outcome_goes_to_one_taker),
    TEST_ON_BOTH (releasing_cancels_the_members),
    TEST_ON_BOTH (releasing_while_members_finish_frees_each_once),
    TEST_ON_BOTH (cancel_all_keeps_the_outcomes),
    TEST_ON_BOTH (shutdown_cancels_and_waits),
    TEST_ON_BOTH (shutdown_cancels_what_is_added_meanwhile),
    TEST_ON_BOTH (detach_all_lets_the_members_run_on),
    TEST_ON_BOTH (a_wait_that_is_given_up_leaves_the_set_alone),
    TEST_ON_BOTH (ready_lets_a_set_join_a_select),
    TEST_ON_BOTH (a_member_that_waits_for_itself_fails_at_once),
    TEST_ON_BOTH (next_spends_budget),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
