/* SPDX-License-Identifier: MIT */

/* How work enters and leaves scopes, and how a close spreads through them.
 * The rules stand at struct _FerryHandle. */

#include "runtime/core/ferry-core-struct.h"

static FerryLock tree_lock;

#define CHILD(link) FERRY_CONTAINER_OF (link, FerryHandle, sibling_link)
#define WORK(link) FERRY_CONTAINER_OF (link, FerryFuture, scope_link)

void
ferry_tree_attach (FerryHandle *child)
{
  FerryScopeState state;

  ferry_lock (&tree_lock);
  state = atomic_load (&child->parent->state);
  atomic_store (&child->state, state == FERRY_SCOPE_CANCELLED ? FERRY_SCOPE_CLOSED : state);
  ferry_list_append (&child->parent->children, &child->sibling_link);
  ferry_unlock (&tree_lock);
}

void
ferry_tree_detach (FerryHandle *child)
{
  ferry_lock (&tree_lock);
  ferry_link_remove (&child->sibling_link);
  ferry_unlock (&tree_lock);
}

/* Goes through @top and its descendants, with no recursion and under the tree lock. A scope for which @enter
 * returns FALSE is skipped with its descendants. Any other gets @leave after them, unless that is NULL. */
static void
walk (FerryHandle *top,
      gboolean (*enter) (FerryHandle *scope, gpointer data),
      void (*leave) (FerryHandle *scope, gpointer data),
      gpointer data)
{
  FerryHandle *scope = top;
  FerryLink *next;

  if (!enter (top, data))
    return;

  for (next = top->children.ends.next;;)
    if (next == &scope->children.ends)
      {
        if (leave != NULL)
          leave (scope, data);
        if (scope == top)
          return;

        next = scope->sibling_link.next;
        scope = scope->parent;
      }
    else if (enter (CHILD (next), data))
      {
        scope = CHILD (next);
        next = scope->children.ends.next;
      }
    else
      {
        next = next->next;
      }
}

static gboolean
has_work (FerryHandle *self)
{
  return !ferry_list_is_empty (&self->work) || self->n_leaving > 0;
}

static gboolean
is_unclosed (FerryHandle *self,
             gpointer wakeups)
{
  return atomic_load (&self->state) != FERRY_SCOPE_CLOSED;
}

static void
mark_closed (FerryHandle *self,
             gpointer wakeups)
{
  ferry_lock (&self->lock);
  atomic_store (&self->state, FERRY_SCOPE_CLOSED);
  ferry_wakeups_add_all (wakeups, &self->cancel_waiters);
  ferry_wakeups_add_all (wakeups, &self->close_waiters);
  ferry_unlock (&self->lock);
}

/* Applies rule 4 to one scope that is not open. Returns whether that changed its hold on its parent. */
static gboolean
update (FerryHandle *self,
        FerryWakeups *wakeups)
{
  gboolean busy;

  ferry_lock (&self->lock);
  busy = self->n_holds > 0 || has_work (self);
  ferry_unlock (&self->lock);

  if (!busy && self->close_asked)
    walk (self, is_unclosed, mark_closed, wakeups);

  if (self->parent == NULL || busy == self->holds_parent)
    return FALSE;

  self->holds_parent = busy;
  self->parent->n_holds += busy ? 1 : -1;

  return TRUE;
}

static void
update_upwards (FerryHandle *self,
                FerryWakeups *wakeups)
{
  while (atomic_load (&self->state) != FERRY_SCOPE_OPEN && update (self, wakeups))
    self = self->parent;
}

static void
update_upwards_and_unlock (FerryHandle *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  update_upwards (self, &wakeups);

  ferry_unlock (&tree_lock);
  ferry_wakeups_flush (&wakeups);
}

static gboolean
link_work (FerryHandle *self,
           FerryFuture *future,
           FerryScopeState latest_state)
{
  FerryScopeState state;
  gboolean admitted;

  ferry_lock (&self->lock);
  state = atomic_load (&self->state);
  admitted = state <= latest_state && ferry_scope_state_tolerates (state, future);
  if (admitted)
    {
      ferry_refs_acquire (&self->refs);
      future->scope = self;
      ferry_list_append (&self->work, &future->scope_link);
    }
  ferry_unlock (&self->lock);

  return admitted;
}

gboolean
ferry_handle_add_work (FerryHandle *self,
                       FerryFuture *future)
{
  gboolean admitted;

  if (G_LIKELY (link_work (self, future, FERRY_SCOPE_OPEN)))
    return TRUE;

  ferry_lock (&tree_lock);
  admitted = link_work (self, future, FERRY_SCOPE_CANCELLED);
  update_upwards_and_unlock (self);

  return admitted;
}

static void
unlock_after_leaving (FerryHandle *self)
{
  gboolean drained = atomic_load (&self->state) != FERRY_SCOPE_OPEN && !has_work (self);

  ferry_unlock (&self->lock);

  if (drained)
    {
      ferry_lock (&tree_lock);
      update_upwards_and_unlock (self);
    }
}

static void
hold_locked (FerryHandle *self)
{
  ferry_refs_acquire (&self->refs);
  self->n_leaving++;
}

