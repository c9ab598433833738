/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

const FerryWaitSite ferry_wait_for_loop;

/* Shorter runs are not worth a warning under FERRY_DEBUG=slow-tasks. */
#define SLOW_RUN_MS 100

static void
free_data (FerryWork *self)
{
  if (self->data_free != NULL)
    self->data_free (self->data);
}

static void
run_polled (FerryRunnable *runnable)
{
  FerryWork *self = FERRY_CONTAINER_OF (runnable, FerryWork, waker.runnable);
  FerryFrame frame = { .work = self, .scope = runnable->scope };
  FerryPoll poll;

  ferry_waker_reset (&self->waker);
  ferry_frame_push (&frame);
  poll = self->future.klass->poll (&self->future, &self->future.error);
  if (poll == FERRY_POLL_DONE)
    free_data (self);
  ferry_frame_pop (&frame);

  /* Work that was woken meanwhile still lets the host's loop go first. */
  if (poll == FERRY_POLL_DONE)
    ferry_work_finish (self);
  else if (poll == FERRY_POLL_YIELD || !ferry_waker_try_park (&self->waker))
    ferry_run_queue_push (&self->waker.loop->yielded, runnable);
}

/* No task hands over to work that is run through this, so each run is timed alone. */
void
ferry_work_run (FerryRunnable *runnable)
{
  FerryFuture *future = &FERRY_CONTAINER_OF (runnable, FerryWork, waker.runnable)->future;
  void (*run) (FerryRunnable *) = future->klass->poll != NULL ? run_polled : future->klass->run;
  FerryHandle *scope = runnable->scope;
  gboolean holds_scope;
  gint64 start, ms;

  if (!ferry_debug_is_on (FERRY_DEBUG_SLOW_TASKS))
    {
      run (runnable);
      return;
    }

  /* This reference may be the last, and the scope must wait for the result to be freed. */
  ferry_future_ref (future);
  holds_scope = !ferry_future_is_done (future) && ferry_handle_hold (future->scope);
  start = g_get_monotonic_time ();
  run (runnable);
  ms = (g_get_monotonic_time () - start) / 1000;

  if (ms >= SLOW_RUN_MS)
    ferry_debug_log_slow_run (future, ms);

  ferry_future_unref (future);
  if (holds_scope)
    ferry_handle_release (scope);
}

FerryFuture *
ferry_work_new (const FerryFutureClass *klass,
                FerryHandle *scope,
                FerryFunc func,
                gpointer data,
                GDestroyNotify data_free,
                GDestroyNotify result_free)
{
  FerryWork *self = (FerryWork *) ferry_future_alloc (klass, result_free);
  FerryFrame *spawner = ferry_frame_get_working ();

  ferry_pin (func);
  ferry_pin (data_free);

  self->func = func;
  self->data = data;
  self->data_free = data_free;
  self->waker.runnable.scope = scope;
  self->waker.runnable.run = klass->run != NULL && ferry_debug_is_on (FERRY_DEBUG_SLOW_TASKS) ? ferry_work_run : klass->run;

  if (spawner != NULL)
    {
      self->ancestors = spawner->work->ancestors;
      self->label = spawner->work->label != NULL ? g_bytes_ref (spawner->work->label) : NULL;
    }

  if (ferry_process_is_forked ())
    return &self->future;

  self->home = ferry_handle_ref_home (scope);

  if (klass->at_home)
    {
      if (scope->monitor.run != NULL)
        self->waker.runnable.run = scope->monitor.run;
      else if (klass->poll != NULL)
        self->waker.runnable.run = ferry_work_run;

      self->waker.loop = ferry_home_get_loop (self->home);
      atomic_init (&self->waiting_in, &ferry_wait_for_loop);
    }

  return &self->future;
}

gboolean
ferry_work_enter (FerryFuture *work)
{
  GError *error = NULL;

  if (ferry_future_enter (work, ferry_work_get_scope ((FerryWork *) work), &error))
    return TRUE;

  ferry_work_reject ((FerryWork *) work, error);
  return FALSE;
}

void
ferry_work_submit (FerryFuture *work)
{
  FerryWaker *waker = &((FerryWork *) work)->waker;

  if (work->scope != NULL && work->klass->submit != NULL)
    work->klass->submit (work);
  else if (work->scope != NULL)
    ferry_loop_post (waker->loop, &waker->runnable);
}

void
ferry_work_park (FerryFuture *work)
{
  if (!ferry_waker_try_park (&((FerryWork *) work)->waker))
    ferry_work_submit (work);
}

void
ferry_work_init_waiter (FerryFuture *work,
                        FerryWaiter *waiter,
                        FerryFuture *awaited)
{
  waiter->waker = &((FerryWork *) work)->waker;
  ferry_work_note_waiting ((FerryWork *) work, &ferry_wait_for_loop, awaited);
}

