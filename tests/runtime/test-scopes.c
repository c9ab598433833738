/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

static gpointer
get_current_handle (gpointer data,
                    GError **error)
{
  return ferry_handle_get_current ();
}

static gpointer
get_handle_of_a_child (gpointer data,
                       GError **error)
{
  return ferry_await (start_job (NULL, get_current_handle, NULL), error);
}

static void
null_means_the_scope_of_the_running_function (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      assert_yields ((*spawn) (handle, get_current_handle, NULL, NULL, NULL), handle);
      assert_yields ((*spawn) (handle, get_handle_of_a_child, NULL, NULL, NULL), handle);
    }
}

static void
elsewhere_null_means_one_default_runtime (void **state)
{
  Fixture *f = *state;
  FerryHandle *handle = ferry_handle_get_current ();

  assert_ptr_not_equal (handle, f->handle);
  assert_ptr_equal (run_in (IN_THREAD, NULL, get_current_handle, NULL, NULL), handle);
  assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, get_current_handle, NULL, NULL), handle);
  assert_yields (start_task (NULL, get_current_handle, NULL), handle);
}

static void
closing_cancels_descendants_and_nothing_else (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) parent = ferry_scope_new (f->handle);
  g_autoptr (FerryScope) closing = ferry_scope_new (ferry_scope_get_handle (parent));
  g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (closing));
  g_autoptr (FerryScope) grandchild = ferry_scope_new (ferry_scope_get_handle (child));
  g_autoptr (FerryScope) sibling = ferry_scope_new (ferry_scope_get_handle (parent));
  FerryScope *scopes[] = { closing, child, grandchild, parent, sibling };
  Probe probes[G_N_ELEMENTS (scopes)];

  for (gsize i = 0; i < G_N_ELEMENTS (scopes); i++)
    {
      probes[i] = (Probe){ PROBE_SLEEPS };
      ferry_future_unref (probe_start (&probes[i], all_spawns[i % 3], ferry_scope_get_handle (scopes[i])));
    }

  assert_yields (ferry_scope_close (closing, 0), SUCCESS);
  for (gsize i = 0; i < G_N_ELEMENTS (scopes); i++)
    assert_int_equal (probes[i].data_freed.count, i < 3);

  assert_yields (ferry_scope_close (parent, 0), SUCCESS);
  assert_int_equal (probes[3].data_freed.count + probes[4].data_freed.count, 2);
}

typedef struct
{
  Gate in_notify;
  Event detached;
} SlowNotify;

static gpointer
return_once_detached (gpointer slow,
                      GError **error)
{
  event_wait (&((SlowNotify *) slow)->detached, 1);
  return slow;
}

static void
free_slowly (gpointer slow)
{
  pass_gate (&((SlowNotify *) slow)->in_notify, NULL);
}

static void
assert_close_waits_for_notify (Fixture *f,
                               GDestroyNotify data_free,
                               GDestroyNotify result_free)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (scope));
  SlowNotify slow = { 0 };
  FerryFuture *closed;

  ferry_future_unref (ferry_spawn_blocking (ferry_scope_get_handle (child), return_once_detached, &slow, data_free, result_free));
  event_signal (&slow.detached);
  event_wait (&slow.in_notify.entered, 1);

  closed = ferry_scope_close (scope, 0);
  let_tasks_run (f);
  g_assert_false (ferry_future_is_done (closed));
  event_signal (&slow.in_notify.open);
  assert_yields (closed, SUCCESS);
}

static void
a_close_waits_for_a_childs_destroy_notifies (void **state)
{
  assert_close_waits_for_notify (*state, free_slowly, NULL);
  assert_close_waits_for_notify (*state, NULL, free_slowly);
}

static void
an_unsettled_promise_holds_its_scope_open (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryFuture) future = NULL;
  FerryPromise *promise = ferry_promise_new (ferry_scope_get_handle (scope), NULL, &future);
  FerryFuture *closed = ferry_scope_close (scope, 0);

  iterate_until (g_cancellable_is_cancelled (ferry_promise_get_cancellable (promise)));
  assert_false (ferry_future_is_done (closed));
  ferry_promise_abandon (promise);
  assert_yields (closed, SUCCESS);
}

