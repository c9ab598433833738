/* SPDX-License-Identifier: MIT */

/* The methods of a plugin that reach its running code. */

#include "plugins/instance/ferry-plugin-private.h"

#include "plugins/call/ferry-invocation-private.h"
#include "runtime/time/ferry-time.h"

static FerryInstance *
find_instance (FerryPlugin *self,
               FerryInstanceRole role)
{
  return ferry_instance_set_find (ferry_plugin_get_instances (self), role);
}

/* Calls a hook of the plugin's, or as a FERRY_INSTANCE_ROLE_CALLER one of the host's. @sender may be NULL. */
static FerryFuture *
start_call (FerryPlugin *self,
            FerryInstanceRole role,
            const char *hook,
            GVariant *args,
            FerrySender *sender)
{
  g_autoptr (GVariant) sunk = ferry_sink_args (args);
  g_autoptr (FerryInstance) owner = NULL;
  GError *error = NULL;

  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  owner = find_instance (self, role);
  if (owner == NULL)
    return ferry_future_new_rejected (ferry_plugin_new_not_loaded_error (self));

  return ferry_call_start (ferry_instance_get_endpoint (role == FERRY_INSTANCE_ROLE_CALLER ? ferry_plugin_get_root (self) : owner),
                           ferry_instance_get_endpoint (owner), ferry_plugin_get_queue_limit (self), hook, sunk, sender, NULL);
}

FerryFuture *
ferry_plugin_limit_call (FerryPlugin *self,
                         FerryFuture *call,
                         gint64 timeout_ms)
{
  FerryHandle *scope = ferry_instance_get_link (ferry_plugin_get_root (self))->scope;

  return timeout_ms == FERRY_FOREVER ? call : ferry_timeout (scope, call, timeout_ms);
}

/**
 * ferry_plugin_add_hook: (skip)
 * @self: a plugin
 * @name: the hook's name
 * @args_type: (nullable): a `GVariant` type string, or `NULL` for any type
 * @mode: where the hook runs
 * @func: (scope notified) (closure data) (destroy data_free): the hook
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data once the plugin has been unloaded
 *
 * Adds a hook, usually from the activate function, though any thread may. A call whose
 * arguments do not match @args_type fails without running it. A later hook of the same
 * name takes its place.
 *
 * The hook named `deactivate` is not for callers: it runs with no arguments when the
 * plugin is unloaded. Earlier calls may still be running then, so state that hooks share
 * is for a @data_free to release.
 *
 * Data is freed after all the plugin's work has ended, the newest hook's first. That
 * happens on the host's thread if a hook that runs there has a @data_free, and
 * otherwise on any thread.
 *
 * Since: 0.1
 */
void
ferry_plugin_add_hook (FerryPlugin *self,
                       const char *name,
                       const char *args_type,
                       FerryHookMode mode,
                       FerryHookFunc func,
                       gpointer data,
                       GDestroyNotify data_free)
{
  ferry_plugin_add_typed_hook (self, name, args_type, NULL, NULL, mode, func, data, data_free);
}

/**
 * ferry_plugin_add_typed_hook: (skip)
 * @self: a plugin
 * @name: the hook's name
 * @args_type: (nullable): the `GVariant` type string of its arguments, or `NULL` for any type
 * @answer_type: (nullable): the same for its answer
 * @partial_type: (nullable): the same for its partial answers
 * @mode: where the hook runs
 * @func: (scope notified) (closure data) (destroy data_free): the hook
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data once the plugin has been unloaded
 *
 * Adds a hook as [method@Ferry.Plugin.add_hook] does, from any thread, and declares what it gives.
 *
 * A value of another type never reaches the caller: the call fails with
 * `FERRY_PLUGIN_ERROR_WRONG_TYPE`. So does the send of such a partial answer, and later
 * sends find the channel closed.
 *
 * Since: 0.2
 */
void
ferry_plugin_add_typed_hook (FerryPlugin *self,
                             const char *name,
                             const char *args_type,
                             const char *answer_type,
                             const char *partial_type,
                             FerryHookMode mode,
                             FerryHookFunc func,
                             gpointer data,
                             GDestroyNotify data_free)
{
  FerryHookTypes types = { args_type, answer_type, partial_type };
  g_autoptr (FerryInstance) instance = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN (self));

  instance = find_instance (self, FERRY_INSTANCE_ROLE_OWN);
  ferry_endpoint_add_hook (ferry_instance_get_endpoint (instance), name, types, mode, func, data, data_free);
}

