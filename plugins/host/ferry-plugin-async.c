/* SPDX-License-Identifier: MIT */

/* The _async and _finish forms, which are what language bindings use. */

#include "bridge/ferry-deliver.h"
#include "bridge/gio/ferry-gio.h"
#include "plugins/ferry-hook-outcome.h"
#include "plugins/host/ferry-plugin-host-private.h"

#define PARTIALS_CAPACITY 64

typedef struct
{
  GTask *task;
  FerryFuture *call;
  FerryPartialFunc func;
  gpointer data;
  GDestroyNotify data_free;
} Stream;

static GTask *
new_task (gpointer source,
          gpointer tag,
          GCancellable *cancellable,
          GAsyncReadyCallback callback,
          gpointer user_data)
{
  GTask *task = g_task_new (source, cancellable, callback, user_data);

  ferry_pin (callback);
  (g_task_set_source_tag) (task, tag);

  return task;
}

static gpointer
finish_task (gpointer source,
             gpointer tag,
             GAsyncResult *result,
             GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, source) && g_async_result_is_tagged (result, tag), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/* A hook could start before the task's cancellable is looked at, so look first. */
static gboolean
return_if_cancelled (GTask *task,
                     GVariant *args)
{
  if (!g_task_return_error_if_cancelled (task))
    return FALSE;

  g_variant_unref (ferry_sink_args (args));

  return TRUE;
}

/**
 * ferry_plugin_call_async:
 * @self: a plugin
 * @hook: the hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that the call gets, its wait in the queue included, or `FERRY_FOREVER`
 * @cancellable: (nullable): cancels the call
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Calls a hook as [method@Ferry.Plugin.call] does. Any thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_call_async (FerryPlugin *self,
                         const char *hook,
                         GVariant *args,
                         gint64 timeout_ms,
                         GCancellable *cancellable,
                         GAsyncReadyCallback callback,
                         gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (hook != NULL);

  task = new_task (self, ferry_plugin_call_async, cancellable, callback, user_data);
  if (!return_if_cancelled (task, args))
    ferry_future_return_to_gtask (ferry_plugin_limit_call (self, ferry_plugin_call (self, hook, args), timeout_ms), task);
}

/**
 * ferry_plugin_call_finish:
 * @self: a plugin
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Gets the answer of [method@Ferry.Plugin.call_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the answer, or `NULL` with @error set
 * Since: 0.1
 */
GVariant *
ferry_plugin_call_finish (FerryPlugin *self,
                          GAsyncResult *result,
                          GError **error)
{
  return finish_task (self, ferry_plugin_call_async, result, error);
}

/**
 * ferry_plugin_call_host_async:
 * @self: a plugin
 * @hook: the name of a hook that the host offers
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that the call gets, its wait in the queue included, or `FERRY_FOREVER`
 * @cancellable: (nullable): cancels the call
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Calls a hook of the host's as [method@Ferry.Plugin.call_host] does. Any thread may call this.
 *
 * Since: 0.2
 */
void
ferry_plugin_call_host_async (FerryPlugin *self,
                              const char *hook,
                              GVariant *args,
                              gint64 timeout_ms,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (hook != NULL);

  task = new_task (self, ferry_plugin_call_host_async, cancellable, callback, user_data);
  if (!return_if_cancelled (task, args))
    ferry_future_return_to_gtask (ferry_plugin_limit_call (self, ferry_plugin_call_host (self, hook, args), timeout_ms), task);
}

/**
 * ferry_plugin_call_host_finish:
 * @self: a plugin
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Gets the answer of [method@Ferry.Plugin.call_host_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the answer, or `NULL` with @error set
 * Since: 0.2
 */
GVariant *
ferry_plugin_call_host_finish (FerryPlugin *self,
                               GAsyncResult *result,
                               GError **error)
{
  return finish_task (self, ferry_plugin_call_host_async, result, error);
}

static void
on_partial (gpointer item,
            gpointer data)
{
  g_autoptr (GVariant) partial = item != NULL ? g_variant_take_ref (item) : NULL;
  Stream *stream = data;

  if (partial != NULL && !g_cancellable_is_cancelled (g_task_get_cancellable (stream->task)))
    stream->func (partial, stream->data);
}

/* After the last partial answer. */
static void
stream_end (gpointer data)
{
  g_autofree Stream *stream = data;

  if (stream->data_free != NULL)
    stream->data_free (stream->data);

  if (stream->call != NULL)
    ferry_future_return_to_gtask (stream->call, stream->task);

  g_object_unref (stream->task);
}

