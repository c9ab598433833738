/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/instance/ferry-instance-private.h"
#include "plugins/loader/ferry-manifest-private.h"

/* @path is absolute: the manifest, or the shared object if it has none. It takes @manifest; without
 * one, the plugin is described by its file's name. */
FerryPlugin *ferry_plugin_new (FerryInstance *root, const char *path, FerryManifest *manifest);

/* Any thread may call these. The data root is NULL, or the interned name of the directory that holds its data folder. */
FerryInstance *ferry_plugin_get_root (FerryPlugin *self);
FerryInstanceSet *ferry_plugin_get_instances (FerryPlugin *self);
GError *ferry_plugin_new_not_loaded_error (FerryPlugin *self);
char *ferry_plugin_dup_id (FerryPlugin *self);
const char *ferry_plugin_get_data_root (FerryPlugin *self);
void ferry_plugin_set_data_root (FerryPlugin *self, const char *directory);

/* How far the host trusts the plugin. The host's thread only. */
typedef struct
{
  gboolean has_isolation; /* in place of the host's */
  FerryIsolation isolation;
  char **grant; /* (owned) (nullable) */
} FerryTrust;

FerryTrust *ferry_plugin_get_trust (FerryPlugin *self);

/* Where its own setting, or else the host's, would have it run. */
FerryIsolation ferry_plugin_choose_isolation (FerryPlugin *self);

/* The setter takes a reference. Reading the file again keeps the old manifest after a failure. */
FerryManifest *ferry_plugin_get_manifest (FerryPlugin *self);
void ferry_plugin_set_manifest (FerryPlugin *self, FerryManifest *manifest);
gboolean ferry_plugin_read_manifest (FerryPlugin *self, GError **error);
void ferry_plugin_set_error (FerryPlugin *self, const GError *error);

/* If "loaded" has changed, tells the host and then notifies. Extension sets then get what they lack of
 * the plugin's. From any thread: elsewhere than the host's, it happens on a later turn of the host's loop. */
void ferry_plugin_notify_loaded (FerryPlugin *self);

/* Whether an unload has begun of which the host has not yet been told. On the host's thread. */
gboolean ferry_plugin_has_untold_unload (FerryPlugin *self);

/* Gives @call, which it takes, a deadline unless @timeout_ms is FERRY_FOREVER. */
FerryFuture *ferry_plugin_limit_call (FerryPlugin *self, FerryFuture *call, gint64 timeout_ms);

/* Makes the client that the host gave it, if any, the default in the scope of a new load. */
void ferry_plugin_lend_http_client (FerryPlugin *self, FerryHandle *scope);
