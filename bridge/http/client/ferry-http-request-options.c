/* SPDX-License-Identifier: MIT */

/* How a request is sent, as against what it says. */

#include "bridge/http/client/ferry-http-request-private.h"

/**
 * ferry_http_request_set_timeout:
 * @self: a request
 * @which: the limit to set
 * @ms: milliseconds, or `FERRY_FOREVER`
 *
 * Sets a time limit, in place of the client's. Passing it is `G_IO_ERROR_TIMED_OUT`.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_timeout (FerryHttpRequest *self,
                                FerryHttpTimeout which,
                                gint64 ms)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (which < FERRY_HTTP_N_TIMEOUTS);

  ferry_http_request_edit_spec (self)->options.timeouts[which] = MAX (ms, 0);
}

/**
 * ferry_http_request_set_retries:
 * @self: a request
 * @retries: how many more times to try; 0 by default
 * @first_delay_ms: the wait before the first retry
 *
 * Retries after a failed look-up or connection, a connect or stall timeout, a truncated
 * reply, or the status 408, 429, 500, 502, 503 or 504. Each wait is twice the last, up to
 * 30 s, less a random part of up to half, and at least what `Retry-After` asks. If it would
 * pass the total timeout, the transfer fails at once with the error that it has.
 *
 * Only `GET`, `HEAD`, `OPTIONS` and `TRACE` are repeated once they may have reached the server;
 * see [method@Ferry.HttpRequest.set_repeatable]. An opened body is never started again,
 * and a download only with [method@Ferry.HttpRequest.set_resume].
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_retries (FerryHttpRequest *self,
                                guint retries,
                                gint64 first_delay_ms)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.retries = retries;
  ferry_http_request_edit_spec (self)->options.first_retry_delay = MAX (first_delay_ms, 0);
}

/**
 * ferry_http_request_set_repeatable:
 * @self: a request
 * @repeatable: whether it does no harm if the server gets it twice
 *
 * Lets a request with an unsafe method, such as `POST`, be sent again: by a retry, or because
 * a connection that was being reused turned out to be closed.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_repeatable (FerryHttpRequest *self,
                                   gboolean repeatable)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.repeatable = repeatable;
}

/**
 * ferry_http_request_set_follow_redirects:
 * @self: a request
 * @follow: `FALSE` to get a redirect as the response
 *
 * Sets whether redirects are followed, as by default they are: at most 10, never from https
 * to http, and to another origin without credentials or custom headers.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_follow_redirects (FerryHttpRequest *self,
                                         gboolean follow)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.follow_redirects = follow;
}

/**
 * ferry_http_request_set_check_status:
 * @self: a request
 * @check: `FALSE` to get the response whatever its status
 *
 * Sets whether a status of 400 or more is `FERRY_HTTP_ERROR_STATUS`, as by default it is.
 * Most bindings lose the response that the error carries, and turn this off to read it;
 * [method@Ferry.HttpResponse.check_status] then gives the same error.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_check_status (FerryHttpRequest *self,
                                     gboolean check)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.check_status = check;
}

/**
 * ferry_http_request_set_max_body_size:
 * @self: a request
 * @size: bytes after decompression; 256 MiB by default
 *
 * Limits a buffered body. One that is opened has no limit, and one that is downloaded
 * has that of [method@Ferry.HttpRequest.set_max_download_size].
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_max_body_size (FerryHttpRequest *self,
                                      gsize size)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.max_body_size = MIN (size, G_MAXSSIZE);
}

/**
 * ferry_http_request_set_max_download_size:
 * @self: a request
 * @size: bytes after decompression; `G_MAXUINT64`, the default, is no limit
 *
 * Limits the file that a download writes. Past it, the download fails
 * with `FERRY_HTTP_ERROR_TOO_LARGE`, and the target is as it was.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_max_download_size (FerryHttpRequest *self,
                                          guint64 size)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.max_download_size = size;
}

/**
 * ferry_http_request_set_max_event_size:
 * @self: a request
 * @size: bytes; 16 MiB by default
 *
 * Limits the data of each server-sent event.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_max_event_size (FerryHttpRequest *self,
                                       gsize size)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.max_event_size = size;
}

/**
 * ferry_http_request_set_progress_func:
 * @self: a request
 * @func: (nullable) (scope notified) (closure data) (destroy data_free): hears of progress
 * @data: data for @func
 * @data_free: (nullable): frees @data once neither the request nor a transfer needs it
 *
 * Reports the progress of each transfer made from @self, at the home of its scope. Reports
 * come at most every 30 ms, a busy home gets only the latest, and the last gives the final
 * counts. A redirect or retry counts from 0 again. None comes once the scope is closing.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_progress_func (FerryHttpRequest *self,
                                      FerryHttpProgressFunc func,
                                      gpointer data,
                                      GDestroyNotify data_free)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  g_clear_pointer (&ferry_http_request_edit_spec (self)->observer, ferry_http_observer_unref);
  if (func != NULL)
    ferry_http_request_edit_spec (self)->observer = ferry_http_observer_new (func, data, data_free);
}
