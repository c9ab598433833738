/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-client-private.h"

#include "bridge/gio/ferry-gio.h"
#include "bridge/http/cookies/ferry-http-jar-private.h"
#include "runtime/task/ferry-task.h"

/**
 * ferry_http_client_set_keep_cookies:
 * @self: a client
 * @keep: `FALSE` by default
 *
 * Sets whether cookies are kept, and sent back to the domains and paths that they
 * name. They stay in memory, unless the client has a cookie file.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_keep_cookies (FerryHttpClient *self,
                                    gboolean keep)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  settings = ferry_http_dispatcher_edit_settings (ferry_http_client_get_dispatcher (self));
  settings->keep_cookies = keep;
  if (settings->jar == NULL)
    settings->jar = ferry_http_jar_new (NULL);
  ferry_http_dispatcher_commit_settings (ferry_http_client_get_dispatcher (self), settings);
}

/**
 * ferry_http_client_set_cookie_file:
 * @self: a client
 * @path: (type filename) (nullable): a file, which need not exist, or `NULL` for none
 *
 * Keeps cookies in a file, in the Netscape format of curl and libsoup, which other clients and
 * processes may share. Session cookies stay in memory. The client forgets the cookies that it had
 * until now, unless @path is the same. A path also does [method@Ferry.HttpClient.set_keep_cookies].
 *
 * A file that cannot be read or written fails no request. [func@Ferry.http_list_cookies] reports it.
 *
 * Any thread may call it, as it does not touch the disk. The setting applies to
 * requests that are sent afterwards.
 *
 * Since: 0.2
 */
void
ferry_http_client_set_cookie_file (FerryHttpClient *self,
                                   const char *path)
{
  g_autoptr (FerryHttpJar) previous = NULL;
  g_autofree char *absolute = NULL;
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  absolute = path != NULL ? g_canonicalize_filename (path, NULL) : NULL;
  settings = ferry_http_dispatcher_edit_settings (ferry_http_client_get_dispatcher (self));
  settings->keep_cookies |= path != NULL;
  if (settings->jar == NULL || g_strcmp0 (ferry_http_jar_get_path (settings->jar), absolute) != 0)
    {
      previous = settings->jar;
      settings->jar = ferry_http_jar_new (absolute);
    }
  ferry_http_dispatcher_commit_settings (ferry_http_client_get_dispatcher (self), settings);
}

static FerryHttpJar *
dup_jar (FerryHttpClient *client)
{
  FerryHttpSettings *settings = ferry_http_dispatcher_dup_settings (ferry_http_client_get_dispatcher (client));
  FerryHttpJar *jar = settings->jar != NULL ? ferry_http_jar_ref (settings->jar) : ferry_http_jar_new (NULL);

  ferry_http_settings_unref (settings);
  return jar;
}

static FerryHttpCookie *
copy_as_text (const FerryHttpCookie *cookie)
{
  FerryHttpCookie *copy = ferry_http_cookie_new ();

  copy->name = g_utf8_make_valid (cookie->name, -1);
  copy->value = g_utf8_make_valid (cookie->value, -1);
  copy->domain = g_utf8_make_valid (cookie->domain, -1);
  copy->path = g_utf8_make_valid (cookie->path, -1);
  copy->expires = cookie->expires;
  copy->is_secure = cookie->is_secure;
  copy->is_http_only = cookie->is_http_only;
  return copy;
}

static gpointer
list_in_task (gpointer jar,
              GError **error)
{
  FerryFuture *sync = ferry_http_jar_sync (jar, ferry_handle_get_current ());
  GPtrArray *cookies;

  if (sync != NULL && ferry_await (sync, error) == NULL)
    return NULL;

  cookies = ferry_http_jar_list (jar);
  for (guint i = 0; i < cookies->len; i++)
    {
      g_autoptr (FerryHttpCookie) cookie = cookies->pdata[i];

      cookies->pdata[i] = copy_as_text (cookie);
    }

  return cookies;
}

/**
 * ferry_http_list_cookies: (skip)
 * @handle: (nullable): the scope that the work belongs to
 * @client: a client
 *
 * Lists a client's cookies, by site. It fails if its cookie file cannot be read, or if
 * there are cookies that cannot be written to it.
 *
 * Any thread may call it, and it never waits. Cancelling the future changes no cookie.
 *
 * Returns: (transfer full): a future for a `GPtrArray` that owns its [struct@Ferry.HttpCookie]s
 * Since: 0.2
 */
