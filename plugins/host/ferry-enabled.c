/* SPDX-License-Identifier: MIT */

/* The ids of the plugins that the user has switched on. It is a wish, not a report: an id stays while
 * its plugin is missing or fails to load, so that one bad start does not lose the user's settings. */

#include "plugins/host/ferry-plugin-host-private.h"

/* A plugin's data while it is being started in another process: the GCancellable of that. */
#define STARTING "ferry-enabled-starting"

struct _FerryEnabled
{
  GPtrArray *ids; /* ends with NULL */
  gboolean has_been_set;
  guint n_applying; /* meanwhile, what loads and unloads is the list's effect and does not change it */
  guint generation; /* of the last to begin, which a signal handler may have done inside another */
};

FerryEnabled *
ferry_enabled_new (void)
{
  FerryEnabled *self = g_new0 (FerryEnabled, 1);

  self->ids = g_ptr_array_new_null_terminated (1, g_free, TRUE);

  return self;
}

void
ferry_enabled_free (FerryEnabled *self)
{
  g_ptr_array_unref (self->ids);
  g_free (self);
}

const char *const *
ferry_enabled_get_ids (FerryEnabled *self)
{
  return (const char *const *) self->ids->pdata;
}

gboolean
ferry_enabled_set_ids (FerryEnabled *self,
                       const char *const *ids)
{
  g_autoptr (GPtrArray) old = self->ids;

  self->has_been_set = TRUE;
  self->ids = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  for (; ids != NULL && *ids != NULL; ids++)
    if (!g_strv_contains (ferry_enabled_get_ids (self), *ids))
      g_ptr_array_add (self->ids, g_strdup (*ids));

  return !g_strv_equal ((const char *const *) old->pdata, ferry_enabled_get_ids (self));
}

gboolean
ferry_enabled_follow (FerryEnabled *self,
                      FerryPlugin *plugin,
                      gboolean loaded)
{
  const char *id = ferry_plugin_get_id (plugin);
  guint position = 0;
  gboolean is_enabled = g_ptr_array_find_with_equal_func (self->ids, id, g_str_equal, &position);

  if (is_enabled || (self->has_been_set && ferry_plugin_get_builtin (plugin)))
    ferry_plugin_keep_loaded (plugin);

  if (self->n_applying > 0 || ferry_plugin_get_builtin (plugin) || !ferry_instance_is_serving (ferry_plugin_get_root (plugin)) || is_enabled == loaded)
    return FALSE;

  if (loaded)
    g_ptr_array_add (self->ids, g_strdup (id));
  else
    g_ptr_array_remove_index (self->ids, position);

  return TRUE;
}

/* The built-in ones of @plugins, and then the enabled ones in their order. */
static GPtrArray *
list_wanted (FerryEnabled *self,
             GPtrArray *plugins,
             GHashTable *by_id)
{
  GPtrArray *wanted = g_ptr_array_new ();

  for (guint i = 0; i < plugins->len; i++)
    if (ferry_plugin_get_builtin (plugins->pdata[i]))
      g_ptr_array_add (wanted, plugins->pdata[i]);

  for (guint i = 0; i < self->ids->len; i++)
    if (g_hash_table_contains (by_id, self->ids->pdata[i]))
      g_ptr_array_add (wanted, g_hash_table_lookup (by_id, self->ids->pdata[i]));

  return wanted;
}

/* @wanted, and all that they depend on. */
static GHashTable *
find_needed (GPtrArray *wanted,
             GHashTable *by_id)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_copy (wanted, NULL, NULL);
  GHashTable *needed = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < pending->len; i++)
    if (pending->pdata[i] != NULL && g_hash_table_add (needed, pending->pdata[i]))
      for (const char *const *id = ferry_plugin_get_dependencies (pending->pdata[i]); *id != NULL; id++)
        g_ptr_array_add (pending, g_hash_table_lookup (by_id, *id));

  return needed;
}

/* A failure shows in the plugin's error. */
static void
on_started (FerryPlugin *plugin,
            const GError *error,
            gpointer data)
{
  g_autoptr (GCancellable) cancellable = data;

  g_object_replace_data (G_OBJECT (plugin), STARTING, cancellable, NULL, NULL, NULL);
}

static void
switch_on (FerryPluginHost *host,
           FerryPlugin *plugin)
{
  GCancellable *cancellable;

  ferry_plugin_keep_loaded (plugin);
  if (ferry_plugin_get_loaded (plugin) || g_object_get_data (G_OBJECT (plugin), STARTING) != NULL ||
      !ferry_instance_is_serving (ferry_plugin_get_root (plugin)))
    return;

  cancellable = g_cancellable_new ();
  g_object_set_data (G_OBJECT (plugin), STARTING, cancellable);
  ferry_plugin_host_start_async (host, plugin, FALSE, cancellable, on_started, cancellable);
}

static void
switch_off (FerryPlugin *plugin)
{
  g_cancellable_cancel (g_object_steal_data (G_OBJECT (plugin), STARTING));

  if (ferry_plugin_get_loaded (plugin))
    g_ptr_array_unref (ferry_instance_set_stop (ferry_plugin_get_instances (plugin)));
}

gboolean
ferry_enabled_give_up (FerryEnabled *self,
                       FerryPlugin *plugin)
{
  switch_off (plugin);

  return ferry_enabled_follow (self, plugin, FALSE);
}

gboolean
ferry_enabled_advance_load (FerryEnabled *self,
                            FerryLoad *load,
                            GPtrArray *listed,
                            GPtrArray *starting,
                            GError **error)
{
  gboolean is_own = g_object_get_data (G_OBJECT (load->plugin), STARTING) != NULL;
  gboolean ok;

  self->n_applying += is_own;
  ok = ferry_load_advance (load, listed, starting, error);
  self->n_applying -= is_own;

  return ok;
}

void
ferry_enabled_apply (FerryEnabled *self,
                     FerryPluginHost *host,
                     GPtrArray *discovered,
                     gboolean is_new_list)
{
  g_autoptr (GPtrArray) plugins = NULL;
  g_autoptr (GHashTable) by_id = NULL;
  g_autoptr (GPtrArray) wanted = NULL;
  g_autoptr (GHashTable) needed = NULL;
  guint generation;

  if (!self->has_been_set || !ferry_process_check (NULL))
    return;

  /* A rescan replaces the host's array, and never changes it. */
  plugins = g_ptr_array_ref (discovered);
  by_id = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = 0; i < plugins->len; i++)
    g_hash_table_insert (by_id, (gpointer) ferry_plugin_get_id (plugins->pdata[i]), plugins->pdata[i]);
  wanted = list_wanted (self, plugins, by_id);
  needed = find_needed (wanted, by_id);

  generation = is_new_list ? ++self->generation : self->generation;
  self->n_applying++;

  for (guint i = plugins->len; is_new_list && i > 0 && generation == self->generation; i--)
    if (!g_hash_table_contains (needed, plugins->pdata[i - 1]))
      switch_off (plugins->pdata[i - 1]);

  /* An unload that has begun is about to take its id from the list, unless that has just been set. */
  for (guint i = 0; i < wanted->len && generation == self->generation; i++)
    if (is_new_list || !ferry_plugin_has_untold_unload (wanted->pdata[i]))
      switch_on (host, wanted->pdata[i]);

  self->n_applying--;
}
