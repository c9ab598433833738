/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-runtime-private.h"

/* A queue of up to 1 MiB between the network loop, which never waits, and one other party, which may.
 * Either can be the writer. Both work on the bytes in place, with no lock held. */
typedef struct _FerryHttpPipe FerryHttpPipe;

/* Tells the loop that it can go on. The party that waits keeps @data alive. */
typedef void (*FerryHttpResumeFunc) (gpointer data);

FerryHttpPipe *ferry_http_pipe_new (FerryHttpResumeFunc resume, gpointer data);

/* One that holds @bytes and has ended. */
FerryHttpPipe *ferry_http_pipe_new_filled (GBytes *bytes);
FerryHttpPipe *ferry_http_pipe_ref (FerryHttpPipe *self);
void ferry_http_pipe_unref (FerryHttpPipe *self);

/* For the loop as writer: all or nothing. The reader is woken by a flush, the end,
 * or the pipe being half full. */
gboolean ferry_http_pipe_try_write (FerryHttpPipe *self, const guint8 *data, gsize size);
void ferry_http_pipe_flush (FerryHttpPipe *self);

/* For the other party as writer. It waits for room, and then reports how much it has filled. */
guint8 *ferry_http_pipe_reserve (FerryHttpPipe *self, FerryWait *wait, gsize *size, GError **error);
void ferry_http_pipe_commit (FerryHttpPipe *self, gsize size);

/* The reader gets what is there, and then a copy of @error, which may be NULL. */
void ferry_http_pipe_end (FerryHttpPipe *self, const GError *error);

/* Both sides get a copy of @error from now on. */
void ferry_http_pipe_abort (FerryHttpPipe *self, const GError *error);

/* Shows unread bytes; *@size is 0 at the end. The loop passes a NULL @wait, and gets
 * FALSE with no error if there is nothing yet. */
gboolean ferry_http_pipe_peek (FerryHttpPipe *self,
                               FerryWait *wait,
                               const guint8 **data,
                               gsize *size,
                               GError **error);
void ferry_http_pipe_consume (FerryHttpPipe *self, gsize size);

/* Consumes what a peek has shown, or more, with no copy. Returns NULL if that is too little to be worth its block. */
GBytes *ferry_http_pipe_try_take (FerryHttpPipe *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpPipe, ferry_http_pipe_unref)
