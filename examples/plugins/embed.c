/* SPDX-License-Identifier: MIT */

/* The least that a program needs to host plugins: embed DIRECTORY HOOK TEXT */

#include <ferry.h>
#include <locale.h>
#include <stdlib.h>

static GVariant *
log_hook (FerryCall *call,
          GVariant *args,
          gpointer data,
          GError **error)
{
  g_print ("%s says: %s\n", ferry_plugin_get_name (ferry_call_get_plugin (call)), g_variant_get_string (args, NULL));

  return NULL;
}

static void
load_all (FerryPluginHost *host)
{
  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);
      g_autoptr (GError) error = NULL;

      if (!ferry_plugin_host_load_plugin (host, plugin, &error))
        g_printerr ("%s\n", error->message);
    }
}

static void
on_outcomes (GObject *host,
             GAsyncResult *result,
             gpointer loop)
{
  /* Only cancelling makes an emission fail. */
  g_autoptr (GPtrArray) outcomes = ferry_plugin_host_emit_finish (FERRY_PLUGIN_HOST (host), result, NULL);

  for (guint i = 0; i < outcomes->len; i++)
    {
      g_autoptr (GError) error = NULL;
      GVariant *answer = ferry_hook_outcome_get_answer (outcomes->pdata[i], &error);
      g_autofree char *text = answer != NULL ? g_variant_print (answer, FALSE) : g_strdup (error->message);

      g_print ("%s: %s\n", ferry_plugin_get_name (ferry_hook_outcome_get_plugin (outcomes->pdata[i])), text);
    }

  g_main_loop_quit (loop);
}

static gboolean
run (const char *directory,
     const char *hook,
     const char *text,
     GError **error)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);

  ferry_plugin_host_add_hook (host, "log", "s", FERRY_HOOK_MODE_MAIN, log_hook, NULL, NULL);
  ferry_plugin_host_add_search_path (host, directory);
  load_all (host);

  ferry_plugin_host_emit_async (host, hook, g_variant_new_string (text), 10000, NULL, on_outcomes, loop);
  g_main_loop_run (loop);

  return ferry_plugin_host_shutdown (host, 6000, error);
}

int
main (int argc,
      char **argv)
{
  g_autoptr (GError) error = NULL;

  (void) setlocale (LC_ALL, "");

  if (argc != 4 || !g_utf8_validate (argv[3], -1, NULL))
    g_printerr ("usage: %s DIRECTORY HOOK TEXT, where TEXT is UTF-8\n", argv[0]);
  else if (!run (argv[1], argv[2], argv[3], &error))
    g_printerr ("%s\n", error->message);
  else
    return EXIT_SUCCESS;

  return EXIT_FAILURE;
}
