/* SPDX-License-Identifier: MIT */

/* Whatever a plugin's process does, its host goes on and can say what happened. */

#include "tests/isolation/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugins/wire/ferry-message-private.h"
#include "tests/support/heap.h"

#define assert_dies(future, part) assert_fails_with (future, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, part)

#define ALL_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

static const struct
{
  const char *args;
  const char *verb;
  const char *signal;
} deaths[] = {
  { "crash", "crashed", " (SIGSEGV)" },
  { "abort", "crashed", " (SIGABRT)" },
  { "exit", "exited with status 7", "" },
};

static FerryFuture *
misbehave (FerryPlugin *plugin,
           const char *hook,
           const char *deed)
{
  return ferry_plugin_call (plugin, hook, g_variant_new_string (deed));
}

/* What a process prints as it dies is of no interest. */
static void
forget_log (void)
{
  g_free (stage_take_log ());
}

static void
a_death_in_any_mode_names_the_hook_and_the_signal (void **state)
{
  static const char *const hooks[] = { "do-main", "do-blocking", "do-task", "do-local" };
  FerryPlugin *neighbour = stage_load (*state, "subject", "subject", NULL);
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);
  int neighbour_pid = call_for_number (neighbour, "pid");
  gboolean is_sandboxed = ferry_plugin_host_get_isolation (((Rig *) *state)->host) == FERRY_ISOLATION_SANDBOX;

  harness_require (WITH_GLIBC || !is_sandboxed || stage_get_landlock_abi () >= 6, "glibc or Linux 6.12, for abort() on a sandbox's threads");

  for (gsize i = 0; i < G_N_ELEMENTS (hooks) * G_N_ELEMENTS (deaths); i++)
    {
      const char *hook = hooks[i % G_N_ELEMENTS (hooks)];
      gsize death = i / G_N_ELEMENTS (hooks);
      g_autofree char *cause = g_strdup_printf ("Plugin “rogue” %s in hook “%s”%s", deaths[death].verb, hook, deaths[death].signal);
      g_autofree char *loss = g_strconcat ("Hook “stall” gave no answer: ", cause, NULL);
      int pid = call_for_number (rogue, "pid");
      FerryFuture *bystander = call (rogue, "stall", NULL);

      assert_dies (misbehave (rogue, hook, deaths[death].args), cause);
      assert_dies (bystander, loss);
      assert_true (kill (pid, 0) != 0 && errno == ESRCH);
      assert_int_equal (call_for_number (neighbour, "pid"), neighbour_pid);
    }

  assert_dies (misbehave (rogue, "do-task", "overflow"), "overflowed its stack in hook “do-task” (SIGSEGV)");
  assert_dies (misbehave (rogue, "do-main", "kill"), "was ended by SIGKILL");
  forget_log ();
}

static void
assert_load_fails (Rig *rig,
                   FerryPlugin *plugin,
                   GQuark domain,
                   int code,
                   const char *part)
{
  g_autoptr (GError) error = NULL;

  assert_false (ferry_plugin_host_load_plugin (rig->host, plugin, &error));
  assert_error (error, domain, code);
  assert_contains (error->message, part);
  assert_false (ferry_plugin_get_loaded (plugin));
}

static void
a_death_at_the_start_fails_the_load (void **state)
{
  Rig *rig = *state;
  FerryPlugin *rogue = stage_install (rig, "rogue", "rogue", NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (deaths); i++)
    {
      g_autofree char *cause = g_strdup_printf ("Plugin “rogue” %s as it started%s", deaths[i].verb, deaths[i].signal);
      g_autofree char *module = g_strconcat ("rogue-", deaths[i].args, NULL);

      rig_copy (rig, "rogue", "rogue/librogue.so");
      rig_write (rig, "rogue/deed", deaths[i].args, -1);
      assert_load_fails (rig, rogue, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, cause);

      rig_copy (rig, module, "rogue/librogue.so");
      rig_write (rig, "rogue/deed", "", -1);
      assert_load_fails (rig, rogue, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, cause);
    }

  rig_copy (rig, "rogue", "rogue/librogue.so");
  rig_write (rig, "rogue/deed", "spin", -1);
  g_object_set (rig->host, "start-timeout-ms", (gint64) 50, NULL);
  assert_load_fails (rig, rogue, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "did not start within 50 ms");
  forget_log ();
}

