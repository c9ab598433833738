/* SPDX-License-Identifier: MIT */

#include "runtime/time/ferry-time.h"

#include "runtime/exec/ferry-executor-private.h"

/* The timer, the inner future and a cancellation race to claim it. The timer
 * and the waiter each hold a reference while they are armed. */
typedef struct
{
  FerryFuture *future;
  FerryLock lock;
  FerryFuture *inner; /* (owned) until it is claimed; under @lock */
  FerryWaiter inner_done;
  FerryTimer timer;
} Timeout;

static void
disarm (Timeout *self,
        FerryFuture *inner)
{
  if (ferry_timer_stop (&self->timer))
    ferry_future_unref (self->future);

  if (ferry_future_unobserve (inner, &self->inner_done))
    ferry_future_unref (self->future);
}

/* Ends with the inner outcome if there is one, and otherwise as cancelled or timed out. */
static void
settle (Timeout *self,
        gboolean cancelled)
{
  FerryFuture *inner;

  if (!ferry_future_claim (self->future))
    return;

  ferry_lock (&self->lock);
  inner = g_steal_pointer (&self->inner);
  ferry_unlock (&self->lock);

  disarm (self, inner);

  if (ferry_future_is_done (inner))
    {
      ferry_future_finish_from (self->future, inner);
      ferry_future_unref (inner);
    }
  else
    {
      GError *error = cancelled ? ferry_future_new_cancelled_error (self->future) : ferry_error_new_timed_out ();

      ferry_future_give_up (inner);
      ferry_future_finish (self->future, NULL, error);
    }
}

static void
on_due (FerryWaiter *waiter)
{
  Timeout *self = FERRY_CONTAINER_OF (waiter, Timeout, timer.waiter);

  settle (self, FALSE);
  ferry_future_unref (self->future);
}

static void
on_inner_done (FerryWaiter *waiter)
{
  Timeout *self = FERRY_CONTAINER_OF (waiter, Timeout, inner_done);

  settle (self, FALSE);
  ferry_future_unref (self->future);
}

static void
timeout_cancel (FerryFuture *future)
{
  settle (ferry_future_get_private (future), TRUE);
}

static const char *
timeout_find_deadlock (FerryFuture *future,
                       FerryWait *wait)
{
  Timeout *self = ferry_future_get_private (future);
  g_autoptr (FerryFuture) inner = NULL;

  ferry_lock (&self->lock);
  if (self->inner != NULL)
    inner = ferry_future_ref (self->inner);
  ferry_unlock (&self->lock);

  return inner != NULL ? ferry_future_find_deadlock (inner, wait) : NULL;
}

static void
arm (Timeout *self,
     FerryFuture *inner,
     FerryTimers *timers,
     gint64 ms)
{

  self->timer.waiter.func = on_due;
  ferry_future_ref (self->future);
  ferry_timer_start (&self->timer, timers, ferry_deadline_after (ferry_timers_now (timers), ms));

  ferry_future_ref (self->future);
  if (!ferry_future_observe (inner, &self->inner_done, on_inner_done))
    on_inner_done (&self->inner_done);

  /* Whoever claimed it meanwhile may have found nothing to disarm. */
  if (ferry_future_is_claimed (self->future))
    disarm (self, inner);
}

/**
 * ferry_timeout:
 * @handle: (nullable): the scope that the timer belongs to
 * @future: (transfer full): the future to limit
 * @ms: the limit
 *
 * Limits how long @future may take, from any thread. Past the limit, @future is
 * cancelled and the new one fails with `G_IO_ERROR_TIMED_OUT`, without waiting
 * for the work to stop. A result that is there beats a limit that has passed.
 * Cancelling the new future cancels @future.
 *
 * Returns: (transfer full): a future with the outcome of @future
 * Since: 0.1
 */
FerryFuture *
ferry_timeout (FerryHandle *handle,
               FerryFuture *future,
               gint64 ms)
{
  static const FerryFutureClass klass = {
    .kind = "timeout",
    .size = sizeof (Timeout),
    .cancel = timeout_cancel,
    .find_deadlock = timeout_find_deadlock,
    .is_internal = TRUE,
  };
  g_autoptr (FerryFuture) inner = NULL;
  GError *error = NULL;
  FerryTimers *timers;
  Timeout *self;

  g_return_val_if_fail (future != NULL, NULL);

  if (ferry_future_is_done (future))
    return future;

  handle = ferry_handle_resolve (handle);
  inner = ferry_future_ref (future);

  self = ferry_future_new (&klass, NULL);
  self->inner = future;
  self->inner_done.is_internal = TRUE;
  timers = ferry_handle_get_timers (handle, FALSE, &error);

  if (timers == NULL || !ferry_future_enter (self->future, handle, &error))
    {
      ferry_future_give_up (g_steal_pointer (&self->inner));
      ferry_future_finish (self->future, NULL, error);
    }
  else if (ms <= 0)
    {
      settle (self, FALSE);
    }
  else
    {
      arm (self, inner, timers, ms);
    }

  return self->future;
}
