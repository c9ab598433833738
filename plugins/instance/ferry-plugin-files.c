/* SPDX-License-Identifier: MIT */

/* What is installed with a plugin: its data, its settings schemas and its resources. */

#include "plugins/instance/ferry-plugin-private.h"

#include "plugins/loader/ferry-read-file-private.h"

#define MAX_RESOURCE_SIZE ((gsize) 1024 * 1024 * 1024)

typedef struct
{
  FerryWaiter scope_closed;
  GResource *resource;
} Registration;

/**
 * ferry_plugin_get_data_dir:
 * @self: a plugin
 *
 * Gets the folder of the files that were installed with the plugin, which need not exist. It has
 * the plugin's id for its name, and lies in the data directory that the host gave to
 * [method@Ferry.PluginHost.add_search_path_full]. With none, it lies beside the manifest, unless
 * the manifest is itself in a folder of that name.
 *
 * Any thread may call this.
 *
 * Returns: (transfer none) (type filename): the absolute path, which stays valid
 * Since: 0.2
 */
const char *
ferry_plugin_get_data_dir (FerryPlugin *self)
{
  g_autofree char *id = NULL;
  g_autofree char *directory = NULL;
  g_autofree char *name = NULL;
  g_autofree char *data_dir = NULL;
  const char *root;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  id = ferry_plugin_dup_id (self);
  root = ferry_plugin_get_data_root (self);
  directory = g_path_get_dirname (ferry_plugin_get_path (self));
  name = g_path_get_basename (directory);

  if (root == NULL && g_str_equal (name, id))
    return g_intern_string (directory);

  data_dir = g_build_filename (root != NULL ? root : directory, id, NULL);

  return g_intern_string (data_dir);
}

/* Leaves @schema as it is if it is set, or if @directory has no such schema. */
static gboolean
look_up_schema (const char *directory,
                const char *schema_id,
                GSettingsSchema **schema,
                GError **error)
{
  g_autofree char *compiled = g_build_filename (directory, "gschemas.compiled", NULL);
  g_autoptr (GSettingsSchemaSource) source = NULL;

  if (*schema != NULL || !g_file_test (compiled, G_FILE_TEST_IS_REGULAR))
    return TRUE;

  source = g_settings_schema_source_new_from_directory (directory, g_settings_schema_source_get_default (), FALSE, error);
  if (source == NULL)
    {
      ferry_prefix_load_error (error, compiled);
      return FALSE;
    }

  *schema = g_settings_schema_source_lookup (source, schema_id, FALSE);

  return TRUE;
}

/**
 * ferry_plugin_open_settings:
 * @self: a plugin
 * @schema_id: (nullable): the id of a schema that has a path, or `NULL` for the plugin's id
 * @error: return location for an error
 *
 * Makes settings from a schema that the plugin has brought. It looks in the `gschemas.compiled`
 * beside the manifest, then in that of the data folder, and then among the system's schemas.
 * Where `g_settings_new()` would abort the program, this fails.
 *
 * Any thread may call this. The settings emit their signals in its thread-default context.
 *
 * Returns: (transfer full): the settings, or `NULL` with @error set
 * Since: 0.2
 */
GSettings *
ferry_plugin_open_settings (FerryPlugin *self,
                            const char *schema_id,
                            GError **error)
{
  g_autoptr (GSettingsSchema) schema = NULL;
  g_autofree char *id = NULL;
  g_autofree char *directory = NULL;
  g_autofree char *name = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (error == NULL || *error == NULL, NULL);

  id = ferry_plugin_dup_id (self);
  directory = g_path_get_dirname (ferry_plugin_get_path (self));
  if (schema_id == NULL)
    schema_id = id;

  if (!look_up_schema (directory, schema_id, &schema, error) || !look_up_schema (ferry_plugin_get_data_dir (self), schema_id, &schema, error))
    return NULL;

  if (schema == NULL && g_settings_schema_source_get_default () != NULL)
    schema = g_settings_schema_source_lookup (g_settings_schema_source_get_default (), schema_id, TRUE);

  if (schema != NULL && g_settings_schema_get_path (schema) != NULL)
    return g_settings_new_full (schema, NULL, NULL);

  name = g_filename_display_name (directory);
  if (schema != NULL)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT, "The settings schema “%s” of plugin “%s” has no path", schema_id, id);
  else
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
                 "Plugin “%s” has no settings schema “%s”; put it in “%s” and run glib-compile-schemas there", id, schema_id, name);

  return NULL;
}

/* The file is read, not mapped, since a build may overwrite it. */
static GResource *
read_resource (FerryPlugin *self,
               const char *filename,
               GError **error)
{
  g_autofree char *directory = g_path_get_dirname (ferry_plugin_get_path (self));
  g_autofree char *beside = g_canonicalize_filename (filename, directory);
  g_autofree char *with_data = g_canonicalize_filename (filename, ferry_plugin_get_data_dir (self));
  const char *path = !g_file_test (beside, G_FILE_TEST_EXISTS) && g_file_test (with_data, G_FILE_TEST_EXISTS) ? with_data : beside;
  GByteArray *contents = ferry_read_file (path, MAX_RESOURCE_SIZE, error);
  g_autoptr (GBytes) bytes = contents != NULL ? g_byte_array_free_to_bytes (contents) : NULL;
  GResource *resource = bytes != NULL ? g_resource_new_from_data (bytes, error) : NULL;

  if (resource == NULL)
    ferry_prefix_load_error (error, path);

  return resource;
}

static void
unregister_resource (FerryWaiter *waiter)
{
  g_autofree Registration *registration = FERRY_CONTAINER_OF (waiter, Registration, scope_closed);

  g_resources_unregister (registration->resource);
  g_resource_unref (registration->resource);
}

/**
 * ferry_plugin_load_resource:
 * @self: a plugin that is loaded, or is being activated
 * @filename: (type filename) (nullable): a bundle beside the manifest or in the data folder,
 *   or `NULL` for the plugin's id followed by `.gresource`
 * @error: return location for an error
 *
 * Registers a `GResource` until the plugin is unloaded. After a reload, the one that the new
 * code has loaded hides the old one; if the reload fails, the old one shows again.
 *
 * It reads the whole file. Any thread may call this, though the activate function usually does.
 *
 * Returns: whether the resource is registered
 * Since: 0.2
 */
gboolean
ferry_plugin_load_resource (FerryPlugin *self,
                            const char *filename,
                            GError **error)
{
  g_autoptr (FerryInstance) instance = NULL;
  g_autofree char *usual = NULL;
  Registration *registration;
  FerryEndpoint *endpoint;
  GResource *resource;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  instance = ferry_instance_set_find (ferry_plugin_get_instances (self), FERRY_INSTANCE_ROLE_CALLER);
  if (instance == NULL)
    {
      g_propagate_error (error, ferry_plugin_new_not_loaded_error (self));
      return FALSE;
    }

  endpoint = ferry_instance_get_endpoint (instance);
  usual = g_strconcat (endpoint->attribution.plugin_id, ".gresource", NULL);
  resource = read_resource (self, filename != NULL ? filename : usual, error);
  if (resource == NULL)
    return FALSE;

  g_resources_register (resource);
  registration = g_new0 (Registration, 1);
  registration->resource = resource;
  if (!ferry_handle_observe_close (endpoint->scope, &registration->scope_closed, unregister_resource))
    unregister_resource (&registration->scope_closed);

  return TRUE;
}
