/* SPDX-License-Identifier: MIT */

/* A plugin for the editor, which shows in each window's status bar how large its page is. */

#include "editor.h"

G_DECLARE_FINAL_TYPE (PageSize, page_size, PAGE, SIZE, GObject)

struct _PageSize
{
  GObject parent_instance;
  EditorWindow *window;
  GtkWidget *label;
};

static void extension_init (EditorExtensionInterface *iface);

G_DEFINE_DYNAMIC_TYPE_EXTENDED (PageSize, page_size, G_TYPE_OBJECT, 0, G_IMPLEMENT_INTERFACE_DYNAMIC (EDITOR_TYPE_EXTENSION, extension_init))

static void
show_size (gpointer value,
           const GError *error,
           gpointer label)
{
  g_autoptr (FerryHttpResponse) response = value;
  g_autofree char *size = response != NULL ? g_format_size (g_bytes_get_size (ferry_http_response_get_body (response))) : NULL;

  gtk_label_set_text (label, size != NULL ? size : error->message);
}

static void
page_size_activate (EditorExtension *extension)
{
  PageSize *self = PAGE_SIZE (extension);
  FerryHandle *handle = ferry_handle_for_object (self);

  self->label = gtk_label_new ("…");
  gtk_box_append (editor_window_get_status_bar (self->window), self->label);
  ferry_deliver (handle, ferry_http_get (handle, editor_window_get_url (self->window)), show_size, self->label, NULL);
}

static void
page_size_deactivate (EditorExtension *extension)
{
  PageSize *self = PAGE_SIZE (extension);

  gtk_box_remove (editor_window_get_status_bar (self->window), self->label);
}

static void
extension_init (EditorExtensionInterface *iface)
{
  iface->activate = page_size_activate;
  iface->deactivate = page_size_deactivate;
}

static void
page_size_set_property (GObject *object,
                        guint prop_id,
                        const GValue *value,
                        GParamSpec *pspec)
{
  PAGE_SIZE (object)->window = g_value_get_object (value);
}

static void
page_size_class_init (PageSizeClass *klass)
{
  G_OBJECT_CLASS (klass)->set_property = page_size_set_property;
  g_object_class_override_property (G_OBJECT_CLASS (klass), 1, "window");
}

static void
page_size_class_finalize (PageSizeClass *klass)
{
}

static void
page_size_init (PageSize *self)
{
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_extension (plugin, EDITOR_TYPE_EXTENSION, page_size_get_type ());
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
FERRY_PLUGIN_DEFINE_TYPES (page_size_register_type);
