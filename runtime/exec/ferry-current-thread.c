/* SPDX-License-Identifier: MIT */

/* The worker of a current-thread runtime, which borrows the thread that made it. */

#include "runtime/exec/ferry-scheduler-private.h"

static FerryLock adopted_lock;
static GSList *adopted; /* (element-type FerryWorker) those that have not stopped, newest first */

static gboolean
try_enter (FerryWorker *self)
{
  return !atomic_exchange (&self->is_entered, TRUE);
}

/* The stopper sets its flag and then tries to enter, so either it or the one who leaves does this. */
static void
stop_if_asked (FerryWorker *self)
{
  if (!atomic_load (&self->stop_asked) || !try_enter (self))
    return;

  ferry_lock (&adopted_lock);
  adopted = g_slist_remove (adopted, self);
  ferry_unlock (&adopted_lock);

  ferry_loop_ref (&self->loop);
  ferry_pump_free (self->pump);
  g_main_context_unref (self->context);
  ferry_worker_wind_down (self);
  ferry_loop_unref (&self->loop);
}

static void
leave (FerryWorker *self)
{
  atomic_store (&self->is_entered, FALSE);
  stop_if_asked (self);
}

void
ferry_worker_stop_adopted (FerryWorker *self)
{
  atomic_store (&self->stop_asked, TRUE);
  ferry_loop_notify (&self->loop);
  stop_if_asked (self);
}

/* With nothing to run and no job that could bring anything, a paused clock jumps to the next timer. */
static gboolean
may_jump (FerryWorker *self)
{
  FerryExecutor *executor = self->scheduler->executor;

  if (!ferry_timers_is_paused (self->timers) || ferry_timers_get_next (self->timers) == FERRY_NEVER)
    return FALSE;

  for (int kind = 0; kind < FERRY_N_POOLS; kind++)
    if (ferry_pool_has_jobs (executor->pools[kind]))
      return FALSE;

  /* A job hands over its result before it stops counting, so this look comes last. */
  return !ferry_worker_has_work (self);
}

static void
jump (FerryWorker *self)
{
  gint64 next = ferry_timers_get_next (self->timers);

  if (next != FERRY_NEVER)
    ferry_timers_advance_to (self->timers, next);
}

static gint64
pump_get_delay (FerryLoop *loop,
                gboolean about_to_sleep)
{
  FerryWorker *self = (FerryWorker *) loop;
  gint64 delay = 0;

  if (self->owner != &ferry_thread || !try_enter (self))
    return FERRY_NEVER;

  if ((!about_to_sleep || ferry_loop_begin_sleep (loop)) && !ferry_worker_has_work (self))
    {
      if (about_to_sleep && may_jump (self))
        jump (self);
      delay = ferry_worker_get_timer_delay (self);
    }

  leave (self);
  return delay;
}

static void
pump_run (FerryLoop *loop,
          gint64 slice_end)
{
  FerryWorker *self = (FerryWorker *) loop;
  FerryLoopEntry entry;

  if (self->owner != &ferry_thread || !try_enter (self))
    return;

  ferry_thread_enter_loop (loop, &entry);

  /* This also uses up a wake, which would leave the descriptor readable. */
  ferry_poller_wait (self->poller, 0);
  ferry_worker_check_events (self);
  ferry_worker_turn (self, slice_end);

  ferry_thread_leave_loop (&entry);
  leave (self);
}

void
ferry_worker_adopt (FerryWorker *self)
{
  static const FerryPumpClass pump_class = { pump_get_delay, pump_run };

  ferry_thread.n_own_workers++;

  self->owner = &ferry_thread;
  self->context = g_main_context_ref_thread_default ();
  self->pump = ferry_pump_new (&pump_class, &self->loop, self->context, ferry_poller_get_fd (self->poller));

  ferry_lock (&adopted_lock);
  adopted = g_slist_prepend (adopted, self);
  ferry_unlock (&adopted_lock);
}

FerryLoop *
ferry_worker_ref_own (FerryHandle *scope)
{
  FerryWorker *found = NULL;

  ferry_lock (&adopted_lock);
  for (GSList *item = adopted; item != NULL; item = item->next)
    {
      FerryWorker *worker = item->data;

      if (worker->owner == &ferry_thread && (found == NULL || (scope != NULL && worker->scheduler == ferry_handle_get_executor (scope)->scheduler)))
        found = worker;
    }

  if (found != NULL)
    ferry_loop_ref (&found->loop);
  else
    ferry_thread.n_own_workers = 0;
  ferry_unlock (&adopted_lock);

  return (FerryLoop *) found;
}

/* Returns whether there may be more to do at once. */
static gboolean
step (FerryWorker *self,
      FerryHandle *scope)
{
  FerryRunnable *task;

  if (scope == NULL)
    {
      ferry_worker_turn (self, FERRY_NEVER);
      return ferry_worker_has_work (self);
    }

  while ((task = ferry_scheduler_take_injected (self)) != NULL)
    ferry_run_queue_push (&self->loop.ready, task);

  ferry_worker_check_events (self);
  return ferry_loop_run_scope (&self->loop, scope, TRUE);
}

static void
sleep_in_poller (FerryWorker *self,
                 FerryWaker *waker,
                 gint64 deadline)
{
  if (ferry_loop_begin_sleep (&self->loop) && ferry_fresh_queue_get_length (&self->scheduler->injected) == 0 &&
      !atomic_load (&self->stop_asked))
    {
      gboolean jumps = may_jump (self);
      gint64 delay = ferry_worker_get_timer_delay (self);
      gint64 left = deadline == FERRY_NEVER ? FERRY_NEVER : deadline - g_get_monotonic_time ();

      if (ferry_waker_is_parked (waker) && jumps)
        jump (self);
      else if (ferry_waker_is_parked (waker) && left > 0)
        ferry_poller_wait (self->poller, MIN (delay, left));
    }

  ferry_loop_end_sleep (&self->loop);
}

gboolean
ferry_worker_drive (FerryLoop *loop,
                    FerryWaker *waker,
                    gint64 deadline,
                    FerryHandle *scope)
{
  FerryWorker *self = (FerryWorker *) loop;
  FerryLoopEntry entry;

  if (!self->runs_tasks)
    {
      ferry_network_block (self, waker);
      return TRUE;
    }

  if (!try_enter (self))
    return FALSE;

  ferry_thread_enter_loop (&self->loop, &entry);

  if (ferry_waker_try_park (waker))
    do
      {
        if (!step (self, scope))
          sleep_in_poller (self, waker, deadline);
      }
    while (ferry_waker_is_parked (waker) && !atomic_load (&self->stop_asked) &&
           (deadline == FERRY_NEVER || g_get_monotonic_time () < deadline));

  ferry_waker_reset (waker);
  ferry_thread_leave_loop (&entry);
  leave (self);

  return TRUE;
}
