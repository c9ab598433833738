/* SPDX-License-Identifier: MIT */

#include <ferry.h>

/* This hook runs on the host's main loop, so it must return at once. */
static GVariant *
greet (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  return g_variant_new_printf ("Hello, %s", g_variant_get_string (args, NULL));
}

/* This one runs on the blocking pool, so it may wait for the network. */
static GVariant *
size (FerryCall *call,
      GVariant *args,
      gpointer data,
      GError **error)
{
  FerryHandle *handle = ferry_call_get_handle (call);
  const char *url = g_variant_get_string (args, NULL);
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_get (handle, url), error);

  if (response == NULL)
    return NULL;

  return g_variant_new_uint64 (g_bytes_get_size (ferry_http_response_get_body (response)));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "greet", "s", FERRY_HOOK_MODE_MAIN, greet, NULL, NULL);
  ferry_plugin_add_hook (plugin, "size", "s", FERRY_HOOK_MODE_BLOCKING, size, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
