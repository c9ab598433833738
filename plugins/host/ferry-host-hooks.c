/* SPDX-License-Identifier: MIT */

/* The methods of a host that offer hooks, and that expect them. */

#include "plugins/host/ferry-plugin-host-private.h"

#include "plugins/call/ferry-invocation-private.h"

static FerryEndpoint *
get_endpoint (FerryPluginHost *self)
{
  return ferry_instance_get_endpoint (ferry_plugin_host_get_root (self));
}

/**
 * ferry_plugin_host_add_hook: (skip)
 * @self: a plugin host
 * @name: the hook's name
 * @args_type: (nullable): a `GVariant` type string, or `NULL` for any type
 * @mode: where the hook runs
 * @func: (scope notified) (closure data) (destroy data_free): the hook
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data once the host and all its plugins have ended
 *
 * Offers a hook to the plugins, which reach it with [method@Ferry.Plugin.call_host].
 * The rules are those of [method@Ferry.Plugin.add_hook]. A call runs in the scope of
 * the plugin that made it, so unloading that plugin cancels it.
 *
 * Any thread may call this.
 *
 * Since: 0.1
 */
void
ferry_plugin_host_add_hook (FerryPluginHost *self,
                            const char *name,
                            const char *args_type,
                            FerryHookMode mode,
                            FerryHookFunc func,
                            gpointer data,
                            GDestroyNotify data_free)
{
  ferry_plugin_host_add_typed_hook (self, name, args_type, NULL, mode, func, data, data_free);
}

/**
 * ferry_plugin_host_add_typed_hook: (skip)
 * @self: a plugin host
 * @name: the hook's name
 * @args_type: (nullable): the `GVariant` type string of its arguments, or `NULL` for any type
 * @answer_type: (nullable): the same for its answer
 * @mode: where the hook runs
 * @func: (scope notified) (closure data) (destroy data_free): the hook
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data once the host and all its plugins have ended
 *
 * Offers a hook as [method@Ferry.PluginHost.add_hook] does, from any thread, and declares
 * its answer as [method@Ferry.Plugin.add_typed_hook] does. A host's hooks give no partial answers.
 *
 * Since: 0.2
 */
void
ferry_plugin_host_add_typed_hook (FerryPluginHost *self,
                                  const char *name,
                                  const char *args_type,
                                  const char *answer_type,
                                  FerryHookMode mode,
                                  FerryHookFunc func,
                                  gpointer data,
                                  GDestroyNotify data_free)
{
  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));

  ferry_endpoint_add_hook (get_endpoint (self), name, (FerryHookTypes){ args_type, answer_type }, mode, func, data, data_free);
}

/**
 * ferry_plugin_host_add_handler:
 * @self: a plugin host
 * @name: the hook's name
 * @args_type: (nullable): the `GVariant` type string of its arguments, or `NULL` for any type
 * @answer_type: (nullable): the same for its answer
 * @mode: `FERRY_HOOK_MODE_MAIN`, or `FERRY_HOOK_MODE_BLOCKING` in a language that has threads
 * @func: (scope notified) (closure data) (destroy data_free): the handler
 * @data: data for @func
 * @data_free: (nullable): frees @data once the host and all its plugins have ended
 *
 * Offers the plugins a hook that answers through a [class@Ferry.Invocation], by the rules of
 * [method@Ferry.Plugin.add_handler]. Call it on the host's thread.
 *
 * A closure that refers to the host keeps it from being released, so end with
 * [method@Ferry.PluginHost.shutdown].
 *
 * Since: 0.2
 */
void
ferry_plugin_host_add_handler (FerryPluginHost *self,
                               const char *name,
                               const char *args_type,
                               const char *answer_type,
                               FerryHookMode mode,
                               FerryHandlerFunc func,
                               gpointer data,
                               GDestroyNotify data_free)
{
  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));

  ferry_endpoint_add_handler (get_endpoint (self), name, (FerryHookTypes){ args_type, answer_type }, mode, func, data, data_free);
}

/**
 * ferry_plugin_host_expect_hook:
 * @self: a plugin host
 * @name: the name of a hook that plugins may have
 * @args_type: (nullable): the `GVariant` type string of the arguments that the host will give,
 *   or `NULL` to leave it open
 * @answer_type: (nullable): the same for the answer that it needs
 * @partial_type: (nullable): the same for the partial answers
 *
 * Declares what the host needs of every plugin's hook of this name. No plugin has to have it.
 *
 * A plugin whose hook declares other types fails to load, with `FERRY_PLUGIN_ERROR_WRONG_TYPE`.
 * If it is loaded already, or adds the hook later, the calls of that hook fail instead. A
 * hook that declares less than this is accepted, and each of its values is checked.
 *
 * Any thread may call this. A later declaration for @name takes the place of this one.
 *
 * Since: 0.2
 */
void
ferry_plugin_host_expect_hook (FerryPluginHost *self,
                               const char *name,
                               const char *args_type,
                               const char *answer_type,
                               const char *partial_type)
{
  FerryHookTypes types = { args_type, answer_type, partial_type };

  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (name != NULL);
  g_return_if_fail (ferry_hook_types_are_valid (types));

  ferry_endpoint_expect_hook (get_endpoint (self), name, types);
}
