/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-core-private.h"
#include "runtime/platform/ferry-poller-private.h"
#include "runtime/platform/ferry-signals-private.h"
#include "runtime/scope/ferry-scope.h"

/* What @handle means to the caller: itself, or the current one for NULL. No other private function takes NULL. */
static inline FerryHandle *
ferry_handle_resolve (FerryHandle *handle)
{
  return handle != NULL ? handle : ferry_handle_get_current ();
}

/* Kinds for ferry_work_new(). */
extern const FerryFutureClass ferry_task_class;
extern const FerryFutureClass ferry_local_task_class;
extern const FerryFutureClass ferry_blocking_job_class;
extern const FerryFutureClass ferry_chore_class; /* a job of Ferry's own, which never queues behind a user's */

/* Lets the job @future past the cap of a pool whose threads all wait, since one of them may be waiting for it.
 * It may be called before or after the job is submitted. */
void ferry_job_promote (FerryFuture *future);

/* A chore on behalf of @parent: in its scope, and shielded if it is. */
FerryFuture *ferry_spawn_chore (FerryFuture *parent, FerryFunc func, gpointer data, GDestroyNotify data_free, GDestroyNotify result_free);

/* ferry_block_in_place(), for a caller that is a task. */
gpointer ferry_job_lend (FerryFunc func, gpointer data, GDestroyNotify result_free, GError **error);

/* Blocks until @future is done or until @deadline. Meanwhile it runs the work that @scope
 * and its descendants have on the calling thread's loops, and nothing else. */
void ferry_handle_wind_up (FerryHandle *scope, FerryFuture *future, gint64 deadline);

/* ferry_scope_shutdown(), for any handle. */
gboolean ferry_handle_shutdown (FerryHandle *scope, gint64 grace_ms, gint64 timeout_ms, GError **error);

/* Makes an object, with @scope as the current one. ferry_handle_for_object() gives that scope for it, from
 * its instance_init on. The result is a full reference. */
GObject *ferry_object_new_in_scope (FerryScope *scope, GType type, guint n_properties, const char **names, const GValue *values);

/* What ferry_handle_for_object() gives, or NULL where that would make a scope. */
FerryHandle *ferry_object_find_scope (gpointer object);

/* The rest is of the whole runtime that @scope is in. */

/* Something that a runtime has one of, made on first use. */
typedef struct
{
  /* Runs under a lock of the runtime's, so it must not ask for another service. */
  gpointer (*start) (FerryHandle *root, GError **error);

  /* On any thread, once the root scope has closed and before the workers are told to stop. It must not wait. */
  void (*stop) (gpointer service);
} FerryServiceClass;

/* Borrowed: valid while the caller has work in any scope of the runtime. */
gpointer ferry_handle_get_service (FerryHandle *scope, const FerryServiceClass *klass, GError **error);

/* Starts a thread that may run users' code, and that a shutdown joins. Its signals start blocked. */
gboolean ferry_handle_start_thread (FerryHandle *scope, const char *name, GDestroyNotify func, gpointer data, GError **error);

/* Microseconds on the clock of the runtime's timers. */
gint64 ferry_handle_get_clock (FerryHandle *scope);

/* A loop with timers and descriptors. */
typedef struct _FerryWorker FerryWorker;

/* The worker that keeps a future's timer or descriptor: the network thread, or a current-thread runtime's own.
 * With @for_task, a calling task's worker keeps it: the task could not go on before that worker anyway. */
FerryWorker *ferry_handle_get_worker (FerryHandle *scope, gboolean for_task, GError **error);
FerryTimers *ferry_handle_get_timers (FerryHandle *scope, gboolean for_task, GError **error);

/* The network thread, which starts on first use. It has a real clock, and runs no user's code: see FerryCascade. */
FerryWorker *ferry_handle_get_network_worker (FerryHandle *scope, GError **error);

/* As ferry_loop_post(), for what starts @future. A thread that is likely to block on that may run it here and now,
 * with whatever else the network loop has ready. So the caller holds no lock. */
gboolean ferry_network_post (FerryWorker *self, FerryRunnable *runnable, FerryFuture *future);

/* On the network thread: no other thread will run its loop. For a descriptor that serves one thread only. */
void ferry_network_pin (FerryWorker *self);

/* These stay valid as long as any handle of the runtime. A worker runs all that was posted before it
 * stops; once a post to it has failed, any one thread may deregister its descriptors. */
FerryLoop *ferry_worker_get_loop (FerryWorker *self);
FerryPoller *ferry_worker_get_poller (FerryWorker *self);
FerryTimers *ferry_worker_get_timers (FerryWorker *self);
