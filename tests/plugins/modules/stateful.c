/* SPDX-License-Identifier: MIT */

/* A plugin with a static type, and so with one mapping, that keeps its state in a static variable. */

#include "tests/plugins/modules/stub.h"

#include <stdatomic.h>

typedef GObject StatefulThing;
typedef GObjectClass StatefulThingClass;

GType stateful_thing_get_type (void);

G_DEFINE_TYPE (StatefulThing, stateful_thing, G_TYPE_OBJECT)

static void
stateful_thing_class_init (StatefulThingClass *klass)
{
}

static void
stateful_thing_init (StatefulThing *self)
{
}

static GObject *state;
static atomic_int n_running;

static GVariant *
describe (FerryCall *call,
          GVariant *args,
          gpointer data,
          GError **error)
{
  return g_variant_new_string (state != NULL ? G_OBJECT_TYPE_NAME (state) : "freed");
}

/* Takes the address of a FerryFunc and of its data, which it calls. Answers how many such calls were running. */
static GVariant *
run (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  int n_at_once = ++n_running;
  guint64 func, func_data;

  g_variant_get (args, "(tt)", &func, &func_data);
  ((FerryFunc) (guintptr) func) ((gpointer) (guintptr) func_data, error); /* NOLINT(performance-no-int-to-ptr) */
  n_running--;

  return g_variant_new_int32 (n_at_once);
}

static void
free_state (gpointer data)
{
  g_clear_object (&state);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  state = g_object_new (stateful_thing_get_type (), NULL);

  ferry_plugin_add_hook (plugin, "run", "(tt)", FERRY_HOOK_MODE_BLOCKING, run, NULL, free_state);
  ferry_plugin_add_hook (plugin, "describe", "()", FERRY_HOOK_MODE_MAIN, describe, NULL, NULL);

  return stub_activate (plugin, error);
}

FERRY_PLUGIN_DEFINE (activate);