void
ferry_handle_remove_work (FerryHandle *self,
                          FerryFuture *future,
                          gboolean hold)
{
  ferry_lock (&self->lock);
  ferry_link_remove (&future->scope_link);
  if (hold)
    hold_locked (self);
  unlock_after_leaving (self);
}

gboolean
ferry_handle_hold (FerryHandle *self)
{
  gboolean held;

  if (ferry_process_is_forked ())
    return FALSE;

  ferry_lock (&tree_lock);
  ferry_lock (&self->lock);
  held = atomic_load (&self->state) != FERRY_SCOPE_CLOSED;
  if (held)
    hold_locked (self);
  ferry_unlock (&self->lock);
  update_upwards_and_unlock (self);

  return held;
}

void
ferry_handle_release (FerryHandle *self)
{
  ferry_lock (&self->lock);
  self->n_leaving--;
  unlock_after_leaving (self);
  ferry_handle_unref (self);
}

typedef struct
{
  FerryHandle *top;
  FerryScopeState state;
  GPtrArray *doomed; /* (element-type FerryFuture) to cancel once the locks are released */
  FerryWakeups wakeups;
} Advance;

static gboolean
begin_advance (FerryHandle *self,
               gpointer data)
{
  Advance *advance = data;

  if (atomic_load (&self->state) >= advance->state)
    return FALSE;

  ferry_lock (&self->lock);
  atomic_store (&self->state, advance->state);

  FERRY_LIST_FOREACH (link, &self->work)
    if (!ferry_scope_state_tolerates (advance->state, WORK (link)))
      g_ptr_array_add (advance->doomed, ferry_future_ref (WORK (link)));

  if (advance->state == FERRY_SCOPE_CANCELLED)
    ferry_wakeups_add_all (&advance->wakeups, &self->cancel_waiters);
  ferry_unlock (&self->lock);

  /* During the grace period an idle child stays usable, for its parent's work. */
  self->close_asked |= advance->state == FERRY_SCOPE_CANCELLED;

  return TRUE;
}

static void
end_advance (FerryHandle *self,
             gpointer data)
{
  Advance *advance = data;

  if (self != advance->top)
    update (self, &advance->wakeups);
}

void
ferry_handle_begin_close (FerryHandle *self,
                          FerryScopeState state)
{
  Advance advance = { self, state, NULL, FERRY_WAKEUPS_INIT };

  if (ferry_process_is_forked () || atomic_load (&self->state) == FERRY_SCOPE_CLOSED)
    return;

  if (ferry_debug_is_on (FERRY_DEBUG_SCOPES) && atomic_load (&self->state) < state)
    ferry_debug_log_close (self, state == FERRY_SCOPE_CLOSING);

  advance.doomed = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  ferry_handle_ref (self);

  /* The hold covers the destroy notifies that cancelling and releasing may run here. */
  ferry_lock (&tree_lock);
  self->close_asked = TRUE;
  self->n_holds++;
  walk (self, begin_advance, end_advance, &advance);
  update_upwards (self, &advance.wakeups);
  ferry_unlock (&tree_lock);

  for (guint i = 0; i < advance.doomed->len; i++)
    ferry_future_cancel (advance.doomed->pdata[i]);

  ferry_wakeups_flush (&advance.wakeups);
  g_ptr_array_unref (advance.doomed);

  ferry_lock (&tree_lock);
  self->n_holds--;
  update_upwards_and_unlock (self);

  ferry_handle_unref (self);
}

gboolean
ferry_handle_observe_close (FerryHandle *self,
                            FerryWaiter *waiter,
                            FerryWaiterFunc func)
{
  gboolean pending;

  waiter->func = func;

  ferry_lock (&self->lock);
  pending = atomic_load (&self->state) != FERRY_SCOPE_CLOSED;
  if (pending)
    ferry_list_append (&self->close_waiters, &waiter->link);
  ferry_unlock (&self->lock);

  return pending;
}

static gboolean
collect_scope (FerryHandle *self,
               gpointer data)
{
  GPtrArray *scopes = data;

  if ((scopes->len > 0 && atomic_load (&self->state) == FERRY_SCOPE_CLOSED) || !ferry_refs_try_acquire (&self->refs))
    return FALSE;

  g_ptr_array_add (scopes, self);
  return TRUE;
}

GPtrArray *
ferry_handle_list_scopes (FerryHandle *self)
{
  GPtrArray *scopes = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_handle_unref);

  ferry_handle_foreach_scope (self, collect_scope, scopes);

  return scopes;
}

static gboolean
collect_work (FerryHandle *self,
              gpointer work)
{
  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->work)
    if (!ferry_future_has_flag (WORK (link), FERRY_FUTURE_DONE))
      g_ptr_array_add (work, ferry_future_ref (WORK (link)));
  ferry_unlock (&self->lock);

  return atomic_load (&self->state) != FERRY_SCOPE_CLOSED;
}

GPtrArray *
ferry_handle_list_work (FerryHandle *self)
{
  GPtrArray *work = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  ferry_handle_foreach_scope (self, collect_work, work);

  return work;
}

void
ferry_handle_foreach_scope (FerryHandle *self,
                            gboolean (*func) (FerryHandle *scope, gpointer data),
                            gpointer data)
{
  ferry_lock (&tree_lock);
  walk (self, func, NULL, data);
  ferry_unlock (&tree_lock);
}
