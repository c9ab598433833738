/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-buffer-private.h"
#include "bridge/http/client/ferry-http-decoding-private.h"
#include "bridge/http/client/ferry-http-message-private.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/transport/ferry-http-transport-private.h"

/* Where a reply's body goes. */
typedef enum
{
  FERRY_HTTP_SINK_NONE, /* its head has yet to come */
  FERRY_HTTP_SINK_DISCARD,
  FERRY_HTTP_SINK_BUFFER,
  FERRY_HTTP_SINK_STREAM,
  FERRY_HTTP_SINK_TUNNEL,
} FerryHttpSink;

/* A reply on its way from the transport to a response. It starts zeroed. Others only read its first group. */
typedef struct
{
  FerryHttpHead head;
  FerryHttpSink sink;
  gint64 n_received;
  gint64 size;             /* as announced, or -1 */
  FerryHttpTunnel *tunnel; /* (nullable) */

  FerryFuture *saving; /* (nullable) writes its cookies to their file */
  gboolean stays_encoded;
  FerryHttpBuffer buffer;
  FerryHttpDecoding *decoding; /* (nullable) in place of @buffer */
  FerryHttpPipe *pipe;         /* (nullable) */
  FerryHttpDecoder *decoder;   /* (nullable) for the reader of @pipe */
} FerryHttpReply;

/* Call it once the head is complete. @operation is resumed when there is room for a write that was paused. */
gboolean ferry_http_reply_begin (FerryHttpReply *self,
                                 FerryHttpSink sink,
                                 const FerryHttpMessage *message,
                                 FerryHttpOperation *operation,
                                 GError **error);

/* It may stop a discarded body with no error. */
FerryHttpFlow ferry_http_reply_write (FerryHttpReply *self, const guint8 *bytes, gsize size, GError **error);

/* Whether its cookies have yet to reach their file. Nobody gets the response before
 * that, so a program may exit as soon as it has signed in. */
gboolean ferry_http_reply_is_saving (FerryHttpReply *self);

/* Returns whether it is saving, or a buffered body is still being decoded. The operation is then notified. */
gboolean ferry_http_reply_poll (FerryHttpReply *self, GError **error);

/* Wakes a stream's reader, which a write alone does not. */
void ferry_http_reply_flush (FerryHttpReply *self);

/* Fails if a buffered body may not end here. */
gboolean ferry_http_reply_check_end (FerryHttpReply *self, GError **error);

/* Once: with what has been buffered, or with a stream that cancels @transfer when it is closed. */
FerryHttpResponse *ferry_http_reply_take_response (FerryHttpReply *self, const FerryHttpMessage *message, FerryFuture *transfer);

/* Zeroes @self. A stream's reader gets a copy of @error, or the end if that is NULL. */
void ferry_http_reply_clear (FerryHttpReply *self, const GError *error);
