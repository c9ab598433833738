/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#include <poll.h>

static void
a_local_task_runs_and_is_freed_at_home (void **state)
{
  Fixture *f = *state;
  Probe probe = { 0 };
  FerryFuture *future = probe_spawn (&probe, ferry_spawn_local, f->handle);

  assert_int_equal (probe.started.count, 0);
  assert_yields (future, &probe);
  assert_true (is_this_thread (probe.started_on));
  assert_true (is_this_thread (probe.data_freed_on));
}

static gpointer
cancel_future (gpointer future,
               GError **error)
{
  ferry_future_cancel (future);
  return NULL;
}

static void
a_local_task_cancelled_from_afar_before_it_starts_is_freed_at_home (void **state)
{
  Fixture *f = *state;
  Probe probe = { 0 };
  FerryFuture *future = probe_spawn (&probe, ferry_spawn_local, f->handle);

  ferry_await (start_job (f->handle, cancel_future, future), NULL);
  assert_int_equal (probe.data_freed.count, 0);
  assert_cancelled (future);
  assert_int_equal (probe.started.count, 0);
  assert_true (is_this_thread (probe.data_freed_on));
}

static FerryScope *
new_scope_in (GMainContext *context,
              FerryHandle *parent)
{
  FerryScope *scope;

  g_main_context_push_thread_default (context);
  scope = ferry_scope_new (parent);
  g_main_context_pop_thread_default (context);
  return scope;
}

/* Takes @future, which nothing but @context must be able to finish. */
static void
assert_runs_in (GMainContext *context,
                FerryFuture *future)
{
  iterate_pending ();
  assert_false (ferry_future_is_done (future));
  while (!ferry_future_is_done (future))
    g_main_context_iteration (context, TRUE);
  assert_yields (future, SUCCESS);
}

static void
a_scopes_home_is_its_parents_or_else_where_it_was_made (void **state)
{
  Fixture *f = *state;
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (FerryScope) parent = new_scope_in (context, f->handle);
  g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (parent));

  assert_runs_in (context, start_local (ferry_scope_get_handle (parent), return_data, SUCCESS));
  assert_runs_in (context, start_local (ferry_scope_get_handle (child), return_data, SUCCESS));
}

static gpointer
start_local_task (gpointer data,
                  GError **error)
{
  return start_local (NULL, return_data, SUCCESS);
}

static gpointer
start_local_task_through_a_task (gpointer data,
                                 GError **error)
{
  return ferry_await (start_task (NULL, start_local_task, NULL), error);
}

static void
a_runtimes_handle_uses_the_home_of_the_first_spawner (void **state)
{
  Fixture *f = *state;
  g_autoptr (GMainContext) context = g_main_context_new ();
  FerryFuture *direct, *indirect, *job;

  g_main_context_push_thread_default (context);
  direct = start_local (f->handle, return_data, SUCCESS);
  job = start_job (f->handle, start_local_task_through_a_task, NULL);
  g_main_context_pop_thread_default (context);

  indirect = iterate_for (job, NULL);
  iterate_pending ();
  assert_false (ferry_future_is_done (direct));
  assert_runs_in (context, indirect);
  assert_yields (direct, SUCCESS);
}

static void
a_close_needs_the_home_to_run (void **state)
{
  Fixture *f = *state;
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (FerryScope) scope = new_scope_in (context, f->handle);
  Probe probe = { 0 };

  ferry_future_unref (probe_spawn (&probe, ferry_spawn_local, ferry_scope_get_handle (scope)));
  assert_runs_in (context, ferry_scope_close (scope, 0));
  assert_int_equal (probe.data_freed.count, 1);
}

static void
a_local_task_never_resumes_with_a_result_once_its_owner_has_gone (void **state)
{
  Fixture *f = *state;
  GObject *owner = g_object_new (G_TYPE_OBJECT, NULL);
  Event freed = { 0 };
  FerryFuture *promised;
  FerryPromise *promise = ferry_promise_new (f->handle, event_signal, &promised);
  FerryFuture *task = start_local (ferry_handle_for_object (owner), await_future, promised);

  iterate_pending ();
  ferry_promise_resolve (promise, &freed);
  g_object_unref (owner);
  assert_cancelled (task);
  assert_int_equal (freed.count, 1);
}

