/* SPDX-License-Identifier: MIT */

/* A scope's own shutdown would stop its work at home at once. That is too early for
 * a host, whose plugins' deactivate hooks may need the loop. */

#include "plugins/ferry-plugin-host-private.h"
#include "runtime/scope/ferry-home-private.h"
#include "runtime/task/ferry-scheduler-private.h"
#include "runtime/wait/ferry-frame-private.h"

/* Runs the host's own work at home until it has ended. Returns FALSE if the home is not the caller's to run. */
static gboolean
wind_up_at_home (FerryInstance *host,
                 gint64 deadline)
{
  FerryWorker *worker = ferry_scheduler_get_own_worker (host->scope->core->scheduler);
  FerryLoop *loop = ferry_home_get_loop (host->work.home);
  FerryWaker waker = { .loop = worker != NULL ? ferry_worker_get_loop (worker) : NULL };
  FerryWaiter waiter = { .waker = &waker };
  FerryFuture *ended = &host->work.future;

  if (!ferry_home_is_here (host->work.home) || !ferry_home_begin_visit (host->work.home, &waker))
    return FALSE;

  ferry_future_observe (ended, &waiter, NULL);

  while (!ferry_future_is_done (ended) && g_get_monotonic_time () < deadline)
    {
      gboolean idle = !ferry_loop_run_scope (loop, host->scope) && ferry_loop_begin_sleep (loop);

      if (worker == NULL || !ferry_worker_drive (worker, &waker, idle ? deadline : 0, host->scope))
        ferry_waker_sleep (&waker, idle ? deadline : 0);
    }

  ferry_waiter_withdraw (&waiter, &ended->lock);
  ferry_home_end_visit (host->work.home);

  return TRUE;
}

/**
 * ferry_plugin_host_shutdown:
 * @self: a plugin host
 * @timeout_ms: how long to wait in all, or `FERRY_FOREVER`
 * @error: return location for an error
 *
 * Unloads every plugin and blocks until they have ended and the host's hooks are freed.
 * The host loads nothing afterwards.
 *
 * It is meant for the end of a program, and is allowed on the main loop, where it runs
 * the plugins' own work and nothing else. It is refused in a task and in a plugin.
 *
 * When the time is up it cancels what is left, and fails with `G_IO_ERROR_TIMED_OUT`
 * and a message that names what still runs.
 *
 * Call it on the host's thread.
 *
 * If a job calls it and is cancelled, that counts as the time being up.
 *
 * Returns: whether everything has ended
 * Since: 0.1
 */
gboolean
ferry_plugin_host_shutdown (FerryPluginHost *self,
                            gint64 timeout_ms,
                            GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_BLOCK_BRIEFLY, "ferry_plugin_host_shutdown()", "ferry_plugin_host_unload()", NULL };
  g_autoptr (FerryInstance) host = NULL;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  host = ferry_instance_ref (self->instance);

  if (ferry_instance_is_current (host))
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK,
                           "A hook cannot wait for its own host to shut down; do it on a later turn of the loop");
      return FALSE;
    }

  if (!ferry_wait_begin (&wait, &site, error))
    return FALSE;

  ferry_wait_set_timeout (&wait, timeout_ms);
  ferry_instance_stop (host);

  if (!wind_up_at_home (host, wait.deadline))
    ferry_wait_for_future (&wait, &host->work.future, NULL);

  return ferry_future_is_done (&host->work.future) || ferry_handle_shutdown (host->scope, 0, 0, error);
}
