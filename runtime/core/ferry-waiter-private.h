/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-list-private.h"
#include "runtime/core/ferry-loop-private.h"
#include "runtime/platform/ferry-lock-private.h"

typedef enum
{
  FERRY_WAKER_AWAKE,
  FERRY_WAKER_NOTIFIED,
  FERRY_WAKER_PARKED,
} FerryWakerState;

/* The way to wake one task, delivery or thread.
 *
 *  1. The owner parks by changing AWAKE to PARKED. If it finds NOTIFIED it resets instead.
 *  2. Anyone wakes it by changing PARKED to AWAKE, and must then resume it: post
 *     @runnable, or end the thread's sleep. Any other state is changed to NOTIFIED.
 *  3. The owner resets by swapping in AWAKE. It looks at what it waits for only after
 *     that or after being posted, which needs no reset.
 *
 * Every step is a sequentially consistent read-modify-write, so what was stored before
 * a wake is seen after step 3. A wake may be stale: owners loop. */
typedef struct
{
  FerryRunnable runnable; /* a thread has no run function */
  FerryLoop *loop;        /* where it runs; for a thread, the loop that it drives or NULL */
  atomic_uint state;      /* also the futex on which a thread sleeps */
} FerryWaker;

/* A place in the waiting list of a future, channel, timer or scope. The list's lock
 * guards @link, and whoever unlinks a waiter to notify it does one of two things:
 *
 *  - With a @waker, it changes its state under the lock. The waiter may thus live on
 *    a stack, provided that its owner takes the lock once more before it leaves.
 *  - With a @func, it calls that once after unlocking. The waiter must live until then,
 *    so it holds a reference to its owner. The function runs on any thread, perhaps
 *    inside another Ferry call, as a step of a FerryCascade: it must be short and must not wait. */
typedef struct _FerryWaiter FerryWaiter;

typedef void (*FerryWaiterFunc) (FerryWaiter *waiter);

struct _FerryWaiter
{
  FerryLink link;
  FerryWaker *waker;
  FerryWaiterFunc func;
  gboolean is_internal; /* @func calls no user's code, so the network thread may call it */
};

/* What remains to be done for notified waiters once the lock has been released. */
typedef struct
{
  FerryRunQueue runnables;
  FerryWaiter *first_callback;
  FerryWaiter *last_callback;
  atomic_uint *futex;
} FerryWakeups;

/* clang-format off */
#define FERRY_WAKEUPS_INIT { .futex = NULL }
/* clang-format on */

void ferry_wakeups_add_waker (FerryWakeups *self, FerryWaker *waker);

/* Unlinks and notifies, with the list's lock held. */
void ferry_wakeups_add (FerryWakeups *self, FerryWaiter *waiter);
void ferry_wakeups_flush_slow (FerryWakeups *self);

static inline void
ferry_wakeups_add_all (FerryWakeups *self,
                       FerryList *waiters)
{
  while (!ferry_list_is_empty (waiters))
    ferry_wakeups_add (self, FERRY_CONTAINER_OF (waiters->ends.next, FerryWaiter, link));
}

/* With no lock held. */
static inline void
ferry_wakeups_flush (FerryWakeups *self)
{
  if (self->runnables.head != NULL || self->first_callback != NULL || self->futex != NULL)
    ferry_wakeups_flush_slow (self);
}

static inline void
ferry_notify_all_and_unlock (FerryList *waiters,
                             FerryLock *lock)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  ferry_wakeups_add_all (&wakeups, waiters);
  ferry_unlock (lock);
  ferry_wakeups_flush (&wakeups);
}

/* Takes @lock and unlinks @waiter. Returns FALSE if it was notified first, in
 * which case its function has been or will be called. */
gboolean ferry_waiter_withdraw (FerryWaiter *waiter, FerryLock *lock);

/* The caller keeps @self alive. */
void ferry_waker_wake (FerryWaker *self);

static inline gboolean
ferry_waker_try_park (FerryWaker *self)
{
  guint expected = FERRY_WAKER_AWAKE;

  return atomic_compare_exchange_strong (&self->state, &expected, FERRY_WAKER_PARKED);
}

static inline gboolean
ferry_waker_is_parked (FerryWaker *self)
{
  return atomic_load (&self->state) == FERRY_WAKER_PARKED;
}

/* Takes back a park. Returns FALSE if a wake came first. */
static inline gboolean
ferry_waker_try_unpark (FerryWaker *self)
{
  guint expected = FERRY_WAKER_PARKED;

  return atomic_compare_exchange_strong (&self->state, &expected, FERRY_WAKER_AWAKE);
}

static inline void
ferry_waker_reset (FerryWaker *self)
{
  atomic_exchange (&self->state, FERRY_WAKER_AWAKE);
}

/* Parks the calling thread until a wake or @deadline, on the monotonic clock, and resets. */
void ferry_waker_sleep (FerryWaker *self, gint64 deadline);
