/* SPDX-License-Identifier: MIT */

/* The methods of a plugin that read its manifest. */

#include "plugins/instance/ferry-plugin-private.h"

/**
 * ferry_plugin_get_id:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:id]. Call it on the host's thread.
 *
 * Returns: (transfer none): the id
 * Since: 0.1
 */
const char *
ferry_plugin_get_id (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->id;
}

/**
 * ferry_plugin_get_name:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:name]. Call it on the host's thread.
 *
 * Returns: (transfer none): the name
 * Since: 0.1
 */
const char *
ferry_plugin_get_name (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->name;
}

/**
 * ferry_plugin_get_description:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:description]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the description
 * Since: 0.1
 */
const char *
ferry_plugin_get_description (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->description;
}

/**
 * ferry_plugin_get_version:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:version]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the version
 * Since: 0.1
 */
const char *
ferry_plugin_get_version (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->version;
}

/**
 * ferry_plugin_get_dependencies:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:dependencies]. Call it on the host's thread.
 *
 * Returns: (transfer none) (array zero-terminated=1): the ids
 * Since: 0.1
 */
const char *const *
ferry_plugin_get_dependencies (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return (const char *const *) ferry_plugin_get_manifest (self)->dependencies;
}

/**
 * ferry_plugin_get_icon_name:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:icon-name]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the name of a themed icon
 * Since: 0.2
 */
const char *
ferry_plugin_get_icon_name (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->icon_name;
}

/**
 * ferry_plugin_get_authors:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:authors]. Call it on the host's thread.
 *
 * Returns: (transfer none) (array zero-terminated=1): the authors
 * Since: 0.2
 */
const char *const *
ferry_plugin_get_authors (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return (const char *const *) ferry_plugin_get_manifest (self)->authors;
}

/**
 * ferry_plugin_get_copyright:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:copyright]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the notices, one to a line
 * Since: 0.2
 */
const char *
ferry_plugin_get_copyright (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->copyright;
}

/**
 * ferry_plugin_get_website:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:website]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the address
 * Since: 0.2
 */
const char *
ferry_plugin_get_website (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->website;
}

/**
 * ferry_plugin_get_help_uri:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:help-uri]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the URI
 * Since: 0.2
 */
const char *
ferry_plugin_get_help_uri (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return ferry_plugin_get_manifest (self)->help_uri;
}

/**
 * ferry_plugin_get_hidden:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:hidden]. Call it on the host's thread.
 *
 * Returns: whether a plugin manager should leave it out
 * Since: 0.2
 */
gboolean
ferry_plugin_get_hidden (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FALSE);

  return ferry_plugin_get_manifest (self)->hidden;
}

/**
 * ferry_plugin_get_builtin:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:builtin]. Call it on the host's thread.
 *
 * Returns: whether it is a part of the program
 * Since: 0.2
 */
gboolean
ferry_plugin_get_builtin (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FALSE);

  return ferry_plugin_get_manifest (self)->builtin;
}

/**
 * ferry_plugin_get_external_data:
 * @self: a plugin
 * @key: a key of the manifest that begins with `X-`, with or without that prefix
 *
 * Gets a value that the program has defined for its plugins' manifests, in the user's
 * language. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the value, or `NULL` if there is no such key
 * Since: 0.2
 */
const char *
ferry_plugin_get_external_data (FerryPlugin *self,
                                const char *key)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (key != NULL, NULL);

  return ferry_manifest_get_external_data (ferry_plugin_get_manifest (self), key);
}
