/* SPDX-License-Identifier: MIT */

/* Searches the server's catalog that has the plugin's id for its name. */

#include "examples/gtk-search/plugins/catalog.h"

/* Turns tab-separated lines into an array of (name, note, path of a thumbnail). */
static GVariant *
parse_results (const char *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  GVariantBuilder results;

  g_variant_builder_init (&results, G_VARIANT_TYPE ("a(sss)"));
  for (char **line = lines; *line != NULL; line++)
    {
      g_auto (GStrv) fields = g_strsplit (*line, "\t", -1);

      if (g_strv_length (fields) == 3)
        g_variant_builder_add (&results, "(sss)", fields[0], fields[1], fields[2]);
    }

  return g_variant_builder_end (&results);
}

/* Plain synchronous code, on the blocking pool. If the user types on, or
 * switches the plugin off, ferry_block_on() fails and the transfer stops. */
GVariant *
catalog_search (FerryCall *call,
                GVariant *args,
                gpointer data,
                GError **error)
{
  FerryHandle *handle = ferry_call_get_handle (call);
  g_autoptr (FerryHttpRequest) request = NULL;
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autofree char *url = NULL;
  g_autofree char *text = NULL;
  const char *server, *query;

  g_variant_get (args, "(&s&s)", &server, &query);
  url = g_strconcat (server, "/search/", ferry_plugin_get_id (ferry_call_get_plugin (call)), NULL);
  request = ferry_http_request_new ("GET", url);
  ferry_http_request_add_query (request, "q", query);

  response = ferry_block_on (handle, ferry_http_send (handle, NULL, request), error);
  if (response == NULL)
    return NULL;

  text = ferry_http_response_dup_text (response, error);
  return text != NULL ? parse_results (text) : NULL;
}
