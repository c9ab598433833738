/* SPDX-License-Identifier: MIT */

/* The first way across the bridge: plain synchronous code that blocks on a request. */

#include <ferry.h>

/* The host runs this on the blocking pool, so its main loop goes on meanwhile.
 * If the call is cancelled, the transfer stops and ferry_block_on() fails. */
static GVariant *
sha256 (FerryCall *call,
        GVariant *args,
        gpointer data,
        GError **error)
{
  FerryHandle *handle = ferry_call_get_handle (call);
  const char *url = g_variant_get_string (args, NULL);
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_get (handle, url), error);

  if (response == NULL)
    return NULL;

  return g_variant_new_take_string (g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, ferry_http_response_get_body (response)));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "sha256", "s", FERRY_HOOK_MODE_BLOCKING, sha256, NULL, NULL);

  /* The hook shares no state, so its calls may run at the same time. */
  ferry_plugin_set_concurrency (plugin, 128);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
