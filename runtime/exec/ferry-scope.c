/* SPDX-License-Identifier: MIT */

#include "runtime/scope/ferry-scope.h"

#include "runtime/exec/ferry-executor-struct.h"

/**
 * FerryScope:
 *
 * Owns work, such as that of one plugin, window or account. Scopes form a tree
 * whose root is a runtime. Releasing a scope closes it with no grace.
 *
 * Since: 0.1
 */
struct _FerryScope
{
  GObject parent_instance;
  FerryHandle *handle;
  gboolean pollable;
};

G_DEFINE_FINAL_TYPE (FerryScope, ferry_scope, G_TYPE_OBJECT)

static void
ferry_scope_dispose (GObject *object)
{
  FerryScope *self = FERRY_SCOPE (object);

  if (self->handle != NULL)
    ferry_handle_begin_close (self->handle, FERRY_SCOPE_CANCELLED);

  G_OBJECT_CLASS (ferry_scope_parent_class)->dispose (object);
}

static void
ferry_scope_finalize (GObject *object)
{
  FerryScope *self = FERRY_SCOPE (object);

  if (self->pollable)
    ferry_home_abandon (ferry_handle_get_home (self->handle));
  g_clear_pointer (&self->handle, ferry_handle_unref);

  G_OBJECT_CLASS (ferry_scope_parent_class)->finalize (object);
}

static void
ferry_scope_class_init (FerryScopeClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = ferry_scope_dispose;
  G_OBJECT_CLASS (klass)->finalize = ferry_scope_finalize;
}

static void
ferry_scope_init (FerryScope *self)
{
}

/**
 * ferry_scope_new:
 * @parent: (nullable): the scope to make it in
 *
 * Makes a scope, on any thread. Its home is its parent's; under a runtime's own
 * handle it is the caller's, which is normally the thread-default main context.
 * This starts no thread.
 *
 * Returns: (transfer full): the scope
 * Since: 0.1
 */
FerryScope *
ferry_scope_new (FerryHandle *parent)
{
  FerryScope *self = g_object_new (FERRY_TYPE_SCOPE, NULL);

  self->handle = ferry_handle_new_child (ferry_handle_resolve (parent), NULL);
  return self;
}

/**
 * ferry_scope_new_pollable:
 * @parent: (nullable): the scope to make it in
 * @error: return location for an error
 *
 * Makes a scope that is its own home, for a host whose loop is not GLib's.
 * Watch [method@Ferry.Scope.get_fd], and call [method@Ferry.Scope.dispatch]
 * when it is readable. Make the scope on the thread of that loop.
 *
 * Returns: (transfer full): the scope, or `NULL` with @error set
 * Since: 0.1
 */
FerryScope *
ferry_scope_new_pollable (FerryHandle *parent,
                          GError **error)
{
  g_autoptr (FerryHome) home = ferry_home_new_pollable (error);
  FerryScope *self;

  if (home == NULL)
    return NULL;

  self = g_object_new (FERRY_TYPE_SCOPE, NULL);
  self->handle = ferry_handle_new_child (ferry_handle_resolve (parent), home);
  self->pollable = TRUE;

  return self;
}

/**
 * ferry_scope_get_handle:
 * @self: a scope
 *
 * Gets the handle with which to start work in the scope, from any thread.
 *
 * Returns: (transfer none): the handle
 * Since: 0.1
 */
FerryHandle *
ferry_scope_get_handle (FerryScope *self)
{
  g_return_val_if_fail (FERRY_IS_SCOPE (self), NULL);

  return self->handle;
}

/**
 * ferry_scope_close:
 * @self: a scope
 * @grace_ms: how long work may go on before it is cancelled
 *
 * Closes the scope and its children, from any thread. Deliveries stop and local
 * tasks are cancelled at once. Other work may run and spawn for @grace_ms, and
 * is then cancelled.
 *
 * The future is done when every function and destroy notify in those scopes has
 * returned, which needs their home to run. Cancelling it does nothing.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.1
 */
FerryFuture *
ferry_scope_close (FerryScope *self,
                   gint64 grace_ms)
{
  g_return_val_if_fail (FERRY_IS_SCOPE (self), NULL);

  return ferry_handle_close (self->handle, grace_ms);
}

/**
 * ferry_scope_shutdown:
 * @self: a scope
 * @grace_ms: how long work may go on before it is cancelled
 * @timeout_ms: how long to wait in all
 * @error: return location for an error
 *
 * Closes the scope and blocks until it has closed, for a host's unload callback.
 * At home it runs the scope's own wind-up, and nothing else.
 *
 * Past the time limit it fails with `G_IO_ERROR_TIMED_OUT`, naming what still
 * runs. That work goes on safely: a module whose functions Ferry has been given
 * stays mapped even after `dlclose()`.
 *
 * Unless @timeout_ms is 0, it fails without closing anything in a task and in
 * the scope's own work. The caller's own cancellation does not end the wait.
 *
 * It blocks the calling thread, which may be that of a main loop.
 *
 * Returns: whether the scope closed in time
 * Since: 0.1
 */
gboolean
ferry_scope_shutdown (FerryScope *self,
                      gint64 grace_ms,
                      gint64 timeout_ms,
                      GError **error)
{
  g_return_val_if_fail (FERRY_IS_SCOPE (self), FALSE);

  return ferry_handle_shutdown (self->handle, grace_ms, timeout_ms, error);
}

/**
 * ferry_scope_get_fd:
 * @self: a pollable scope
 *
 * Gets the descriptor that is readable while the scope has something to
 * dispatch. Neither read nor close it. Any thread may call this.
 *
 * Returns: the descriptor, valid while @self is
 * Since: 0.1
 */
int
ferry_scope_get_fd (FerryScope *self)
{
  g_return_val_if_fail (FERRY_IS_SCOPE (self), -1);
  g_return_val_if_fail (self->pollable, -1);

  return ferry_home_get_fd (ferry_handle_get_home (self->handle));
}

/**
 * ferry_scope_dispatch:
 * @self: a pollable scope
 *
 * Runs the deliveries and local tasks that are ready, for about a millisecond at
 * most; if more remain, the descriptor stays readable. Always call it on the
 * same thread.
 *
 * Since: 0.1
 */
void
ferry_scope_dispatch (FerryScope *self)
{
  g_return_if_fail (FERRY_IS_SCOPE (self));
  g_return_if_fail (self->pollable);

  if (!ferry_process_is_forked ())
    ferry_home_dispatch (ferry_handle_get_home (self->handle));
}
