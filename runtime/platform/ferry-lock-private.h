/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-futex-private.h"

/* A four-byte mutex, unlocked when zeroed. It is built on C11 atomics so that
 * ThreadSanitizer sees it, which it cannot for GMutex. Never park or call
 * users' code while holding one. It is the usual futex mutex of three states. */
typedef struct
{
  atomic_uint state;
} FerryLock;

enum
{
  FERRY_LOCK_FREE,
  FERRY_LOCK_HELD,
  FERRY_LOCK_CONTENDED,
};

void ferry_lock_contended (FerryLock *lock);

static inline void
ferry_lock (FerryLock *lock)
{
  guint expected = FERRY_LOCK_FREE;

  if (G_UNLIKELY (!atomic_compare_exchange_strong_explicit (&lock->state, &expected, FERRY_LOCK_HELD,
                                                            memory_order_acquire, memory_order_relaxed)))
    ferry_lock_contended (lock);
}

static inline void
ferry_unlock (FerryLock *lock)
{
  if (G_UNLIKELY (atomic_exchange_explicit (&lock->state, FERRY_LOCK_FREE, memory_order_release) == FERRY_LOCK_CONTENDED))
    ferry_futex_wake (&lock->state, 1);
}
