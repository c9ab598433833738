/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* Waking a thread on another core costs far more than most crossings take, so a
 * thread may first wait awake for a moment, yielding its core. It does so only
 * while that has been paying off: sparse calls sleep at once. Starts zeroed. */
typedef struct
{
  gint64 idle_since;
  guint16 n_skips;   /* waits that will still sleep at once */
  guint8 n_failures; /* recent spins that came to nothing */
  guint8 n_short;    /* waits in a row that were short, up to a limit */
} FerrySpin;

/* Begins a wait. Returns TRUE if @is_ready came true without sleeping. */
gboolean ferry_spin_try (FerrySpin *self, gboolean (*is_ready) (gpointer data), gpointer data);

/* Ends a wait for which ferry_spin_try() returned FALSE. */
void ferry_spin_woke (FerrySpin *self);

#define FERRY_SPIN_STREAK 32

/* Whether work has been coming back to back for a while. */
static inline gboolean
ferry_spin_is_in_streak (FerrySpin *self)
{
  return self->n_short == FERRY_SPIN_STREAK;
}
