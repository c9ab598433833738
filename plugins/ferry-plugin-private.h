/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-instance-private.h"
#include "plugins/loader/ferry-manifest-private.h"

struct _FerryPlugin
{
  GObject parent_instance;

  FerryInstance *host;    /* (owned) */
  char *path;             /* absolute: the manifest, or the shared object if it has none */
  _Atomic guint64 serial; /* grows along the host's list; the highest until it is listed */

  /* The host's thread only */
  gboolean discovered;       /* it stays listed while it is not loaded */
  gboolean announced_loaded; /* what "loaded" last notified */
  GError *error;
  struct _FerryFileWatch *watch;

  /* Written under ferry_plugins_lock; only the host's thread writes @manifest */
  FerryManifest *manifest;
  FerryInstance *serving; /* where new calls go, or NULL */
  GPtrArray *instances;   /* (element-type FerryInstance) all that have not ended */
  FerryHandle *scope;     /* (owned) of the last instance that served, or else a closed one */
  guint queue_limit;
};

FerryPlugin *ferry_plugin_new (FerryInstance *host, const char *path);

/* Around a reload, old and new code share the object and each must reach its own instance.
 * Code outside the plugin's scopes gets the serving one, or else the newest. With the lock held. */
FerryInstance *ferry_plugin_find_own_instance (FerryPlugin *self);

/* The instance that takes the caller's calls, or NULL. With the lock held. */
FerryInstance *ferry_plugin_find_callee (FerryPlugin *self);

/* Takes @manifest. */
void ferry_plugin_set_manifest (FerryPlugin *self, FerryManifest *manifest);

/* Reads the manifest again. After a failure the old one stays. */
gboolean ferry_plugin_read_manifest (FerryPlugin *self, GError **error);
void ferry_plugin_set_error (FerryPlugin *self, const GError *error);

/* Notifies "loaded" if it has changed, and updates the host's list. From
 * any thread: elsewhere than the host's, it happens on a later turn of its loop. */
void ferry_plugin_announce (FerryPlugin *self);

/* Gives @call, which it takes, a deadline unless @timeout_ms is FERRY_FOREVER. */
FerryFuture *ferry_plugin_limit_call (FerryPlugin *self, FerryFuture *call, gint64 timeout_ms);
