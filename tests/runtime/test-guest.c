/* SPDX-License-Identifier: MIT */

/* How Ferry behaves in someone else's process. Each test has a process of its own. */

#include "tests/runtime/child.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_FD 256

/* Makes the runtime start all that it can. Returns a pollable scope. */
static FerryScope *
exercise (FerryHandle *handle)
{
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    assert_yields ((*spawn) (handle, await_future, ferry_sleep (handle, 1), NULL, NULL), SUCCESS);

  return ferry_scope_new_pollable (handle, NULL);
}

static FerryHandle *
new_current_thread_runtime (void)
{
  return ferry_runtime_get_handle (ferry_runtime_new (NULL, "current-thread", TRUE, NULL));
}

DEFINE_CHILD_TEST (loading_the_library_and_using_channels_starts_nothing)
{
  guint n_threads = count_threads ();
  guint n_descriptors;
  FerrySender *sender;
  FerryReceiver *receiver;
  gpointer item;

  /* A wait asks who owns the global default context, and GLib gives that a descriptor. */
  g_main_context_default ();
  n_descriptors = count_descriptors ();

  ferry_channel_new (1, NULL, &sender, &receiver);
  assert_false (ferry_receiver_recv_timeout (receiver, &item, 1, NULL));
  assert_true (ferry_sender_blocking_send (sender, SUCCESS, NULL));
  assert_true (ferry_receiver_blocking_recv (receiver, &item, NULL));

  /* ThreadSanitizer and qemu each have a thread of their own. */
  assert_in_range (n_threads, 1, 1 + WITH_TSAN + harness_is_emulated ());
  assert_int_equal (count_threads (), n_threads);
  assert_int_equal (count_descriptors (), n_descriptors);
}

DEFINE_CHILD_TEST (signal_settings_are_left_alone)
{
  struct sigaction before[SIGSYS + 1] = { 0 }, after;
  sigset_t mask_before, mask_after;

  pthread_sigmask (SIG_SETMASK, NULL, &mask_before);
  for (int number = 1; number <= SIGSYS; number++)
    sigaction (number, NULL, &before[number]);

  exercise (NULL);
  exercise (new_current_thread_runtime ());

  pthread_sigmask (SIG_SETMASK, NULL, &mask_after);
  for (int number = 1; number <= SIGSYS; number++)
    {
      assert_int_equal (sigaction (number, NULL, &after), 0);
      assert_ptr_equal (after.sa_handler, before[number].sa_handler);
      assert_int_equal (sigismember (&mask_after, number), sigismember (&mask_before, number));
    }
}

static gpointer
is_sigterm_blocked (gpointer data,
                    GError **error)
{
  sigset_t mask;

  pthread_sigmask (SIG_SETMASK, NULL, &mask);
  return GINT_TO_POINTER (sigismember (&mask, SIGTERM));
}

static gpointer
ask_a_job_about_sigterm (gpointer data,
                         GError **error)
{
  return ferry_await (start_job (NULL, is_sigterm_blocked, NULL), error);
}

/* A program that a job starts inherits this mask, and must not be deaf to signals. */
DEFINE_CHILD_TEST (jobs_have_the_hosts_signal_mask)
{
  assert_yields (start_task (NULL, ask_a_job_about_sigterm, NULL), NULL);
}

DEFINE_CHILD_TEST (every_descriptor_is_close_on_exec)
{
  gboolean was_open[MAX_FD];
  guint n_new = 0;

  for (int fd = 0; fd < MAX_FD; fd++)
    was_open[fd] = fcntl (fd, F_GETFD) >= 0;

  exercise (NULL);
  exercise (new_current_thread_runtime ());

  for (int fd = 0; fd < MAX_FD; fd++)
    if (!was_open[fd] && fcntl (fd, F_GETFD) >= 0)
      {
        assert_true (fcntl (fd, F_GETFD) & FD_CLOEXEC);
        n_new++;
      }

  assert_true (n_new > 0);
}

