/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/runtimes.h"

/* A loopback server that answers requests with the replies it was given, in order and to the
 * byte. The last one repeats. It uses no GSocket, which would have the process ignore SIGPIPE. */
typedef struct _Script Script;

typedef enum
{
  THEN_KEEP,  /* waits for another request */
  THEN_CLOSE, /* ends the connection in good order */
  THEN_RESET,
  THEN_STALL, /* says nothing more until the client hangs up */
} ScriptEnding;

/* Answers a request whose head has been read, and whose body has not. */
typedef ScriptEnding (*ScriptFunc) (int fd, gpointer data);

#define REPLY_OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

Script *script_new (void);
void script_free (Script *self);

/* These two first read a body that has a Content-Length. The second takes @reply. */
void script_add (Script *self, const char *reply, ScriptEnding ending);
void script_add_bytes (Script *self, GBytes *reply, ScriptEnding ending);
void script_add_func (Script *self, ScriptFunc func, gpointer data);

/* "http://127.0.0.1:PORT" */
const char *script_get_url (Script *self);
guint16 script_get_port (Script *self);

/* Requests that have come, and connections that have ended. */
Event *script_get_requests (Script *self);
Event *script_get_hang_ups (Script *self);

/* The head and what was read of the body, once the request has come. */
const char *script_get_request (Script *self, guint index);

/* For a ScriptFunc. FALSE means that the client has gone. */
gboolean script_send (int fd, gconstpointer data, gsize size);
gboolean script_say (int fd, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Script, script_free)
