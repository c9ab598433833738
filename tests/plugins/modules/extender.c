/* SPDX-License-Identifier: MIT */

/* A plugin with dynamic types. Its extension is a GInitable, whose error tells what it knows. */

#include <ferry.h>

G_DECLARE_DERIVABLE_TYPE (Helper, helper, TEST, HELPER, GObject)
G_DECLARE_FINAL_TYPE (Extender, extender, TEST, EXTENDER, GObject)

struct _HelperClass
{
  GObjectClass parent_class;
};

typedef struct
{
  int builds[64];
} HelperPrivate;

struct _Extender
{
  GObject parent_instance;
};

static guint n_helper_classes;

static void initable_init (GInitableIface *iface);
GType mood_get_type (void);

/* clang-format off */
G_DEFINE_DYNAMIC_TYPE_EXTENDED (Helper, helper, G_TYPE_OBJECT, 0, G_ADD_PRIVATE_DYNAMIC (Helper))
G_DEFINE_DYNAMIC_TYPE_EXTENDED (Extender, extender, G_TYPE_OBJECT, 0, G_IMPLEMENT_INTERFACE_DYNAMIC (G_TYPE_INITABLE, initable_init))
G_DEFINE_ENUM_TYPE (Mood, mood, G_DEFINE_ENUM_VALUE (BUILD, "static"))
/* clang-format on */

static GType dynamic_enum;
static GType dynamic_flags;

static void
helper_class_init (HelperClass *klass)
{
  n_helper_classes++;
}

static void
helper_class_finalize (HelperClass *klass)
{
}

static void
helper_init (Helper *self)
{
  ((HelperPrivate *) helper_get_instance_private (self))->builds[0] = BUILD;
}

static gboolean
report (GInitable *initable,
        GCancellable *cancellable,
        GError **error)
{
  g_autoptr (Helper) helper = g_object_new (helper_get_type (), NULL);
  g_autoptr (GEnumClass) mood = g_type_class_ref (mood_get_type ());
  g_autoptr (GEnumClass) kind = g_type_class_ref (dynamic_enum);
  g_autoptr (GFlagsClass) flags = g_type_class_ref (dynamic_flags);

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED, "builds %d %d %d %u, classes %u",
               ((HelperPrivate *) helper_get_instance_private (helper))->builds[0], mood->maximum, kind->maximum, flags->mask,
               n_helper_classes);

  return FALSE;
}

static void
initable_init (GInitableIface *iface)
{
  iface->init = report;
}

static void
extender_class_init (ExtenderClass *klass)
{
}

static void
extender_class_finalize (ExtenderClass *klass)
{
}

static void
extender_init (Extender *self)
{
}

static void
register_types (GTypeModule *module)
{
  static const GEnumValue kinds[] = { { BUILD, "KIND", "kind" }, { 0 } };
  static const GFlagsValue flags[] = { { BUILD, "FLAG", "flag" }, { 0 } };

  helper_register_type (module);
  extender_register_type (module);
  dynamic_enum = g_type_module_register_enum (module, "ExtenderKind", kinds);
  dynamic_flags = g_type_module_register_flags (module, "ExtenderFlags", flags);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_extension (plugin, G_TYPE_INITABLE, extender_get_type ());
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
FERRY_PLUGIN_DEFINE_TYPES (register_types);
