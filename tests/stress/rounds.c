/* SPDX-License-Identifier: MIT */

#include "tests/stress/rounds.h"

#include <signal.h>
#include <unistd.h>

#define QUICK_SECONDS 2
#define HANG_SECONDS 60

void __sanitizer_set_death_callback (void (*callback) (void)) __attribute__ ((weak));

static char failure_note[80];

static void
print_seed (void)
{
  G_GNUC_UNUSED ssize_t written = write (STDERR_FILENO, failure_note, strlen (failure_note));
}

static void
on_fatal_signal (int signal_number)
{
  print_seed ();
  signal (signal_number, SIG_DFL);
  raise (signal_number);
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

  signal (SIGABRT, on_fatal_signal);
  signal (SIGSEGV, on_fatal_signal);
  if (__sanitizer_set_death_callback != NULL)
    __sanitizer_set_death_callback (print_seed);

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
