/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-handle-private.h"

typedef struct _FerryHandleObjects FerryHandleObjects;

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
  FerryHandle *parent; /* (owned) NULL for a runtime's root */
  FerryHandle *root;
  FerryHandle *jump; /* an ancestor, chosen so that any other is a logarithmic number of jumps away */
  guint depth;
  gboolean follows_callers; /* it replaces a home that is abandoned, so @home is under @lock */
  FerryExecutor *executor;  /* owned by the root */
  FerryHome *home;          /* (owned) NULL for a root */
  FerryMonitor monitor;     /* set before the scope is used */
  FerryHandle *owner;       /* likewise */
  FerryHandle *principal;   /* (owned) (nullable) likewise */
  _Atomic (FerryHandleObjects *) objects;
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
  guint n_leaving;          /* holds: work that has left the list and is freeing its result */
  char *name;
};

/* A child of a scope that is closing starts out closing, or closed. */
void ferry_tree_attach (FerryHandle *child);
void ferry_tree_detach (FerryHandle *child);

gboolean ferry_handle_add_work (FerryHandle *self, FerryFuture *future);

/* With @hold the scope stays alive and busy, as after ferry_handle_hold(). */
void ferry_handle_remove_work (FerryHandle *self, FerryFuture *future, gboolean hold);

/* Unless @self has closed, keeps it from that until ferry_handle_release(), and returns TRUE. */
gboolean ferry_handle_hold (FerryHandle *self);
void ferry_handle_release (FerryHandle *self);

/* The work of @self and its descendants that is not done, as new references. */
GPtrArray *ferry_handle_list_work (FerryHandle *self);

/* Calls @func, under the tree lock, for @self and for the children of each scope for which it returns TRUE. */
void ferry_handle_foreach_scope (FerryHandle *self, gboolean (*func) (FerryHandle *scope, gpointer data), gpointer data);
