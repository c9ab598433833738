/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

typedef struct
{
  FerrySemaphore *semaphore;
  guint count;
} Ask;

static gpointer
acquire (gpointer data,
         GError **error)
{
  return ferry_semaphore_acquire (((Ask *) data)->semaphore, ((Ask *) data)->count, error);
}

static gpointer
blocking_acquire (gpointer semaphore,
                  GError **error)
{
  return ferry_semaphore_blocking_acquire (semaphore, 1, error);
}

static void
assert_try_fails (FerrySemaphore *semaphore,
                  guint count,
                  GIOErrorEnum code)
{
  g_autoptr (GError) error = NULL;

  assert_null (ferry_semaphore_try_acquire (semaphore, count, &error));
  assert_error (error, G_IO_ERROR, code);
}

static void
a_large_request_holds_back_smaller_ones (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (2);
  Ask asks[] = { { semaphore, 3 }, { semaphore, 1 } };
  FerryFuture *large = start_and_park (*state, acquire, &asks[0]);
  FerryFuture *small = start_and_park (*state, acquire, &asks[1]);
  FerryPermit *permit;

  assert_try_fails (semaphore, 1, G_IO_ERROR_WOULD_BLOCK);
  assert_int_equal (ferry_semaphore_get_available (semaphore), 2);

  assert_true (ferry_semaphore_add_permits (semaphore, 1, NULL));
  permit = iterate_for (large, NULL);
  assert_false (ferry_future_is_done (small));

  ferry_permit_release (permit);
  assert_int_equal (ferry_semaphore_get_available (semaphore), 2);
  ferry_permit_release (iterate_for (small, NULL));
}

