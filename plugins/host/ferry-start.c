/* SPDX-License-Identifier: MIT */

/* Starting a plugin, in the order that its dependencies demand. */

#include "plugins/host/ferry-plugin-host-private.h"

#include "plugins/loader/ferry-language-private.h"
#include "plugins/loader/ferry-read-file-private.h"
#include "plugins/process/ferry-process-loader-private.h"

/* A plugin that is being started. */
typedef struct _Start Start;

struct _Start
{
  Start *dependent; /* waits for it, or NULL */
  FerryPlugin *plugin;
  FerryManifest *previous; /* of the code that serves, in a reload */
  FerryInstance *replaced; /* (nullable) that code's instance */
  GPtrArray *dependencies; /* (element-type FerryInstance) those that are serving so far */
  char **ids;              /* of all its dependencies */
  FerryIsolation isolation;
};

static const char *
get_id_at (GPtrArray *starting,
           guint i)
{
  return ferry_plugin_get_id (((Start *) starting->pdata[i])->plugin);
}

/* Its new instance serves, and the handlers that hear of the old one's end may count on that. */
static gboolean
has_taken_over (Start *start)
{
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (ferry_plugin_get_instances (start->plugin), FERRY_INSTANCE_ROLE_SERVING);

  return serving != NULL && serving != start->replaced;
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

      if ((first == plugin || (serving != NULL && ferry_instance_set_is_needed_by (ferry_plugin_get_instances (first), serving))) &&
          !has_taken_over (starting->pdata[i]))
        {
          g_autoptr (GString) cycle = g_string_new (NULL);

          for (guint j = i; j < starting->len; j++)
            g_string_append_printf (cycle, "%s → ", get_id_at (starting, j));
          if (first != plugin)
            g_string_append_printf (cycle, "%s → ", ferry_plugin_get_id (plugin));
          g_string_append (cycle, get_id_at (starting, i));

          g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, _ ("There is a dependency cycle: %s"), cycle->str);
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

  *start = (Start){ dependent, g_object_ref (plugin), previous, .dependencies = ferry_instance_array_new () };
  start->replaced = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_SERVING);
  start->isolation = MAX (ferry_plugin_choose_isolation (plugin), dependent != NULL ? dependent->isolation : FERRY_ISOLATION_NONE);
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
                   _ ("Plugin “%s” depends on “%s”, which is on no search path"), ferry_plugin_get_id (start->plugin), id);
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

static void
set_awaited (FerryLoad *load,
             FerryPlugin *plugin,
             FerryInstance *instance)
{
  g_clear_pointer (&load->awaited, ferry_instance_unref);
  load->awaited = ferry_instance_ref (instance);
  g_set_object (&load->awaited_plugin, plugin);
  load->must_wait = instance != NULL;
}

static FerryModule *
open_script (Start *start,
             const char *script,
             GError **error)
{
  FerryHostLink *link = ferry_instance_get_link (ferry_plugin_get_root (start->plugin));
  FerryManifest *manifest = ferry_plugin_get_manifest (start->plugin);
  const FerryLanguage *language = ferry_language_find (manifest->loader);
  g_autofree char *name = g_filename_display_name (script);

  if (link->script_loader != NULL)
    return link->script_loader->open (script, error);

  if (language == NULL || (link->languages & ferry_language_get_flag (language)) == 0)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER,
                 /* Translators: Loader is a key in a plugin's manifest, and stays as it is. */
                 language != NULL ? _ ("Loader is “%s”, which this host has not enabled") : _ ("Loader is “%s”, which is none of C, python3 and gjs"), manifest->loader);
  else if (!g_file_test (script, G_FILE_TEST_IS_REGULAR))
    /* Translators: Module is a key in a plugin's manifest, and stays as it is. */
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNREADABLE, _ ("Module is “%s”, and there is no file “%s”"), manifest->id, name);
  else
    return ferry_process_module_new (MAX (start->isolation, FERRY_ISOLATION_PROCESS));

  ferry_prefix_load_error (error, ferry_plugin_get_path (start->plugin));

  return NULL;
}

static FerryModule *
open_module (Start *start,
             GError **error)
{
  const char *path = ferry_plugin_get_path (start->plugin);
  FerryManifest *manifest = ferry_plugin_get_manifest (start->plugin);
  g_autofree char *module_path = ferry_manifest_find_module (manifest, path);
  g_autofree char *name = g_filename_display_name (path);
  FerryModule *module;

  if (manifest->loader != NULL)
    return open_script (start, module_path, error);

  if (start->isolation != FERRY_ISOLATION_NONE)
    return ferry_process_module_new (start->isolation);

  module = ferry_native_loader.open (module_path, error);
  if (module != NULL)
    return module;

  ferry_prefix_load_error (error, module_path);
  if (!g_str_equal (module_path, path) && !g_file_test (module_path, G_FILE_TEST_EXISTS))
    /* Translators: Module is a key in a plugin's manifest, and stays as it is. */
    g_prefix_error (error, _ ("The Module in “%s” is “%s”. "), name, manifest->id);

  return NULL;
}

