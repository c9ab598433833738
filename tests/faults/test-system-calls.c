/* SPDX-License-Identifier: MIT */

/* Each system call that the runtime makes fails in turn, at each place where it is made. The work
 * that needed it gets an error, nothing is lost or leaked, and afterwards the same runtime works. */

#include "tests/faults/faults.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#define SUCCESS GINT_TO_POINTER (TRUE)

static gboolean is_current_thread;
static gboolean may_fail;
static int pipe_ends[2];

/* Frees @error, and returns whether there was one. */
static guint
count_failure (GError *error)
{
  if (error == NULL)
    return 0;

  assert_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  g_error_free (error);
  return 1;
}

static guint
await_success (FerryFuture *future)
{
  GError *error = NULL;
  gpointer result = ferry_await (future, &error);

  assert_true ((result != NULL) == (error == NULL));
  return count_failure (error);
}

static gpointer
nap (gpointer data,
     GError **error)
{
  return ferry_await (ferry_sleep (NULL, 1), error);
}

static gpointer
nest_a_job (gpointer data,
            GError **error)
{
  return ferry_await (ferry_spawn_blocking (NULL, return_data, SUCCESS, NULL, NULL), error);
}

static gpointer
nest_a_task (gpointer data,
             GError **error)
{
  return ferry_await (ferry_spawn (NULL, nap, NULL, NULL, NULL), error);
}

static gpointer
lend (gpointer data,
      GError **error)
{
  return ferry_block_in_place (return_data, SUCCESS, NULL, error);
}

static guint
spawn_and_await (__typeof__ (ferry_spawn) *spawn,
                 FerryHandle *handle,
                 FerryFunc func)
{
  Event freed = { 0 };
  guint n_failures = await_success (spawn (handle, func, &freed, event_signal, NULL));

  assert_int_equal (freed.count, 1);
  return n_failures;
}

static guint
wait_for_a_descriptor (FerryHandle *handle)
{
  FerryFuture *readable = ferry_wait_fd (handle, pipe_ends[0], G_IO_IN);
  guint n_failures;
  char byte = 0;

  assert_int_equal (write (pipe_ends[1], &byte, 1), 1);
  n_failures = await_success (readable);
  assert_int_equal (read (pipe_ends[0], &byte, 1), 1);
  return n_failures;
}

static guint
use_a_pollable_scope (FerryHandle *handle)
{
  GError *error = NULL;
  g_autoptr (FerryScope) scope = ferry_scope_new_pollable (handle, &error);
  Event freed = { 0 };
  FerryFuture *task;

  if (scope == NULL)
    return count_failure (error);

  task = ferry_spawn_local (ferry_scope_get_handle (scope), return_data, &freed, event_signal, NULL);
  while (!ferry_future_is_done (task))
    ferry_scope_dispatch (scope);

  assert_int_equal (freed.count, 1);
  return await_success (task);
}

/* Returns how many pieces of work failed. */
static guint
use_everything (FerryHandle *handle)
{
  guint n_failures = 0;

  n_failures += spawn_and_await (ferry_spawn, handle, nest_a_task);
  n_failures += spawn_and_await (ferry_spawn, handle, lend);
  n_failures += spawn_and_await (ferry_spawn_blocking, handle, nest_a_job);
  n_failures += spawn_and_await (ferry_spawn_compute, handle, nap);
  n_failures += wait_for_a_descriptor (handle);
  n_failures += use_a_pollable_scope (handle);
  return n_failures;
}

static FerryRuntime *
new_runtime (GError **error)
{
  return ferry_runtime_new (error, "current-thread", is_current_thread, "workers", 2, "max-blocking-threads", 1, NULL);
}

/* Returns how many things failed. */
static guint
begin_trial (FerryRuntime **runtime)
{
  GError *error = NULL;

  *runtime = new_runtime (&error);
  return *runtime != NULL ? use_everything (ferry_runtime_get_handle (*runtime)) : count_failure (error);
}

static void
end_trial (FerryRuntime *runtime)
{
  if (runtime == NULL)
    runtime = new_runtime (NULL);

  assert_int_equal (use_everything (ferry_runtime_get_handle (runtime)), 0);
  assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
  g_object_unref (runtime);
  assert_int_equal (fault_n_mappings, 0);
}

static gboolean
try_with_fault (FaultSpan span)
{
  FerryRuntime *runtime;
  guint n_failures = begin_trial (&runtime);
  gboolean struck = fault_disarm ();

  if (!struck || !may_fail)
    assert_int_equal (n_failures, 0);
  else if (span == FAULT_ONCE)
    assert_in_range (n_failures, 0, 1);

  end_trial (runtime);
  return struck;
}