static void
assert_load_is_cancelled (Rig *rig,
                          GAsyncResult **result)
{
  g_autoptr (GError) error = NULL;

  iterate_until (*result != NULL);
  assert_false (ferry_plugin_host_load_plugin_finish (rig->host, *result, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_clear_object (result);
}

static void
a_start_that_hangs_holds_nobody_up (void **state)
{
  Rig *rig = *state;
  FerryPlugin *neighbour = stage_load (rig, "subject", "subject", NULL);
  FerryPlugin *rogue = stage_install (rig, "rogue", "rogue", NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GAsyncResult *results[2] = { NULL };

  rig_write (rig, "rogue/deed", "stop", -1);
  ferry_plugin_host_load_plugin_async (rig->host, rogue, cancellable, keep_result, &results[0]);
  assert_answers (call (neighbour, "ask", "('note', <'alive'>)"), "()");
  assert_not_loaded (call (rogue, "pid", NULL));
  g_cancellable_cancel (cancellable);
  assert_load_is_cancelled (rig, &results[0]);
  assert_null (ferry_plugin_get_error (rogue));

  ferry_plugin_host_load_plugin_async (rig->host, rogue, NULL, keep_result, &results[0]);
  rig_unload (rig, rogue);
  assert_load_is_cancelled (rig, &results[0]);

  /* Loads that overlap share one process. */
  rig_write (rig, "rogue/deed", "", -1);
  for (int i = 0; i < 2; i++)
    ferry_plugin_host_load_plugin_async (rig->host, rogue, NULL, keep_result, &results[i]);
  assert_true (ferry_plugin_host_load_plugin (rig->host, rogue, NULL));
  for (int i = 0; i < 2; i++)
    {
      iterate_until (results[i] != NULL);
      assert_true (ferry_plugin_host_load_plugin_finish (rig->host, results[i], NULL));
      g_clear_object (&results[i]);
    }

  /* Nor does it keep the old code from serving, or the host from shutting down. */
  rig_write (rig, "rogue/deed", "stop", -1);
  ferry_plugin_host_reload_async (rig->host, rogue, NULL, keep_result, &results[0]);
  assert_true (is_alive (call_for_number (rogue, "pid")));
  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  iterate_until (results[0] != NULL);
  assert_false (ferry_plugin_host_reload_finish (rig->host, results[0], NULL));
  g_object_unref (results[0]);
}

static void
one_that_spins_or_is_stopped_is_killed_once_cancelled (void **state)
{
  Rig *rig = *state;
  FerryPlugin *neighbour = stage_load (rig, "subject", "subject", NULL);
  FerryPlugin *rogue = stage_load (rig, "rogue", "rogue", NULL);

  g_object_set (rig->host, "cancel-grace-ms", (gint64) 0, NULL);

  /* More often than it may die quickly. */
  for (guint i = 0; i < 6; i++)
    {
      FerryFuture *future = misbehave (rogue, "do-later", i == 0 ? "spin" : "stop");
      FerryFuture *bystanders[30];

      /* These fill the socket of one that is stopped. */
      iterate_until (stage_count_notes () > i);
      for (gsize j = 0; j < G_N_ELEMENTS (bystanders); j++)
        bystanders[j] = ferry_plugin_call (rogue, "stall", g_variant_new_take_string (g_strnfill (20000, 'x')));
      assert_answers (call (neighbour, "ask", "('echo', <1>)"), "1");

      ferry_future_cancel (future);
      assert_fails_with (future, G_IO_ERROR, G_IO_ERROR_CANCELLED, "killed (SIGKILL), since hook “do-later” did not give up a cancelled call");
      for (gsize j = 0; j < G_N_ELEMENTS (bystanders); j++)
        assert_dies (bystanders[j], "did not give up");
    }

  assert_answers (call (rogue, "spin-later", NULL), "()");
  iterate_until (stage_count_notes () > 6);
  rig_unload (rig, rogue);
  assert_true (stage_has_logged ("Plugin “rogue” was killed (SIGKILL), since it did not end"));
  g_object_set (rig->host, "cancel-grace-ms", (gint64) FERRY_FOREVER, NULL);
}

static void
one_that_eats_memory_is_killed (void **state)
{
  Rig *rig = *state;
  FerryPlugin *rogue = stage_load (rig, "rogue", "rogue", NULL);

  g_object_set (rig->host, "memory-limit", (guint64) 160 * 1024 * 1024, NULL);
  assert_dies (misbehave (rogue, "do-main", "eat"), "passed its memory limit of 160.0");

  /* The memory of one whose main thread has ended cannot be seen. */
  assert_dies (misbehave (rogue, "do-main", "leave"), "Plugin “rogue”");

  g_variant_unref (iterate_for (call (rogue, "eat-later", NULL), NULL));
  iterate_until (stage_has_logged ("passed its memory limit"));
}

static void
output_is_logged_escaped_and_bounded (void **state)
{
  Rig *rig = *state;
  FerryPlugin *rogue = stage_load (rig, "rogue", "rogue", NULL);
  g_autofree char *log = NULL;
  FerryFuture *stalled = call (rogue, "stall", NULL);

  assert_answers (call (rogue, "print", "(b'%s \\033[2J é \\377 \\342\\200\\256\\r\\n', uint32 1)"), "()");
  iterate_until (stage_has_logged ("Plugin “rogue” printed: %s \\x1b[2J é \\xff \\xe2\\x80\\xae\n"));

  kill (call_for_number (rogue, "pid"), SIGUSR1);
  iterate_until (stage_has_logged ("“stall”"));

  assert_answers (call (rogue, "print", "(b'This line never ends. This line never ends. This line never ends.', uint32 300000)"), "()");
  rig_unload (rig, rogue);
  assert_cancelled (stalled);

  log = stage_take_log ();
  assert_contains (log, "printed too much");
  assert_in_range (strlen (log), 100 * 1024, 2 * 1024 * 1024);
}

static void
a_flood_of_partial_answers_waits_for_its_reader (void **state)
{
  FerryPlugin *neighbour = stage_load (*state, "subject", "subject", NULL);
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);
  g_autoptr (FerryReceiver) partials = NULL;
  FerryFuture *flood = ferry_plugin_call_streaming (rogue, "flood", NULL, 8, &partials);
  gpointer partial;
  guint n_partials = 0;

  assert_ends (ferry_receiver_ready (partials));
  assert_answers (call (neighbour, "ask", "('note', <'alive'>)"), "()");
  ferry_future_cancel (flood);
  assert_null (iterate_for (flood, NULL));

  for (; ferry_receiver_try_recv (partials, &partial, NULL); n_partials++)
    g_variant_unref (partial);
  assert_in_range (n_partials, 1, 8);
}

/* @rest is the name, the type and the value. The id is that of the process's second call. */
static GVariant *
new_forgery (FerryMessageKind kind,
             guint32 number,
             const char *rest,
             gsize size,
             guint32 times,
             guint32 file_size,
             guint32 seals)
{
  g_autoptr (GByteArray) frame = g_byte_array_new ();

  g_byte_array_append (frame, (guint8 *) &(FerryFrameHeader){ kind, 2, number }, sizeof (FerryFrameHeader));
  g_byte_array_append (frame, (const guint8 *) rest, size);

  return g_variant_new ("(@ayuuu)", g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, frame->data, frame->len, 1), times, file_size, seals);
}

static void
a_broken_connection_is_named (void **state)
{
  static const char nothing[40000];
  const struct
  {
    GVariant *args;
    const char *cause;
  } forgeries[] = {
    { new_forgery (FERRY_MESSAGE_ANSWER, 0, "\0b\0\0\2", 5, 1, 0, 0), "a value is malformed" },
    { new_forgery (FERRY_MESSAGE_ANSWER, 0, "\0*\0\0", 4, 1, 0, 0), "a wrong name or type" },
    { new_forgery (FERRY_MESSAGE_ANSWER, 0, nothing, sizeof nothing, 1, 0, 0), "a frame is too large" },
    { new_forgery (FERRY_MESSAGE_ANSWER, 0, "\0ay\0", 4, 1, 65536, F_SEAL_GROW | F_SEAL_WRITE), "is not sealed" },
    { new_forgery (FERRY_MESSAGE_ANSWER, 0, "\0ay\0", 4, 1, G_MAXINT32, ALL_SEALS), "of a wrong size" },
    { new_forgery (FERRY_MESSAGE_PARTIAL, 0, "\0b\0\0\1", 5, 1000, 0, 0), "no room for it" },
    { new_forgery (FERRY_MESSAGE_READY, 0, "\0\0", 2, 1, 0, 0), "out of place" },
  };
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (forgeries); i++)
    {
      g_autoptr (FerryReceiver) partials = NULL;
      FerryFuture *future;

      call_for_number (rogue, "pid");
      future = ferry_plugin_call_streaming (rogue, "forge", forgeries[i].args, 1, &partials);
      assert_dies (future, forgeries[i].cause);
    }

  call_for_number (rogue, "pid");
  assert_dies (misbehave (rogue, "do-task", "garbage"), "killed (SIGKILL), since it broke the protocol: a frame is of no known kind");
  call_for_number (rogue, "pid");
  assert_dies (misbehave (rogue, "do-task", "close"), "closed its connection");
  forget_log ();
}

