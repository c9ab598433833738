/* SPDX-License-Identifier: MIT */

#include "tests/bridge/http/websocket/server-checks.h"

FerryWebSocket *
connect_to (Fixture *f,
            FerryHttpClient *client,
            const char *url)
{
  return socket_of (ferry_http_connect_web_socket (f->handle, client, GET (url)));
}

const char *
new_name (void)
{
  static guint count;

  return lasting ("%u", ++count);
}

void
assert_farewell (Fixture *f,
                 Server server,
                 const char *name,
                 const char *farewell)
{
  g_autoptr (FerryWebSocket) socket = connect_to (f, NULL, web_socket_url (server, FALSE, "/farewell?%s", name));

  assert_receives (socket, farewell);
}

void
assert_echoes (FerryWebSocket *socket,
               FerryWebSocketMessageType type,
               GBytes *taken)
{
  g_autoptr (GBytes) message = taken;
  g_autoptr (GBytes) echo = NULL;
  g_autoptr (GError) error = NULL;
  FerryWebSocketMessageType echo_type = !type;

  if (ferry_web_socket_send (socket, type, message, &error))
    echo = ferry_web_socket_receive (socket, &echo_type, &error);
  assert_no_error (error);
  assert_bytes_equal (echo, message);
  assert_int_equal (echo_type, type);
}

GBytes *
new_text (guint n_lines)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < n_lines; i++)
    g_string_append_printf (text, "%u: Grüße, 世界 🦀\n", i);

  return g_string_free_to_bytes (text);
}

guint64
count_switches_within (gulong ms)
{
  guint64 before = count_switches ();

  g_usleep (ms * 1000);
  return count_switches () - before;
}
