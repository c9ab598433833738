/* SPDX-License-Identifier: MIT */

/* Loading, reloading and unloading, in the order that dependencies demand. */

#include "plugins/ferry-plugin-host-private.h"

static gboolean start_plugin (FerryPluginHost *self, FerryPlugin *plugin, gboolean is_reload, GPtrArray *started, GError **error);

static FerryInstance *
ref_serving (FerryPlugin *plugin)
{
  FerryInstance *instance;

  ferry_lock (&ferry_plugins_lock);
  instance = ferry_instance_ref (plugin->serving);
  ferry_unlock (&ferry_plugins_lock);

  return instance;
}

/* Whether @instance is one of @plugin's or depends on one. With the lock held. */
static gboolean
needs_plugin (FerryInstance *instance,
              FerryPlugin *plugin)
{
  for (guint i = 0; instance->dependencies != NULL && i < instance->dependencies->len; i++)
    if (needs_plugin (instance->dependencies->pdata[i], plugin))
      return TRUE;

  return instance->plugin == plugin;
}

/* The plugin that is being loaded and that @dependency is or needs, as its place in the chain. */
static gboolean
find_cycle (FerryPluginHost *self,
            FerryPlugin *dependency,
            guint *start)
{
  gboolean found = FALSE;

  ferry_lock (&ferry_plugins_lock);
  for (guint i = 0; !found && i < self->loading->len; i++)
    {
      FerryPlugin *plugin = self->loading->pdata[i];

      *start = i;
      found = plugin == dependency || (dependency->serving != NULL && needs_plugin (dependency->serving, plugin));
    }
  ferry_unlock (&ferry_plugins_lock);

  return found;
}

static gboolean
check_no_cycle (FerryPluginHost *self,
                FerryPlugin *dependency,
                GError **error)
{
  g_autoptr (GString) cycle = NULL;
  guint start;

  if (!find_cycle (self, dependency, &start))
    return TRUE;

  cycle = g_string_new (NULL);
  for (guint i = start; i < self->loading->len; i++)
    g_string_append_printf (cycle, "%s → ", ferry_plugin_get_id (self->loading->pdata[i]));
  if (dependency != self->loading->pdata[start])
    g_string_append_printf (cycle, "%s → ", ferry_plugin_get_id (dependency));

  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, "There is a dependency cycle: %s%s",
               cycle->str, ferry_plugin_get_id (self->loading->pdata[start]));

  return FALSE;
}

static FerryInstance *
start_dependency (FerryPluginHost *self,
                  FerryPlugin *plugin,
                  const char *id,
                  GPtrArray *started,
                  GError **error)
{
  FerryPlugin *dependency = ferry_plugin_host_find_plugin (self, id);
  g_autoptr (GError) cause = NULL;
  FerryInstance *instance = NULL;

  if (dependency == NULL)
    {
      g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY,
                   "Plugin “%s” depends on “%s”, which is on no search path", ferry_plugin_get_id (plugin), id);
      return NULL;
    }

  if (!check_no_cycle (self, dependency, error))
    return NULL;

  g_object_ref (dependency);
  if (ferry_plugin_get_loaded (dependency) || start_plugin (self, dependency, FALSE, started, &cause))
    instance = ref_serving (dependency);
  g_object_unref (dependency);

  if (instance == NULL)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, "Plugin “%s” depends on “%s”: %s",
                 ferry_plugin_get_id (plugin), id, cause != NULL ? cause->message : "It is being unloaded");

  return instance;
}

