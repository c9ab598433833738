/* SPDX-License-Identifier: MIT */

#include "tests/runtime/child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIPPED 77
#define CHILD_WATCHDOG_SECONDS 40

int
run_in_child (void (*func) (void))
{
  int status;
  pid_t pid;

  fflush (NULL);
  pid = fork ();
  g_assert_cmpint (pid, >=, 0);

  if (pid == 0)
    {
      /* Otherwise cmocka would catch a failure here and go on to the next test. */
      g_setenv ("CMOCKA_TEST_ABORT", "1", TRUE);
      signal (SIGSEGV, SIG_DFL);
      signal (SIGBUS, SIG_DFL);
      setrlimit (RLIMIT_CORE, &(struct rlimit){ 0 });
      alarm (CHILD_WATCHDOG_SECONDS);
      func ();
      _exit (CHILD_PASSED);
    }

  g_assert_cmpint (waitpid (pid, &status, 0), ==, pid);
  return status;
}

void
child_skip (const char *what)
{
  print_error ("this test needs %s\n", what);
  _exit (EXIT_SKIPPED);
}

void
assert_child_passes (void (*func) (void))
{
  int status = run_in_child (func);

  if (WIFEXITED (status) && WEXITSTATUS (status) == EXIT_SKIPPED)
    skip ();

  assert_int_equal (status, CHILD_PASSED);
}
