/* SPDX-License-Identifier: MIT */

/* ferry-search URL: searches the demo server as you type. Start reading at search-window.c. */

#include "examples/gtk-search/search.h"

#include <glib-unix.h>
#include <stdlib.h>

static FerryPluginHost *host;

static void
on_startup (GApplication *app)
{
  host = ferry_plugin_host_new (NULL);
  ferry_plugin_host_add_search_path (host, PLUGIN_DIR);

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);
      g_autoptr (GError) error = NULL;

      if (!ferry_plugin_host_load_plugin (host, plugin, &error))
        g_warning ("%s", error->message);
    }
}

static gboolean
close_window (gpointer app)
{
  GtkWindow *window = gtk_application_get_active_window (app);

  if (window != NULL)
    gtk_window_close (window);

  return G_SOURCE_CONTINUE;
}

static void
on_activate (GtkApplication *app,
             const char *server)
{
  GtkWindow *window = search_window_new (host, server);

  gtk_application_add_window (app, window);
  gtk_window_present (window);
  g_unix_signal_add (SIGINT, close_window, app);
  g_unix_signal_add (SIGTERM, close_window, app);
}

static void
on_shutdown (GApplication *app)
{
  g_autoptr (GError) error = NULL;

  if (!ferry_plugin_host_shutdown (host, 2000, &error))
    g_warning ("%s", error->message);

  g_clear_object (&host);
}

int
main (int argc,
      char **argv)
{
  g_autoptr (GtkApplication) app = NULL;

  if (argc != 2 || !g_uri_is_valid (argv[1], G_URI_FLAGS_NONE, NULL))
    {
      g_printerr ("Usage: ferry-search URL\nThe URL is the one that ferry-demo-server prints.\n");
      return EXIT_FAILURE;
    }

  app = gtk_application_new ("org.example.FerrySearch", G_APPLICATION_NON_UNIQUE);
  g_signal_connect (app, "startup", G_CALLBACK (on_startup), NULL);
  g_signal_connect (app, "activate", G_CALLBACK (on_activate), argv[1]);
  g_signal_connect (app, "shutdown", G_CALLBACK (on_shutdown), NULL);

  return g_application_run (G_APPLICATION (app), 1, argv);
}
