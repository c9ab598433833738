/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-isolation.h"

typedef struct _FerryLoader FerryLoader;

/* A plugin's code, ready to run. A loader's own struct begins with it. */
typedef struct
{
  const FerryLoader *loader;
  FerryIsolation isolation;
  GSList *instances; /* those that run it; for instance/, and NULL at first */
} FerryModule;

/* One way of running plugins. Each load of a plugin opens, activates and closes a module once. */
struct _FerryLoader
{
  /* Gives the code that is in the file at @path now. If that is a module which is open already, its
   * instances share their static variables. The error does not name the file. On the host's thread. */
  FerryModule *(*open) (const char *path, GError **error);

  /* Adds the module's hooks to @plugin, as a FerryActivateFunc does. It is skipped if an unload comes first. */
  gboolean (*activate) (FerryModule *module, FerryPlugin *plugin, GError **error);

  /* The module's work has ended and its hooks' data is freed. On any thread. */
  void (*close) (FerryModule *module);

  /* The rest is for a loader whose code runs elsewhere, and is otherwise NULL. */

  /* Starts the code, in the scope of its instance, which is the current one. Activation comes once the future is done,
   * whatever its outcome. That takes a limited time, and needs no loop. Cancelling the future makes the activation fail. */
  FerryFuture *(*prepare) (FerryModule *module, FerryPlugin *plugin);

  /* The instance's scope has begun to close, perhaps with a grace period. On any thread. */
  void (*stop) (FerryModule *module);
};

/* Maps a shared object into the host's process. */
extern const FerryLoader ferry_native_loader;
