/* SPDX-License-Identifier: MIT */

/* What a plugin implements to add a card to the side bar. Each window has one instance of it. */

#pragma once

#include <ferry.h>
#include <gtk/gtk.h>

#define SEARCH_TYPE_EXTENSION (search_extension_get_type ())
G_DECLARE_INTERFACE (SearchExtension, search_extension, SEARCH, EXTENSION, GObject)

struct _SearchExtensionInterface
{
  GTypeInterface parent_iface;

  /* Returns a floating widget, which stays in the window for as long as the extension's scope is open. */
  GtkWidget *(*create_card) (SearchExtension *self, const char *server);
};
