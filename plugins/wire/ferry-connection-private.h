/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/wire/ferry-message-private.h"
#include "runtime/ferry-runtime-private.h"

/* Carries messages both ways, in order, and never makes anybody wait for the other process. */
typedef struct _FerryConnection FerryConnection;

/* These run on the network loop, and never after a close. */
typedef struct
{
  /* Fails if @message breaks the protocol. */
  gboolean (*received) (const FerryMessage *message, gpointer data, GError **error);

  /* Nothing more will be received. Takes @error, which is NULL if the other side has just gone. */
  void (*ended) (GError *error, gpointer data);
} FerryConnectionFuncs;

/* @scope must not close before the connection does. With @is_wary it stops reading from a peer that
 * does not read, and so cannot be made to pile up replies; at most one of the two ends may be. */
FerryConnection *ferry_connection_new (FerryHandle *scope, FerryWorker *worker, gboolean is_wary, const FerryConnectionFuncs *funcs, gpointer data);
void ferry_connection_unref (FerryConnection *self);

/* From any thread, at any time. It sinks the message's value, whose size has been checked. */
void ferry_connection_send (FerryConnection *self, FerryMessage message);

/* The rest is for the network loop. Opening takes @fd. */
void ferry_connection_open (FerryConnection *self, int fd);

/* Has it end once it has received what is in the socket now. */
void ferry_connection_drain (FerryConnection *self);
void ferry_connection_close (FerryConnection *self);
