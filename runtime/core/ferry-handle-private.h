/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-future-private.h"
#include "runtime/core/ferry-home-private.h"
#include "runtime/scope/ferry-handle.h"

typedef struct _FerryExecutor FerryExecutor;

typedef enum
{
  FERRY_SCOPE_OPEN,
  FERRY_SCOPE_CLOSING,   /* the grace period: nothing more runs at home */
  FERRY_SCOPE_CANCELLED, /* only shielded work may enter */
  FERRY_SCOPE_CLOSED,
} FerryScopeState;

/* What the owner of a scope puts on it. Scopes that are made inside inherit it, so it also tells whose code is running. */
typedef struct
{
  /* Stands around each run of work at home, and must call ferry_work_run(). */
  void (*run) (FerryRunnable *runnable);

  gpointer data; /* valid until the scope has closed */
} FerryMonitor;

FerryHandle *ferry_handle_new_root (FerryExecutor *executor);

/* A light scope, with no FerryScope: it lasts while it has work or references, and releasing it cancels
 * nothing. @home may be NULL for the parent's, or else the caller's. It starts no thread. */
FerryHandle *ferry_handle_new_child (FerryHandle *parent, FerryHome *home);

FerryScopeState ferry_handle_get_state (FerryHandle *self);
FerryExecutor *ferry_handle_get_executor (FerryHandle *self);
FerryHandle *ferry_handle_get_root (FerryHandle *self);

/* Set it before the scope is used. The getter takes no lock. */
void ferry_handle_set_monitor (FerryHandle *self, FerryMonitor monitor);
FerryMonitor ferry_handle_get_monitor (FerryHandle *self);

/* An owner is a scope, such as a plugin's, whose code must not be called once it has closed. Mark it before
 * it is used. The getter gives the nearest at or above @self, or NULL. */
void ferry_handle_mark_owner (FerryHandle *self);
FerryHandle *ferry_handle_get_owner (FerryHandle *self);

/* A scope carries a GObject for each key, until it closes. Setting returns the one that it had, as a new
 * reference, and with @replace unset that one stays. The getter looks in @self and then in its ancestors. */
gpointer ferry_handle_set_object (FerryHandle *self, gconstpointer key, gpointer object, gboolean replace);
gpointer ferry_handle_dup_object (FerryHandle *self, gconstpointer key);

/* For a new scope that runs another's code: it takes its owner and its objects from @principal, and not from its parent. */
void ferry_handle_act_for (FerryHandle *self, FerryHandle *principal);

/* From now on, when its home has been abandoned, @self takes the home of its next caller. */
void ferry_handle_follow_callers (FerryHandle *self);

/* NULL for a runtime's root. Not for a scope that follows its callers. */
FerryHome *ferry_handle_get_home (FerryHandle *self);

/* The home of work that the caller starts through @self. */
FerryHome *ferry_handle_ref_home (FerryHandle *self);

/* The homes that the calling thread runs and at which @self or a descendant has work. */
GPtrArray *ferry_handle_list_homes_here (FerryHandle *self);

/* Whether @other is @self or one of its descendants. */
gboolean ferry_handle_contains (FerryHandle *self, FerryHandle *other);

/* Whether the caller is part of work in @self or in a descendant. */
gboolean ferry_handle_contains_caller (FerryHandle *self);

/* The cancellation error for work that @self turns away or cancels. */
GError *ferry_handle_new_closed_error (FerryHandle *self);

/* As ferry_future_observe(), for the moment when @self has closed. */
gboolean ferry_handle_observe_close (FerryHandle *self, FerryWaiter *waiter, FerryWaiterFunc func);

/* Moves @self and its descendants on to CLOSING or CANCELLED, and returns without waiting. */
void ferry_handle_begin_close (FerryHandle *self, FerryScopeState state);

/* ferry_scope_close(), for any handle. */
FerryFuture *ferry_handle_close (FerryHandle *handle, gint64 grace_ms);

/* The scope that @future closes, or NULL for any other kind of future. */
FerryHandle *ferry_future_get_closing_scope (FerryFuture *future);

/* @self and its descendants that have not closed, each before its children, as new references. */
GPtrArray *ferry_handle_list_scopes (FerryHandle *self);
guint ferry_handle_get_depth (FerryHandle *self);
