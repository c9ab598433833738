/* SPDX-License-Identifier: MIT */

/* The plugin of a project that has Ferry as a subproject. It is valid C++ too. */

#include <ferry.h>

#if !FERRY_CHECK_VERSION(0, 1, 0) || FERRY_CHECK_VERSION(FERRY_MAJOR_VERSION, FERRY_MINOR_VERSION, FERRY_MICRO_VERSION + 1)
#error "FERRY_CHECK_VERSION is wrong"
#endif

static GVariant *
status (FerryCall *call,
        GVariant *args,
        gpointer data G_GNUC_UNUSED,
        GError **error)
{
  FerryFuture *transfer = ferry_http_get (ferry_call_get_handle (call), g_variant_get_string (args, NULL));
  g_autoptr (FerryHttpResponse) response = (FerryHttpResponse *) ferry_await (transfer, error);

  if (response == NULL)
    return NULL;

  return g_variant_new_printf ("Status %u", ferry_http_response_get_status (response));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error G_GNUC_UNUSED)
{
  ferry_plugin_add_hook (plugin, "status", "s", FERRY_HOOK_MODE_TASK, status, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
