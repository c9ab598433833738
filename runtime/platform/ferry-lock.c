/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-lock-private.h"

/* Ferry holds a lock for tens of nanoseconds, far less than a sleep costs. Each look at it takes
 * the cache line from its holder, so the pauses between looks double. */
#define FIRST_PAUSE 16
#define LAST_PAUSE 128

void
ferry_lock_contended (FerryLock *lock)
{
  for (int n_pauses = FIRST_PAUSE; n_pauses <= LAST_PAUSE; n_pauses *= 2)
    {
      guint state;

      for (int i = 0; i < n_pauses; i++)
        ferry_cpu_relax ();

      state = atomic_load_explicit (&lock->state, memory_order_relaxed);
      if (state == FERRY_LOCK_FREE && atomic_compare_exchange_strong (&lock->state, &state, FERRY_LOCK_HELD))
        return;
    }

  while (atomic_exchange (&lock->state, FERRY_LOCK_CONTENDED) != FERRY_LOCK_FREE)
    ferry_futex_wait (&lock->state, FERRY_LOCK_CONTENDED, FERRY_NEVER);
}