/**
 * ferry_plugin_call_streaming_async:
 * @self: a plugin
 * @hook: the hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that the call gets, its wait in the queue included, or `FERRY_FOREVER`
 * @cancellable: (nullable): cancels the call
 * @partial_func: (scope notified) (closure partial_data) (destroy partial_data_free): gets each partial answer
 * @partial_data: data for @partial_func
 * @partial_data_free: (nullable): frees @partial_data
 * @callback: (scope async) (closure user_data) (nullable): called after the last partial answer
 * @user_data: data for @callback
 *
 * Calls a hook as [method@Ferry.Plugin.call_streaming] does. Both functions run in the
 * caller's thread-default context, and @partial_func does not run once @cancellable
 * is cancelled.
 *
 * Any thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_call_streaming_async (FerryPlugin *self,
                                   const char *hook,
                                   GVariant *args,
                                   gint64 timeout_ms,
                                   GCancellable *cancellable,
                                   FerryPartialFunc partial_func,
                                   gpointer partial_data,
                                   GDestroyNotify partial_data_free,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data)
{
  g_autoptr (FerryHandle) caller = NULL;
  g_autoptr (FerryHome) home = NULL;
  FerryReceiver *partials;
  Stream *stream;

  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (hook != NULL);
  g_return_if_fail (partial_func != NULL);

  ferry_pin (partial_func);
  ferry_pin (partial_data_free);

  stream = g_new (Stream, 1);
  *stream = (Stream){ new_task (self, ferry_plugin_call_streaming_async, cancellable, callback, user_data), NULL,
                      partial_func, partial_data, partial_data_free };

  if (return_if_cancelled (stream->task, args))
    {
      stream_end (stream);
      return;
    }

  stream->call = ferry_plugin_call_streaming (self, hook, args, PARTIALS_CAPACITY, &partials);
  stream->call = ferry_plugin_limit_call (self, stream->call, timeout_ms);
  if (cancellable != NULL)
    stream->call = ferry_with_cancellable (stream->call, cancellable);

  /* Outside the host's scope, so that an unload loses no partial answer. */
  home = ferry_home_for_context (g_task_get_context (stream->task));
  caller = ferry_handle_new_child (ferry_handle_get_root (ferry_instance_get_link (ferry_plugin_get_root (self))->scope), home);
  ferry_future_unref (ferry_deliver_each (caller, partials, on_partial, stream, stream_end));
}

/**
 * ferry_plugin_call_streaming_finish:
 * @self: a plugin
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Gets the answer of [method@Ferry.Plugin.call_streaming_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the answer, or `NULL` with @error set
 * Since: 0.1
 */
GVariant *
ferry_plugin_call_streaming_finish (FerryPlugin *self,
                                    GAsyncResult *result,
                                    GError **error)
{
  return finish_task (self, ferry_plugin_call_streaming_async, result, error);
}

/**
 * ferry_plugin_host_emit_async:
 * @self: a plugin host
 * @hook: a hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that each plugin gets, or `FERRY_FOREVER`
 * @cancellable: (nullable): cancels every call
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Calls every plugin that has @hook, as [method@Ferry.PluginHost.emit] does. Any
 * thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_host_emit_async (FerryPluginHost *self,
                              const char *hook,
                              GVariant *args,
                              gint64 timeout_ms,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (hook != NULL);

  task = new_task (self, ferry_plugin_host_emit_async, cancellable, callback, user_data);
  if (!return_if_cancelled (task, args))
    ferry_future_return_to_gtask (ferry_plugin_host_emit (self, hook, args, timeout_ms), task);
}

/**
 * ferry_plugin_host_emit_finish:
 * @self: a plugin host
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Gets the outcomes of [method@Ferry.PluginHost.emit_async]. It fails only if that was cancelled.
 *
 * Call it from the callback, on the thread where that runs.
 *
 * Returns: (transfer container) (element-type FerryHookOutcome): an array that owns
 *   the outcomes, or `NULL` with @error set
 * Since: 0.1
 */
GPtrArray *
ferry_plugin_host_emit_finish (FerryPluginHost *self,
                               GAsyncResult *result,
                               GError **error)
{
  return finish_task (self, ferry_plugin_host_emit_async, result, error);
}

/**
 * ferry_plugin_host_unload_async:
 * @self: a plugin host
 * @plugin: one of its plugins
 * @cancellable: (nullable): has no effect, since an unload cannot be cancelled
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Unloads a plugin as [method@Ferry.PluginHost.unload] does. Any thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_host_unload_async (FerryPluginHost *self,
                                FerryPlugin *plugin,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (FERRY_IS_PLUGIN (plugin) && ferry_plugin_get_root (plugin) == ferry_plugin_host_get_root (self));

  task = new_task (self, ferry_plugin_host_unload_async, NULL, callback, user_data);
  ferry_future_return_to_gtask (ferry_plugin_host_unload (self, plugin), task);
}

/**
 * ferry_plugin_host_unload_finish:
 * @self: a plugin host
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Ferry.PluginHost.unload_async].
 *
 * Call it from the callback, on the thread where that runs. An unload is never
 * cancelled.
 *
 * Returns: `TRUE` once the plugin has been unloaded
 * Since: 0.1
 */
gboolean
ferry_plugin_host_unload_finish (FerryPluginHost *self,
                                 GAsyncResult *result,
                                 GError **error)
{
  return finish_task (self, ferry_plugin_host_unload_async, result, error) != NULL;
}
