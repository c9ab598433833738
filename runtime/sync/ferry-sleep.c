/* SPDX-License-Identifier: MIT */

#include "runtime/time/ferry-time.h"

#include "runtime/exec/ferry-executor-private.h"

/* Whoever takes the timer out of its heap finishes the future. */
typedef struct
{
  FerryFuture *future;
  FerryTimer timer;
} Sleep;

static void
on_due (FerryWaiter *waiter)
{
  ferry_future_finish (FERRY_CONTAINER_OF (waiter, Sleep, timer.waiter)->future, FERRY_NO_VALUE, NULL);
}

static void
sleep_cancel (FerryFuture *future)
{
  Sleep *self = ferry_future_get_private (future);

  if (ferry_timer_stop (&self->timer))
    ferry_future_finish_cancelled (future);
}

/* A task's sleep starts on the task's worker, which spares both a trip through the network thread. But another
 * task can hold that worker up, so the sleep moves to the network thread once anybody else waits for it. */
static void
sleep_observed (FerryFuture *future,
                gboolean by_task)
{
  Sleep *self = ferry_future_get_private (future);
  FerryHandle *scope = ferry_future_get_scope (future);
  FerryTimers *shared;

  if (ferry_future_is_done (future) || ferry_timer_is_on (&self->timer, ferry_handle_get_timers (scope, by_task, NULL)))
    return;

  shared = ferry_handle_get_timers (scope, FALSE, NULL);
  if (shared != NULL)
    ferry_timer_move (&self->timer, shared);
}

/**
 * ferry_handle_get_time:
 * @self: (nullable): a handle of the runtime
 *
 * Reads, from any thread, the clock of a runtime's timers. That is the monotonic
 * clock, unless it has been paused.
 *
 * Returns: the time in milliseconds
 * Since: 0.1
 */
gint64
ferry_handle_get_time (FerryHandle *self)
{
  return ferry_handle_get_clock (ferry_handle_resolve (self)) / 1000;
}

/**
 * ferry_sleep:
 * @handle: (nullable): the scope that it belongs to
 * @ms: the duration; one that is not positive is due at once
 *
 * Starts a timer, from any thread. It never ends early, and has a resolution of
 * one millisecond. Cancelling or releasing the future stops it.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.1
 */
FerryFuture *
ferry_sleep (FerryHandle *handle,
             gint64 ms)
{
  static const FerryFutureClass klass = {
    .kind = "sleep",
    .size = sizeof (Sleep),
    .cancel = sleep_cancel,
    .observed = sleep_observed,
    .passive = TRUE,
    .is_internal = TRUE,
  };
  Sleep *self = ferry_future_new (&klass, NULL);
  FerryFuture *future = self->future;
  GError *error = NULL;
  FerryTimers *timers;

  handle = ferry_handle_resolve (handle);
  timers = ferry_handle_get_timers (handle, TRUE, &error);
  self->timer.waiter.func = on_due;

  if (timers == NULL || !ferry_future_enter (future, handle, &error) || ms <= 0)
    {
      ferry_future_finish (future, FERRY_NO_VALUE, error);
      return future;
    }

  ferry_timer_start (&self->timer, timers, ferry_deadline_after (ferry_timers_now (timers), ms));

  /* A cancellation that came before the start found nothing to stop. */
  if (ferry_future_is_cancelled (future))
    sleep_cancel (future);

  return future;
}
