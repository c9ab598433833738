/* SPDX-License-Identifier: MIT */

#include "tests/plugins/panel.h"

typedef GObject TestBase;
typedef GObjectClass TestBaseClass;

enum
{
  PROP_WINDOW = 1,
  PROP_ROWS,
  PROP_HEIGHT,
  PROP_PLUGIN,
};

void (*on_clock_constructed) (TestClock *clock);

GType test_base_get_type (void);

/* clang-format off */
G_DEFINE_INTERFACE (TestPanel, test_panel, G_TYPE_OBJECT)
G_DEFINE_ABSTRACT_TYPE (TestBase, test_base, G_TYPE_OBJECT)
G_DEFINE_FINAL_TYPE_WITH_CODE (TestClock, test_clock, test_base_get_type (), G_IMPLEMENT_INTERFACE (test_panel_get_type (), NULL))
/* clang-format on */

static void
test_panel_default_init (TestPanelInterface *iface)
{
  g_object_interface_install_property (iface, g_param_spec_object ("window", NULL, NULL, G_TYPE_LIST_MODEL, G_PARAM_WRITABLE | G_PARAM_CONSTRUCT_ONLY));
  g_object_interface_install_property (iface, g_param_spec_uint ("rows", NULL, NULL, 1, 9, 1, G_PARAM_WRITABLE));
  g_object_interface_install_property (iface, g_param_spec_uint ("height", NULL, NULL, 0, 9, 0, G_PARAM_READABLE));
}

static void
test_base_class_init (TestBaseClass *klass)
{
}

static void
test_base_init (TestBase *self)
{
  g_autoptr (GObject) helper = g_object_new (G_TYPE_OBJECT, NULL);

  g_assert_true (ferry_handle_for_object (helper) != ferry_handle_get_current ());
  ((TestClock *) self)->scopes[0] = ferry_handle_for_object (self);
}

static void
test_clock_get_property (GObject *object,
                         guint prop_id,
                         GValue *value,
                         GParamSpec *pspec)
{
  g_value_set_uint (value, TEST_CLOCK (object)->rows);
}

static void
test_clock_set_property (GObject *object,
                         guint prop_id,
                         const GValue *value,
                         GParamSpec *pspec)
{
  TestClock *self = TEST_CLOCK (object);

  if (prop_id == PROP_WINDOW)
    self->window = g_value_get_object (value);
  else if (prop_id == PROP_ROWS)
    self->rows = g_value_get_uint (value);
  else
    self->plugin = g_value_get_object (value);
}

static void
test_clock_constructed (GObject *object)
{
  TEST_CLOCK (object)->scopes[2] = ferry_handle_get_current ();
  if (on_clock_constructed != NULL)
    on_clock_constructed (TEST_CLOCK (object));
}

static void
test_clock_class_init (TestClockClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = test_clock_get_property;
  object_class->set_property = test_clock_set_property;
  object_class->constructed = test_clock_constructed;
  g_object_class_override_property (object_class, PROP_WINDOW, "window");
  g_object_class_override_property (object_class, PROP_ROWS, "rows");
  g_object_class_override_property (object_class, PROP_HEIGHT, "height");
  g_object_class_install_property (object_class, PROP_PLUGIN,
                                   g_param_spec_object ("plugin", NULL, NULL, FERRY_TYPE_PLUGIN, G_PARAM_WRITABLE | G_PARAM_CONSTRUCT_ONLY));
}

static void
test_clock_init (TestClock *self)
{
  self->scopes[1] = ferry_handle_for_object (self);
}

static GVariant *
note_deactivation (FerryCall *call,
                   GVariant *args,
                   gpointer id,
                   GError **error)
{
  journal_add ("~%s", (char *) id);

  return NULL;
}

gboolean
add_clock (FerryPlugin *plugin,
           GError **error)
{
  ferry_plugin_add_extension (plugin, test_panel_get_type (), test_clock_get_type ());
  if (g_str_equal (ferry_plugin_get_id (plugin), "polite"))
    ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_BLOCKING, note_deactivation, "polite", NULL);

  return TRUE;
}

static void
note_change (FerryExtensionSet *set,
             FerryPlugin *plugin,
             TestClock *clock,
             const char *sign)
{
  g_assert_true (g_object_get_data (G_OBJECT (set), "thread") == g_thread_self ());
  g_assert_null (ferry_get_cancellable ());
  g_assert_true (ferry_extension_set_get_plugin (set, clock) == plugin);
  journal_add ("%s%s", sign, ferry_plugin_get_id (plugin));
}

FerryExtensionSet *
new_panels (Rig *rig,
            gpointer window)
{
  FerryExtensionSet *set = ferry_extension_set_new (rig->host, test_panel_get_type (), "window", window, "rows", 3, NULL);

  g_object_set_data (G_OBJECT (set), "thread", g_thread_self ());
  g_signal_connect (set, "extension-added", G_CALLBACK (note_change), "+");
  g_signal_connect (set, "extension-removed", G_CALLBACK (note_change), "-");

  return set;
}

TestClock *
get_clock (FerryExtensionSet *set,
           guint position)
{
  g_autoptr (TestClock) clock = g_list_model_get_item (G_LIST_MODEL (set), position);

  assert_non_null (clock);

  return clock;
}
