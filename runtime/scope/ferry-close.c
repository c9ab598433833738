/* SPDX-License-Identifier: MIT */

/* The two ways to wait for a scope to close: a future, and a blocking shutdown. */

#include "runtime/scope/ferry-handle-private.h"

#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-home-private.h"
#include "runtime/task/ferry-scheduler-private.h"
#include "runtime/wait/ferry-frame-private.h"

#define MAX_NAMED_WORK 10

/* It is in no scope, and has no cancel function. An armed @grace_timer holds a reference. */
typedef struct
{
  FerryFuture future;
  FerryHandle *handle;
  FerryWaiter closed;
  FerryTimer grace_timer;
} Close;

static gboolean
caller_is_work_of (FerryHandle *handle)
{
  for (FerryFrame *frame = ferry_thread.frame; frame != NULL; frame = frame->outer)
    if (frame->work != NULL && ferry_handle_contains (handle, frame->work->future.scope))
      return TRUE;

  return FALSE;
}

/* The homes that the calling thread runs and at which @handle has work to wind up. */
static GPtrArray *
list_homes_here (FerryHandle *handle)
{
  g_autoptr (GPtrArray) work = ferry_handle_list_work (handle, TRUE);
  GPtrArray *homes = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_home_unref);

  for (guint i = 0; i < work->len; i++)
    {
      FerryFuture *future = work->pdata[i];
      FerryHome *home = future->klass->at_home ? ((FerryWork *) future)->home : NULL;

      if (home != NULL && !g_ptr_array_find (homes, home, NULL) && ferry_home_is_here (home))
        g_ptr_array_add (homes, ferry_home_ref (home));
    }

  return homes;
}

static const char *
close_find_deadlock (FerryFuture *future,
                     const FerryWait *wait)
{
  FerryHandle *handle = ((Close *) future)->handle;
  g_autoptr (GPtrArray) homes = NULL;

  if (caller_is_work_of (handle))
    return "it waits for its own scope to close";

  if (wait->in_task)
    return NULL;

  homes = list_homes_here (handle);
  return homes->len > 0 ? "it blocks the loop on which the scope has to wind up; use ferry_scope_shutdown() instead" : NULL;
}

static void
close_finalize (FerryFuture *future)
{
  ferry_handle_unref (((Close *) future)->handle);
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
  return future->klass == &close_class ? ((Close *) future)->handle : NULL;
}

static void
on_grace_over (FerryWaiter *waiter)
{
  Close *self = FERRY_CONTAINER_OF (waiter, Close, grace_timer.waiter);

  ferry_handle_begin_close (self->handle, FERRY_SCOPE_CANCELLED);
  ferry_future_unref (&self->future);
}

static void
on_closed (FerryWaiter *waiter)
{
  Close *self = FERRY_CONTAINER_OF (waiter, Close, closed);

  if (ferry_timer_stop (&self->grace_timer))
    ferry_future_unref (&self->future);

  ferry_future_finish (&self->future, FERRY_NO_VALUE, NULL);
}

static void
start_grace_timer (Close *self,
                   gint64 grace_ms)
{
  FerryTimers *timers = ferry_core_get_timers (self->handle->core, NULL);

  /* With nothing to keep the time, a grace period could never end. */
  if (timers == NULL)
    {
      ferry_handle_begin_close (self->handle, FERRY_SCOPE_CANCELLED);
      return;
    }

  ferry_future_ref (&self->future);
  self->grace_timer.waiter.func = on_grace_over;
  ferry_timer_start (&self->grace_timer, timers, ferry_deadline_after (ferry_timers_now (timers), grace_ms));
}

FerryFuture *
ferry_handle_close (FerryHandle *handle,
                    gint64 grace_ms)
{
  Close *self;

  if (ferry_process_is_forked ())
    return ferry_future_new_rejected (ferry_error_new_forked ());

  self = ferry_future_new (&close_class, NULL);
  self->handle = ferry_handle_ref (handle);

  ferry_handle_begin_close (handle, grace_ms > 0 ? FERRY_SCOPE_CLOSING : FERRY_SCOPE_CANCELLED);
  if (grace_ms != FERRY_FOREVER && ferry_handle_get_state (self->handle) == FERRY_SCOPE_CLOSING)
    start_grace_timer (self, grace_ms);

  if (!ferry_handle_observe_close (self->handle, &self->closed, on_closed))
    on_closed (&self->closed);

  return &self->future;
}