/**
 * ferry_plugin_add_handler:
 * @self: a plugin
 * @name: the hook's name
 * @args_type: (nullable): the `GVariant` type string of its arguments, or `NULL` for any type
 * @answer_type: (nullable): the same for its answer
 * @partial_type: (nullable): the same for its partial answers
 * @mode: `FERRY_HOOK_MODE_MAIN`, or `FERRY_HOOK_MODE_BLOCKING` in a language that has threads
 * @func: (scope notified) (closure data) (destroy data_free): the handler
 * @data: data for @func
 * @data_free: (nullable): frees @data once the plugin has been unloaded
 *
 * Adds a hook that answers through a [class@Ferry.Invocation], as a binding can. Neither function
 * ever runs on a task's stack, and @data_free runs on the host's thread.
 *
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_add_handler (FerryPlugin *self,
                          const char *name,
                          const char *args_type,
                          const char *answer_type,
                          const char *partial_type,
                          FerryHookMode mode,
                          FerryHandlerFunc func,
                          gpointer data,
                          GDestroyNotify data_free)
{
  FerryHookTypes types = { args_type, answer_type, partial_type };
  g_autoptr (FerryInstance) instance = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN (self));

  instance = find_instance (self, FERRY_INSTANCE_ROLE_OWN);
  ferry_endpoint_add_handler (ferry_instance_get_endpoint (instance), name, types, mode, func, data, data_free);
}

/**
 * ferry_plugin_set_concurrency:
 * @self: a plugin
 * @concurrency: how many of its blocking hooks may run at once; at least 1
 *
 * Declares that the plugin's blocking hooks are thread-safe. Until then they run one
 * at a time, in call order. The limit starts at 1 again with each load.
 *
 * Any thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_set_concurrency (FerryPlugin *self,
                              guint concurrency)
{
  g_autoptr (FerryInstance) instance = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (concurrency > 0);

  instance = find_instance (self, FERRY_INSTANCE_ROLE_OWN);
  if (instance != NULL)
    ferry_endpoint_set_concurrency (ferry_instance_get_endpoint (instance), concurrency);
}

/**
 * ferry_plugin_get_handle:
 * @self: a plugin
 *
 * Gets the handle of the plugin's scope, whose work is cancelled when the plugin is
 * unloaded or reloaded. For a plugin that is not loaded, the scope is a closed one.
 *
 * Call it on the host's thread, or from a hook, task or job of the plugin's. The next load
 * replaces the handle, so any other thread must be given a reference to it.
 *
 * Returns: (transfer none): the handle
 * Since: 0.1
 */
FerryHandle *
ferry_plugin_get_handle (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_instance_set_get_scope (ferry_plugin_get_instances (self));
}

/**
 * ferry_plugin_find_dependency:
 * @self: a plugin
 * @id: an id from the manifest's `Depends`
 *
 * Finds a plugin that @self depends on, in order to call it. It takes calls from
 * @self until @self has been unloaded.
 *
 * Any thread may call this.
 *
 * Returns: (transfer none) (nullable): the plugin, which is valid while @self is
 *   loaded, or `NULL` if it is not a dependency or @self is not loaded
 * Since: 0.1
 */
FerryPlugin *
ferry_plugin_find_dependency (FerryPlugin *self,
                              const char *id)
{
  g_autoptr (FerryInstance) instance = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (id != NULL, NULL);

  instance = find_instance (self, FERRY_INSTANCE_ROLE_OWN);

  return instance != NULL ? ferry_instance_find_dependency (instance, id) : NULL;
}

/**
 * ferry_plugin_call_host:
 * @self: a plugin
 * @hook: the name of a hook that the host offers
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 *
 * Calls a hook of the host's, as [method@Ferry.Plugin.call] does one of a plugin's.
 * The call belongs to @self, so unloading @self cancels it.
 *
 * Any thread may call this.
 *
 * Cancelling the future cancels the call.
 *
 * Returns: (transfer full): a future that yields the answer, a `GVariant`
 * Since: 0.1
 */
FerryFuture *
ferry_plugin_call_host (FerryPlugin *self,
                        const char *hook,
                        GVariant *args)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (hook != NULL, NULL);

  return start_call (self, FERRY_INSTANCE_ROLE_CALLER, hook, args, NULL);
}

/**
 * ferry_plugin_list_hooks:
 * @self: a plugin
 *
 * Lists the hooks that can be called, in the order in which they were added. A
 * plugin that is not loaded has none.
 *
 * Any thread may call this.
 *
 * Returns: (transfer full) (array zero-terminated=1): their names
 * Since: 0.1
 */
char **
ferry_plugin_list_hooks (FerryPlugin *self)
{
  g_autoptr (FerryInstance) instance = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  instance = find_instance (self, FERRY_INSTANCE_ROLE_CALLEE);

  return instance != NULL ? ferry_endpoint_list_hooks (ferry_instance_get_endpoint (instance)) : g_new0 (char *, 1);
}

