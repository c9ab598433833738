/* SPDX-License-Identifier: MIT */

/* A scope's own shutdown would stop its work at home at once. That is too early for
 * a host, whose plugins' deactivate hooks may need the loop. */

#include "plugins/ferry-plugin-host-private.h"
#include "runtime/ferry-runtime-private.h"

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

  if (ferry_home_is_here (ferry_handle_get_home (host->scope)))
    ferry_handle_wind_up (host->scope, host->future, ferry_deadline_after (g_get_monotonic_time (), timeout_ms));
  else
    ferry_wait_for_future (&wait, host->future, NULL);

  return ferry_future_is_done (host->future) || ferry_handle_shutdown (host->scope, 0, 0, error);
}
