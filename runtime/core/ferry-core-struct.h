/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-debug-private.h"
#include "runtime/core/ferry-core-private.h"
#include "runtime/core/ferry-describe-private.h"
#include "runtime/core/ferry-loop-struct.h"
#include "runtime/core/ferry-thread-struct.h"
#include "runtime/core/ferry-work-struct.h"

/* Steps that a task may take each time that it runs. */
#define FERRY_BUDGET 128

/* All that this unit needs of whatever runs its work. */
typedef struct
{
  /* For the running task itself. A park may end for no reason. */
  void (*park) (FerryWork *task);
  void (*yield) (FerryWork *task);

  /* A job calls this as it begins and ends sleeping in a wait. */
  void (*set_waiting) (FerryWork *job, gboolean waiting);

  /* A pool thread that is handing over a result calls this before it runs a user's code. */
  void (*stop_searching) (FerryPool *pool);

  /* A loop that the calling thread must run while it blocks, by preference that of @scope; or NULL. */
  FerryLoop *(*ref_own_loop) (FerryHandle *scope);

  /* As ferry_waker_sleep(), but runs such a loop meanwhile: all of it, or with @scope only that scope's
   * tasks. Returns FALSE at once if the loop has stopped or is running further up the stack.
   * With no deadline it takes a network loop too. */
  gboolean (*drive) (FerryLoop *loop, FerryWaker *waker, gint64 deadline, FerryHandle *scope);

  /* Has @func called on a chore thread, or here if there is none to be had. */
  void (*hand_off) (FerryHandle *scope, GDestroyNotify func, gpointer data);

  /* A burst of futures has been freed, so the heap has memory to give back. */
  void (*trim_later) (FerryHandle *scope);

  /* Where the deadline of a future is kept, or with @for_task that of the running task's own wait. */
  FerryTimers *(*get_timers) (FerryHandle *scope, gboolean for_task, GError **error);
  gint64 (*get_time) (FerryHandle *scope);
  void (*free) (FerryExecutor *executor);
} FerryExecutorFuncs;

/* Set before the first runtime is made. Without one there is no task, job or scope to need it. */
extern const FerryExecutorFuncs *ferry_executor_funcs;

static inline void
ferry_frame_spend_budget (FerryFrame *task)
{
  if (task->unbudgeted)
    return;

  if (G_UNLIKELY (ferry_thread.budget <= 0))
    ferry_executor_funcs->yield (task->work);

  ferry_thread.budget--;
}
