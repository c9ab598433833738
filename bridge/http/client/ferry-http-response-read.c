/* SPDX-License-Identifier: MIT */

/* Reading a response's body by pieces or by events. */

#include "bridge/http/client/ferry-http-response-private.h"

#include "bridge/http/ferry-http-error.h"

static FerryHttpStream *
get_stream (FerryHttpResponse *self)
{
  return FERRY_HTTP_STREAM (ferry_http_response_get_stream (self));
}

/**
 * ferry_http_response_read: (skip)
 * @self: a response
 * @error: return location for an error
 *
 * Takes the next piece of the body. It suspends a task, blocks a job or a plain thread,
 * and is refused in a main-loop callback. A cancelled read consumes nothing.
 *
 * Returns: (transfer full) (nullable): at least one byte, or `NULL`: with no error at the end
 * Since: 0.1
 */
GBytes *
ferry_http_response_read (FerryHttpResponse *self,
                          GError **error)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return ferry_http_stream_read_chunk (get_stream (self), error);
}

/**
 * ferry_http_response_read_async:
 * @self: a response
 * @cancellable: (nullable): cancels this read alone, which then consumes nothing
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Starts to take the next piece of the body, from any thread. It is work of the
 * transfer's scope, and fails as cancelled once that has closed.
 *
 * Since: 0.1
 */
void
ferry_http_response_read_async (FerryHttpResponse *self,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data)
{
  g_return_if_fail (FERRY_IS_HTTP_RESPONSE (self));

  ferry_http_stream_spawn_reader (get_stream (self), g_task_new (self, cancellable, callback, user_data),
                                  (FerryFunc) ferry_http_response_read, self, (GDestroyNotify) g_bytes_unref);
}

/**
 * ferry_http_response_read_finish:
 * @self: a response
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpResponse.read_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full) (nullable): at least one byte, or `NULL`: with no error at the end
 * Since: 0.1
 */
GBytes *
ferry_http_response_read_finish (FerryHttpResponse *self,
                                 GAsyncResult *result,
                                 GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * ferry_http_response_read_event: (skip)
 * @self: a response of the type `text/event-stream`, or with status 204
 * @error: return location for an error
 *
 * Takes the next server-sent event. It waits and is cancelled as
 * [method@Ferry.HttpResponse.read] is. [func@Ferry.http_listen] gives events as a channel.
 *
 * It suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback.
 *
 * Returns: (transfer full) (nullable): the event, or `NULL`: with no error at the end
 * Since: 0.1
 */
FerryHttpEvent *
ferry_http_response_read_event (FerryHttpResponse *self,
                                GError **error)
{
  const char *type;

  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  type = ferry_http_response_get_header (self, "Content-Type");
  if (ferry_http_response_get_status (self) == 204 || ferry_http_media_type_is (type, "text/event-stream"))
    return ferry_http_stream_read_event (get_stream (self), ferry_http_response_get_max_event_size (self), error);

  g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL,
               _ ("The reply is not an event stream: its type is “%s”"), type != NULL ? type : "");
  return NULL;
}

/**
 * ferry_http_response_read_event_async:
 * @self: a response of the type `text/event-stream`, or with status 204
 * @cancellable: (nullable): cancels this read alone, which then loses no event
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Starts to take the next server-sent event, from any thread. It is work of the
 * transfer's scope, and fails as cancelled once that has closed.
 *
 * Since: 0.1
 */
void
ferry_http_response_read_event_async (FerryHttpResponse *self,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data)
{
  g_return_if_fail (FERRY_IS_HTTP_RESPONSE (self));

  ferry_http_stream_spawn_reader (get_stream (self), g_task_new (self, cancellable, callback, user_data),
                                  (FerryFunc) ferry_http_response_read_event, self,
                                  (GDestroyNotify) ferry_http_event_unref);
}

/**
 * ferry_http_response_read_event_finish:
 * @self: a response
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpResponse.read_event_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full) (nullable): the event, or `NULL`: with no error at the end
 * Since: 0.1
 */
FerryHttpEvent *
ferry_http_response_read_event_finish (FerryHttpResponse *self,
                                       GAsyncResult *result,
                                       GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * ferry_http_response_dup_last_event_id:
 * @self: a response
 *
 * Gets what to send as `Last-Event-ID` on a new connection, from any thread. It is the last id
 * that has been read, also one that came with no data. That of an unfinished event does not count.
 *
 * Returns: (transfer full) (nullable): the id, which is empty if the server has
 *   withdrawn it, or `NULL` if this stream has given none
 * Since: 0.2
 */
char *
ferry_http_response_dup_last_event_id (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return ferry_http_stream_dup_last_event_id (get_stream (self));
}

/**
 * ferry_http_response_get_event_retry:
 * @self: a response
 *
 * Gets the last `retry` field that has been read, also one that no event followed, from any thread.
 *
 * Returns: the milliseconds to wait before a new connection, or -1 if this stream has not said
 * Since: 0.2
 */
gint64
ferry_http_response_get_event_retry (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), -1);

  return ferry_http_stream_get_event_retry (get_stream (self));
}
