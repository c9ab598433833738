/* SPDX-License-Identifier: MIT */

/* Takes a load past the waits for its plugins' processes, by blocking or from the host's loop. */

#include "bridge/ferry-deliver.h"
#include "plugins/host/ferry-plugin-host-private.h"

typedef struct
{
  FerryLoad load;
  GCancellable *cancellable; /* (nullable) */
  FerryLoadedFunc func;
  gpointer data;
  gboolean has_waited; /* its delivery was not skipped */
} Driver;

void
ferry_plugin_keep_loaded (FerryPlugin *plugin)
{
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_SERVING);

  if (serving != NULL)
    ferry_instance_mark_wanted (serving);
}

static gboolean
is_needed_elsewhere (FerryLoad *load,
                     FerryInstance *instance)
{
  g_autoptr (GPtrArray) users = ferry_instance_list_with_dependents (instance);

  for (guint i = 0; i < users->len; i++)
    {
      FerryInstance *user = users->pdata[i];
      gboolean is_own = user == load->awaited || g_ptr_array_find (load->started, user, NULL);

      if (!ferry_instance_is_stopped (user) && (!is_own || ferry_instance_is_wanted (user)))
        return TRUE;
    }

  return FALSE;
}

/* While a load ran, a handler or another load may have come to count on the dependencies that it started. */
static void
end_load (FerryLoad *load,
          gboolean has_succeeded)
{
  if (has_succeeded)
    ferry_plugin_keep_loaded (load->plugin);

  for (guint i = load->started->len; i > 0; i--)
    if (is_needed_elsewhere (load, load->started->pdata[i - 1]))
      g_ptr_array_remove_index (load->started, i - 1);

  ferry_load_clear (load);
}

gboolean
ferry_plugin_host_start (FerryPluginHost *self,
                         FerryPlugin *plugin,
                         gboolean is_reload,
                         GError **error)
{
  FerryLoad load;
  gboolean ok;

  /* A handler may release the caller's reference. */
  g_object_ref (self);
  ferry_load_init (&load, plugin, is_reload);
  while ((ok = ferry_plugin_host_advance_load (self, &load, error)) && load.must_wait)
    ferry_handle_wind_up (ferry_instance_get_endpoint (load.awaited)->scope, ferry_instance_get_preparation (load.awaited), FERRY_NEVER);
  end_load (&load, ok);
  g_object_unref (self);

  return ok;
}

static void drive (gpointer data);

static void
on_prepared (gpointer value,
             const GError *error,
             gpointer data)
{
  ((Driver *) data)->has_waited = TRUE;
}

/* Outside the host's scope, so that a shutdown neither waits for it nor loses it. */
static void
wait_at_home (Driver *self,
              FerryHandle *host_scope)
{
  g_autoptr (FerryHandle) scope = ferry_handle_new_child (ferry_handle_get_root (host_scope), ferry_handle_get_home (host_scope));
  FerryFuture *preparation = ferry_future_ref (ferry_instance_get_preparation (self->load.awaited));

  self->has_waited = FALSE;
  ferry_deliver (scope, self->cancellable != NULL ? ferry_with_cancellable (preparation, self->cancellable) : preparation, on_prepared, self, drive);
}

static void
drive (gpointer data)
{
  Driver *self = data;
  g_autoptr (FerryPlugin) plugin = g_object_ref (self->load.plugin);
  FerryHostLink *link = ferry_instance_get_link (ferry_plugin_get_root (plugin));
  g_autoptr (FerryPluginHost) host = g_weak_ref_get (&link->host);
  g_autoptr (GError) error = NULL;

  if (host == NULL || !self->has_waited || g_cancellable_is_cancelled (self->cancellable))
    {
      error = ferry_error_new_cancelled ();
    }
  else if (ferry_plugin_host_advance_load (host, &self->load, &error) && self->load.must_wait)
    {
      wait_at_home (self, link->scope);
      return;
    }

  end_load (&self->load, error == NULL);
  self->func (plugin, error, self->data);
  g_clear_object (&self->cancellable);
  g_free (self);
}

