/* SPDX-License-Identifier: MIT */

#include "runtime/scope/ferry-handle-private.h"

#include "runtime/ferry-core-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-home-private.h"
#include "runtime/scope/ferry-scope.h"
#include "runtime/scope/ferry-tree-private.h"
#include "runtime/wait/ferry-frame-private.h"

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

FerryHandle *
ferry_handle_new_root (FerryCore *core)
{
  FerryHandle *self = g_new0 (FerryHandle, 1);

  self->core = core;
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
  FerryHandle *self;

  parent = ferry_handle_resolve (parent);
  self = ferry_handle_new_root (parent->core);
  self->parent = ferry_handle_ref (parent);

  if (!ferry_process_is_forked ())
    {
      self->home = home != NULL ? ferry_home_ref (home) : ferry_handle_ref_home (parent);
      if (self->home == parent->home)
        self->turn_taker = parent->turn_taker;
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
        ferry_core_free (self->core);

      g_clear_pointer (&self->home, ferry_home_unref);
      g_free (self->name);
      g_free (self);
      self = parent;
    }
}

/**
 * ferry_handle_get_current:
 *
 * Gets what a `NULL` handle means here: the scope of the task, job, hook or
 * delivery that is running, and elsewhere the default runtime, which the whole
 * process shares. That starts its threads when it is first given work.
 *
 * Any thread may call it.
 *
 * Returns: (transfer none): the handle
 * Since: 0.1
 */
FerryHandle *
ferry_handle_get_current (void)
{
  FerryFrame *frame = ferry_thread.frame;

  return frame != NULL && frame->scope != NULL ? frame->scope : ferry_core_get_default_handle ();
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
  g_autofree char *previous = NULL;
  char *copy;

  g_return_if_fail (self != NULL);

  copy = g_strdup (name);
  ferry_lock (&self->lock);
  previous = self->name;
  self->name = copy;
  ferry_unlock (&self->lock);
}

char *
ferry_handle_dup_name (FerryHandle *self)
{
  char *name;

  ferry_lock (&self->lock);
  name = g_strdup (self->name);
  ferry_unlock (&self->lock);

  return name;
}

char *
ferry_handle_describe (FerryHandle *self)
{
  g_autofree char *name = ferry_handle_dup_name (self);
  const char *kind = self->parent != NULL ? "scope" : "runtime";

  return name != NULL ? g_strdup_printf ("%s “%s”", kind, name) : g_strdup (kind);
}

FerryHome *
ferry_handle_ref_home (FerryHandle *self)
{
  FerryFrame *frame = ferry_thread.frame;

  if (self->home != NULL)
    return ferry_home_ref (self->home);

  if (frame != NULL && frame->work != NULL)
    return ferry_home_ref (frame->work->home);

  if (frame != NULL && frame->scope != NULL && frame->scope->home != NULL)
    return ferry_home_ref (frame->scope->home);

  return ferry_home_for_context (g_main_context_get_thread_default ());
}

gboolean
ferry_handle_contains (FerryHandle *self,
                       FerryHandle *other)
{
  while (other != NULL && other != self)
    other = other->parent;

  return other != NULL;
}

GError *
ferry_handle_new_closed_error (FerryHandle *self)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED,
                              ferry_handle_get_state (self->core->root) != FERRY_SCOPE_OPEN
                                  ? "Operation was cancelled: the runtime has stopped"
                                  : "Operation was cancelled: its scope has closed");
}

static void
on_object_disposed (gpointer scope,
                    GObject *object)
{
  ferry_handle_begin_close (ferry_scope_get_handle (scope), FERRY_SCOPE_CANCELLED);
}

/**
 * ferry_handle_for_object:
 * @object: (type GObject.Object): a window, or any other object
 *
 * Gets the handle of a scope that closes, with no grace, when @object is
 * disposed. The scope is made by the first call, on any thread, in the default
 * runtime; its home is the caller's.
 *
 * Work in the scope must not hold a strong reference to @object, or that is
 * never disposed.
 *
 * Returns: (transfer none): the handle, which @object keeps
 * Since: 0.1
 */
FerryHandle *
ferry_handle_for_object (gpointer object)
{
  GQuark key = g_quark_from_static_string ("ferry-scope");
  FerryScope *scope;

  g_return_val_if_fail (G_IS_OBJECT (object), NULL);

  while ((scope = g_object_get_qdata (object, key)) == NULL)
    {
      scope = ferry_scope_new (ferry_core_get_default_handle ());
      ferry_handle_set_name (ferry_scope_get_handle (scope), G_OBJECT_TYPE_NAME (object));

      if (!g_object_replace_qdata (object, key, NULL, scope, g_object_unref, NULL))
        g_object_unref (scope);
      else
        g_object_weak_ref (object, on_object_disposed, scope);
    }

  return ferry_scope_get_handle (scope);
}
