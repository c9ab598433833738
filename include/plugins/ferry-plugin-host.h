/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_PLUGIN_HOST (ferry_plugin_host_get_type ())

/* A GListModel of FerryPlugin.
 *
 * Properties: "enabled-plugins" (GStrv), "watch" (gboolean), "concurrency" (guint), and "deactivate-timeout-ms"
 * and "stall-threshold-ms" (gint64 milliseconds).
 * Signals: "reloaded" (plugin, error) and "stalled" (plugin, hook, gint64 milliseconds). */
FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryPluginHost, ferry_plugin_host, FERRY, PLUGIN_HOST, GObject)

FERRY_AVAILABLE_IN_ALL
FerryPluginHost *ferry_plugin_host_new             (FerryHandle *handle);
FERRY_AVAILABLE_IN_ALL
void             ferry_plugin_host_add_hook        (FerryPluginHost *self,
                                                    const char      *name,
                                                    const char      *args_type,
                                                    FerryHookMode    mode,
                                                    FerryHookFunc    func,
                                                    gpointer         data,
                                                    GDestroyNotify   data_free);
FERRY_AVAILABLE_IN_0_2
void             ferry_plugin_host_add_typed_hook  (FerryPluginHost *self,
                                                    const char      *name,
                                                    const char      *args_type,
                                                    const char      *answer_type,
                                                    FerryHookMode    mode,
                                                    FerryHookFunc    func,
                                                    gpointer         data,
                                                    GDestroyNotify   data_free);
FERRY_AVAILABLE_IN_0_2
void             ferry_plugin_host_expect_hook     (FerryPluginHost *self,
                                                    const char      *name,
                                                    const char      *args_type,
                                                    const char      *answer_type,
                                                    const char      *partial_type);

/* Lists the directory's plugins at once, and loads none of them. */
FERRY_AVAILABLE_IN_ALL
void             ferry_plugin_host_add_search_path (FerryPluginHost *self,
                                                    const char      *directory);
FERRY_AVAILABLE_IN_0_2
void             ferry_plugin_host_add_search_path_full (FerryPluginHost *self,
                                                         const char      *directory,
                                                         const char      *data_directory);
FERRY_AVAILABLE_IN_ALL
void             ferry_plugin_host_rescan          (FerryPluginHost *self);
FERRY_AVAILABLE_IN_ALL
FerryPlugin     *ferry_plugin_host_find_plugin     (FerryPluginHost *self,
                                                    const char      *id);

FERRY_AVAILABLE_IN_0_2
FerryPlugin     *ferry_plugin_host_open            (FerryPluginHost  *self,
                                                    const char       *path,
                                                    GError          **error);
FERRY_AVAILABLE_IN_ALL
FerryPlugin     *ferry_plugin_host_load            (FerryPluginHost  *self,
                                                    const char       *path,
                                                    GError          **error);
FERRY_AVAILABLE_IN_ALL
gboolean         ferry_plugin_host_load_plugin     (FerryPluginHost  *self,
                                                    FerryPlugin      *plugin,
                                                    GError          **error);
FERRY_AVAILABLE_IN_ALL
gboolean         ferry_plugin_host_reload          (FerryPluginHost  *self,
                                                    FerryPlugin      *plugin,
                                                    GError          **error);

/* These never wait for a plugin's process. */
FERRY_AVAILABLE_IN_0_2
void             ferry_plugin_host_load_plugin_async  (FerryPluginHost     *self,
                                                       FerryPlugin         *plugin,
                                                       GCancellable        *cancellable,
                                                       GAsyncReadyCallback  callback,
                                                       gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_plugin_host_load_plugin_finish (FerryPluginHost  *self,
                                                       GAsyncResult     *result,
                                                       GError          **error);
FERRY_AVAILABLE_IN_0_2
void             ferry_plugin_host_reload_async       (FerryPluginHost     *self,
                                                       FerryPlugin         *plugin,
                                                       GCancellable        *cancellable,
                                                       GAsyncReadyCallback  callback,
                                                       gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
gboolean         ferry_plugin_host_reload_finish      (FerryPluginHost  *self,
                                                       GAsyncResult     *result,
                                                       GError          **error);

FERRY_AVAILABLE_IN_ALL
FerryFuture     *ferry_plugin_host_unload          (FerryPluginHost *self,
                                                    FerryPlugin     *plugin) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
void             ferry_plugin_host_unload_async    (FerryPluginHost     *self,
                                                    FerryPlugin         *plugin,
                                                    GCancellable        *cancellable,
                                                    GAsyncReadyCallback  callback,
                                                    gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
gboolean         ferry_plugin_host_unload_finish   (FerryPluginHost  *self,
                                                    GAsyncResult     *result,
                                                    GError          **error);

/* Unloads every plugin and blocks until they have gone. It is allowed on the main loop. */
FERRY_AVAILABLE_IN_ALL
gboolean         ferry_plugin_host_shutdown        (FerryPluginHost  *self,
                                                    gint64            timeout_ms,
                                                    GError          **error);

/* Calls every loaded plugin that has the hook, and yields a GPtrArray of FerryHookOutcome. */
FERRY_AVAILABLE_IN_ALL
FerryFuture     *ferry_plugin_host_emit            (FerryPluginHost *self,
                                                    const char      *hook,
                                                    GVariant        *args,
                                                    gint64           timeout_ms) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
void             ferry_plugin_host_emit_async      (FerryPluginHost     *self,
                                                    const char          *hook,
                                                    GVariant            *args,
                                                    gint64               timeout_ms,
                                                    GCancellable        *cancellable,
                                                    GAsyncReadyCallback  callback,
                                                    gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
GPtrArray       *ferry_plugin_host_emit_finish     (FerryPluginHost  *self,
                                                    GAsyncResult     *result,
                                                    GError          **error);

G_END_DECLS
