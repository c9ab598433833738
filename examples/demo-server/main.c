/* SPDX-License-Identifier: MIT */

/* A small web server on loopback, so that the examples need no internet. */

#include "examples/demo-server/demo-server.h"

#include <glib-unix.h>
#include <locale.h>
#include <stdlib.h>

static const char summary[] =
    "Listens on loopback, prints its base URL, and serves until SIGTERM or SIGINT.\n"
    "\n"
    "  /json/N                      a JSON object with a title\n"
    "  /page/N[?title=TEXT]         a small HTML page\n"
    "  /status/CODE                 an answer with that status\n"
    "  /stall[/ANYTHING]            no answer, ever\n"
    "  /bytes/N[?stall-after=N]     the alphabet, repeated to N bytes\n"
    "  /echo                        the body that was posted\n"
    "  /search/CATALOG?q=TEXT       islands, seabirds or wrecks: name, note and thumbnail, tab-separated\n"
    "  /thumbnail/NAME              a generated PNG\n"
    "  /answer?q=TEXT               a word in each server-sent event; takes pace=MS, stall-after=N\n"
    "  /weather                     a line of text\n"
    "  /sign-in                     tokens, for a form with any user and the password ahoy\n"
    "  /token                       a new access token, for a form with the refresh_token\n"
    "\n"
    "An access token lasts for a minute, or for lifetime=SECONDS. These paths need one:\n"
    "\n"
    "  /harbours                    10,000 lines like those of a search\n"
    "  /chart                       a large file that can be resumed; takes pace=MS, stall-after=BYTES\n"
    "  /live                        a WebSocket with news of ferries; takes pace=MS, stall-after=N, first=N\n"
    "\n"
    "Every path also takes delay=MS.";

static gboolean
serve_connection (GThreadedSocketService *service,
                  GSocketConnection *connection,
                  GObject *source,
                  gpointer data)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Exchange) exchange = exchange_read (connection, &error);

  if (exchange != NULL)
    routes_serve (exchange);
  else
    exchange_reply (&(Exchange){ .connection = connection, .target = "-" }, 400, "text/plain", error->message);

  return TRUE;
}

static gboolean
quit (gpointer loop)
{
  g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

static gboolean
serve (guint16 port,
       GError **error)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (GSocketService) service = g_threaded_socket_service_new (-1);
  g_autoptr (GSocketAddress) wanted = g_inet_socket_address_new_from_string ("127.0.0.1", port);
  g_autoptr (GSocketAddress) bound = NULL;

  g_socket_listener_set_backlog (G_SOCKET_LISTENER (service), 1024);
  if (!g_socket_listener_add_address (G_SOCKET_LISTENER (service), wanted, G_SOCKET_TYPE_STREAM,
                                      G_SOCKET_PROTOCOL_TCP, NULL, &bound, error))
    return FALSE;

  g_signal_connect (service, "run", G_CALLBACK (serve_connection), NULL);
  g_unix_signal_add (SIGTERM, quit, loop);
  g_unix_signal_add (SIGINT, quit, loop);

  g_print ("http://127.0.0.1:%u\n", g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (bound)));
  g_main_loop_run (loop);
  return TRUE;
}

int
main (int argc,
      char **argv)
{
  int port = 0;
  const GOptionEntry entries[] = {
    { "port", 'p', 0, G_OPTION_ARG_INT, &port, "Listen on this port, not on any free one", "PORT" },
    { "log", 'l', 0, G_OPTION_ARG_NONE, &exchange_logging,
      "Print \"METHOD TARGET [BODY]\" for each request, and \"gone\", \"refused\", \"unchanged\" or \"resumed\" with the target" },
    { "assume", 'a', 0, G_OPTION_ARG_STRING, &exchange_assumption,
      "Add parameters to every request under a path, as in /thumbnail?delay=500", "PATH?QUERY" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) options = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  g_option_context_set_summary (options, summary);
  g_option_context_add_main_entries (options, entries, NULL);

  if (g_option_context_parse (options, &argc, &argv, &error))
    {
      if (port < 0 || port > G_MAXUINT16)
        g_set_error (&error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "There is no port %d", port);
      else if (serve (port, &error))
        return EXIT_SUCCESS;
    }

  g_printerr ("%s: %s\n", g_get_prgname (), error->message);
  return EXIT_FAILURE;
}
