/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-stream-private.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/http/format/ferry-http-event-parser-private.h"
#include "runtime/ferry-runtime-private.h"
#include "runtime/task/ferry-task.h"

#define MAX_CHUNK ((gsize) 256 * 1024)
#define DECODED_CHUNK ((gsize) 64 * 1024)

struct _FerryHttpStream
{
  GInputStream parent_instance;

  FerryHttpPipe *pipe;
  FerryFuture *transfer; /* (nullable) */
  atomic_bool reading;   /* whoever sets it owns all below */

  FerryHttpDecoder *decoder; /* (nullable) */
  GError *error;             /* a fault in the body itself, which every later read repeats */
  FerryHttpEventParser *parser;
  GBytes *event_text; /* holds @unparsed */
  const char *unparsed;
  gsize n_unparsed;
};

G_DEFINE_FINAL_TYPE (FerryHttpStream, ferry_http_stream, G_TYPE_INPUT_STREAM)

static const FerryWaitSite stream_site = {
  FERRY_WAIT_BLOCK,
  "g_input_stream_read()",
  "ferry_http_response_read()",
  "g_input_stream_read_async()",
};

static const FerryWaitSite chunk_site = {
  FERRY_WAIT_SUSPEND,
  "ferry_http_response_read()",
  NULL,
  "ferry_http_response_read_async()",
};

static const FerryWaitSite event_site = {
  FERRY_WAIT_SUSPEND,
  "ferry_http_response_read_event()",
  NULL,
  "ferry_http_response_read_event_async()",
};

static gboolean
begin_read (FerryHttpStream *self,
            FerryWait *wait,
            const FerryWaitSite *site,
            GError **error)
{
  if (!ferry_wait_begin (wait, site, error))
    return FALSE;

  if (g_input_stream_is_closed (G_INPUT_STREAM (self)))
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CLOSED, "The body has been closed");
  else if (atomic_exchange (&self->reading, TRUE))
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_PENDING, "The body is already being read");
  else
    return TRUE;

  return FALSE;
}

/* Passes on a fault in the body, which also ends the transfer. */
static void
end_read (FerryHttpStream *self,
          GError **error)
{
  if (self->error != NULL)
    {
      g_propagate_error (error, g_error_copy (self->error));
      if (self->transfer != NULL)
        ferry_future_cancel (self->transfer);
    }

  atomic_store (&self->reading, FALSE);
}

static gssize
read_decoded (FerryHttpStream *self,
              FerryWait *wait,
              guint8 *buffer,
              gsize count,
              GError **error)
{
  gsize made = 0;

  while (made == 0)
    {
      const guint8 *input = buffer;
      gsize used = 0;

      if (!ferry_http_decoder_has_output (self->decoder))
        {
          if (!ferry_http_pipe_peek (self->pipe, wait, &input, &used, error))
            return -1;
          if (used == 0)
            return ferry_http_decoder_finish (self->decoder, &self->error) ? 0 : -1;
        }

      made = count;
      if (!ferry_http_decoder_run (self->decoder, input, &used, buffer, &made, &self->error))
        return -1;
      ferry_http_pipe_consume (self->pipe, used);
    }

  return (gssize) made;
}

/* Returns -1 after setting either @error or the stream's own. */
static gssize
read_into (FerryHttpStream *self,
           FerryWait *wait,
           guint8 *buffer,
           gsize count,
           GError **error)
{
  const guint8 *data;
  gsize size;

  if (self->error != NULL)
    return -1;
  if (self->decoder != NULL)
    return read_decoded (self, wait, buffer, count, error);
  if (!ferry_http_pipe_peek (self->pipe, wait, &data, &size, error))
    return -1;

  size = MIN (size, count);
  if (size > 0)
    memcpy (buffer, data, size);
  ferry_http_pipe_consume (self->pipe, size);
  return (gssize) size;
}

static GBytes *
read_bytes (FerryHttpStream *self,
            FerryWait *wait,
            GError **error)
{
  g_autofree guint8 *buffer = NULL;
  gsize room = DECODED_CHUNK;
  const guint8 *data;
  gssize size;

  if (self->decoder == NULL && self->error == NULL)
    {
      GBytes *block;

      if (!ferry_http_pipe_peek (self->pipe, wait, &data, &room, error))
        return NULL;
      if ((block = ferry_http_pipe_try_take (self->pipe)) != NULL)
        return block;
    }

  room = CLAMP (room, 1, MAX_CHUNK);
  buffer = g_malloc (room);
  size = read_into (self, wait, buffer, room, error);
  if (size <= 0)
    return NULL;

  return g_bytes_new_take (g_realloc (g_steal_pointer (&buffer), size), size);
}

GBytes *
ferry_http_stream_read_chunk (FerryHttpStream *self,
                              GError **error)
{
  FerryWait wait;
  GBytes *chunk;

  if (!begin_read (self, &wait, &chunk_site, error))
    return NULL;

  chunk = read_bytes (self, &wait, error);
  end_read (self, error);
  return chunk;
}

