/* SPDX-License-Identifier: MIT */

/* The properties with which an extension set makes its instances. */

#include "plugins/host/ferry-plugin-host-private.h"

#include <gobject/gvaluecollector.h>

#define PLUGIN_PROPERTY "plugin"

/* An object that is held weakly. Its weak notify has a reference too, because the notify cannot
 * be taken back from an object whose last reference is going, as a window's is when it drops its set. */
typedef struct
{
  GWeakRef object;
  GWeakRef owner;
  void (*on_disposed) (gpointer owner);
  atomic_bool is_disposed;
} Watch;

typedef struct
{
  const char *name; /* interned */
  GValue value;     /* empty if there is a @watch */
  Watch *watch;
} Property;

struct _FerryConstructProperties
{
  GType type;
  GObject *owner;
  void (*on_disposed) (gpointer owner);
  GArray *properties; /* (element-type Property) */
};

static void
watch_clear (gpointer data)
{
  Watch *watch = data;

  g_weak_ref_clear (&watch->object);
  g_weak_ref_clear (&watch->owner);
}

static void
on_object_disposed (gpointer data,
                    GObject *object)
{
  Watch *watch = data;
  g_autoptr (GObject) owner = g_weak_ref_get (&watch->owner);

  watch->is_disposed = TRUE;
  if (owner != NULL)
    watch->on_disposed (owner);

  g_atomic_rc_box_release_full (watch, watch_clear);
}

static Watch *
watch_new (FerryConstructProperties *self,
           GObject *object)
{
  Watch *watch = g_atomic_rc_box_new0 (Watch);

  g_weak_ref_init (&watch->object, object);
  g_weak_ref_init (&watch->owner, self->owner);
  watch->on_disposed = self->on_disposed;
  g_object_weak_ref (object, on_object_disposed, g_atomic_rc_box_acquire (watch));

  return watch;
}

static void
property_clear (gpointer data)
{
  Property *property = data;
  Watch *watch = property->watch;
  g_autoptr (GObject) object = watch != NULL ? g_weak_ref_get (&watch->object) : NULL;

  g_value_unset (&property->value);
  if (watch == NULL)
    return;

  g_weak_ref_set (&watch->owner, NULL);
  if (object != NULL && !watch->is_disposed)
    {
      g_object_weak_unref (object, on_object_disposed, watch);
      g_atomic_rc_box_release_full (watch, watch_clear);
    }

  g_atomic_rc_box_release_full (property->watch, watch_clear);
}

FerryConstructProperties *
ferry_construct_properties_new (GType type,
                                gpointer owner,
                                void (*on_disposed) (gpointer owner))
{
  FerryConstructProperties *self = g_new (FerryConstructProperties, 1);

  *self = (FerryConstructProperties){ type, owner, on_disposed, g_array_new (FALSE, FALSE, sizeof (Property)) };
  g_array_set_clear_func (self->properties, property_clear);

  return self;
}

void
ferry_construct_properties_free (FerryConstructProperties *self)
{
  g_array_unref (self->properties);
  g_free (self);
}

/* The class or interface keeps its reference, and with it the result. */
static GParamSpec *
find_own_property (GType type,
                   const char *name)
{
  gpointer vtable;

  if (G_TYPE_IS_OBJECT (type))
    {
      vtable = g_type_class_peek (type);
      return g_object_class_find_property (vtable != NULL ? vtable : g_type_class_ref (type), name);
    }

  vtable = g_type_default_interface_peek (type);

  return g_object_interface_find_property (vtable != NULL ? vtable : g_type_default_interface_ref (type), name);
}

static Property *
find_given (FerryConstructProperties *self,
            const char *interned_name)
{
  for (guint i = 0; i < self->properties->len; i++)
    if (g_array_index (self->properties, Property, i).name == interned_name)
      return &g_array_index (self->properties, Property, i);

  return NULL;
}

static gpointer
fail (FerryConstructProperties *self,
      const char *name,
      const char *reason,
      GError **error)
{
  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_EXTENSION, "Cannot make extensions of %s with the property “%s”: %s",
               g_type_name (self->type), name, reason);

  return NULL;
}

/* Every extension has the properties of the interface and of its prerequisites. */
static GParamSpec *
find_property (FerryConstructProperties *self,
               const char *name,
               GError **error)
{
  g_autofree GType *prerequisites = G_TYPE_IS_INTERFACE (self->type) ? g_type_interface_prerequisites (self->type, NULL) : NULL;
  GParamSpec *pspec = find_own_property (self->type, name);

  for (GType *type = prerequisites; pspec == NULL && type != NULL && *type != G_TYPE_INVALID; type++)
    pspec = find_own_property (*type, name);

  if (pspec == NULL)
    return fail (self, name, "there is no such property", error);
  if (!(pspec->flags & G_PARAM_WRITABLE))
    return fail (self, name, "it is not writable", error);
  if (find_given (self, g_intern_string (pspec->name)) != NULL)
    return fail (self, name, "it is given twice", error);

  return pspec;
}