static void
a_closed_scope_turns_work_away_with_no_loop_running (void **state)
{
  Fixture *f = *state;
  FerryScope *scope = ferry_scope_new (f->handle);
  g_autoptr (FerryHandle) handle = ferry_handle_ref (ferry_scope_get_handle (scope));
  FerryFuture *promised;

  g_object_unref (scope);
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Probe probe = { 0 };
      FerryFuture *future = probe_spawn (&probe, *spawn, handle);

      assert_int_equal (probe.data_freed.count, 1);
      assert_true (ferry_future_is_done (future));
      assert_cancelled (future);
    }

  assert_cancelled (ferry_sleep (handle, 0));
  assert_cancelled (ferry_timeout (handle, ferry_sleep (f->handle, LONG_MS), LONG_MS));

  ferry_promise_resolve (ferry_promise_new (handle, g_free, &promised), g_strdup ("late"));
  assert_cancelled (promised);
}

static void
a_done_future_can_be_collected_after_its_scope_has_closed (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  FerryFuture *future = start_task (handle, return_data, f);

  iterate_until (ferry_future_is_done (future));
  assert_yields (ferry_scope_close (scope, 0), SUCCESS);
  assert_ptr_equal (ferry_block_on (handle, future, NULL), f);
}

static gpointer
spawn_after_event (gpointer event,
                   GError **error)
{
  if (!await_event (event, error))
    return NULL;

  return ferry_await (start_job (NULL, return_data, event), error);
}

static void
during_the_grace_period_work_runs_and_spawns_but_not_at_home (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  Probe local = { PROBE_SLEEPS };
  Event closing = { 0 };
  FerryFuture *local_task = probe_start (&local, ferry_spawn_local, handle);
  FerryFuture *task = start_task (handle, spawn_after_event, &closing);
  FerryFuture *closed = ferry_scope_close (scope, LONG_MS);

  assert_cancelled (local_task);
  assert_cancelled (start_local (handle, return_data, f));
  assert_false (ferry_future_is_done (closed));

  event_signal (&closing);
  assert_yields (task, &closing);
  assert_yields (closed, SUCCESS);
  assert_cancelled (start_task (handle, return_data, f));
}

static void
work_is_cancelled_when_the_grace_period_ends (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *task = probe_start (&probe, ferry_spawn, ferry_scope_get_handle (scope));
  gint64 start = g_get_monotonic_time ();

  /* Releasing the close's future must not lose its timer. */
  ferry_future_unref (ferry_scope_close (scope, 10));
  assert_cancelled (task);
  assert_true (g_get_monotonic_time () - start >= 10 * 1000);
}

static void
a_second_close_can_cut_the_grace_period_short (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryFuture *sleep = ferry_sleep (ferry_scope_get_handle (scope), LONG_MS);
  FerryFuture *patient = ferry_scope_close (scope, FERRY_FOREVER);

  assert_yields (ferry_scope_close (scope, 0), SUCCESS);
  assert_yields (patient, SUCCESS);
  assert_cancelled (sleep);
  assert_yields (ferry_scope_close (scope, LONG_MS), SUCCESS);
}

static void
a_close_cannot_be_cancelled (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *job = probe_start (&probe, ferry_spawn_blocking, ferry_scope_get_handle (scope));
  FerryFuture *closed = ferry_scope_close (scope, 0);

  ferry_future_cancel (closed);
  iterate_pending ();
  assert_false (ferry_future_is_done (closed));
  probe_finish (&probe, job);
  assert_yields (closed, SUCCESS);
}

static void
releasing_a_scope_closes_it (void **state)
{
  Fixture *f = *state;
  FerryScope *scope = ferry_scope_new (f->handle);
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *task = probe_start (&probe, ferry_spawn, ferry_scope_get_handle (scope));

  g_object_unref (scope);
  assert_cancelled (task);
}

static gpointer
get_handle_for_object (gpointer object,
                       GError **error)
{
  return ferry_handle_for_object (object);
}

static void
an_objects_scope_closes_when_it_is_disposed (void **state)
{
  Fixture *f = *state;
  g_autoptr (GObject) object = g_object_new (G_TYPE_OBJECT, NULL);
  FerryHandle *handle = run_in (IN_MAIN_LOOP, NULL, get_handle_for_object, object, NULL);
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *task = probe_start (&probe, ferry_spawn, handle);

  assert_ptr_equal (ferry_handle_for_object (object), handle);
  g_object_run_dispose (object);
  assert_cancelled (task);

  /* Dispose may run again, and code that runs after it may still ask. */
  assert_cancelled (start_task (ferry_handle_for_object (object), return_data, f));
  g_object_run_dispose (object);
}

