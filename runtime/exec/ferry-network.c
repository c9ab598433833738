/* SPDX-License-Identifier: MIT */

/* The network loop, which its own thread runs unless a thread that is blocked on a transfer has borrowed it.
 *
 *  1. It can be borrowed only while its thread sleeps, and that thread sleeps on until the loan has ended.
 *  2. A borrower does all that the network thread would, for everybody, and likewise runs no user's code.
 *  3. Whoever lets go of the loop leaves it as if going to sleep: marked, with an alarm for what is next due.
 *  4. Only a thread that is alone in waiting borrows. In a crowd the loop would move on with every reply, and its caches with it. */

#include "runtime/exec/ferry-scheduler-private.h"
#include "runtime/platform/ferry-blocks-private.h"

/* What the network thread usually has. */
#define STACK_SIZE ((gsize) 8 * 1024 * 1024)

typedef struct
{
  FerryWorker *worker;
  FerryLoan loan;
  FerryWaker *waker; /* (nullable) of its wait */
  FerryFiber *fiber; /* the borrower's own stack may be too small for TLS */
} Borrower;

static gint64
get_trim_deadline (FerryWorker *self)
{
  gint64 heap_deadline = atomic_load (&self->scheduler->trim_time);

  return heap_deadline != 0 ? MIN (heap_deadline, self->trim_deadline) : self->trim_deadline;
}

static gint64
get_deadline (FerryWorker *self)
{
  gint64 next_timer = ferry_timers_get_next (self->timers);
  gint64 trim_deadline = get_trim_deadline (self);

  return MIN (next_timer, trim_deadline);
}

static void
turn (gpointer data)
{
  FerryWorker *self = data;
  FerryFrame *borrowers = g_steal_pointer (&ferry_thread.frame); /* the turn is no part of that work, and may cancel it */
  FerryLoopEntry entry;
  FerryBatch batch;

  ferry_thread_enter_loop (&self->loop, &entry);
  ferry_thread.network_root = self->scheduler->executor->root;
  ferry_batch_begin (&batch);
  ferry_worker_turn (self, FERRY_NEVER);
  ferry_batch_end (&batch);
  ferry_thread.network_root = NULL;
  ferry_thread_leave_loop (&entry);
  ferry_thread.frame = borrowers;
}

static void
sleep_until_needed (FerryWorker *self)
{
  gboolean has_events = FALSE;

  while (!has_events && !ferry_worker_should_wake (self))
    {
      gint64 delay = ferry_loop_trim (&self->loop);

      ferry_scheduler_trim (self->scheduler);
      self->trim_deadline = delay == FERRY_NEVER ? FERRY_NEVER : g_get_monotonic_time () + delay;

      if (ferry_loop_begin_sleep (&self->loop) && delay > 0 && !ferry_worker_should_wake (self))
        has_events = ferry_lender_sleep (self->lender, get_deadline (self));
      ferry_loop_end_sleep (&self->loop);
    }

  ferry_spin_woke (&self->spin);
}

void
ferry_network_main (gpointer data)
{
  FerryWorker *self = data;

  ferry_blocks_keep_bursts ();
  while (!atomic_load (&self->scheduler->stopping))
    {
      ferry_signals_block ();
      if (ferry_worker_has_work (self))
        ferry_blocks_trim ();
      else if (!ferry_spin_try (&self->spin, ferry_worker_has_own_work, self))
        sleep_until_needed (self);
      turn (self);
    }
  ferry_worker_wind_down (self);
}

static void
give_back (Borrower *self)
{
  FerryWorker *worker = self->worker;

  if (self->fiber != NULL)
    ferry_fibers_release (&worker->loop.fibers, self->fiber);

  if (!ferry_loop_begin_sleep (&worker->loop) || ferry_worker_should_wake (worker))
    ferry_poller_wake (worker->poller);

  ferry_lender_give_back (worker->lender, &self->loan, get_deadline (worker));
}