static void
busy_local_tasks_leave_room_for_idle_sources (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);

  for (guint i = 0; i < 10; i++)
    ferry_future_unref (start_local (ferry_scope_get_handle (scope), yield_until_cancelled, NULL));
  for (guint i = 0; i < 5; i++)
    assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, return_data, f, NULL), f);
  assert_yields (ferry_scope_close (scope, 0), SUCCESS);
}

static gpointer
await_a_sleep (gpointer handle,
               GError **error)
{
  return ferry_await (ferry_sleep (handle, 1), error);
}

static gpointer
await_a_long_sleep (gpointer handle,
                    GError **error)
{
  return ferry_await (ferry_sleep (handle, LONG_MS), error);
}

static gpointer
nest_a_main_loop (gpointer data,
                  GError **error)
{
  GError *failure = NULL;

  /* The callback runs on this task's stack, but parking there would corrupt GLib's state. */
  g_assert_null (run_in (IN_MAIN_LOOP, NULL, await_a_long_sleep, data, &failure));
  check_refused (&failure);
  return await_a_sleep (data, error);
}

static void
a_callback_of_a_loop_nested_in_a_local_task_cannot_wait (void **state)
{
  Fixture *f = *state;

  assert_yields (start_local (f->handle, nest_a_main_loop, f->handle), SUCCESS);
}

static gpointer
shut_scope_down (gpointer scope,
                 GError **error)
{
  return GINT_TO_POINTER (ferry_scope_shutdown (scope, 0, LONG_MS, error));
}

static gpointer
shut_down_beside_other_work (gpointer data,
                             GError **error)
{
  Fixture *f = g_object_get_data (data, "fixture");
  Probe *bystander = g_object_get_data (data, "bystander");
  Event idle_ran = { 0 };
  guint idle = g_idle_add_once (event_signal, &idle_ran);

  ferry_future_unref (probe_spawn (bystander, ferry_spawn_local, f->handle));
  shut_scope_down (data, error);
  g_assert_cmpuint (bystander->started.count + idle_ran.count, ==, 0);
  g_source_remove (idle);
  return NULL;
}

static void
shutdown_at_home_runs_its_own_wind_up_and_nothing_else (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (scope));
  g_autoptr (GError) error = NULL;
  Probe local = { PROBE_SLEEPS }, task = { PROBE_SLEEPS }, bystander = { 0 };
  Inbox inbox = { 0 };

  ferry_future_unref (probe_start (&local, ferry_spawn_local, ferry_scope_get_handle (child)));
  inbox_deliver (&inbox, ferry_scope_get_handle (scope), probe_start (&task, ferry_spawn, ferry_scope_get_handle (scope)));

  g_object_set_data (G_OBJECT (scope), "fixture", f);
  g_object_set_data (G_OBJECT (scope), "bystander", &bystander);
  run_in (IN_MAIN_LOOP, NULL, shut_down_beside_other_work, scope, &error);
  assert_no_error (error);
  assert_int_equal (local.data_freed.count + task.data_freed.count + inbox.freed.count, 3);
  assert_int_equal (inbox.called.count, 0);
  iterate_until (bystander.result_freed.count == 1);
}

typedef struct
{
  FerryScope *scope;
  Event done;
} Unloader;

static void
shut_down_in_delivery (gpointer value,
                       const GError *error,
                       gpointer data)
{
  Unloader *unloader = data;

  g_assert_true (ferry_scope_shutdown (unloader->scope, 0, LONG_MS, NULL));
  event_signal (&unloader->done);
}

static void
a_delivery_can_shut_down_another_scope_of_its_home (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Unloader unloader = { scope };
  Probe local = { PROBE_SLEEPS };

  ferry_future_unref (probe_start (&local, ferry_spawn_local, ferry_scope_get_handle (scope)));
  ferry_deliver (f->handle, resolved (f, NULL, NULL), shut_down_in_delivery, &unloader, NULL);
  iterate_until (unloader.done.count == 1);
  assert_int_equal (local.data_freed.count, 1);
}

static void
shutdown_away_from_home_leaves_the_wind_up_to_the_home (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Probe local = { PROBE_SLEEPS };

  ferry_future_unref (probe_start (&local, ferry_spawn_local, ferry_scope_get_handle (scope)));
  assert_ptr_equal (run_in (IN_THREAD, NULL, shut_scope_down, scope, NULL), SUCCESS);
  assert_true (is_this_thread (local.returned_on));
}

