/* SPDX-License-Identifier: MIT */

/* Starting a plugin, in the order that its dependencies demand. */

#include "plugins/host/ferry-plugin-host-private.h"

#include "plugins/loader/ferry-read-file-private.h"

/* A plugin that is being started. */
typedef struct _Start Start;

struct _Start
{
  Start *dependent; /* waits for it, or NULL */
  FerryPlugin *plugin;
  FerryManifest *previous; /* of the code that serves, in a reload */
  GPtrArray *dependencies; /* (element-type FerryInstance) those that are serving so far */
  char **ids;              /* of all its dependencies */
};

static const char *
get_id_at (GPtrArray *starting,
           guint i)
{
  return ferry_plugin_get_id (((Start *) starting->pdata[i])->plugin);
}

/* Fails if @plugin is being started already, or if its @serving instance depends on one that is. */
static gboolean
check_no_cycle (GPtrArray *starting,
                FerryPlugin *plugin,
                FerryInstance *serving,
                GError **error)
{
  for (guint i = 0; i < starting->len; i++)
    {
      FerryPlugin *first = ((Start *) starting->pdata[i])->plugin;

      if (first == plugin || (serving != NULL && ferry_instance_set_is_needed_by (ferry_plugin_get_instances (first), serving)))
        {
          g_autoptr (GString) cycle = g_string_new (NULL);

          for (guint j = i; j < starting->len; j++)
            g_string_append_printf (cycle, "%s → ", get_id_at (starting, j));
          if (first != plugin)
            g_string_append_printf (cycle, "%s → ", ferry_plugin_get_id (plugin));

          g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, "There is a dependency cycle: %s%s",
                       cycle->str, get_id_at (starting, i));
          return FALSE;
        }
    }

  return TRUE;
}

static Start *
push (GPtrArray *starting,
      Start *dependent,
      FerryPlugin *plugin,
      FerryManifest *previous,
      GError **error)
{
  Start *start = g_new (Start, 1);

  *start = (Start){ dependent, g_object_ref (plugin), previous, ferry_instance_array_new () };
  g_ptr_array_add (starting, start);
  ferry_plugin_read_manifest (plugin, error);
  start->ids = g_strdupv ((char **) ferry_plugin_get_dependencies (plugin));

  return start;
}

/* Finds the next dependency of @start serving, or else begins to start it. Returns what to go on with. */
static Start *
add_dependency (GPtrArray *listed,
                GPtrArray *starting,
                Start *start,
                GError **error)
{
  const char *id = start->ids[start->dependencies->len];
  FerryPlugin *dependency = ferry_find_plugin (listed, id);
  g_autoptr (FerryInstance) serving = NULL;

  if (dependency == NULL)
    {
      g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY,
                   "Plugin “%s” depends on “%s”, which is on no search path", ferry_plugin_get_id (start->plugin), id);
      return start;
    }

  serving = ferry_instance_set_find (ferry_plugin_get_instances (dependency), FERRY_INSTANCE_ROLE_SERVING);
  if (!check_no_cycle (starting, dependency, serving, error))
    return start;

  if (serving == NULL)
    return push (starting, start, dependency, NULL, error);

  g_ptr_array_add (start->dependencies, g_steal_pointer (&serving));

  return start;
}

static FerryInstance *
start_instance (Start *start,
                GError **error)
{
  const char *id = ferry_plugin_get_id (start->plugin);
  const char *path = ferry_plugin_get_path (start->plugin);
  g_autofree char *module_path = ferry_manifest_find_module (ferry_plugin_get_manifest (start->plugin), path);
  g_autofree char *name = g_filename_display_name (path);
  const char *loader = ferry_plugin_get_manifest (start->plugin)->loader;
  FerryModule *module;

  if (loader != NULL)
    {
      g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER, "Loader is “%s”, but this host loads only shared objects", loader);
      ferry_prefix_load_error (error, path);
      return NULL;
    }

  module = ferry_native_loader.open (module_path, error);
  if (module != NULL)
    return ferry_instance_set_start (ferry_plugin_get_instances (start->plugin), id, module, start->dependencies,
                                     start->previous != NULL, error);

  ferry_prefix_load_error (error, module_path);
  if (!g_str_equal (module_path, path) && !g_file_test (module_path, G_FILE_TEST_EXISTS))
    g_prefix_error (error, "The Module in “%s” is “%s”. ", name, id);

  return NULL;
}

/* Publishes the outcome of @start. Returns its dependent, to which @error then refers. */
static Start *
pop (GPtrArray *starting,
     Start *start,
     GError **error)
{
  Start *dependent = start->dependent;
  g_autoptr (FerryInstance) serving = NULL;

  g_ptr_array_remove (starting, start);

  /* A loaded plugin keeps the description of the code that runs. */
  if (*error != NULL && start->previous != NULL)
    ferry_plugin_set_manifest (start->plugin, g_steal_pointer (&start->previous));

  ferry_plugin_set_error (start->plugin, *error);
  ferry_plugin_notify_loaded (start->plugin);
  serving = ferry_instance_set_find (ferry_plugin_get_instances (start->plugin), FERRY_INSTANCE_ROLE_SERVING);

  if (dependent != NULL && *error == NULL && serving != NULL)
    {
      g_ptr_array_add (dependent->dependencies, g_steal_pointer (&serving));
    }
  else if (dependent != NULL)
    {
      g_autoptr (GError) cause = g_steal_pointer (error);

      g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, "Plugin “%s” depends on “%s”: %s",
                   ferry_plugin_get_id (dependent->plugin), dependent->ids[dependent->dependencies->len],
                   cause != NULL ? cause->message : "It is being unloaded");
    }

  g_clear_pointer (&start->previous, ferry_manifest_unref);
  g_ptr_array_unref (start->dependencies);
  g_strfreev (start->ids);
  g_object_unref (start->plugin);
  g_free (start);

  return dependent;
}

gboolean
ferry_start_plugin (GPtrArray *listed,
                    GPtrArray *starting,
                    FerryPlugin *plugin,
                    gboolean is_reload,
                    GError **error)
{
  g_autoptr (GPtrArray) started = ferry_instance_array_new ();
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_SERVING);
  GError *failure = NULL;
  Start *start;

  if (!check_no_cycle (starting, plugin, serving, error))
    return FALSE;

  start = push (starting, NULL, plugin, is_reload ? g_rc_box_acquire (ferry_plugin_get_manifest (plugin)) : NULL, &failure);

  while (start != NULL)
    if (failure == NULL && start->ids[start->dependencies->len] != NULL)
      {
        start = add_dependency (listed, starting, start, &failure);
      }
    else
      {
        FerryInstance *instance = failure == NULL ? start_instance (start, &failure) : NULL;

        if (instance != NULL)
          g_ptr_array_add (started, instance);
        start = pop (starting, start, &failure);
      }

  if (failure == NULL)
    return TRUE;

  for (guint i = started->len; i > 0; i--)
    ferry_instance_stop (started->pdata[i - 1]);
  g_propagate_error (error, failure);

  return FALSE;
}
