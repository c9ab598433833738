/* SPDX-License-Identifier: MIT */

/* The methods of a host that load, reload and unload. */

#include "plugins/host/ferry-plugin-host-private.h"

static FerryPlugin *
ref_plugin_at (FerryPluginHost *self,
               const char *path)
{
  g_autofree char *absolute = g_canonicalize_filename (path, NULL);
  g_autoptr (GPtrArray) listed = ferry_plugin_host_list_plugins (self);

  return ferry_ref_plugin_at (listed, ferry_plugin_host_get_root (self), absolute);
}

/**
 * ferry_plugin_host_load_plugin:
 * @self: a plugin host
 * @plugin: one of its plugins
 * @error: return location for an error
 *
 * Loads @plugin, after the plugins that it depends on, unless it is loaded already.
 * It reads the files and runs the activate function before it returns. After a
 * failure, whatever it loaded is unloaded again, unless that is enabled or another load needs it.
 *
 * For a plugin in a process of its own it blocks for up to [property@Ferry.PluginHost:start-timeout-ms],
 * and meanwhile runs the hooks of the host's that the plugin calls. That wait cannot be cancelled.
 *
 * A plugin with static GTypes is not activated until its last run has ended. If that takes
 * time, its calls wait, and a failure then shows in [property@Ferry.Plugin:error].
 *
 * Call it on the host's thread.
 *
 * Returns: whether the plugin is loaded
 * Since: 0.1
 */
gboolean
ferry_plugin_host_load_plugin (FerryPluginHost *self,
                               FerryPlugin *plugin,
                               GError **error)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), FALSE);
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin) && ferry_plugin_get_root (plugin) == ferry_plugin_host_get_root (self), FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  if (!ferry_process_check (error))
    return FALSE;

  ferry_plugin_keep_loaded (plugin);

  return ferry_plugin_get_loaded (plugin) || ferry_plugin_host_start (self, plugin, FALSE, error);
}

/**
 * ferry_plugin_host_load:
 * @self: a plugin host
 * @path: (type filename): a shared object, or a `.plugin` file
 * @error: return location for an error
 *
 * Loads the plugin at @path as [method@Ferry.PluginHost.load_plugin] does. If it is not
 * on a search path, it is listed only while it is loaded.
 *
 * Call it on the host's thread.
 *
 * Returns: (transfer full): the plugin, or `NULL` with @error set
 * Since: 0.1
 */
FerryPlugin *
ferry_plugin_host_load (FerryPluginHost *self,
                        const char *path,
                        GError **error)
{
  g_autoptr (FerryPlugin) plugin = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (path != NULL, NULL);

  if (!ferry_process_check (error))
    return NULL;

  plugin = ref_plugin_at (self, path);

  return ferry_plugin_host_load_plugin (self, plugin, error) ? g_steal_pointer (&plugin) : NULL;
}

/**
 * ferry_plugin_host_open:
 * @self: a plugin host
 * @path: (type filename): a shared object, or a `.plugin` file
 * @error: return location for an error
 *
 * Gets the plugin at @path and reads its manifest, but runs none of its code. It can then be
 * given an isolation and permissions, and be loaded. If it is not on a search path, it is
 * listed only while it is loaded.
 *
 * Call it on the host's thread. It cannot be cancelled.
 *
 * Returns: (transfer full): the plugin, or `NULL` with @error set
 * Since: 0.2
 */
FerryPlugin *
ferry_plugin_host_open (FerryPluginHost *self,
                        const char *path,
                        GError **error)
{
  g_autoptr (FerryPlugin) plugin = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (path != NULL, NULL);

  if (!ferry_process_check (error))
    return NULL;

  plugin = ref_plugin_at (self, path);

  return ferry_plugin_get_loaded (plugin) || ferry_plugin_read_manifest (plugin, error) ? g_steal_pointer (&plugin) : NULL;
}

