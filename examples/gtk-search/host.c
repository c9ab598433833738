/* SPDX-License-Identifier: MIT */

/* Which plugins there are, how far each is trusted, and which are switched on. */

#include "examples/gtk-search/search.h"

static void
restore_grants (FerryPluginHost *host,
                GSettings *settings)
{
  g_autoptr (GVariant) grants = g_settings_get_value (settings, "grants");

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);
      g_autofree const char **permissions = NULL;

      if (g_variant_lookup (grants, ferry_plugin_get_id (plugin), "^a&s", &permissions))
        ferry_plugin_set_grant (plugin, permissions);
    }
}

void
host_grant (GSettings *settings,
            FerryPlugin *plugin,
            const char *const *permissions)
{
  g_autoptr (GVariant) grants = g_settings_get_value (settings, "grants");
  g_auto (GVariantDict) changed = G_VARIANT_DICT_INIT (grants);

  if (permissions != NULL)
    g_variant_dict_insert (&changed, ferry_plugin_get_id (plugin), "^as", permissions);
  else
    g_variant_dict_remove (&changed, ferry_plugin_get_id (plugin));

  g_settings_set_value (settings, "grants", g_variant_dict_end (&changed));
  ferry_plugin_set_grant (plugin, permissions);
}

FerryPluginHost *
host_new (GSettings *settings,
          const char *add_on_dir)
{
  FerryPluginHost *host = ferry_plugin_host_new (NULL);

  ferry_plugin_host_expect_hook (host, "search", "(ss)", "a(sss)", NULL);
  ferry_plugin_host_expect_hook (host, "answer", "(ss)", NULL, "s");
  ferry_plugin_host_enable_loader (host, "python3");

  /* The app's own plugins run in its process. Any other gets a sandbox. */
  ferry_plugin_host_set_isolation (host, FERRY_ISOLATION_SANDBOX);
  ferry_plugin_host_add_search_path (host, PLUGIN_DIR);
  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);

      ferry_plugin_set_isolation (plugin, FERRY_ISOLATION_NONE);
    }
  ferry_plugin_host_add_search_path (host, add_on_dir);

  /* The binding loads the plugins that are on, so their grants come first. */
  restore_grants (host, settings);
  g_settings_bind (settings, "enabled-plugins", host, "enabled-plugins", G_SETTINGS_BIND_DEFAULT);

  return host;
}
