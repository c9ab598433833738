/* SPDX-License-Identifier: MIT */

/* The app of a project that has Ferry as a subproject. It calls a plugin in a sandbox,
 * and grants all that the plugin asks for: embedder PLUGIN-FILE HOOK TEXT */

#include <ferry.h>
#include <locale.h>

static GVariant *
call (FerryPluginHost *host,
      char **words,
      GError **error)
{
  g_autoptr (FerryPlugin) plugin = ferry_plugin_host_open (host, words[0], error);
  g_auto (GStrv) permissions = plugin != NULL ? ferry_plugin_list_permissions (plugin, error) : NULL;

  if (permissions == NULL)
    return NULL;

  ferry_plugin_set_grant (plugin, (const char *const *) permissions);
  if (!ferry_plugin_host_load_plugin (host, plugin, error))
    return NULL;

  return ferry_plugin_call_sync (plugin, words[1], g_variant_new_string (words[2]), 60000, NULL, error);
}

int
main (int argc,
      char **argv)
{
  g_autoptr (FerryPluginHost) host = NULL;
  g_autoptr (GVariant) answer = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree char *text = NULL;

  g_return_val_if_fail (argc == 4, 2);

  (void) setlocale (LC_ALL, "");

  host = ferry_plugin_host_new (NULL);
  ferry_plugin_host_set_isolation (host, FERRY_ISOLATION_SANDBOX);
  ferry_plugin_host_enable_loader (host, "python3");

  answer = call (host, argv + 1, &error);
  text = answer != NULL ? g_variant_print (answer, FALSE) : g_strdup (error->message);
  g_print ("%s\n", text);

  return ferry_plugin_host_shutdown (host, 8000, NULL) && answer != NULL ? 0 : 1;
}
