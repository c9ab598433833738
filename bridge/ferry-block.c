/* SPDX-License-Identifier: MIT */

#include "bridge/ferry-block.h"

#include "runtime/ferry-runtime-private.h"

#define IN_TASK "ferry_await(), or ferry_spawn_blocking() or ferry_block_in_place() around the synchronous code,"
#define IN_LOOP "ferry_deliver(), ferry_spawn_blocking() around the synchronous code, or ferry_block_on_timeout() with a limit"

/* A NULL handle is the caller's own scope, or else the default runtime, which never closes. */
static FerryHandle *
get_scope (FerryHandle *handle)
{
  return handle != NULL ? handle : ferry_get_running_scope ();
}

/**
 * ferry_block_on: (skip)
 * @handle: (nullable): a scope whose closing ends the wait
 * @future: (transfer full): the future to wait for
 * @error: return location for an error
 *
 * Blocks a job or a plain thread until @future is done, and takes its result. It
 * never iterates a main context. In a task or a main-loop callback it fails at
 * once with `FERRY_ERROR_BLOCKING_REFUSED`, unless the future is done already.
 *
 * It fails with `G_IO_ERROR_CANCELLED` when the calling job is cancelled or the
 * scope of @handle cancels its work. A wait that fails cancels @future and does
 * not wait for its work.
 *
 * Returns: (transfer full) (nullable): the result, or `NULL` with @error set
 * Since: 0.1
 */
gpointer
ferry_block_on (FerryHandle *handle,
                FerryFuture *future,
                GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_BLOCK, "ferry_block_on()", IN_TASK, IN_LOOP };

  g_return_val_if_fail (future != NULL, NULL);

  return ferry_wait_and_take (&site, future, get_scope (handle), FERRY_FOREVER, error);
}

/**
 * ferry_block_on_timeout: (skip)
 * @handle: (nullable): a scope whose closing ends the wait
 * @future: (transfer full): the future to wait for
 * @timeout_ms: how long to wait, in real time
 * @error: return location for an error
 *
 * As [func@Ferry.block_on], but gives up with `G_IO_ERROR_TIMED_OUT`. With a
 * finite limit it is allowed in a main-loop callback that has to return a value;
 * the loop stands still meanwhile.
 *
 * It blocks a job or a plain thread, and is refused in a task. A wait that is
 * cancelled or times out cancels @future.
 *
 * Returns: (transfer full) (nullable): the result, or `NULL` with @error set
 * Since: 0.1
 */
gpointer
ferry_block_on_timeout (FerryHandle *handle,
                        FerryFuture *future,
                        gint64 timeout_ms,
                        GError **error)
{
  static const FerryWaitSite limited = { FERRY_WAIT_BLOCK_BRIEFLY, "ferry_block_on_timeout()", IN_TASK };
  static const FerryWaitSite unlimited = { FERRY_WAIT_BLOCK, "ferry_block_on_timeout() with no limit", IN_TASK, IN_LOOP };

  g_return_val_if_fail (future != NULL, NULL);

  return ferry_wait_and_take (timeout_ms == FERRY_FOREVER ? &unlimited : &limited,
                              future, get_scope (handle), timeout_ms, error);
}

/**
 * ferry_block_in_place: (skip)
 * @func: (scope call): a function that may block
 * @data: data for @func, which may point into the caller's stack
 * @result_free: (nullable): frees a result that a cancellation has overtaken
 * @error: return location for an error
 *
 * In a task, runs @func on the blocking pool with the task's scope and
 * cancellation, while the worker goes on with its other tasks. Anywhere else it
 * is a plain call, so any thread may make it.
 *
 * The task stays suspended until @func returns, even if it is cancelled; it then
 * fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full) (nullable): what @func returned, or `NULL` with @error set
 * Since: 0.1
 */
gpointer
ferry_block_in_place (FerryFunc func,
                      gpointer data,
                      GDestroyNotify result_free,
                      GError **error)
{
  GError *failure = NULL;
  gpointer result;

  g_return_val_if_fail (func != NULL, NULL);

  if (ferry_thread_is_in_task ())
    return ferry_job_lend (func, data, result_free, error);

  result = func (data, &failure);
  if (failure == NULL)
    return result;

  if (result != NULL && result_free != NULL)
    result_free (result);

  g_propagate_error (error, failure);
  return NULL;
}