/* How often Ferry's threads have gone back to sleep. */
static gint64
count_wakeups (void)
{
  g_autoptr (GDir) dir = g_dir_open ("/proc/self/task", 0, NULL);
  const char *tid;
  gint64 total = 0;

  while ((tid = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_strdup_printf ("/proc/self/task/%s/status", tid);
      g_autofree char *status = NULL;

      if (g_file_get_contents (path, &status, NULL, NULL) && g_str_has_prefix (status, "Name:\tferry"))
        total += g_ascii_strtoll (strstr (status, "\nvoluntary_ctxt_switches:") + strlen ("\nvoluntary_ctxt_switches:"), NULL, 10);
    }

  return total;
}

static gboolean
end_quiet_spell (gpointer data)
{
  return G_SOURCE_REMOVE;
}

/* Returns whether Ferry's threads and the main context all slept through a while. */
static gboolean
stays_quiet (void)
{
  gint64 before = count_wakeups ();
  guint timeout = g_timeout_add (1100, end_quiet_spell, NULL);
  guint n_wakeups = 0;

  assert_true (before > 0);
  for (; g_main_context_find_source_by_id (NULL, timeout) != NULL; n_wakeups++)
    g_main_context_iteration (NULL, TRUE);

  /* Adding the timeout wakes the context once. */
  return n_wakeups <= 2 && count_wakeups () == before;
}

DEFINE_CHILD_TEST (an_idle_runtime_never_wakes)
{
  FerryHandle *handles[] = { NULL, new_current_thread_runtime () };
  Event started = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (handles); i++)
    {
      exercise (handles[i]);
      ferry_future_unref (start_task (handles[i], sleep_until_cancelled, &started));
    }
  iterate_until (started.count == G_N_ELEMENTS (handles));
  assert_yields (ferry_sleep (NULL, 50), SUCCESS);

  /* Threads may take a while to settle on a loaded machine. One that polls never does. */
  while (!stays_quiet ())
    continue;
}

/* More futures than a thread keeps for good. */
#define BURST_SIZE 10000

static gpointer
spawn_burst (gpointer spawn,
             GError **error)
{
  FerryFuture **burst = g_new (FerryFuture *, BURST_SIZE);

  for (guint i = 0; i < BURST_SIZE; i++)
    burst[i] = (*(SpawnFunc *) spawn) (NULL, return_data, SUCCESS, NULL, NULL);
  for (guint i = 0; i < BURST_SIZE; i++)
    g_assert_true (ferry_await (burst[i], NULL) == SUCCESS);

  g_free (burst);
  return SUCCESS;
}

DEFINE_CHILD_TEST (the_runtime_goes_quiet_after_a_burst)
{
  SpawnFunc spawners[] = { ferry_spawn, ferry_spawn_local };

  for (gsize i = 0; i < G_N_ELEMENTS (spawners); i++)
    assert_yields (spawners[i](NULL, spawn_burst, &spawners[i], NULL, NULL), SUCCESS);

  while (!stays_quiet ())
    continue;
}

DEFINE_CHILD_TEST (work_in_flight_does_not_hold_up_exit)
{
  static Probe job = { PROBE_BLOCKS }, task = { PROBE_SLEEPS }, local = { PROBE_SLEEPS };

  ferry_future_unref (probe_start (&job, ferry_spawn_blocking, NULL));
  ferry_future_unref (probe_start (&task, ferry_spawn, NULL));
  ferry_future_unref (probe_start (&local, ferry_spawn_local, NULL));
  ferry_future_unref (start_task (NULL, yield_until_cancelled, NULL));
  exit (CHILD_PASSED);
}

static FerryRuntime *parents_runtime;
static FerryFuture *parents_future;

