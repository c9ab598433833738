/* SPDX-License-Identifier: MIT */

#include "bridge/http/ferry-http-cache.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/http/cache/ferry-http-transaction-private.h"
#include "bridge/http/client/ferry-http-client-private.h"

/**
 * ferry_http_client_set_cache:
 * @self: a client
 * @directory: (type filename) (nullable): a folder, which need not exist, or `NULL` for no cache
 * @max_bytes: how much of the disk the replies may take; more than 0 if there is a folder
 *
 * Keeps replies on the disk and uses them again, as RFC 9111 allows a private cache to. Other
 * clients and processes may share the folder. A request steers the cache with its `Cache-Control`
 * header, and [method@Ferry.HttpResponse.get_source] tells what the cache did.
 *
 * A folder that is damaged, full or read-only fails no request: the server is asked.
 *
 * Any thread may call it, as it does not touch the disk. The setting applies to
 * requests that are sent afterwards.
 *
 * Since: 0.2
 */
void
ferry_http_client_set_cache (FerryHttpClient *self,
                             const char *directory,
                             guint64 max_bytes)
{
  FerryHttpSettings *settings;
  char *absolute;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (directory == NULL || max_bytes > 0);

  absolute = directory != NULL ? g_canonicalize_filename (directory, NULL) : NULL;
  settings = ferry_http_dispatcher_edit_settings (ferry_http_client_get_dispatcher (self));
  g_free (settings->cache_directory);
  settings->cache_directory = absolute;
  if (max_bytes > 0)
    settings->cache_max_size = max_bytes;
  ferry_http_dispatcher_commit_settings (ferry_http_client_get_dispatcher (self), settings);
}

static gpointer
clear_in_chore (gpointer directory,
                GError **error)
{
  return directory == NULL || ferry_http_cache_clear (directory, error) ? FERRY_NO_VALUE : NULL;
}

/**
 * ferry_http_clear_cache: (skip)
 * @handle: (nullable): the scope that the work belongs to
 * @client: a client
 *
 * Removes every reply from a client's cache, whichever client stored it, and keeps out those that
 * are on their way. Bodies that are being read are not disturbed. It fails if a reply cannot be removed.
 *
 * Any thread may call it, and it never waits. Cancelling the future stops it only if it has not begun.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.2
 */
FerryFuture *
ferry_http_clear_cache (FerryHandle *handle,
                        FerryHttpClient *client)
{
  FerryHttpSettings *settings;
  FerryFuture *chore;

  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (client), NULL);

  settings = ferry_http_dispatcher_dup_settings (ferry_http_client_get_dispatcher (client));
  chore = ferry_work_new (&ferry_chore_class, ferry_handle_resolve (handle), clear_in_chore, g_strdup (settings->cache_directory), g_free, NULL);
  ferry_http_settings_unref (settings);

  ferry_work_enter (chore);
  ferry_work_submit (chore);
  return chore;
}

/**
 * ferry_http_client_clear_cache_async:
 * @self: a client
 * @cancellable: (nullable): cancels it, unless it has begun
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_clear_cache] in the client's scope, from any thread.
 *
 * Since: 0.2
 */
void
ferry_http_client_clear_cache_async (FerryHttpClient *self,
                                     GCancellable *cancellable,
                                     GAsyncReadyCallback callback,
                                     gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  task = g_task_new (self, cancellable, callback, user_data);
  if (!g_task_return_error_if_cancelled (task))
    ferry_future_return_to_gtask (ferry_http_clear_cache (ferry_http_client_get_handle (self), self), task);
}

/**
 * ferry_http_client_clear_cache_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.clear_cache_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: whether every reply was removed
 * Since: 0.2
 */
gboolean
ferry_http_client_clear_cache_finish (FerryHttpClient *self,
                                      GAsyncResult *result,
                                      GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  return g_task_propagate_pointer (G_TASK (result), error) != NULL;
}
