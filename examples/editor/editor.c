/* SPDX-License-Identifier: MIT */

/* A window for notes on a URL, whose status bar is filled by plugins. */

#include "editor.h"

struct _EditorWindow
{
  GtkWindow parent_instance;
  char *url;
  GtkBox *status_bar;
  FerryExtensionSet *extensions;
};

G_DEFINE_INTERFACE (EditorExtension, editor_extension, G_TYPE_OBJECT)
G_DEFINE_FINAL_TYPE (EditorWindow, editor_window, GTK_TYPE_WINDOW)

static void
editor_extension_default_init (EditorExtensionInterface *iface)
{
  GParamFlags flags = G_PARAM_WRITABLE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS;

  g_object_interface_install_property (iface, g_param_spec_object ("window", NULL, NULL, EDITOR_TYPE_WINDOW, flags));
}

static void
on_extension_added (FerryExtensionSet *set,
                    FerryPlugin *plugin,
                    EditorExtension *extension)
{
  EDITOR_EXTENSION_GET_IFACE (extension)->activate (extension);
}

static void
on_extension_removed (FerryExtensionSet *set,
                      FerryPlugin *plugin,
                      EditorExtension *extension)
{
  EDITOR_EXTENSION_GET_IFACE (extension)->deactivate (extension);
}

static void
add_extensions (EditorWindow *self,
                FerryPluginHost *host)
{
  self->extensions = ferry_extension_set_new (host, EDITOR_TYPE_EXTENSION, "window", self, NULL);
  g_signal_connect (self->extensions, "extension-added", G_CALLBACK (on_extension_added), NULL);
  g_signal_connect (self->extensions, "extension-removed", G_CALLBACK (on_extension_removed), NULL);

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (self->extensions)); i++)
    {
      g_autoptr (EditorExtension) extension = g_list_model_get_item (G_LIST_MODEL (self->extensions), i);

      EDITOR_EXTENSION_GET_IFACE (extension)->activate (extension);
    }
}

static void
editor_window_dispose (GObject *object)
{
  /* The extensions go while the widgets are still there. */
  g_clear_object (&EDITOR_WINDOW (object)->extensions);

  G_OBJECT_CLASS (editor_window_parent_class)->dispose (object);
}

static void
editor_window_finalize (GObject *object)
{
  g_free (EDITOR_WINDOW (object)->url);

  G_OBJECT_CLASS (editor_window_parent_class)->finalize (object);
}

static void
editor_window_class_init (EditorWindowClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = editor_window_dispose;
  G_OBJECT_CLASS (klass)->finalize = editor_window_finalize;
}

static void
editor_window_init (EditorWindow *self)
{
  GtkWidget *column = gtk_box_new (GTK_ORIENTATION_VERTICAL, 0);

  self->status_bar = GTK_BOX (gtk_box_new (GTK_ORIENTATION_HORIZONTAL, 12));
  gtk_box_append (GTK_BOX (column), g_object_new (GTK_TYPE_TEXT_VIEW, "vexpand", TRUE, "monospace", TRUE, NULL));
  gtk_box_append (GTK_BOX (column), GTK_WIDGET (self->status_bar));
  gtk_window_set_child (GTK_WINDOW (self), column);
  gtk_window_set_default_size (GTK_WINDOW (self), 480, 320);
}

EditorWindow *
editor_window_new (FerryPluginHost *host,
                   const char *url)
{
  EditorWindow *self = g_object_new (EDITOR_TYPE_WINDOW, "title", url, NULL);

  self->url = g_strdup (url);
  add_extensions (self, host);

  return self;
}

const char *
editor_window_get_url (EditorWindow *self)
{
  return self->url;
}

GtkBox *
editor_window_get_status_bar (EditorWindow *self)
{
  return self->status_bar;
}

FerryExtensionSet *
editor_window_get_extensions (EditorWindow *self)
{
  return self->extensions;
}
