/* SPDX-License-Identifier: MIT */

/* Signals, child processes, daemons and memory are as they would be without Ferry. Each test has a process of its own. */

#include "tests/runtime/child.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

static gpointer
stop_a_child (gpointer signal_number,
              GError **error)
{
  g_autoptr (GSubprocess) child = g_subprocess_new (G_SUBPROCESS_FLAGS_NONE, error, "sleep", "3", NULL);

  g_subprocess_send_signal (child, GPOINTER_TO_INT (signal_number));
  g_assert_true (g_subprocess_wait (child, NULL, error));

  return GINT_TO_POINTER (g_subprocess_get_if_signaled (child) ? g_subprocess_get_term_sig (child) : 0);
}

DEFINE_CHILD_TEST (a_child_process_takes_signals_wherever_it_was_started)
{
  signal (SIGPIPE, SIG_DFL);

  /* The second round is on threads that have slept. */
  for (int round = 0; round < 2; round++)
    for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
      {
        assert_yields ((*spawn) (NULL, stop_a_child, GINT_TO_POINTER (SIGTERM), NULL, NULL), GINT_TO_POINTER (SIGTERM));
        assert_yields ((*spawn) (NULL, stop_a_child, GINT_TO_POINTER (SIGPIPE), NULL, NULL), GINT_TO_POINTER (SIGPIPE));
      }
}

static gpointer
write_to_a_closed_pipe (gpointer data,
                        GError **error)
{
  int fds[2];

  g_assert_cmpint (pipe (fds), ==, 0);
  close (fds[0]);

  return GINT_TO_POINTER (write (fds[1], "x", 1) < 0 && errno == EPIPE);
}

DEFINE_CHILD_TEST (a_task_that_writes_to_a_closed_pipe_does_not_end_the_host)
{
  signal (SIGPIPE, SIG_DFL);
  assert_yields (start_task (NULL, write_to_a_closed_pipe, NULL), SUCCESS);
}

static gboolean
all_other_threads_block_sigterm (void)
{
  g_autoptr (GDir) dir = g_dir_open ("/proc/self/task", 0, NULL);
  guint n_open = 0;
  const char *tid;

  while ((tid = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_strdup_printf ("/proc/self/task/%s/status", tid);
      g_autofree char *status = NULL;

      if (g_file_get_contents (path, &status, NULL, NULL))
        n_open += (g_ascii_strtoull (strstr (status, "SigBlk:") + strlen ("SigBlk:"), NULL, 16) & 1 << (SIGTERM - 1)) == 0;
    }

  return n_open == 1;
}

static gpointer
block_on_a_task (gpointer data,
                 GError **error)
{
  return ferry_block_on (NULL, start_task (NULL, return_data, SUCCESS), error);
}

static void
assert_main_thread_takes_sigterm (void)
{
  sigset_t sigterm;

  sigemptyset (&sigterm);
  sigaddset (&sigterm, SIGTERM);

  pthread_sigmask (SIG_BLOCK, &sigterm, NULL);
  kill (getpid (), SIGTERM);
  assert_int_equal (sigtimedwait (&sigterm, NULL, &(struct timespec){ .tv_sec = 30 }), SIGTERM);
  pthread_sigmask (SIG_UNBLOCK, &sigterm, NULL);
}

DEFINE_CHILD_TEST (a_thread_with_nothing_to_run_takes_no_signal)
{
  Event started = { 0 };

  /* Its own thread would take the signal. */
  if (WITH_TSAN)
    child_skip ("a build without ThreadSanitizer");

  /* Too few to be a streak, during which a thread stays awake between runs. */
  for (int round = 0; round < 10; round++)
    for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
      {
        assert_yields ((*spawn) (NULL, return_data, SUCCESS, NULL, NULL), SUCCESS);
        assert_main_thread_takes_sigterm ();
      }

  for (int i = 0; i < 1000; i++)
    assert_ptr_equal (ferry_block_on (NULL, start_job (NULL, block_on_a_task, NULL), NULL), SUCCESS);

  /* Otherwise the job would start the timers' thread, and seem asleep while it blocks signals for that. */
  assert_yields (ferry_sleep (NULL, 1), SUCCESS);
  ferry_future_unref (start_job (NULL, sleep_until_cancelled, &started));
  event_wait (&started, 1);

  iterate_until (all_other_threads_block_sigterm ());
  assert_main_thread_takes_sigterm ();
}

static void
use_ferry_as_a_daemon (void)
{
  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    assert_yields ((*spawn) (NULL, await_future, ferry_sleep (NULL, 1), NULL, NULL), SUCCESS);
}

DEFINE_CHILD_TEST (the_child_of_a_fork_can_use_ferry_if_no_thread_had_started)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (NULL);
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;

  ferry_channel_new (1, NULL, &sender, &receiver);
  assert_true (scope != NULL && host != NULL && client != NULL);
  assert_int_equal (run_in_child (use_ferry_as_a_daemon), CHILD_PASSED);
}

