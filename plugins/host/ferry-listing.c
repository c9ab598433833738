/* SPDX-License-Identifier: MIT */

/* A host as a list of plugins: its search paths, and its GListModel. */

#include "plugins/host/ferry-plugin-host-struct.h"

static GType
get_item_type (GListModel *model)
{
  return FERRY_TYPE_PLUGIN;
}

static guint
get_n_items (GListModel *model)
{
  return FERRY_PLUGIN_HOST (model)->plugins->len;
}

static gpointer
get_item (GListModel *model,
          guint position)
{
  GPtrArray *plugins = FERRY_PLUGIN_HOST (model)->plugins;

  return position < plugins->len ? g_object_ref (plugins->pdata[position]) : NULL;
}

void
ferry_plugin_host_list_model_init (GListModelInterface *iface)
{
  iface->get_item_type = get_item_type;
  iface->get_n_items = get_n_items;
  iface->get_item = get_item;
}

GPtrArray *
ferry_plugin_host_list_plugins (FerryPluginHost *self)
{
  GPtrArray *plugins;

  ferry_lock (&self->plugins_lock);
  plugins = g_ptr_array_copy (self->plugins, (GCopyFunc) g_object_ref, NULL);
  ferry_unlock (&self->plugins_lock);

  return plugins;
}

void
ferry_plugin_host_update_list (FerryPluginHost *self,
                               FerryPlugin *plugin)
{
  gboolean belongs = g_hash_table_contains (self->loaded, plugin) || g_hash_table_contains (self->is_discovered, plugin);
  guint position = self->plugins->len;

  if (belongs ? !g_hash_table_add (self->is_listed, plugin) : !g_hash_table_remove (self->is_listed, plugin))
    return;

  if (!belongs)
    g_ptr_array_find (self->plugins, plugin, &position);

  ferry_lock (&self->plugins_lock);
  if (belongs)
    g_ptr_array_add (self->plugins, g_object_ref (plugin));
  else
    g_ptr_array_remove_index (self->plugins, position);
  ferry_unlock (&self->plugins_lock);

  g_list_model_items_changed (G_LIST_MODEL (self), position, !belongs, belongs);
}

/**
 * ferry_plugin_host_rescan:
 * @self: a plugin host
 *
 * Reads the search paths again. New plugins join the end of the list, and those whose
 * manifest has gone leave it as soon as they are not loaded.
 *
 * Call it on the host's thread.
 *
 * Since: 0.1
 */
void
ferry_plugin_host_rescan (FerryPluginHost *self)
{
  g_autoptr (GPtrArray) all = NULL;
  GPtrArray *found;

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));

  /* A handler may release the caller's reference. */
  g_object_ref (self);
  found = ferry_discover_plugins (self->plugins, self->root, self->search_paths);
  g_ptr_array_unref (self->discovered);
  self->discovered = found;
  g_hash_table_remove_all (self->is_discovered);
  g_hash_table_remove_all (self->by_id);
  for (guint i = 0; i < found->len; i++)
    {
      g_hash_table_add (self->is_discovered, found->pdata[i]);
      g_hash_table_insert (self->by_id, g_strdup (ferry_plugin_get_id (found->pdata[i])), found->pdata[i]);
    }

  /* Handlers of items-changed may change the list. */
  all = ferry_plugin_host_list_plugins (self);
  g_ptr_array_extend (all, found, (GCopyFunc) g_object_ref, NULL);

  for (guint i = 0; i < all->len; i++)
    ferry_plugin_host_update_list (self, all->pdata[i]);

  ferry_enabled_apply (self->enabled, self, self->discovered, FALSE);
  g_object_unref (self);
}

/**
 * ferry_plugin_host_add_search_path:
 * @self: a plugin host
 * @directory: (type filename): a directory, which need not exist
 *
 * Lists the plugins whose `.plugin` files are in @directory or in a directory just
 * below it. It loads none of them, unless [property@Ferry.PluginHost:enabled-plugins] has been set.
 * Of two with the same id, that on the earlier
 * search path is listed. One with a bad manifest is listed with its
 * [property@Ferry.Plugin:error] set.
 *
 * Call it on the host's thread.
 *
 * Since: 0.1
 */
void
ferry_plugin_host_add_search_path (FerryPluginHost *self,
                                   const char *directory)
{
  ferry_plugin_host_add_search_path_full (self, directory, NULL);
}

static const char *
intern_absolute (const char *path)
{
  g_autofree char *absolute = path != NULL ? g_canonicalize_filename (path, NULL) : NULL;

  return g_intern_string (absolute);
}

/**
 * ferry_plugin_host_add_search_path_full:
 * @self: a plugin host
 * @directory: (type filename): a directory, which need not exist
 * @data_directory: (type filename) (nullable): the directory that holds the data folders of its plugins
 *
 * Adds a search path as [method@Ferry.PluginHost.add_search_path] does, for plugins whose data is
 * installed apart from their code. See [method@Ferry.Plugin.get_data_dir].
 *
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_host_add_search_path_full (FerryPluginHost *self,
                                        const char *directory,
                                        const char *data_directory)
{
  FerrySearchPath search_path;
  guint i = 0;

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (directory != NULL);

  search_path = (FerrySearchPath){ intern_absolute (directory), intern_absolute (data_directory) };
  while (i < self->search_paths->len && g_array_index (self->search_paths, FerrySearchPath, i).directory != search_path.directory)
    i++;

  if (i == self->search_paths->len)
    g_array_append_val (self->search_paths, search_path);
  else if (data_directory != NULL)
    g_array_index (self->search_paths, FerrySearchPath, i) = search_path;

  ferry_plugin_host_rescan (self);
}

/**
 * ferry_plugin_host_find_plugin:
 * @self: a plugin host
 * @id: a plugin's id
 *
 * Finds the listed plugin that has @id. If there are several, because one was loaded
 * by its path, it is the first that is loaded. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the plugin, or `NULL`
 * Since: 0.1
 */
FerryPlugin *
ferry_plugin_host_find_plugin (FerryPluginHost *self,
                               const char *id)
{
  FerryPlugin *plugin;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (id != NULL, NULL);

  /* While the list has only what was discovered, no id is in it twice. */
  plugin = self->plugins->len == self->discovered->len ? g_hash_table_lookup (self->by_id, id) : NULL;
  if (plugin != NULL && g_hash_table_contains (self->is_listed, plugin) && g_str_equal (ferry_plugin_get_id (plugin), id))
    return plugin;

  return ferry_find_plugin (self->plugins, id);
}
