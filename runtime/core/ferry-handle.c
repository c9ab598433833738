/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

#include "runtime/scope/ferry-scope.h"

/**
 * FerryHandle:
 *
 * The thread-safe right to start work in a scope. It is safe to use after the
 * scope has closed: the work then fails as cancelled.
 *
 * Wherever a handle is asked for, `NULL` means [func@Ferry.Handle.get_current].
 *
 * Since: 0.1
 */

G_DEFINE_BOXED_TYPE (FerryHandle, ferry_handle, ferry_handle_ref, ferry_handle_unref)

const FerryExecutorFuncs *ferry_executor_funcs;

FerryHandle *
ferry_handle_new_root (FerryExecutor *executor)
{
  FerryHandle *self = g_new0 (FerryHandle, 1);

  self->executor = executor;
  self->root = self;
  self->jump = self;
  atomic_init (&self->refs, 1);
  ferry_list_init (&self->children);
  ferry_list_init (&self->work);
  ferry_list_init (&self->cancel_waiters);
  ferry_list_init (&self->close_waiters);

  return self;
}

FerryHandle *
ferry_handle_new_child (FerryHandle *parent,
                        FerryHome *home)
{
  FerryHandle *self = ferry_handle_new_root (parent->executor);
  FerryHandle *jump = parent->jump;

  self->parent = ferry_handle_ref (parent);
  self->root = parent->root;
  self->depth = parent->depth + 1;

  /* Two jumps of one length make a longer one, as in a skew-binary list. */
  self->jump = parent->depth - jump->depth == jump->depth - jump->jump->depth ? jump->jump : parent;

  if (!ferry_process_is_forked ())
    {
      self->home = home != NULL ? ferry_home_ref (home) : ferry_handle_ref_home (parent);
      self->monitor = parent->monitor;
      self->owner = parent->owner;
      ferry_tree_attach (self);
    }

  return self;
}

/**
 * ferry_handle_ref:
 * @self: a handle
 *
 * Adds a reference, from any thread. It does not keep the scope open.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryHandle *
ferry_handle_ref (FerryHandle *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

/**
 * ferry_handle_unref:
 * @self: (transfer full): a handle
 *
 * Drops a reference, from any thread. It cancels nothing.
 *
 * Since: 0.1
 */
void
ferry_handle_unref (FerryHandle *self)
{
  g_return_if_fail (self != NULL);

  while (self != NULL && ferry_refs_release (&self->refs) && !ferry_process_is_forked ())
    {
      FerryHandle *parent = self->parent;

      if (parent != NULL)
        ferry_tree_detach (self);
      else
        ferry_executor_funcs->free (self->executor);

      g_clear_pointer (&self->home, ferry_home_unref);
      g_clear_pointer (&self->principal, ferry_handle_unref);
      g_free (atomic_load (&self->objects));
      g_free (self->name);
      g_free (self);
      self = parent;
    }
}

/**
 * ferry_handle_set_name:
 * @self: a handle
 * @name: (nullable): a name, which is copied
 *
 * Names the handle's scope in dumps and in the error of a shutdown that times
 * out. Any thread may call it.
 *
 * Since: 0.1
 */
void
ferry_handle_set_name (FerryHandle *self,
                       const char *name)
{
  g_return_if_fail (self != NULL);

  ferry_lock (&self->lock);
  g_free (self->name);
  self->name = g_strdup (name);
  ferry_unlock (&self->lock);
}

FerryScopeState
ferry_handle_get_state (FerryHandle *self)
{
  return atomic_load (&self->state);
}

FerryExecutor *
ferry_handle_get_executor (FerryHandle *self)
{
  return self->executor;
}

FerryHandle *
ferry_handle_get_root (FerryHandle *self)
{
  return self->root;
}

guint
ferry_handle_get_depth (FerryHandle *self)
{
  return self->depth;
}

void
ferry_handle_set_monitor (FerryHandle *self,
                          FerryMonitor monitor)
{
  self->monitor = monitor;
}

