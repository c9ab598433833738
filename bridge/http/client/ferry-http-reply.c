/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-reply-private.h"

#include "bridge/http/format/ferry-http-error-private.h"
#include "bridge/http/format/ferry-http-range-private.h"

/* An unwanted body is read this far, to save its connection. */
#define MAX_DISCARDED ((gint64) 64 * 1024)

static FerryHttpCodings
choose_codings (const FerryHttpHead *head,
                const FerryHttpMessage *message)
{
  const char *accepted = ferry_http_message_get_header (message, "Accept-Encoding");

  /* A part of a compressed body cannot be decoded. */
  if (head->status == 206 && !ferry_http_range_is_whole (ferry_http_headers_get (&head->headers, "Content-Range")))
    return FERRY_HTTP_CODINGS_NONE;
  if (accepted == NULL)
    return FERRY_HTTP_CODINGS_ALL;

  /* A coding that nobody asked for belongs to the file, as when a server labels a .tar.gz so. */
  if (message->mode == FERRY_HTTP_MODE_DOWNLOAD && ferry_http_accepts_only_identity (accepted))
    return FERRY_HTTP_CODINGS_NONE;

  /* A caller who names other codings expects to undo them. */
  return FERRY_HTTP_CODINGS_ZLIB;
}

/* Refuses, by its head, a body that must not replace the target. */
static gboolean
check_download (FerryHttpReply *self,
                const FerryHttpMessage *message,
                GError **error)
{
  const char *content_range = ferry_http_headers_get (&self->head.headers, "Content-Range");

  if (self->head.status == 206 && !ferry_http_range_answers (content_range, ferry_http_message_get_header (message, "Range")))
    g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL,
                 _ ("%s sent a part of the file that was not asked for"), message->url.origin);
  else if (self->decoder == NULL && self->size > 0 && (guint64) self->size > message->options.max_download_size)
    g_propagate_error (error, ferry_http_error_new_download_too_large (message->options.max_download_size));
  else
    return TRUE;

  return FALSE;
}

gboolean
ferry_http_reply_begin (FerryHttpReply *self,
                        FerryHttpSink sink,
                        const FerryHttpMessage *message,
                        FerryHttpOperation *operation,
                        GError **error)
{
  if (self->head.source == FERRY_HTTP_SOURCE_SERVER && ferry_http_message_receive_cookies (message, &self->head))
    self->saving = ferry_http_jar_sync (message->settings->jar, ferry_future_get_scope (operation->future));
  if (self->saving != NULL)
    ferry_http_operation_notify_after (operation, self->saving);

  if (sink == FERRY_HTTP_SINK_TUNNEL)
    {
      self->sink = sink;
      self->tunnel = ferry_http_tunnel_new (operation, message);
      return TRUE;
    }

  self->size = sink != FERRY_HTTP_SINK_DISCARD ? ferry_http_head_get_body_size (&self->head, message->method) : -1;
  if (sink != FERRY_HTTP_SINK_DISCARD)
    self->decoder = ferry_http_decoder_new (&self->head.headers, choose_codings (&self->head, message), &self->stays_encoded);

  /* The progress of a download that resumes is that of the whole file. */
  if (message->options.resume_offset > 0 && self->head.status == 206)
    {
      self->n_received = message->options.resume_offset;
      self->size = ferry_http_range_parse (ferry_http_headers_get (&self->head.headers, "Content-Range")).total;
    }

  if (sink == FERRY_HTTP_SINK_STREAM && message->mode == FERRY_HTTP_MODE_DOWNLOAD && !check_download (self, message, error))
    return FALSE;

  self->sink = sink;
  self->buffer.limit = message->options.max_body_size;
  if (sink == FERRY_HTTP_SINK_STREAM)
    self->pipe = ferry_http_pipe_new (ferry_http_operation_resume, operation);
  else if (self->decoder != NULL)
    self->decoding = ferry_http_decoding_new (operation, g_steal_pointer (&self->decoder), self->buffer.limit);
  else if (self->size > 0)
    return ferry_http_buffer_expect (&self->buffer, self->size, error);

  return TRUE;
}

FerryHttpFlow
ferry_http_reply_write (FerryHttpReply *self,
                        const guint8 *bytes,
                        gsize size,
                        GError **error)
{
  if (self->tunnel != NULL)
    return ferry_http_tunnel_write (self->tunnel, bytes, size);

  if (self->sink == FERRY_HTTP_SINK_STREAM)
    {
      if (!ferry_http_pipe_try_write (self->pipe, bytes, size))
        return FERRY_HTTP_FLOW_PAUSE;
    }
  else if (self->decoding != NULL)
    {
      if (!ferry_http_decoding_try_write (self->decoding, bytes, size))
        return FERRY_HTTP_FLOW_PAUSE;
    }
  else if (self->sink == FERRY_HTTP_SINK_BUFFER)
    {
      if (!ferry_http_buffer_append (&self->buffer, bytes, size, error))
        return FERRY_HTTP_FLOW_STOP;
    }
  else if (self->n_received > MAX_DISCARDED)
    return FERRY_HTTP_FLOW_STOP;

  self->n_received += (gint64) size;
  return FERRY_HTTP_FLOW_CONTINUE;
}

gboolean
ferry_http_reply_is_saving (FerryHttpReply *self)
{
  return self->saving != NULL && !ferry_future_is_done (self->saving);
}

gboolean
ferry_http_reply_poll (FerryHttpReply *self,
                       GError **error)
{
  return (self->decoding != NULL && ferry_http_decoding_poll (self->decoding, error)) || ferry_http_reply_is_saving (self);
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
  return self->decoding == NULL || ferry_http_decoding_check_end (self->decoding, error);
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
  else if (self->decoding != NULL)
    body = ferry_http_decoding_steal (self->decoding);
  else
    body = ferry_http_buffer_steal (&self->buffer);

  return ferry_http_response_new_from_head (&self->head, message->url.text, body, stream, self->stays_encoded, message->options.max_event_size);
}

void
ferry_http_reply_clear (FerryHttpReply *self,
                        const GError *error)
{
  if (self->pipe != NULL && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    ferry_http_pipe_abort (self->pipe, error);
  else if (self->pipe != NULL)
    ferry_http_pipe_end (self->pipe, error);

  if (self->tunnel != NULL)
    ferry_http_tunnel_end (self->tunnel, error);

  g_clear_pointer (&self->tunnel, ferry_http_tunnel_unref);
  g_clear_pointer (&self->pipe, ferry_http_pipe_unref);
  g_clear_pointer (&self->decoder, ferry_http_decoder_free);
  g_clear_pointer (&self->decoding, ferry_http_decoding_free);
  g_clear_pointer (&self->saving, ferry_future_unref);
  ferry_http_buffer_clear (&self->buffer);
  ferry_http_head_clear (&self->head);
  *self = (FerryHttpReply){ .sink = FERRY_HTTP_SINK_NONE };
}
