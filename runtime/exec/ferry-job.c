/* SPDX-License-Identifier: MIT */

#include "runtime/pool/ferry-job.h"

#include "runtime/exec/ferry-pool-private.h"

FerryFuture *
ferry_spawn_chore (FerryFuture *parent,
                   FerryFunc func,
                   gpointer data,
                   GDestroyNotify data_free,
                   GDestroyNotify result_free)
{
  FerryFuture *job = ferry_work_new (&ferry_chore_class, ferry_future_get_scope (parent), func, data, data_free, result_free);

  ferry_work_shield ((FerryWork *) job, parent);
  ferry_work_enter (job);
  ferry_work_submit (job);

  return job;
}

static gpointer
do_nothing (gpointer data,
            GError **error)
{
  return NULL;
}

/* The chore enters no scope, so nothing turns it away. As its destroy notify, @func runs even if it gets no thread. */
void
ferry_job_hand_off (FerryHandle *scope,
                    GDestroyNotify func,
                    gpointer data)
{
  FerryFuture *job = ferry_work_new (&ferry_chore_class, scope, do_nothing, data, func, NULL);

  ferry_work_shield ((FerryWork *) job, NULL);

  ferry_future_unref (job);
  ferry_pool_submit (job);
}

gpointer
ferry_job_lend (FerryFunc func,
                gpointer data,
                GDestroyNotify result_free,
                GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_block_in_place()" };
  FerryFrame *frame = ferry_frame_get_waiting ();
  g_autoptr (FerryFuture) future = NULL;
  FerryWork *task = frame->work;
  FerryWait wait;
  FerryJob *job;

  if (!ferry_wait_begin (&wait, &site, error))
    return NULL;

  future = ferry_work_new (&ferry_blocking_job_class, ferry_handle_get_current (), func, data, NULL, result_free);
  job = (FerryJob *) future;
  job->lender = task;
  job->shielded = frame->shielded;

  if (ferry_work_enter (future))
    {
      if (!frame->shielded)
        ferry_work_set_borrower (task, future);
      ferry_work_submit (future);

      /* The function may be using this stack, so nothing cuts the wait short. */
      wait.shielded = TRUE;
      ferry_wait_for_future (&wait, future, NULL);
      wait.shielded = frame->shielded;

      ferry_work_set_borrower (task, NULL);
    }

  if (ferry_wait_is_cancelled (&wait))
    {
      /* Freed here, since it too may point into this stack. */
      gpointer value = ferry_future_take (future, NULL);

      if (value != NULL && result_free != NULL)
        result_free (value);

      g_propagate_error (error, ferry_future_new_cancelled_error (&task->future));
      return NULL;
    }

  return ferry_future_take (future, error);
}

/**
 * ferry_spawn_blocking: (skip)
 * @handle: (nullable): the scope to run it in
 * @func: the job's function, which may block
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data, once, before the future is done
 * @result_free: (nullable): frees a result that nobody takes
 *
 * Starts a job on the blocking pool, from any thread. It never waits: once the
 * pool has [property@Ferry.Runtime:max-blocking-threads], jobs queue in order.
 *
 * A job that is cancelled while queued never starts. A running one is not
 * interrupted, but its Ferry waits fail and [func@Ferry.get_cancellable] is
 * cancelled.
 *
 * Returns: (transfer full): a future for the result of @func
 * Since: 0.1
 */
FerryFuture *
ferry_spawn_blocking (FerryHandle *handle,
                      FerryFunc func,
                      gpointer data,
                      GDestroyNotify data_free,
                      GDestroyNotify result_free)
{
  g_return_val_if_fail (func != NULL, NULL);

  return ferry_work_spawn (&ferry_blocking_job_class, handle, func, data, data_free, result_free);
}

/**
 * ferry_spawn_compute: (skip)
 * @handle: (nullable): the scope to run it in
 * @func: the job's function
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data, once, before the future is done
 * @result_free: (nullable): frees a result that nobody takes
 *
 * As [func@Ferry.spawn_blocking], for work that keeps a CPU busy. These jobs
 * have a pool of their own, with one thread for each CPU, so that any number of
 * them neither starts many threads nor holds up blocking I/O.
 *
 * Any thread may call it. Cancelling a queued job keeps it from starting; a
 * running one sees that through [func@Ferry.get_cancellable].
 *
 * Returns: (transfer full): a future for the result of @func
 * Since: 0.1
 */
FerryFuture *
ferry_spawn_compute (FerryHandle *handle,
                     FerryFunc func,
                     gpointer data,
                     GDestroyNotify data_free,
                     GDestroyNotify result_free)
{
  g_return_val_if_fail (func != NULL, NULL);

  return ferry_work_spawn (&ferry_compute_job_class, handle, func, data, data_free, result_free);
}
