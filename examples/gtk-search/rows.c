/* SPDX-License-Identifier: MIT */

/* The rows of the window's two lists. */

#include "examples/gtk-search/search.h"

static GtkWidget *
label_new (const char *text,
           const char *style)
{
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 0.0, "ellipsize", PANGO_ELLIPSIZE_END, NULL);

  gtk_widget_add_css_class (label, style);
  return label;
}

GtkWidget *
row_new (GtkWidget *start,
         const char *title,
         const char *note,
         GtkWidget *end)
{
  GtkBox *row = g_object_new (GTK_TYPE_BOX, "spacing", 12, NULL);
  GtkBox *labels = g_object_new (GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 2,
                                 "hexpand", TRUE, "valign", GTK_ALIGN_CENTER, NULL);

  gtk_box_append (labels, label_new (title, "name"));
  gtk_box_append (labels, label_new (note, "note"));

  if (start != NULL)
    gtk_box_append (row, start);
  gtk_box_append (row, GTK_WIDGET (labels));
  if (end != NULL)
    gtk_box_append (row, end);

  return g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", row, "activatable", FALSE, "focusable", FALSE, NULL);
}

static void
on_switched (GtkSwitch *toggle,
             GParamSpec *pspec,
             FerryPluginHost *host)
{
  FerryPlugin *plugin = g_object_get_data (G_OBJECT (toggle), "plugin");
  g_autoptr (GError) error = NULL;

  if (gtk_switch_get_active (toggle) == ferry_plugin_get_loaded (plugin))
    return;

  /* Unloading is safe at any moment: it cancels whatever the plugin is doing. */
  if (!gtk_switch_get_active (toggle))
    ferry_future_unref (ferry_plugin_host_unload (host, plugin));
  else if (!ferry_plugin_host_load_plugin (host, plugin, &error))
    gtk_switch_set_active (toggle, FALSE);

  gtk_widget_set_tooltip_text (GTK_WIDGET (toggle), error != NULL ? error->message : NULL);
}

GtkWidget *
plugin_row_new (FerryPluginHost *host,
                FerryPlugin *plugin)
{
  GtkWidget *toggle = g_object_new (GTK_TYPE_SWITCH, "name", ferry_plugin_get_id (plugin),
                                    "valign", GTK_ALIGN_CENTER, NULL);

  g_object_set_data_full (G_OBJECT (toggle), "plugin", g_object_ref (plugin), g_object_unref);
  g_object_bind_property (plugin, "loaded", toggle, "active", G_BINDING_SYNC_CREATE);
  g_signal_connect_object (toggle, "notify::active", G_CALLBACK (on_switched), host, 0);

  return row_new (NULL, ferry_plugin_get_name (plugin), ferry_plugin_get_description (plugin), toggle);
}
