/* SPDX-License-Identifier: MIT */

/* Blocking until a scope has closed, on a thread that the scope's work may need. */

#include "runtime/exec/ferry-scheduler-private.h"

/* Returns whether every home is idle, and is set to wake the caller. */
static gboolean
run_homes (GPtrArray *homes,
           FerryHandle *scope)
{
  gboolean idle = TRUE;

  for (guint i = 0; i < homes->len; i++)
    {
      FerryLoop *loop = ferry_home_get_loop (homes->pdata[i]);

      if (ferry_loop_run_scope (loop, scope, FALSE) || !ferry_loop_begin_sleep (loop))
        idle = FALSE;
    }

  return idle;
}

void
ferry_handle_wind_up (FerryHandle *scope,
                      FerryFuture *future,
                      gint64 deadline)
{
  g_autoptr (GPtrArray) homes = ferry_handle_list_homes_here (scope);
  FerryHome *own_home = ferry_handle_get_home (scope);
  FerryFrame *job = ferry_frame_get_waiting ();
  FerryWaker waker = { .loop = (FerryLoop *) ferry_scheduler_get_own_worker (ferry_handle_get_executor (scope)->scheduler) };
  FerryWaiter waiter = { .waker = &waker };
  g_autofree FerryWaker **outer = NULL;

  /* The scope may yet get work at its own home. */
  if (own_home != NULL && ferry_home_is_here (own_home) && !g_ptr_array_find (homes, own_home, NULL))
    g_ptr_array_add (homes, ferry_home_ref (own_home));

  outer = g_new (FerryWaker *, homes->len);
  for (guint i = 0; i < homes->len;)
    if (ferry_home_acquire (homes->pdata[i], &waker, &outer[i]))
      i++;
    else
      g_ptr_array_remove_index (homes, i);

  ferry_cascade_drain ();

  ferry_future_observe (future, &waiter, NULL);
  if (job != NULL && job->kind == FERRY_FRAME_JOB)
    ferry_job_set_waiting (job->work, TRUE);

  do
    {
      gint64 until = run_homes (homes, scope) && !ferry_future_is_done (future) ? deadline : 0;

      if (waker.loop == NULL || !ferry_worker_drive (waker.loop, &waker, until, scope))
        ferry_waker_sleep (&waker, until);
    }
  while (!ferry_future_is_done (future) && g_get_monotonic_time () < deadline);

  if (job != NULL && job->kind == FERRY_FRAME_JOB)
    ferry_job_set_waiting (job->work, FALSE);
  ferry_future_unobserve (future, &waiter);

  for (guint i = 0; i < homes->len; i++)
    ferry_home_release (homes->pdata[i], outer[i]);
}

gboolean
ferry_handle_shutdown (FerryHandle *scope,
                       gint64 grace_ms,
                       gint64 timeout_ms,
                       GError **error)
{
  g_autoptr (FerryFuture) closed = NULL;
  g_autofree char *late = NULL;
  gboolean in_task = ferry_thread_is_in_task ();
  gboolean in_scope = ferry_handle_contains_caller (scope);
  gint64 start = g_get_monotonic_time ();

  if (!ferry_process_check (error))
    return FALSE;

  if (timeout_ms > 0 && in_task)
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED,
                           "A shutdown would block the thread of this task; "
                           "await ferry_scope_close() instead, or give a timeout of 0");
      return FALSE;
    }

  if (timeout_ms > 0 && in_scope)
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK,
                           "A shutdown would never return: it waits for its own scope to close; "
                           "use ferry_scope_close() instead, or give a timeout of 0");
      return FALSE;
    }

  /* From here on the future keeps @scope alive. */
  closed = ferry_handle_close (scope, grace_ms);

  if (!ferry_future_is_done (closed) && !in_task && !in_scope)
    {
      /* The grace period is timed here too, since a current-thread runtime's clock may be paused, or its thread busy. */
      if (grace_ms > 0 && grace_ms <= timeout_ms)
        {
          ferry_handle_wind_up (scope, closed, ferry_deadline_after (start, grace_ms));
          ferry_handle_begin_close (scope, FERRY_SCOPE_CANCELLED);
        }

      ferry_handle_wind_up (scope, closed, ferry_deadline_after (start, timeout_ms));
    }

  if (ferry_future_is_done (closed))
    return TRUE;

  /* Work is done a moment before it leaves its scope, so only a real wait can blame a destroy notify. */
  late = ferry_handle_describe_work (scope);
  if (late == NULL && (timeout_ms <= 0 || ferry_handle_get_state (scope) == FERRY_SCOPE_CLOSED))
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "Shutdown timed out; still running: %s",
               late != NULL ? late : "a destroy notify");
  return FALSE;
}