/* Gives neither an instance nor an error if @load must wait. */
static FerryInstance *
start_instance (FerryLoad *load,
                Start *start,
                GError **error)
{
  const char *id = ferry_plugin_get_id (start->plugin);
  FerryInstanceSet *set = ferry_plugin_get_instances (start->plugin);
  FerryInstance *prepared = ferry_instance_set_get_prepared (set);
  gboolean is_reload = start->previous != NULL;

  if (prepared != NULL && prepared == load->awaited)
    {
      set_awaited (load, NULL, NULL);
      return ferry_instance_set_activate_prepared (set, error);
    }

  /* Loads of one plugin share its preparation, but a reload is of the file as it is now. */
  if (prepared == NULL || is_reload || ferry_instance_is_stopped (prepared) || ferry_instance_get_isolation (prepared) < start->isolation)
    {
      FerryModule *module = open_module (start, error);

      if (module == NULL)
        return NULL;
      if (module->loader->prepare == NULL)
        return ferry_instance_set_start (set, id, module, start->dependencies, is_reload, error);

      prepared = ferry_instance_set_prepare (set, id, module, start->dependencies, is_reload);
    }

  set_awaited (load, start->plugin, prepared);

  return NULL;
}

/* Takes @start off the list. Returns its dependent. */
static Start *
release (GPtrArray *starting,
         Start *start)
{
  Start *dependent = start->dependent;

  g_ptr_array_remove (starting, start);
  if (start->previous != NULL)
    ferry_plugin_set_manifest (start->plugin, start->previous);

  g_clear_pointer (&start->replaced, ferry_instance_unref);
  g_ptr_array_unref (start->dependencies);
  g_strfreev (start->ids);
  g_object_unref (start->plugin);
  g_free (start);

  return dependent;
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

      g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, _ ("Plugin “%s” depends on “%s”: %s"),
                   ferry_plugin_get_id (dependent->plugin), dependent->ids[dependent->dependencies->len],
                   cause != NULL ? cause->message : _ ("It is being unloaded"));
    }

  g_clear_pointer (&start->previous, ferry_manifest_unref);

  return release (starting, start);
}

static gboolean
awaited_is_prepared (FerryLoad *load)
{
  return load->awaited != NULL && load->awaited == ferry_instance_set_get_prepared (ferry_plugin_get_instances (load->awaited_plugin));
}

/* Another load has activated or replaced what @load waited for. Fails unless the outcome suits @load too. */
static gboolean
share_outcome (FerryLoad *load,
               gboolean *is_done,
               GError **error)
{
  FerryPlugin *plugin = load->awaited_plugin;
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_SERVING);
  gboolean is_own = plugin == load->plugin;

  *is_done = is_own;
  if (is_own && load->is_reload ? serving == load->awaited : serving != NULL)
    return TRUE;

  if (serving == NULL && ferry_plugin_get_error (plugin) != NULL)
    g_propagate_error (error, g_error_copy (ferry_plugin_get_error (plugin)));
  else
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED, _ ("Plugin “%s” was not loaded: another load has taken over"), ferry_plugin_get_id (plugin));

  return FALSE;
}

gboolean
ferry_load_advance (FerryLoad *load,
                    GPtrArray *listed,
                    GPtrArray *starting,
                    GError **error)
{
  FerryPlugin *plugin = load->plugin;
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_SERVING);
  gboolean is_done = !load->is_reload && serving != NULL;
  GError *failure = NULL;
  Start *start;

  load->must_wait = FALSE;
  if (!is_done && load->awaited != NULL && !awaited_is_prepared (load) && !share_outcome (load, &is_done, error))
    return FALSE;

  if (!is_done && !check_no_cycle (starting, plugin, serving, error))
    return FALSE;

  start = is_done ? NULL : push (starting, NULL, plugin, load->is_reload ? g_atomic_rc_box_acquire (ferry_plugin_get_manifest (plugin)) : NULL, &failure);

  /* No reload loosens a plugin's isolation. */
  if (start != NULL && serving != NULL)
    start->isolation = MAX (start->isolation, ferry_instance_get_isolation (serving));

  while (start != NULL)
    if (load->must_wait)
      {
        start = release (starting, start);
      }
    else if (failure == NULL && start->ids[start->dependencies->len] != NULL)
      {
        start = add_dependency (listed, starting, start, &failure);
      }
    else
      {
        FerryInstance *instance = failure == NULL ? start_instance (load, start, &failure) : NULL;

        if (instance != NULL)
          g_ptr_array_add (load->started, instance);
        if (!load->must_wait)
          start = pop (starting, start, &failure);
      }

  if (failure != NULL)
    g_propagate_error (error, failure);
  else if (!load->must_wait)
    g_ptr_array_set_size (load->started, 0);

  return failure == NULL;
}

void
ferry_load_init (FerryLoad *load,
                 FerryPlugin *plugin,
                 gboolean is_reload)
{
  *load = (FerryLoad){ g_object_ref (plugin), is_reload, .started = ferry_instance_array_new () };
}

void
ferry_load_clear (FerryLoad *load)
{
  if (awaited_is_prepared (load))
    {
      g_autoptr (GError) error = NULL;

      ferry_instance_stop (load->awaited);
      ferry_instance_set_activate_prepared (ferry_plugin_get_instances (load->awaited_plugin), &error);
    }

  for (guint i = load->started->len; i > 0; i--)
    ferry_instance_stop (load->started->pdata[i - 1]);

  set_awaited (load, NULL, NULL);
  g_ptr_array_unref (load->started);
  g_object_unref (load->plugin);
}
