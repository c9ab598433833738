/* SPDX-License-Identifier: MIT */

/* The plugin's code is in hooks.c, beside the books that it keeps. Only its static data is here. */

#include "tests/stress/plugin.h"

#ifdef WITH_STATIC_TYPE
typedef GObject StressThing;
typedef GObjectClass StressThingClass;

GType stress_thing_get_type (void);
G_DEFINE_TYPE (StressThing, stress_thing, G_TYPE_OBJECT)

static void
stress_thing_class_init (StressThingClass *klass)
{
}

static void
stress_thing_init (StressThing *self)
{
}
#endif

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  static Statics statics;

#ifdef WITH_STATIC_TYPE
  g_object_unref (g_object_new (stress_thing_get_type (), NULL));
#endif

  return activate_for_stress (plugin, &statics, error);
}

FERRY_PLUGIN_DEFINE (activate);
