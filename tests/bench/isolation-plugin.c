/* SPDX-License-Identifier: MIT */

#include <ferry.h>
#include <unistd.h>

static GVariant *
echo (FerryCall *call,
      GVariant *args,
      gpointer data,
      GError **error)
{
  return g_variant_ref (args);
}

static GVariant *
pid (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  return g_variant_new_int32 (getpid ());
}

/* It makes them once, so that only their way is timed. */
static GVariant *
bytes (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  static GVariant *ones;
  gsize size = g_variant_get_uint32 (args);

  if (ones == NULL)
    ones = g_variant_ref_sink (g_variant_new_from_data (G_VARIANT_TYPE_BYTESTRING, memset (g_malloc (size), 1, size), size, TRUE, NULL, NULL));

  return g_variant_ref (ones);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_MAIN, echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "pid", "()", FERRY_HOOK_MODE_MAIN, pid, NULL, NULL);
  ferry_plugin_add_hook (plugin, "bytes", "u", FERRY_HOOK_MODE_MAIN, bytes, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
