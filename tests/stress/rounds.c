/* SPDX-License-Identifier: MIT */

#include "tests/stress/rounds.h"

#include "tests/stress/trace.h"

#include <signal.h>
#include <unistd.h>

#define QUICK_SECONDS 2
#define HANG_SECONDS 60
#define REPORT_SECONDS 5

void __sanitizer_set_death_callback (void (*callback) (void)) __attribute__ ((weak));

static char failure_note[80];

/* The trace may need a lock that the failing code holds, so it comes last and has a time limit. */
static void
report_failure (void)
{
  G_GNUC_UNUSED ssize_t written = write (STDERR_FILENO, failure_note, strlen (failure_note));
  sigset_t none;

  if (failure_note[0] == '\0')
    return;

  failure_note[0] = '\0';
  sigemptyset (&none);
  pthread_sigmask (SIG_SETMASK, &none, NULL);
  signal (SIGALRM, SIG_DFL);
  alarm (REPORT_SECONDS);
  trace_report ();
}

static void
on_fatal_signal (int signal_number)
{
  signal (signal_number, SIG_DFL);
  report_failure ();
  raise (signal_number);
}

/* Ferry's threads have a stack for signals, and this one needs one to report a local task's overflow. */
static void
catch_failures (void)
{
  static char memory[256 * 1024];
  struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK };
  stack_t stack;

  if (sigaltstack (NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
    sigaltstack (&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL);

  sigaction (SIGABRT, &action, NULL);
  sigaction (SIGSEGV, &action, NULL);
  if (__sanitizer_set_death_callback != NULL)
    __sanitizer_set_death_callback (report_failure);
}

static guint64
get_option (const char *name)
{
  const char *text = g_getenv (name);
  g_autoptr (GError) error = NULL;
  guint64 value = 0;

  if (text != NULL && !g_ascii_string_to_unsigned (text, 10, 1, G_MAXUINT32, &value, &error))
    fail_msg ("%s: %s", name, error->message);

  return value;
}

void
play_rounds (guint n_rounds,
             void (*play) (guint32 seed))
{
  guint64 seconds = get_option ("FERRY_STRESS_SECONDS");
  guint32 only_seed = get_option ("FERRY_STRESS_SEED");
  gint64 end = g_get_monotonic_time () + (gint64) (seconds > 0 ? seconds : QUICK_SECONDS) * G_USEC_PER_SEC;
  guint n_played = 0;

  catch_failures ();

  do
    {
      guint32 seed = only_seed != 0 ? only_seed : seconds > 0 ? g_random_int () / 2 + 1
                                                              : n_played + 1;

      g_snprintf (failure_note, sizeof failure_note, "failed with FERRY_STRESS_SEED=%u\n", seed);
      alarm (HANG_SECONDS);
      jitter_configure (seed, false);
      play (seed);
      n_played++;
    }
  while ((seconds > 0 || n_played < n_rounds) && g_get_monotonic_time () < end);

  failure_note[0] = '\0';
  print_message ("%u rounds, %u delays\n", n_played, jitter_count_delays ());
  assert_true (jitter_count_delays () > 0);
}
