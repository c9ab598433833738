/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-client-private.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "bridge/ferry-block.h"
#include "bridge/gio/ferry-gio.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "runtime/task/ferry-task.h"
#include "runtime/wait/ferry-current.h"

typedef struct
{
  FerryFuture *opening; /* until the task takes it */
  FerryHttpResponse *response;
  GFile *target;
} Download;

static void
download_free (gpointer data)
{
  Download *self = data;

  g_clear_pointer (&self->opening, ferry_future_give_up);
  g_clear_object (&self->response);
  g_object_unref (self->target);
  g_free (self);
}

static gboolean
write_body (FerryHttpResponse *response,
            GOutputStream *stream,
            GError **error)
{
  while (TRUE)
    {
      g_autoptr (GBytes) chunk = ferry_http_response_read (response, error);

      if (chunk == NULL)
        return *error == NULL && g_output_stream_close (stream, ferry_get_cancellable (), error);

      if (!g_output_stream_write_all (stream, g_bytes_get_data (chunk, NULL), g_bytes_get_size (chunk), NULL,
                                      ferry_get_cancellable (), error))
        return FALSE;
    }
}

/* So that a crash cannot lose both the old file and the new. */
static gboolean
sync_file (GFile *file,
           GError **error)
{
  int fd = g_file_is_native (file) ? open (g_file_peek_path (file), O_RDONLY | O_CLOEXEC) : -1;
  int failure = fd >= 0 && fsync (fd) < 0 && errno != EINVAL ? errno : 0;

  if (fd >= 0)
    close (fd);
  if (failure != 0)
    g_set_error (error, G_IO_ERROR, g_io_error_from_errno (failure), "Error writing to file: %s", g_strerror (failure));

  return failure == 0;
}

/* g_file_replace() will not do: it writes in place if the target is new, or is a link. */
static gpointer
save (gpointer data,
      GError **error)
{
  Download *self = data;
  GCancellable *cancellable = ferry_get_cancellable ();
  g_autoptr (GFileInfo) old = g_file_query_info (self->target, G_FILE_ATTRIBUTE_STANDARD_TYPE "," G_FILE_ATTRIBUTE_UNIX_MODE,
                                                 G_FILE_QUERY_INFO_NONE, cancellable, NULL);
  g_autoptr (GFile) folder = g_file_get_parent (self->target);
  g_autofree char *target = g_file_get_parse_name (self->target);
  g_autofree char *id = g_uuid_string_random ();
  g_autofree char *name = g_strconcat (".download-", id, NULL);
  g_autoptr (GFileOutputStream) stream = NULL;
  g_autoptr (GFile) partial = NULL;
  gboolean ok;

  if (folder == NULL || (old != NULL && g_file_info_get_file_type (old) != G_FILE_TYPE_REGULAR))
    {
      g_set_error (error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, "Cannot download to “%s”: it is not a regular file", target);
      return NULL;
    }

  partial = g_file_get_child (folder, name);
  stream = g_file_create (partial, old != NULL ? G_FILE_CREATE_PRIVATE : G_FILE_CREATE_NONE, cancellable, error);
  if (stream == NULL)
    {
      g_prefix_error (error, "Cannot download to “%s”: ", target);
      return NULL;
    }

  ok = write_body (self->response, G_OUTPUT_STREAM (stream), error) && (old == NULL || sync_file (partial, error));

  /* Some file systems have no modes. */
  if (ok && old != NULL && g_file_info_has_attribute (old, G_FILE_ATTRIBUTE_UNIX_MODE))
    g_file_set_attribute_uint32 (partial, G_FILE_ATTRIBUTE_UNIX_MODE,
                                 g_file_info_get_attribute_uint32 (old, G_FILE_ATTRIBUTE_UNIX_MODE) & 0777,
                                 G_FILE_QUERY_INFO_NONE, cancellable, NULL);

  if (!ok || !g_file_move (partial, self->target, G_FILE_COPY_OVERWRITE, cancellable, NULL, NULL, error))
    g_file_delete (partial, NULL, NULL);
  else
    ferry_http_response_drop_stream (self->response);

  return NULL;
}

static gpointer
download_in_task (gpointer data,
                  GError **error)
{
  Download *self = data;

  self->response = ferry_await (g_steal_pointer (&self->opening), error);
  if (self->response != NULL && ferry_http_response_get_body (self->response) == NULL)
    ferry_block_in_place (save, self, NULL, error);

  if (self->response == NULL || ferry_http_response_get_body (self->response) == NULL)
    return NULL;

  /* A cancellation that came after the target was replaced is too late. */
  g_clear_error (error);
  return g_steal_pointer (&self->response);
}

/**
 * ferry_http_download: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @client: (nullable): a client, or `NULL` for the runtime's shared one
 * @request: (transfer none): the request, which is copied
 * @target: (transfer none): the file to make or replace
 *
 * As [func@Ferry.http_send], but a body whose status is 2xx goes to a file. It is written beside
 * @target, and takes its name and permissions only when complete. After a failure, a cancellation
 * or any other status, @target is as it was and nothing is left beside it.
 *
 * Any thread may call it, and it never waits. Cancelling the future or closing
 * the scope stops the transfer.
 *
 * Returns: (transfer full): a future for a [class@Ferry.HttpResponse]
 * Since: 0.1
 */
FerryFuture *
ferry_http_download (FerryHandle *handle,
                     FerryHttpClient *client,
                     FerryHttpRequest *request,
                     GFile *target)
{
  Download *self;

  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);
  g_return_val_if_fail (G_IS_FILE (target), NULL);

  self = g_new0 (Download, 1);
  self->target = g_object_ref (target);
  self->opening = ferry_http_client_start (client, handle, ferry_http_request_get_spec (request), FERRY_HTTP_MODE_DOWNLOAD);
  return ferry_spawn (handle, download_in_task, self, download_free, g_object_unref);
}

/**
 * ferry_http_client_download_async:
 * @self: a client
 * @request: (transfer none): the request, which is copied
 * @target: (transfer none): the file to make or replace
 * @cancellable: (nullable): cancels the transfer
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_download] in the client's scope, from any thread.
 *
 * Since: 0.1
 */
void
ferry_http_client_download_async (FerryHttpClient *self,
                                  FerryHttpRequest *request,
                                  GFile *target,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (request));
  g_return_if_fail (G_IS_FILE (target));

  task = g_task_new (self, cancellable, callback, user_data);

  /* Once the target has been replaced, a cancellation is too late. */
  g_task_set_check_cancellable (task, FALSE);
  if (!g_task_return_error_if_cancelled (task))
    ferry_future_return_to_gtask (ferry_http_download (ferry_http_client_get_handle (self), self, request, target), task);
}

/**
 * ferry_http_client_download_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.download_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled before the target was replaced, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full): the response
 * Since: 0.1
 */
FerryHttpResponse *
ferry_http_client_download_finish (FerryHttpClient *self,
                                   GAsyncResult *result,
                                   GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}
