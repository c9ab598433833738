/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-host.h"
#include "plugins/ferry-plugin-private.h"

/* All but @instance belongs to the host's thread. */
struct _FerryPluginHost
{
  GObject parent_instance;

  FerryInstance *instance; /* (owned) its hooks, and the scope around its plugins' */
  GPtrArray *plugins;      /* (element-type FerryPlugin) (owned) the list model */
  GPtrArray *search_paths;
  GPtrArray *loading; /* (element-type FerryPlugin) each waits for the next, its dependency */
  guint64 n_listed;   /* ever */
  gboolean watch;
};

/* Brings the list and the file watch in line with whether @plugin is loaded and discovered. */
void ferry_plugin_host_update (FerryPluginHost *self, FerryPlugin *plugin);

/* The listed plugin whose manifest or shared object is at the absolute @path, or NULL. */
FerryPlugin *ferry_plugin_host_find_path (FerryPluginHost *self, const char *path);

/* Reloads @plugin and emits "reloaded". */
void ferry_plugin_host_file_changed (FerryPluginHost *self, FerryPlugin *plugin);
void ferry_plugin_host_report_stall (FerryPluginHost *self, FerryPlugin *plugin, const char *hook, gint64 ms);

typedef struct _FerryFileWatch FerryFileWatch;

FerryFileWatch *ferry_file_watch_new (FerryPluginHost *host, FerryPlugin *plugin);
void ferry_file_watch_free (FerryFileWatch *self);
