/* SPDX-License-Identifier: MIT */

#include "runtime/task/ferry-task.h"

#include "runtime/exec/ferry-scheduler-private.h"
#include "runtime/platform/ferry-exceptions-private.h"

typedef struct
{
  FerryWork work;
  FerryFiber *fiber; /* from its start to its end */
} Task;

static void
task_main (gpointer data)
{
  FerryFrame frame = { .kind = FERRY_FRAME_TASK };

  ferry_work_call (data, &frame);
}

static gboolean
task_start (Task *self)
{
  FerryWork *work = &self->work;
  gboolean at_home = ferry_work_is_at_home (work);
  const FerryConfig *config;
  GError *error = NULL;

  if (!at_home && !ferry_work_claim_queued (work))
    return FALSE;

  config = &ferry_handle_get_executor (ferry_work_get_scope (work))->config;

  if (at_home && ferry_work_is_cancelled (work))
    error = ferry_future_new_cancelled_error (&work->future);
  else
    self->fiber = ferry_fibers_acquire (&ferry_thread.loop->fibers, at_home ? config->local_stack_size : config->task_stack_size, &error);

  if (self->fiber == NULL)
    {
      ferry_work_reject (work, error);
      return FALSE;
    }

  self->fiber->func = task_main;
  self->fiber->data = self;

  /* From here on it stays on this thread. */
  if (!at_home)
    work->waker.loop = ferry_thread.loop;

  return TRUE;
}

/* The loop may be nested in a catch block. */
static G_GNUC_NO_INLINE FerryFiber *
enter_from_cxx (Task *self,
                gboolean is_new)
{
  FerryExceptions exceptions;
  FerryFiber *last;

  ferry_exceptions_save (&exceptions);
  last = ferry_fiber_enter (self->fiber, is_new);
  ferry_exceptions_restore (&exceptions);

  return last;
}

static void
task_run (FerryRunnable *runnable)
{
  Task *self = FERRY_CONTAINER_OF (runnable, Task, work.waker.runnable);
  FerryFrame *outside = ferry_thread.frame;
  gboolean is_new = self->fiber == NULL;
  FerryFiber *last;

  ferry_signals_unblock ();

  if (is_new && !task_start (self))
    return;

  ferry_thread.frame = NULL;
  ferry_thread.budget = FERRY_BUDGET;
  last = G_UNLIKELY (ferry_exceptions_are_possible ()) ? enter_from_cxx (self, is_new) : ferry_fiber_enter (self->fiber, is_new);
  ferry_thread.frame = outside;

  if (last->func == NULL)
    {
      Task *ended = last->data;

      ferry_fibers_release (&ferry_thread.loop->fibers, g_steal_pointer (&ended->fiber));
      if (ferry_fibers_count (&ferry_thread.loop->fibers) == 0 && !ferry_work_is_at_home (&ended->work))
        ferry_worker_expect_idle ((FerryWorker *) ferry_thread.loop);
      ferry_work_finish (&ended->work);
    }
}

/* If the loop would only resume another task next, this goes straight there. That saves a switch, and
 * tasks mostly stop in the same calls, so the CPU predicts the returns that follow. */
FERRY_HOT void
switch_out (Task *self)
{
  FerryRunQueue *ready = &self->work.waker.loop->ready;
  FerryFrame *frame = ferry_thread.frame;
  FerryFiber *next = NULL;

  if (ferry_thread.n_handovers > 0 && ready->head != NULL && ready->head->run == task_run)
    next = FERRY_CONTAINER_OF (ready->head, Task, work.waker.runnable)->fiber;

  if (next != NULL && next != self->fiber)
    {
      ferry_run_queue_pop (ready);
      ferry_thread.n_handovers--;
      ferry_thread.budget = FERRY_BUDGET;
      ferry_fiber_hand_over (self->fiber, next);
    }
  else
    {
      ferry_fiber_suspend (self->fiber);
    }

  ferry_thread.frame = frame;
}

/* What else of the thread's state belongs to the task's stack. */
static G_GNUC_NO_INLINE void
switch_out_with_state (Task *self)
{
  FerryCascade *cascade = g_steal_pointer (&ferry_thread.cascade);
  FerryExceptions exceptions;

  ferry_exceptions_save (&exceptions);
  switch_out (self);
  ferry_exceptions_restore (&exceptions);
  ferry_thread.cascade = cascade;
}

