/* SPDX-License-Identifier: MIT */

/* Echoes each message of each URL in turn, as the Autobahn suite expects of a client. */

#include <ferry.h>
#include <stdlib.h>

static gboolean
echo (const char *url,
      GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryWebSocket) socket = ferry_await (ferry_http_connect_web_socket (NULL, NULL, request), error);
  FerryWebSocketMessageType type;
  GBytes *message;

  /* Many cases end in an error, and the suite judges whether they should. */
  while (socket != NULL && (message = ferry_web_socket_receive (socket, &type, NULL)) != NULL)
    {
      ferry_web_socket_send (socket, type, message, NULL);
      g_bytes_unref (message);
    }

  return socket != NULL;
}

int
main (int argc,
      char **argv)
{
  g_autoptr (GError) error = NULL;

  for (int i = 1; i < argc; i++)
    if (!echo (argv[i], &error))
      {
        g_printerr ("%s\n", error->message);
        return EXIT_FAILURE;
      }

  return EXIT_SUCCESS;
}
