/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"
#include "runtime/platform/ferry-signals-private.h"

/* The word may be gone by now, which at worst wakes another sleeper for nothing. */
static void
wake_futex (gpointer word)
{
  ferry_futex_wake (word, 1);
}

static G_GNUC_NO_INLINE void
add_thread (FerryWakeups *self,
            FerryWaker *waker)
{
  if (waker->loop != NULL)
    ferry_loop_notify (waker->loop);

  /* A thread that is woken under the lock may run at once, only to find the lock held. Most
   * lists have one sleeper, so room is kept for one. */
  if (self->futex != NULL)
    ferry_batch_wake (wake_futex, self->futex);
  self->futex = &waker->state;
}

FERRY_HOT void
add_waker (FerryWakeups *self,
           FerryWaker *waker)
{
  guint seen = FERRY_WAKER_PARKED;

  while (!atomic_compare_exchange_weak (&waker->state, &seen, seen == FERRY_WAKER_PARKED ? FERRY_WAKER_AWAKE : FERRY_WAKER_NOTIFIED))
    continue;

  if (seen != FERRY_WAKER_PARKED)
    return;

  if (waker->runnable.run == NULL)
    add_thread (self, waker);
  else if (waker->loop == ferry_thread.loop && !waker->loop->is_polled)
    ferry_run_queue_push (&waker->loop->ready, &waker->runnable);
  else
    ferry_run_queue_push (&self->runnables, &waker->runnable);
}

void
ferry_wakeups_add_waker (FerryWakeups *self,
                         FerryWaker *waker)
{
  add_waker (self, waker);
}

void
ferry_wakeups_add (FerryWakeups *self,
                   FerryWaiter *waiter)
{
  ferry_link_try_remove (&waiter->link);

  if (waiter->waker != NULL)
    {
      add_waker (self, waiter->waker);
      return;
    }

  /* An unlinked waiter has no other use for its back link. */
  waiter->link.prev = NULL;
  if (self->first_callback == NULL)
    self->first_callback = waiter;
  else
    self->last_callback->link.prev = &waiter->link;
  self->last_callback = waiter;
}

void
ferry_wakeups_flush_slow (FerryWakeups *self)
{
  FerryWakeups due = *self;
  FerryRunnable *runnable;

  *self = (FerryWakeups) FERRY_WAKEUPS_INIT;

  if (due.futex != NULL)
    ferry_batch_wake (wake_futex, due.futex);

  while ((runnable = ferry_run_queue_pop (&due.runnables)) != NULL)
    ferry_loop_post (FERRY_CONTAINER_OF (runnable, FerryWaker, runnable)->loop, runnable);

  while (due.first_callback != NULL)
    {
      FerryWaiter *waiter = due.first_callback;

      due.first_callback = (FerryWaiter *) waiter->link.prev;
      ferry_cascade_step (NULL, (GDestroyNotify) waiter->func, waiter, waiter->is_internal);
    }
}

gboolean
ferry_waiter_withdraw (FerryWaiter *waiter,
                       FerryLock *lock)
{
  gboolean linked;

  ferry_lock (lock);
  linked = ferry_link_try_remove (&waiter->link);
  ferry_unlock (lock);

  return linked;
}

void
ferry_waker_wake (FerryWaker *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  ferry_wakeups_add_waker (&wakeups, self);
  ferry_wakeups_flush (&wakeups);
}

void
ferry_waker_sleep (FerryWaker *self,
                   gint64 deadline)
{
  gboolean was_unblocked = ferry_signals_block ();

  if (ferry_waker_try_park (self))
    while (ferry_waker_is_parked (self) && ferry_futex_wait (&self->state, FERRY_WAKER_PARKED, deadline))
      continue;

  ferry_waker_reset (self);

  if (was_unblocked)
    ferry_signals_unblock ();
}
