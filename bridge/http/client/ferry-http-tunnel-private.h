/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"
#include "bridge/http/client/ferry-http-message-private.h"

/* What is left of a transfer after status 101: bytes both ways, for another protocol. It travels with
 * its response, and nothing moves until that protocol is attached. */
typedef struct _FerryHttpTunnel FerryHttpTunnel;

/* All of these run on the network loop, but see ferry_http_tunnel_attach(). */
typedef struct
{
  /* As in FerryHttpExchangeFuncs. They may pause, but not stop. */
  FerryHttpFlow (*read) (gpointer data, guint8 *room, gsize *size);
  FerryHttpFlow (*write) (gpointer data, const guint8 *bytes, gsize size);

  /* Follows each resume, and comes at *@deadline at the latest. FALSE ends the transfer, with @error or none. */
  gboolean (*poll) (gpointer data, gint64 now, gint64 *deadline, GError **error);

  /* The transfer has been cancelled. The transport now reads once more, unless it is blocked. */
  void (*leave) (gpointer data);

  /* The last call. @error is NULL if the server has hung up, or if @poll gave none. */
  void (*end) (gpointer data, const GError *error);
} FerryHttpTunnelFuncs;

FerryHttpTunnel *ferry_http_tunnel_ref (FerryHttpTunnel *self);
void ferry_http_tunnel_unref (FerryHttpTunnel *self);

/* For the protocol, on any thread. */

/* Of the request as it was last sent. */
const FerryHttpHeaders *ferry_http_tunnel_get_headers (FerryHttpTunnel *self);
const FerryHttpOptions *ferry_http_tunnel_get_options (FerryHttpTunnel *self);
const char *ferry_http_tunnel_get_origin (FerryHttpTunnel *self);

/* Fails if a protocol is attached already. If the transfer has ended, it calls @end itself. */
gboolean ferry_http_tunnel_attach (FerryHttpTunnel *self, const FerryHttpTunnelFuncs *funcs, gpointer data);
void ferry_http_tunnel_resume (FerryHttpTunnel *self);

/* Only on the network loop: resumes once others have had their turn. */
void ferry_http_tunnel_yield (FerryHttpTunnel *self);

/* For the response. It drops a reference, and ends the transfer unless a protocol is attached. */
void ferry_http_tunnel_release (FerryHttpTunnel *self);

/* For the transfer, on the network loop. Each passes the call on to the protocol, if there is one. */
FerryHttpTunnel *ferry_http_tunnel_new (FerryHttpOperation *operation, const FerryHttpMessage *message);
FerryHttpFlow ferry_http_tunnel_read (FerryHttpTunnel *self, guint8 *room, gsize *size);
FerryHttpFlow ferry_http_tunnel_write (FerryHttpTunnel *self, const guint8 *bytes, gsize size);
gboolean ferry_http_tunnel_poll (FerryHttpTunnel *self, gint64 now, gint64 *deadline, GError **error);
void ferry_http_tunnel_leave (FerryHttpTunnel *self);
void ferry_http_tunnel_end (FerryHttpTunnel *self, const GError *error);