static void
write_or_skip (const char *path,
               const char *text)
{
  FILE *file = fopen (path, "we");

  if (file == NULL || fputs (text, file) < 0 || fclose (file) != 0)
    child_skip ("a user namespace that it may set up");
}

/* The quota is only a file, in a mount namespace of the test's own. */
DEFINE_CHILD_TEST (workers_follow_the_cpu_quota)
{
  g_autofree char *uid_map = g_strdup_printf ("0 %u 1", getuid ());
  g_autofree char *gid_map = g_strdup_printf ("0 %u 1", getgid ());
  g_autoptr (FerryRuntime) runtime = NULL;
  guint n_workers;

  if (g_get_num_processors () < 2 || unshare (CLONE_NEWUSER | CLONE_NEWNS) < 0)
    child_skip ("two processors, and a user namespace, which a process with threads cannot enter");

  write_or_skip ("/proc/self/uid_map", uid_map);
  write_or_skip ("/proc/self/setgroups", "deny");
  write_or_skip ("/proc/self/gid_map", gid_map);
  if (mount ("none", "/sys/fs/cgroup", "tmpfs", 0, NULL) < 0)
    child_skip ("a mount of its own on /sys/fs/cgroup");
  write_or_skip ("/sys/fs/cgroup/cpu.max", "50000 100000\n");

  runtime = ferry_runtime_new (NULL, NULL);
  g_object_get (runtime, "workers", &n_workers, NULL);
  assert_int_equal (n_workers, 1);
}

#define DEEP ((gsize) 512 * 1024)

static G_GNUC_NO_INLINE void
touch_deep_stack (void)
{
  volatile char frame[DEEP];

  for (gsize i = 0; i < sizeof frame; i += 1024)
    frame[i] = 1;
}

static gpointer
go_deep_and_sleep (gpointer started,
                   GError **error)
{
  touch_deep_stack ();
  return sleep_until_cancelled (started, error);
}

static gint64
get_resident_mib (void)
{
  g_autofree char *status = NULL;

  assert_true (g_file_get_contents ("/proc/self/status", &status, NULL, NULL));
  return g_ascii_strtoll (strstr (status, "VmRSS:") + strlen ("VmRSS:"), NULL, 10) / 1024;
}

DEFINE_CHILD_TEST (deep_stacks_go_back_to_the_kernel)
{
  FerryRuntime *runtime = ferry_runtime_new (NULL, "workers", 2, "task-stack-size", (guint) (2 * DEEP), NULL);
  FerryScope *scope = ferry_scope_new (ferry_runtime_get_handle (runtime));
  gint64 before = get_resident_mib ();
  Event started = { 0 };

  if (WITH_SANITIZER)
    child_skip ("a build without a sanitizer");

  for (int i = 0; i < 200; i++)
    ferry_future_unref (start_task (ferry_scope_get_handle (scope), go_deep_and_sleep, &started));
  event_wait (&started, 200);
  assert_true (get_resident_mib () > before + 90);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  iterate_until (get_resident_mib () < before + 8);
}

DEFINE_CHILD_TEST (a_burst_goes_back_to_the_kernel_from_under_live_blocks)
{
  g_autoptr (GPtrArray) futures = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  g_autoptr (GPtrArray) live = g_ptr_array_new_with_free_func (g_free);
  gint64 before = get_resident_mib ();

  if (WITH_SANITIZER)
    child_skip ("a build without a sanitizer");

  for (int i = 0; i < 300000; i++)
    {
      g_ptr_array_add (futures, ferry_sleep (NULL, LONG_MS));
      if (i % 10000 == 9999)
        g_ptr_array_add (live, g_malloc0 (4096));
    }
  assert_true (get_resident_mib () > before + 40);

  g_clear_pointer (&futures, g_ptr_array_unref);
  iterate_until (get_resident_mib () < before + 12);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (a_child_process_takes_signals_wherever_it_was_started),
    TEST (a_task_that_writes_to_a_closed_pipe_does_not_end_the_host),
    TEST (a_thread_with_nothing_to_run_takes_no_signal),
    TEST (the_child_of_a_fork_can_use_ferry_if_no_thread_had_started),
    TEST (workers_follow_the_cpu_quota),
    TEST (deep_stacks_go_back_to_the_kernel),
    TEST (a_burst_goes_back_to_the_kernel_from_under_live_blocks),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
