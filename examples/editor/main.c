/* SPDX-License-Identifier: MIT */

/* ferry-editor URL...: opens a window for each, and reloads a plugin when it is rebuilt. */

#include "editor.h"

int
main (int argc,
      char **argv)
{
  g_autoptr (FerryPluginHost) host = NULL;
  g_autoptr (GError) error = NULL;

  if (argc < 2)
    {
      g_printerr ("Usage: %s URL...\n", argv[0]);
      return 2;
    }

  gtk_init ();

  host = ferry_plugin_host_new (NULL);
  ferry_plugin_host_add_search_path (host, EDITOR_PLUGIN_DIR);
  g_object_set (host, "watch", TRUE, "enabled-plugins", (const char *[]){ "page-size", NULL }, NULL);

  for (int i = 1; i < argc; i++)
    gtk_window_present (GTK_WINDOW (editor_window_new (host, argv[i])));

  while (g_list_model_get_n_items (gtk_window_get_toplevels ()) > 0)
    g_main_context_iteration (NULL, TRUE);

  if (ferry_plugin_host_shutdown (host, 6000, &error))
    return 0;

  g_printerr ("%s\n", error->message);

  return 1;
}
