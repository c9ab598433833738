/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>
#include <gtk/gtk.h>

G_DECLARE_FINAL_TYPE (SearchWindow, search_window, SEARCH, WINDOW, GtkWindow)

GtkWindow *search_window_new (FerryPluginHost *host, const char *server);

/* Puts a title and a note between two widgets, either of which may be NULL. */
GtkWidget *row_new (GtkWidget *start, const char *title, const char *note, GtkWidget *end);

GtkWidget *plugin_row_new (FerryPluginHost *host, FerryPlugin *plugin);

/* Fetches its picture when @downloads has a permit. */
GtkWidget *thumbnail_new (const char *url, FerrySemaphore *downloads);
