/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-error-private.h"
#include "runtime/core/ferry-wait-private.h"
#include "runtime/future/ferry-future.h"

typedef enum
{
  FERRY_POLL_PENDING, /* poll again once woken */
  FERRY_POLL_YIELD,   /* poll again once the host's loop has had a turn */
  FERRY_POLL_DONE,
} FerryPoll;

/* A kind of future. Every function is optional, and is called with no lock held and a reference kept. */
typedef struct
{
  const char *kind; /* a noun for messages: "task", "sleep" */

  /* Of the kind's own struct, whose first member is a `FerryFuture *` that Ferry fills in. */
  gsize size;

  /* Asks the work to stop: at most once, from any thread. It can race with
   * ferry_future_finish(), and can run as soon as ferry_future_enter() has linked the future. */
  void (*cancel) (FerryFuture *future);

  /* Why @wait could never end, as a static sentence, or NULL. It can race with finishing too. */
  const char *(*find_deadlock) (FerryFuture *future, FerryWait *wait);

  /* Somebody is about to wait for it: a task with @by_task, else anyone. The caller may hold a lock of its own. */
  void (*observed) (FerryFuture *future, gboolean by_task);

  /* The network loop that will finish it, or NULL. A thread that blocks on it may run that loop meanwhile. */
  FerryLoop *(*get_network_loop) (FerryFuture *future);

  /* Frees the kind's own fields, on whichever thread drops the last reference. */
  void (*finalize) (FerryFuture *future);

  /* It has no effect but its result, so releasing the last outside reference cancels it. */
  gboolean passive;

  /* Its cancel and finalize functions call no user's code themselves, so the network thread may call them. */
  gboolean is_internal;

  /* The rest is for kinds that are made by ferry_work_new(). */

  /* It needs its home's loop, so a closing scope cancels it with no grace. */
  gboolean at_home;

  /* For work at home that has no stack: takes one step, in its scope. Cancellation wakes it. */
  FerryPoll (*poll) (FerryFuture *future, GError **error);

  /* For tasks and jobs: hands it to whatever runs it, and runs a task on its loop. */
  void (*submit) (FerryFuture *future);
  void (*run) (FerryRunnable *runnable);
} FerryFutureClass;

/* Returns the kind's own struct, zeroed. A future is born with two references: the
 * caller's, and the work's, which ferry_future_finish() drops. */
gpointer ferry_future_new (const FerryFutureClass *klass, GDestroyNotify result_free);
gpointer ferry_future_get_private (FerryFuture *self);
const FerryFutureClass *ferry_future_get_class (FerryFuture *self);

FerryFuture *ferry_future_new_resolved (gpointer value, GDestroyNotify result_free);
FerryFuture *ferry_future_new_rejected (GError *error);

/* Makes @self work of @scope, which then cancels it and waits for it. A scope that
 * turns it away sets @error; the caller must still finish it. */
gboolean ferry_future_enter (FerryFuture *self, FerryHandle *scope, GError **error);

/* NULL until it has entered one. */
FerryHandle *ferry_future_get_scope (FerryFuture *self);

/* Where cancellation and the work could both finish @self, each calls this, and the first gets TRUE. */
gboolean ferry_future_claim (FerryFuture *self);
gboolean ferry_future_is_claimed (FerryFuture *self);

/* Whether @self has been asked to stop. Its outcome may still be a value. */
gboolean ferry_future_is_cancelled (FerryFuture *self);

/* Whether releasing the caller's reference would cancel @self. */
gboolean ferry_future_is_cancelled_by_release (FerryFuture *self);

/* Exactly once, with no lock held. Takes @value and @error; with an error, a value is
 * freed. Notifies the waiters, leaves the scope and drops the work's reference. */
void ferry_future_finish (FerryFuture *self, gpointer value, GError *error);
void ferry_future_finish_cancelled (FerryFuture *self);

/* Finishes @self with the outcome of @inner, which is done, and with its result_free. */
void ferry_future_finish_from (FerryFuture *self, FerryFuture *inner);

/* These are for a future that is done. */
gpointer ferry_future_take (FerryFuture *self, GError **error);
gboolean ferry_future_has_failed (FerryFuture *self);
GDestroyNotify ferry_future_get_result_free (FerryFuture *self);

/* Has @func called once @self is done. If it is done already, returns FALSE and calls nothing. */
gboolean ferry_future_observe (FerryFuture *self, FerryWaiter *waiter, FerryWaiterFunc func);

/* The same for one of @futures that is not done. To observe them all, call it again from @func. */
gboolean ferry_future_observe_next (GPtrArray *futures, FerryWaiter *waiter, FerryWaiterFunc func);

/* Returns FALSE if @waiter was notified first, in which case its function has been or will be called. */
gboolean ferry_future_unobserve (FerryFuture *self, FerryWaiter *waiter);

/* Cancels @self on behalf of a wait that gave up, unless it is the waiter's own, and releases it. */
void ferry_future_give_up (FerryFuture *self);

/* For a wrapper to ask of what it wraps. */
const char *ferry_future_find_deadlock (FerryFuture *self, FerryWait *wait);

/* Why @self was cancelled: it names a closed scope or a stopped runtime. */
GError *ferry_future_new_cancelled_error (FerryFuture *self);
