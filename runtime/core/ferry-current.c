/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

FERRY_THREAD_LOCAL FerryThread ferry_thread;

void
ferry_frame_enter (FerryFrame *self,
                   FerryHandle *scope)
{
  *self = (FerryFrame){ .scope = scope };
  ferry_frame_push (self);
}

void
ferry_frame_leave (FerryFrame *self)
{
  ferry_frame_pop (self);
}

FerryHandle *
ferry_get_running_scope (void)
{
  return ferry_thread.frame != NULL ? ferry_thread.frame->scope : NULL;
}

gboolean
ferry_thread_is_in_task (void)
{
  return ferry_frame_is_task (ferry_frame_get_waiting ());
}

void
ferry_thread_enter_loop (FerryLoop *loop,
                         FerryLoopEntry *entry)
{
  entry->frame = (FerryFrame){ .kind = FERRY_FRAME_LOOP };
  entry->outer = ferry_thread;

  ferry_frame_push (&entry->frame);
  ferry_thread.cascade = NULL;
  ferry_thread.loop = loop;
  ferry_thread.n_handovers = 0;
  ferry_thread.loop_depth = g_main_depth ();
}

void
ferry_thread_leave_loop (FerryLoopEntry *entry)
{
  ferry_frame_pop (&entry->frame);
  ferry_thread.cascade = entry->outer.cascade;
  ferry_thread.loop = entry->outer.loop;
  ferry_thread.loop_depth = entry->outer.loop_depth;
  ferry_thread.budget = entry->outer.budget;
  ferry_thread.n_handovers = entry->outer.n_handovers;
}

gboolean
ferry_thread_is_running (FerryFuture *future)
{
  for (FerryFrame *frame = ferry_thread.frame; frame != NULL; frame = frame->outer)
    if ((FerryFuture *) frame->work == future || (FerryFuture *) frame->lender == future)
      return TRUE;

  return FALSE;
}

void
ferry_frame_adopt_shielded (FerryFrame *frame,
                            FerryFuture *future)
{
  GPtrArray *work;

  if (frame->shielded_work == NULL)
    frame->shielded_work = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  work = frame->shielded_work;

  /* A long clean-up must not keep all that it ever started. */
  if (work->len >= 64 && (work->len & (work->len - 1)) == 0)
    for (guint i = work->len; i-- > 0;)
      if (ferry_future_is_done (work->pdata[i]))
        g_ptr_array_remove_index_fast (work, i);

  g_ptr_array_add (work, ferry_future_ref (future));
}

void
ferry_frame_expose_shielded (FerryFrame *frame)
{
  g_autoptr (GPtrArray) work = g_steal_pointer (&frame->shielded_work);

  for (guint i = 0; work != NULL && i < work->len; i++)
    {
      FerryFuture *future = work->pdata[i];

      /* The scope stores its state and then reads the flag, so one of us cancels. */
      atomic_fetch_and (&future->flags, ~(guint) FERRY_FUTURE_SHIELDED);
      if (ferry_handle_get_state (future->scope) >= FERRY_SCOPE_CANCELLED)
        ferry_future_cancel (future);
    }
}

static FerryWork *
get_own_work (FerryFrame *frame)
{
  return frame->lender != NULL ? frame->lender : frame->work;
}

/* A lent function has two futures, and a cancellation may reach either one first. */
static gboolean
is_cancelled (FerryFrame *frame)
{
  return ferry_work_is_cancelled (frame->work) || ferry_work_is_cancelled (get_own_work (frame));
}

gpointer
ferry_get_running_data (FerryFunc func)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  return frame != NULL && get_own_work (frame)->func == func ? get_own_work (frame)->data : NULL;
}

/**
 * ferry_get_current_id: (skip)
 *
 * Gets the id of the running task or job, which is that of its future.
 *
 * Any thread may call it.
 *
 * Returns: the id, or 0 outside a task or job
 * Since: 0.1
 */
guint64
ferry_get_current_id (void)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  return frame != NULL ? get_own_work (frame)->future.id : 0;
}

/**
 * ferry_get_cancellable: (skip)
 *
 * Gets a cancellable that is cancelled with the running task or job, to pass
 * to GIO calls or to check in a long computation. Inside
 * [func@Ferry.run_shielded] there is none.
 *
 * Any thread may call it.
 *
 * Returns: (transfer none) (nullable): the cancellable, or `NULL` outside a task or job
 * Since: 0.1
 */
GCancellable *
ferry_get_cancellable (void)
{
  FerryFrame *frame = ferry_frame_get_waiting ();
  FerryWork *work;

  if (frame == NULL || frame->shielded)
    return NULL;

  /* Only the work itself sets it, or the function that it has lent while it is suspended. */
  work = get_own_work (frame);
  if (work->cancellable == NULL)
    work->cancellable = g_cancellable_new ();

  /* A canceller sets its flag and then reads the cancellable, so one of us cancels. */
  if (is_cancelled (frame))
    g_cancellable_cancel (work->cancellable);

  return work->cancellable;
}

