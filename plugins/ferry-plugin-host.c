/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-host-private.h"

#include "plugins/ferry-call-private.h"

/**
 * FerryPluginHost:
 *
 * Finds, loads and unloads plugins, and offers them hooks of its own. It is a
 * `GListModel` of [class@Ferry.Plugin]: those on its search paths, and any other
 * for as long as it is loaded.
 *
 * A host belongs to the thread that made it, which must be the one that runs its
 * scope's home. Its list changes and its signals are emitted there. Methods that
 * any thread may call say so.
 *
 * Disposing of a host begins to unload its plugins.
 *
 * Since: 0.1
 */

#define DEFAULT_DEACTIVATE_TIMEOUT_MS 5000
#define DEFAULT_STALL_THRESHOLD_MS 100

enum
{
  PROP_HANDLE = 1,
  PROP_WATCH,
  PROP_CONCURRENCY,
  PROP_DEACTIVATE_TIMEOUT,
  PROP_STALL_THRESHOLD,
  N_PROPS
};

static GParamSpec *properties[N_PROPS];
static guint reloaded_signal;
static guint stalled_signal;

static void list_model_init (GListModelInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (FerryPluginHost, ferry_plugin_host, G_TYPE_OBJECT, G_IMPLEMENT_INTERFACE (G_TYPE_LIST_MODEL, list_model_init))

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

static void
list_model_init (GListModelInterface *iface)
{
  iface->get_item_type = get_item_type;
  iface->get_n_items = get_n_items;
  iface->get_item = get_item;
}

static void
update_watch (FerryPluginHost *self,
              FerryPlugin *plugin)
{
  if (!self->watch || !plugin->announced_loaded)
    g_clear_pointer (&plugin->watch, ferry_file_watch_free);
  else if (plugin->watch == NULL)
    plugin->watch = ferry_file_watch_new (self, plugin);
}

static void
set_watch (FerryPluginHost *self,
           gboolean watch)
{
  self->watch = watch;

  for (guint i = 0; i < self->plugins->len; i++)
    update_watch (self, self->plugins->pdata[i]);
}

void
ferry_plugin_host_update (FerryPluginHost *self,
                          FerryPlugin *plugin)
{
  gboolean belongs = plugin->discovered || plugin->announced_loaded;
  guint position;
  gboolean listed = g_ptr_array_find (self->plugins, plugin, &position);

  update_watch (self, plugin);

  if (belongs && !listed)
    {
      plugin->serial = self->n_listed++;
      g_ptr_array_add (self->plugins, g_object_ref (plugin));
      g_list_model_items_changed (G_LIST_MODEL (self), self->plugins->len - 1, 0, 1);
    }
  else if (listed && !belongs)
    {
      g_ptr_array_remove_index (self->plugins, position);
      g_list_model_items_changed (G_LIST_MODEL (self), position, 1, 0);
    }
}

void
ferry_plugin_host_file_changed (FerryPluginHost *self,
                                FerryPlugin *plugin)
{
  g_autoptr (GError) error = NULL;

  /* Another thread may have begun to unload it. */
  if (!ferry_plugin_get_loaded (plugin))
    return;

  ferry_plugin_host_reload (self, plugin, &error);
  g_signal_emit (self, reloaded_signal, 0, plugin, error);
}

void
ferry_plugin_host_report_stall (FerryPluginHost *self,
                                FerryPlugin *plugin,
                                const char *hook,
                                gint64 ms)
{
  if (g_signal_has_handler_pending (self, stalled_signal, 0, TRUE))
    g_signal_emit (self, stalled_signal, 0, plugin, hook, ms);
  else if (hook == NULL)
    g_message ("Plugin “%s” held the main loop for %" G_GINT64_FORMAT " ms", ferry_plugin_get_id (plugin), ms);
  else if (plugin != NULL)
    g_message ("Hook “%s” of plugin “%s” held the main loop for %" G_GINT64_FORMAT " ms", hook, ferry_plugin_get_id (plugin), ms);
  else
    g_message ("Hook “%s” of the host held the main loop for %" G_GINT64_FORMAT " ms", hook, ms);
}

static void
ferry_plugin_host_get_property (GObject *object,
                                guint prop_id,
                                GValue *value,
                                GParamSpec *pspec)
{
  FerryPluginHost *self = FERRY_PLUGIN_HOST (object);

  switch (prop_id)
    {
    case PROP_WATCH:
      g_value_set_boolean (value, self->watch);
      break;
    case PROP_CONCURRENCY:
      g_value_set_uint (value, self->instance->queue.concurrency);
      break;
    case PROP_DEACTIVATE_TIMEOUT:
      g_value_set_int64 (value, atomic_load (&self->instance->deactivate_timeout_ms));
      break;
    case PROP_STALL_THRESHOLD:
      g_value_set_int64 (value, atomic_load (&self->instance->stall_threshold_ms));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, prop_id, pspec);
    }
}

