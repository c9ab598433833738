/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-download-private.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/format/ferry-http-error-private.h"

/* The data of the chore that writes a download. */
typedef struct
{
  FerryFuture *opening; /* until the chore takes it */
  GFile *target;
  guint64 limit;
} Download;

/* Submits the chore at the head of the reply, so that a download in the queue has no thread. */
typedef struct
{
  FerryWaiter waiter;
  FerryFuture *chore; /* (owned) */
} Starter;

static void
download_free (gpointer data)
{
  Download *self = data;

  g_clear_pointer (&self->opening, ferry_future_give_up);
  g_object_unref (self->target);
  g_free (self);
}

gboolean
ferry_http_download_write (FerryHttpResponse *response,
                           FerryHttpPartial *partial,
                           guint64 offset,
                           guint64 limit,
                           GError **error)
{
  /* An interceptor may give one buffered response to many downloads, so that is not read as a stream. */
  GBytes *whole = ferry_http_response_get_body (response);

  do
    {
      g_autoptr (GBytes) chunk = whole != NULL ? g_bytes_ref (whole) : ferry_http_response_read (response, error);

      if (chunk == NULL)
        break;

      offset += g_bytes_get_size (chunk);
      if (offset > limit)
        *error = ferry_http_error_new_download_too_large (limit);
      else
        ferry_http_partial_write (partial, chunk, ferry_get_cancellable (), error);
    }
  while (*error == NULL && whole == NULL);

  return *error == NULL;
}

gboolean
ferry_http_download_save (FerryHttpResponse *response,
                          GFile *target,
                          guint64 limit,
                          GError **error)
{
  g_autoptr (FerryHttpPartial) partial = ferry_http_partial_new (target, NULL, ferry_get_cancellable (), error);

  if (partial == NULL || !ferry_http_download_write (response, partial, 0, limit, error))
    return FALSE;

  ferry_http_response_drop_stream (response);
  return ferry_http_partial_commit (partial, ferry_get_cancellable (), error);
}

static gpointer
download_in_chore (gpointer data,
                   GError **error)
{
  Download *self = data;
  g_autoptr (FerryHttpResponse) response = ferry_await (g_steal_pointer (&self->opening), error);

  if (response != NULL && ferry_http_response_get_status (response) < 300 &&
      !ferry_http_download_save (response, self->target, self->limit, error))
    return NULL;

  return g_steal_pointer (&response);
}

static void
on_opened (FerryWaiter *waiter)
{
  g_autofree Starter *starter = FERRY_CONTAINER_OF (waiter, Starter, waiter);

  ferry_work_submit (starter->chore);
  ferry_future_unref (starter->chore);
}

/**
 * ferry_http_download: (skip)
 * @handle: (nullable): the scope that the transfer belongs to
 * @client: (nullable): a client, or `NULL` for the scope's default
 * @request: (transfer none): the request, which is copied
 * @target: (transfer none): the file to make or replace
 *
 * As [func@Ferry.http_send], but a body whose status is 2xx goes to a file. It is written beside
 * @target, and takes its name and permissions only when complete. After a failure, a cancellation
 * or any other status, @target is as it was. Nothing is left beside it, except for
 * [method@Ferry.HttpRequest.set_resume]. A part of the file that the request did not ask for, with status 206, is a failure.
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
  g_autoptr (FerryFuture) opening = NULL;
  const FerryHttpSpec *spec;
  FerryFuture *future;
  Starter *starter;
  Download *self;

  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);
  g_return_val_if_fail (G_IS_FILE (target), NULL);

  if ((future = ferry_http_download_resumable (handle, client, request, target)) != NULL)
    return future;

  spec = ferry_http_request_get_spec (request);
  opening = ferry_http_client_start (client, handle, spec, FERRY_HTTP_MODE_DOWNLOAD);

  self = g_new0 (Download, 1);
  *self = (Download){ ferry_future_ref (opening), g_object_ref (target), spec->options.max_download_size };
  future = ferry_work_new (&ferry_chore_class, ferry_handle_resolve (handle), download_in_chore, self, download_free, g_object_unref);
  if (!ferry_work_enter (future))
    return future;

  starter = g_new0 (Starter, 1);
  starter->chore = ferry_future_ref (future);
  if (!ferry_future_observe (opening, &starter->waiter, on_opened))
    on_opened (&starter->waiter);

  return future;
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
