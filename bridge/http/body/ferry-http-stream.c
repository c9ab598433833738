/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-stream-private.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/gio/ferry-stream-call-private.h"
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

  FerryLock lock; /* guards these two */
  char *last_event_id;
  gint64 event_retry;

  atomic_bool reading;       /* whoever sets it owns all below */
  FerryHttpDecoder *decoder; /* (nullable) */
  GError *error;             /* a fault in the body itself, which every later read repeats */
  FerryHttpEventParser *parser;
  GBytes *held; /* (nullable) decoded ahead of the reader; it ends with @unread */
  const char *unread;
  gsize n_unread;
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
            GError **error)
{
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

/* One blocking call. A body can take long and give nothing, as a flood of comments or of empty blocks
 * does. So each round is a wait of its own, which shares a worker fairly and can be cancelled. */
typedef struct
{
  const FerryWaitSite *site;
  GCancellable *cancellable; /* (nullable) */
  FerryWait wait;
} Call;

static gboolean
begin_round (Call *call,
             GError **error)
{
  if (g_cancellable_set_error_if_cancelled (call->cancellable, error) || !ferry_wait_begin (&call->wait, call->site, error))
    return FALSE;

  ferry_wait_set_cancellable (&call->wait, call->cancellable);
  return TRUE;
}

static gssize
read_decoded (FerryHttpStream *self,
              Call *call,
              guint8 *buffer,
              gsize count,
              GError **error)
{
  do
    {
      const guint8 *input = buffer;
      gsize used = 0;
      gsize made = count;

      if (!ferry_http_decoder_has_output (self->decoder))
        {
          if (!ferry_http_pipe_peek (self->pipe, &call->wait, &input, &used, error))
            return -1;
          if (used == 0)
            return ferry_http_decoder_finish (self->decoder, &self->error) ? 0 : -1;
        }

      if (!ferry_http_decoder_run (self->decoder, input, &used, buffer, &made, &self->error))
        return -1;

      ferry_http_pipe_consume (self->pipe, used);
      if (made > 0)
        return (gssize) made;
    }
  while (begin_round (call, error));

  return -1;
}

static gssize
read_held (FerryHttpStream *self,
           guint8 *buffer,
           gsize count)
{
  count = MIN (count, self->n_unread);
  if (count == 0)
    return 0;

  memcpy (buffer, self->unread, count);
  self->unread += count;
  self->n_unread -= count;
  return (gssize) count;
}

/* Returns -1 after setting either @error or the stream's own. */
static gssize
read_into (FerryHttpStream *self,
           Call *call,
           guint8 *buffer,
           gsize count,
           GError **error)
{
  const guint8 *data;
  gsize size;

  if (self->error != NULL)
    return -1;
  if (self->n_unread > 0)
    return read_held (self, buffer, count);
  if (self->decoder != NULL)
    return read_decoded (self, call, buffer, count, error);
  if (!ferry_http_pipe_peek (self->pipe, &call->wait, &data, &size, error))
    return -1;

  size = MIN (size, count);
  if (size > 0)
    memcpy (buffer, data, size);
  ferry_http_pipe_consume (self->pipe, size);
  return (gssize) size;
}

static GBytes *
read_bytes (FerryHttpStream *self,
            Call *call,
            GError **error)
{
  g_autofree guint8 *buffer = NULL;
  gsize room = DECODED_CHUNK;
  const guint8 *data;
  gssize size;

  if (self->decoder == NULL && self->error == NULL && self->n_unread == 0)
    {
      GBytes *block;

      if (!ferry_http_pipe_peek (self->pipe, &call->wait, &data, &room, error))
        return NULL;
      if ((block = ferry_http_pipe_try_take (self->pipe)) != NULL)
        return block;
    }

  room = CLAMP (room, 1, MAX_CHUNK);
  buffer = g_malloc (room);
  size = read_into (self, call, buffer, room, error);
  if (size <= 0)
    return NULL;

  return g_bytes_new_take (g_realloc (g_steal_pointer (&buffer), size), size);
}

/* Returns whether some bytes are held, which is not so at the end or after an error. */
static gboolean
hold_bytes (FerryHttpStream *self,
            Call *call,
            GError **error)
{
  if (self->n_unread > 0)
    return TRUE;

  g_clear_pointer (&self->held, g_bytes_unref);
  self->held = read_bytes (self, call, error);
  self->unread = self->held != NULL ? g_bytes_get_data (self->held, &self->n_unread) : NULL;
  return self->held != NULL;
}

GBytes *
ferry_http_stream_read_chunk (FerryHttpStream *self,
                              GError **error)
{
  Call call = { &chunk_site };
  GBytes *chunk;

  if (!begin_round (&call, error) || !begin_read (self, error))
    return NULL;

  chunk = read_bytes (self, &call, error);
  end_read (self, error);
  return chunk;
}

static void
publish_event_state (FerryHttpStream *self)
{
  const char *id = ferry_http_event_parser_get_last_id (self->parser);

  ferry_lock (&self->lock);
  self->event_retry = ferry_http_event_parser_get_retry (self->parser);
  if (g_strcmp0 (id, self->last_event_id) != 0)
    {
      g_free (self->last_event_id);
      self->last_event_id = g_strdup (id);
    }
  ferry_unlock (&self->lock);
}

FerryHttpEvent *
ferry_http_stream_read_event (FerryHttpStream *self,
                              gsize max_size,
                              GError **error)
{
  Call call = { &event_site };
  FerryHttpEvent *event = NULL;

  if (!begin_round (&call, error) || !begin_read (self, error))
    return NULL;

  if (self->parser == NULL)
    self->parser = ferry_http_event_parser_new (max_size);

  while (self->error == NULL && hold_bytes (self, &call, error))
    {
      event = ferry_http_event_parser_feed (self->parser, &self->unread, &self->n_unread, &self->error);
      if (event != NULL || self->error != NULL || !begin_round (&call, error))
        break;
    }

  publish_event_state (self);
  end_read (self, error);
  return event;
}

char *
ferry_http_stream_dup_last_event_id (FerryHttpStream *self)
{
  char *id;

  ferry_lock (&self->lock);
  id = g_strdup (self->last_event_id);
  ferry_unlock (&self->lock);

  return id;
}

gint64
ferry_http_stream_get_event_retry (FerryHttpStream *self)
{
  gint64 retry;

  ferry_lock (&self->lock);
  retry = self->event_retry;
  ferry_unlock (&self->lock);

  return retry;
}

static void
spawn_for_task (FerryHttpStream *self,
                GTask *task,
                FerryFunc func,
                gpointer data,
                GDestroyNotify result_free)
{
  FerryHandle *scope = self->transfer != NULL ? ferry_future_get_scope (self->transfer) : NULL;

  ferry_future_return_to_gtask (ferry_spawn (scope, func, data, NULL, result_free), task);
  g_object_unref (task);
}

void
ferry_http_stream_spawn_reader (FerryHttpStream *self,
                                GTask *task,
                                FerryFunc func,
                                gpointer data,
                                GDestroyNotify result_free)
{
  /* What has been read must reach the caller, even if it has cancelled since. */
  g_task_set_check_cancellable (task, FALSE);
  spawn_for_task (self, task, func, data, result_free);
}

static gssize
ferry_http_stream_read (GInputStream *stream,
                        void *buffer,
                        gsize count,
                        GCancellable *cancellable,
                        GError **error)
{
  FerryHttpStream *self = FERRY_HTTP_STREAM (stream);
  Call call = { &stream_site, cancellable };
  gssize size;

  if (!begin_round (&call, error) || !begin_read (self, error))
    return -1;

  size = read_into (self, &call, buffer, count, error);
  end_read (self, error);
  return size;
}

static gpointer
hold_in_task (gpointer stream,
              GError **error)
{
  Call call = { &chunk_site };

  if (begin_round (&call, error) && begin_read (stream, error))
    {
      hold_bytes (stream, &call, error);
      end_read (stream, error);
    }

  return NULL;
}

static gssize
move_held (gpointer stream,
           gpointer prepared,
           const GInputVector *vectors,
           gsize n_vectors,
           GError **error)
{
  gssize size;

  if (!begin_read (stream, error))
    return -1;

  size = read_held (stream, vectors->buffer, vectors->size);
  end_read (stream, error);
  return size;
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
  GTask *task = ferry_stream_call_new (stream, move_held, &(GInputVector){ buffer, count }, 1, io_priority, cancellable, callback, user_data);

  spawn_for_task (FERRY_HTTP_STREAM (stream), task, hold_in_task, stream, NULL);
}

static gssize
ferry_http_stream_read_finish (GInputStream *stream,
                               GAsyncResult *result,
                               GError **error)
{
  return ferry_stream_call_finish (stream, result, error);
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
  g_clear_pointer (&self->held, g_bytes_unref);
  g_free (self->last_event_id);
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
  self->event_retry = -1;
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
