/* SPDX-License-Identifier: MIT */

#include "tests/bridge/http/websocket/servers.h"

#include "tests/support/servers/process.h"

const char *
get_web_socket_url (Server server,
                    gboolean is_secure,
                    const char *path)
{
  static guint16 ports[N_SERVERS][2];

  if (ports[server][0] == 0)
    {
      guint16 plain = reserve_port (), secure = reserve_port ();
      const char *python[] = { "/usr/bin/python3", g_getenv ("WEBSOCKETS_SERVER"), lasting ("%u", plain), lasting ("%u", secure), NULL };
      const char *soup[] = { g_getenv ("SOUP_SERVER"), python[2], python[3], NULL };

      ensure_site ();
      if (server == SERVER_PYTHON)
        require_package (launch (python, plain) != 0, "python3-websockets");
      else
        require_package (soup[0] != NULL && launch (soup, plain) != 0, "libsoup-3.0-dev");
      ports[server][0] = plain;
      ports[server][1] = secure;
    }

  return lasting ("%s://127.0.0.1:%u%s", is_secure ? "wss" : "ws", ports[server][is_secure != FALSE], path);
}

FerryWebSocket *
socket_of (FerryFuture *future)
{
  g_autoptr (GError) error = NULL;
  FerryWebSocket *socket = ferry_await (future, &error);

  assert_no_error (error);
  return socket;
}

void
check_receives (FerryWebSocket *socket,
                const char *text,
                const char *file,
                int line)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) message = ferry_web_socket_receive (socket, NULL, &error);
  const char *end = error != NULL ? error->message : "the end";

  _assert_string_equal (message != NULL ? g_bytes_get_data (message, NULL) : end, text != NULL ? text : "the end", file, line);
}

const GError *
receive_error (FerryWebSocket *socket)
{
  static GError *error;

  g_clear_error (&error);
  assert_null (ferry_web_socket_receive (socket, NULL, &error));
  assert_non_null (error);
  return error;
}
