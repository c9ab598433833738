/* SPDX-License-Identifier: MIT */

/* The real gdb, on debuggee.c. It runs once, and each test reads a part of what it printed. */

#include "tests/support/harness.h"

static char *transcript;

static void
run_gdb (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GSubprocess) gdb = g_subprocess_new (
      G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, &error,
      "gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", g_getenv ("GDB_SCRIPT"),
      "-ex", "echo <early>", "-ex", "ferry-tasks", "-ex", "echo </early>",
      "-ex", "break stop_here", "-ex", "run",
      "-ex", "echo <before>", "-ex", "backtrace", "-ex", "echo </before>",
      "-ex", "echo <tasks>", "-ex", "ferry-tasks", "-ex", "echo </tasks>",
      "-ex", "echo <after>", "-ex", "backtrace", "-ex", "echo </after>",
      "-ex", "thread 1",
      "-ex", "echo <full>", "-ex", "ferry-tasks full", "-ex", "echo </full>",
      "-ex", "echo <end>", "-ex", "continue", "-ex", "echo </end>",
      g_getenv ("DEBUGGEE"), NULL);
  g_autoptr (GBytes) output = NULL;

  assert_no_error (error);
  assert_true (g_subprocess_communicate (gdb, NULL, NULL, &output, NULL, NULL));
  transcript = g_utf8_make_valid (g_bytes_get_data (output, NULL), (gssize) g_bytes_get_size (output));
}

static char *
read_part (const char *tag)
{
  g_autofree char *gdb = g_find_program_in_path ("gdb");
  g_autofree char *opening = g_strdup_printf ("<%s>", tag);
  g_autofree char *closing = g_strdup_printf ("</%s>", tag);
  const char *start;

  harness_require (gdb != NULL || g_strcmp0 (g_getenv ("FERRY_TESTS_REQUIRE_ALL"), "1") == 0, "the package gdb");
  harness_require (!harness_is_emulated (), "ptrace(), which qemu-user lacks");

  if (transcript == NULL)
    run_gdb ();

  assert_contains (transcript, opening);
  start = strstr (transcript, opening) + strlen (opening);
  assert_contains (start, closing);
  return g_strndup (start, strstr (start, closing) - start);
}

static void
assert_matches (const char *text,
                const char *pattern,
                gboolean expected)
{
  if (g_regex_match_simple (pattern, text, 0, 0) != expected)
    fail_msg ("expected %s for %s in:\n%s", expected ? "a match" : "no match", pattern, text);
}

#define FRAME_OF(function) "(#.*\n)*#.* " function " \\(.*\n"

/* The switch of the ucontext build ends a stack in glibc's start code and a null address. */
#define UNCLEAN "Backtrace stopped|corrupt|Python Exception|(?<!0x0{16}) in \\?* \\(\\)"

static void
a_running_task_has_a_clean_backtrace (void **state)
{
  g_autofree char *backtrace = read_part ("before");

  assert_matches (backtrace, FRAME_OF ("stop_here") FRAME_OF ("running_task") FRAME_OF ("ferry_fiber_main"), TRUE);
  assert_matches (backtrace, UNCLEAN, FALSE);
}

static void
parked_tasks_of_every_runtime_are_listed_with_their_backtraces (void **state)
{
  g_autofree char *tasks = read_part ("tasks");

  assert_matches (tasks,
                  "task \\d+ \"r\\\\xe9ader\\\\ufffd\" in scope \"plugin\": waiting in ferry_receiver_recv\\(\\)\n" //
                  FRAME_OF ("wait_for_the_end") FRAME_OF ("reader_task") FRAME_OF ("ferry_fiber_main"),
                  TRUE);
  assert_matches (tasks,
                  "local task \\d+ in runtime: waiting in ferry_await\\(\\) for future \\d+\n" //
                  FRAME_OF ("joiner_task") FRAME_OF ("ferry_fiber_main"),
                  TRUE);
  assert_matches (tasks, "task \\d+ in scope \"plugin\": yielded\n" FRAME_OF ("yielding_task"), TRUE);
  assert_contains (tasks, "Parked tasks: 3\n");
  assert_matches (tasks, "stop_here|running_task|" UNCLEAN, FALSE);
}

static void
local_variables_can_be_shown_from_any_thread (void **state)
{
  g_autofree char *tasks = read_part ("full");

  assert_contains (tasks, "marker = 4242\n");
}

static void
listing_leaves_the_debugger_and_the_program_as_they_were (void **state)
{
  g_autofree char *before = read_part ("before");
  g_autofree char *after = read_part ("after");
  g_autofree char *end = read_part ("end");

  assert_string_equal (after, before);
  assert_contains (end, "exited normally");
}

static void
listing_with_no_process_says_so (void **state)
{
  g_autofree char *early = read_part ("early");

  assert_string_equal (early, "The program is not running\n");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (a_running_task_has_a_clean_backtrace),
    TEST (parked_tasks_of_every_runtime_are_listed_with_their_backtraces),
    TEST (local_variables_can_be_shown_from_any_thread),
    TEST (listing_leaves_the_debugger_and_the_program_as_they_were),
    TEST (listing_with_no_process_says_so),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