FerryMonitor
ferry_handle_get_monitor (FerryHandle *self)
{
  return self->monitor;
}

void
ferry_handle_mark_owner (FerryHandle *self)
{
  self->owner = self;
}

void
ferry_handle_act_for (FerryHandle *self,
                      FerryHandle *principal)
{
  self->principal = ferry_handle_ref (principal);
  self->owner = principal->owner;
}

FerryHandle *
ferry_handle_get_owner (FerryHandle *self)
{
  return self->owner;
}

FerryHome *
ferry_handle_get_home (FerryHandle *self)
{
  return self->home;
}

void
ferry_handle_follow_callers (FerryHandle *self)
{
  self->follows_callers = TRUE;
}

/* NULL if @self has no home, or is to replace the one that it has. */
static FerryHome *
ref_own_home (FerryHandle *self)
{
  FerryHome *home;

  if (!self->follows_callers)
    return self->home != NULL ? ferry_home_ref (self->home) : NULL;

  ferry_lock (&self->lock);
  home = ferry_home_is_abandoned (self->home) ? NULL : ferry_home_ref (self->home);
  ferry_unlock (&self->lock);

  return home;
}

static FerryHome *
ref_callers_home (void)
{
  FerryFrame *frame = ferry_thread.frame;
  FerryHome *home = NULL;

  if (frame != NULL && frame->work != NULL)
    home = ferry_home_is_abandoned (frame->work->home) ? NULL : ferry_home_ref (frame->work->home);
  else if (frame != NULL && frame->scope != NULL)
    home = ref_own_home (frame->scope);

  if (home != NULL)
    return home;

  /* The network loop may be running on a thread that has a context of its own. */
  return ferry_home_for_context (ferry_thread.network_root == NULL ? g_main_context_get_thread_default () : NULL);
}

FerryHome *
ferry_handle_ref_home (FerryHandle *self)
{
  FerryHome *home = ref_own_home (self);
  g_autoptr (FerryHome) unused = NULL;

  if (home != NULL)
    return home;

  home = ref_callers_home ();
  if (!self->follows_callers)
    return home;

  /* Another caller may have replaced it meanwhile. */
  ferry_lock (&self->lock);
  unused = ferry_home_is_abandoned (self->home) ? self->home : home;
  if (unused == self->home)
    self->home = home;
  home = ferry_home_ref (self->home);
  ferry_unlock (&self->lock);

  return home;
}

gboolean
ferry_handle_contains (FerryHandle *self,
                       FerryHandle *other)
{
  while (other != NULL && other->depth > self->depth)
    other = other->jump->depth >= self->depth ? other->jump : other->parent;

  return other == self;
}

gboolean
ferry_handle_contains_caller (FerryHandle *self)
{
  for (FerryFrame *frame = ferry_thread.frame; frame != NULL; frame = frame->outer)
    if (frame->work != NULL && ferry_handle_contains (self, frame->work->future.scope))
      return TRUE;

  return FALSE;
}

GPtrArray *
ferry_handle_list_homes_here (FerryHandle *self)
{
  g_autoptr (GPtrArray) work = ferry_handle_list_work (self);
  GPtrArray *homes = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_home_unref);

  for (guint i = 0; i < work->len; i++)
    {
      FerryFuture *future = work->pdata[i];
      FerryHome *home = future->klass->at_home ? ((FerryWork *) future)->home : NULL;

      if (home != NULL && !g_ptr_array_find (homes, home, NULL) && ferry_home_is_here (home))
        g_ptr_array_add (homes, ferry_home_ref (home));
    }

  return homes;
}

GError *
ferry_handle_new_closed_error (FerryHandle *self)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED,
                              ferry_handle_get_state (self->root) != FERRY_SCOPE_OPEN
                                  ? "Operation was cancelled: the runtime has stopped"
                                  : "Operation was cancelled: its scope has closed");
}
