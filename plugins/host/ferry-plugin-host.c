/* SPDX-License-Identifier: MIT */

#include "plugins/host/ferry-plugin-host-struct.h"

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
#define DEFAULT_START_TIMEOUT_MS 10000
#define DEFAULT_CANCEL_GRACE_MS 2000
#define DEFAULT_MEMORY_LIMIT ((guint64) 1024 * 1024 * 1024)

enum
{
  PROP_HANDLE = 1,
  PROP_ENABLED_PLUGINS,
  PROP_WATCH,
  PROP_CONCURRENCY,
  PROP_DEACTIVATE_TIMEOUT,
  PROP_STALL_THRESHOLD,
  PROP_ISOLATION,
  PROP_START_TIMEOUT,
  PROP_CANCEL_GRACE,
  PROP_MEMORY_LIMIT,
  N_PROPS
};

static GParamSpec *properties[N_PROPS];
static guint reloaded_signal;
static guint stalled_signal;

G_DEFINE_FINAL_TYPE_WITH_CODE (FerryPluginHost, ferry_plugin_host, G_TYPE_OBJECT, G_IMPLEMENT_INTERFACE (G_TYPE_LIST_MODEL, ferry_plugin_host_list_model_init))

FerryInstance *
ferry_plugin_host_get_root (FerryPluginHost *self)
{
  return self->root;
}

gboolean
ferry_plugin_host_advance_load (FerryPluginHost *self,
                                FerryLoad *load,
                                GError **error)
{
  return ferry_enabled_advance_load (self->enabled, load, self->plugins, self->starting, error);
}

void
ferry_plugin_host_give_up (FerryPluginHost *self,
                           FerryPlugin *plugin)
{
  if (!ferry_plugin_get_loaded (plugin) && g_hash_table_contains (self->is_discovered, plugin) && ferry_enabled_give_up (self->enabled, plugin))
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_ENABLED_PLUGINS]);
}

static void
on_reloaded (FerryPlugin *plugin,
             const GError *error,
             gpointer data)
{
  g_autoptr (FerryPluginHost) self = g_weak_ref_get (&ferry_instance_get_link (ferry_plugin_get_root (plugin))->host);

  /* A later build or an unload has overtaken one that is cancelled. */
  if (self != NULL && !g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    g_signal_emit (self, reloaded_signal, 0, plugin, error);
}

static void
on_rebuilt (gpointer rebuilt,
            gpointer host)
{
  g_autoptr (FerryPluginHost) self = g_object_ref (host);
  g_autoptr (FerryPlugin) plugin = g_object_ref (rebuilt);

  /* Another thread may have begun to unload the plugin. */
  if (ferry_process_check (NULL) && ferry_plugin_get_loaded (plugin))
    ferry_plugin_host_start_async (self, plugin, TRUE, NULL, on_reloaded, NULL);
}

static void
on_loaded_changed (FerryPluginHost *self,
                   FerryPlugin *plugin,
                   gboolean loaded)
{
  if (loaded)
    g_hash_table_insert (self->loaded, plugin, self->watch ? ferry_file_monitor_new (plugin, on_rebuilt, self) : NULL);
  else
    g_hash_table_remove (self->loaded, plugin);

  if (g_hash_table_contains (self->is_discovered, plugin) && ferry_enabled_follow (self->enabled, plugin, loaded))
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_ENABLED_PLUGINS]);

  ferry_plugin_host_update_list (self, plugin);
}

static void
set_enabled (FerryPluginHost *self,
             const char *const *ids)
{
  if (ferry_enabled_set_ids (self->enabled, ids))
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_ENABLED_PLUGINS]);

  ferry_enabled_apply (self->enabled, self, self->discovered, TRUE);
}

static void
set_watch (FerryPluginHost *self,
           gboolean watch)
{
  GHashTableIter iter;
  gpointer plugin;

  g_hash_table_iter_init (&iter, self->loaded);
  while (watch != self->watch && g_hash_table_iter_next (&iter, &plugin, NULL))
    g_hash_table_iter_replace (&iter, watch ? ferry_file_monitor_new (plugin, on_rebuilt, self) : NULL);

  self->watch = watch;
}

