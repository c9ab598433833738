/* SPDX-License-Identifier: MIT */

/* A hook that lasts: it streams a WebSocket's text messages as partial answers, and connects again with
 * back-off. Nothing here deals with an unload. That cancels the task, whose next wait fails. */

#include <ferry.h>

#define FIRST_DELAY_MS 100

typedef struct
{
  FerryHttpRequest *request;
  FerrySender *partials;
} Feed;

static void
feed_free (gpointer data)
{
  Feed *feed = data;

  g_object_unref (feed->request);
  ferry_sender_unref (feed->partials);
  g_free (feed);
}

/* Follows one connection. Returns whether the server has ended the feed for good. */
static gboolean
relay (Feed *feed,
       FerryWebSocket *socket)
{
  FerryWebSocketMessageType type;

  for (;;)
    {
      g_autoptr (GBytes) message = ferry_web_socket_receive (socket, &type, NULL);
      GVariant *partial;

      if (message == NULL)
        return ferry_web_socket_get_close_code (socket) == FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL;
      if (type != FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT)
        continue;

      /* This waits for a slow caller, and so holds the server back. It fails if the caller wants no partial answers. */
      partial = g_variant_ref_sink (g_variant_new_string (g_bytes_get_data (message, NULL)));
      if (!ferry_sender_send (feed->partials, partial, NULL))
        g_variant_unref (partial);
    }
}

static gpointer
stay_connected (gpointer data,
                GError **error)
{
  Feed *feed = data;
  FerryWebSocket *socket = ferry_await (ferry_http_connect_web_socket (NULL, NULL, feed->request), error);

  while (socket != NULL)
    {
      g_autoptr (FerryWebSocket) current = socket;

      socket = relay (feed, current) ? NULL : ferry_await (ferry_web_socket_reconnect (current, NULL), error);
    }

  return NULL;
}

static GVariant *
follow (FerryCall *call,
        GVariant *url,
        gpointer data,
        GError **error)
{
  Feed *feed = g_new (Feed, 1);

  feed->request = ferry_http_request_new ("GET", g_variant_get_string (url, NULL));
  feed->partials = ferry_sender_ref (ferry_call_get_sender (call));
  ferry_http_request_set_reconnect (feed->request, TRUE);
  ferry_http_request_set_retries (feed->request, 0, FIRST_DELAY_MS);

  return ferry_call_defer (call, ferry_spawn (NULL, stay_connected, feed, feed_free, NULL));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "follow", "s", FERRY_HOOK_MODE_MAIN, follow, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
