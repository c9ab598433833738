/* SPDX-License-Identifier: MIT */

/* The same search as that of the islands, in a sandbox. It crashes on one word, on purpose. */

#include "examples/gtk-search/plugins/catalog.h"

#include <stdlib.h>

static GVariant *
search (FerryCall *call,
        GVariant *args,
        gpointer data,
        GError **error)
{
  const char *query;

  g_variant_get_child (args, 1, "&s", &query);
  if (g_ascii_strcasecmp (query, "kraken") == 0)
    abort ();

  return catalog_search (call, args, data, error);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "search", "(ss)", FERRY_HOOK_MODE_BLOCKING, search, NULL, NULL);
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
