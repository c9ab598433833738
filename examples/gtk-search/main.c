/* SPDX-License-Identifier: MIT */

/* ferry-search [URL]: an app for the demo server. Start reading at app.c. */

#include "examples/gtk-search/search.h"

#include <glib-unix.h>
#include <stdlib.h>

#define USUAL_SERVER "http://127.0.0.1:8080"

static gboolean
quit (gpointer app)
{
  g_action_group_activate_action (app, "quit", NULL);
  return G_SOURCE_CONTINUE;
}

int
main (int argc,
      char **argv)
{
  const char *server = argc > 1 ? argv[1] : USUAL_SERVER;
  g_autoptr (SearchApp) app = NULL;

  if (argc > 2 || !g_uri_is_valid (server, G_URI_FLAGS_NONE, NULL))
    {
      g_printerr ("Usage: ferry-search [URL]\nThe URL is the one that ferry-demo-server prints, by default " USUAL_SERVER ".\n");
      return EXIT_FAILURE;
    }

  app = search_app_new (server, ADD_ON_DIR);
  g_unix_signal_add (SIGINT, quit, app);
  g_unix_signal_add (SIGTERM, quit, app);

  return g_application_run (G_APPLICATION (app), 1, argv);
}
