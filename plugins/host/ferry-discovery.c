/* SPDX-License-Identifier: MIT */

/* Finding plugins by their manifests. None of their code runs. */

#include "plugins/host/ferry-plugin-host-private.h"

#include <dirent.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DIR, closedir)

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
  g_autoptr (DIR) dir = opendir (directory);
  struct dirent *entry;

  /* Unlike GDir, readdir() tells the kind of most entries without a further system call. */
  while (dir != NULL && (entry = readdir (dir)) != NULL)
    {
      gboolean is_manifest = g_str_has_suffix (entry->d_name, FERRY_MANIFEST_SUFFIX);
      g_autofree char *path = NULL;

      /* Editors keep lock files under names like “.#hello.plugin”. */
      if (entry->d_name[0] == '.' || (!is_manifest && (!descend || entry->d_type == DT_REG)))
        continue;

      path = g_build_filename (directory, entry->d_name, NULL);
      if (entry->d_type == DT_REG || !g_file_test (path, G_FILE_TEST_IS_DIR))
        {
          if (is_manifest)
            g_ptr_array_add (paths, g_steal_pointer (&path));
        }
      else if (descend)
        {
          find_manifests (path, FALSE, paths);
        }
    }
}

FerryPlugin *
ferry_find_plugin (GPtrArray *listed,
                   const char *id)
{
  FerryPlugin *found = NULL;

  for (guint i = listed->len; i > 0; i--)
    {
      FerryPlugin *plugin = listed->pdata[i - 1];

      if (g_str_equal (ferry_plugin_get_manifest (plugin)->id, id) &&
          (found == NULL || ferry_plugin_get_loaded (plugin) || !ferry_plugin_get_loaded (found)))
        found = plugin;
    }

  return found;
}

FerryPlugin *
ferry_ref_plugin_at (GPtrArray *listed,
                     FerryInstance *root,
                     const char *path)
{
  gboolean is_manifest = g_str_has_suffix (path, FERRY_MANIFEST_SUFFIX);

  for (guint i = 0; i < listed->len; i++)
    {
      const char *own_path = ferry_plugin_get_path (listed->pdata[i]);
      g_autofree char *module = is_manifest ? NULL : ferry_manifest_find_module (ferry_plugin_get_manifest (listed->pdata[i]), own_path);

      if (g_str_equal (path, is_manifest ? own_path : module))
        return g_object_ref (listed->pdata[i]);
    }

  return ferry_plugin_new (root, path, NULL);
}

typedef struct
{
  FerryInstance *root;
  GHashTable *by_path; /* references to the plugins that were listed before */
  GHashTable *ids;     /* of those that have been found */
  GPtrArray *found;
} Discovery;

static void
discover (Discovery *self,
          const char *path,
          const char *data_root)
{
  FerryPlugin *listed = g_hash_table_lookup (self->by_path, path);
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryPlugin) plugin = listed != NULL ? g_object_ref (listed) : ferry_plugin_new (self->root, path, ferry_manifest_load (path, NULL, &error));

  /* A loaded plugin keeps the description of the code that runs. */
  if (!ferry_plugin_get_loaded (plugin))
    {
      if (listed != NULL)
        ferry_plugin_read_manifest (plugin, &error);
      ferry_plugin_set_error (plugin, error);
    }

  /* Of two plugins with one id, the first to be found hides the other. */
  if (g_hash_table_add (self->ids, g_strdup (ferry_plugin_get_id (plugin))))
    {
      ferry_plugin_set_data_root (plugin, data_root);
      g_ptr_array_add (self->found, g_steal_pointer (&plugin));
    }
}

GPtrArray *
ferry_discover_plugins (GPtrArray *listed,
                        FerryInstance *root,
                        GArray *search_paths)
{
  g_autoptr (GHashTable) by_path = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_object_unref);
  g_autoptr (GHashTable) ids = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Discovery discovery = { root, by_path, ids, g_ptr_array_new_with_free_func (g_object_unref) };

  for (guint i = listed->len; i > 0; i--)
    g_hash_table_replace (by_path, (gpointer) ferry_plugin_get_path (listed->pdata[i - 1]), g_object_ref (listed->pdata[i - 1]));

  for (guint i = 0; i < search_paths->len; i++)
    {
      FerrySearchPath search_path = g_array_index (search_paths, FerrySearchPath, i);
      g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);

      find_manifests (search_path.directory, TRUE, paths);
      g_ptr_array_sort (paths, compare_paths);

      for (guint j = 0; j < paths->len; j++)
        discover (&discovery, paths->pdata[j], search_path.data_root);
    }

  return discovery.found;
}