static gboolean
is_readable (FerryScope *scope,
             int timeout_ms)
{
  struct pollfd fd = { ferry_scope_get_fd (scope), POLLIN };

  return poll (&fd, 1, timeout_ms) == 1;
}

static void
dispatch_until (FerryScope *scope,
                Event *event)
{
  while (event->count == 0 && is_readable (scope, -1))
    ferry_scope_dispatch (scope);
}

static void
a_pollable_scope_is_its_own_home (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new_pollable (f->handle, NULL);
  g_autoptr (FerryScope) child = ferry_scope_new (ferry_scope_get_handle (scope));
  Inbox inbox = { 0 };

  assert_false (is_readable (scope, 0));
  inbox_deliver (&inbox, ferry_scope_get_handle (child), start_job (f->handle, return_data, f));
  assert_true (is_readable (scope, -1));
  iterate_pending ();
  assert_int_equal (inbox.called.count, 0);

  dispatch_until (scope, &inbox.freed);
  assert_ptr_equal (inbox.value, f);
  assert_true (is_this_thread (inbox.called_on));
  assert_false (is_readable (scope, 0));
}

static gpointer
take_many_turns (gpointer data,
                 GError **error)
{
  for (guint i = 0; i < 100; i++)
    g_assert_true (ferry_yield (error));

  g_assert_nonnull (await_a_sleep (NULL, error));
  return signal_event (data, error);
}

static void
a_pollable_scope_stays_readable_while_it_has_work (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new_pollable (f->handle, NULL);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  Event done = { 0 };

  ferry_future_unref (start_local (handle, yield_until_cancelled, NULL));
  ferry_future_unref (start_local (handle, take_many_turns, &done));
  dispatch_until (scope, &done);
  assert_true (ferry_scope_shutdown (scope, 0, LONG_MS, NULL));
}

static void
shutting_a_pollable_scope_down_winds_it_up_and_releasing_it_closes_its_descriptor (void **state)
{
  Fixture *f = *state;
  FerryScope *scope;
  Probe local = { PROBE_SLEEPS };
  guint n_descriptors;

  assert_yields (ferry_sleep (f->handle, 1), SUCCESS);
  n_descriptors = count_descriptors ();
  scope = ferry_scope_new_pollable (f->handle, NULL);
  ferry_future_unref (probe_spawn (&local, ferry_spawn_local, ferry_scope_get_handle (scope)));
  dispatch_until (scope, &local.started);

  assert_true (ferry_scope_shutdown (scope, 0, LONG_MS, NULL));
  assert_int_equal (local.data_freed.count, 1);
  g_object_unref (scope);
  iterate_until (count_descriptors () == n_descriptors);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_local_task_runs_and_is_freed_at_home),
    TEST_ON_BOTH (a_local_task_cancelled_from_afar_before_it_starts_is_freed_at_home),
    TEST_ON_BOTH (a_scopes_home_is_its_parents_or_else_where_it_was_made),
    TEST_ON_BOTH (a_runtimes_handle_uses_the_home_of_the_first_spawner),
    TEST_ON_BOTH (a_close_needs_the_home_to_run),
    TEST_ON_BOTH (a_local_task_never_resumes_with_a_result_once_its_owner_has_gone),
    TEST_ON_BOTH (busy_local_tasks_leave_room_for_idle_sources),
    TEST_ON_BOTH (a_callback_of_a_loop_nested_in_a_local_task_cannot_wait),
    TEST_ON_BOTH (shutdown_at_home_runs_its_own_wind_up_and_nothing_else),
    TEST_ON_BOTH (a_delivery_can_shut_down_another_scope_of_its_home),
    TEST_ON_BOTH (shutdown_away_from_home_leaves_the_wind_up_to_the_home),
    TEST_ON_BOTH (a_pollable_scope_is_its_own_home),
    TEST_ON_MULTI_THREAD (a_pollable_scope_stays_readable_while_it_has_work),
    TEST_ON_BOTH (shutting_a_pollable_scope_down_winds_it_up_and_releasing_it_closes_its_descriptor),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
