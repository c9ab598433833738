/* SPDX-License-Identifier: MIT */

#include "bridge/gio/ferry-streams.h"

#include "bridge/gio/ferry-stream-call-private.h"
#include "runtime/ferry-runtime-private.h"

G_DECLARE_FINAL_TYPE (FerryInputStream, ferry_input_stream, FERRY, INPUT_STREAM, GInputStream)
G_DECLARE_FINAL_TYPE (FerryOutputStream, ferry_output_stream, FERRY, OUTPUT_STREAM, GOutputStream)

/* GIO allows one operation on a stream at a time, and closes a stream before it is finalized. */
struct _FerryInputStream
{
  GInputStream parent_instance;
  FerryHandle *handle;
  FerryReceiver *receiver; /* NULL once closed */
  GBytes *chunk;           /* (nullable) the item that is being read */
  gsize offset;
};

struct _FerryOutputStream
{
  GOutputStream parent_instance;
  FerryHandle *handle;
  FerrySender *sender; /* NULL once closed */
};

G_DEFINE_FINAL_TYPE (FerryInputStream, ferry_input_stream, G_TYPE_INPUT_STREAM)
G_DEFINE_FINAL_TYPE (FerryOutputStream, ferry_output_stream, G_TYPE_OUTPUT_STREAM)