/**
 * ferry_is_cancelled: (skip)
 *
 * Tells whether the running task, job or hook has itself been cancelled. A wait
 * fails with `G_IO_ERROR_CANCELLED` both then and when only the work that it
 * awaited was cancelled, as by an unload.
 *
 * In a local task, `FALSE` proves that the scope's owner is alive until the
 * task's next wait. A shield does not change the answer.
 *
 * Any thread may call it.
 *
 * Returns: whether the caller has been cancelled; `FALSE` outside Ferry's work
 * Since: 0.2
 */
gboolean
ferry_is_cancelled (void)
{
  FerryFrame *frame = ferry_frame_get_working ();

  return frame != NULL && is_cancelled (frame);
}

/**
 * ferry_run_shielded: (skip)
 * @func: (scope call): the clean-up
 * @data: data for @func
 * @error: return location for an error
 *
 * Calls @func so that its waits ignore the cancellation of the running task or
 * job. Afterwards, waits fail again. Outside a task or job it is a plain call.
 *
 * @func may start work in its own scope even if that is closing, and the scope
 * does not cancel that work until @func has returned. The close waits
 * meanwhile, so bound the clean-up with [func@Ferry.timeout].
 *
 * A local task must not touch its scope's owner after a shielded wait, which
 * proves nothing about the owner's life.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full) (nullable): what @func returned
 * Since: 0.1
 */
gpointer
ferry_run_shielded (FerryFunc func,
                    gpointer data,
                    GError **error)
{
  FerryFrame *frame = ferry_frame_get_waiting ();
  g_autoptr (GError) ignored = NULL;
  gpointer result;

  g_return_val_if_fail (func != NULL, NULL);

  if (frame == NULL || frame->shielded)
    return func (data, error != NULL ? error : &ignored);

  frame->shielded = TRUE;
  result = func (data, error != NULL ? error : &ignored);
  frame->shielded = FALSE;

  if (!ferry_future_has_flag (&frame->work->future, FERRY_FUTURE_SHIELDED))
    ferry_frame_expose_shielded (frame);

  return result;
}

static gboolean
check_cancelled (FerryFrame *frame,
                 GError **error)
{
  if (frame == NULL || frame->shielded || !is_cancelled (frame) || ferry_process_is_forked ())
    return ferry_process_check (error);

  g_propagate_error (error, ferry_future_new_cancelled_error (&frame->work->future));
  return FALSE;
}

/**
 * ferry_yield: (skip)
 * @error: return location for an error
 *
 * Lets the other tasks of this worker or home run, and has timers and
 * descriptors checked. Outside a task it only checks for cancellation.
 *
 * Any thread may call it.
 *
 * Returns: `FALSE` if the running task or job has been cancelled
 * Since: 0.1
 */
gboolean
ferry_yield (GError **error)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  if (ferry_frame_is_task (frame) && !ferry_process_is_forked ())
    ferry_executor_funcs->yield (frame->work);

  return check_cancelled (frame, error);
}

/**
 * ferry_spend_budget: (skip)
 * @error: return location for an error
 *
 * Spends one of the 128 steps that a task may take before it must yield, as a
 * wait that ends at once does. Call it in a loop that never waits. Outside a
 * task it only checks for cancellation.
 *
 * Any thread may call it.
 *
 * Returns: `FALSE` if the running task or job has been cancelled
 * Since: 0.1
 */
gboolean
ferry_spend_budget (GError **error)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  if (ferry_frame_is_task (frame) && !ferry_process_is_forked ())
    ferry_frame_spend_budget (frame);

  return check_cancelled (frame, error);
}

/**
 * ferry_has_budget: (skip)
 *
 * Tells whether the caller can take another step without being made to yield.
 *
 * Any thread may call it.
 *
 * Returns: `FALSE` only in a task that has spent its budget
 * Since: 0.1
 */
gboolean
ferry_has_budget (void)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  return !ferry_frame_is_task (frame) || frame->unbudgeted || ferry_thread.budget > 0;
}

/**
 * ferry_run_unbudgeted: (skip)
 * @func: (scope call): the function
 * @data: data for @func
 * @error: return location for an error
 *
 * Calls @func so that it spends no budget: the task then suspends only when it
 * has to wait, and can starve the others. Outside a task it is a plain call.
 *
 * Any thread may call it, and cancellation reaches @func as it does the caller.
 *
 * Returns: (transfer full) (nullable): what @func returned
 * Since: 0.1
 */
gpointer
ferry_run_unbudgeted (FerryFunc func,
                      gpointer data,
                      GError **error)
{
  FerryFrame *frame = ferry_frame_get_waiting ();
  g_autoptr (GError) ignored = NULL;
  gpointer result;

  g_return_val_if_fail (func != NULL, NULL);

  if (frame == NULL || frame->unbudgeted)
    return func (data, error != NULL ? error : &ignored);

  frame->unbudgeted = TRUE;
  result = func (data, error != NULL ? error : &ignored);
  frame->unbudgeted = FALSE;

  return result;
}
