/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#define assert_deadlocks(future) assert_fails (future, FERRY_ERROR, FERRY_ERROR_DEADLOCK)

/* Tells a function of a future that exists only once the function has been spawned. */
typedef struct
{
  FerryFuture *future;
  Event known;
  FerryFunc wait; /* is given a reference to @future */
} Target;

static gpointer
wait_for_target (gpointer data,
                 GError **error)
{
  Target *target = data;
  GError *failure = NULL;

  if (!await_event (&target->known, error))
    return NULL;

  g_assert_null (target->wait (ferry_future_ref (target->future), &failure));

  /* A wait that fails never cancels the caller's own future. */
  if (ferry_yield (error))
    g_propagate_error (error, failure);
  else
    g_error_free (failure);

  return NULL;
}

static void
assert_cannot_wait_for_itself (Fixture *f,
                               FerryFunc wait)
{
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Target target = { .wait = wait };

      target.future = (*spawn) (f->handle, wait_for_target, &target, NULL, NULL);
      event_signal (&target.known);
      assert_deadlocks (target.future);
    }
}

static void
work_cannot_wait_for_itself (void **state)
{
  Fixture *f = *state;

  assert_cannot_wait_for_itself (f, await_future);
}

static gpointer
await_through_a_wrapper (gpointer future,
                         GError **error)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();

  return ferry_await (ferry_with_cancellable (future, cancellable), error);
}

static void
a_wrapper_does_not_hide_a_wait_for_oneself (void **state)
{
  Fixture *f = *state;

  assert_cannot_wait_for_itself (f, await_through_a_wrapper);
}

static gpointer
block_on_in_place (gpointer future,
                   GError **error)
{
  return ferry_block_in_place (block_on_future, future, NULL, error);
}

static void
a_lent_function_cannot_wait_for_its_task (void **state)
{
  Fixture *f = *state;

  assert_cannot_wait_for_itself (f, block_on_in_place);
}

static gpointer
await_close (gpointer scope,
             GError **error)
{
  return ferry_await (ferry_scope_close (scope, LONG_MS), error);
}

static gpointer
shut_scope_down (gpointer scope,
                 GError **error)
{
  return GINT_TO_POINTER (ferry_scope_shutdown (scope, LONG_MS, FERRY_FOREVER, error));
}

static void
assert_cannot_outwait_its_scope (Fixture *f,
                                 SpawnFunc spawn,
                                 FerryFunc wait)
{
  for (guint from_child = 0; from_child < 2; from_child++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
      g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (scope));

      assert_deadlocks (spawn (ferry_scope_get_handle (from_child ? child : scope), wait, scope, NULL, NULL));
    }
}

static void
work_cannot_wait_for_its_own_scope_to_close (void **state)
{
  Fixture *f = *state;

  assert_cannot_outwait_its_scope (f, ferry_spawn, await_close);
  assert_cannot_outwait_its_scope (f, ferry_spawn_blocking, await_close);
  assert_cannot_outwait_its_scope (f, ferry_spawn_blocking, shut_scope_down);
}

static gpointer
shut_runtime_down (gpointer runtime,
                   GError **error)
{
  return GINT_TO_POINTER (ferry_runtime_shutdown (runtime, FERRY_FOREVER, error));
}

static void
a_job_cannot_wait_for_its_own_runtime_to_stop (void **state)
{
  Fixture *f = *state;

  assert_deadlocks (start_job (f->handle, shut_runtime_down, f->runtime));
}

static void
shut_down_own_scope (gpointer scope,
                     const GError *error,
                     gpointer failure)
{
  ferry_scope_shutdown (scope, 0, LONG_MS, failure);
}

static void
a_delivery_cannot_wait_for_its_own_scope_to_close (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (GError) error = NULL;

  ferry_deliver (ferry_scope_get_handle (scope), resolved (f, scope, NULL), shut_down_own_scope, &error, NULL);
  iterate_until (error != NULL);
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
}

static gpointer
block_briefly (gpointer future,
               GError **error)
{
  return ferry_block_on_timeout (NULL, future, LONG_MS, error);
}

static gpointer
block_briefly_on_a_local_task (gpointer handle,
                               GError **error)
{
  return block_briefly (start_local (handle, return_data, SUCCESS), error);
}

static void
a_home_cannot_block_on_its_own_local_task (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;
  Probe probe = { 0 };

  assert_null (ferry_block_on (f->handle, probe_spawn (&probe, ferry_spawn_local, f->handle), &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  iterate_until (probe.data_freed.count == 1);
  assert_int_equal (probe.started.count, 0);

  assert_null (run_in (IN_MAIN_LOOP, NULL, block_briefly_on_a_local_task, f->handle, &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);

  assert_yields (start_job (f->handle, block_briefly_on_a_local_task, f->handle), SUCCESS);
}

static void
ignore_item (gpointer item,
             gpointer data)
{
}

static void
a_home_cannot_block_on_its_own_delivery (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (GError) error = NULL;
  FerryReceiver *receiver;

  ferry_channel_new (1, NULL, &sender, &receiver);
  assert_null (block_briefly (ferry_deliver_each (f->handle, receiver, ignore_item, NULL, NULL), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
}

static void
the_thread_of_a_pollable_scope_cannot_block_on_its_local_task (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new_pollable (f->handle, NULL);
  g_autoptr (GError) error = NULL;

  ferry_scope_dispatch (scope);
  assert_null (block_briefly_on_a_local_task (ferry_scope_get_handle (scope), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_true (ferry_scope_shutdown (scope, 0, LONG_MS, NULL));
}

static gpointer
await_target (gpointer data,
              GError **error)
{
  Target *target = data;

  return await_event (&target->known, error) ? ferry_await (ferry_future_ref (target->future), error) : NULL;
}

static void
any_other_cycle_lasts_until_it_is_cancelled (void **state)
{
  Fixture *f = *state;
  Target target = { 0 };
  g_autoptr (FerryFuture) first = start_task (f->handle, await_target, &target);

  target.future = start_task (f->handle, await_future, ferry_future_ref (first));
  event_signal (&target.known);
  assert_yields (ferry_sleep (f->handle, 10), SUCCESS);
  iterate_until (counter (f, STARTED_TASKS) == 2);
  assert_false (ferry_future_is_done (first));

  ferry_future_cancel (target.future);
  iterate_until (ferry_future_is_done (first));
  assert_cancelled (target.future);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (work_cannot_wait_for_itself),
    TEST_ON_BOTH (a_wrapper_does_not_hide_a_wait_for_oneself),
    TEST_ON_BOTH (a_lent_function_cannot_wait_for_its_task),
    TEST_ON_BOTH (work_cannot_wait_for_its_own_scope_to_close),
    TEST_ON_BOTH (a_job_cannot_wait_for_its_own_runtime_to_stop),
    TEST_ON_BOTH (a_delivery_cannot_wait_for_its_own_scope_to_close),
    TEST_ON_BOTH (a_home_cannot_block_on_its_own_local_task),
    TEST_ON_BOTH (a_home_cannot_block_on_its_own_delivery),
    TEST_ON_BOTH (the_thread_of_a_pollable_scope_cannot_block_on_its_local_task),
    TEST_ON_BOTH (any_other_cycle_lasts_until_it_is_cancelled),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
