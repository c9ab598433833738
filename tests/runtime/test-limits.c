/* SPDX-License-Identifier: MIT */

/* Running out of things. Each test has a process of its own. */

#include "tests/runtime/child.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#define NOBODY 65534
#define MIB ((gsize) 1 << 20)

#define assert_no_resources(future) assert_fails (future, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES)

/* Returns the old limit. */
static rlim_t
set_limit (int resource,
           rlim_t value)
{
  struct rlimit limit;
  rlim_t old;

  assert_int_equal (getrlimit (resource, &limit), 0);
  old = limit.rlim_cur;
  limit.rlim_cur = value;
  assert_int_equal (setrlimit (resource, &limit), 0);
  return old;
}

static rlim_t
forbid_new_threads (void)
{
  /* The limit does not bind root. */
  if (geteuid () == 0 && setuid (NOBODY) != 0)
    child_skip ("a user other than root");

  return set_limit (RLIMIT_NPROC, 0);
}

static FerryHandle *
new_runtime (gboolean current_thread)
{
  return ferry_runtime_get_handle (ferry_runtime_new (NULL, "current-thread", current_thread, NULL));
}

static void
assert_fails_for_want_of_resources (SpawnFunc spawn,
                                    FerryHandle *handle)
{
  Probe probe = { 0 };

  assert_no_resources (probe_spawn (&probe, spawn, handle));
  assert_int_equal (probe.started.count, 0);
  assert_int_equal (probe.data_freed.count, 1);
}

DEFINE_CHILD_TEST (with_no_thread_to_be_had_only_the_work_that_needs_one_fails)
{
  /* The default runtime, which has yet to start its workers. */
  FerryHandle *handle = ferry_handle_get_current ();
  rlim_t limit = forbid_new_threads ();
  GError *error = NULL;

  assert_null (ferry_runtime_new (&error, NULL));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  assert_fails_for_want_of_resources (ferry_spawn_blocking, handle);
  assert_fails_for_want_of_resources (ferry_spawn_compute, handle);
  assert_fails_for_want_of_resources (ferry_spawn, handle);
  assert_no_resources (ferry_sleep (handle, 1));
  assert_yields (start_local (handle, return_data, SUCCESS), SUCCESS);

  set_limit (RLIMIT_NPROC, limit);
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    assert_yields ((*spawn) (handle, return_data, SUCCESS, NULL, NULL), SUCCESS);
}

DEFINE_CHILD_TEST (with_no_new_thread_a_job_waits_for_one_that_exists)
{
  for (int current_thread = 0; current_thread < 2; current_thread++)
    {
      FerryHandle *handle = new_runtime (current_thread);
      Probe first = { PROBE_BLOCKS };
      FerryFuture *running = probe_start (&first, ferry_spawn_blocking, handle);
      rlim_t limit = forbid_new_threads ();
      FerryFuture *waiting = start_job (handle, return_data, SUCCESS);

      assert_false (ferry_future_is_done (waiting));
      probe_finish (&first, running);
      assert_yields (waiting, SUCCESS);
      set_limit (RLIMIT_NPROC, limit);
    }
}

static gpointer
nest_a_job_with_no_thread (gpointer data,
                           GError **error)
{
  forbid_new_threads ();
  return ferry_await (start_job (NULL, return_data, SUCCESS), error);
}

DEFINE_CHILD_TEST (a_nested_job_that_can_get_no_thread_fails_rather_than_hangs)
{
  assert_no_resources (start_job (NULL, nest_a_job_with_no_thread, NULL));
}

static gpointer
lend_a_function (gpointer data,
                 GError **error)
{
  return ferry_block_in_place (return_data, SUCCESS, NULL, error);
}

DEFINE_CHILD_TEST (block_in_place_fails_when_it_can_get_no_thread)
{
  FerryHandle *handle = new_runtime (TRUE);

  forbid_new_threads ();
  assert_no_resources (start_task (handle, lend_a_function, NULL));
}

