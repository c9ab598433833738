/* SPDX-License-Identifier: MIT */

#include "tests/support/harness.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define WATCHDOG_SECONDS 60

static _Atomic (const char *) expected_log;

static void
on_watchdog (int signal_number)
{
  static const char message[] = "watchdog: the test hangs\n";
  G_GNUC_UNUSED ssize_t written = write (STDERR_FILENO, message, sizeof message - 1);

  /* cmocka leaves SIGABRT alone, so this ends the program and leaves a core. */
  abort ();
}

static void
on_log (const char *domain,
        GLogLevelFlags level,
        const char *message,
        gpointer data)
{
  gboolean serious = (level & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL)) != 0;
  const char *expected = expected_log;

  if (serious && expected != NULL && strstr (message, expected) != NULL)
    {
      expected_log = NULL;
      return;
    }

  g_log_default_handler (domain, level, message, data);
  if (serious)
    abort ();
}

int
harness_setup (void **state)
{
  g_log_set_default_handler (on_log, NULL);
  signal (SIGALRM, on_watchdog);
  alarm (WATCHDOG_SECONDS);
  return 0;
}

int
harness_teardown (void **state)
{
  const char *missing = atomic_exchange (&expected_log, NULL);

  alarm (0);
  if (missing != NULL)
    print_error ("nothing was logged that contains \"%s\"\n", missing);

  return missing != NULL ? -1 : 0;
}

void
harness_require (gboolean is_there,
                 const char *what)
{
  if (is_there)
    return;

  print_error ("this test needs %s\n", what);
  skip ();
}

gboolean
harness_is_emulated (void)
{
  return g_getenv ("FERRY_TESTS_EMULATOR") != NULL;
}

void
harness_expect_log (const char *part)
{
  assert_null (atomic_exchange (&expected_log, part));
}

void
harness_assert_error (const GError *error,
                      GQuark domain,
                      int code,
                      const char *name,
                      const char *file,
                      int line)
{
  if (g_error_matches (error, domain, code))
    return;

  print_error ("expected %s, got: %s\n", name, error != NULL ? error->message : "no error");
  _fail (file, line);
}

void
harness_assert_contains (const char *text,
                         const char *part,
                         const char *file,
                         int line)
{
  if (text != NULL && strstr (text, part) != NULL)
    return;

  print_error ("expected \"%s\" in: %s\n", part, text != NULL ? text : "(null)");
  _fail (file, line);
}