static void
report_stall (FerryPluginHost *self,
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

/* The monitor of the root's scope, and so of every plugin's and call's. */
static void
run_timed (FerryRunnable *runnable)
{
  FerryAttribution *attribution = ferry_handle_get_monitor (runnable->scope).data;

  /* The run may end the work, and so let an unload finish. */
  g_autoptr (FerryInstance) instance = ferry_instance_ref (attribution->instance);
  g_autoptr (FerryPlugin) plugin = attribution->plugin != NULL ? g_object_ref (attribution->plugin) : NULL;
  g_autoptr (FerryPluginHost) host = NULL;
  FerryHostLink *link = ferry_instance_get_link (instance);
  gboolean on_main_loop = ferry_handle_get_home (runnable->scope) == ferry_handle_get_home (link->scope);
  gint64 start = g_get_monotonic_time ();
  gint64 ms;

  ferry_work_run (runnable);

  ms = (g_get_monotonic_time () - start) / G_TIME_SPAN_MILLISECOND;
  if (on_main_loop && ms >= link->stall_threshold_ms && (host = g_weak_ref_get (&link->host)) != NULL)
    report_stall (host, plugin, attribution->hook, ms);
}

static void
make_root (FerryPluginHost *self,
           FerryHandle *handle)
{
  FerryHostLink *link;

  self->root = ferry_instance_new_root (ferry_handle_resolve (handle));

  link = ferry_instance_get_link (self->root);
  g_weak_ref_init (&link->host, self);
  link->loaded_changed = on_loaded_changed;
  link->deactivate_timeout_ms = DEFAULT_DEACTIVATE_TIMEOUT_MS;
  link->stall_threshold_ms = DEFAULT_STALL_THRESHOLD_MS;
  link->start_timeout_ms = DEFAULT_START_TIMEOUT_MS;
  link->cancel_grace_ms = DEFAULT_CANCEL_GRACE_MS;
  link->memory_limit = DEFAULT_MEMORY_LIMIT;
  ferry_handle_set_monitor (link->scope, (FerryMonitor){ run_timed, &ferry_instance_get_endpoint (self->root)->attribution });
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
    case PROP_ENABLED_PLUGINS:
      g_value_set_boxed (value, ferry_enabled_get_ids (self->enabled));
      break;
    case PROP_WATCH:
      g_value_set_boolean (value, self->watch);
      break;
    case PROP_CONCURRENCY:
      g_value_set_uint (value, ferry_instance_get_endpoint (self->root)->queue.concurrency);
      break;
    case PROP_DEACTIVATE_TIMEOUT:
      g_value_set_int64 (value, ferry_instance_get_link (self->root)->deactivate_timeout_ms);
      break;
    case PROP_STALL_THRESHOLD:
      g_value_set_int64 (value, ferry_instance_get_link (self->root)->stall_threshold_ms);
      break;
    case PROP_ISOLATION:
      g_value_set_enum (value, ferry_instance_get_link (self->root)->isolation);
      break;
    case PROP_START_TIMEOUT:
      g_value_set_int64 (value, ferry_instance_get_link (self->root)->start_timeout_ms);
      break;
    case PROP_CANCEL_GRACE:
      g_value_set_int64 (value, ferry_instance_get_link (self->root)->cancel_grace_ms);
      break;
    case PROP_MEMORY_LIMIT:
      g_value_set_uint64 (value, ferry_instance_get_link (self->root)->memory_limit);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, prop_id, pspec);
    }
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
      make_root (self, g_value_get_boxed (value));
      break;
    case PROP_ENABLED_PLUGINS:
      set_enabled (self, g_value_get_boxed (value));
      break;
    case PROP_WATCH:
      set_watch (self, g_value_get_boolean (value));
      break;
    case PROP_CONCURRENCY:
      ferry_call_queue_set_concurrency (&ferry_instance_get_endpoint (self->root)->queue, g_value_get_uint (value));
      break;
    case PROP_DEACTIVATE_TIMEOUT:
      ferry_instance_get_link (self->root)->deactivate_timeout_ms = g_value_get_int64 (value);
      break;
    case PROP_STALL_THRESHOLD:
      ferry_instance_get_link (self->root)->stall_threshold_ms = g_value_get_int64 (value);
      break;
    case PROP_ISOLATION:
      ferry_instance_get_link (self->root)->isolation = g_value_get_enum (value);
      break;
    case PROP_START_TIMEOUT:
      ferry_instance_get_link (self->root)->start_timeout_ms = g_value_get_int64 (value);
      break;
    case PROP_CANCEL_GRACE:
      ferry_instance_get_link (self->root)->cancel_grace_ms = g_value_get_int64 (value);
      break;
    case PROP_MEMORY_LIMIT:
      ferry_instance_get_link (self->root)->memory_limit = g_value_get_uint64 (value);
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
    ferry_instance_stop (self->root);

  G_OBJECT_CLASS (ferry_plugin_host_parent_class)->dispose (object);
}