static void
permits_go_out_in_request_order (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (0);
  Ask ask = { semaphore, 1 };
  FerryFuture *tasks[10];

  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    tasks[i] = start_and_park (*state, acquire, &ask);

  assert_true (ferry_semaphore_add_permits (semaphore, 1, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    ferry_permit_release (iterate_for (tasks[i], NULL));

  assert_int_equal (ferry_semaphore_get_available (semaphore), 1);
}

static void
the_total_changes_only_by_add_and_forget (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (FERRY_SEMAPHORE_MAX_PERMITS);
  g_autoptr (FerryPermit) held = ferry_semaphore_try_acquire (semaphore, 5, NULL);
  g_autoptr (GError) error = NULL;

  assert_non_null (held);
  assert_false (ferry_semaphore_add_permits (semaphore, 1, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT);

  ferry_permit_forget (g_steal_pointer (&held));
  assert_int_equal (ferry_semaphore_get_available (semaphore), FERRY_SEMAPHORE_MAX_PERMITS - 5);
  assert_false (ferry_semaphore_add_permits (semaphore, G_MAXUINT, NULL));
  assert_true (ferry_semaphore_add_permits (semaphore, 5, NULL));

  assert_try_fails (semaphore, G_MAXUINT, G_IO_ERROR_INVALID_ARGUMENT);
  harness_expect_log ("FERRY_SEMAPHORE_MAX_PERMITS");
  assert_null (ferry_semaphore_new (G_MAXUINT));
}

static void
closing_fails_waiting_and_later_acquires (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (1);
  FerryPermit *held = ferry_semaphore_try_acquire (semaphore, 1, NULL);
  Ask ask = { semaphore, 1 };
  FerryFuture *waiting = start_and_park (*state, acquire, &ask);

  ferry_semaphore_close (semaphore);
  ferry_permit_release (held);
  assert_int_equal (ferry_semaphore_get_available (semaphore), 1);

  assert_fails (waiting, G_IO_ERROR, G_IO_ERROR_CLOSED);
  assert_fails (start_and_park (*state, acquire, &ask), G_IO_ERROR, G_IO_ERROR_CLOSED);
  assert_try_fails (semaphore, 1, G_IO_ERROR_CLOSED);
}

static void
a_cancelled_request_lets_those_behind_it_through (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (1);
  Ask asks[] = { { semaphore, 2 }, { semaphore, 1 } };
  FerryFuture *large = start_and_park (*state, acquire, &asks[0]);
  FerryFuture *small = start_and_park (*state, acquire, &asks[1]);

  ferry_future_cancel (large);
  assert_cancelled (large);
  ferry_permit_release (iterate_for (small, NULL));
  assert_int_equal (ferry_semaphore_get_available (semaphore), 1);
}

static void
a_request_cancelled_as_it_is_granted_takes_nothing (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (0);
  Ask ask = { semaphore, 1 };
  FerryFuture *task = start_and_park (*state, acquire, &ask);

  assert_true (ferry_semaphore_add_permits (semaphore, 1, NULL));
  assert_int_equal (ferry_semaphore_get_available (semaphore), 0);
  ferry_future_cancel (task);

  assert_cancelled (task);
  assert_int_equal (ferry_semaphore_get_available (semaphore), 1);
}

static void
waits_are_refused_even_with_permits_to_spare (void **state)
{
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (1);
  Ask ask = { semaphore, 1 };

  assert_refused (*state, IN_TASK, blocking_acquire, semaphore, "ferry_semaphore_acquire()");
  assert_refused (*state, IN_MAIN_LOOP, blocking_acquire, semaphore, "ferry_semaphore_try_acquire()");
  assert_refused (*state, IN_MAIN_LOOP, acquire, &ask, "ferry_semaphore_try_acquire()");
  assert_int_equal (ferry_semaphore_get_available (semaphore), 1);
}

static gpointer
acquire_in_thread (gpointer semaphore)
{
  return blocking_acquire (semaphore, NULL);
}

static void
blocking_acquire_needs_no_runtime (void **state)
{
  FerrySemaphore *semaphore = ferry_semaphore_new (0);
  GThread *thread = g_thread_new ("acquirer", acquire_in_thread, semaphore);
  FerryPermit *permit;

  /* Even a request for nothing fails once someone is waiting. */
  while ((permit = ferry_semaphore_try_acquire (semaphore, 0, NULL)) != NULL)
    ferry_permit_release (permit);

  assert_true (ferry_semaphore_add_permits (semaphore, 1, NULL));
  permit = g_thread_join (thread);
  ferry_semaphore_unref (semaphore);
  assert_non_null (permit);
  ferry_permit_release (permit);
}

static gpointer
pass_through (gpointer semaphore,
              GError **error)
{
  ferry_permit_release (ferry_semaphore_acquire (semaphore, 1, error));
  return NULL;
}

static gpointer
try_often (gpointer semaphore,
           GError **error)
{
  for (guint i = 0; i < 1000; i++)
    {
      ferry_permit_release (ferry_semaphore_try_acquire (semaphore, 1, error));
      g_assert_true (ferry_has_budget ());
    }

  return semaphore;
}

static void
acquire_spends_budget_and_try_does_not (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (1);

  assert_spends_budget (f, pass_through, semaphore);
  assert_ptr_equal (run_in (IN_TASK, f->handle, try_often, semaphore, NULL), semaphore);
}

static gpointer
contend (gpointer semaphore,
         GError **error)
{
  static atomic_uint inside;

  for (guint i = 0; i < 500 && *error == NULL; i++)
    {
      guint count = 1 + i % 3;
      g_autoptr (FerryPermit) permit = ferry_semaphore_acquire (semaphore, count, error);

      if (permit == NULL)
        break;

      g_assert_cmpuint (atomic_fetch_add (&inside, count) + count, <=, 3);
      ferry_yield (error);
      inside -= count;
    }

  return NULL;
}

static void
the_limit_holds_among_tasks_and_jobs_that_get_cancelled (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySemaphore) semaphore = ferry_semaphore_new (3);
  FerryFuture *futures[12];

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = (i % 2 ? ferry_spawn : ferry_spawn_blocking) (f->handle, contend, semaphore, NULL, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (futures) / 2; i++)
    {
      ferry_await (ferry_sleep (f->handle, 1), NULL);
      ferry_future_cancel (futures[i]);
    }

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    ferry_await (futures[i], NULL);

  assert_int_equal (ferry_semaphore_get_available (semaphore), 3);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_large_request_holds_back_smaller_ones),
    TEST_ON_BOTH (permits_go_out_in_request_order),
    TEST (the_total_changes_only_by_add_and_forget),
    TEST_ON_BOTH (closing_fails_waiting_and_later_acquires),
    TEST_ON_BOTH (a_cancelled_request_lets_those_behind_it_through),
    TEST_ON_BOTH (a_request_cancelled_as_it_is_granted_takes_nothing),
    TEST_ON_BOTH (waits_are_refused_even_with_permits_to_spare),
    TEST (blocking_acquire_needs_no_runtime),
    TEST_ON_BOTH (acquire_spends_budget_and_try_does_not),
    TEST_ON_BOTH (the_limit_holds_among_tasks_and_jobs_that_get_cancelled),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
