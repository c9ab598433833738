/* SPDX-License-Identifier: MIT */

#include "examples/gtk-search/plugins/catalog.h"

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "search", "(ss)", FERRY_HOOK_MODE_BLOCKING, catalog_search, NULL, NULL);
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
