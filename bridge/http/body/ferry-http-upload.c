/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-upload-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/future/ferry-future.h"
#include "runtime/wait/ferry-current.h"

/* Less than the pipe holds, so that the loop sends one read while the job makes the next. */
#define MAX_READ ((gsize) 256 * 1024)

struct _FerryHttpUpload
{
  atomic_uint refs;
  FerryHttpPipe *pipe; /* it ends only if the job succeeds */
  atomic_bool is_ready;
  gint64 size; /* valid once it is ready */
  GArray *pieces;
  FerryHttpResumeFunc resume;
  gpointer resume_data;
  FerryFuture *owner;
};

typedef struct
{
  GInputStream *stream;
  gint64 size; /* or -1 */
} Source;

FerryHttpUpload *
ferry_http_upload_new (GArray *pieces,
                       FerryHttpResumeFunc resume,
                       gpointer data,
                       FerryFuture *owner)
{
  FerryHttpUpload *self = g_new0 (FerryHttpUpload, 1);

  atomic_init (&self->refs, 2);
  self->pipe = ferry_http_pipe_new (resume, data);
  self->pieces = g_array_ref (pieces);
  self->resume = resume;
  self->resume_data = data;
  self->owner = ferry_future_ref (owner);
  return self;
}

void
ferry_http_upload_unref (FerryHttpUpload *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_http_pipe_unref (self->pipe);
  g_array_unref (self->pieces);
  ferry_future_unref (self->owner);
  g_free (self);
}

static void
source_clear (gpointer data)
{
  g_clear_object (&((Source *) data)->stream);
}

static gboolean
open_file (Source *source,
           GFile *file,
           GError **error)
{
  g_autoptr (GFileInputStream) stream = g_file_read (file, ferry_get_cancellable (), error);
  g_autoptr (GFileInfo) info = NULL;
  gssize n_first;

  if (stream == NULL)
    return FALSE;

  info = g_file_input_stream_query_info (stream, G_FILE_ATTRIBUTE_STANDARD_SIZE, ferry_get_cancellable (), NULL);
  source->size = info != NULL ? (gint64) g_file_info_get_attribute_uint64 (info, G_FILE_ATTRIBUTE_STANDARD_SIZE) : 0;
  if (source->size > 0)
    {
      source->stream = G_INPUT_STREAM (g_steal_pointer (&stream));
      return TRUE;
    }

  /* Pipes and the files of /proc only claim to be empty. */
  source->stream = g_buffered_input_stream_new (G_INPUT_STREAM (stream));
  n_first = g_buffered_input_stream_fill (G_BUFFERED_INPUT_STREAM (source->stream), -1, ferry_get_cancellable (), error);
  source->size = n_first > 0 ? -1 : 0;
  return n_first >= 0;
}

static gboolean
open_piece (Source *source,
            const FerryHttpPiece *piece,
            GError **error)
{
  if (piece->file != NULL)
    return open_file (source, piece->file, error);

  if (piece->stream != NULL)
    *source = (Source){ g_object_ref (piece->stream), piece->size };
  else
    *source = (Source){ g_memory_input_stream_new_from_bytes (piece->bytes), (gint64) g_bytes_get_size (piece->bytes) };

  return TRUE;
}

static gboolean
pump (FerryHttpUpload *self,
      const Source *source,
      GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "an HTTP upload" };
  gint64 left = source->size >= 0 ? source->size : G_MAXINT64;

  while (left > 0)
    {
      FerryWait wait;
      guint8 *room;
      gssize n_read;
      gsize size;

      if (!ferry_wait_begin (&wait, &site, error))
        return FALSE;

      room = ferry_http_pipe_reserve (self->pipe, &wait, &size, error);
      if (room == NULL)
        return FALSE;

      n_read = g_input_stream_read (source->stream, room, MIN (MIN (size, MAX_READ), (guint64) left),
                                    ferry_get_cancellable (), error);
      if (n_read < 0)
        return FALSE;
      if (n_read == 0)
        break;

      ferry_http_pipe_commit (self->pipe, n_read);
      left -= n_read;
    }

  if (left == 0 || source->size < 0)
    return TRUE;

  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST,
               "The body ended %" G_GINT64_FORMAT " bytes short of its size", left);
  return FALSE;
}

gpointer
ferry_http_upload_run (gpointer upload,
                       GError **error)
{
  FerryHttpUpload *self = upload;
  g_autoptr (GArray) sources = g_array_new (FALSE, TRUE, sizeof (Source));

  g_array_set_clear_func (sources, source_clear);
  g_array_set_size (sources, self->pieces->len);

  /* Nothing is sent unless every file can be opened. */
  for (guint i = 0; i < sources->len; i++)
    {
      Source *source = &g_array_index (sources, Source, i);

      if (!open_piece (source, &g_array_index (self->pieces, FerryHttpPiece, i), error))
        return NULL;
      self->size = self->size < 0 || source->size < 0 ? -1 : self->size + source->size;
    }

  atomic_store (&self->is_ready, TRUE);
  self->resume (self->resume_data);

  for (guint i = 0; i < sources->len; i++)
    if (!pump (self, &g_array_index (sources, Source, i), error))
      return NULL;

  ferry_http_pipe_end (self->pipe, NULL);
  return NULL;
}

gboolean
ferry_http_upload_is_ready (FerryHttpUpload *self,
                            gint64 *size)
{
  if (!atomic_load (&self->is_ready))
    return FALSE;

  *size = self->size;
  return TRUE;
}

gboolean
ferry_http_upload_try_read (FerryHttpUpload *self,
                            guint8 *room,
                            gsize *size)
{
  const guint8 *bytes;
  gsize n_there;

  if (!ferry_http_pipe_peek (self->pipe, NULL, &bytes, &n_there, NULL))
    return FALSE;

  *size = MIN (*size, n_there);
  memcpy (room, bytes, *size);
  ferry_http_pipe_consume (self->pipe, *size);
  return TRUE;
}
