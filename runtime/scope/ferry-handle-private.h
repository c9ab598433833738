/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/future/ferry-future-private.h"
#include "runtime/scope/ferry-handle.h"

typedef enum
{
  FERRY_SCOPE_OPEN,
  FERRY_SCOPE_CLOSING,   /* the grace period: nothing more runs at home */
  FERRY_SCOPE_CANCELLED, /* only shielded work may enter */
  FERRY_SCOPE_CLOSED,
} FerryScopeState;

/* Takes the turns of a scope's work at home, and must call the run function of the work's class. */
typedef struct
{
  void (*run) (FerryRunnable *runnable); /* NULL for none */
  gpointer data;                         /* valid until the scope has closed */
} FerryTurnTaker;

/* A node of the scope tree. Work and children hold references to it; its parent does not.
 *
 *  1. One process-wide tree lock guards the shape of every tree, and is taken before any @lock.
 *     A dump takes a future's lock under @lock, so nothing may take them the other way round.
 *  2. @state only grows, under both locks, and is never below the parent's.
 *  3. Work enters and leaves an open scope under @lock alone. In any other state it enters
 *     under the tree lock too, so a subtree that is seen idle under that lock stays idle.
 *  4. A scope that is not open is busy while it has work, a busy child or a close in
 *     progress. It becomes CLOSED when it is not busy and its own close was asked for. */
struct _FerryHandle
{
  FerryHandle *parent;       /* (owned) NULL for a runtime's root */
  FerryCore *core;           /* owned by the root */
  FerryHome *home;           /* (owned) NULL for a root */
  FerryTurnTaker turn_taker; /* set before the scope is used; children with the same home inherit it */
  _Atomic FerryScopeState state;

  /* Under the tree lock */
  FerryList children;
  FerryLink sibling_link;
  guint n_holds; /* busy children and closes in progress */
  gboolean holds_parent;
  gboolean close_asked;
  char padding[16]; /* keeps @state off the cache line of @lock */

  atomic_uint refs;
  FerryLock lock;
  FerryList work;           /* (element-type FerryFuture) under @lock, like all below */
  FerryList cancel_waiters; /* notified on reaching CANCELLED */
  FerryList close_waiters;  /* notified on reaching CLOSED */
  guint n_lingering;        /* work that has left the list and is freeing its result */
  char *name;
};

/* What @handle means to the caller: itself, or the current one for NULL. */
static inline FerryHandle *
ferry_handle_resolve (FerryHandle *handle)
{
  return handle != NULL ? handle : ferry_handle_get_current ();
}

static inline FerryScopeState
ferry_handle_get_state (FerryHandle *self)
{
  return atomic_load (&self->state);
}

FerryHandle *ferry_handle_new_root (FerryCore *core);

/* A light scope, with no FerryScope: it lasts while it has work or references, and releasing it cancels
 * nothing. @home may be NULL for the parent's, or else the caller's. It starts no thread. */
FerryHandle *ferry_handle_new_child (FerryHandle *parent, FerryHome *home);

/* The home of work that the caller starts through @self. */
FerryHome *ferry_handle_ref_home (FerryHandle *self);

char *ferry_handle_dup_name (FerryHandle *self);

/* "scope “name”" or "runtime", for messages. */
char *ferry_handle_describe (FerryHandle *self);

/* Whether @other is @self or one of its descendants. */
gboolean ferry_handle_contains (FerryHandle *self, FerryHandle *other);

/* The cancellation error for work that @self turns away or cancels. */
GError *ferry_handle_new_closed_error (FerryHandle *self);

/* As ferry_future_observe(), for the moment when @self has closed. */
gboolean ferry_handle_observe_close (FerryHandle *self, FerryWaiter *waiter, FerryWaiterFunc func);

/* Moves @self and its descendants on to CLOSING or CANCELLED, and returns without waiting. */
void ferry_handle_begin_close (FerryHandle *self, FerryScopeState state);

/* ferry_scope_close() and ferry_scope_shutdown(), for any handle. */
FerryFuture *ferry_handle_close (FerryHandle *handle, gint64 grace_ms);
gboolean ferry_handle_shutdown (FerryHandle *handle, gint64 grace_ms, gint64 timeout_ms, GError **error);

/* The scope that @future closes, or NULL for any other kind of future. */
FerryHandle *ferry_future_get_closing_scope (FerryFuture *future);

/* Snapshots, as new references. */
GPtrArray *ferry_handle_list_children (FerryHandle *self);
GPtrArray *ferry_handle_list_work (FerryHandle *self, gboolean with_descendants);

/* For futures. */
gboolean ferry_handle_add_work (FerryHandle *self, FerryFuture *future);
void ferry_handle_remove_work (FerryHandle *self, FerryFuture *future);

/* In two steps, between which the scope stays alive and busy. */
void ferry_handle_remove_work_and_linger (FerryHandle *self, FerryFuture *future);
void ferry_handle_end_linger (FerryHandle *self);

/* Begins to linger if @future has not left @self, and returns whether it did. */
gboolean ferry_handle_linger_if_member (FerryHandle *self, FerryFuture *future);
