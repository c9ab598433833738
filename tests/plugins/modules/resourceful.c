/* SPDX-License-Identifier: MIT */

/* A plugin with a GResource. It is built with each of two, which have the same path. */

#include <ferry.h>

static GVariant *
read_resource (FerryCall *call,
               GVariant *args,
               gpointer data,
               GError **error)
{
  g_autoptr (GBytes) bytes = g_resources_lookup_data ("/org/ferry/test/text", G_RESOURCE_LOOKUP_FLAGS_NONE, error);

  return bytes != NULL ? g_variant_new_take_string (g_strchomp (g_strdup (g_bytes_get_data (bytes, NULL)))) : NULL;
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "read", "()", FERRY_HOOK_MODE_MAIN, read_resource, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
