/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* An asynchronous read or write, in two steps. The first waits elsewhere until bytes can move, and
 * moves none. The second moves them in the caller's context, just before its callback, unless it has
 * been cancelled. One step would not do: GIO's GBytes forms drop the result of a cancelled call. */

/* The second step. Takes @prepared, the value of the first. */
typedef gssize (*FerryStreamMoveFunc) (gpointer stream, gpointer prepared, const GInputVector *vectors, gsize n_vectors, GError **error);

/* Returns the task of the first step, which must be given a pointer or an error. @vectors are copied. */
GTask *ferry_stream_call_new (gpointer stream,
                              FerryStreamMoveFunc move,
                              const GInputVector *vectors,
                              gsize n_vectors,
                              int io_priority,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data);

/* The count of bytes, or -1. */
gssize ferry_stream_call_finish (gpointer stream, GAsyncResult *result, GError **error);