static gboolean
has_mapped_forgery (void)
{
  g_autofree char *maps = NULL;

  return g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL) && strstr (maps, "/memfd:forged") != NULL;
}

static void
costly_values_are_refused_or_given_up (void **state)
{
  Rig *rig = *state;
  FerryPlugin *rogue = stage_load (rig, "rogue", "rogue", NULL);
  g_autoptr (GString) rest = g_string_new_len ("\0v\0\0", 4);
  g_autofree char *members = g_strnfill (2000, 'y');
  g_autofree char *opening = g_strnfill (120, '(');
  g_autofree char *closing = g_strnfill (120, ')');
  FerryFuture *future;

  call_for_number (rogue, "pid");
  g_string_append_printf (rest, "%s%c(%s)", members, '\0', members);
  assert_dies (ferry_plugin_call (rogue, "forge", new_forgery (FERRY_MESSAGE_ANSWER, 0, rest->str, rest->len, 1, 0, 0)), "a value is malformed");

  /* Its check would take minutes. */
  call_for_number (rogue, "pid");
  g_string_printf (rest, "%ca%sy%s%c", '\0', opening, closing, '\0');
  g_object_set (rig->host, "cancel-grace-ms", (gint64) 100, NULL);
  future = ferry_plugin_call (rogue, "forge", new_forgery (FERRY_MESSAGE_ANSWER, 0, rest->str, rest->len, 1, FERRY_MAX_VALUE_SIZE, ALL_SEALS));
  while (!has_mapped_forgery ())
    g_usleep (1000);
  ferry_future_cancel (future);
  assert_fails_with (future, G_IO_ERROR, G_IO_ERROR_CANCELLED, "did not give up");
  g_object_set (rig->host, "cancel-grace-ms", (gint64) FERRY_FOREVER, NULL);
  forget_log ();
}

