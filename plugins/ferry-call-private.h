/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-call.h"
#include "plugins/ferry-instance-private.h"
#include "runtime/sync/ferry-channel.h"

/* One call of a hook, and the future of its answer. It is work of @owner's scope. The hook
 * runs as @work in @scope, a child of that; once @work is done, @deferred may still be awaited. */
struct _FerryCall
{
  FerryFuture *future;
  FerryLock lock;
  FerryInstance *callee; /* (owned) whose hook it is */
  FerryInstance *owner;  /* (owned) the plugin that is called, or that calls the host */
  FerryHandle *scope;    /* (owned) */
  char *hook;
  FerrySuspect *suspect; /* the hook's */
  FerryHookMode mode;
  FerryHookFunc func;
  gpointer data;
  GVariant *args;    /* (owned) */
  FerryFuture *work; /* (owned) set before the call is queued or returned */
  FerryWaiter waiter;
  gboolean is_nested; /* it descends from a job */

  /* Under @lock */
  FerrySender *sender;   /* (owned) */
  FerryFuture *deferred; /* (owned) */

  /* Under ferry_plugins_lock */
  GList queue_link;
  GQueue *queue;      /* the one of @callee's that it is in, or NULL */
  FerryCall *awaited; /* (owned) the call for which its hook waits, or to which it has deferred */
  guint64 last_search;
  gboolean was_stuck;
};

/* Calls a hook of @plugin's, or one of the host's on its behalf. It sinks @args and
 * takes @sender. The last two may be NULL. */
FerryFuture *ferry_call_start (FerryPlugin *plugin,
                               gboolean to_host,
                               const char *hook,
                               GVariant *args,
                               FerrySender *sender);

/* NULL if the plugin has no such hook. */
FerryFuture *ferry_call_deactivate (FerryInstance *instance);

/* Each call of a blocking hook enters and then leaves. The queue submits its work. */
void ferry_call_queue_enter (FerryCall *call);
void ferry_call_queue_leave (FerryCall *call);
void ferry_call_queue_set_concurrency (FerryCallQueue *self, guint concurrency);

/* Cancels the calls that a new one would have to wait for. */
void ferry_call_queue_make_room (FerryCallQueue *self);

/* Notes that @caller waits for @call, or has deferred to it. Returns whether that wait could never end. */
gboolean ferry_call_note_wait (FerryCall *caller, FerryCall *call);
void ferry_call_end_wait (gpointer caller);
