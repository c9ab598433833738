/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

static void
start_loading (gpointer file,
               GCancellable *cancellable,
               GAsyncReadyCallback callback,
               gpointer callback_data)
{
  g_file_load_bytes_async (file, cancellable, callback, callback_data);
}

static gpointer
finish_loading (gpointer file,
                GAsyncResult *result,
                GError **error)
{
  return g_file_load_bytes_finish (file, result, NULL, error);
}

static FerryFuture *
load (FerryHandle *handle,
      const char *path)
{
  return ferry_spawn_gio (handle, start_loading, finish_loading, g_file_new_for_path (path),
                          g_object_unref, (GDestroyNotify) g_bytes_unref);
}

static gpointer
load_own_program (gpointer handle,
                  GError **error)
{
  g_autoptr (GBytes) bytes = ferry_await (load (handle, "/proc/self/cmdline"), error);

  g_assert_nonnull (bytes);
  g_assert_true (g_str_has_suffix (g_bytes_get_data (bytes, NULL), "test-gio-call"));
  return handle;
}

static void
a_call_needs_no_main_loop (void **state)
{
  Fixture *f = *state;

  assert_ptr_equal (load_own_program (f->handle, NULL), f->handle);
  assert_ptr_equal (ferry_block_on (f->handle, ferry_spawn (f->handle, load_own_program, f->handle, NULL, NULL), NULL), f->handle);
  assert_ptr_equal (ferry_block_on (f->handle, ferry_spawn_blocking (f->handle, load_own_program, f->handle, NULL, NULL), NULL), f->handle);
}

static void
a_failure_keeps_its_error (void **state)
{
  assert_fails (load (((Fixture *) *state)->handle, "/proc/self/no-such-file"), G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
}

/* An operation that ends when the test says so. */
typedef struct
{
  Event started;
  Event freed;
  GTask *task;
  FerryHandle *current;
  Gate *gate;
} Manual;

static void
start_manual (gpointer data,
              GCancellable *cancellable,
              GAsyncReadyCallback callback,
              gpointer callback_data)
{
  Manual *manual = data;

  manual->current = ferry_handle_get_current ();
  manual->task = g_task_new (NULL, cancellable, callback, callback_data);
  g_task_set_check_cancellable (manual->task, FALSE);
  event_signal (&manual->started);

  if (manual->gate != NULL)
    pass_gate (manual->gate, NULL);
}

static gpointer
finish_manual (gpointer data,
               GAsyncResult *result,
               GError **error)
{
  return g_task_propagate_pointer (G_TASK (result), error);
}

static void
free_manual (gpointer manual)
{
  event_signal (&((Manual *) manual)->freed);
}

static FerryFuture *
spawn_manual (FerryHandle *handle,
              Manual *manual)
{
  return ferry_spawn_gio (handle, start_manual, finish_manual, manual, free_manual, NULL);
}

static void
end_manual (Manual *manual)
{
  g_autoptr (GTask) task = NULL;

  event_wait (&manual->started, 1);
  task = g_steal_pointer (&manual->task);
  g_task_return_pointer (task, manual, NULL);
}

static void
a_closing_scope_cancels_the_operation_and_waits_for_it (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Manual manual = { 0 };
  FerryFuture *call = spawn_manual (ferry_scope_get_handle (scope), &manual);
  FerryFuture *closed;

  event_wait (&manual.started, 1);
  assert_ptr_equal (manual.current, ferry_scope_get_handle (scope));

  closed = ferry_scope_close (scope, 0);
  iterate_until (g_cancellable_is_cancelled (g_task_get_cancellable (manual.task)));
  assert_false (ferry_future_is_done (closed));

  end_manual (&manual);
  assert_yields (closed, GINT_TO_POINTER (TRUE));
  assert_int_equal (manual.freed.count, 1);
  assert_yields (call, &manual);
}

static void
a_call_cancelled_before_its_start_ends_at_once (void **state)
{
  Fixture *f = *state;
  static Gate gate;
  Manual busy = { .gate = memset (&gate, 0, sizeof gate) };
  Manual queued = { 0 };
  FerryFuture *first = spawn_manual (f->handle, &busy);
  FerryFuture *second = spawn_manual (f->handle, &queued);

  event_wait (&gate.entered, 1);
  ferry_future_cancel (second);
  assert_cancelled (second);
  assert_int_equal (queued.freed.count, 1);

  event_signal (&gate.open);
  end_manual (&busy);
  assert_yields (first, &busy);
  assert_int_equal (queued.started.count, 0);
}

static void
a_closed_scope_turns_a_call_away (void **state)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (((Fixture *) *state)->handle);
  Manual manual = { 0 };

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_cancelled (spawn_manual (ferry_scope_get_handle (scope), &manual));
  assert_int_equal (manual.started.count, 0);
  assert_int_equal (manual.freed.count, 1);
}

