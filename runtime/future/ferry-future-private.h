/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-error-private.h"
#include "runtime/future/ferry-future.h"
#include "runtime/wait/ferry-wait-private.h"

/* A kind of future. Its instances begin with a FerryFuture. Every function is
 * optional, and is called with no lock held and a reference kept. */
typedef struct
{
  const char *kind; /* a noun for messages: "task", "sleep" */
  gsize size;

  /* Asks the work to stop: at most once, from any thread. It can race with
   * ferry_future_finish(), and can run as soon as ferry_future_enter() has linked the future. */
  void (*cancel) (FerryFuture *future);

  /* Why @wait could never end, as a static sentence, or NULL. It can race with finishing too. */
  const char *(*find_deadlock) (FerryFuture *future, const FerryWait *wait);

  /* Frees the kind's own fields, on whichever thread drops the last reference. */
  void (*finalize) (FerryFuture *future);

  /* Its instances are FerryWork. */
  gboolean is_work;

  /* It is work that runs at home, so a closing scope cancels it with no grace. */
  gboolean at_home;

  /* It has no effect but its result, so releasing the last outside reference cancels it. */
  gboolean passive;
} FerryFutureClass;

typedef enum
{
  FERRY_FUTURE_DONE = 1 << 0,
  FERRY_FUTURE_CANCELLED = 1 << 1, /* asked to stop; the outcome may still be a value */
  FERRY_FUTURE_TAKEN = 1 << 2,
  FERRY_FUTURE_CLAIMED = 1 << 3,
  FERRY_FUTURE_SHIELDED = 1 << 4,  /* started under a shield: its scope does not cancel it */
  FERRY_FUTURE_ABANDONED = 1 << 5, /* passive, and cancelled by its release: nobody will see the outcome */
  FERRY_FUTURE_MOVED_ON = 1 << 6,  /* its work has left a wait for one of several futures, and the rest run on */
} FerryFutureFlags;

/* A future is born with two references: the caller's, and the work's, which
 * ferry_future_finish() drops.
 *
 *  1. Flags change by atomic read-modify-write, and only SHIELDED and MOVED_ON are ever cleared.
 *  2. The outcome is stored before DONE (release) and read after it (acquire) by
 *     its one taker.
 *  3. DONE is set under @lock, so a waiter either sees it or is notified.
 *  4. The one who sets CANCELLED, if DONE is not yet set, calls the cancel function.
 *  5. Where cancellation and the work both could finish it, the one who sets CLAIMED does.
 *  6. References are dropped with release and acquire order. Whoever reads a count of 1, with
 *     acquire order, has no rival and may take the outcome without setting TAKEN.
 *
 * Flags are sequentially consistent. tests/models/future.pml checks these rules. */
struct _FerryFuture
{
  const FerryFutureClass *klass;
  atomic_uint refs;
  atomic_uint flags;
  FerryLock lock;    /* a kind may use it for its own fields */
  guint32 born;      /* coarse time */
  FerryList waiters; /* under @lock */
  gpointer value;
  GError *error;
  GDestroyNotify result_free; /* a wrapper may change it until it finishes */
  FerryHandle *scope;         /* (owned) (nullable) fixed by ferry_future_enter() */
  FerryLink scope_link;       /* under the scope's lock */
  guint64 id;
  char *name; /* under @lock */
};

/* The kind's fields are zeroed. */
gpointer ferry_future_new (const FerryFutureClass *klass, GDestroyNotify result_free);
FerryFuture *ferry_future_new_resolved (gpointer value, GDestroyNotify result_free);
FerryFuture *ferry_future_new_rejected (GError *error);

/* Makes @self work of @handle's scope (NULL for the current one), which then cancels it
 * and waits for it. A scope that turns it away sets @error; the caller must still finish it. */
gboolean ferry_future_enter (FerryFuture *self, FerryHandle *handle, GError **error);

/* Exactly once, with no lock held. Takes @value and @error; with an error, a value is
 * freed. Notifies the waiters, leaves the scope and drops the work's reference. */
void ferry_future_finish (FerryFuture *self, gpointer value, GError *error);

/* Finishes @self with the outcome of @inner, which is done, and with its result_free. */
void ferry_future_finish_from (FerryFuture *self, FerryFuture *inner);

/* Takes the outcome of a future that is done. */
gpointer ferry_future_take (FerryFuture *self, GError **error);
gpointer ferry_future_take_and_unref (FerryFuture *self, GError **error);

/* Has @func called once @self is done. If it is done already, returns FALSE and calls nothing. */
gboolean ferry_future_observe (FerryFuture *self, FerryWaiter *waiter, FerryWaiterFunc func);

/* Cancels @self on behalf of a wait that gave up, unless it is the waiter's own, and releases it. */
void ferry_future_give_up (FerryFuture *self);

/* For a wrapper to ask of what it wraps. */
const char *ferry_future_find_deadlock (FerryFuture *self, const FerryWait *wait);

/* "task 12 “name”", for messages. */
char *ferry_future_describe (FerryFuture *self);

/* Why @self was cancelled: it names a closed scope or a stopped runtime. */
GError *ferry_future_new_cancelled_error (FerryFuture *self);

static inline gboolean
ferry_future_has_flag (FerryFuture *self,
                       FerryFutureFlags flag)
{
  return (atomic_load (&self->flags) & flag) != 0;
}

/* TRUE for the first caller alone. */
static inline gboolean
ferry_future_claim (FerryFuture *self)
{
  return (atomic_fetch_or (&self->flags, FERRY_FUTURE_CLAIMED) & FERRY_FUTURE_CLAIMED) == 0;
}

/* A passive future in no scope that is done when @waiters is next notified. Call it with @lock
 * held. It takes over a reference to @owner, which holds the lock and the list. */
FerryFuture *ferry_future_new_notified (FerryLock *lock,
                                        FerryList *waiters,
                                        gpointer owner,
                                        GDestroyNotify owner_unref);