static gboolean
holds_object (const GValue *value)
{
  return g_type_is_a (G_VALUE_TYPE (value), G_TYPE_OBJECT);
}

/* A binding may put an object in a value of any of its types, so that of the object decides. */
static gboolean
convert (const GValue *from,
         GValue *to)
{
  gpointer object;

  if (!holds_object (from) || !holds_object (to))
    return g_value_transform (from, to);

  object = g_value_get_object (from);
  if (object != NULL && !g_type_is_a (G_OBJECT_TYPE (object), G_VALUE_TYPE (to)))
    return FALSE;

  g_value_set_object (to, object);

  return TRUE;
}

gboolean
ferry_construct_properties_add (FerryConstructProperties *self,
                                const char *name,
                                const GValue *value,
                                GError **error)
{
  GParamSpec *pspec = find_property (self, name, error);
  Property property = { 0 };

  if (pspec == NULL)
    return FALSE;

  property.name = g_intern_string (pspec->name);
  g_value_init (&property.value, pspec->value_type);

  if (!G_IS_VALUE (value) || !convert (value, &property.value) ||
      (g_param_value_validate (pspec, &property.value) && !(pspec->flags & G_PARAM_LAX_VALIDATION)))
    {
      g_autofree char *reason = g_strdup_printf ("the value is not a %s, or is out of range", g_type_name (pspec->value_type));

      g_value_unset (&property.value);
      fail (self, name, reason, error);
      return FALSE;
    }

  if (holds_object (&property.value) && g_value_get_object (&property.value) != NULL)
    {
      property.watch = watch_new (self, g_value_get_object (&property.value));
      g_value_reset (&property.value);
    }

  g_array_append_val (self->properties, property);

  return TRUE;
}

gboolean
ferry_construct_properties_add_valist (FerryConstructProperties *self,
                                       const char *first_name,
                                       va_list args,
                                       GError **error)
{
  for (const char *name = first_name; name != NULL; name = va_arg (args, const char *))
    {
      GParamSpec *pspec = find_property (self, name, error);
      g_autofree char *reason = NULL;
      GValue value = G_VALUE_INIT;
      gboolean added;

      if (pspec == NULL)
        return FALSE;

      /* After a failure the value is in no state to be unset. */
      G_VALUE_COLLECT_INIT (&value, pspec->value_type, args, 0, &reason);
      if (reason != NULL)
        {
          fail (self, name, reason, error);
          return FALSE;
        }

      added = ferry_construct_properties_add (self, name, &value, error);
      g_value_unset (&value);
      if (!added)
        return FALSE;
    }

  return TRUE;
}

GPtrArray *
ferry_construct_properties_ref_objects (FerryConstructProperties *self)
{
  GPtrArray *objects = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < self->properties->len; i++)
    {
      Watch *watch = g_array_index (self->properties, Property, i).watch;
      GObject *object = watch != NULL ? g_weak_ref_get (&watch->object) : NULL;

      if (object != NULL)
        g_ptr_array_add (objects, object);
    }

  return objects;
}

static gboolean
wants_plugin (FerryConstructProperties *self,
              GType type)
{
  GParamSpec *pspec = find_own_property (type, PLUGIN_PROPERTY);

  return pspec != NULL && pspec->value_type == FERRY_TYPE_PLUGIN && (pspec->flags & G_PARAM_WRITABLE) &&
         find_given (self, g_intern_static_string (PLUGIN_PROPERTY)) == NULL;
}

GObject *
ferry_construct_properties_instantiate (FerryConstructProperties *self,
                                        GType type,
                                        FerryPlugin *plugin,
                                        FerryScope *scope)
{
  g_autofree const char **names = g_new (const char *, self->properties->len + 1);
  g_autoptr (GArray) values = g_array_new (FALSE, TRUE, sizeof (GValue));
  guint n = 0;

  g_array_set_clear_func (values, (GDestroyNotify) g_value_unset);
  g_array_set_size (values, self->properties->len + 1);

  for (; n < self->properties->len; n++)
    {
      Property *property = &g_array_index (self->properties, Property, n);
      GValue *value = g_value_init (&g_array_index (values, GValue, n), G_VALUE_TYPE (&property->value));

      names[n] = property->name;
      if (property->watch == NULL)
        {
          g_value_copy (&property->value, value);
          continue;
        }

      g_value_take_object (value, g_weak_ref_get (&property->watch->object));
      if (g_value_get_object (value) == NULL)
        return NULL;
    }

  if (wants_plugin (self, type))
    {
      names[n] = PLUGIN_PROPERTY;
      g_value_set_object (g_value_init (&g_array_index (values, GValue, n++), FERRY_TYPE_PLUGIN), plugin);
    }

  return ferry_object_new_in_scope (scope, type, n, names, (GValue *) values->data);
}