static void
ferry_plugin_host_finalize (GObject *object)
{
  FerryPluginHost *self = FERRY_PLUGIN_HOST (object);

  g_ptr_array_unref (self->plugins);
  g_array_unref (self->search_paths);
  ferry_enabled_free (self->enabled);
  g_ptr_array_unref (self->discovered);
  g_hash_table_unref (self->is_discovered);
  g_hash_table_unref (self->by_id);
  g_hash_table_unref (self->is_listed);
  g_hash_table_unref (self->loaded);
  g_ptr_array_unref (self->starting);
  ferry_instance_unref (self->root);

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
   * FerryPluginHost:enabled-plugins:
   *
   * The ids of the plugins on the search paths that are switched on, fit for `g_settings_bind()`.
   *
   * Setting it loads those and the built-in ones, and unloads each other that they do not depend
   * on. It does not wait for a plugin that has a process of its own. From then on, a rescan loads them too. Loading a plugin in any other way adds its id, and
   * unloading it removes that. A failed load, a missing plugin and the host's end change nothing.
   *
   * Since: 0.2
   */
  properties[PROP_ENABLED_PLUGINS] = g_param_spec_boxed ("enabled-plugins", NULL, NULL, G_TYPE_STRV, flags | G_PARAM_EXPLICIT_NOTIFY);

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

  /**
   * FerryPluginHost:isolation:
   *
   * Where the plugins that are loaded from now on run, unless they have a setting of their own.
   *
   * Since: 0.2
   */
  properties[PROP_ISOLATION] = g_param_spec_enum ("isolation", NULL, NULL, FERRY_TYPE_ISOLATION, FERRY_ISOLATION_NONE, flags);

  /**
   * FerryPluginHost:start-timeout-ms:
   *
   * The milliseconds in which a plugin's process must have activated it, or be killed.
   *
   * Since: 0.2
   */
  properties[PROP_START_TIMEOUT] = g_param_spec_int64 ("start-timeout-ms", NULL, NULL, 0, FERRY_FOREVER, DEFAULT_START_TIMEOUT_MS, flags);

  /**
   * FerryPluginHost:cancel-grace-ms:
   *
   * The milliseconds in which a plugin's process must give up a cancelled call, or end after an unload, or be killed.
   *
   * Since: 0.2
   */
  properties[PROP_CANCEL_GRACE] = g_param_spec_int64 ("cancel-grace-ms", NULL, NULL, 0, FERRY_FOREVER, DEFAULT_CANCEL_GRACE_MS, flags);

  /**
   * FerryPluginHost:memory-limit:
   *
   * The bytes of resident memory past which a plugin's process is killed.
   *
   * Since: 0.2
   */
  properties[PROP_MEMORY_LIMIT] = g_param_spec_uint64 ("memory-limit", NULL, NULL, 1, G_MAXUINT64, DEFAULT_MEMORY_LIMIT, flags);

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
  self->search_paths = g_array_new (FALSE, FALSE, sizeof (FerrySearchPath));
  self->enabled = ferry_enabled_new ();
  self->discovered = g_ptr_array_new ();
  self->is_discovered = g_hash_table_new (NULL, NULL);
  self->by_id = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->is_listed = g_hash_table_new (NULL, NULL);
  self->loaded = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) ferry_file_monitor_free);
  self->starting = g_ptr_array_new ();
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
