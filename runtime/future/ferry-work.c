/* SPDX-License-Identifier: MIT */

#include "runtime/future/ferry-work-private.h"

#include "runtime/debug/ferry-debug-private.h"
#include "runtime/platform/ferry-pin-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-handle-private.h"
#include "runtime/scope/ferry-home-private.h"
#include "runtime/wait/ferry-frame-private.h"

const FerryWaitSite ferry_wait_for_turn;

void
ferry_lineage_inherit (FerryLineage *self)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  if (frame == NULL)
    return;

  *self = frame->work->lineage;
  if (frame->kind != FERRY_FRAME_JOB)
    return;

  self->nearest[frame->work->future.klass == &ferry_compute_job_class.future_class
                    ? FERRY_POOL_COMPUTE
                    : FERRY_POOL_BLOCKING] = frame->work->future.id;
  if (self->outermost == 0)
    self->outermost = frame->work->future.id;
}

gpointer
ferry_work_new (const FerryWorkClass *klass,
                FerryHandle *handle,
                FerryFunc func,
                gpointer data,
                GDestroyNotify data_free,
                GDestroyNotify result_free)
{
  FerryWork *self = ferry_future_new (&klass->future_class, result_free);

  ferry_pin (func);
  ferry_pin (data_free);

  self->func = func;
  self->data = data;
  self->data_free = data_free;
  self->waker.runnable.run = ferry_debug_is_on (FERRY_DEBUG_SLOW_TASKS) && klass->run != NULL ? ferry_debug_run_timed : klass->run;
  self->waker.runnable.scope = handle;
  ferry_lineage_inherit (&self->lineage);

  if (ferry_process_is_forked ())
    return self;

  self->home = ferry_handle_ref_home (handle);
  if (klass->future_class.at_home)
    {
      if (handle->turn_taker.run != NULL)
        self->waker.runnable.run = handle->turn_taker.run;
      self->waker.loop = ferry_home_get_loop (self->home);
      atomic_init (&self->waiting_in, &ferry_wait_for_turn);
    }

  return self;
}

void
ferry_work_finalize (FerryFuture *future)
{
  FerryWork *self = (FerryWork *) future;

  g_clear_object (&self->cancellable);
  g_clear_pointer (&self->home, ferry_home_unref);
}

gboolean
ferry_work_enter (FerryWork *self,
                  FerryHandle *handle)
{
  GError *error = NULL;

  if (ferry_future_enter (&self->future, handle, &error))
    return TRUE;

  ferry_work_reject (self, error);
  return FALSE;
}

FerryFuture *
ferry_work_new_held (const FerryWorkClass *klass,
                     FerryHandle *handle,
                     FerryFunc func,
                     gpointer data,
                     GDestroyNotify data_free,
                     GDestroyNotify result_free)
{
  FerryWork *self;

  handle = ferry_handle_resolve (handle);
  self = ferry_work_new (klass, handle, func, data, data_free, result_free);
  ferry_work_enter (self, handle);

  return &self->future;
}

void
ferry_work_submit (FerryFuture *future)
{
  if (future->scope != NULL)
    ((const FerryWorkClass *) future->klass)->submit ((FerryWork *) future);
}

FerryFuture *
ferry_work_spawn (const FerryWorkClass *klass,
                  FerryHandle *handle,
                  FerryFunc func,
                  gpointer data,
                  GDestroyNotify data_free,
                  GDestroyNotify result_free)
{
  FerryFuture *future = ferry_work_new_held (klass, handle, func, data, data_free, result_free);

  ferry_work_submit (future);
  return future;
}

static void
free_data (FerryWork *self)
{
  if (self->data_free != NULL)
    self->data_free (self->data);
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

  /* The scope may not have come to this one yet in cancelling its work. */
  if (ferry_future_has_flag (future, FERRY_FUTURE_CANCELLED) ||
      (ferry_handle_get_state (future->scope) >= FERRY_SCOPE_CANCELLED && !ferry_future_has_flag (future, FERRY_FUTURE_SHIELDED)))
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
  GCancellable *cancellable;

  ferry_lock (&self->future.lock);
  cancellable = self->cancellable;
  ferry_unlock (&self->future.lock);

  /* First, so that a wait which fails finds it cancelled. */
  if (cancellable != NULL)
    g_cancellable_cancel (cancellable);

  ferry_lock (&self->future.lock);
  ferry_wakeups_add_waker (&wakeups, &self->waker);
  ferry_unlock (&self->future.lock);
  ferry_wakeups_flush (&wakeups);
}

GCancellable *
ferry_work_get_cancellable (FerryWork *self)
{
  /* Only the work itself sets it, or the function that it has lent while it is suspended. */
  if (self->cancellable == NULL)
    {
      GCancellable *cancellable = g_cancellable_new ();

      ferry_lock (&self->future.lock);
      self->cancellable = cancellable;
      ferry_unlock (&self->future.lock);
    }

  if (ferry_work_is_cancelled (self))
    g_cancellable_cancel (self->cancellable);

  return self->cancellable;
}

const char *
ferry_work_find_deadlock (FerryFuture *future,
                          const FerryWait *wait)
{
  if (ferry_thread_is_running (future))
    return "it waits for the very work that it is part of";

  if (future->klass->at_home && !wait->in_task && ferry_home_is_here (((FerryWork *) future)->home))
    return "it blocks the loop on which the work has to run";

  return NULL;
}

void
ferry_work_post_home (FerryWork *self)
{
  if (ferry_future_claim (&self->future))
    ferry_loop_post (self->waker.loop, &self->waker.runnable);
}

static void
callback_run (FerryRunnable *runnable)
{
  FerryWork *self = FERRY_CONTAINER_OF (runnable, FerryWork, waker.runnable);
  FerryFrame frame = { .kind = FERRY_FRAME_CALL };

  if (ferry_work_is_cancelled (self))
    {
      ferry_work_reject (self, ferry_future_new_cancelled_error (&self->future));
      return;
    }

  ferry_work_call (self, &frame);
  ferry_future_finish (&self->future, self->future.value, self->future.error);
}

static void
callback_cancel (FerryFuture *future)
{
  ferry_work_post_home ((FerryWork *) future);
}

const FerryWorkClass ferry_callback_class = {
  .future_class = {
      .kind = "callback",
      .size = sizeof (FerryWork),
      .cancel = callback_cancel,
      .find_deadlock = ferry_work_find_deadlock,
      .finalize = ferry_work_finalize,
      .is_work = TRUE,
      .at_home = TRUE,
  },
  .submit = ferry_work_post_home,
  .run = callback_run,
};
