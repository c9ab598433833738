/* SPDX-License-Identifier: MIT */

/* This folder's files, lowest first. Their functions are for the host's thread, unless they say otherwise. */

#pragma once

#include "plugins/instance/ferry-plugin-private.h"

/* ferry-discovery.c. @listed has the host's plugins, and paths are absolute. */
FerryPlugin *ferry_find_plugin (GPtrArray *listed, const char *id);

/* A reference to the listed plugin whose manifest or shared object is at @path, or else to a new one. */
FerryPlugin *ferry_ref_plugin_at (GPtrArray *listed, FerryInstance *root, const char *path);

/* Both strings are interned. */
typedef struct
{
  const char *directory;
  const char *data_root; /* (nullable) */
} FerrySearchPath;

/* References to the plugins on @search_paths. */
GPtrArray *ferry_discover_plugins (GPtrArray *listed, FerryInstance *root, GArray *search_paths);

/* ferry-start.c. The start of a new instance of a plugin, after its dependencies. Clearing
 * one that has not succeeded unloads what was loaded for it. */
typedef struct
{
  FerryPlugin *plugin;
  gboolean is_reload;
  gboolean must_wait; /* for the preparation of @awaited, and then be advanced again */
  FerryInstance *awaited;
  FerryPlugin *awaited_plugin;
  GPtrArray *started;
} FerryLoad;

void ferry_load_init (FerryLoad *load, FerryPlugin *plugin, gboolean is_reload);
void ferry_load_clear (FerryLoad *load);

/* Goes as far as it can without waiting. @starting is the host's, and is empty between these calls. */
gboolean ferry_load_advance (FerryLoad *load, GPtrArray *listed, GPtrArray *starting, GError **error);

/* ferry-load-driver.c. The first blocks while a process starts. The second leaves the rest
 * to the host's loop, and calls @func once, which may be before it returns. */
typedef void (*FerryLoadedFunc) (FerryPlugin *plugin, const GError *error, gpointer data);

gboolean ferry_plugin_host_start (FerryPluginHost *self, FerryPlugin *plugin, gboolean is_reload, GError **error);
void ferry_plugin_host_start_async (FerryPluginHost *self,
                                    FerryPlugin *plugin,
                                    gboolean is_reload,
                                    GCancellable *cancellable,
                                    FerryLoadedFunc func,
                                    gpointer data);

/* If @plugin is loaded, it stays so when a load that has started it as a dependency fails. */
void ferry_plugin_keep_loaded (FerryPlugin *plugin);

/* ferry-file-monitor.c. Calls a function, in the thread-default context, when a plugin has been rebuilt. */
typedef struct _FerryFileMonitor FerryFileMonitor;

FerryFileMonitor *ferry_file_monitor_new (FerryPlugin *plugin, GFunc on_rebuilt, gpointer data);
void ferry_file_monitor_free (FerryFileMonitor *self); /* accepts NULL */

/* ferry-enabled.c. The functions that return a boolean say whether the ids have changed. */
typedef struct _FerryEnabled FerryEnabled;

FerryEnabled *ferry_enabled_new (void);
void ferry_enabled_free (FerryEnabled *self);
const char *const *ferry_enabled_get_ids (FerryEnabled *self);
gboolean ferry_enabled_set_ids (FerryEnabled *self, const char *const *ids);
gboolean ferry_enabled_follow (FerryEnabled *self, FerryPlugin *plugin, gboolean loaded);

/* For a plugin that is not loaded: ends the attempt to start it, if there is one, and drops its id. */
gboolean ferry_enabled_give_up (FerryEnabled *self, FerryPlugin *plugin);

/* As ferry_load_advance(). What a load does that the ids began, on whatever turn of the loop, does not change them. */
gboolean ferry_enabled_advance_load (FerryEnabled *self, FerryLoad *load, GPtrArray *listed, GPtrArray *starting, GError **error);

/* Once the ids have been set, loads each of @discovered that should be loaded and is not. A new list also unloads the others.
 * A handler may release @host, so the caller holds a reference, as GObject does while it sets a property. */
void ferry_enabled_apply (FerryEnabled *self, FerryPluginHost *host, GPtrArray *discovered, gboolean is_new_list);

/* ferry-construct-properties.c. Values for properties of @type. Objects are held weakly, as is @owner,
 * for which @on_disposed is called on the thread that disposes of one. */
typedef struct _FerryConstructProperties FerryConstructProperties;

FerryConstructProperties *ferry_construct_properties_new (GType type, gpointer owner, void (*on_disposed) (gpointer owner));
void ferry_construct_properties_free (FerryConstructProperties *self);
gboolean ferry_construct_properties_add (FerryConstructProperties *self, const char *name, const GValue *value, GError **error);
gboolean ferry_construct_properties_add_valist (FerryConstructProperties *self, const char *first_name, va_list args, GError **error);

/* References to those of the objects that are still there. */
GPtrArray *ferry_construct_properties_ref_objects (FerryConstructProperties *self);

/* An extension of @plugin's, in @scope. NULL if one of the objects is going. */
GObject *ferry_construct_properties_instantiate (FerryConstructProperties *self, GType type, FerryPlugin *plugin, FerryScope *scope);

/* ferry-listing.c, for any thread. A copy of the list, with references. */
GPtrArray *ferry_plugin_host_list_plugins (FerryPluginHost *self);

/* ferry-plugin-host.c. Any thread may get the root. */
FerryInstance *ferry_plugin_host_get_root (FerryPluginHost *self);
gboolean ferry_plugin_host_advance_load (FerryPluginHost *self, FerryLoad *load, GError **error);

/* Takes @plugin from the enabled ones if it is not loaded, since no notification will. */
void ferry_plugin_host_give_up (FerryPluginHost *self, FerryPlugin *plugin);

/* ferry-emit.c, for any thread. A future that is done when all of @parts are; it takes both arrays.
 * With no @outcomes it is an unload's, which yields no value and cannot be cancelled. */
FerryFuture *ferry_join_new (GPtrArray *parts, GPtrArray *outcomes);
