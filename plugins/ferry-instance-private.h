/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-error.h"
#include "plugins/loader/ferry-module-private.h"
#include "runtime/ferry-runtime-private.h"

#define FERRY_DEACTIVATE_HOOK "deactivate"

/* Guards every instance, call queue and plugin of the process: unloading and the search for
 * deadlocks both cross from one plugin to another. No other lock is taken under it. */
extern FerryLock ferry_plugins_lock;

typedef struct _FerryInstance FerryInstance;

/* Whom the watchdog names for a scope's work at home. */
typedef struct
{
  FerryInstance *instance;
  GRefString *hook; /* NULL for work that no call started */
} FerrySuspect;

/* Times each run of work at home, and reports one that takes too long. */
void ferry_watchdog_run (FerryRunnable *runnable);

typedef struct
{
  GRefString *name;
  FerrySuspect suspect;
  GVariantType *args_type;
  FerryHookMode mode;
  FerryHookFunc func;
  gpointer data;
  GDestroyNotify data_free;
} FerryHook;

/* Lets calls of blocking hooks through in order, @concurrency at a time. */
typedef struct
{
  guint concurrency;
  GQueue running; /* (element-type FerryCall) */
  GQueue waiting;
  guint n_nested; /* of those that wait, how many descend from a job */
} FerryCallQueue;

typedef enum
{
  FERRY_INSTANCE_SERVING,
  FERRY_INSTANCE_DRAINING,     /* its dependents are unloading, and only they may call it */
  FERRY_INSTANCE_DEACTIVATING, /* its deactivate hook runs */
  FERRY_INSTANCE_CLOSING,      /* its scope is closing */
  FERRY_INSTANCE_CLOSED,       /* none of its code runs; it waits for dependents, if any are left */
  FERRY_INSTANCE_ENDED,        /* its hooks are freed */
} FerryInstanceState;

/* One run of a plugin, from activate until its hooks are freed. During a reload a plugin has
 * two. The host's own hooks are an instance too, on which all the others depend.
 *
 *  1. It is work at home in the scope around its own, so that scope ends it and waits for it.
 *     It has no function; its runnable frees the hooks.
 *  2. @state only grows. It passes DRAINING and CLOSED only with no dependents and not @activating,
 *     except that a closing outer scope moves it straight to CLOSING.
 *  3. Hooks are freed only on the way to ENDED, when no call can start. */
struct _FerryInstance
{
  FerryFuture *future;
  FerryRunnable runnable;
  FerryPlugin *plugin; /* (owned) until it ends; NULL for a host */
  FerryInstance *host; /* (owned) NULL for a host */
  FerryModule *module; /* NULL for a host */
  FerryHandle *scope;  /* (owned) */
  char *label;         /* for messages: "Plugin “id”" or "The host" */
  FerrySuspect suspect;
  FerryWaiter deactivated;
  FerryFuture *deactivation;
  FerryWaiter closed;

  /* Under ferry_plugins_lock */
  FerryInstanceState state;
  gboolean activating;
  GPtrArray *hooks; /* (element-type FerryHook) oldest first, replaced ones included */
  GHashTable *hooks_by_name;
  GPtrArray *dependencies; /* (element-type FerryInstance) (owned) the host among them */
  GPtrArray *dependents;   /* (element-type FerryInstance) */
  FerryCallQueue queue;
  guint n_calls_in;  /* unanswered calls of its hooks */
  guint n_calls_out; /* its unanswered calls of the host's */

  /* Of a host */
  GWeakRef object;
  GThread *thread;
  _Atomic gint64 deactivate_timeout_ms;
  _Atomic gint64 stall_threshold_ms;
};

FerryInstance *ferry_instance_new_for_host (FerryHandle *parent);

/* The instance is activating, and does not serve @plugin yet. @dependencies are instances. */
FerryInstance *ferry_instance_new_for_plugin (FerryInstance *host,
                                              FerryPlugin *plugin,
                                              FerryModule *module,
                                              GPtrArray *dependencies,
                                              gboolean is_reload);

/* Runs activate. On success @self serves the plugin, and the instance that did is stopped. */
gboolean ferry_instance_activate (FerryInstance *self, GError **error);

/* Begins to unload @self, after all that depend on it. */
void ferry_instance_stop (FerryInstance *self);

/* The same for every instance of @plugin, in one step. Returns them. */
GPtrArray *ferry_instance_stop_all (FerryPlugin *plugin);

/* Whether ending @self takes a turn of the home loop. With the lock held. */
gboolean ferry_instance_needs_home (FerryInstance *self);

/* Whether the caller is code that Ferry runs in the scope of @self. */
gboolean ferry_instance_is_current (FerryInstance *self);

/* Whether the caller is on the thread of @self's host. */
gboolean ferry_instance_is_at_home (FerryInstance *self);

/* A future, which cannot be cancelled, for the end of all @instances. It takes the array. */
FerryFuture *ferry_unload_new (GPtrArray *instances);

/* @self may be NULL, or have ended: the data is then freed. */
void ferry_instance_add_hook (FerryInstance *self,
                              const char *name,
                              const char *args_type,
                              FerryHookMode mode,
                              FerryHookFunc func,
                              gpointer data,
                              GDestroyNotify data_free);
void ferry_hook_free (FerryHook *self);

/* These are for callers, so they leave out the deactivate hook. With the lock held. */
FerryHook *ferry_instance_find_hook (FerryInstance *self, const char *name);
char **ferry_instance_list_hooks (FerryInstance *self);

static inline gboolean
ferry_hook_mode_is_at_home (FerryHookMode mode)
{
  return mode == FERRY_HOOK_MODE_MAIN || mode == FERRY_HOOK_MODE_LOCAL;
}

static inline FerryInstance *
ferry_instance_ref (FerryInstance *self)
{
  return self != NULL ? ferry_future_get_private (ferry_future_ref (self->future)) : NULL;
}

static inline void
ferry_instance_unref (FerryInstance *self)
{
  ferry_future_unref (self->future);
}

static inline GPtrArray *
ferry_instance_array_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_instance_unref);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryInstance, ferry_instance_unref)