static gboolean
try_borrow (Borrower *self,
            FerryWorker *worker)
{
  if (!ferry_lender_try_borrow (worker->lender, &self->loan))
    return FALSE;

  self->worker = worker;
  self->fiber = ferry_fibers_acquire (&worker->loop.fibers, STACK_SIZE, NULL);
  ferry_loop_end_sleep (&worker->loop);
  if (self->fiber == NULL)
    give_back (self);

  return self->fiber != NULL;
}

static void
take_turn (Borrower *self)
{
  self->fiber->func = turn;
  self->fiber->data = self->worker;
  ferry_fiber_enter (self->fiber, TRUE);
}

void
ferry_network_pin (FerryWorker *self)
{
  ferry_lender_refuse (self->lender);
}

gboolean
ferry_network_post (FerryWorker *self,
                    FerryRunnable *runnable,
                    FerryFuture *future)
{
  gboolean will_block = ferry_thread.blocks_on_network && self->n_blocked == 0 && ferry_thread_may_borrow ();
  Borrower borrower;

  ferry_thread.blocks_on_network = FALSE;
  if (!will_block || !try_borrow (&borrower, self))
    return ferry_loop_post (&self->loop, runnable);

  /* A loop that can be borrowed has not closed. */
  ferry_loop_post (&self->loop, runnable);
  take_turn (&borrower);
  give_back (&borrower);

  ferry_thread.blocks_on_network = ferry_future_is_done (future);
  return TRUE;
}

static gboolean
has_news (gpointer data)
{
  Borrower *self = data;

  return ferry_lender_wait (self->worker->lender, &self->loan, 0) || self->loan.must_end ||
         ferry_loop_has_work (&self->worker->loop) || !ferry_waker_is_parked (self->waker);
}

static void
wait_for_news (Borrower *self)
{
  FerryWorker *worker = self->worker;

  if (ferry_spin_try (&ferry_thread.spin, has_news, self))
    return;

  if (ferry_loop_begin_sleep (&worker->loop) && !ferry_worker_should_wake (worker) && ferry_waker_is_parked (self->waker))
    ferry_lender_wait (worker->lender, &self->loan, get_deadline (worker));
  else
    ferry_lender_wait (worker->lender, &self->loan, 0);

  ferry_loop_end_sleep (&worker->loop);
  ferry_spin_woke (&ferry_thread.spin);
}

/* Only the network thread can stop the loop or trim its memory. */
static gboolean
may_keep (Borrower *self)
{
  gint64 trim_deadline = get_trim_deadline (self->worker);

  return !self->loan.must_end && !atomic_load (&self->worker->scheduler->stopping) &&
         (trim_deadline == FERRY_NEVER || trim_deadline > g_get_monotonic_time ());
}

/* Returns whether the waker has been woken, and not yet reset. */
static gboolean
drive (Borrower *self)
{
  /* The waker is parked only between turns, so the turn that finishes the transfer has nobody to wake. */
  while (may_keep (self))
    {
      gboolean is_woken;

      if (!ferry_waker_try_park (self->waker))
        return TRUE;

      wait_for_news (self);
      is_woken = !ferry_waker_try_unpark (self->waker);
      take_turn (self);
      if (is_woken)
        return TRUE;
    }

  return FALSE;
}

void
ferry_network_block (FerryWorker *self,
                     FerryWaker *waker)
{
  Borrower borrower = { .waker = waker };
  gboolean is_woken = FALSE;

  ferry_thread.blocks_on_network = TRUE;
  if (atomic_fetch_add (&self->n_blocked, 1) == 0 && try_borrow (&borrower, self))
    {
      is_woken = drive (&borrower);
      give_back (&borrower);
    }

  if (is_woken)
    ferry_waker_reset (waker);
  else
    ferry_waker_sleep (waker, FERRY_NEVER);
  atomic_fetch_sub (&self->n_blocked, 1);
}
