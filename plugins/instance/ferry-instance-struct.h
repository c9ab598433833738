/* SPDX-License-Identifier: MIT */

/* Shared by ferry-instance.c, which ends instances, ferry-instance-set.c, which starts and finds them,
 * and the two files that deal with their extensions. */

#pragma once

#include "plugins/instance/ferry-instance-private.h"

/* Guards every instance and set of the process, and each module's list of instances, since
 * an unload crosses from one plugin to another. No other lock is taken under it. */
extern FerryLock ferry_instances_lock;

typedef enum
{
  FERRY_INSTANCE_SERVING,
  FERRY_INSTANCE_DRAINING,     /* its dependents are unloading, and only they may call it */
  FERRY_INSTANCE_DEACTIVATING, /* its deactivate hook runs */
  FERRY_INSTANCE_CLOSING,      /* its scope is closing, or has closed while dependents are left */
  FERRY_INSTANCE_ENDED,
} FerryInstanceState;

typedef struct
{
  GType interface_type;
  GType type;
} FerryExtensionType;

/*  1. An instance is work at home in the scope around its own, so that scope ends it and waits for it.
 *  2. @state only grows. It passes DRAINING and CLOSING only with no dependents, no holds and not @activating,
 *     except that a closing outer scope moves it straight to CLOSING.
 *  3. It keeps its plugin, and so its @set, until it ends. */
struct _FerryInstance
{
  FerryFuture *future;
  FerryInstance *root;   /* (owned) unless it is the instance itself */
  FerryInstanceSet *set; /* NULL for a root */
  FerryModule *module;   /* NULL for a root */
  FerryHandle *scope;    /* (owned) */
  FerryEndpoint endpoint;
  char *id;
  FerryIsolation isolation;
  FerryFuture *preparation; /* (owned) (nullable) */
  FerryFuture *deactivation;
  FerryWaiter predecessor_ended;
  FerryWaiter deactivated;
  FerryWaiter closed;
  FerryRunnable end_at_home;
  FerryHostLink link; /* of a root */

  /* The host's thread only */
  gboolean is_wanted;
  gboolean is_in_activate;
  GArray *extensions;      /* (element-type FerryExtensionType) NULL if it has none */
  GError *extension_error; /* will fail the activation */

  /* Under the lock */
  guint n_holds;
  gboolean is_evicted;
  FerryRunnable eviction; /* has a function once it has been posted */
  FerryInstanceState state;
  gboolean activating;
  gboolean stops_module;   /* its loader is being told of the close */
  GPtrArray *dependencies; /* (element-type FerryInstance) (owned) the root among them */
  GPtrArray *dependents;   /* (element-type FerryInstance) oldest first */
};

struct _FerryInstanceSet
{
  FerryInstance *root;
  FerryPlugin *plugin; /* keeps the set and the root */
  const FerryInstanceSetFuncs *funcs;
  FerryInstance *prepared; /* (owned) (nullable) the host's thread only */

  /* Under the lock */
  GPtrArray *instances;   /* (element-type FerryInstance) oldest first */
  FerryInstance *serving; /* NULL if the plugin is not loaded */
  FerryHandle *scope;     /* (owned) of the last instance that served, or else a closed one */
};

/* The instance has yet to enter @parent. For a root, @set and @id are NULL. */
FerryInstance *ferry_instance_new (FerryHandle *parent, FerryInstanceSet *set, const char *id);

/* Ends @self without its deactivate hook. */
void ferry_instance_close (FerryInstance *self, FerryScopeState how);

/* Moves @self as far towards its end as it can go. Takes a reference. */
void ferry_instance_advance (FerryInstance *self);

/* If @self has been stopped and is held, has the host's thread remove its extensions. */
void ferry_instance_evict (FerryInstance *self);

/* These need the lock. The list has @instances and all that depend on them, dependents first. */
GPtrArray *ferry_instances_list_with_dependents (gpointer *instances, guint n_instances);
void ferry_instances_stop_and_unlock (gpointer *instances, guint n_instances);