static void
sweep (const char *name,
       int error_number,
       FaultSpan span)
{
  for (is_current_thread = FALSE; is_current_thread <= TRUE; is_current_thread++)
    fault_sweep (name, error_number, span, try_with_fault);
}

static void
sweep_needed_call (const char *name,
                   int error_number)
{
  may_fail = TRUE;
  sweep (name, error_number, FAULT_ONCE);
  sweep (name, error_number, FAULT_LASTING);
}

/* They are counted once, so this is the first test. */
static void
the_processors_cannot_be_counted (void **state)
{
  g_autoptr (FerryRuntime) runtime = NULL;

  fault_arm ("sched_getaffinity", EINVAL, 1, FAULT_LASTING);
  runtime = ferry_runtime_new (NULL, NULL);
  assert_true (fault_disarm ());
  end_trial (g_steal_pointer (&runtime));
}

static void
a_stack_cannot_be_mapped (void **state)
{
  sweep_needed_call ("mmap", ENOMEM);
}

static void
a_stack_cannot_be_guarded (void **state)
{
  fault_old_kernel = TRUE;
  sweep_needed_call ("mprotect", ENOMEM);
  fault_old_kernel = FALSE;
}

static void
a_thread_cannot_be_started (void **state)
{
  sweep_needed_call ("pthread_create", EAGAIN);
}

static Gate slow_start;

/* It sets the gate itself, since a sanitizer's start of this thread would run into that. */
static gpointer
detach_a_job (gpointer handle)
{
  fault_thread_gate = &slow_start;
  ferry_future_unref (ferry_spawn_blocking (handle, return_data, NULL, NULL, NULL));
  return NULL;
}

static void
a_shutdown_waits_for_a_thread_that_is_slow_to_start (void **state)
{
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, NULL);
  g_autoptr (GError) error = NULL;
  pthread_t spawner;

  assert_int_equal (pthread_create (&spawner, NULL, detach_a_job, ferry_runtime_get_handle (runtime)), 0);
  event_wait (&slow_start.entered, 1);

  ferry_runtime_shutdown (runtime, 50, &error);
  event_signal (&slow_start.open);
  pthread_join (spawner, NULL);

  assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
}

static void
a_descriptor_cannot_be_opened (void **state)
{
  sweep_needed_call ("eventfd", EMFILE);
  sweep_needed_call ("epoll_create1", ENFILE);
  sweep_needed_call ("fcntl", EMFILE);
}

static void
a_descriptor_cannot_be_watched (void **state)
{
  sweep_needed_call ("epoll_ctl", ENOSPC);
}

static void
calls_that_have_a_fallback_fail_unnoticed (void **state)
{
  may_fail = FALSE;
  sweep ("madvise", EINVAL, FAULT_ONCE);
  sweep ("madvise", ENOMEM, FAULT_LASTING);
  sweep ("munmap", ENOMEM, FAULT_LASTING);
}

static void
interrupted_sleeps_go_unnoticed (void **state)
{
  may_fail = FALSE;
  sweep ("epoll_wait", EINTR, FAULT_ONCE);

  /* Whether a worker gets to sleep for less than a millisecond depends on the load. */
  is_current_thread = FALSE;
  fault_arm ("ppoll", EINTR, 1, FAULT_LASTING);
  try_with_fault (FAULT_LASTING);
}

static gboolean
try_with_few_descriptors (void)
{
  FerryRuntime *runtime;
  guint n_failures = begin_trial (&runtime);

  lift_descriptor_limit ();
  end_trial (runtime);
  return n_failures == 0;
}

static void
any_limit_on_descriptors_gives_errors_and_no_harm (void **state)
{
  for (is_current_thread = FALSE; is_current_thread <= TRUE; is_current_thread++)
    sweep_descriptor_limit (try_with_few_descriptors);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (the_processors_cannot_be_counted),
    TEST (a_stack_cannot_be_mapped),
    TEST (a_stack_cannot_be_guarded),
    TEST (a_thread_cannot_be_started),
    TEST (a_shutdown_waits_for_a_thread_that_is_slow_to_start),
    TEST (a_descriptor_cannot_be_opened),
    TEST (a_descriptor_cannot_be_watched),
    TEST (calls_that_have_a_fallback_fail_unnoticed),
    TEST (interrupted_sleeps_go_unnoticed),
    TEST (any_limit_on_descriptors_gives_errors_and_no_harm),
  };

  /* GLib aborts if its context can have no descriptor. */
  g_main_context_default ();
  g_assert_cmpint (pipe (pipe_ends), ==, 0);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
