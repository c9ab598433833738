/* SPDX-License-Identifier: MIT */

/* A plugin for the editor whose extension is a widget, and always has requests in flight. */

#include "tests/examples/drivers/editor-probe.h"

G_DECLARE_FINAL_TYPE (Probe, probe, TEST, PROBE, GtkBox)

struct _Probe
{
  GtkBox parent_instance;
  EditorWindow *window; /* NULL once it has been deactivated */
};

static void extension_init (EditorExtensionInterface *iface);

G_DEFINE_DYNAMIC_TYPE_EXTENDED (Probe, probe, GTK_TYPE_BOX, 0, G_IMPLEMENT_INTERFACE_DYNAMIC (EDITOR_TYPE_EXTENSION, extension_init))

static void
count_callback (Probe *self)
{
  probe_tally.n_callbacks++;
  probe_tally.n_late_callbacks += self->window == NULL;
}

static void fetch (Probe *self, const char *url);

static void
on_response (gpointer response,
             const GError *error,
             gpointer self)
{
  count_callback (self);
  if (response == NULL)
    return;

  g_object_unref (response);
  fetch (self, probe_tally.prompt_url);
}

static void
fetch (Probe *self,
       const char *url)
{
  FerryHandle *handle = ferry_handle_for_object (self);

  ferry_deliver (handle, ferry_http_get (handle, url), on_response, self, NULL);
}

static gpointer
keep_fetching (gpointer self,
               GError **error)
{
  FerryHttpResponse *response;

  while ((response = ferry_await (ferry_http_get (NULL, probe_tally.prompt_url), error)) != NULL)
    {
      count_callback (self);
      g_object_unref (response);
    }

  return NULL;
}

static void
probe_activate (EditorExtension *extension)
{
  Probe *self = TEST_PROBE (extension);

  gtk_box_append (editor_window_get_status_bar (self->window), GTK_WIDGET (self));
  fetch (self, editor_window_get_url (self->window));
  ferry_future_unref (ferry_spawn_local (ferry_handle_for_object (self), keep_fetching, self, NULL, NULL));
}

static void
probe_deactivate (EditorExtension *extension)
{
  Probe *self = TEST_PROBE (extension);

  gtk_box_remove (editor_window_get_status_bar (g_steal_pointer (&self->window)), GTK_WIDGET (self));
}

static void
extension_init (EditorExtensionInterface *iface)
{
  iface->activate = probe_activate;
  iface->deactivate = probe_deactivate;
}

static void
probe_set_property (GObject *object,
                    guint prop_id,
                    const GValue *value,
                    GParamSpec *pspec)
{
  TEST_PROBE (object)->window = g_value_get_object (value);
}

static void
probe_class_init (ProbeClass *klass)
{
  G_OBJECT_CLASS (klass)->set_property = probe_set_property;
  g_object_class_override_property (G_OBJECT_CLASS (klass), 1, "window");
}

static void
probe_class_finalize (ProbeClass *klass)
{
}

static void
probe_init (Probe *self)
{
  gtk_widget_set_name (GTK_WIDGET (self), BUILD);
  gtk_box_append (GTK_BOX (self), gtk_label_new (BUILD));
  fetch (self, probe_tally.prompt_url);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_extension (plugin, EDITOR_TYPE_EXTENSION, probe_get_type ());
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
FERRY_PLUGIN_DEFINE_TYPES (probe_register_type);
