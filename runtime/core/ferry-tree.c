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

static gboolean
has_work (FerryHandle *self)
{
  return !ferry_list_is_empty (&self->work) || self->n_leaving > 0;
}

static void
mark_closed (FerryHandle *self,
             FerryWakeups *wakeups)
{
  if (atomic_load (&self->state) == FERRY_SCOPE_CLOSED)
    return;

  FERRY_LIST_FOREACH (link, &self->children)
    mark_closed (CHILD (link), wakeups);

  ferry_lock (&self->lock);
  atomic_store (&self->state, FERRY_SCOPE_CLOSED);
  ferry_wakeups_add_all (wakeups, &self->cancel_waiters);
  ferry_wakeups_add_all (wakeups, &self->close_waiters);
  ferry_unlock (&self->lock);
}

/* Applies rule 4 to one scope that is not open. */
static void
update (FerryHandle *self,
        FerryWakeups *wakeups)
{
  gboolean busy;

  ferry_lock (&self->lock);
  busy = self->n_holds > 0 || has_work (self);
  ferry_unlock (&self->lock);

  if (self->parent != NULL && busy != self->holds_parent)
    {
      self->holds_parent = busy;
      self->parent->n_holds += busy ? 1 : -1;
    }

  if (!busy && self->close_asked)
    mark_closed (self, wakeups);
}

static void
update_upwards_and_unlock (FerryHandle *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  for (; self != NULL && atomic_load (&self->state) != FERRY_SCOPE_OPEN; self = self->parent)
    update (self, &wakeups);

  ferry_unlock (&tree_lock);
  ferry_wakeups_flush (&wakeups);
}

/* Whether a scope in @state lets @future enter, and lets it go on. */
static gboolean
tolerates (FerryScopeState state,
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

static gboolean
link_work (FerryHandle *self,
           FerryFuture *future,
           FerryScopeState latest_state)
{
  FerryScopeState state;
  gboolean admitted;

  ferry_lock (&self->lock);
  state = atomic_load (&self->state);
  admitted = state <= latest_state && tolerates (state, future);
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
ferry_handle_hold_for (FerryHandle *self,
                       FerryFuture *future)
{
  gboolean is_member;

  ferry_lock (&self->lock);
  is_member = ferry_link_is_linked (&future->scope_link);
  if (is_member)
    hold_locked (self);
  ferry_unlock (&self->lock);

  return is_member;
}

void
ferry_handle_release (FerryHandle *self)
{
  ferry_lock (&self->lock);
  self->n_leaving--;
  unlock_after_leaving (self);
  ferry_handle_unref (self);
}

static void
advance (FerryHandle *self,
         FerryScopeState state,
         GPtrArray *doomed,
         FerryWakeups *wakeups)
{
  if (atomic_load (&self->state) >= state)
    return;

  ferry_lock (&self->lock);
  atomic_store (&self->state, state);
  FERRY_LIST_FOREACH (link, &self->work)
    if (!tolerates (state, WORK (link)))
      g_ptr_array_add (doomed, ferry_future_ref (WORK (link)));
  if (state == FERRY_SCOPE_CANCELLED)
    ferry_wakeups_add_all (wakeups, &self->cancel_waiters);
  ferry_unlock (&self->lock);

  /* During the grace period an idle child stays usable, for its parent's work. */
  self->close_asked |= state == FERRY_SCOPE_CANCELLED;

  FERRY_LIST_FOREACH (link, &self->children)
    advance (CHILD (link), state, doomed, wakeups);

  update (self, wakeups);
}

void
ferry_handle_begin_close (FerryHandle *self,
                          FerryScopeState state)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  GPtrArray *doomed;

  if (ferry_process_is_forked () || atomic_load (&self->state) == FERRY_SCOPE_CLOSED)
    return;

  if (ferry_debug_is_on (FERRY_DEBUG_SCOPES) && atomic_load (&self->state) < state)
    ferry_debug_log_close (self, state == FERRY_SCOPE_CLOSING);

  doomed = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  ferry_handle_ref (self);

  /* The hold covers the destroy notifies that cancelling and releasing may run here. */
  ferry_lock (&tree_lock);
  self->close_asked = TRUE;
  self->n_holds++;
  advance (self, state, doomed, &wakeups);
  ferry_unlock (&tree_lock);

  for (guint i = 0; i < doomed->len; i++)
    ferry_future_cancel (doomed->pdata[i]);
  ferry_wakeups_flush (&wakeups);
  g_ptr_array_unref (doomed);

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

GPtrArray *
ferry_handle_list_children (FerryHandle *self)
{
  GPtrArray *children = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_handle_unref);

  ferry_lock (&tree_lock);
  FERRY_LIST_FOREACH (link, &self->children)
    if (atomic_load (&CHILD (link)->state) != FERRY_SCOPE_CLOSED && ferry_refs_try_acquire (&CHILD (link)->refs))
      g_ptr_array_add (children, CHILD (link));
  ferry_unlock (&tree_lock);

  return children;
}

static void
collect_work (FerryHandle *self,
              GPtrArray *work)
{
  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->work)
    if (!ferry_future_has_flag (WORK (link), FERRY_FUTURE_DONE))
      g_ptr_array_add (work, ferry_future_ref (WORK (link)));
  ferry_unlock (&self->lock);

  FERRY_LIST_FOREACH (link, &self->children)
    collect_work (CHILD (link), work);
}

GPtrArray *
ferry_handle_list_work (FerryHandle *self)
{
  GPtrArray *work = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  ferry_lock (&tree_lock);
  collect_work (self, work);
  ferry_unlock (&tree_lock);

  return work;
}
