/* SPDX-License-Identifier: MIT */

/* One extension, for libpeas or for Ferry. plugin-hosts.c writes a number over the hashes in each copy. */

#ifdef FOR_LIBPEAS
#include <libpeas/peas.h>
#else
#include <ferry.h>
#endif

#ifdef WITH_GTK
#include <gtk/gtk.h>
#endif

static GType type;

static void
register_types (GTypeModule *module)
{
  static const GTypeInfo info = { .class_size = sizeof (GObjectClass), .instance_size = sizeof (GObject) };

#ifdef WITH_GTK
  g_assert_cmpuint (gtk_get_major_version (), ==, GTK_MAJOR_VERSION);
#endif

  type = g_type_module_register_type (module, G_TYPE_OBJECT, "BenchThing####", &info, 0);
  g_type_module_add_interface (module, type, G_TYPE_INITABLE, &(GInterfaceInfo){ 0 });
}

#ifdef FOR_LIBPEAS
void peas_register_types (PeasObjectModule *module);

void
peas_register_types (PeasObjectModule *module)
{
  register_types (G_TYPE_MODULE (module));
  peas_object_module_register_extension_type (module, G_TYPE_INITABLE, type);
}
#else
static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_extension (plugin, G_TYPE_INITABLE, type);
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
FERRY_PLUGIN_DEFINE_TYPES (register_types);
#endif