void
ferry_plugin_host_start_async (FerryPluginHost *self,
                               FerryPlugin *plugin,
                               gboolean is_reload,
                               GCancellable *cancellable,
                               FerryLoadedFunc func,
                               gpointer data)
{
  Driver *driver = g_new0 (Driver, 1);

  ferry_load_init (&driver->load, plugin, is_reload);
  g_set_object (&driver->cancellable, cancellable);
  driver->func = func;
  driver->data = data;
  driver->has_waited = TRUE;
  drive (driver);
}

static void
return_to_task (FerryPlugin *plugin,
                const GError *error,
                gpointer data)
{
  g_autoptr (GTask) task = data;

  if (error != NULL)
    g_task_return_error (task, g_error_copy (error));
  else
    g_task_return_boolean (task, TRUE);
}

static void
start_task (FerryPluginHost *self,
            FerryPlugin *plugin,
            gpointer tag,
            GCancellable *cancellable,
            GAsyncReadyCallback callback,
            gpointer user_data)
{
  GTask *task = g_task_new (self, cancellable, callback, user_data);
  gboolean is_reload = tag == ferry_plugin_host_reload_async;
  g_autoptr (GError) error = NULL;

  ferry_pin (callback);
  (g_task_set_source_tag) (task, tag);

  /* A load that has succeeded says so, even if the cancellation comes before the callback. */
  g_task_set_check_cancellable (task, FALSE);

  if (ferry_process_check (&error) && is_reload && !ferry_plugin_get_loaded (plugin))
    error = ferry_plugin_new_not_loaded_error (plugin);

  if (error != NULL)
    return_to_task (plugin, error, task);
  else
    ferry_plugin_host_start_async (self, plugin, is_reload, cancellable, return_to_task, task);
}

/**
 * ferry_plugin_host_load_plugin_async:
 * @self: a plugin host
 * @plugin: one of its plugins
 * @cancellable: (nullable): cancelling kills a process that is still starting, and unloads what was loaded for @plugin
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Loads a plugin as [method@Ferry.PluginHost.load_plugin] does, but never waits for a process.
 * A plugin that runs in the host's own is activated before this returns.
 *
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_host_load_plugin_async (FerryPluginHost *self,
                                     FerryPlugin *plugin,
                                     GCancellable *cancellable,
                                     GAsyncReadyCallback callback,
                                     gpointer user_data)
{
  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (FERRY_IS_PLUGIN (plugin) && ferry_plugin_get_root (plugin) == ferry_plugin_host_get_root (self));

  start_task (self, plugin, ferry_plugin_host_load_plugin_async, cancellable, callback, user_data);
}

/**
 * ferry_plugin_host_load_plugin_finish:
 * @self: a plugin host
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Ferry.PluginHost.load_plugin_async].
 *
 * Call it from the callback, on the thread where that runs. If the load was cancelled in
 * time, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: whether the plugin was loaded
 * Since: 0.2
 */
gboolean
ferry_plugin_host_load_plugin_finish (FerryPluginHost *self,
                                      GAsyncResult *result,
                                      GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self) && g_async_result_is_tagged (result, ferry_plugin_host_load_plugin_async), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}

/**
 * ferry_plugin_host_reload_async:
 * @self: a plugin host
 * @plugin: one of its plugins, which is loaded
 * @cancellable: (nullable): kills a process that is still starting, so that the old code goes on serving
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Reloads a plugin as [method@Ferry.PluginHost.reload] does, but never waits for a process.
 * A later reload cancels one that has not ended.
 *
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_host_reload_async (FerryPluginHost *self,
                                FerryPlugin *plugin,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data)
{
  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (FERRY_IS_PLUGIN (plugin) && ferry_plugin_get_root (plugin) == ferry_plugin_host_get_root (self));

  start_task (self, plugin, ferry_plugin_host_reload_async, cancellable, callback, user_data);
}

/**
 * ferry_plugin_host_reload_finish:
 * @self: a plugin host
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Ferry.PluginHost.reload_async].
 *
 * Call it from the callback, on the thread where that runs. If the reload was cancelled in
 * time, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: whether the new code is serving
 * Since: 0.2
 */
gboolean
ferry_plugin_host_reload_finish (FerryPluginHost *self,
                                 GAsyncResult *result,
                                 GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self) && g_async_result_is_tagged (result, ferry_plugin_host_reload_async), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}
