/* SPDX-License-Identifier: MIT */

/* Calls a plugin that it does not trust: isolate PLUGIN-FILE HOOK TEXT */

#include <ferry.h>
#include <locale.h>
#include <stdlib.h>

static void
on_loaded (GObject *host,
           GAsyncResult *result,
           gpointer loop)
{
  g_autoptr (GError) error = NULL;

  if (!ferry_plugin_host_load_plugin_finish (FERRY_PLUGIN_HOST (host), result, &error))
    g_printerr ("%s\n", error->message);
  g_main_loop_quit (loop);
}

/* A real program would ask its user, and store the answer. */
static gboolean
grant_all (FerryPlugin *plugin,
           GError **error)
{
  g_auto (GStrv) permissions = ferry_plugin_list_permissions (plugin, error);

  if (permissions == NULL)
    return FALSE;

  for (char **permission = permissions; *permission != NULL; permission++)
    {
      g_autofree char *words = ferry_permission_describe (*permission);

      g_print ("%s may: %s\n", ferry_plugin_get_name (plugin), words);
    }

  ferry_plugin_set_grant (plugin, (const char *const *) permissions);

  return TRUE;
}

static void
load_isolated (FerryPluginHost *host,
               FerryPlugin *plugin,
               GMainLoop *loop)
{
  ferry_plugin_host_set_isolation (host, FERRY_ISOLATION_SANDBOX);
  ferry_plugin_host_load_plugin_async (host, plugin, NULL, on_loaded, loop);
}

static gboolean
run (FerryPluginHost *host,
     char **words,
     GError **error)
{
  g_autoptr (FerryPlugin) plugin = ferry_plugin_host_open (host, words[0], error);
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (GVariant) answer = NULL;
  g_autofree char *text = NULL;

  if (plugin == NULL || !grant_all (plugin, error))
    return FALSE;

  load_isolated (host, plugin, loop);
  g_main_loop_run (loop);

  answer = ferry_plugin_call_sync (plugin, words[1], g_variant_new_string (words[2]), 10000, NULL, error);
  if (answer == NULL)
    return FALSE;

  text = g_variant_print (answer, FALSE);
  g_print ("%s\n", text);

  return TRUE;
}

int
main (int argc,
      char **argv)
{
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);
  g_autoptr (GError) error = NULL;

  (void) setlocale (LC_ALL, "");

  if (argc != 4 || !g_utf8_validate (argv[3], -1, NULL))
    {
      g_printerr ("usage: %s PLUGIN-FILE HOOK TEXT, where TEXT is UTF-8\n", argv[0]);
      return EXIT_FAILURE;
    }

  if (!run (host, argv + 1, &error))
    g_printerr ("%s\n", error->message);

  return ferry_plugin_host_shutdown (host, 8000, NULL) && error == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}
