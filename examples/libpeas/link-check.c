/* SPDX-License-Identifier: MIT */

/* An ordinary libpeas plugin, for an app whose activatable object is a GActionMap, as a window is.
 * Its action "check-link" takes a URL, and the action's state then tells what came of it. */

#include <ferry.h>
#include <libpeas/peas.h>

G_DECLARE_FINAL_TYPE (LinkCheck, link_check, LINK, CHECK, GObject)

struct _LinkCheck
{
  GObject parent_instance;
  GActionMap *window;
  GSimpleAction *action;
};

static void activatable_init (PeasActivatableInterface *iface);

G_DEFINE_DYNAMIC_TYPE_EXTENDED (LinkCheck, link_check, G_TYPE_OBJECT, 0, G_IMPLEMENT_INTERFACE_DYNAMIC (PEAS_TYPE_ACTIVATABLE, activatable_init))

static void
show_outcome (gpointer value,
              const GError *error,
              gpointer data)
{
  g_autoptr (FerryHttpResponse) response = value;
  LinkCheck *self = data;

  g_simple_action_set_state (self->action, g_variant_new_string (response != NULL ? "It works" : error->message));
}

static void
check_link (GSimpleAction *action,
            GVariant *url,
            LinkCheck *self)
{
  FerryHandle *handle = ferry_handle_for_object (self);

  ferry_deliver (handle, ferry_http_get (handle, g_variant_get_string (url, NULL)), show_outcome, self, NULL);
}

static void
link_check_activate (PeasActivatable *activatable)
{
  g_action_map_add_action (LINK_CHECK (activatable)->window, G_ACTION (LINK_CHECK (activatable)->action));
}

static void
link_check_deactivate (PeasActivatable *activatable)
{
  g_action_map_remove_action (LINK_CHECK (activatable)->window, "check-link");
}

static void
activatable_init (PeasActivatableInterface *iface)
{
  iface->activate = link_check_activate;
  iface->deactivate = link_check_deactivate;
}

static void
link_check_get_property (GObject *object,
                         guint prop_id,
                         GValue *value,
                         GParamSpec *pspec)
{
  g_value_set_object (value, LINK_CHECK (object)->window);
}

static void
link_check_set_property (GObject *object,
                         guint prop_id,
                         const GValue *value,
                         GParamSpec *pspec)
{
  LINK_CHECK (object)->window = g_value_get_object (value);
}

static void
link_check_finalize (GObject *object)
{
  g_object_unref (LINK_CHECK (object)->action);

  G_OBJECT_CLASS (link_check_parent_class)->finalize (object);
}

static void
link_check_class_init (LinkCheckClass *klass)
{
  G_OBJECT_CLASS (klass)->get_property = link_check_get_property;
  G_OBJECT_CLASS (klass)->set_property = link_check_set_property;
  G_OBJECT_CLASS (klass)->finalize = link_check_finalize;
  g_object_class_override_property (G_OBJECT_CLASS (klass), 1, "object");
}

static void
link_check_class_finalize (LinkCheckClass *klass)
{
}

static void
link_check_init (LinkCheck *self)
{
  self->action = g_simple_action_new_stateful ("check-link", G_VARIANT_TYPE_STRING, g_variant_new_string (""));
  g_signal_connect_object (self->action, "activate", G_CALLBACK (check_link), self, 0);
}

__attribute__ ((visibility ("default"))) void peas_register_types (PeasObjectModule *module);

void
peas_register_types (PeasObjectModule *module)
{
  link_check_register_type (G_TYPE_MODULE (module));
  peas_object_module_register_extension_type (module, PEAS_TYPE_ACTIVATABLE, link_check_get_type ());
}
