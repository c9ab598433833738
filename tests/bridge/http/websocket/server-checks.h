/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/bridge/http/websocket/servers.h"

#define python_url(...) web_socket_url (SERVER_PYTHON, FALSE, __VA_ARGS__)

FerryWebSocket *connect_to (Fixture *f, FerryHttpClient *client, const char *url);

/* For a query that names a connection. */
const char *new_name (void);

/* Waits until the connection of that @name has closed. @farewell is "CODE REASON", as the server saw them. */
void assert_farewell (Fixture *f, Server server, const char *name, const char *farewell);

void assert_echoes (FerryWebSocket *socket, FerryWebSocketMessageType type, GBytes *taken);
GBytes *new_text (guint n_lines);

/* Sleeps, and says how far count_switches() has risen meanwhile. */
guint64 count_switches_within (gulong ms);
