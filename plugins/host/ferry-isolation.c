/* SPDX-License-Identifier: MIT */

/* How far a host trusts its plugins. */

#include "plugins/host/ferry-plugin-host-private.h"

#include "plugins/loader/ferry-language-private.h"
#include "plugins/loader/ferry-read-file-private.h"
#include "plugins/sandbox/ferry-permissions-private.h"

#define IS_ISOLATION(value) ((guint) (value) <= FERRY_ISOLATION_SANDBOX)

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryIsolation, ferry_isolation,
                    G_DEFINE_ENUM_VALUE (FERRY_ISOLATION_NONE, "none"),
                    G_DEFINE_ENUM_VALUE (FERRY_ISOLATION_PROCESS, "process"),
                    G_DEFINE_ENUM_VALUE (FERRY_ISOLATION_SANDBOX, "sandbox"))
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
 * isolated at least as strictly as that one. So is a plugin that the host finds later under the same id.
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
  g_datalist_set_data (&ferry_instance_get_link (ferry_plugin_get_root (self))->isolations, ferry_plugin_get_id (self), GUINT_TO_POINTER (isolation));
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

  if (serving != NULL)
    return ferry_instance_get_isolation (serving);

  return MAX (ferry_plugin_choose_isolation (self), ferry_plugin_get_manifest (self)->loader != NULL ? FERRY_ISOLATION_PROCESS : FERRY_ISOLATION_NONE);
}

/**
 * ferry_plugin_host_enable_loader:
 * @self: a plugin host
 * @loader: `python3` or `gjs`, in any case
 *
 * Lets the host load the plugins whose manifests name this `Loader`. Each runs in a process
 * of its own, or in a sandbox if its isolation says so, and the app links no interpreter. A
 * missing interpreter shows only as a plugin is loaded.
 *
 * Call it on the host's thread.
 *
 * Returns: `FALSE` if Ferry has no such loader
 * Since: 0.2
 */
gboolean
ferry_plugin_host_enable_loader (FerryPluginHost *self,
                                 const char *loader)
{
  g_autofree char *name = NULL;
  const FerryLanguage *language;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), FALSE);
  g_return_val_if_fail (loader != NULL, FALSE);

  name = g_ascii_strdown (loader, -1);
  language = ferry_language_find (name);
  if (language != NULL)
    ferry_instance_get_link (ferry_plugin_host_get_root (self))->languages |= ferry_language_get_flag (language);

  return language != NULL || g_str_equal (name, "c");
}

/**
 * ferry_plugin_list_permissions:
 * @self: a plugin
 * @error: return location for an error
 *
 * Lists what the plugin's manifest asks for, and runs none of its code. Each permission is a key of the
 * `[Permissions]` group with one value, such as `Network=https://example.org`, `Read=xdg-music` or `Hooks=log`,
 * or else `Depends=` with the id of a dependency. They are fit to be stored, and
 * [func@Ferry.permission_describe] puts one in words. They matter only in a sandbox.
 *
 * Call it on the host's thread.
 *
 * Returns: (transfer full) (array zero-terminated=1): the permissions, or `NULL` with @error set if one is malformed
 * Since: 0.2
 */
char **
ferry_plugin_list_permissions (FerryPlugin *self,
                               GError **error)
{
  char **permissions;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  permissions = ferry_permissions_parse (ferry_plugin_get_manifest (self), error);
  if (permissions == NULL)
    ferry_prefix_load_error (error, ferry_plugin_get_path (self));

  return permissions;
}

/**
 * ferry_plugin_set_grant:
 * @self: a plugin
 * @permissions: (array zero-terminated=1) (nullable) (transfer none): some of those that
 *   [method@Ferry.Plugin.list_permissions] gives, or `NULL` for none
 *
 * Says what the plugin may do in a sandbox, from its next load or reload on. It gets what is both
 * granted and asked for, so a new manifest that asks for more gains nothing. At first nothing is granted.
 *
 * Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_set_grant (FerryPlugin *self,
                        const char *const *permissions)
{
  g_auto (GStrv) earlier = NULL;

  g_return_if_fail (FERRY_IS_PLUGIN (self));

  earlier = ferry_plugin_get_trust (self)->grant;
  ferry_plugin_get_trust (self)->grant = g_strdupv ((char **) permissions);
}

/**
 * ferry_plugin_dup_grant:
 * @self: a plugin
 *
 * Gets what was given to [method@Ferry.Plugin.set_grant]. Call it on the host's thread.
 *
 * Returns: (transfer full) (array zero-terminated=1): the permissions
 * Since: 0.2
 */
char **
ferry_plugin_dup_grant (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_trust (self)->grant != NULL ? g_strdupv (ferry_plugin_get_trust (self)->grant) : g_new0 (char *, 1);
}
