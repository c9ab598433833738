/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-spin-private.h"

#include <sched.h>

#define SPIN_US 20

/* A wait this short might have ended within a spin if its partners had been awake too. */
#define SHORT_WAIT_US 200

/* A yield this long gave the core to a thread that kept it, which a sleeper would have preempted. */
#define DESCHEDULED_US 500

/* Partners need a few rounds to fall into step, so the first failures cost no skips. */
#define FREE_FAILURES 4
#define MAX_SKIPS_LOG2 8

static void
back_off (FerrySpin *self,
          guint n_failures)
{
  self->n_failures = MIN (self->n_failures + n_failures, FREE_FAILURES + MAX_SKIPS_LOG2);
  if (self->n_failures > FREE_FAILURES)
    self->n_skips = 1 << (self->n_failures - FREE_FAILURES);
}

gboolean
ferry_spin_try (FerrySpin *self,
                gboolean (*is_ready) (gpointer data),
                gpointer data)
{
  gint64 elapsed = 0;
  gboolean ready = FALSE;

  self->idle_since = g_get_monotonic_time ();

  if (self->n_short == 0)
    return FALSE;

  if (self->n_skips > 0)
    {
      self->n_skips--;
      return FALSE;
    }

  while (!(ready = is_ready (data)) && elapsed < SPIN_US)
    {
      sched_yield ();
      elapsed = g_get_monotonic_time () - self->idle_since;
    }

  if (elapsed > DESCHEDULED_US)
    back_off (self, FREE_FAILURES);
  else if (!ready)
    back_off (self, 1);
  else
    self->n_failures -= self->n_failures > 0;

  self->n_short += ready && !ferry_spin_is_in_streak (self);

  return ready;
}

void
ferry_spin_woke (FerrySpin *self)
{
  self->n_short = g_get_monotonic_time () - self->idle_since < SHORT_WAIT_US ? MIN (self->n_short + 1, FERRY_SPIN_STREAK) : 0;
}
