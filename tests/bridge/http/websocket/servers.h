/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/bridge/http/checks.h"

#define TEXT FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT
#define BINARY FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY

/* Two real servers, which start as the others do. Their certificate is scratch_file ("server.pem"),
 * and their subprotocol "chat.v2". Both have these paths, where a query names the connection:
 *
 *   /echo           sends each message back
 *   /leave          sends "bye", and closes with 4000 "bedtime"
 *   /farewell?NAME  sends "CODE REASON" once that connection has closed
 *
 * Python's also sets the cookie "seen=yes", and has:
 *
 *   /request        sends the request's target and fields
 *   /private        the same, but status 401 without the bearer token "fresh"
 *   /redirect?URL   status 302, with the cookie "via=redirect"
 *   /fragments      sends one message in four frames
 *   /ping           closes once its ping has been answered
 *   /flaky?NAME     sends "visit 1" and drops the line, then has status 503, and then sends "visit 3" and stays */
typedef enum
{
  SERVER_PYTHON,
  SERVER_SOUP,
  N_SERVERS,
} Server;

#define web_socket_url(server, is_secure, ...) get_web_socket_url (server, is_secure, lasting (__VA_ARGS__))
const char *get_web_socket_url (Server server, gboolean is_secure, const char *path);

/* Takes @future. */
FerryWebSocket *socket_of (FerryFuture *future);

/* A NULL @text is a clean end. */
#define assert_receives(socket, text) check_receives (socket, text, __FILE__, __LINE__)
void check_receives (FerryWebSocket *socket, const char *text, const char *file, int line);

/* The error of the next receive, which lasts until the next call. */
const GError *receive_error (FerryWebSocket *socket);
