/* SPDX-License-Identifier: MIT */

/* How far a host trusts its plugins. */

#include "plugins/host/ferry-plugin-host-private.h"

#define IS_ISOLATION(value) ((guint) (value) <= FERRY_ISOLATION_PROCESS)

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryIsolation, ferry_isolation,
                    G_DEFINE_ENUM_VALUE (FERRY_ISOLATION_NONE, "none"),
                    G_DEFINE_ENUM_VALUE (FERRY_ISOLATION_PROCESS, "process"))
/* clang-format on */

/**
 * ferry_plugin_host_set_isolation:
 * @self: a plugin host
 * @isolation: where its plugins run
 *
 * Sets [property@Ferry.PluginHost:isolation], for the plugins that are loaded from now on.
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_host_set_isolation (FerryPluginHost *self,
                                 FerryIsolation isolation)
{
  g_return_if_fail (FERRY_IS_PLUGIN_HOST (self));
  g_return_if_fail (IS_ISOLATION (isolation));

  if (isolation != ferry_plugin_host_get_isolation (self))
    g_object_set (self, "isolation", isolation, NULL);
}

/**
 * ferry_plugin_host_get_isolation:
 * @self: a plugin host
 *
 * Gets [property@Ferry.PluginHost:isolation]. Call it on the host's thread.
 *
 * Returns: where its plugins run, unless they have a setting of their own
 * Since: 0.2
 */
FerryIsolation
ferry_plugin_host_get_isolation (FerryPluginHost *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), FERRY_ISOLATION_NONE);

  return ferry_instance_get_link (ferry_plugin_host_get_root (self))->isolation;
}

/**
 * ferry_plugin_set_isolation:
 * @self: a plugin
 * @isolation: where it runs
 *
 * Gives the plugin a setting of its own, in place of the host's, for its next load. A reload can
 * only make its isolation stricter. If it is loaded because another plugin depends on it, it is
 * isolated at least as strictly as that one.
 *
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_set_isolation (FerryPlugin *self,
                            FerryIsolation isolation)
{
  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (IS_ISOLATION (isolation));

  ferry_plugin_get_trust (self)->has_isolation = TRUE;
  ferry_plugin_get_trust (self)->isolation = isolation;
}

/**
 * ferry_plugin_get_isolation:
 * @self: a plugin
 *
 * Tells where the plugin runs or, if it is not loaded, where it would. Call it on the host's thread.
 *
 * Returns: the isolation
 * Since: 0.2
 */
FerryIsolation
ferry_plugin_get_isolation (FerryPlugin *self)
{
  g_autoptr (FerryInstance) serving = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FERRY_ISOLATION_NONE);

  serving = ferry_instance_set_find (ferry_plugin_get_instances (self), FERRY_INSTANCE_ROLE_SERVING);

  return serving != NULL ? ferry_instance_get_isolation (serving) : ferry_plugin_choose_isolation (self);
}
