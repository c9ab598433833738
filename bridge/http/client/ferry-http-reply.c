/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-reply-private.h"

/* An unwanted body is read this far, to save its connection. */
#define MAX_DISCARDED ((gint64) 64 * 1024)

gboolean
ferry_http_reply_begin (FerryHttpReply *self,
                        FerryHttpSink sink,
                        const FerryHttpMessage *message,
                        FerryHttpResumeFunc resume,
                        gpointer data,
                        GError **error)
{
  const char *length = ferry_http_headers_get (&self->head.headers, "Content-Length");

  self->sink = sink;
  self->size = -1;
  if (sink == FERRY_HTTP_SINK_DISCARD)
    return TRUE;

  /* The transport has refused a malformed length. */
  if (self->head.status == 204 || self->head.status == 304 || g_str_equal (message->method, "HEAD"))
    self->size = 0;
  else if (length != NULL)
    self->size = g_ascii_strtoll (length, NULL, 10);
  self->decoder = ferry_http_decoder_new (ferry_http_headers_get (&self->head.headers, "Content-Encoding"));

  if (sink == FERRY_HTTP_SINK_STREAM)
    {
      self->pipe = ferry_http_pipe_new (resume, data);
      return TRUE;
    }

  self->buffer.limit = message->options.max_body_size;
  return self->size <= 0 || self->decoder != NULL || ferry_http_buffer_expect (&self->buffer, self->size, error);
}

FerryHttpFlow
ferry_http_reply_write (FerryHttpReply *self,
                        const guint8 *bytes,
                        gsize size,
                        GError **error)
{
  if (self->sink == FERRY_HTTP_SINK_STREAM)
    {
      if (!ferry_http_pipe_try_write (self->pipe, bytes, size))
        return FERRY_HTTP_FLOW_PAUSE;
    }
  else if (self->sink == FERRY_HTTP_SINK_BUFFER)
    {
      if (!ferry_http_buffer_append (&self->buffer, self->decoder, bytes, size, error))
        return FERRY_HTTP_FLOW_STOP;
    }
  else if (self->n_received > MAX_DISCARDED)
    return FERRY_HTTP_FLOW_STOP;

  self->n_received += (gint64) size;
  return FERRY_HTTP_FLOW_CONTINUE;
}

void
ferry_http_reply_flush (FerryHttpReply *self)
{
  ferry_http_pipe_flush (self->pipe);
}

gboolean
ferry_http_reply_check_end (FerryHttpReply *self,
                            GError **error)
{
  return self->decoder == NULL || ferry_http_decoder_finish (self->decoder, error);
}

FerryHttpResponse *
ferry_http_reply_take_response (FerryHttpReply *self,
                                const FerryHttpMessage *message,
                                FerryFuture *transfer)
{
  FerryHttpStream *stream = NULL;
  GBytes *body = NULL;

  if (self->sink == FERRY_HTTP_SINK_STREAM)
    stream = ferry_http_stream_new (ferry_http_pipe_ref (self->pipe), g_steal_pointer (&self->decoder), transfer);
  else
    body = ferry_http_buffer_steal (&self->buffer);

  return ferry_http_response_new (&self->head, message->url.text, body, stream, message->options.max_event_size);
}

void
ferry_http_reply_clear (FerryHttpReply *self,
                        const GError *error)
{
  if (self->pipe != NULL && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    ferry_http_pipe_abort (self->pipe, error);
  else if (self->pipe != NULL)
    ferry_http_pipe_end (self->pipe, error);

  g_clear_pointer (&self->pipe, ferry_http_pipe_unref);
  g_clear_pointer (&self->decoder, ferry_http_decoder_free);
  ferry_http_buffer_clear (&self->buffer);
  ferry_http_headers_clear (&self->head.headers);
  *self = (FerryHttpReply){ .sink = FERRY_HTTP_SINK_NONE };
}
