/* SPDX-License-Identifier: MIT */

/* A race needs one thread to stall at one place while the others go on. So each seed makes a few
 * places slow, rather than slowing all of them alike.
 *
 * Every access here is relaxed, so that it hides no race from ThreadSanitizer. */

#include "tests/stress/jitter.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#define ONE_SLOW_SITE_IN 48
#define ONE_YIELD_IN 256
#define ONE_REFUSAL_IN 4
#define MAX_DELAY_NS 300000

/* Long enough for the other threads to finish the whole round. */
#define ONE_STALL_IN 16
#define MAX_STALL_NS 8000000

/* Per thread and seed, so that a slow place on a hot path does not use up the time. */
#define EAGER_DELAYS 8

static _Atomic uint32_t current_seed;
static atomic_bool is_scarce;
static atomic_uint n_delays;

static _Thread_local struct
{
  uint32_t seed;
  uint32_t n_draws;
  uint32_t n_delays;
} local;

static uint32_t
scramble (uint32_t a,
          uint32_t b)
{
  uint64_t bits = ((uint64_t) a << 32 | b) * 0x9e3779b97f4a7c15u;

  return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9u >> 32;
}

static uint32_t
draw (void)
{
  return scramble (local.seed ^ (uint32_t) (uintptr_t) &local, local.n_draws++);
}

void
jitter_configure (uint32_t seed,
                  bool scarce)
{
  atomic_store_explicit (&current_seed, seed, memory_order_relaxed);
  atomic_store_explicit (&is_scarce, scarce, memory_order_relaxed);
}

void
jitter_at (uint32_t site)
{
  uint32_t seed = atomic_load_explicit (&current_seed, memory_order_relaxed);
  int saved_errno = errno;

  if (local.seed != seed)
    {
      local.seed = seed;
      local.n_delays = 0;
    }

  if (scramble (seed, site) % ONE_SLOW_SITE_IN == 0 && draw () % (2 + local.n_delays / EAGER_DELAYS * 8) == 0)
    {
      uint32_t limit = draw () % ONE_STALL_IN == 0 ? MAX_STALL_NS : MAX_DELAY_NS;

      local.n_delays++;
      atomic_fetch_add_explicit (&n_delays, 1, memory_order_relaxed);
      nanosleep (&(struct timespec){ .tv_nsec = draw () % limit }, NULL);
    }
  else if (seed % 2 == 0 && draw () % ONE_YIELD_IN == 0)
    {
      sched_yield ();
    }

  errno = saved_errno;
}

bool
jitter_refuses (void)
{
  return atomic_load_explicit (&is_scarce, memory_order_relaxed) && draw () % ONE_REFUSAL_IN == 0;
}

unsigned int
jitter_count_delays (void)
{
  return atomic_load_explicit (&n_delays, memory_order_relaxed);
}