static gboolean
start_instance (FerryPluginHost *self,
                FerryPlugin *plugin,
                gboolean is_reload,
                GPtrArray *started,
                GError **error)
{
  g_autoptr (GPtrArray) dependencies = ferry_instance_array_new ();
  g_autofree char *module_path = ferry_manifest_find_module (plugin->manifest, plugin->path);
  g_auto (GStrv) ids = g_strdupv (plugin->manifest->dependencies);
  FerryInstance *instance;
  FerryModule *module;

  for (char **id = ids; *id != NULL; id++)
    {
      instance = start_dependency (self, plugin, *id, started, error);
      if (instance == NULL)
        return FALSE;

      g_ptr_array_add (dependencies, instance);
    }

  module = ferry_module_acquire (module_path, error);
  if (module == NULL)
    {
      if (!g_str_equal (module_path, plugin->path) && !g_file_test (module_path, G_FILE_TEST_EXISTS))
        {
          g_autofree char *manifest = g_filename_display_name (plugin->path);

          g_prefix_error (error, "The Module in “%s” is “%s”. ", manifest, plugin->manifest->id);
        }
      return FALSE;
    }

  instance = ferry_instance_new_for_plugin (self->instance, plugin, module, dependencies, is_reload);
  g_ptr_array_add (started, instance);

  return ferry_instance_activate (instance, error);
}

/* Starts a new instance, whether or not one is serving, and adds it to @started. */
static gboolean
start_plugin (FerryPluginHost *self,
              FerryPlugin *plugin,
              gboolean is_reload,
              GPtrArray *started,
              GError **error)
{
  g_autoptr (FerryManifest) previous = ferry_manifest_copy (plugin->manifest);
  GError *local_error = NULL;
  gboolean serving;

  if (!check_no_cycle (self, plugin, error))
    return FALSE;

  g_ptr_array_add (self->loading, plugin);
  serving = ferry_plugin_read_manifest (plugin, &local_error) && start_instance (self, plugin, is_reload, started, &local_error);
  g_ptr_array_remove (self->loading, plugin);

  /* A loaded plugin keeps the description of the code that runs. */
  if (!serving && is_reload)
    ferry_plugin_set_manifest (plugin, g_steal_pointer (&previous));

  ferry_plugin_set_error (plugin, local_error);
  ferry_plugin_announce (plugin);

  if (!serving)
    g_propagate_error (error, local_error);

  return serving;
}

/* After a failure, the dependencies that were loaded for it are unloaded again. */
static gboolean
start_all_or_none (FerryPluginHost *self,
                   FerryPlugin *plugin,
                   gboolean is_reload,
                   GError **error)
{
  g_autoptr (GPtrArray) started = ferry_instance_array_new ();
  gboolean serving = start_plugin (self, g_object_ref (plugin), is_reload, started, error);

  for (guint i = started->len; !serving && i > 0; i--)
    ferry_instance_stop (started->pdata[i - 1]);

  g_object_unref (plugin);

  return serving;
}

/**
 * ferry_plugin_host_load_plugin:
 * @self: a plugin host
 * @plugin: one of its plugins
 * @error: return location for an error
 *
 * Loads @plugin, after the plugins that it depends on, unless it is loaded already.
 * It reads the files and runs the activate function before it returns. After a
 * failure, whatever it loaded is unloaded again.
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
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin) && plugin->host == self->instance, FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  if (!ferry_process_check (error))
    return FALSE;

  return ferry_plugin_get_loaded (plugin) || start_all_or_none (self, plugin, FALSE, error);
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
  g_autofree char *absolute = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (path != NULL, NULL);

  if (!ferry_process_check (error))
    return NULL;

  absolute = g_canonicalize_filename (path, NULL);
  g_set_object (&plugin, ferry_plugin_host_find_path (self, absolute));
  if (plugin == NULL)
    plugin = ferry_plugin_new (self->instance, absolute);

  return ferry_plugin_host_load_plugin (self, plugin, error) ? g_steal_pointer (&plugin) : NULL;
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
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin) && plugin->host == self->instance, FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  if (!ferry_process_check (error))
    return FALSE;

  if (!ferry_plugin_get_loaded (plugin))
    {
      g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED,
                   "Plugin “%s” is not loaded", ferry_plugin_get_id (plugin));
      return FALSE;
    }

  return start_all_or_none (self, plugin, TRUE, error);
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
 * host's loop if the plugin has work there. Unloading twice is harmless.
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
  GError *error = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin) && plugin->host == self->instance, NULL);

  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  return ferry_unload_new (ferry_instance_stop_all (plugin));
}
