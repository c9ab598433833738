/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/call/ferry-call-private.h"
#include "plugins/ferry-plugin-host.h"
#include "plugins/loader/ferry-loader-private.h"

/* One run of a plugin, from activate until its hooks' data is freed. During a reload a plugin has two.
 * A host's own hooks are an instance too, the root, on which all the others depend. */
typedef struct _FerryInstance FerryInstance;

/* The instances of one plugin that have not ended. */
typedef struct _FerryInstanceSet FerryInstanceSet;

/* An extension set, as instances see it. The function is called on the host's thread, outside any task, and
 * maybe twice for one change. It must release its holds on an instance that is not serving. */
typedef struct
{
  GObject *object;
  void (*changed) (GObject *object, FerryInstance *instance, gboolean is_serving);
} FerryExtensionObserver;

/* What a host shares with its plugins, which may outlive it. It is a part of the root. */
typedef struct
{
  FerryHandle *scope; /* the root's, around those of the plugins */
  GThread *thread;    /* (owned) the one that made the root */

  /* The host fills in the rest. */
  GWeakRef host;
  void (*loaded_changed) (FerryPluginHost *host, FerryPlugin *plugin, gboolean loaded);
  _Atomic gint64 deactivate_timeout_ms;
  _Atomic gint64 stall_threshold_ms;
  FerryIsolation isolation;
  _Atomic gint64 start_timeout_ms;
  _Atomic gint64 cancel_grace_ms;
  _Atomic guint64 memory_limit;
  GData *isolations;                /* what plugins were given, by their ids, for the host's thread */
  GSList *extension_observers;      /* (element-type FerryExtensionObserver) the host's thread only */
  guint n_removals;                 /* of extensions, that the host's thread is in the middle of */
  gboolean refuses_extensions;      /* a plugin that adds one fails to load */
  guint languages;                  /* the flags of those that are enabled */
  const FerryLoader *script_loader; /* in an interpreter's process, where a script runs in place */
} FerryHostLink;

FerryInstance *ferry_instance_new_root (FerryHandle *parent);
FerryInstance *ferry_instance_ref (FerryInstance *self); /* NULL for NULL */
void ferry_instance_unref (FerryInstance *self);

FerryHostLink *ferry_instance_get_link (FerryInstance *self);
FerryEndpoint *ferry_instance_get_endpoint (FerryInstance *self); /* NULL for NULL */
FerryPlugin *ferry_instance_find_dependency (FerryInstance *self, const char *id);
gboolean ferry_instance_has_ended (FerryInstance *self);
gboolean ferry_instance_is_stopped (FerryInstance *self);
FerryIsolation ferry_instance_get_isolation (FerryInstance *self);
FerryFuture *ferry_instance_get_preparation (FerryInstance *self);

/* Whether neither an unload of @self nor the closing of its scope has begun. */
gboolean ferry_instance_is_serving (FerryInstance *self);

/* Whether it is to serve for its own sake, and not only as a dependency. On the host's thread. */
gboolean ferry_instance_is_wanted (FerryInstance *self);
void ferry_instance_mark_wanted (FerryInstance *self);

/* References to @self and to all that depend on it, dependents first. */
GPtrArray *ferry_instance_list_with_dependents (FerryInstance *self);

/* Extensions, on the host's thread. The type is 0 if there is none, or if the activate function has yet to return. */
GType ferry_instance_find_extension (FerryInstance *self, GType interface_type);
gboolean ferry_instance_has_extensions (FerryInstance *self);
void ferry_instance_offer_extensions (FerryInstance *self);

/* A hold is a reference that also keeps @self from being deactivated. It fails once an unload has begun. */
gboolean ferry_instance_hold (FerryInstance *self);
void ferry_instance_release (FerryInstance *self);

/* Whether the caller is code that Ferry runs in the scope of @self. */
gboolean ferry_instance_is_current (FerryInstance *self);

/* Begins to unload @self, after all that depend on it. Returns the future of its end, borrowed. */
FerryFuture *ferry_instance_stop (FerryInstance *self);

typedef struct
{
  /* The plugin has stopped taking calls. On any thread. */
  void (*withdrawn) (FerryPlugin *plugin);

  /* An activation that was put off has failed. On the host's thread. */
  void (*failed) (FerryPlugin *plugin, const GError *error);

  /* One has succeeded. On the host's thread. */
  void (*activated) (FerryPlugin *plugin);
} FerryInstanceSetFuncs;

FerryInstanceSet *ferry_instance_set_new (FerryInstance *root, FerryPlugin *plugin, const FerryInstanceSetFuncs *funcs);
void ferry_instance_set_free (FerryInstanceSet *self);

/* Activates @module, which it takes. On success the new instance serves, and the one that did is stopped.
 * If an instance that is ending has the same module, the activation is put off until its end. @error is not NULL. */
FerryInstance *ferry_instance_set_start (FerryInstanceSet *self,
                                         const char *id,
                                         FerryModule *module,
                                         GPtrArray *dependencies,
                                         gboolean is_reload,
                                         GError **error);

/* The same in two steps, for a loader that prepares. In between the set has one prepared instance, which takes
 * no calls but can be stopped; preparing another stops it. The second step also fails one whose preparation is cancelled or not done. */
FerryInstance *ferry_instance_set_prepare (FerryInstanceSet *self, const char *id, FerryModule *module, GPtrArray *dependencies, gboolean is_reload);
FerryInstance *ferry_instance_set_get_prepared (FerryInstanceSet *self);
FerryInstance *ferry_instance_set_activate_prepared (FerryInstanceSet *self, GError **error);

/* Stops every instance, in one step. Returns their futures. */
GPtrArray *ferry_instance_set_stop (FerryInstanceSet *self);

/* Around a reload, old and new code share one FerryPlugin, and each must reach its own instance. */
typedef enum
{
  FERRY_INSTANCE_ROLE_SERVING, /* where new calls go */
  FERRY_INSTANCE_ROLE_OWN,     /* the calling code's; for other code the serving one, or else the newest */
  FERRY_INSTANCE_ROLE_CALLER,  /* the same, unless its scope is closing */
  FERRY_INSTANCE_ROLE_CALLEE,  /* the one that takes the calling code's calls */
} FerryInstanceRole;

/* A new reference, or NULL. */
FerryInstance *ferry_instance_set_find (FerryInstanceSet *self, FerryInstanceRole role);

/* The calling code's scope, or else that of the last instance that served, or else a closed one. */
FerryHandle *ferry_instance_set_get_scope (FerryInstanceSet *self);

/* Whether @instance is in @self, or depends on one that is. */
gboolean ferry_instance_set_is_needed_by (FerryInstanceSet *self, FerryInstance *instance);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryInstance, ferry_instance_unref)

static inline GPtrArray *
ferry_instance_array_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_instance_unref);
}