static void
start (FerryPluginHost *self,
       FerryHandle *handle)
{
  self->instance = ferry_instance_new_for_host (ferry_handle_resolve (handle));
  g_weak_ref_set (&self->instance->object, self);
  atomic_store (&self->instance->deactivate_timeout_ms, DEFAULT_DEACTIVATE_TIMEOUT_MS);
  atomic_store (&self->instance->stall_threshold_ms, DEFAULT_STALL_THRESHOLD_MS);
}

static void
ferry_plugin_host_set_property (GObject *object,
                                guint prop_id,
                                const GValue *value,
                                GParamSpec *pspec)
{
  FerryPluginHost *self = FERRY_PLUGIN_HOST (object);

  switch (prop_id)
    {
    case PROP_HANDLE:
      start (self, g_value_get_boxed (value));
      break;
    case PROP_WATCH:
      set_watch (self, g_value_get_boolean (value));
      break;
    case PROP_CONCURRENCY:
      ferry_call_queue_set_concurrency (&self->instance->queue, g_value_get_uint (value));
      break;
    case PROP_DEACTIVATE_TIMEOUT:
      atomic_store (&self->instance->deactivate_timeout_ms, g_value_get_int64 (value));
      break;
    case PROP_STALL_THRESHOLD:
      atomic_store (&self->instance->stall_threshold_ms, g_value_get_int64 (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, prop_id, pspec);
    }
}

static void
ferry_plugin_host_dispose (GObject *object)
{
  FerryPluginHost *self = FERRY_PLUGIN_HOST (object);

  set_watch (self, FALSE);
  if (ferry_process_check (NULL))
    ferry_instance_stop (self->instance);

  G_OBJECT_CLASS (ferry_plugin_host_parent_class)->dispose (object);
}

static void
ferry_plugin_host_finalize (GObject *object)
{
  FerryPluginHost *self = FERRY_PLUGIN_HOST (object);

  g_ptr_array_unref (self->plugins);
  g_ptr_array_unref (self->search_paths);
  g_ptr_array_unref (self->loading);
  ferry_instance_unref (self->instance);

  G_OBJECT_CLASS (ferry_plugin_host_parent_class)->finalize (object);
}

static void
ferry_plugin_host_class_init (FerryPluginHostClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  object_class->get_property = ferry_plugin_host_get_property;
  object_class->set_property = ferry_plugin_host_set_property;
  object_class->dispose = ferry_plugin_host_dispose;
  object_class->finalize = ferry_plugin_host_finalize;

  /**
   * FerryPluginHost:handle:
   *
   * The scope in which the plugins live, or `NULL` for the current one.
   *
   * Since: 0.1
   */
  properties[PROP_HANDLE] = g_param_spec_boxed ("handle", NULL, NULL, FERRY_TYPE_HANDLE,
                                                G_PARAM_WRITABLE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS);

  /**
   * FerryPluginHost:watch:
   *
   * Whether a loaded plugin is reloaded when its shared object changes. The
   * thread-default `GMainContext` of the host's thread must be running.
   *
   * Since: 0.1
   */
  properties[PROP_WATCH] = g_param_spec_boolean ("watch", NULL, NULL, FALSE, flags);

  /**
   * FerryPluginHost:concurrency:
   *
   * How many of the host's own blocking hooks may run at once.
   *
   * Since: 0.1
   */
  properties[PROP_CONCURRENCY] = g_param_spec_uint ("concurrency", NULL, NULL, 1, G_MAXUINT, 1, flags);

  /**
   * FerryPluginHost:deactivate-timeout-ms:
   *
   * The milliseconds that a plugin's `deactivate` hook gets before it is cancelled.
   *
   * Since: 0.1
   */
  properties[PROP_DEACTIVATE_TIMEOUT] = g_param_spec_int64 ("deactivate-timeout-ms", NULL, NULL, 0, FERRY_FOREVER,
                                                            DEFAULT_DEACTIVATE_TIMEOUT_MS, flags);

  /**
   * FerryPluginHost:stall-threshold-ms:
   *
   * The milliseconds for which a hook may hold the main loop before
   * [signal@Ferry.PluginHost::stalled] names it. `FERRY_FOREVER` turns that off.
   *
   * Since: 0.1
   */
  properties[PROP_STALL_THRESHOLD] = g_param_spec_int64 ("stall-threshold-ms", NULL, NULL, 0, FERRY_FOREVER,
                                                         DEFAULT_STALL_THRESHOLD_MS, flags);

  g_object_class_install_properties (object_class, N_PROPS, properties);

  /**
   * FerryPluginHost::reloaded:
   * @self: the host
   * @plugin: the plugin whose file changed
   * @error: (nullable): why the old code goes on serving, or `NULL` if the new code does
   *
   * Emitted after each reload that [property@Ferry.PluginHost:watch] has tried.
   *
   * Since: 0.1
   */
  reloaded_signal = g_signal_new ("reloaded", FERRY_TYPE_PLUGIN_HOST, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                  G_TYPE_NONE, 2, FERRY_TYPE_PLUGIN, G_TYPE_ERROR);

  /**
   * FerryPluginHost::stalled:
   * @self: the host
   * @plugin: (nullable): whose hook it was, or `NULL` for the host's own
   * @hook: (nullable): the hook's name, or `NULL` for work of the plugin's that belongs to no call
   * @ms: for how long it held the loop
   *
   * Emitted when a hook gives the main loop back after holding it for
   * [property@Ferry.PluginHost:stall-threshold-ms] or longer. With no handler, a message is logged.
   * Deliveries and local tasks count as part of the hook in whose call's scope they run.
   *
   * Since: 0.1
   */
  stalled_signal = g_signal_new ("stalled", FERRY_TYPE_PLUGIN_HOST, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                 G_TYPE_NONE, 3, FERRY_TYPE_PLUGIN, G_TYPE_STRING, G_TYPE_INT64);
}

static void
ferry_plugin_host_init (FerryPluginHost *self)
{
  self->plugins = g_ptr_array_new_with_free_func (g_object_unref);
  self->search_paths = g_ptr_array_new_with_free_func (g_free);
  self->loading = g_ptr_array_new ();
}

/**
 * ferry_plugin_host_new:
 * @handle: (nullable): the scope in which the plugins live, or `NULL` for the current one
 *
 * Makes a host with no plugins. It starts no thread. Call it on the thread that runs
 * the scope's home, where hooks of the main and local modes will run.
 *
 * If the scope closes, the plugins end with it and their `deactivate` hooks do not run.
 *
 * Returns: (transfer full): the host
 * Since: 0.1
 */
FerryPluginHost *
ferry_plugin_host_new (FerryHandle *handle)
{
  return g_object_new (FERRY_TYPE_PLUGIN_HOST, "handle", handle, NULL);
}

/**
 * ferry_plugin_host_add_hook: (skip)
 * @self: a plugin host
 * @name: the hook's name
 * @args_type: (nullable): a `GVariant` type string, or `NULL` for any type
 * @mode: where the hook runs
 * @func: (scope notified) (closure data) (destroy data_free): the hook
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data once the host and all its plugins have ended
 *
 * Offers a hook to the plugins, which reach it with [method@Ferry.Plugin.call_host].
 * The rules are those of [method@Ferry.Plugin.add_hook]. A call runs in the scope of
 * the plugin that made it, so unloading that plugin cancels it.
 *
 * Any thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_host_add_hook (FerryPluginHost *self,
                            const char *name,
                            const char *args_type,
                            FerryHookMode mode,
                            FerryHookFunc func,
                            gpointer data,
                            GDestroyNotify data_free)
{
  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));

  ferry_instance_add_hook (self->instance, name, args_type, mode, func, data, data_free);
}
