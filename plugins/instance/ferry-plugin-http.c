/* SPDX-License-Identifier: MIT */

/* The HTTP client that a host gives to one plugin. */

#include "plugins/instance/ferry-plugin-private.h"

#include "bridge/http/ferry-http.h"

#define KEY "ferry-http-client"

/**
 * ferry_plugin_set_http_client:
 * @self: a plugin
 * @client: (nullable) (transfer none): a client, or `NULL` for the default of the host's scope
 *
 * Makes @client what a `NULL` client means in the plugin, now and in each later load. That gives it
 * a proxy, trust, limits or a sign-in of its own. Call it on the host's thread.
 *
 * Since: 0.2
 */
void
ferry_plugin_set_http_client (FerryPlugin *self,
                              FerryHttpClient *client)
{
  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client));

  g_object_set_data_full (G_OBJECT (self), KEY, client != NULL ? g_object_ref (client) : NULL, g_object_unref);
  if (ferry_plugin_get_loaded (self))
    ferry_http_set_default_client (ferry_plugin_get_handle (self), client);
}

void
ferry_plugin_lend_http_client (FerryPlugin *self,
                               FerryHandle *scope)
{
  FerryHttpClient *client = g_object_get_data (G_OBJECT (self), KEY);

  if (client != NULL)
    ferry_http_set_default_client (scope, client);
}
