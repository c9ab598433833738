/* SPDX-License-Identifier: MIT */

/* A home that is entered again from one of its own callbacks, and a home whose context goes away. */

#include "tests/runtime/probes.h"

#include <poll.h>

typedef struct
{
  FerryScope *inner;
  Probe probe;
  gboolean closed;
} Nested;

static void
shut_the_inner_scope_down (gpointer data)
{
  Nested *nested = data;

  nested->closed = ferry_scope_shutdown (nested->inner, 0, FERRY_FOREVER, NULL);
}

static void
ignore_result (gpointer value,
               const GError *error,
               gpointer data)
{
}

static void
a_shutdown_can_run_inside_another (void **state)
{
  Fixture *f = *state;

  /* As a child, its task is already being wound up by the outer shutdown. */
  for (int is_child = 0; is_child < 2; is_child++)
    {
      g_autoptr (FerryScope) outer = ferry_scope_new (f->handle);
      g_autoptr (FerryScope) inner = ferry_scope_new (is_child ? ferry_scope_get_handle (outer) : f->handle);
      Nested nested = { inner, { PROBE_SLEEPS } };
      FerryFuture *task;

      ferry_deliver (ferry_scope_get_handle (outer), ferry_sleep (f->handle, LONG_MS), ignore_result, &nested, shut_the_inner_scope_down);
      task = probe_start (&nested.probe, ferry_spawn_local, ferry_scope_get_handle (inner));

      assert_true (ferry_scope_shutdown (outer, 0, FERRY_FOREVER, NULL));
      assert_true (nested.closed);
      assert_cancelled (task);
    }
}

static gboolean
is_readable (FerryScope *scope,
             int timeout_ms)
{
  return poll (&(struct pollfd){ .fd = ferry_scope_get_fd (scope), .events = POLLIN }, 1, timeout_ms) == 1;
}

static void
dispatch_until_quiet (FerryScope *scope)
{
  while (is_readable (scope, 0))
    ferry_scope_dispatch (scope);
}

/* As a modal dialog does: the host's loop runs inside a delivery, and its callbacks start and wake work. */
static void
run_a_dialog (gpointer value,
              const GError *error,
              gpointer scope)
{
  FerryFuture *answer, *task;
  FerryPromise *promise = ferry_promise_new (NULL, NULL, &answer);

  dispatch_until_quiet (scope);
  task = start_local (NULL, await_future, answer);
  g_assert_true (is_readable (scope, 0));

  dispatch_until_quiet (scope);
  ferry_promise_resolve (promise, SUCCESS);
  g_assert_true (is_readable (scope, 0));

  dispatch_until_quiet (scope);
  g_assert_true (ferry_await (task, NULL) == SUCCESS);
  g_object_set_data (scope, "answered", SUCCESS);
}

static void
a_pollable_scope_stays_readable_in_a_nested_loop (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new_pollable (f->handle, NULL);

  ferry_deliver (ferry_scope_get_handle (scope), resolved (f, SUCCESS, NULL), run_a_dialog, scope, NULL);
  dispatch_until_quiet (scope);
  assert_non_null (g_object_get_data (G_OBJECT (scope), "answered"));
}

static FerryHandle *
get_handle_under (GMainContext *context,
                  GObject *object)
{
  FerryHandle *handle;

  g_main_context_push_thread_default (context);
  handle = ferry_handle_for_object (object);
  g_main_context_pop_thread_default (context);

  return handle;
}

static void
an_objects_scope_leaves_a_context_once_that_is_abandoned (void **state)
{
  Fixture *f = *state;
  g_autoptr (GObject) object = g_object_new (G_TYPE_OBJECT, NULL);
  GMainContext *temporary = g_main_context_new ();
  FerryHandle *handle = get_handle_under (temporary, object);
  Inbox before = { 0 };
  Inbox after = { 0 };

  inbox_deliver (&before, handle, resolved (f, SUCCESS, NULL));
  iterate_pending ();
  assert_int_equal (before.called.count, 0);
  while (before.freed.count == 0)
    g_main_context_iteration (temporary, TRUE);

  g_main_context_unref (temporary);
  inbox_deliver (&after, handle, resolved (f, SUCCESS, NULL));
  iterate_until (after.freed.count == 1);
  assert_int_equal (after.called.count, 1);
}

static void
get_handle_for_object (gpointer value,
                       const GError *error,
                       gpointer object)
{
  ferry_handle_for_object (object);
}

static void
an_objects_scope_leaves_a_pollable_scope_once_that_is_released (void **state)
{
  Fixture *f = *state;
  g_autoptr (GObject) object = g_object_new (G_TYPE_OBJECT, NULL);
  FerryScope *scope = ferry_scope_new_pollable (f->handle, NULL);
  Inbox before = { 0 };
  Inbox after = { 0 };

  ferry_deliver (ferry_scope_get_handle (scope), resolved (f, SUCCESS, NULL), get_handle_for_object, object, NULL);
  dispatch_until_quiet (scope);
  inbox_deliver (&before, ferry_handle_for_object (object), resolved (f, SUCCESS, NULL));
  dispatch_until_quiet (scope);
  assert_int_equal (before.called.count, 1);

  g_object_unref (scope);
  inbox_deliver (&after, ferry_handle_for_object (object), resolved (f, SUCCESS, NULL));
  iterate_pending ();
  assert_int_equal (after.called.count, 1);
}

static void
a_context_and_its_descriptors_go_with_its_last_user (void **state)
{
  guint before;

  g_main_context_default ();
  before = count_descriptors ();

  for (int i = 0; i < 10; i++)
    {
      g_autoptr (GObject) object = g_object_new (G_TYPE_OBJECT, NULL);
      g_autoptr (GMainContext) context = g_main_context_new ();

      get_handle_under (context, object);
    }

  assert_int_equal (count_descriptors (), before);
}

static void
a_scope_can_be_shut_down_after_its_context_has_gone (void **state)
{
  Fixture *f = *state;
  GMainContext *context = g_main_context_new ();
  g_autoptr (FerryScope) scope = NULL;
  Probe probe = { PROBE_SLEEPS };
  FerryFuture *task;

  g_main_context_push_thread_default (context);
  scope = ferry_scope_new (f->handle);
  task = probe_spawn (&probe, ferry_spawn_local, ferry_scope_get_handle (scope));
  while (probe.started.count == 0)
    g_main_context_iteration (context, TRUE);
  g_main_context_pop_thread_default (context);
  g_main_context_unref (context);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_cancelled (task);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_shutdown_can_run_inside_another),
    TEST_ON_BOTH (a_pollable_scope_stays_readable_in_a_nested_loop),
    TEST_ON_MULTI_THREAD (an_objects_scope_leaves_a_context_once_that_is_abandoned),
    TEST_ON_MULTI_THREAD (an_objects_scope_leaves_a_pollable_scope_once_that_is_released),
    TEST (a_context_and_its_descriptors_go_with_its_last_user),
    TEST_ON_BOTH (a_scope_can_be_shut_down_after_its_context_has_gone),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