FerryFuture *
ferry_http_list_cookies (FerryHandle *handle,
                         FerryHttpClient *client)
{
  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (client), NULL);

  return ferry_spawn (handle, list_in_task, dup_jar (client), (GDestroyNotify) ferry_http_jar_unref, (GDestroyNotify) g_ptr_array_unref);
}

static gpointer
await_sync (gpointer sync,
            GError **error)
{
  return ferry_await (ferry_future_ref (sync), error);
}

/**
 * ferry_http_clear_cookies: (skip)
 * @handle: (nullable): the scope that the future belongs to
 * @client: a client
 * @domain: (nullable): a host's name or address, or `NULL` for all cookies
 *
 * Removes the cookies of @domain and of the names below it, from a client and from its
 * cookie file. Requests that are sent afterwards go without them.
 *
 * Any thread may call it, and it never waits. Cancelling the future does not bring them back.
 *
 * Returns: (transfer full): a future with no value, done when the file has been written
 * Since: 0.2
 */
FerryFuture *
ferry_http_clear_cookies (FerryHandle *handle,
                          FerryHttpClient *client,
                          const char *domain)
{
  g_autoptr (FerryHttpJar) jar = NULL;
  g_autofree char *ascii = NULL;
  GError *error = NULL;
  FerryFuture *sync;

  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (client), NULL);

  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  /* ferry_http_cookie_get_domain() may give a leading dot. */
  ascii = domain != NULL ? g_hostname_to_ascii (domain + (*domain == '.')) : g_strdup ("");
  if (ascii == NULL || (domain != NULL && *ascii == '\0'))
    return ferry_future_new_rejected (g_error_new_literal (G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT, "The cookies' domain is not a host's name"));

  jar = dup_jar (client);
  ferry_http_jar_clear (jar, ascii);
  sync = ferry_http_jar_sync (jar, ferry_handle_resolve (handle));
  if (sync == NULL)
    return ferry_future_new_resolved (GINT_TO_POINTER (TRUE), NULL);

  return ferry_spawn (handle, await_sync, sync, (GDestroyNotify) ferry_future_unref, NULL);
}

/**
 * ferry_http_client_list_cookies_async:
 * @self: a client
 * @cancellable: (nullable): cancels the call
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_list_cookies] in the client's scope, from any thread.
 *
 * Since: 0.2
 */
void
ferry_http_client_list_cookies_async (FerryHttpClient *self,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  task = g_task_new (self, cancellable, callback, user_data);
  ferry_future_return_to_gtask (ferry_http_list_cookies (ferry_http_client_get_handle (self), self), task);
}

/**
 * ferry_http_client_list_cookies_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.list_cookies_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer container) (element-type FerryHttpCookie): the cookies
 * Since: 0.2
 */
GPtrArray *
ferry_http_client_list_cookies_finish (FerryHttpClient *self,
                                       GAsyncResult *result,
                                       GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * ferry_http_client_clear_cookies_async:
 * @self: a client
 * @domain: (nullable): a host's name or address, or `NULL` for all cookies
 * @cancellable: (nullable): cancels the wait for the file, and does not bring the cookies back
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Does [func@Ferry.http_clear_cookies] in the client's scope, from any thread.
 *
 * Since: 0.2
 */
void
ferry_http_client_clear_cookies_async (FerryHttpClient *self,
                                       const char *domain,
                                       GCancellable *cancellable,
                                       GAsyncReadyCallback callback,
                                       gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  task = g_task_new (self, cancellable, callback, user_data);
  if (!g_task_return_error_if_cancelled (task))
    ferry_future_return_to_gtask (ferry_http_clear_cookies (ferry_http_client_get_handle (self), self, domain), task);
}

/**
 * ferry_http_client_clear_cookies_finish:
 * @self: a client
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.HttpClient.clear_cookies_async].
 *
 * Call it from the callback, on the thread where that runs. If the call was
 * cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: whether the cookies have left the file too
 * Since: 0.2
 */
gboolean
ferry_http_client_clear_cookies_finish (FerryHttpClient *self,
                                        GAsyncResult *result,
                                        GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  return g_task_propagate_pointer (G_TASK (result), error) != NULL;
}
