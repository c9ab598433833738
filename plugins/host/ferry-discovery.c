/* SPDX-License-Identifier: MIT */

/* Finding plugins by their manifests. None of their code runs. */

#include "plugins/host/ferry-plugin-host-private.h"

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

FerryPlugin *
ferry_find_plugin (GPtrArray *listed,
                   const char *id)
{
  FerryPlugin *found = NULL;

  for (guint i = listed->len; i > 0; i--)
    {
      FerryPlugin *plugin = listed->pdata[i - 1];

      if (g_str_equal (ferry_plugin_get_id (plugin), id) &&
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

  return ferry_plugin_new (root, path);
}

GPtrArray *
ferry_discover_plugins (GPtrArray *listed,
                        FerryInstance *root,
                        GPtrArray *search_paths)
{
  GPtrArray *found = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < search_paths->len; i++)
    {
      guint n_earlier = paths->len;

      find_manifests (search_paths->pdata[i], TRUE, paths);
      if (paths->len > n_earlier)
        qsort (paths->pdata + n_earlier, paths->len - n_earlier, sizeof (char *), compare_paths);
    }

  for (guint i = 0; i < paths->len; i++)
    {
      g_autoptr (FerryPlugin) plugin = ferry_ref_plugin_at (listed, root, paths->pdata[i]);
      g_autoptr (GError) error = NULL;

      /* A loaded plugin keeps the description of the code that runs. */
      if (!ferry_plugin_get_loaded (plugin))
        {
          ferry_plugin_read_manifest (plugin, &error);
          ferry_plugin_set_error (plugin, error);
        }

      /* Of two plugins with one id, the first to be found hides the other. */
      if (ferry_find_plugin (found, ferry_plugin_get_id (plugin)) == NULL)
        g_ptr_array_add (found, g_steal_pointer (&plugin));
    }

  return found;
}