DEFINE_CHILD_TEST (with_no_descriptor_to_be_had_only_the_work_that_needs_one_fails)
{
  FerryHandle *handle = ferry_handle_get_current ();
  GError *error = NULL;
  rlim_t limit;

  /* GLib itself aborts if its context can have none. */
  iterate_pending ();
  assert_yields (start_job (handle, return_data, SUCCESS), SUCCESS);
  limit = set_limit (RLIMIT_NOFILE, 1);

  assert_fails_for_want_of_resources (ferry_spawn, handle);
  assert_no_resources (ferry_sleep (handle, 1));
  assert_null (ferry_scope_new_pollable (handle, &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  assert_yields (start_job (handle, return_data, SUCCESS), SUCCESS);

  for (int current_thread = 0; current_thread < 2; current_thread++)
    {
      assert_null (ferry_runtime_new (&error, "current-thread", current_thread, NULL));
      check_error (&error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
    }

  set_limit (RLIMIT_NOFILE, limit);
  assert_yields (start_task (handle, return_data, SUCCESS), SUCCESS);
}

static rlim_t
get_address_space (void)
{
  g_autofree char *pages = NULL;

  assert_true (g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL));
  return g_ascii_strtoull (pages, NULL, 10) * sysconf (_SC_PAGESIZE);
}

static void
run_out_of_stacks (SpawnFunc spawn,
                   gboolean current_thread)
{
  FerryRuntime *runtime = ferry_runtime_new (NULL, "current-thread", current_thread, "workers", 1,
                                             "task-stack-size", (guint) (1024 * MIB),
                                             "local-stack-size", (guint) (1024 * MIB),
                                             NULL);
  FerryHandle *handle = ferry_runtime_get_handle (runtime);
  Probe lucky = { PROBE_SLEEPS };
  FerryFuture *task = probe_start (&lucky, spawn, handle);
  rlim_t limit = set_limit (RLIMIT_AS, get_address_space () + 768 * MIB);

  assert_fails_for_want_of_resources (spawn, handle);
  assert_false (ferry_future_is_done (task));
  assert_yields (start_job (handle, return_data, SUCCESS), SUCCESS);

  /* The first task's stack serves the next. */
  ferry_future_cancel (task);
  assert_cancelled (task);
  assert_yields (spawn (handle, return_data, SUCCESS, NULL, NULL), SUCCESS);
  set_limit (RLIMIT_AS, limit);
}

DEFINE_CHILD_TEST (with_no_stack_to_be_had_only_the_new_task_fails)
{
  /* ThreadSanitizer needs an unlimited address space. */
  if (WITH_TSAN)
    child_skip ("a build without ThreadSanitizer");
  if (harness_is_emulated ())
    child_skip ("RLIMIT_AS, which qemu-user ignores");

  run_out_of_stacks (ferry_spawn, FALSE);
  run_out_of_stacks (ferry_spawn, TRUE);
  run_out_of_stacks (ferry_spawn_local, FALSE);
}

#define STACK_SIZE ((gsize) 256 * 1024)

static char *stack_start;

static void
on_fault (int signal_number,
          siginfo_t *info,
          void *context)
{
  gsize depth = stack_start - (char *) info->si_addr;

  _exit (depth > STACK_SIZE / 2 && depth < STACK_SIZE + 3 * (gsize) getpagesize () ? CHILD_PASSED : 1);
}

__attribute__ ((no_sanitize ("address", "thread"))) static char
read_byte (const volatile char *address)
{
  return *address;
}

static gpointer
overflow (gpointer data,
          GError **error)
{
  static char signal_stack[256 * 1024];

  sigaltstack (&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof signal_stack }, NULL);
  sigaction (SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK }, NULL);

  /* Reads what ever deeper calls would write. With no guard it would run into the next stack. */
  stack_start = __builtin_frame_address (0);
  for (gsize depth = 0; depth < STACK_SIZE * 2; depth += 1024)
    read_byte (stack_start - depth);

  _exit (2);
}

