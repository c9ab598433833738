/* SPDX-License-Identifier: MIT */

/* This folder's files, lowest first. Their functions are for the host's thread, unless they say otherwise. */

#pragma once

#include "plugins/instance/ferry-plugin-private.h"

/* ferry-discovery.c. @listed has the host's plugins, and paths are absolute. */
FerryPlugin *ferry_find_plugin (GPtrArray *listed, const char *id);

/* A reference to the listed plugin whose manifest or shared object is at @path, or else to a new one. */
FerryPlugin *ferry_ref_plugin_at (GPtrArray *listed, FerryInstance *root, const char *path);

/* References to the plugins on @search_paths. */
GPtrArray *ferry_discover_plugins (GPtrArray *listed, FerryInstance *root, GPtrArray *search_paths);

/* ferry-start.c. Starts a new instance of @plugin, after its dependencies. After a failure, those
 * that were loaded for it are unloaded again. @starting is the host's, and is empty between loads. */
gboolean ferry_start_plugin (GPtrArray *listed, GPtrArray *starting, FerryPlugin *plugin, gboolean is_reload, GError **error);

/* ferry-file-monitor.c. Calls a function, in the thread-default context, when a plugin has been rebuilt. */
typedef struct _FerryFileMonitor FerryFileMonitor;

FerryFileMonitor *ferry_file_monitor_new (FerryPlugin *plugin, GFunc on_rebuilt, gpointer data);
void ferry_file_monitor_free (FerryFileMonitor *self); /* accepts NULL */

/* ferry-plugin-host.c */
gboolean ferry_plugin_host_start (FerryPluginHost *self, FerryPlugin *plugin, gboolean is_reload, GError **error);

/* For any thread. The list is a copy, with references. */
FerryInstance *ferry_plugin_host_get_root (FerryPluginHost *self);
GPtrArray *ferry_plugin_host_list_plugins (FerryPluginHost *self);

/* ferry-emit.c, for any thread. A future that is done when all of @parts are; it takes both arrays.
 * With no @outcomes it is an unload's, which yields no value and cannot be cancelled. */
FerryFuture *ferry_join_new (GPtrArray *parts, GPtrArray *outcomes);