FerryHttpEvent *
ferry_http_stream_read_event (FerryHttpStream *self,
                              gsize max_size,
                              GError **error)
{
  FerryHttpEvent *event = NULL;
  FerryWait wait;

  if (!begin_read (self, &wait, &event_site, error))
    return NULL;

  if (self->parser == NULL)
    self->parser = ferry_http_event_parser_new (max_size);

  while (self->error == NULL)
    {
      event = ferry_http_event_parser_feed (self->parser, &self->unparsed, &self->n_unparsed, &self->error);

      /* Each round is a wait of its own, so that a flood of comments is shared fairly and can be cancelled. */
      if (event != NULL || self->error != NULL || !ferry_wait_begin (&wait, &event_site, error))
        break;

      g_clear_pointer (&self->event_text, g_bytes_unref);
      self->event_text = read_bytes (self, &wait, error);
      if (self->event_text == NULL)
        break;

      self->unparsed = g_bytes_get_data (self->event_text, &self->n_unparsed);
    }

  end_read (self, error);
  return event;
}

void
ferry_http_stream_spawn_reader (FerryHttpStream *self,
                                GTask *task,
                                FerryFunc func,
                                gpointer data,
                                GDestroyNotify result_free)
{
  FerryHandle *scope = self->transfer != NULL ? ferry_future_get_scope (self->transfer) : NULL;

  /* What has been read must reach the caller, even if it has cancelled since. */
  g_task_set_check_cancellable (task, FALSE);
  ferry_future_return_to_gtask (ferry_spawn (scope, func, data, NULL, result_free), task);
  g_object_unref (task);
}

static gssize
read_at_site (FerryHttpStream *self,
              const FerryWaitSite *site,
              void *buffer,
              gsize count,
              GCancellable *cancellable,
              GError **error)
{
  FerryWait wait;
  gssize size;

  if (g_cancellable_set_error_if_cancelled (cancellable, error) || !begin_read (self, &wait, site, error))
    return -1;

  ferry_wait_set_cancellable (&wait, cancellable);
  size = read_into (self, &wait, buffer, count, error);
  end_read (self, error);
  return size;
}

static gssize
ferry_http_stream_read (GInputStream *stream,
                        void *buffer,
                        gsize count,
                        GCancellable *cancellable,
                        GError **error)
{
  return read_at_site (FERRY_HTTP_STREAM (stream), &stream_site, buffer, count, cancellable, error);
}

static gpointer
read_in_task (gpointer data,
              GError **error)
{
  GInputVector *vector = g_task_get_task_data (data);
  gssize size = read_at_site (g_task_get_source_object (data), &chunk_site,
                              vector->buffer, vector->size, NULL, error);

  return GSIZE_TO_POINTER (MAX (size, 0));
}

static void
ferry_http_stream_read_async (GInputStream *stream,
                              void *buffer,
                              gsize count,
                              int io_priority,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  GTask *task = g_task_new (stream, cancellable, callback, user_data);
  GInputVector vector = { buffer, count };

  g_task_set_priority (task, io_priority);
  g_task_set_task_data (task, g_memdup2 (&vector, sizeof vector), g_free);
  ferry_http_stream_spawn_reader (FERRY_HTTP_STREAM (stream), task, read_in_task, task, NULL);
}

static gssize
ferry_http_stream_read_finish (GInputStream *stream,
                               GAsyncResult *result,
                               GError **error)
{
  gboolean failed = g_task_had_error (G_TASK (result));
  gsize size = GPOINTER_TO_SIZE (g_task_propagate_pointer (G_TASK (result), error));

  return failed ? -1 : (gssize) size;
}

static gboolean
ferry_http_stream_close (GInputStream *stream,
                         GCancellable *cancellable,
                         GError **error)
{
  FerryHttpStream *self = FERRY_HTTP_STREAM (stream);

  if (self->transfer != NULL)
    ferry_future_cancel (self->transfer);

  return TRUE;
}

static void
ferry_http_stream_finalize (GObject *object)
{
  FerryHttpStream *self = FERRY_HTTP_STREAM (object);

  g_clear_pointer (&self->pipe, ferry_http_pipe_unref);
  g_clear_pointer (&self->transfer, ferry_future_unref);
  g_clear_pointer (&self->decoder, ferry_http_decoder_free);
  g_clear_pointer (&self->parser, ferry_http_event_parser_free);
  g_clear_pointer (&self->event_text, g_bytes_unref);
  g_clear_error (&self->error);

  G_OBJECT_CLASS (ferry_http_stream_parent_class)->finalize (object);
}

static void
ferry_http_stream_class_init (FerryHttpStreamClass *klass)
{
  GInputStreamClass *stream_class = G_INPUT_STREAM_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = ferry_http_stream_finalize;
  stream_class->read_fn = ferry_http_stream_read;
  stream_class->read_async = ferry_http_stream_read_async;
  stream_class->read_finish = ferry_http_stream_read_finish;
  stream_class->close_fn = ferry_http_stream_close;
}

static void
ferry_http_stream_init (FerryHttpStream *self)
{
}

FerryHttpStream *
ferry_http_stream_new (FerryHttpPipe *pipe,
                       FerryHttpDecoder *decoder,
                       FerryFuture *transfer)
{
  FerryHttpStream *self = g_object_new (ferry_http_stream_get_type (), NULL);

  self->pipe = pipe;
  self->decoder = decoder;
  self->transfer = transfer != NULL ? ferry_future_ref (transfer) : NULL;
  return self;
}