/* A call fails for the same reasons whether or not it would have had to wait. */
static gboolean
begin_call (FerryWait *wait,
            const FerryWaitSite *site,
            FerryHandle *handle,
            GCancellable *cancellable,
            GError **error)
{
  if (!ferry_wait_begin (wait, site, error) || g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;

  ferry_wait_set_cancellable (wait, cancellable);

  return ferry_wait_set_scope (wait, handle, error);
}

/* Waits until there are unread bytes in the chunk, or until the end, which leaves none. */
static gboolean
fill_chunk (FerryInputStream *self,
            GCancellable *cancellable,
            GError **error)
{
  static const FerryWaitSite site = {
    FERRY_WAIT_BLOCK,
    "g_input_stream_read()",
    "ferry_block_in_place() around it",
    "g_input_stream_read_async()",
  };
  GError *failure = NULL;
  FerryWait wait;

  if (!begin_call (&wait, &site, self->handle, cancellable, error))
    return FALSE;

  /* An empty item must not look like the end. */
  while (self->chunk == NULL || self->offset == g_bytes_get_size (self->chunk))
    {
      gpointer item = NULL;

      g_clear_pointer (&self->chunk, g_bytes_unref);
      if (!ferry_receiver_recv_waiting (self->receiver, &item, &wait, &failure))
        break;

      self->chunk = item;
      self->offset = 0;
    }

  if (failure == NULL)
    return TRUE;

  g_propagate_error (error, failure);
  return FALSE;
}

static gssize
read_chunk (gpointer stream,
            gpointer prepared,
            const GInputVector *vectors,
            gsize n_vectors,
            GError **error)
{
  FerryInputStream *self = stream;
  gsize count;

  if (self->chunk == NULL)
    return 0;

  count = MIN (vectors->size, g_bytes_get_size (self->chunk) - self->offset);
  memcpy (vectors->buffer, g_bytes_get_region (self->chunk, 1, self->offset, count), count);
  self->offset += count;
  return (gssize) count;
}

static gssize
ferry_input_stream_read (GInputStream *stream,
                         void *buffer,
                         gsize count,
                         GCancellable *cancellable,
                         GError **error)
{
  if (!fill_chunk (FERRY_INPUT_STREAM (stream), cancellable, error))
    return -1;

  return read_chunk (stream, NULL, &(GInputVector){ buffer, count }, 1, error);
}

static void
fill_chunk_in_thread (GTask *task,
                      gpointer stream,
                      gpointer data,
                      GCancellable *cancellable)
{
  GError *error = NULL;

  if (fill_chunk (stream, cancellable, &error))
    g_task_return_pointer (task, NULL, NULL);
  else
    g_task_return_error (task, error);
}

static void
ferry_input_stream_read_async (GInputStream *stream,
                               void *buffer,
                               gsize count,
                               int io_priority,
                               GCancellable *cancellable,
                               GAsyncReadyCallback callback,
                               gpointer user_data)
{
  g_autoptr (GTask) task = ferry_stream_call_new (stream, read_chunk, &(GInputVector){ buffer, count }, 1,
                                                  io_priority, cancellable, callback, user_data);

  g_task_run_in_thread (task, fill_chunk_in_thread);
}

static gssize
ferry_input_stream_read_finish (GInputStream *stream,
                                GAsyncResult *result,
                                GError **error)
{
  return ferry_stream_call_finish (stream, result, error);
}

static gboolean
ferry_input_stream_close (GInputStream *stream,
                          GCancellable *cancellable,
                          GError **error)
{
  FerryInputStream *self = FERRY_INPUT_STREAM (stream);

  g_clear_pointer (&self->chunk, g_bytes_unref);
  g_clear_pointer (&self->receiver, ferry_receiver_unref);
  g_clear_pointer (&self->handle, ferry_handle_unref);
  return TRUE;
}

static void
ferry_input_stream_class_init (FerryInputStreamClass *klass)
{
  G_INPUT_STREAM_CLASS (klass)->read_fn = ferry_input_stream_read;
  G_INPUT_STREAM_CLASS (klass)->read_async = ferry_input_stream_read_async;
  G_INPUT_STREAM_CLASS (klass)->read_finish = ferry_input_stream_read_finish;
  G_INPUT_STREAM_CLASS (klass)->close_fn = ferry_input_stream_close;
}

static void
ferry_input_stream_init (FerryInputStream *self)
{
}

/**
 * ferry_input_stream_new:
 * @handle: (nullable): a scope; once it has closed, reads fail as cancelled
 * @receiver: (transfer full): the receiving end of a channel of `GBytes`
 *
 * Makes a blocking stream of the channel's bytes, for a synchronous parser or decompressor. The
 * stream ends with the channel. Closing or releasing it releases @receiver.
 *
 * It may be called from any thread. Reads follow the rules of [func@Ferry.block_on]: they block
 * a job or a plain thread, and are refused in a task or a main-loop callback. A read fails as
 * cancelled when its `GCancellable` or its job is, and has then consumed nothing.
 *
 * Returns: (transfer full): the stream
 * Since: 0.1
 */
GInputStream *
ferry_input_stream_new (FerryHandle *handle,
                        FerryReceiver *receiver)
{
  FerryInputStream *self;

  g_return_val_if_fail (receiver != NULL, NULL);

  self = g_object_new (ferry_input_stream_get_type (), NULL);
  self->handle = ferry_handle_ref (ferry_handle_resolve (handle));
  self->receiver = receiver;
  return G_INPUT_STREAM (self);
}

static const FerryWaitSite write_site = {
  FERRY_WAIT_BLOCK,
  "g_output_stream_write()",
  "ferry_block_in_place() around it",
  "g_output_stream_write_async()",
};

static gssize
ferry_output_stream_write (GOutputStream *stream,
                           const void *buffer,
                           gsize count,
                           GCancellable *cancellable,
                           GError **error)
{
  FerryOutputStream *self = FERRY_OUTPUT_STREAM (stream);
  GBytes *chunk;
  FerryWait wait;

  if (!begin_call (&wait, &write_site, self->handle, cancellable, error))
    return -1;

  chunk = g_bytes_new (buffer, count);
  if (ferry_sender_send_waiting (self->sender, chunk, &wait, error))
    return (gssize) count;

  g_bytes_unref (chunk);
  return -1;
}

static void
reserve_in_thread (GTask *task,
                   gpointer stream,
                   gpointer data,
                   GCancellable *cancellable)
{
  FerryOutputStream *self = stream;
  FerrySlot *slot = NULL;
  GError *error = NULL;
  FerryWait wait;

  if (begin_call (&wait, &write_site, self->handle, cancellable, &error))
    slot = ferry_sender_reserve_waiting (self->sender, &wait, &error);

  if (slot != NULL)
    g_task_return_pointer (task, slot, (GDestroyNotify) ferry_slot_release);
  else
    g_task_return_error (task, error);
}

/* The vectors make one item, since there is room for one. */
static gssize
fill_slot (gpointer stream,
           gpointer slot,
           const GInputVector *vectors,
           gsize n_vectors,
           GError **error)
{
  gsize size = 0;
  guint8 *item;

  for (gsize i = 0; i < n_vectors; i++)
    size += vectors[i].size;

  item = g_malloc (size);
  for (gsize i = 0, offset = 0; i < n_vectors; offset += vectors[i++].size)
    if (vectors[i].size > 0)
      memcpy (item + offset, vectors[i].buffer, vectors[i].size);

  ferry_slot_send (slot, g_bytes_new_take (item, size));
  return (gssize) size;
}

static void
ferry_output_stream_writev_async (GOutputStream *stream,
                                  const GOutputVector *vectors,
                                  gsize n_vectors,
                                  int io_priority,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data)
{
  g_autoptr (GTask) task = ferry_stream_call_new (stream, fill_slot, (const GInputVector *) vectors, n_vectors,
                                                  io_priority, cancellable, callback, user_data);

  g_task_run_in_thread (task, reserve_in_thread);
}

static gboolean
ferry_output_stream_writev_finish (GOutputStream *stream,
                                   GAsyncResult *result,
                                   gsize *bytes_written,
                                   GError **error)
{
  gssize size = ferry_stream_call_finish (stream, result, error);

  if (bytes_written != NULL)
    *bytes_written = MAX (size, 0);

  return size >= 0;
}

static void
ferry_output_stream_write_async (GOutputStream *stream,
                                 const void *buffer,
                                 gsize count,
                                 int io_priority,
                                 GCancellable *cancellable,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data)
{
  ferry_output_stream_writev_async (stream, &(GOutputVector){ buffer, count }, 1, io_priority, cancellable, callback, user_data);
}

static gssize
ferry_output_stream_write_finish (GOutputStream *stream,
                                  GAsyncResult *result,
                                  GError **error)
{
  return ferry_stream_call_finish (stream, result, error);
}

static gboolean
ferry_output_stream_close (GOutputStream *stream,
                           GCancellable *cancellable,
                           GError **error)
{
  FerryOutputStream *self = FERRY_OUTPUT_STREAM (stream);

  g_clear_pointer (&self->sender, ferry_sender_unref);
  g_clear_pointer (&self->handle, ferry_handle_unref);
  return TRUE;
}

static void
ferry_output_stream_class_init (FerryOutputStreamClass *klass)
{
  G_OUTPUT_STREAM_CLASS (klass)->write_fn = ferry_output_stream_write;
  G_OUTPUT_STREAM_CLASS (klass)->write_async = ferry_output_stream_write_async;
  G_OUTPUT_STREAM_CLASS (klass)->write_finish = ferry_output_stream_write_finish;
  G_OUTPUT_STREAM_CLASS (klass)->writev_async = ferry_output_stream_writev_async;
  G_OUTPUT_STREAM_CLASS (klass)->writev_finish = ferry_output_stream_writev_finish;
  G_OUTPUT_STREAM_CLASS (klass)->close_fn = ferry_output_stream_close;
}

static void
ferry_output_stream_init (FerryOutputStream *self)
{
}

/**
 * ferry_output_stream_new:
 * @handle: (nullable): a scope; once it has closed, writes fail as cancelled
 * @sender: (transfer full): the sending end of a channel of `GBytes`
 *
 * Makes a blocking stream that sends each write as one item, and waits while the channel is
 * full. Once the receiver has gone, writes fail with `G_IO_ERROR_CLOSED`. Closing or releasing
 * the stream releases @sender, which ends the channel if it was the last.
 *
 * It may be called from any thread. Writes follow the rules of [func@Ferry.block_on]: they block
 * a job or a plain thread, and are refused in a task or a main-loop callback. A write fails as
 * cancelled when its `GCancellable` or its job is, and has then sent nothing.
 *
 * Returns: (transfer full): the stream
 * Since: 0.1
 */
GOutputStream *
ferry_output_stream_new (FerryHandle *handle,
                         FerrySender *sender)
{
  FerryOutputStream *self;

  g_return_val_if_fail (sender != NULL, NULL);

  self = g_object_new (ferry_output_stream_get_type (), NULL);
  self->handle = ferry_handle_ref (ferry_handle_resolve (handle));
  self->sender = sender;
  return G_OUTPUT_STREAM (self);
}
