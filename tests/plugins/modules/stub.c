/* SPDX-License-Identifier: MIT */

/* A plugin that leaves its hooks to the test program. Its variants are listed in meson.build. */

#include "tests/plugins/modules/stub.h"

#include <dlfcn.h>

#ifdef ABI
#undef FERRY_PLUGIN_ABI_VERSION
#define FERRY_PLUGIN_ABI_VERSION ABI
#endif

#ifndef BUILD
#define BUILD 1
#endif

#ifdef WITH_STATIC_TYPE
typedef GObject StubThing;
typedef GObjectClass StubThingClass;

GType stub_thing_get_type (void);

G_DEFINE_TYPE (StubThing, stub_thing, G_TYPE_OBJECT)

static void
stub_thing_class_init (StubThingClass *klass)
{
}

static void
stub_thing_init (StubThing *self)
{
}

typedef GBytes StubBox;

GType stub_box_get_type (void);
GType stub_pointer_get_type (void);
GType stub_kind_get_type (void);
GType stub_flags_get_type (void);

/* clang-format off */
G_DEFINE_BOXED_TYPE (StubBox, stub_box, g_bytes_ref, g_bytes_unref)
G_DEFINE_POINTER_TYPE (StubPointer, stub_pointer)
G_DEFINE_ENUM_TYPE (StubKind, stub_kind, G_DEFINE_ENUM_VALUE (1, "one"))
G_DEFINE_FLAGS_TYPE (StubFlags, stub_flags, G_DEFINE_ENUM_VALUE (1, "one"))
/* clang-format on */

/* As Vala's code does it. */
static GType
stub_direct_get_type (void)
{
  static const GTypeInfo info = { .class_size = sizeof (GObjectClass), .instance_size = sizeof (GObject) };
  static GType type;

  if (type == 0)
    type = g_type_register_static (G_TYPE_OBJECT, "StubDirect", &info, 0);

  return type;
}

/* All but the first are registered only now, long after the load. */
static GVariant *
types (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  return g_variant_new_printf ("%s %s %s %s %s %s", g_type_name (stub_thing_get_type ()), g_type_name (stub_box_get_type ()),
                               g_type_name (stub_pointer_get_type ()), g_type_name (stub_kind_get_type ()),
                               g_type_name (stub_flags_get_type ()), g_type_name (stub_direct_get_type ()));
}
#endif

#ifdef WITH_DLADDR
/* Whether a file lies beside the module, where it would look for its data or open a library. */
static GVariant *
finds (FerryCall *call,
       GVariant *name,
       gpointer data,
       GError **error)
{
  Dl_info self;
  g_autofree char *directory = dladdr (finds, &self) != 0 ? g_path_get_dirname (self.dli_fname) : NULL;
  g_autofree char *path = g_build_filename (directory, g_variant_get_string (name, NULL), NULL);

  return g_variant_new_boolean (g_file_test (path, G_FILE_TEST_IS_REGULAR));
}
#endif

#ifdef WITH_DESTRUCTOR
__attribute__ ((destructor)) static void
tidy_up (void)
{
  g_debug ("The stub is finalized");
}
#endif

int neighbour_get_number (void);
int outer_get_number (void);

static GVariant *
build (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  return g_variant_new_int32 (BUILD);
}

/* Its error and its answer both point into this module. */
static GVariant *
dangle (FerryCall *call,
        GVariant *args,
        gpointer data,
        GError **error)
{
  static const char text[] = "static text";

  if (!g_variant_get_boolean (args))
    return g_variant_new_from_data (G_VARIANT_TYPE_STRING, text, sizeof text, TRUE, NULL, NULL);

  g_set_error_literal (error, g_quark_from_static_string ("stub-error-quark"), 0, "Failed on purpose");

  return NULL;
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
#ifdef WITH_STATIC_TYPE
  g_object_unref (g_object_new (stub_thing_get_type (), NULL));
  ferry_plugin_add_hook (plugin, "types", "()", FERRY_HOOK_MODE_MAIN, types, NULL, NULL);
#endif
#ifdef WITH_DLADDR
  ferry_plugin_add_hook (plugin, "finds", "s", FERRY_HOOK_MODE_MAIN, finds, NULL, NULL);
#endif

  ferry_plugin_add_hook (plugin, "build", "()", FERRY_HOOK_MODE_MAIN, build, NULL, NULL);
  ferry_plugin_add_hook (plugin, "dangle", "b", FERRY_HOOK_MODE_TASK, dangle, NULL, NULL);

  return stub_activate (plugin, error);
}

FERRY_PLUGIN_DEFINE (activate);