static gpointer
overflow_between_neighbours (gpointer data,
                             GError **error)
{
  Event started = { 0 };

  ferry_future_unref (start_task (NULL, sleep_until_cancelled, &started));
  await_event (&started, error);
  return overflow (NULL, error);
}

static void
overflow_a_stack (void)
{
  FerryRuntime *runtime = ferry_runtime_new (NULL, "workers", 1, "task-stack-size", (guint) STACK_SIZE, NULL);

  assert_yields (start_task (ferry_runtime_get_handle (runtime), overflow_between_neighbours, NULL), SUCCESS);
}

DEFINE_CHILD_TEST (a_stack_overflow_hits_the_guard)
{
  overflow_a_stack ();
}

DEFINE_CHILD_TEST (a_stack_overflow_hits_the_fallback_guard)
{
  g_setenv ("FERRY_DEBUG", "mprotect-guards", TRUE);
  overflow_a_stack ();
}

/* qemu accepts the advice that installs a guard, and ignores it. */
DEFINE_CHILD_TEST (a_stack_overflow_hits_a_guard_under_an_emulator)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  struct utsname system;

  if (harness_is_emulated ())
    overflow_a_stack ();

  uname (&system);
  if (!WITH_SANITIZER)
    execlp (g_strconcat ("qemu-", system.machine, NULL), "qemu", program, "overflow", NULL);

  child_skip ("qemu-user, and a build without a sanitizer");
}

DEFINE_CHILD_TEST (fallback_guards_leave_the_host_an_eighth_of_its_mappings)
{
  g_autofree char *text = NULL;
  g_autoptr (GError) error = NULL;
  Event started = { 0 };
  guint64 max_mappings;
  guint64 max_stacks;
  FerryHandle *handle;

  assert_true (g_file_get_contents ("/proc/sys/vm/max_map_count", &text, NULL, NULL));
  max_mappings = g_ascii_strtoull (text, NULL, 10);
  max_stacks = (max_mappings - max_mappings / 8) / 2;

  /* A raised limit would take gigabytes to reach, and sanitizers map more for each task. */
  if (max_mappings > 65536 || WITH_SANITIZER)
    child_skip ("vm.max_map_count of at most 65536, and a build without a sanitizer");

  g_setenv ("FERRY_DEBUG", "mprotect-guards", TRUE);
  handle = new_runtime (TRUE);
  for (guint64 i = 0; i < max_stacks; i++)
    ferry_future_unref (start_task (handle, sleep_until_cancelled, &started));

  assert_null (ferry_block_on (handle, start_task (handle, return_data, SUCCESS), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  assert_contains (error->message, "vm.max_map_count");
  assert_int_equal (started.count, max_stacks);
  assert_yields (start_job (handle, return_data, SUCCESS), SUCCESS);
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST (with_no_thread_to_be_had_only_the_work_that_needs_one_fails),
    TEST (with_no_new_thread_a_job_waits_for_one_that_exists),
    TEST (a_nested_job_that_can_get_no_thread_fails_rather_than_hangs),
    TEST (block_in_place_fails_when_it_can_get_no_thread),
    TEST (with_no_descriptor_to_be_had_only_the_work_that_needs_one_fails),
    TEST (with_no_stack_to_be_had_only_the_new_task_fails),
    TEST (a_stack_overflow_hits_the_guard),
    TEST (a_stack_overflow_hits_the_fallback_guard),
    TEST (a_stack_overflow_hits_a_guard_under_an_emulator),
    TEST (fallback_guards_leave_the_host_an_eighth_of_its_mappings),
  };

  if (argc > 1)
    overflow_a_stack ();

  return cmocka_run_group_tests (tests, NULL, NULL);
}
