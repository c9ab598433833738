/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

static void
keep_result (GObject *source,
             GAsyncResult *result,
             gpointer location)
{
  g_assert_null (*(GTask **) location);
  *(GTask **) location = g_object_ref (G_TASK (result));
}

/* Sets @answered when the callback runs. */
static void
offer (FerryFuture *future,
       GCancellable *cancellable,
       GTask **answered)
{
  g_autoptr (GTask) task = g_task_new (NULL, cancellable, keep_result, answered);

  /* So that each error comes from the future. */
  g_task_set_check_cancellable (task, FALSE);
  ferry_future_return_to_gtask (future, task);
}

static void
assert_answer_fails (GTask **answered,
                     GIOErrorEnum code)
{
  g_autoptr (GError) error = NULL;

  iterate_until (*answered != NULL);
  assert_null (g_task_propagate_pointer (*answered, &error));
  assert_error (error, G_IO_ERROR, code);
  g_clear_object (answered);
}

static void
a_value_or_an_error_becomes_the_result (void **state)
{
  Fixture *f = *state;
  GTask *answered = NULL;

  offer (ferry_spawn (f->handle, return_data, f, NULL, NULL), NULL, &answered);
  iterate_until (answered != NULL);
  assert_ptr_equal (g_task_propagate_pointer (answered, NULL), f);
  g_clear_object (&answered);

  offer (ferry_spawn (f->handle, return_failure, NULL, NULL, NULL), NULL, &answered);
  assert_answer_fails (&answered, G_IO_ERROR_FAILED);
}

static void
the_callback_runs_later_in_the_context_of_the_task (void **state)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  GTask *answered = NULL;
  Event freed = { 0 };

  g_main_context_push_thread_default (context);
  offer (new_resolved (((Fixture *) *state)->handle, &freed, event_signal), NULL, &answered);
  g_main_context_pop_thread_default (context);

  iterate_pending ();
  assert_null (answered);
  while (answered == NULL)
    g_main_context_iteration (context, TRUE);

  /* Nobody took the value. */
  assert_int_equal (freed.count, 0);
  g_object_unref (answered);
  assert_int_equal (freed.count, 1);
}

typedef struct
{
  FerryPromise *promise;
  GTask *answered;
} Settling;

static gpointer
resolve (gpointer data,
         GError **error)
{
  Settling *settling = data;

  ferry_promise_resolve (settling->promise, NULL);
  return settling->answered;
}

static void
the_callback_never_runs_inside_a_ferry_call (void **state)
{
  Fixture *f = *state;
  FerryFuture *future;
  Settling settling = { ferry_promise_new (f->handle, NULL, &future) };

  offer (future, NULL, &settling.answered);
  assert_non_null (run_in (IN_TASK, f->handle, return_data, f, NULL));
  assert_null (run_in (IN_MAIN_LOOP, f->handle, resolve, &settling, NULL));

  iterate_until (settling.answered != NULL);
  g_object_unref (settling.answered);
}

static void
the_cancellable_cancels_the_future (void **state)
{
  Fixture *f = *state;
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GTask *answered = NULL;
  Event started = { 0 };

  offer (ferry_spawn (f->handle, sleep_until_cancelled, &started, NULL, NULL), cancellable, &answered);
  iterate_until (started.count > 0);
  g_cancellable_cancel (cancellable);
  assert_answer_fails (&answered, G_IO_ERROR_CANCELLED);

  offer (ferry_sleep (f->handle, FERRY_FOREVER), cancellable, &answered);
  assert_answer_fails (&answered, G_IO_ERROR_CANCELLED);
}

static void
the_callback_runs_when_the_scope_has_closed (void **state)
{
  FerryScope *scope = ferry_scope_new (((Fixture *) *state)->handle);
  GTask *answered = NULL;

  offer (ferry_sleep (ferry_scope_get_handle (scope), FERRY_FOREVER), NULL, &answered);
  g_object_unref (scope);
  assert_answer_fails (&answered, G_IO_ERROR_CANCELLED);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_value_or_an_error_becomes_the_result),
    TEST_ON_BOTH (the_callback_runs_later_in_the_context_of_the_task),
    TEST_ON_BOTH (the_callback_never_runs_inside_a_ferry_call),
    TEST_ON_BOTH (the_cancellable_cancels_the_future),
    TEST_ON_BOTH (the_callback_runs_when_the_scope_has_closed),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