static void
values_names_and_hooks_are_bounded (void **state)
{
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);
  gsize size = FERRY_MAX_VALUE_SIZE + 1;
  gpointer zeroes = mmap (NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  g_autofree char *name = g_strnfill (FERRY_MAX_NAME_LENGTH + 3, 'n');

  assert_fails_with (ferry_plugin_call (rogue, "stall", g_variant_new_from_data (G_VARIANT_TYPE_BYTESTRING, zeroes, size, TRUE, NULL, NULL)),
                     G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE, "more than 256 MiB");

  call_for_number (rogue, "pid");
  memset (name + FERRY_MAX_NAME_LENGTH + 1, '\0', 2);
  assert_dies (ferry_plugin_call (rogue, "forge", new_forgery (FERRY_MESSAGE_ANSWER, 0, name, FERRY_MAX_NAME_LENGTH + 3, 1, 0, 0)), "a wrong name or type");

  assert_answers (call (rogue, "multiply", "uint32 1000"), "()");
  assert_true (is_alive (call_for_number (rogue, "extra-999")));
  assert_dies (call (rogue, "multiply", "uint32 25"), "more than 1024 hooks");
  forget_log ();
  munmap (zeroes, size);
}

static void
error_domains_are_bounded (void **state)
{
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);
  guint n_kept = 0;

  for (guint i = 0; i < 100; i++)
    {
      g_autofree char *domain = g_strdup_printf ("rogue-error-%u", i);
      g_autoptr (GError) error = NULL;

      assert_null (iterate_for (misbehave (rogue, "fail", domain), &error));
      assert_string_equal (error->message, "Failed on purpose");
      n_kept += g_quark_try_string (domain) != 0;
      assert_true (g_error_matches (error, g_quark_try_string (domain), 5) || g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED));
    }

  assert_int_equal (n_kept, 32);
}