FERRY_HOT void
suspend (Task *self)
{
  if (G_UNLIKELY (ferry_thread.cascade != NULL || ferry_exceptions_are_possible ()))
    switch_out_with_state (self);
  else
    switch_out (self);
}

/* Being posted before the switch is safe, since only this thread can run the task. */
void
ferry_task_park (FerryWork *task)
{
  if (ferry_waker_try_park (&task->waker))
    suspend ((Task *) task);
  else
    ferry_waker_reset (&task->waker);
}

void
ferry_task_yield (FerryWork *task)
{
  ferry_run_queue_push (&task->waker.loop->yielded, &task->waker.runnable);
  ferry_work_note_waiting (task, &ferry_wait_for_loop, NULL);
  suspend ((Task *) task);
  ferry_work_note_waiting (task, NULL, NULL);
}

static void
task_cancel (FerryFuture *future)
{
  if (!ferry_work_cancel_unstarted ((FerryWork *) future))
    ferry_work_interrupt ((FerryWork *) future);
}

static void
task_submit (FerryFuture *future)
{
  FerryWork *work = (FerryWork *) future;
  GError *error = NULL;

  if (!ferry_scheduler_submit (ferry_handle_get_executor (ferry_work_get_scope (work))->scheduler, &work->waker.runnable, &error))
    {
      if (ferry_work_claim_queued (work))
        ferry_work_reject (work, g_steal_pointer (&error));
      g_clear_error (&error);
    }
}

const FerryFutureClass ferry_task_class = {
  .kind = "task",
  .size = FERRY_WORK_EXTRA (Task),
  .cancel = task_cancel,
  .find_deadlock = ferry_work_find_deadlock,
  .submit = task_submit,
  .run = task_run,
};

/* A local task must end at home even if it never starts. So its submitter and its canceller
 * both call this, and the first one posts it. */
static void
post_home (FerryFuture *work)
{
  FerryWaker *waker = &((FerryWork *) work)->waker;

  if (ferry_future_claim (work))
    ferry_loop_post (waker->loop, &waker->runnable);
}

static void
local_task_cancel (FerryFuture *future)
{
  post_home (future);
  ferry_work_interrupt ((FerryWork *) future);
}

const FerryFutureClass ferry_local_task_class = {
  .kind = "local task",
  .size = FERRY_WORK_EXTRA (Task),
  .cancel = local_task_cancel,
  .find_deadlock = ferry_work_find_deadlock,
  .at_home = TRUE,
  .submit = post_home,
  .run = task_run,
};

/**
 * ferry_spawn: (skip)
 * @handle: (nullable): the scope to run it in
 * @func: the task's function, which may await but must not block
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data, once, before the future is done
 * @result_free: (nullable): frees a result that nobody takes
 *
 * Starts a task on a worker, from any thread. The task has a stack of its own,
 * and stays on the thread where it starts.
 *
 * A task that is cancelled before it starts never does. A running one is not
 * interrupted, but its present wait and each later one fail with
 * `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): a future for the result of @func
 * Since: 0.1
 */
FerryFuture *
ferry_spawn (FerryHandle *handle,
             FerryFunc func,
             gpointer data,
             GDestroyNotify data_free,
             GDestroyNotify result_free)
{
  g_return_val_if_fail (func != NULL, NULL);

  return ferry_work_spawn (&ferry_task_class, handle, func, data, data_free, result_free);
}

/**
 * ferry_spawn_local: (skip)
 * @handle: (nullable): the scope to run it in
 * @func: the task's function, which may await and touch widgets
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data at home, once, before the future is done
 * @result_free: (nullable): frees a result that nobody takes
 *
 * Starts a task on the scope's home loop, from any thread. If the scope is closing
 * already, @data is freed within this call.
 *
 * Closing the scope cancels the task at once. So any outcome of an await other
 * than `G_IO_ERROR_CANCELLED` proves that the scope's owner is alive, and after
 * that error the task must not touch it.
 *
 * Returns: (transfer full): a future for the result of @func
 * Since: 0.1
 */
FerryFuture *
ferry_spawn_local (FerryHandle *handle,
                   FerryFunc func,
                   gpointer data,
                   GDestroyNotify data_free,
                   GDestroyNotify result_free)
{
  g_return_val_if_fail (func != NULL, NULL);

  return ferry_work_spawn (&ferry_local_task_class, handle, func, data, data_free, result_free);
}
