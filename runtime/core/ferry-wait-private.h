/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-waiter-private.h"

typedef struct _FerryWork FerryWork;

/* The columns of the table in doc/threads.md. */
typedef enum
{
  FERRY_WAIT_SUSPEND,       /* suspends a task, blocks a thread, refused on a main loop */
  FERRY_WAIT_BLOCK,         /* refused in a task and on a main loop */
  FERRY_WAIT_BLOCK_BRIEFLY, /* refused in a task */
} FerryWaitKind;

/* A public call that waits; one static constant for each. */
typedef struct
{
  FerryWaitKind kind;
  const char *call;    /* "ferry_sender_send()" */
  const char *in_task; /* what to use instead in a task */
  const char *in_loop; /* what to use instead in a main-loop callback */
} FerryWaitSite;

typedef enum
{
  FERRY_WAIT_NOTIFIED,
  FERRY_WAIT_CANCELLED,
  FERRY_WAIT_SCOPE_CLOSED,
  FERRY_WAIT_TIMED_OUT,
  FERRY_WAIT_NO_TIMER,
  FERRY_WAIT_PENDING, /* only within ferry_wait_on() */
} FerryWaitOutcome;

/* One wait by the current task, job or thread, on its stack. It is used like a
 * condition variable, and needs no clean-up:
 *
 *   if (!ferry_wait_begin (&wait, &site, error))
 *     return FALSE;
 *   ferry_lock (&self->lock);
 *   while (!condition && ferry_wait_on (&wait, &self->lock, &self->waiters))
 *     continue;
 *   ...
 *   ferry_unlock (&self->lock);
 *   if (ferry_wait_has_failed (&wait))
 *     return ferry_wait_fail (&wait, error);
 *
 * To hand something to a waiter, embed the FerryWait in a larger struct. Its fields are the runtime's. */
typedef struct
{
  FerryWaiter waiter;
  const FerryWaitSite *site;
  FerryWork *work;  /* the task or job that waits, or NULL */
  gboolean in_task; /* it suspends rather than blocks */
  gboolean shielded;
  FerryWaitOutcome outcome;
  guint search_depth; /* of the search for a deadlock */
  gint64 deadline;    /* on the runtime's clock in a task, else the monotonic one */

  /* Each may be NULL */
  GCancellable *cancellable; /* ends the wait */
  FerryHandle *scope;        /* ends the wait when it cancels its work */
  FerryFuture *future;       /* what is waited for */
  GDestroyNotify on_end;
  gpointer on_end_data;
} FerryWait;

/* Fails if the caller may not wait in this way, is cancelled or is in a forked
 * child. In a task it spends budget, so it may yield: hold no lock. */
gboolean ferry_wait_begin (FerryWait *self, const FerryWaitSite *site, GError **error);
/* Further ways for a wait to end, to be set once it has begun. Setting a scope
 * fails if that has cancelled its work already. */
void ferry_wait_set_timeout (FerryWait *self, gint64 timeout_ms);
void ferry_wait_set_cancellable (FerryWait *self, GCancellable *cancellable);
gboolean ferry_wait_set_scope (FerryWait *self, FerryHandle *scope, GError **error);

/* Whether the wait holds up its thread, rather than suspend a task. */
gboolean ferry_wait_is_blocking (FerryWait *self);

/* Whether the waiter is a local task, for which any outcome but cancellation proves that its owner is alive. */
gboolean ferry_wait_is_at_home (FerryWait *self);

/* For a find_deadlock function that keeps a note of the wait: has @func called, by the waiter
 * and with no lock held, when that moves on. Whoever asks for deadlocks calls ferry_wait_end(). */
void ferry_wait_observe_end (FerryWait *self, GDestroyNotify func, gpointer data);
void ferry_wait_end (FerryWait *self);

/* Joins the end of @waiters and waits with @lock released. Returns with it held and the
 * waiter unlinked: TRUE if notified, FALSE for any other outcome. Cancellation
 * wins over a notification, and a notification over the deadline. */
gboolean ferry_wait_on (FerryWait *self, FerryLock *lock, FerryList *waiters);

static inline gboolean
ferry_wait_has_failed (FerryWait *self)
{
  return self->outcome != FERRY_WAIT_NOTIFIED;
}

/* Sets @error from the outcome, and returns FALSE. */
gboolean ferry_wait_fail (FerryWait *self, GError **error);

/* From any thread, under the list's lock: hand nothing to a waiter for which this is TRUE. */
gboolean ferry_wait_is_cancelled (FerryWait *self);

/* Waits for @future without taking its result. A wait that could never end fails at once. */
gboolean ferry_wait_for_future (FerryWait *self, FerryFuture *future, GError **error);

/* The whole of an await or a block_on. Takes @future; @scope may be NULL. */
gpointer ferry_wait_and_take (const FerryWaitSite *site,
                              FerryFuture *future,
                              FerryHandle *scope,
                              gint64 timeout_ms,
                              GError **error);