static gboolean
has_error (FerryPlugin *plugin,
           const char *part)
{
  return ferry_plugin_get_error (plugin) != NULL && strstr (ferry_plugin_get_error (plugin)->message, part) != NULL;
}

static void
count_notify (guint *count)
{
  ++*count;
}

static void
a_death_is_the_plugins_error_until_it_has_started_again (void **state)
{
  Rig *rig = *state;
  FerryPlugin *rogue = stage_load (rig, "rogue", "rogue", NULL);
  guint n_changes = 0;

  g_signal_connect_swapped (rogue, "notify::error", G_CALLBACK (count_notify), &n_changes);
  for (guint i = 0; i < 2; i++)
    {
      kill (call_for_number (rogue, "pid"), SIGKILL);
      iterate_until (n_changes == 2 * i + 1);
      assert_error (ferry_plugin_get_error (rogue), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
      assert_true (has_error (rogue, "SIGKILL") && ferry_plugin_get_loaded (rogue));

      assert_true (is_alive (call_for_number (rogue, "pid")));
      iterate_until (ferry_plugin_get_error (rogue) == NULL);
    }

  /* The news of this death reaches the loop only after the reload. An unload is no death. */
  assert_null (ferry_block_on (NULL, misbehave (rogue, "do-task", "abort"), NULL));
  assert_true (ferry_plugin_host_reload (rig->host, rogue, NULL));
  rig_unload (rig, rogue);
  while (g_main_context_iteration (NULL, FALSE))
    continue;
  assert_null (ferry_plugin_get_error (rogue));

  g_signal_handlers_disconnect_by_data (rogue, &n_changes);
  forget_log ();
}

static void
quick_deaths_switch_it_off (void **state)
{
  Rig *rig = *state;
  FerryPlugin *rogue = stage_load (rig, "rogue", "rogue", NULL);
  FerryPlugin *dependent = stage_load (rig, "subject", "subject", "Depends=rogue");
  gint64 start = g_get_monotonic_time ();
  FerryFuture *calls[7];

  /* Those that wait in the queue go to the next process, which dies as it starts. */
  rig_write (rig, "rogue/deed", "exit", -1);
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    calls[i] = misbehave (rogue, "do-blocking", "exit");

  assert_dies (calls[0], "exited with status 7 in hook “do-blocking”");
  for (gsize i = 1; i < 5; i++)
    assert_dies (calls[i], "exited with status 7 as it started");
  for (gsize i = 5; i < G_N_ELEMENTS (calls); i++)
    assert_null (iterate_for (calls[i], NULL));

  assert_true (g_get_monotonic_time () - start >= (50 + 100 + 200) * G_TIME_SPAN_MILLISECOND);
  assert_false (ferry_plugin_get_loaded (rogue));
  assert_false (ferry_plugin_get_loaded (dependent));
  iterate_until (has_error (rogue, "switched off after 5 quick deaths"));

  rig_write (rig, "rogue/deed", "", -1);
  assert_true (ferry_plugin_host_load_plugin (rig->host, rogue, NULL));
  assert_true (is_alive (call_for_number (rogue, "pid")));
  forget_log ();
}

static void
crash_and_restart (FerryPlugin *rogue,
                   guint times)
{
  while (times-- > 0)
    {
      call_for_number (rogue, "pid");
      assert_dies (misbehave (rogue, "do-main", "abort"), "SIGABRT");
      forget_log ();

      /* A long run winds the watchdog up again. */
      if (times % 100 == 99)
        harness_setup (NULL);
    }
}

/* FERRY_TEST_CRASHES raises the count. */
static void
crashes_leave_nothing_behind (void **state)
{
  const char *wanted = g_getenv ("FERRY_TEST_CRASHES");
  guint times = wanted != NULL ? g_ascii_strtoull (wanted, NULL, 10) : 20;
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);
  guint n_descriptors;
  gssize growth;

  crash_and_restart (rogue, 5);
  n_descriptors = count_descriptors ();
  growth = -(gssize) heap_get_arena_size ();

  crash_and_restart (rogue, times);
  growth += (gssize) heap_get_arena_size ();
  print_message ("the heap grew by %" G_GSSIZE_FORMAT " bytes in %u crashes\n", growth, times);

  assert_true (growth < 128 * 1024);
  assert_int_equal (count_descriptors (), n_descriptors);
  assert_true (waitpid (-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void
its_children_go_with_it_and_the_hosts_are_left_alone (void **state)
{
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);
  int child = call_for_number (rogue, "leave-child");
  char *argv[] = { "/bin/true", NULL };
  siginfo_t info;
  GPid own;

  assert_true (g_spawn_async (NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &own, NULL));
  assert_int_equal (waitid (P_PID, own, &info, WEXITED | WNOWAIT), 0);

  assert_true (is_alive (child));
  assert_dies (misbehave (rogue, "do-main", "kill"), "SIGKILL");
  iterate_until (!is_alive (child));
  assert_int_equal (waitpid (own, NULL, 0), own);
}

static void
reap_all (int signal)
{
  int saved_errno = errno;

  while (waitpid (-1, NULL, WNOHANG) > 0)
    continue;
  errno = saved_errno;
}

static void
a_host_may_reap_all_or_ignore_its_children (void **state)
{
  void (*const handlers[]) (int) = { SIG_IGN, reap_all };
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (handlers); i++)
    {
      sigaction (SIGCHLD, &(struct sigaction){ .sa_handler = handlers[i], .sa_flags = SA_RESTART }, NULL);
      call_for_number (rogue, "pid");
      assert_dies (misbehave (rogue, "do-main", "abort"), "crashed in hook “do-main” (SIGABRT)");
      call_for_number (rogue, "pid");
      assert_dies (misbehave (rogue, "do-main", "kill"), "Plugin “rogue”");
    }

  call_for_number (rogue, "pid");
  rig_unload (*state, rogue);
  (void) signal (SIGCHLD, SIG_DFL);
  forget_log ();
}

/* The app of the next test. It prints the ids of its plugin's process and of that one's child, and stops the former. */
static int
be_an_app (const char *path,
           FerryIsolation isolation)
{
  FerryPluginHost *host = ferry_plugin_host_new (NULL);
  FerryPlugin *rogue;
  int pid;

  ferry_plugin_host_set_isolation (host, isolation);
  rogue = ferry_plugin_host_load (host, path, NULL);
  pid = call_for_number (rogue, "pid");
  printf ("%d %d\n", pid, call_for_number (rogue, "leave-child"));
  kill (pid, SIGSTOP);
  (void) fflush (stdout);

  return getchar ();
}

static void
no_process_outlives_a_killed_app (void **state)
{
  Rig *rig = *state;
  const char *path = ferry_plugin_get_path (stage_install (rig, "rogue", "rogue", NULL));
  const char isolation[] = { '0' + ferry_plugin_host_get_isolation (rig->host), '\0' };
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  const char *argv[] = { program, path, isolation, NULL };
  char line[64] = { 0 };
  char *rest;
  int input, output, runner, child;
  GPid app;

  assert_true (g_spawn_async_with_pipes (NULL, (char **) argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &app, &input, &output, NULL, NULL));
  assert_true (read (output, line, sizeof line - 1) > 0);
  runner = (int) g_ascii_strtoll (line, &rest, 10);
  child = (int) g_ascii_strtoll (rest, NULL, 10);
  assert_true (is_alive (runner));

  kill (app, SIGKILL);
  assert_int_equal (waitpid (app, NULL, 0), app);
  iterate_until (!is_alive (runner) && !is_alive (child));
  close (input);
  close (output);
}

static void
a_dependency_is_isolated_as_strictly_and_stays_so (void **state)
{
  Rig *rig = *state;
  FerryIsolation isolation = ferry_plugin_host_get_isolation (rig->host);
  FerryPlugin *base = stage_install (rig, "subject", "base", NULL);
  FerryPlugin *top = stage_install (rig, "subject", "top", "Depends=base");

  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_NONE);
  ferry_plugin_set_isolation (top, isolation);
  assert_true (ferry_plugin_host_load_plugin (rig->host, top, NULL));
  assert_true (ferry_plugin_host_reload (rig->host, base, NULL));
  assert_int_equal (ferry_plugin_get_isolation (base), isolation);
  assert_int_not_equal (call_for_number (base, "pid"), getpid ());

  rig_unload (rig, base);
  assert_int_equal (ferry_plugin_get_isolation (base), FERRY_ISOLATION_NONE);
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (a_death_in_any_mode_names_the_hook_and_the_signal, PROCESS),
    STAGE_TEST (a_death_in_any_mode_names_the_hook_and_the_signal, SANDBOX),
    STAGE_TEST (a_death_at_the_start_fails_the_load, PROCESS),
    STAGE_TEST (a_death_at_the_start_fails_the_load, SANDBOX),
    STAGE_TEST (a_start_that_hangs_holds_nobody_up, PROCESS),
    STAGE_TEST (one_that_spins_or_is_stopped_is_killed_once_cancelled, PROCESS),
    STAGE_TEST (one_that_spins_or_is_stopped_is_killed_once_cancelled, SANDBOX),
    STAGE_TEST (one_that_eats_memory_is_killed, PROCESS),
    STAGE_TEST (one_that_eats_memory_is_killed, SANDBOX),
    STAGE_TEST (output_is_logged_escaped_and_bounded, PROCESS),
    STAGE_TEST (output_is_logged_escaped_and_bounded, SANDBOX),
    STAGE_TEST (a_flood_of_partial_answers_waits_for_its_reader, PROCESS),
    STAGE_TEST (a_broken_connection_is_named, PROCESS),
    STAGE_TEST (costly_values_are_refused_or_given_up, PROCESS),
    STAGE_TEST (values_names_and_hooks_are_bounded, PROCESS),
    STAGE_TEST (error_domains_are_bounded, PROCESS),
    STAGE_TEST (a_death_is_the_plugins_error_until_it_has_started_again, PROCESS),
    STAGE_TEST (quick_deaths_switch_it_off, PROCESS),
    STAGE_TEST (crashes_leave_nothing_behind, PROCESS),
    STAGE_TEST (its_children_go_with_it_and_the_hosts_are_left_alone, PROCESS),
    STAGE_TEST (a_host_may_reap_all_or_ignore_its_children, PROCESS),
    STAGE_TEST (no_process_outlives_a_killed_app, PROCESS),
    STAGE_TEST (no_process_outlives_a_killed_app, SANDBOX),
    STAGE_TEST (a_dependency_is_isolated_as_strictly_and_stays_so, PROCESS),
    STAGE_TEST (a_dependency_is_isolated_as_strictly_and_stays_so, SANDBOX),
  };

  if (argc == 3)
    return be_an_app (argv[1], argv[2][0] - '0');

  stage_init (TRUE);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
