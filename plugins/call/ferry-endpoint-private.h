/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/call/ferry-call-queue-private.h"
#include "plugins/call/ferry-hook-types-private.h"
#include "plugins/ferry-plugin.h"

#define FERRY_DEACTIVATE_HOOK "deactivate"

/* Whose code runs in a scope. It is the data of the scope's monitor, so the scopes inside inherit it. */
typedef struct
{
  gpointer instance;     /* owns the endpoint */
  FerryPlugin *plugin;   /* NULL for the host's code; valid until the endpoint's scope has closed */
  const char *plugin_id; /* NULL for the host's code */
  char *hook;            /* NULL for work that no call started */
} FerryAttribution;

static inline void
ferry_attribution_apply (FerryAttribution *self,
                         FerryHandle *scope)
{
  ferry_handle_set_monitor (scope, (FerryMonitor){ ferry_handle_get_monitor (scope).run, self });
}

/* A call of a hook that runs in another process. All but @hook last until the call's work ends. */
typedef struct
{
  FerryFuture *future;
  FerryHandle *scope;
  const char *hook;
  GVariant *args;
  FerrySender *sender; /* (nullable) */
} FerryForwardedCall;

/* Makes the call's work with ferry_work_new(). That may end on the network thread, with a value that has no user's destroy notify. */
typedef FerryFuture *(*FerryForwardFunc) (const FerryForwardedCall *call, gpointer data);

/* It never changes, and lasts as long as its endpoint. */
typedef struct
{
  FerryAttribution attribution; /* has the hook's name */
  FerryHookTypes types;         /* (owned) none is NULL */
  FerryHookMode mode;
  FerryHookFunc func;       /* NULL for a placeholder: see ferry_endpoint_hold() */
  FerryForwardFunc forward; /* (nullable) used in place of @func */
  gpointer data;
  GDestroyNotify data_free;
} FerryHook;

/* One end of hook calls: a running plugin, or the host. It has hooks, a queue for the
 * blocking ones, and a scope in which its calls run. Any thread may use it. */
typedef struct _FerryEndpoint FerryEndpoint;

struct _FerryEndpoint
{
  FerryHandle *scope;  /* (unowned) */
  FerryEndpoint *host; /* (unowned) NULL for the host's own */
  FerryAttribution attribution;
  FerryCallQueue queue;     /* for its blocking hooks */
  FerryCallQueue held;      /* for placeholders of the other modes */
  atomic_uint n_calls_in;   /* unanswered calls of its hooks */
  atomic_uint n_calls_out;  /* its unanswered calls of the host's */
  atomic_bool has_handlers; /* whose data may be an interpreter's: it is freed at home, outside any task */

  /* Set by a runner. The first takes every call, whatever its name; the second hears of each new hook, and with NULL of a new concurrency. */
  FerryHook *catch_all;
  void (*_Atomic changed) (const char *hook);

  /* For ferry-endpoint.c, under the lock */
  FerryLock lock;
  GPtrArray *hooks; /* (element-type FerryHook) oldest first, replaced ones included */
  GHashTable *hooks_by_name;
  GHashTable *expected; /* (nullable) from the name of a plugin's hook to FerryHookTypes; its strings are interned */
  gboolean closed;
};

void ferry_endpoint_init (FerryEndpoint *self, FerryEndpoint *host, FerryHandle *scope, FerryAttribution attribution);
void ferry_endpoint_clear (FerryEndpoint *self);

/* If @self is NULL or has been closed, this only frees the data. */
void ferry_endpoint_add_hook (FerryEndpoint *self,
                              const char *name,
                              FerryHookTypes types,
                              FerryHookMode mode,
                              FerryHookFunc func,
                              gpointer data,
                              GDestroyNotify data_free);

void ferry_endpoint_set_concurrency (FerryEndpoint *self, guint concurrency);

/* @name and @types are valid. */
void ferry_endpoint_add_forwarded (FerryEndpoint *self, const char *name, FerryHookTypes types, FerryHookMode mode, FerryForwardFunc forward, gpointer data);

/* Has the hook called @name take every call from now on. It is then not listed. */
void ferry_endpoint_catch_all (FerryEndpoint *self, const char *name);

/* For the host's endpoint: what the plugins' hooks of this name must fit. */
void ferry_endpoint_expect_hook (FerryEndpoint *self, const char *name, FerryHookTypes types);

/* The types that a call of @hook must keep to, which last as long as @self. Fails if it is not what the host expects. */
gboolean ferry_endpoint_get_types (FerryEndpoint *self, FerryHook *hook, FerryHookTypes *types, GError **error);
gboolean ferry_endpoint_check_hooks (FerryEndpoint *self, GError **error);

/* The first two are for callers, so they leave out a plugin's deactivate hook. */
FerryHook *ferry_endpoint_find_hook (FerryEndpoint *self, const char *name);
char **ferry_endpoint_list_hooks (FerryEndpoint *self);
FerryHook *ferry_endpoint_find_deactivate (FerryEndpoint *self);

/* Until it is released, @self has a placeholder for each hook of @model's, and holds the calls
 * of those. Each then goes to the hook that has taken its placeholder's name. */
void ferry_endpoint_hold (FerryEndpoint *self, FerryEndpoint *model);
void ferry_endpoint_release (FerryEndpoint *self);

/* Frees the hooks' data, the newest first, once the scope has closed. If a hook that runs
 * at home has data to free, this must run at home too. */
void ferry_endpoint_close (FerryEndpoint *self);
gboolean ferry_endpoint_closes_at_home (FerryEndpoint *self);

static inline gboolean
ferry_hook_runs_at_home (const FerryHook *self)
{
  return self->forward == NULL && (self->mode == FERRY_HOOK_MODE_MAIN || self->mode == FERRY_HOOK_MODE_LOCAL);
}
