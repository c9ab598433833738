/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/scope/ferry-handle-private.h"

typedef enum
{
  FERRY_POOL_BLOCKING,
  FERRY_POOL_COMPUTE,
  FERRY_N_POOLS,
} FerryPoolKind;

/* Ids of the jobs from which a piece of work descends, or 0. A full pool uses
 * them to tell which queued jobs its own threads may be waiting for. */
typedef struct
{
  guint64 outermost;
  guint64 nearest[FERRY_N_POOLS];
} FerryLineage;

/* Fills a zeroed lineage with that of work which the caller starts. */
void ferry_lineage_inherit (FerryLineage *self);

/* A future that runs a user's function: a task, a job or a callback at home. What each
 * switch writes is in the middle, so that it shares no cache line with a neighbour on another worker. */
struct _FerryWork
{
  FerryFuture future;
  FerryWaker waker;

  /* For dumps: the wait that it is parked in, or NULL, and the id of the future that it waits for */
  _Atomic (const FerryWaitSite *) waiting_in;
  _Atomic guint64 waiting_for;

  FerryFunc func;
  gpointer data;
  GDestroyNotify data_free;
  FerryHome *home;           /* (owned) the scope's, or else the spawner's */
  GCancellable *cancellable; /* (owned) made on demand, under the future's lock */
  FerryLineage lineage;
};

/* What work waits in while only its loop is to come: it has yielded, or has yet to be called at home. */
extern const FerryWaitSite ferry_wait_for_turn;

typedef struct
{
  FerryFutureClass future_class;

  /* Hands the work to whatever runs it. */
  void (*submit) (FerryWork *work);

  /* Runs it on a loop; NULL for a job. */
  void (*run) (FerryRunnable *runnable);
} FerryWorkClass;

extern const FerryWorkClass ferry_task_class;
extern const FerryWorkClass ferry_local_task_class;
extern const FerryWorkClass ferry_blocking_job_class;
extern const FerryWorkClass ferry_compute_job_class;

/* A plain function on the home loop, with no stack of its own: it cannot wait. */
extern const FerryWorkClass ferry_callback_class;

/* Spawning in two steps lets a caller queue work behind a limit of its own. Held work is in
 * its scope, descends from the caller and ends if cancelled, like any that has not started.
 * Call ferry_work_submit() exactly once on it, even if it has ended, and keep a reference until then. */
FerryFuture *ferry_work_new_held (const FerryWorkClass *klass,
                                  FerryHandle *handle,
                                  FerryFunc func,
                                  gpointer data,
                                  GDestroyNotify data_free,
                                  GDestroyNotify result_free);
void ferry_work_submit (FerryFuture *future);

FerryFuture *ferry_work_spawn (const FerryWorkClass *klass,
                               FerryHandle *handle,
                               FerryFunc func,
                               gpointer data,
                               GDestroyNotify data_free,
                               GDestroyNotify result_free);

/* The rest is for the kinds of work. @handle is not NULL. */
gpointer ferry_work_new (const FerryWorkClass *klass,
                         FerryHandle *handle,
                         FerryFunc func,
                         gpointer data,
                         GDestroyNotify data_free,
                         GDestroyNotify result_free);

/* Enters the scope, or is turned away, ends and returns FALSE. */
gboolean ferry_work_enter (FerryWork *self, FerryHandle *handle);

/* Calls the function and then data_free, in @frame, and stores the outcome in the future. */
void ferry_work_call (FerryWork *self, FerryFrame *frame);

/* Ends claimed work whose function will not run. Takes @error. */
void ferry_work_reject (FerryWork *self, GError *error);

/* Work that waits in a queue is claimed either by its canceller or by whoever takes it out. A canceller
 * that wins ends the work and leaves a reference for the queue, which the loser drops. */
gboolean ferry_work_cancel_unstarted (FerryWork *self);
gboolean ferry_work_claim_queued (FerryWork *self);

/* Work at home must end there even if it never starts. So its submitter and its canceller
 * both call this, and the first one posts it. */
void ferry_work_post_home (FerryWork *self);

/* Tells running work of its cancellation: wakes it and cancels its GCancellable. */
void ferry_work_interrupt (FerryWork *self);
GCancellable *ferry_work_get_cancellable (FerryWork *self);
void ferry_work_finalize (FerryFuture *future);
const char *ferry_work_find_deadlock (FerryFuture *future, const FerryWait *wait);

static inline gboolean
ferry_work_is_cancelled (FerryWork *self)
{
  return ferry_future_has_flag (&self->future, FERRY_FUTURE_CANCELLED) ||
         (self->future.klass->at_home && ferry_handle_get_state (self->future.scope) != FERRY_SCOPE_OPEN);
}