static void
start_accepting (gpointer listener,
                 GCancellable *cancellable,
                 GAsyncReadyCallback callback,
                 gpointer callback_data)
{
  g_socket_listener_accept_async (listener, cancellable, callback, callback_data);
}

static gpointer
finish_accepting (gpointer listener,
                  GAsyncResult *result,
                  GError **error)
{
  return g_socket_listener_accept_finish (listener, result, NULL, error);
}

static void
shutdown_ends_real_operations_and_the_thread (void **state)
{
  Fixture *f = *state;
  g_autoptr (GSocketListener) listener = g_socket_listener_new ();
  g_autoptr (GSocketAddress) address = g_inet_socket_address_new_from_string ("127.0.0.1", 0);
  FerryFuture *calls[50];
  guint before;

  assert_true (g_socket_listener_add_address (listener, address, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, NULL, NULL, NULL));
  before = count_descriptors ();

  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    calls[i] = ferry_spawn_gio (f->handle, start_accepting, finish_accepting, listener, NULL, g_object_unref);

  assert_fails (ferry_timeout (f->handle, calls[0], 5), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  assert_true (count_descriptors () <= before);

  for (gsize i = 1; i < G_N_ELEMENTS (calls); i++)
    assert_cancelled (calls[i]);
}

static gpointer
finish_by_blocking (gpointer data,
                    GAsyncResult *result,
                    GError **error)
{
  return ferry_block_on (NULL, ferry_sleep (NULL, FERRY_FOREVER), error);
}

static void
blocking_on_the_shared_thread_is_refused (void **state)
{
  Manual manual = { 0 };
  FerryFuture *call = ferry_spawn_gio (((Fixture *) *state)->handle, start_manual, finish_by_blocking, &manual, NULL, NULL);

  end_manual (&manual);
  assert_fails (call, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
}

static void
running_out_of_descriptors_fails_that_call_alone (void **state)
{
  Fixture *f = *state;
  Manual manual = { 0 };
  struct rlimit limit = forbid_new_descriptors ();
  FerryFuture *refused = spawn_manual (f->handle, &manual);

  setrlimit (RLIMIT_NOFILE, &limit);
  assert_fails (refused, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  assert_int_equal (manual.freed.count, 1);
  assert_ptr_equal (load_own_program (f->handle, NULL), f->handle);
}

static void
a_missing_function_is_a_critical (void **state)
{
  harness_expect_log ("finish != NULL");
  assert_null (ferry_spawn_gio (NULL, start_manual, NULL, NULL, NULL, NULL));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_call_needs_no_main_loop),
    TEST_ON_BOTH (a_failure_keeps_its_error),
    TEST_ON_BOTH (a_closing_scope_cancels_the_operation_and_waits_for_it),
    TEST_ON_BOTH (a_call_cancelled_before_its_start_ends_at_once),
    TEST_ON_BOTH (a_closed_scope_turns_a_call_away),
    TEST_ON_BOTH (shutdown_ends_real_operations_and_the_thread),
    TEST_ON_BOTH (blocking_on_the_shared_thread_is_refused),
    TEST_ON_BOTH (running_out_of_descriptors_fails_that_call_alone),
    TEST (a_missing_function_is_a_critical),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
