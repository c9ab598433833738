/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/stress/jitter.h"
#include "tests/support/runtimes.h"

/* Calls @play with the seeds from 1 to @n_rounds, or as many as a second or two allow. A crash,
 * a hang or a sanitizer's report prints the seed and the steps under way. The environment can ask for more:
 *
 *   FERRY_STRESS_SECONDS  play random seeds for this long
 *   FERRY_STRESS_SEED     play only this seed, again and again
 *   FERRY_STRESS_SKIP     leave out these steps, separated by commas, to narrow a failure down
 *
 * A seed fixes the choices of the workload and the slow places, but not the kernel's scheduling. */
void play_rounds (guint n_rounds, void (*play) (guint32 seed));

/* The tests' own bookkeeping is relaxed, so that it hides no race from ThreadSanitizer. */
#define tally(counter) atomic_fetch_add_explicit (counter, 1, memory_order_relaxed)
#define peek(counter) atomic_load_explicit (counter, memory_order_relaxed)

/* A thread's last use of something in the books. Only the end of the round acquires it. */
#define tally_last(counter, amount) atomic_fetch_add_explicit (counter, amount, memory_order_release)

static inline guint
roll (GRand *dice,
      guint n_sides)
{
  return g_rand_int_range (dice, 0, (gint32) n_sides);
}

static inline gboolean
one_in (GRand *dice,
        guint n_sides)
{
  return roll (dice, n_sides) == 0;
}