static void
wait_in_a_forked_child (void)
{
  FerryHandle *handle = ferry_runtime_get_handle (parents_runtime);
  GError *error = NULL;
  FerrySender *sender;
  FerryReceiver *receiver;
  gpointer item;

  assert_null (ferry_await (ferry_future_ref (parents_future), &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_FORKED);

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      assert_null (ferry_block_on (handle, (*spawn) (handle, return_data, SUCCESS, NULL, NULL), &error));
      check_error (&error, FERRY_ERROR, FERRY_ERROR_FORKED);
    }

  assert_null (ferry_block_on_timeout (NULL, ferry_sleep (NULL, 1), LONG_MS, &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_FORKED);

  ferry_channel_new (1, NULL, &sender, &receiver);
  assert_false (ferry_receiver_blocking_recv (receiver, &item, &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_FORKED);

  assert_false (ferry_runtime_shutdown (parents_runtime, FERRY_FOREVER, &error));
  check_error (&error, FERRY_ERROR, FERRY_ERROR_FORKED);
  g_object_unref (parents_runtime);
}

DEFINE_CHILD_TEST (waits_fail_in_the_child_of_a_fork_and_the_parent_goes_on)
{
  for (int current_thread = 0; current_thread < 2; current_thread++)
    {
      Event go = { 0 };

      parents_runtime = ferry_runtime_new (NULL, "current-thread", current_thread, NULL);
      exercise (ferry_runtime_get_handle (parents_runtime));
      parents_future = start_task (ferry_runtime_get_handle (parents_runtime), await_event, &go);

      assert_int_equal (run_in_child (wait_in_a_forked_child), CHILD_PASSED);
      event_signal (&go);
      assert_yields (parents_future, &go);
    }
}

static gpointer module;

static gpointer
load_symbol (const char *name)
{
  module = dlopen (g_getenv ("LATE_MODULE"), RTLD_NOW);
  assert_non_null (module);
  return dlsym (module, name);
}

static gboolean
stays_mapped_after_dlclose (void)
{
  assert_int_equal (dlclose (module), 0);
  return dlopen (g_getenv ("LATE_MODULE"), RTLD_NOW | RTLD_NOLOAD) != NULL;
}

DEFINE_CHILD_TEST (a_module_that_left_nothing_with_ferry_is_unmapped)
{
  if (!WITH_GLIBC)
    child_skip ("a dlclose() that unmaps, as glibc's does");

  assert_non_null (load_symbol ("late_job"));
  exercise (NULL);
  assert_false (stays_mapped_after_dlclose ());
}

DEFINE_CHILD_TEST (a_late_job_keeps_its_module_mapped)
{
  FerrySender *sender;
  FerryReceiver *receiver;
  FerryFuture *job;

  ferry_channel_new (1, NULL, &sender, &receiver);
  job = start_job (NULL, load_symbol ("late_job"), receiver);
  assert_true (stays_mapped_after_dlclose ());
  assert_true (ferry_sender_send (sender, SUCCESS, NULL));
  assert_yields (job, SUCCESS);
}

DEFINE_CHILD_TEST (a_result_free_keeps_its_module_mapped)
{
  gboolean freed = FALSE;
  FerryFuture *future;

  ferry_promise_resolve (ferry_promise_new (NULL, load_symbol ("late_free"), &future), &freed);
  assert_true (stays_mapped_after_dlclose ());
  ferry_future_unref (future);
  assert_true (freed);
}

DEFINE_CHILD_TEST (an_item_free_keeps_its_module_mapped)
{
  gboolean freed = FALSE;
  FerrySender *sender;
  FerryReceiver *receiver;

  ferry_channel_new (1, load_symbol ("late_free"), &sender, &receiver);
  assert_true (ferry_sender_send (sender, &freed, NULL));
  assert_true (stays_mapped_after_dlclose ());
  ferry_receiver_unref (receiver);
  assert_true (freed);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (loading_the_library_and_using_channels_starts_nothing),
    TEST (signal_settings_are_left_alone),
    TEST (jobs_have_the_hosts_signal_mask),
    TEST (every_descriptor_is_close_on_exec),
    TEST (an_idle_runtime_never_wakes),
    TEST (the_runtime_goes_quiet_after_a_burst),
    TEST (work_in_flight_does_not_hold_up_exit),
    TEST (waits_fail_in_the_child_of_a_fork_and_the_parent_goes_on),
    TEST (a_module_that_left_nothing_with_ferry_is_unmapped),
    TEST (a_late_job_keeps_its_module_mapped),
    TEST (a_result_free_keeps_its_module_mapped),
    TEST (an_item_free_keeps_its_module_mapped),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
