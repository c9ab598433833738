/* SPDX-License-Identifier: MIT */

/* The types with which a run of a plugin implements its host's interfaces. */

#include "plugins/instance/ferry-instance-struct.h"
#include "plugins/instance/ferry-plugin-private.h"

static GType
look_up (FerryInstance *self,
         GType interface_type)
{
  for (guint i = 0; self->extensions != NULL && i < self->extensions->len; i++)
    if (g_array_index (self->extensions, FerryExtensionType, i).interface_type == interface_type)
      return g_array_index (self->extensions, FerryExtensionType, i).type;

  return G_TYPE_INVALID;
}

GType
ferry_instance_find_extension (FerryInstance *self,
                               GType interface_type)
{
  return self->is_in_activate ? G_TYPE_INVALID : look_up (self, interface_type);
}

gboolean
ferry_instance_has_extensions (FerryInstance *self)
{
  return self->extensions != NULL;
}

static const char *
name_type (GType type)
{
  return type != G_TYPE_INVALID ? g_type_name (type) : "an unregistered type";
}

/* NULL if there is none. */
static const char *
find_fault (FerryInstance *self,
            GType interface_type,
            GType type)
{
  if (ferry_instance_get_link (self)->refuses_extensions)
    return "objects cannot leave a plugin's own process, so a plugin with extensions cannot be isolated";
  if (type == G_TYPE_INVALID)
    return "a dynamic type must be registered by the function that is given to FERRY_PLUGIN_DEFINE_TYPES()";
  if (!G_TYPE_IS_INTERFACE (interface_type) && !G_TYPE_IS_OBJECT (interface_type))
    return "that is neither an interface nor a class of objects";
  if (!G_TYPE_IS_OBJECT (type) || G_TYPE_IS_ABSTRACT (type))
    return "it is not a class of which objects can be made";
  if (!g_type_is_a (type, interface_type))
    return "it does not implement that";
  if (look_up (self, interface_type) != G_TYPE_INVALID)
    return "the plugin has an extension of that kind already";

  return NULL;
}

/**
 * ferry_plugin_add_extension:
 * @self: a plugin
 * @interface_type: an interface of the host's, or a class of the host's to derive from
 * @type: a class of the plugin's that implements it
 *
 * Has each [class@Ferry.ExtensionSet] of @interface_type hold an instance of @type while the
 * plugin is loaded. If @type has a writable property `plugin` that takes a [class@Ferry.Plugin],
 * an instance is made with @self in it.
 *
 * Call it from the activate function, on the thread where that runs, and once for each interface.
 * A type that does not fit fails the load with `FERRY_PLUGIN_ERROR_BAD_EXTENSION`. A call from
 * anywhere else adds nothing, and logs a warning.
 *
 * Since: 0.2
 */
void
ferry_plugin_add_extension (FerryPlugin *self,
                            GType interface_type,
                            GType type)
{
  g_autoptr (FerryInstance) instance = NULL;
  const char *fault;

  g_return_if_fail (FERRY_IS_PLUGIN (self));

  instance = ferry_instance_set_find (ferry_plugin_get_instances (self), FERRY_INSTANCE_ROLE_OWN);
  if (instance == NULL || ferry_instance_get_link (instance)->thread != g_thread_self () || !instance->is_in_activate)
    {
      g_autofree char *id = ferry_plugin_dup_id (self);

      g_warning ("Plugin “%s” cannot add %s as an extension of %s outside its activate function",
                 id, name_type (type), name_type (interface_type));
      return;
    }

  fault = find_fault (instance, interface_type, type);
  if (fault == NULL)
    {
      if (instance->extensions == NULL)
        instance->extensions = g_array_new (FALSE, FALSE, sizeof (FerryExtensionType));
      g_array_append_vals (instance->extensions, &(FerryExtensionType){ interface_type, type }, 1);
    }
  else if (instance->extension_error == NULL)
    {
      instance->extension_error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_EXTENSION,
                                               "It cannot add %s as an extension of %s: %s", name_type (type), name_type (interface_type), fault);
    }
}

/**
 * ferry_plugin_list_extensions:
 * @self: a plugin
 * @n_types: (out) (optional): how many there are
 *
 * Lists the interfaces that the plugin implements, in the order in which it added them.
 * A plugin that is not loaded has none. Call it on the host's thread.
 *
 * Returns: (transfer full) (array length=n_types): the interfaces, followed by `G_TYPE_INVALID`
 * Since: 0.2
 */
GType *
ferry_plugin_list_extensions (FerryPlugin *self,
                              guint *n_types)
{
  g_autoptr (FerryInstance) instance = NULL;
  GType *types;
  guint n;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  instance = ferry_instance_set_find (ferry_plugin_get_instances (self), FERRY_INSTANCE_ROLE_SERVING);
  n = instance != NULL && instance->extensions != NULL ? instance->extensions->len : 0;
  types = g_new0 (GType, n + 1);
  for (guint i = 0; i < n; i++)
    types[i] = g_array_index (instance->extensions, FerryExtensionType, i).interface_type;

  if (n_types != NULL)
    *n_types = n;

  return types;
}
