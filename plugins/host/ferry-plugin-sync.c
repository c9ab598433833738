/* SPDX-License-Identifier: MIT */

/* The calls that wait for their answer. */

#include "plugins/host/ferry-plugin-host-private.h"

static GVariant *
call_and_wait (FerryPlugin *self,
               FerryFuture *(*start) (FerryPlugin *self, const char *hook, GVariant *args),
               const FerryWaitSite *site,
               const char *hook,
               GVariant *args,
               gint64 timeout_ms,
               GCancellable *cancellable,
               GError **error)
{
  g_autoptr (GVariant) sunk = NULL;
  g_autoptr (FerryFuture) call = NULL;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (hook != NULL, NULL);
  g_return_val_if_fail (cancellable == NULL || G_IS_CANCELLABLE (cancellable), NULL);
  g_return_val_if_fail (error == NULL || *error == NULL, NULL);

  /* A call that could not be waited for must not run its hook. */
  sunk = ferry_sink_args (args);
  if (!ferry_wait_begin (&wait, site, error) || g_cancellable_set_error_if_cancelled (cancellable, error))
    return NULL;

  ferry_wait_set_timeout (&wait, timeout_ms);
  ferry_wait_set_cancellable (&wait, cancellable);

  call = start (self, hook, sunk);
  if (ferry_wait_for_future (&wait, call, error))
    return ferry_future_take (call, error);

  ferry_future_cancel (call);

  return NULL;
}

/**
 * ferry_plugin_call_sync:
 * @self: a plugin
 * @hook: the hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that the call gets, its wait in the queue included, or `FERRY_FOREVER`
 * @cancellable: (nullable): cancels the call
 * @error: return location for an error
 *
 * Calls a hook as [method@Ferry.Plugin.call] does, and waits for its answer as [func@Ferry.await]
 * waits: it suspends a task, blocks a job or a plain thread, and is refused in a main-loop callback.
 *
 * If the time runs out, or @cancellable or the caller is cancelled, it cancels the call
 * and returns without waiting for the hook to stop.
 *
 * Returns: (transfer full): the answer, or `NULL` with @error set
 * Since: 0.2
 */
GVariant *
ferry_plugin_call_sync (FerryPlugin *self,
                        const char *hook,
                        GVariant *args,
                        gint64 timeout_ms,
                        GCancellable *cancellable,
                        GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_plugin_call_sync()", NULL, "ferry_plugin_call_async()" };

  return call_and_wait (self, ferry_plugin_call, &site, hook, args, timeout_ms, cancellable, error);
}

/**
 * ferry_plugin_call_host_sync:
 * @self: a plugin
 * @hook: the name of a hook that the host offers
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that the call gets, its wait in the queue included, or `FERRY_FOREVER`
 * @cancellable: (nullable): cancels the call
 * @error: return location for an error
 *
 * Calls a hook of the host's as [method@Ferry.Plugin.call_host] does, and waits as [func@Ferry.await]
 * waits: it suspends a task, blocks a job or a plain thread, and is refused in a main-loop callback.
 *
 * If the time runs out, or @cancellable or the caller is cancelled, it cancels the call
 * and returns without waiting for the hook to stop.
 *
 * Returns: (transfer full): the answer, or `NULL` with @error set
 * Since: 0.2
 */
GVariant *
ferry_plugin_call_host_sync (FerryPlugin *self,
                             const char *hook,
                             GVariant *args,
                             gint64 timeout_ms,
                             GCancellable *cancellable,
                             GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_plugin_call_host_sync()", NULL, "ferry_plugin_call_host_async()" };

  return call_and_wait (self, ferry_plugin_call_host, &site, hook, args, timeout_ms, cancellable, error);
}