/**
 * ferry_plugin_host_reload:
 * @self: a plugin host
 * @plugin: one of its plugins, which is loaded
 * @error: return location for an error
 *
 * Activates the code that is in the plugin's file now. If that works, new calls go to
 * it and the old code is unloaded, which cancels the calls that it has not answered.
 * If not, the old code goes on serving. Plugins that depend on @plugin stay loaded.
 *
 * The same build of a plugin with static GTypes shares its static variables with the old
 * code. So that is unloaded first, and a failure to activate leaves the plugin unloaded.
 *
 * Call it on the host's thread.
 *
 * Returns: whether the new code is serving
 * Since: 0.1
 */
gboolean
ferry_plugin_host_reload (FerryPluginHost *self,
                          FerryPlugin *plugin,
                          GError **error)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), FALSE);
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin) && ferry_plugin_get_root (plugin) == ferry_plugin_host_get_root (self), FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  if (!ferry_process_check (error))
    return FALSE;

  if (!ferry_plugin_get_loaded (plugin))
    {
      g_propagate_error (error, ferry_plugin_new_not_loaded_error (plugin));
      return FALSE;
    }

  return ferry_plugin_host_start (self, plugin, TRUE, error);
}

/**
 * ferry_plugin_host_unload:
 * @self: a plugin host
 * @plugin: one of its plugins
 *
 * Unloads @plugin, after the plugins that depend on it. New calls are refused at once.
 * Then its `deactivate` hook runs, its scope closes with no grace, and its hooks' data
 * is freed. A `deactivate` that fails or runs out of time is logged, and changes nothing.
 *
 * The unload cannot be cancelled, and goes on if the future is released. It needs the
 * host's loop if the plugin has work there. Unloading twice is harmless. On the host's thread it
 * also takes a plugin that has failed, or is still starting, from [property@Ferry.PluginHost:enabled-plugins].
 *
 * Any thread may call this.
 *
 * Returns: (transfer full): a future with no value, which is done when none of the
 *   plugin's code runs any more
 * Since: 0.1
 */
FerryFuture *
ferry_plugin_host_unload (FerryPluginHost *self,
                          FerryPlugin *plugin)
{
  g_autoptr (FerryPlugin) held = NULL;
  GError *error = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin) && ferry_plugin_get_root (plugin) == ferry_plugin_host_get_root (self), NULL);

  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  /* A handler may release the host, and the plugin with it. */
  held = g_object_ref (plugin);
  if (ferry_instance_get_link (ferry_plugin_get_root (held))->thread == g_thread_self ())
    ferry_plugin_host_give_up (self, plugin);

  return ferry_join_new (ferry_instance_set_stop (ferry_plugin_get_instances (plugin)), NULL);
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
 * the plugins' own work and nothing else. It is refused in a task, in a plugin, and while
 * an extension set tells of a removal.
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
  g_autoptr (FerryInstance) root = NULL;
  FerryHandle *scope;
  FerryFuture *end;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  root = ferry_instance_ref (ferry_plugin_host_get_root (self));
  scope = ferry_instance_get_link (root)->scope;

  if (ferry_instance_is_current (root))
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK,
                           "A hook cannot wait for its own host to shut down; do it on a later turn of the loop");
      return FALSE;
    }

  if (ferry_instance_get_link (root)->thread == g_thread_self () && ferry_instance_get_link (root)->n_removals > 0)
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK,
                           "A host cannot shut down while an extension is being removed; do it on a later turn of the loop");
      return FALSE;
    }

  if (!ferry_wait_begin (&wait, &site, error))
    return FALSE;

  ferry_wait_set_timeout (&wait, timeout_ms);
  end = ferry_instance_stop (root);

  /* Shutting the scope down would stop its work at home at once, but deactivate hooks may need the loop. */
  if (ferry_home_is_here (ferry_handle_get_home (scope)))
    ferry_handle_wind_up (scope, end, ferry_deadline_after (g_get_monotonic_time (), timeout_ms));
  else
    ferry_wait_for_future (&wait, end, NULL);

  return ferry_future_is_done (end) || ferry_handle_shutdown (scope, 0, 0, error);
}
