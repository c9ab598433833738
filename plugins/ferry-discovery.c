/* SPDX-License-Identifier: MIT */

/* Finding plugins by their manifests. None of their code runs. */

#include "plugins/ferry-plugin-host-private.h"

static int
compare_paths (gconstpointer a,
               gconstpointer b)
{
  return g_strcmp0 (*(const char *const *) a, *(const char *const *) b);
}

/* Adds the manifests in @directory and, as libpeas does, in the directories just below it. */
static void
find_manifests (const char *directory,
                gboolean descend,
                GPtrArray *paths)
{
  g_autoptr (GDir) dir = g_dir_open (directory, 0, NULL);
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_build_filename (directory, name, NULL);

      /* Editors keep lock files under names like “.#hello.plugin”. */
      if (name[0] == '.')
        continue;

      if (!g_file_test (path, G_FILE_TEST_IS_DIR))
        {
          if (g_str_has_suffix (name, FERRY_MANIFEST_SUFFIX))
            g_ptr_array_add (paths, g_steal_pointer (&path));
        }
      else if (descend)
        {
          find_manifests (path, FALSE, paths);
        }
    }
}

static gboolean
has_id (gconstpointer plugin,
        gconstpointer id)
{
  return g_str_equal (((const FerryPlugin *) plugin)->manifest->id, id);
}

static gboolean
is_loaded_with_id (gconstpointer plugin,
                   gconstpointer id)
{
  return has_id (plugin, id) && ferry_plugin_get_loaded ((FerryPlugin *) plugin);
}

static gboolean
has_path (gconstpointer data,
          gconstpointer path)
{
  const FerryPlugin *plugin = data;
  g_autofree char *module = NULL;

  if (g_str_equal (plugin->path, path))
    return TRUE;

  if (g_str_has_suffix (path, FERRY_MANIFEST_SUFFIX))
    return FALSE;

  module = ferry_manifest_find_module (plugin->manifest, plugin->path);

  return g_str_equal (module, path);
}

static FerryPlugin *
find (GPtrArray *plugins,
      GEqualFunc matches,
      const char *key)
{
  guint position;

  return g_ptr_array_find_with_equal_func (plugins, key, matches, &position) ? plugins->pdata[position] : NULL;
}

FerryPlugin *
ferry_plugin_host_find_path (FerryPluginHost *self,
                             const char *path)
{
  return find (self->plugins, has_path, path);
}

/* A loaded plugin keeps the description of the code that runs. */
static FerryPlugin *
read_plugin (FerryPluginHost *self,
             const char *path)
{
  FerryPlugin *listed = ferry_plugin_host_find_path (self, path);
  FerryPlugin *plugin = listed != NULL ? g_object_ref (listed) : ferry_plugin_new (self->instance, path);
  g_autoptr (GError) error = NULL;

  if (!ferry_plugin_get_loaded (plugin))
    {
      ferry_plugin_read_manifest (plugin, &error);
      ferry_plugin_set_error (plugin, error);
    }

  return plugin;
}

/* Of two plugins with one id, the first to be found hides the other. */
static void
scan_directory (FerryPluginHost *self,
                const char *directory,
                GPtrArray *found)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);

  find_manifests (directory, TRUE, paths);
  g_ptr_array_sort (paths, compare_paths);

  for (guint i = 0; i < paths->len; i++)
    {
      g_autoptr (FerryPlugin) plugin = read_plugin (self, paths->pdata[i]);

      if (find (found, has_id, plugin->manifest->id) == NULL)
        g_ptr_array_add (found, g_steal_pointer (&plugin));
    }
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
  g_autoptr (GPtrArray) found = NULL;
  g_autoptr (GPtrArray) all = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));

  found = g_ptr_array_new_with_free_func (g_object_unref);
  for (guint i = 0; i < self->search_paths->len; i++)
    scan_directory (self, self->search_paths->pdata[i], found);

  /* Handlers of items-changed may change the list. */
  all = g_ptr_array_copy (self->plugins, (GCopyFunc) g_object_ref, NULL);
  g_ptr_array_extend (all, found, (GCopyFunc) g_object_ref, NULL);

  for (guint i = 0; i < all->len; i++)
    {
      FerryPlugin *plugin = all->pdata[i];

      plugin->discovered = g_ptr_array_find (found, plugin, NULL);
      ferry_plugin_host_update (self, plugin);
    }
}

/**
 * ferry_plugin_host_add_search_path:
 * @self: a plugin host
 * @directory: (type filename): a directory, which need not exist
 *
 * Lists the plugins whose `.plugin` files are in @directory or in a directory just
 * below it. It loads none of them. Of two with the same id, that on the earlier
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
  g_autofree char *absolute = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (directory != NULL);

  absolute = g_canonicalize_filename (directory, NULL);
  if (!g_ptr_array_find_with_equal_func (self->search_paths, absolute, g_str_equal, NULL))
    g_ptr_array_add (self->search_paths, g_steal_pointer (&absolute));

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
  FerryPlugin *loaded;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (id != NULL, NULL);

  loaded = find (self->plugins, is_loaded_with_id, id);

  return loaded != NULL ? loaded : find (self->plugins, has_id, id);
}
