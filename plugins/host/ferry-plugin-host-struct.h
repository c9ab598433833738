/* SPDX-License-Identifier: MIT */

/* What ferry-plugin-host.c shares with ferry-listing.c. */

#pragma once

#include "plugins/host/ferry-plugin-host-private.h"

struct _FerryPluginHost
{
  GObject parent_instance;

  FerryInstance *root; /* (owned) its hooks, and the scope around its plugins' */

  /* The host's thread only, though others may read @plugins under the lock */
  GPtrArray *plugins; /* (element-type FerryPlugin) (owned) the list model: those discovered or loaded */
  FerryLock plugins_lock;
  GArray *search_paths; /* (element-type FerrySearchPath) */
  FerryEnabled *enabled;
  GPtrArray *discovered;     /* (element-type FerryPlugin) (owned) */
  GHashTable *is_discovered; /* the same plugins, as a set */
  GHashTable *by_id;         /* the same again, by the ids that they had then */
  GHashTable *is_listed;     /* those of @plugins, as a set */
  GHashTable *loaded;        /* from a FerryPlugin to its FerryFileMonitor, if @watch is set */
  GPtrArray *starting;
  gboolean watch;
};

void ferry_plugin_host_list_model_init (GListModelInterface *iface);

/* Lists @plugin if it is discovered or loaded, and else takes it off the list. The caller has a reference to it. */
void ferry_plugin_host_update_list (FerryPluginHost *self, FerryPlugin *plugin);