gboolean
ferry_work_is_nested (FerryFuture *work)
{
  return ((FerryWork *) work)->ancestors.outermost != 0;
}

void
ferry_work_shield (FerryWork *self,
                   FerryFuture *other)
{
  if (other == NULL || ferry_future_has_flag (other, FERRY_FUTURE_SHIELDED))
    atomic_fetch_or (&self->future.flags, FERRY_FUTURE_SHIELDED);
}

void
ferry_work_call (FerryWork *self,
                 FerryFrame *frame)
{
  FerryFuture *future = &self->future;

  frame->work = self;
  frame->scope = future->scope;
  atomic_store_explicit (&self->waiting_in, NULL, memory_order_relaxed);

  ferry_frame_push (frame);
  future->value = self->func (self->data, &future->error);
  free_data (self);
  if (frame->shielded_work != NULL)
    ferry_frame_expose_shielded (frame);
  ferry_frame_pop (frame);
}

void
ferry_work_finish (FerryWork *self)
{
  FerryFuture *future = &self->future;
  gboolean has_no_value = self->func == NULL && future->error == NULL;

  ferry_future_finish (future, has_no_value ? FERRY_NO_VALUE : future->value, future->error);
}

void
ferry_work_reject (FerryWork *self,
                   GError *error)
{
  FerryFrame frame = { .work = self, .scope = self->waker.runnable.scope };

  ferry_frame_push (&frame);
  free_data (self);
  ferry_frame_pop (&frame);

  ferry_future_finish (&self->future, NULL, error);
}

gboolean
ferry_work_cancel_unstarted (FerryWork *self)
{
  if (!ferry_future_claim (&self->future))
    return FALSE;

  ferry_future_ref (&self->future);
  ferry_work_reject (self, ferry_future_new_cancelled_error (&self->future));
  return TRUE;
}

gboolean
ferry_work_claim_queued (FerryWork *self)
{
  FerryFuture *future = &self->future;

  if (!ferry_future_claim (future))
    {
      ferry_future_unref (future);
      return FALSE;
    }

  if (ferry_work_is_cancelled (self))
    {
      ferry_work_reject (self, ferry_future_new_cancelled_error (future));
      return FALSE;
    }

  return TRUE;
}

void
ferry_work_interrupt (FerryWork *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  g_autoptr (FerryFuture) borrower = NULL;
  GCancellable *cancellable = self->cancellable;

  /* First, so that a wait which fails finds it cancelled. */
  if (cancellable != NULL)
    g_cancellable_cancel (cancellable);

  ferry_lock (&self->future.lock);
  ferry_wakeups_add_waker (&wakeups, &self->waker);
  if (self->borrower != NULL)
    borrower = ferry_future_ref (self->borrower);
  ferry_unlock (&self->future.lock);
  ferry_wakeups_flush (&wakeups);

  if (borrower != NULL)
    ferry_future_cancel (borrower);
}

void
ferry_work_set_borrower (FerryWork *self,
                         FerryFuture *job)
{
  ferry_lock (&self->future.lock);
  self->borrower = job;
  ferry_unlock (&self->future.lock);

  if (job != NULL && ferry_work_is_cancelled (self))
    ferry_future_cancel (job);
}

const char *
ferry_work_find_deadlock (FerryFuture *work,
                          FerryWait *wait)
{
  if (ferry_thread_is_running (work))
    return "it waits for the very work that it is part of";

  if (work->klass->at_home && !wait->in_task && ferry_home_is_here (((FerryWork *) work)->home))
    return "it blocks the loop on which the work has to run";

  return NULL;
}

static FerryPoll
callback_poll (FerryFuture *future,
               GError **error)
{
  FerryWork *self = (FerryWork *) future;

  ferry_future_claim (future);
  ferry_work_note_waiting (self, NULL, NULL);

  if (ferry_work_is_cancelled (self))
    *error = ferry_future_new_cancelled_error (future);
  else
    future->value = self->func (self->data, error);

  return FERRY_POLL_DONE;
}

const FerryFutureClass ferry_callback_class = {
  .kind = "callback",
  .find_deadlock = ferry_work_find_deadlock,
  .at_home = TRUE,
  .poll = callback_poll,
};

GBytes *
ferry_get_label (void)
{
  FerryFrame *frame = ferry_frame_get_working ();

  return frame != NULL ? frame->work->label : NULL;
}

GBytes *
ferry_swap_label (GBytes *label)
{
  FerryFrame *frame = ferry_frame_get_working ();
  GBytes *previous = frame != NULL ? frame->work->label : label;

  if (frame != NULL)
    frame->work->label = label;

  return previous;
}