static gboolean
report_late_work (FerryHandle *handle,
                  GError **error)
{
  g_autoptr (GPtrArray) work = ferry_handle_list_work (handle, TRUE);
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < MIN (work->len, MAX_NAMED_WORK); i++)
    {
      FerryFuture *future = work->pdata[i];
      g_autofree char *description = ferry_future_describe (future);
      g_autofree char *scope_name = ferry_handle_dup_name (future->scope);

      g_string_append_printf (names, "%s%s", i > 0 ? ", " : "", description);
      if (scope_name != NULL)
        g_string_append_printf (names, " in “%s”", scope_name);
    }

  if (work->len > MAX_NAMED_WORK)
    g_string_append_printf (names, " and %u more", work->len - MAX_NAMED_WORK);

  if (work->len > 0)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "Shutdown timed out; still running: %s", names->str);

  return work->len > 0;
}

/* The loops that a thread must run itself while it waits for one scope to close. */
typedef struct
{
  FerryHandle *handle;
  GPtrArray *homes;
  FerryWorker *worker; /* (nullable) of a current-thread runtime */
  FerryWaker waker;
} WindUp;

static void
wind_up_step (WindUp *self,
              FerryFuture *closed,
              gint64 deadline)
{
  gboolean idle = TRUE;

  for (guint i = 0; i < self->homes->len; i++)
    {
      FerryLoop *loop = ferry_home_get_loop (self->homes->pdata[i]);

      if (ferry_loop_run_scope (loop, self->handle) || !ferry_loop_begin_sleep (loop))
        idle = FALSE;
    }

  if (!idle || ferry_future_is_done (closed))
    deadline = 0;

  if (self->worker == NULL || !ferry_worker_drive (self->worker, &self->waker, deadline, self->handle))
    ferry_waker_sleep (&self->waker, deadline);
}

static void
wind_up (FerryHandle *handle,
         FerryFuture *closed,
         gint64 grace_deadline,
         gint64 deadline)
{
  g_autoptr (GPtrArray) homes = list_homes_here (handle);
  WindUp self = { handle, homes, ferry_scheduler_get_own_worker (handle->core->scheduler) };
  FerryWaiter waiter = { .waker = &self.waker };
  gint64 now;

  if (self.worker != NULL)
    self.waker.loop = ferry_worker_get_loop (self.worker);

  for (guint i = homes->len; i-- > 0;)
    if (!ferry_home_begin_visit (homes->pdata[i], &self.waker))
      g_ptr_array_remove_index (homes, i);

  ferry_future_observe (closed, &waiter, NULL);

  /* The grace period is timed here too, since the worker that has its timer may be held up. */
  do
    {
      wind_up_step (&self, closed, MIN (grace_deadline, deadline));

      now = g_get_monotonic_time ();
      if (now >= grace_deadline)
        {
          grace_deadline = FERRY_NEVER;
          ferry_handle_begin_close (handle, FERRY_SCOPE_CANCELLED);
        }
    }
  while (!ferry_future_is_done (closed) && now < deadline);

  ferry_waiter_withdraw (&waiter, &closed->lock);
  for (guint i = 0; i < homes->len; i++)
    ferry_home_end_visit (homes->pdata[i]);
}

gboolean
ferry_handle_shutdown (FerryHandle *handle,
                       gint64 grace_ms,
                       gint64 timeout_ms,
                       GError **error)
{
  g_autoptr (FerryFuture) closed = NULL;
  FerryFrame *frame = ferry_frame_get_waiting ();
  FerryPool *pool = frame != NULL ? frame->pool : NULL;
  gboolean in_task = ferry_frame_is_task (frame);
  gint64 start = g_get_monotonic_time ();

  if (ferry_process_is_forked ())
    {
      g_propagate_error (error, ferry_error_new_forked ());
      return FALSE;
    }

  if (timeout_ms > 0 && in_task)
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED,
                           "A shutdown would block the thread of this task; "
                           "await ferry_scope_close() instead, or give a timeout of 0");
      return FALSE;
    }

  if (timeout_ms > 0 && caller_is_work_of (handle))
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK,
                           "A shutdown would never return: it waits for its own scope to close; "
                           "use ferry_scope_close() instead, or give a timeout of 0");
      return FALSE;
    }

  /* From here on the future keeps @handle alive. */
  closed = ferry_handle_close (handle, grace_ms);

  if (!ferry_future_is_done (closed) && !in_task && !caller_is_work_of (handle))
    {
      if (pool != NULL)
        ferry_pool_begin_wait (pool);
      wind_up (handle, closed, grace_ms > 0 ? ferry_deadline_after (start, grace_ms) : FERRY_NEVER,
               ferry_deadline_after (start, timeout_ms));
      if (pool != NULL)
        ferry_pool_end_wait (pool);
    }

  if (ferry_future_is_done (closed))
    return TRUE;

  if (report_late_work (handle, error))
    return FALSE;

  /* Work is done a moment before it leaves its scope, so only a real wait can blame a notify. */
  if (timeout_ms <= 0 || ferry_handle_get_state (handle) == FERRY_SCOPE_CLOSED)
    return TRUE;

  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "Shutdown timed out; still running: a destroy notify");
  return FALSE;
}
