/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-future-struct.h"
#include "runtime/core/ferry-handle-struct.h"
#include "runtime/core/ferry-work-private.h"

typedef enum
{
  FERRY_POOL_BLOCKING,
  FERRY_POOL_COMPUTE,
  FERRY_POOL_CHORE, /* Ferry's own blocking work, which never queues behind a user's job */
  FERRY_N_POOLS,
} FerryPoolKind;

/* The jobs from which a piece of work descends. A job counts itself once it runs. A full pool takes it
 * that a thread may be waiting for any later generation of its job's family. */
typedef struct
{
  guint64 outermost; /* its id, or 0 */
  guint64 count;
} FerryAncestors;

/* What each switch writes is in the middle, so that it shares no cache line with work on another worker. */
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
  FerryHome *home;                      /* (owned) the scope's, or else the spawner's */
  _Atomic (GCancellable *) cancellable; /* (owned) made on demand */
  FerryFuture *borrower;                /* (unowned) the job to which it has lent its function; under the future's lock */
  FerryAncestors ancestors;
  GBytes *label; /* (owned) (nullable) */
};

/* Tasks and jobs embed a FerryWork, and give this as their class's size. */
#define FERRY_WORK_EXTRA(Type) (sizeof (Type) - sizeof (FerryWork))

/* What work waits in while only its loop is to come: it has yielded, or has yet to be called at home. */
extern const FerryWaitSite ferry_wait_for_loop;

/* Calls the function and then data_free, in @frame, and keeps the outcome for ferry_work_finish(). */
void ferry_work_call (FerryWork *self, FerryFrame *frame);
void ferry_work_finish (FerryWork *self);

/* Ends claimed work whose function will not run. Takes @error. */
void ferry_work_reject (FerryWork *self, GError *error);

/* Work that waits in a queue is claimed either by its canceller or by whoever takes it out. A canceller
 * that wins ends the work and leaves a reference for the queue, which the loser drops. */
gboolean ferry_work_cancel_unstarted (FerryWork *self);
gboolean ferry_work_claim_queued (FerryWork *self);

/* Tells running work of its cancellation: cancels its GCancellable and its borrower, and wakes it. */
void ferry_work_interrupt (FerryWork *self);
void ferry_work_set_borrower (FerryWork *self, FerryFuture *job);

/* Keeps the scope from cancelling @self, which has yet to enter it; with an @other, only if that is so kept. */
void ferry_work_shield (FerryWork *self, FerryFuture *other);

static inline FerryHandle *
ferry_work_get_scope (FerryWork *self)
{
  return self->waker.runnable.scope;
}

static inline gboolean
ferry_work_is_at_home (FerryWork *self)
{
  return self->future.klass->at_home;
}

/* Whether a scope in @state lets @future enter, and lets it go on. */
static inline gboolean
ferry_scope_state_tolerates (FerryScopeState state,
                             FerryFuture *future)
{
  switch (state)
    {
    case FERRY_SCOPE_OPEN:
      return TRUE;
    case FERRY_SCOPE_CLOSING:
      return !future->klass->at_home;
    case FERRY_SCOPE_CANCELLED:
      return ferry_future_has_flag (future, FERRY_FUTURE_SHIELDED);
    default:
      return FALSE;
    }
}

/* A scope cancels its work one piece after another, but its state counts for all of them at once. */
static inline gboolean
ferry_work_is_cancelled (FerryWork *self)
{
  FerryScopeState state = atomic_load (&ferry_work_get_scope (self)->state);

  return ferry_future_has_flag (&self->future, FERRY_FUTURE_CANCELLED) ||
         (G_UNLIKELY (state != FERRY_SCOPE_OPEN) && !ferry_scope_state_tolerates (state, &self->future));
}

static inline void
ferry_work_note_waiting (FerryWork *self,
                         const FerryWaitSite *site,
                         FerryFuture *awaited)
{
  atomic_store_explicit (&self->waiting_in, site, memory_order_relaxed);
  atomic_store_explicit (&self->waiting_for, awaited != NULL ? awaited->id : 0, memory_order_relaxed);
}