/**
 * ferry_plugin_query_hook:
 * @self: a plugin
 * @hook: a hook's name
 * @args_type: (out) (optional) (nullable) (transfer full): the type string of its
 *   arguments, which is `*` if it takes any; `NULL` if there is no such hook
 * @mode: (out) (optional): where it runs
 *
 * Finds out whether the plugin has a hook, and how to call it.
 *
 * Any thread may call this.
 *
 * Returns: whether the plugin is loaded and has the hook
 * Since: 0.1
 */
gboolean
ferry_plugin_query_hook (FerryPlugin *self,
                         const char *hook,
                         char **args_type,
                         FerryHookMode *mode)
{
  g_autoptr (FerryInstance) instance = NULL;
  FerryHook *found;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FALSE);
  g_return_val_if_fail (hook != NULL, FALSE);

  instance = find_instance (self, FERRY_INSTANCE_ROLE_CALLEE);
  found = instance != NULL ? ferry_endpoint_find_hook (ferry_instance_get_endpoint (instance), hook) : NULL;
  if (args_type != NULL)
    *args_type = found != NULL ? g_strdup (found->types.args) : NULL;
  if (mode != NULL)
    *mode = found != NULL ? found->mode : FERRY_HOOK_MODE_MAIN;

  return found != NULL;
}

/**
 * ferry_plugin_query_hook_answers:
 * @self: a plugin
 * @hook: a hook's name
 * @answer_type: (out) (optional) (nullable) (transfer full): the type string of its answer,
 *   which is `*` if it declares none; `NULL` if there is no such hook
 * @partial_type: (out) (optional) (nullable) (transfer full): the same for its partial answers
 *
 * Finds out what a hook has declared that it gives.
 *
 * Any thread may call this.
 *
 * Returns: whether the plugin is loaded and has the hook
 * Since: 0.2
 */
gboolean
ferry_plugin_query_hook_answers (FerryPlugin *self,
                                 const char *hook,
                                 char **answer_type,
                                 char **partial_type)
{
  g_autoptr (FerryInstance) instance = NULL;
  FerryHook *found;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FALSE);
  g_return_val_if_fail (hook != NULL, FALSE);

  instance = find_instance (self, FERRY_INSTANCE_ROLE_CALLEE);
  found = instance != NULL ? ferry_endpoint_find_hook (ferry_instance_get_endpoint (instance), hook) : NULL;
  if (answer_type != NULL)
    *answer_type = found != NULL ? g_strdup (found->types.answer) : NULL;
  if (partial_type != NULL)
    *partial_type = found != NULL ? g_strdup (found->types.partial) : NULL;

  return found != NULL;
}

/**
 * ferry_plugin_call:
 * @self: a plugin
 * @hook: the hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 *
 * Calls a hook. The hook never runs inside this function. For a deadline, wrap the
 * future in [func@Ferry.timeout].
 *
 * The future fails with a [error@Ferry.PluginError] if the plugin is not loaded, has no such
 * hook or wants other arguments, and with `G_IO_ERROR_WOULD_BLOCK` past its queue limit.
 *
 * Cancelling the future keeps the hook from starting, or else cancels the hook and all
 * work in the call's scope. The future then reports what the hook returns.
 *
 * Any thread may call this.
 *
 * Returns: (transfer full): a future that yields the answer, a full reference to a `GVariant`
 * Since: 0.1
 */
FerryFuture *
ferry_plugin_call (FerryPlugin *self,
                   const char *hook,
                   GVariant *args)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (hook != NULL, NULL);

  return start_call (self, FERRY_INSTANCE_ROLE_CALLEE, hook, args, NULL);
}

/**
 * ferry_plugin_call_streaming:
 * @self: a plugin
 * @hook: the hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @capacity: how many partial answers may be unread before the hook's sends wait; at least 1
 * @partials: (out) (transfer full): receives the partial answers, each a `GVariant`
 *
 * Calls a hook as [method@Ferry.Plugin.call] does, and also takes its partial answers.
 * They end when the call is answered or cancelled; those sent before stay readable.
 * Releasing @partials makes the hook's sends fail, and does not cancel the call.
 *
 * Any thread may call this.
 *
 * Returns: (transfer full): a future that yields the answer, a full reference to a `GVariant`
 * Since: 0.1
 */
FerryFuture *
ferry_plugin_call_streaming (FerryPlugin *self,
                             const char *hook,
                             GVariant *args,
                             gsize capacity,
                             FerryReceiver **partials)
{
  g_autoptr (FerrySender) sender = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (hook != NULL, NULL);
  g_return_val_if_fail (capacity > 0, NULL);
  g_return_val_if_fail (partials != NULL, NULL);

  ferry_channel_new (capacity, (GDestroyNotify) g_variant_unref, &sender, partials);

  return start_call (self, FERRY_INSTANCE_ROLE_CALLEE, hook, args, sender);
}
