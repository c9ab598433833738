/* SPDX-License-Identifier: MIT */

/* Passes the server's answer on, a piece at a time, as partial answers. */

#include <ferry.h>

/* A task on a worker. Each wait suspends it, and fails once the call is cancelled. */
static GVariant *
answer (FerryCall *call,
        GVariant *args,
        gpointer data,
        GError **error)
{
  g_autoptr (FerryHttpRequest) request = NULL;
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autofree char *url = NULL;
  const char *server, *query;

  g_variant_get (args, "(&s&s)", &server, &query);
  url = g_strconcat (server, "/answer", NULL);
  request = ferry_http_request_new ("GET", url);
  ferry_http_request_add_query (request, "q", query);

  response = ferry_await (ferry_http_open (NULL, NULL, request), error);
  if (response == NULL)
    return NULL;

  while (TRUE)
    {
      g_autoptr (FerryHttpEvent) event = ferry_http_response_read_event (response, error);
      GVariant *piece;

      if (event == NULL)
        return NULL;

      piece = g_variant_ref_sink (g_variant_new_string (ferry_http_event_get_data (event)));
      if (!ferry_sender_send (ferry_call_get_sender (call), piece, error))
        {
          g_variant_unref (piece);
          return NULL;
        }
    }
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "answer", "(ss)", FERRY_HOOK_MODE_TASK, answer, NULL, NULL);
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
