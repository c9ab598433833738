/* SPDX-License-Identifier: MIT */

/* FERRY_DEBUG is read once, so each test has a process of its own. */

#include "tests/runtime/child.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static GString *log_text;

/* It takes a dump, which would hang if Ferry logged under a lock of the scope tree. */
static void
record (const char *domain,
        GLogLevelFlags level,
        const char *message,
        gpointer data)
{
  g_free (ferry_handle_dump (NULL));

  pthread_mutex_lock (&log_lock);
  g_string_append_printf (log_text, "%s: %s\n", level & G_LOG_LEVEL_WARNING ? "warning" : "message", message);
  pthread_mutex_unlock (&log_lock);
}

static gpointer
hold_the_thread (gpointer data,
                 GError **error)
{
  g_usleep (110 * G_TIME_SPAN_MILLISECOND);
  return data;
}

static gpointer
hold_the_thread_once_named (gpointer named,
                            GError **error)
{
  return hold_the_thread (await_event (named, error), error);
}

static void
run_slow_task (SpawnFunc spawn,
               FerryHandle *handle)
{
  Event named = { 0 };
  FerryFuture *task = spawn (handle, hold_the_thread_once_named, &named, NULL, NULL);

  ferry_future_set_name (task, "hog");
  event_signal (&named);
  assert_yields (task, &named);
}

/* Does something of each kind that can be logged. @slow_spawn may be NULL. */
static void
run_with_debug (const char *value,
                SpawnFunc slow_spawn)
{
  g_autoptr (FerryRuntime) runtime = NULL;
  g_autoptr (FerryScope) scope = NULL;
  Probe sleeper = { PROBE_SLEEPS };
  FerryHandle *handle;
  FerryFuture *task;

  log_text = g_string_new (NULL);
  g_log_set_handler ("Ferry", G_LOG_LEVEL_MASK, record, NULL);
  g_setenv ("FERRY_DEBUG", value, TRUE);

  runtime = ferry_runtime_new (NULL, "workers", 1, NULL);
  scope = ferry_scope_new (ferry_runtime_get_handle (runtime));
  handle = ferry_scope_get_handle (scope);
  ferry_handle_set_name (handle, "plugin");

  assert_yields (start_job (handle, return_data, SUCCESS), SUCCESS);
  if (slow_spawn != NULL)
    run_slow_task (slow_spawn, handle);

  task = probe_start (&sleeper, ferry_spawn, handle);
  ferry_future_set_name (task, "100%s");
  assert_yields (ferry_scope_close (scope, 1), SUCCESS);
  assert_cancelled (task);
  assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
}

static void
assert_logged (const char *line_pattern,
               gboolean expected)
{
  g_autofree char *pattern = g_strdup_printf ("^%s$", line_pattern);

  if (g_regex_match_simple (pattern, log_text->str, G_REGEX_MULTILINE, 0) != expected)
    fail_msg ("expected %s line %s in:\n%s", expected ? "a" : "no", pattern, log_text->str);
}

DEFINE_CHILD_TEST (nothing_is_logged_unasked)
{
  run_with_debug ("", ferry_spawn);
  assert_string_equal (log_text->str, "");
}

DEFINE_CHILD_TEST (work_is_logged_as_it_begins_and_ends)
{
  run_with_debug ("work", NULL);
  assert_logged ("message: job (\\d+) begins in scope “plugin”\nmessage: job \\1 ends", TRUE);
  assert_logged ("message: task \\d+ “100%s” is cancelled", TRUE);
  assert_logged ("message: task \\d+ “100%s” fails: .*its scope has closed", TRUE);
  assert_logged ("message: (scope|runtime|thread) .*", FALSE);
}

DEFINE_CHILD_TEST (each_step_of_a_close_is_logged_once)
{
  run_with_debug ("scopes", NULL);
  assert_string_equal (log_text->str,
                       "message: scope “plugin” begins its grace period\n"
                       "message: scope “plugin” cancels its work\n"
                       "message: runtime cancels its work\n");
}

DEFINE_CHILD_TEST (threads_are_logged_and_unknown_keys_ignored)
{
  run_with_debug ("nonsense,threads", NULL);
  assert_logged ("message: thread “ferry-pool” starts", TRUE);
  assert_logged ("message: thread “ferry-pool” ends", TRUE);
  assert_logged ("message: (?!thread ).*", FALSE);
}

DEFINE_CHILD_TEST (a_task_that_holds_its_worker_is_named)
{
  run_with_debug ("slow-tasks", ferry_spawn);
  assert_logged ("warning: task \\d+ “hog” in scope “plugin” held its worker for \\d{3,} ms; .*ferry_spawn_blocking\\(\\).*", TRUE);
}

DEFINE_CHILD_TEST (a_local_task_that_holds_its_loop_is_named)
{
  run_with_debug ("all", ferry_spawn_local);
  assert_logged ("warning: local task \\d+ “hog” in scope “plugin” held its home loop for .*", TRUE);
}

DEFINE_CHILD_TEST (a_job_may_take_its_time)
{
  run_with_debug ("slow-tasks", ferry_spawn_blocking);
  assert_logged (".*“hog”.*", FALSE);
}

static void
hold_the_loop (gpointer value,
               const GError *error,
               gpointer done)
{
  event_signal (hold_the_thread (done, NULL));
}

DEFINE_CHILD_TEST (a_delivery_that_holds_its_loop_is_named)
{
  Event done = { 0 };

  run_with_debug ("slow-tasks", NULL);
  ferry_deliver (NULL, ferry_sleep (NULL, 0), hold_the_loop, &done, NULL);
  iterate_until (done.count == 1);
  assert_logged ("warning: delivery \\d+ in runtime held its home loop for .*", TRUE);
}

static void
free_slowly (gpointer freed)
{
  g_usleep (20 * G_TIME_SPAN_MILLISECOND);
  event_signal (freed);
}

DEFINE_CHILD_TEST (a_close_still_waits_for_the_result_of_a_timed_task_to_be_freed)
{
  g_autoptr (FerryScope) scope = NULL;
  Gate gate = { 0 };

  run_with_debug ("slow-tasks", NULL);
  scope = ferry_scope_new (NULL);

  /* The result is the gate, whose first member counts the entry and then the freeing. */
  ferry_future_unref (ferry_spawn (ferry_scope_get_handle (scope), pass_gate, &gate, NULL, free_slowly));
  event_signal (&gate.open);
  assert_true (ferry_scope_shutdown (scope, FERRY_FOREVER, FERRY_FOREVER, NULL));
  assert_int_equal (gate.entered.count, 2);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (nothing_is_logged_unasked),
    TEST (work_is_logged_as_it_begins_and_ends),
    TEST (each_step_of_a_close_is_logged_once),
    TEST (threads_are_logged_and_unknown_keys_ignored),
    TEST (a_task_that_holds_its_worker_is_named),
    TEST (a_local_task_that_holds_its_loop_is_named),
    TEST (a_job_may_take_its_time),
    TEST (a_delivery_that_holds_its_loop_is_named),
    TEST (a_close_still_waits_for_the_result_of_a_timed_task_to_be_freed),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