static void
an_objects_handle_does_not_keep_it_alive (void **state)
{
  Fixture *f = *state;
  GObject *object = g_object_new (G_TYPE_OBJECT, NULL);
  g_autoptr (FerryHandle) handle = ferry_handle_ref (ferry_handle_for_object (object));
  FerryFuture *sleep = ferry_sleep (handle, LONG_MS);

  g_object_add_weak_pointer (object, (gpointer *) &object);
  g_object_unref (object);
  assert_null (object);
  assert_cancelled (sleep);
  assert_cancelled (start_task (handle, return_data, f));
}

static void
shutdown_gives_grace_and_then_cancels (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *slow = probe_start (&probe, ferry_spawn_blocking, handle);
  gint64 start = g_get_monotonic_time ();

  assert_true (ferry_scope_shutdown (scope, 10, FERRY_FOREVER, NULL));
  assert_true (g_get_monotonic_time () - start >= 10 * 1000);
  assert_int_equal (probe.data_freed.count, 1);
  assert_cancelled (slow);
}

static void
shutdown_names_what_outlasts_its_limit (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (scope));
  g_autoptr (GError) error = NULL;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *job = probe_start (&probe, ferry_spawn_blocking, ferry_scope_get_handle (child));

  /* The limit counts from the call, not from the end of the grace period. */
  ferry_future_set_name (job, "thumbnails");
  assert_false (ferry_scope_shutdown (scope, LONG_MS, 5, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  assert_contains (error->message, "thumbnails");

  probe_finish (&probe, job);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
}

typedef struct
{
  atomic_int alive;
  atomic_int depth;
} Family;

static void
leave_family (gpointer family)
{
  ((Family *) family)->alive--;
}

static void add_to_family (Family *family, FerryHandle *handle);

static gpointer
multiply (gpointer data,
          GError **error)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (NULL);

  add_to_family (data, NULL);
  add_to_family (data, ferry_scope_get_handle (scope));
  ferry_yield (NULL);
  return NULL;
}

static void
add_to_family (Family *family,
               FerryHandle *handle)
{
  family->alive++;
  ferry_future_unref (all_spawns[family->depth++ % 4](handle, multiply, family, leave_family, NULL));
}

static void
nothing_outlives_a_close_that_races_with_spawning (void **state)
{
  Fixture *f = *state;

  for (guint round = 0; round < 100; round++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
      Family family = { 0 };

      add_to_family (&family, ferry_scope_get_handle (scope));
      iterate_until (family.depth > (int) round);
      if (round % 2 == 0)
        assert_yields (ferry_scope_close (scope, round % 4 / 2), SUCCESS);
      else
        assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));

      assert_int_equal (family.alive, 0);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (null_means_the_scope_of_the_running_function),
    TEST_ON_BOTH (elsewhere_null_means_one_default_runtime),
    TEST_ON_BOTH (closing_cancels_descendants_and_nothing_else),
    TEST_ON_BOTH (a_close_waits_for_a_childs_destroy_notifies),
    TEST_ON_BOTH (an_unsettled_promise_holds_its_scope_open),
    TEST_ON_BOTH (a_closed_scope_turns_work_away_with_no_loop_running),
    TEST_ON_BOTH (a_done_future_can_be_collected_after_its_scope_has_closed),
    TEST_ON_BOTH (during_the_grace_period_work_runs_and_spawns_but_not_at_home),
    TEST_ON_BOTH (work_is_cancelled_when_the_grace_period_ends),
    TEST_ON_BOTH (a_second_close_can_cut_the_grace_period_short),
    TEST_ON_BOTH (a_close_cannot_be_cancelled),
    TEST_ON_BOTH (releasing_a_scope_closes_it),
    TEST_ON_BOTH (an_objects_scope_closes_when_it_is_disposed),
    TEST_ON_BOTH (an_objects_handle_does_not_keep_it_alive),
    TEST_ON_BOTH (shutdown_gives_grace_and_then_cancels),
    TEST_ON_BOTH (shutdown_names_what_outlasts_its_limit),
    TEST_ON_BOTH (nothing_outlives_a_close_that_races_with_spawning),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
