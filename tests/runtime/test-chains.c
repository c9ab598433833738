/* SPDX-License-Identifier: MIT */

/* Long chains and large numbers. Each chain is set off from a task with a small stack, and each number
 * is one at which a cost that grew with it would outlast the watchdog. */

#include "tests/runtime/child.h"

#define LENGTH (WITH_SANITIZER ? 5000 : 200000)

static void
use_small_stacks (Fixture *f)
{
  fixture_configure (f, "task-stack-size", 128 * 1024);
}

static gpointer
cancel (gpointer future,
        GError **error)
{
  ferry_future_cancel (future);
  return SUCCESS;
}

static gpointer
resolve (gpointer promise,
         GError **error)
{
  ferry_promise_resolve (promise, SUCCESS);
  return SUCCESS;
}

static gpointer
release (gpointer future,
         GError **error)
{
  ferry_future_unref (future);
  return SUCCESS;
}

static gpointer
dispose (gpointer object,
         GError **error)
{
  g_object_run_dispose (object);
  return SUCCESS;
}

/* Timeouts and races in turn. */
static FerryFuture *
wrap_deeply (FerryHandle *handle,
             FerryFuture *future)
{
  for (guint i = 0; i < LENGTH; i++)
    future = i % 2 == 0 ? ferry_timeout (handle, future, LONG_MS) : ferry_race (handle, &future, 1);

  return future;
}

static void
cancellation_goes_down_any_number_of_wrappers (void **state)
{
  Fixture *f = *state;
  FerryFuture *inner, *outer;

  use_small_stacks (f);
  inner = ferry_sleep (f->handle, LONG_MS);
  outer = wrap_deeply (f->handle, ferry_future_ref (inner));

  assert_yields (start_task (f->handle, cancel, outer), SUCCESS);
  assert_true (ferry_future_is_done (inner));
  assert_cancelled (inner);
  assert_cancelled (outer);
}

static void
a_result_comes_up_through_any_number_of_wrappers (void **state)
{
  Fixture *f = *state;
  FerryPromise *promise;
  FerryFuture *future;

  use_small_stacks (f);
  promise = ferry_promise_new (f->handle, NULL, &future);
  future = start_task (f->handle, await_future, wrap_deeply (f->handle, future));

  assert_yields (start_task (f->handle, resolve, promise), SUCCESS);
  assert_yields (future, SUCCESS);
}

static void
results_that_are_futures_are_freed_however_deep (void **state)
{
  Fixture *f = *state;
  Event freed = { 0 };
  FerryFuture *future;

  use_small_stacks (f);
  future = resolved (f, &freed, event_signal);
  for (guint i = 0; i < LENGTH; i++)
    future = resolved (f, future, (GDestroyNotify) ferry_future_unref);

  assert_yields (start_task (f->handle, release, future), SUCCESS);
  assert_int_equal (freed.count, 1);
}

static void
cancellation_goes_through_any_number_of_cancellables (void **state)
{
  Fixture *f = *state;
  g_autoptr (GPtrArray) promises = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_promise_abandon);
  g_autoptr (FerryFuture) first = NULL;
  GCancellable *last;

  use_small_stacks (f);
  g_ptr_array_add (promises, ferry_promise_new (f->handle, NULL, &first));
  last = ferry_promise_get_cancellable (promises->pdata[0]);

  for (guint i = 1; i < 5000; i++)
    {
      FerryFuture *future;

      g_ptr_array_add (promises, ferry_promise_new (f->handle, NULL, &future));
      ferry_future_unref (ferry_with_cancellable (future, last));
      last = ferry_promise_get_cancellable (promises->pdata[i]);
    }

  assert_yields (start_task (f->handle, cancel, first), SUCCESS);
  assert_true (g_cancellable_is_cancelled (last));
}

/* Outermost first. */
static GPtrArray *
nest_scopes (FerryHandle *handle)
{
  GPtrArray *scopes = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < LENGTH; i++)
    {
      g_ptr_array_add (scopes, ferry_scope_new (handle));
      handle = ferry_scope_get_handle (scopes->pdata[i]);
    }

  return scopes;
}

static void
a_close_goes_down_any_number_of_scopes (void **state)
{
  Fixture *f = *state;
  g_autoptr (GPtrArray) scopes = NULL;
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *innermost;

  use_small_stacks (f);
  scopes = nest_scopes (f->handle);
  innermost = probe_start (&probe, ferry_spawn, ferry_scope_get_handle (scopes->pdata[LENGTH - 1]));

  assert_yields (start_task (f->handle, dispose, scopes->pdata[0]), SUCCESS);
  assert_cancelled (innermost);
  assert_yields (ferry_scope_close (scopes->pdata[0], 0), SUCCESS);
}

static void
the_depth_of_a_scope_adds_nothing_to_its_cost (void **state)
{
  Fixture *f = *state;
  g_autoptr (GPtrArray) scopes = nest_scopes (f->handle);
  g_autofree Inbox *inboxes = g_new0 (Inbox, LENGTH);

  for (guint i = 0; i < LENGTH; i++)
    inbox_deliver (&inboxes[i], ferry_scope_get_handle (scopes->pdata[i]), ferry_sleep (f->handle, LONG_MS));

  for (guint i = LENGTH; i-- > LENGTH / 2;)
    assert_true (ferry_scope_shutdown (scopes->pdata[i], 0, FERRY_FOREVER, NULL));
  assert_true (ferry_scope_shutdown (scopes->pdata[0], 0, FERRY_FOREVER, NULL));

  for (guint i = 0; i < LENGTH; i++)
    assert_int_equal (inboxes[i].freed.count, 1);
}

static void
check_order (gpointer value,
             const GError *error,
             gpointer data)
{
  guint *last = data;

  g_assert_cmpuint (GPOINTER_TO_UINT (value), ==, *last + 2);
  *last += 2;
}

static void
a_shutdown_does_not_pay_for_other_scopes_deliveries_or_disturb_their_order (void **state)
{
  Fixture *f = *state;
  g_autoptr (GPtrArray) scopes = g_ptr_array_new_with_free_func (g_object_unref);
  guint last = 0;

  for (guint i = 0; i < LENGTH; i++)
    {
      g_ptr_array_add (scopes, ferry_scope_new (f->handle));
      ferry_deliver (ferry_scope_get_handle (scopes->pdata[i]), resolved (f, GUINT_TO_POINTER (i + 1), NULL), check_order, &last, NULL);
    }

  for (guint i = 0; i < LENGTH; i += 2)
    assert_true (ferry_scope_shutdown (scopes->pdata[i], 0, FERRY_FOREVER, NULL));

  assert_int_equal (last, 0);
  iterate_until (last == LENGTH);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (cancellation_goes_down_any_number_of_wrappers),
    TEST_ON_MULTI_THREAD (a_result_comes_up_through_any_number_of_wrappers),
    TEST_ON_MULTI_THREAD (results_that_are_futures_are_freed_however_deep),
    TEST_ON_MULTI_THREAD (cancellation_goes_through_any_number_of_cancellables),
    TEST_ON_MULTI_THREAD (a_close_goes_down_any_number_of_scopes),
    TEST_ON_MULTI_THREAD (the_depth_of_a_scope_adds_nothing_to_its_cost),
    TEST_ON_MULTI_THREAD (a_shutdown_does_not_pay_for_other_scopes_deliveries_or_disturb_their_order),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
