/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/future/ferry-work-private.h"
#include "runtime/task/ferry-task.h"
#include "runtime/wait/ferry-frame-private.h"

/* Steps that a task may take in one turn. */
#define FERRY_BUDGET 128

/* All of these are for the running task itself. A park may end for no reason. */
void ferry_task_park (FerryWork *task);
void ferry_task_yield (FerryWork *task);

/* While a task has lent its function to @job, cancelling the one cancels the other. */
void ferry_task_set_borrower (FerryWork *task, FerryFuture *job);

static inline void
ferry_task_spend_budget (FerryFrame *frame)
{
  if (frame->unbudgeted)
    return;

  if (G_UNLIKELY (ferry_thread.budget <= 0))
    ferry_task_yield (frame->work);
  ferry_thread.budget--;
}
