/* SPDX-License-Identifier: MIT */

/* A server of libsoup with its stock settings, on loopback. servers.h lists its paths.
 *
 * Usage: soup-server PORT SECURE_PORT, in a folder with server.pem and server.key. */

#include <libsoup/soup.h>
#include <stdlib.h>

/* By name: how a connection was closed, and the connection that waits to hear of it. */
static GData *farewells;
static GData *listeners;

static void
tell_farewell (const char *name)
{
  const char *farewell = g_datalist_get_data (&farewells, name);
  SoupWebsocketConnection *listener = g_datalist_get_data (&listeners, name);

  if (farewell == NULL || listener == NULL)
    return;

  soup_websocket_connection_send_text (listener, farewell);
  soup_websocket_connection_close (listener, SOUP_WEBSOCKET_CLOSE_NORMAL, NULL);
  g_datalist_remove_data (&listeners, name);
}

static void
on_closed (SoupWebsocketConnection *connection,
           gpointer data)
{
  g_autofree char *name = data;
  const char *reason = soup_websocket_connection_get_close_data (connection);

  if (name != NULL)
    {
      g_datalist_set_data_full (&farewells, name,
                                g_strdup_printf ("%u %s", soup_websocket_connection_get_close_code (connection), reason != NULL ? reason : ""),
                                g_free);
      tell_farewell (name);
    }

  g_object_unref (connection);
}

static void
on_connection (SoupServer *server,
               SoupServerMessage *request,
               const char *path,
               SoupWebsocketConnection *connection,
               gpointer data)
{
  const char *name = g_uri_get_query (soup_server_message_get_uri (request));
  gboolean is_listener = g_str_equal (path, "/farewell");

  g_signal_connect (g_object_ref (connection), "closed", G_CALLBACK (on_closed), is_listener ? NULL : g_strdup (name));
  if (is_listener)
    {
      g_datalist_set_data (&listeners, name, connection);
      tell_farewell (name);
    }
  else if (g_str_equal (path, "/leave"))
    {
      soup_websocket_connection_send_text (connection, "bye");
      soup_websocket_connection_close (connection, 4000, "bedtime");
    }
  else
    g_signal_connect (connection, "message", G_CALLBACK (soup_websocket_connection_send_message), NULL);
}

int
main (int argc,
      char **argv)
{
  g_autoptr (GTlsCertificate) certificate = g_tls_certificate_new_from_files ("server.pem", "server.key", NULL);
  g_autoptr (SoupServer) server = soup_server_new ("tls-certificate", certificate, NULL);

  soup_server_add_websocket_handler (server, NULL, NULL, (char *[]){ (char *) "chat.v2", NULL }, on_connection, NULL, NULL);
  if (argc != 3 || certificate == NULL ||
      !soup_server_listen_local (server, strtol (argv[2], NULL, 10), SOUP_SERVER_LISTEN_IPV4_ONLY | SOUP_SERVER_LISTEN_HTTPS, NULL) ||
      !soup_server_listen_local (server, strtol (argv[1], NULL, 10), SOUP_SERVER_LISTEN_IPV4_ONLY, NULL))
    return EXIT_FAILURE;

  for (;;)
    g_main_context_iteration (NULL, TRUE);
}
