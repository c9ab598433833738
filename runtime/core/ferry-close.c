/* SPDX-License-Identifier: MIT */

/* The future of a scope's close. */

#include "runtime/core/ferry-core-struct.h"

/* It is in no scope, and has no cancel function. An armed @grace_timer holds a reference. */
typedef struct
{
  FerryFuture *future;
  FerryHandle *handle;
  FerryWaiter closed;
  FerryTimer grace_timer;
} Close;

static const char *
close_find_deadlock (FerryFuture *future,
                     FerryWait *wait)
{
  FerryHandle *handle = ((Close *) ferry_future_get_private (future))->handle;
  g_autoptr (GPtrArray) homes = NULL;

  if (ferry_handle_contains_caller (handle))
    return "it waits for its own scope to close";

  if (wait->in_task)
    return NULL;

  homes = ferry_handle_list_homes_here (handle);
  return homes->len > 0 ? "it blocks the loop on which the scope has to wind up; use ferry_scope_shutdown() instead" : NULL;
}

static void
close_finalize (FerryFuture *future)
{
  ferry_handle_unref (((Close *) ferry_future_get_private (future))->handle);
}

static const FerryFutureClass close_class = {
  .kind = "close",
  .size = sizeof (Close),
  .find_deadlock = close_find_deadlock,
  .finalize = close_finalize,
};

FerryHandle *
ferry_future_get_closing_scope (FerryFuture *future)
{
  return future->klass == &close_class ? ((Close *) ferry_future_get_private (future))->handle : NULL;
}

static void
on_grace_over (FerryWaiter *waiter)
{
  Close *self = FERRY_CONTAINER_OF (waiter, Close, grace_timer.waiter);

  ferry_handle_begin_close (self->handle, FERRY_SCOPE_CANCELLED);
  ferry_future_unref (self->future);
}

static void
on_closed (FerryWaiter *waiter)
{
  Close *self = FERRY_CONTAINER_OF (waiter, Close, closed);

  if (ferry_timer_stop (&self->grace_timer))
    ferry_future_unref (self->future);

  ferry_future_finish (self->future, FERRY_NO_VALUE, NULL);
}

static void
start_grace_timer (Close *self,
                   gint64 grace_ms)
{
  FerryTimers *timers = ferry_executor_funcs->get_timers (self->handle, FALSE, NULL);

  /* With nothing to keep the time, a grace period could never end. */
  if (timers == NULL)
    {
      ferry_handle_begin_close (self->handle, FERRY_SCOPE_CANCELLED);
      return;
    }

  ferry_future_ref (self->future);
  self->grace_timer.waiter.func = on_grace_over;
  ferry_timer_start (&self->grace_timer, timers, ferry_deadline_after (ferry_timers_now (timers), grace_ms));
}

FerryFuture *
ferry_handle_close (FerryHandle *handle,
                    gint64 grace_ms)
{
  GError *error = NULL;
  Close *self;

  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  self = ferry_future_new (&close_class, NULL);
  self->handle = ferry_handle_ref (handle);
  self->closed.is_internal = TRUE;

  ferry_handle_begin_close (handle, grace_ms > 0 ? FERRY_SCOPE_CLOSING : FERRY_SCOPE_CANCELLED);
  if (grace_ms != FERRY_FOREVER && ferry_handle_get_state (self->handle) == FERRY_SCOPE_CLOSING)
    start_grace_timer (self, grace_ms);

  if (!ferry_handle_observe_close (self->handle, &self->closed, on_closed))
    on_closed (&self->closed);

  return self->future;
}
