/* SPDX-License-Identifier: MIT */

/* What the editor offers its plugins. */

#pragma once

#include <ferry.h>
#include <gtk/gtk.h>

#define EDITOR_TYPE_WINDOW (editor_window_get_type ())
G_DECLARE_FINAL_TYPE (EditorWindow, editor_window, EDITOR, WINDOW, GtkWindow)

EditorWindow *editor_window_new (FerryPluginHost *host, const char *url);
const char *editor_window_get_url (EditorWindow *self);
GtkBox *editor_window_get_status_bar (EditorWindow *self);
FerryExtensionSet *editor_window_get_extensions (EditorWindow *self);

/* Each window has one for each plugin that implements it, made with the property "window".
 * That is valid until deactivate has returned, and an extension keeps no reference to it. */
#define EDITOR_TYPE_EXTENSION (editor_extension_get_type ())
G_DECLARE_INTERFACE (EditorExtension, editor_extension, EDITOR, EXTENSION, GObject)

struct _EditorExtensionInterface
{
  GTypeInterface parent_iface;

  void (*activate) (EditorExtension *self);
  void (*deactivate) (EditorExtension *self);
};
