/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-pipe-private.h"
#include "bridge/http/ferry-http-event.h"
#include "bridge/http/format/ferry-http-decoder-private.h"

/* The reading end of a reply's body. Closing or releasing it cancels the transfer. */
G_DECLARE_FINAL_TYPE (FerryHttpStream, ferry_http_stream, FERRY, HTTP_STREAM, GInputStream)

/* Takes @pipe and @decoder. @decoder and @transfer may be NULL. */
FerryHttpStream *ferry_http_stream_new (FerryHttpPipe *pipe,
                                        FerryHttpDecoder *decoder,
                                        FerryFuture *transfer);

/* Both wait as a receive does, and return NULL with no error at the end. */
GBytes *ferry_http_stream_read_chunk (FerryHttpStream *self, GError **error);
FerryHttpEvent *ferry_http_stream_read_event (FerryHttpStream *self, gsize max_size, GError **error);

/* As of the last read of an event, from any thread: NULL and -1 until the stream says. */
char *ferry_http_stream_dup_last_event_id (FerryHttpStream *self);
gint64 ferry_http_stream_get_event_retry (FerryHttpStream *self);

/* Runs @func as a task that reads for @task, and answers @task with its outcome. Takes @task,
 * which keeps @data alive. */
void ferry_http_stream_spawn_reader (FerryHttpStream *self,
                                     GTask *task,
                                     FerryFunc func,
                                     gpointer data,
                                     GDestroyNotify result_free);
