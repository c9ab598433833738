/* SPDX-License-Identifier: MIT */

/* A request's way through its client's interceptors. They call one another on the stack of one task. */

#include "bridge/http/client/ferry-http-chain-private.h"

#include "bridge/http/cache/ferry-http-transaction-private.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-error-private.h"
#include "runtime/task/ferry-task.h"

/* What the links of one chain share. */
typedef struct
{
  FerryHttpClient *client;
  FerryHttpDispatcher *dispatcher;
  guint64 serial;
  GPtrArray *interceptors;
  FerryHandle *scope; /* (unowned) */
  FerryHttpRequest *request;
  FerryHttpMode mode;
  gboolean check_status;
  gint64 total_ms;
  gint64 deadline; /* 0 for none */

  FerryLock lock;
  GPtrArray *streams; /* (nullable) that have been sent; under @lock */
} Run;

/* A pass through the rest of the chain that ends at the cache. It is applied at the end, where no interceptor can undo it. */
typedef struct
{
  gboolean has_failed; /* the server */
  atomic_bool is_answered;
} Look;

/* It lives on the stack, beside the call of the interceptor that it follows. */
struct _FerryHttpChain
{
  Run *run;
  guint index;
  Look *look;                           /* (nullable) */
  _Atomic (FerryHttpResponse *) opened; /* (owned) (nullable) the last response, if its body is still coming */
};

/* An interceptor that is running. The label of its work, and of what that starts, is an array of these. */
typedef struct
{
  guint64 serial;
  guint64 id;
} Mark;

static guint
get_position (guint64 serial)
{
  gsize size = 0;
  const Mark *marks = ferry_get_label () != NULL ? g_bytes_get_data (ferry_get_label (), &size) : NULL;

  for (gsize i = size / sizeof (Mark); i-- > 0;)
    if (marks[i].serial == serial)
      return (guint) marks[i].id;

  return 0;
}

static GBytes *
new_label (Mark mark)
{
  GByteArray *marks = ferry_get_label () != NULL ? g_bytes_unref_to_array (g_bytes_ref (ferry_get_label ())) : g_byte_array_new ();

  return g_byte_array_free_to_bytes (g_byte_array_append (marks, (const guint8 *) &mark, sizeof mark));
}

/* Returns whether @request's stream, if it has one, is unsent. With @take it then counts as sent. */
static gboolean
check_stream (Run *run,
              FerryHttpRequest *request,
              gboolean take)
{
  GInputStream *stream = ferry_http_body_get_stream (&ferry_http_request_get_spec (request)->body);
  gboolean is_unsent;

  if (stream == NULL)
    return TRUE;

  ferry_lock (&run->lock);
  if (run->streams == NULL)
    run->streams = g_ptr_array_new_with_free_func (g_object_unref);
  is_unsent = !g_ptr_array_find (run->streams, stream, NULL);
  if (is_unsent && take)
    g_ptr_array_add (run->streams, g_object_ref (stream));
  ferry_unlock (&run->lock);

  return is_unsent;
}

/* The end of the chain. */
static FerryHttpResponse *
transfer (Run *run,
          FerryHttpRequest *request,
          GError **error)
{
  FerryHttpSpec spec = *ferry_http_request_get_spec (request);
  g_autoptr (GError) cause = NULL;
  FerryHttpResponse *response;

  if (!check_stream (run, request, TRUE))
    {
      g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST, "The body is a stream, and cannot be sent again");
      return NULL;
    }

  spec.options.check_status = run->check_status;
  spec.options.deadline = run->deadline;
  if (spec.options.timeouts[FERRY_HTTP_TIMEOUT_TOTAL] == FERRY_HTTP_TIMEOUT_UNSET)
    spec.options.timeouts[FERRY_HTTP_TIMEOUT_TOTAL] = run->total_ms;

  response = ferry_await (ferry_http_transfer_start (run->scope, run->dispatcher, &spec, run->mode), &cause);
  if (ferry_http_error_get_response (cause) != NULL)
    return g_object_ref (ferry_http_error_get_response (cause));

  if (response == NULL)
    g_propagate_error (error, g_steal_pointer (&cause));
  return response;
}

static gboolean
has_cache (Run *run)
{
  FerryHttpSettings *settings = ferry_http_dispatcher_dup_settings (run->dispatcher);
  gboolean has_one = settings->cache_directory != NULL;

  ferry_http_settings_unref (settings);
  return has_one;
}

/* The end of the chain for a look. A miss is an error, since an interceptor would take the cache's 504 for the server's. */
static FerryHttpResponse *
transfer_from_cache (Run *run,
                     Look *look,
                     FerryHttpRequest *request,
                     GError **error)
{
  g_autoptr (FerryHttpRequest) copy = ferry_http_request_copy (request);
  FerryHttpSettings *settings = ferry_http_dispatcher_dup_settings (run->dispatcher);
  gboolean was_confined = ferry_http_cache_confine (&ferry_http_request_edit_spec (copy)->headers, &settings->headers, look->has_failed);
  g_autoptr (FerryHttpResponse) response = NULL;
  guint status;

  ferry_http_settings_unref (settings);
  response = transfer (run, copy, error);
  if (response == NULL)
    return NULL;

  status = ferry_http_response_get_status (response);
  if (was_confined && (status == 401 || status == 504))
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "Only the cache was asked, and it has no reply");
      return NULL;
    }

  atomic_store (&look->is_answered, TRUE);
  return g_steal_pointer (&response);
}

static FerryHttpResponse *
call (Run *run,
      guint index,
      Look *look,
      FerryHttpRequest *request,
      GError **error)
{
  FerryHttpInterceptor *interceptor = run->interceptors->pdata[index];
  GBytes *outer = ferry_swap_label (new_label ((Mark){ run->serial, interceptor->id }));
  FerryHttpChain next = { run, index + 1, look };
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (FerryHttpResponse) opened = NULL;
  GError *cause = NULL;

  response = interceptor->func (request, &next, interceptor->data, &cause);
  opened = atomic_load (&next.opened);
  g_bytes_unref (ferry_swap_label (outer));

  if (cause == NULL && !FERRY_IS_HTTP_RESPONSE (response))
    cause = g_error_new_literal (G_IO_ERROR, G_IO_ERROR_FAILED, "An HTTP interceptor gave neither a response nor an error");
  if (cause == NULL)
    return g_steal_pointer (&response);

  g_propagate_error (error, cause);
  return NULL;
}

static gboolean
is_orphan (FerryHttpInterceptor *interceptor)
{
  return interceptor->owner != NULL && ferry_handle_get_state (interceptor->owner) == FERRY_SCOPE_CLOSED;
}

static FerryHttpResponse *
send_from (Run *run,
           guint index,
           Look *look,
           FerryHttpRequest *request,
           GError **error)
{
  g_autoptr (FerryHttpRequest) copy = NULL;

  while (index < run->interceptors->len && is_orphan (run->interceptors->pdata[index]))
    index++;
  if (index == run->interceptors->len)
    return look != NULL ? transfer_from_cache (run, look, request, error) : transfer (run, request, error);

  copy = ferry_http_request_copy (request);
  return call (run, index, look, copy, error);
}

static FerryHttpResponse *
send_next (FerryHttpChain *next,
           Look *look,
           FerryHttpRequest *request,
           GError **error)
{
  g_autoptr (FerryHttpResponse) previous = atomic_exchange (&next->opened, NULL);
  FerryHttpResponse *response;

  /* The last body may hold the permit that this request needs. */
  if (previous != NULL)
    g_input_stream_close (ferry_http_response_get_stream (previous), NULL, NULL);
  g_clear_object (&previous);

  response = send_from (next->run, next->index, look, request, error);
  if (response != NULL && ferry_http_response_get_body (response) == NULL)
    previous = atomic_exchange (&next->opened, g_object_ref (response));

  return response;
}

/**
 * ferry_http_chain_send: (skip)
 * @next: what an interceptor was given
 * @request: (transfer none): the request, which is copied
 * @error: return location for an error
 *
 * Sends a request through the rest of the chain, and waits as [func@Ferry.await] does, on the
 * interceptor's thread or that of work which it waits for. Cancelling the request cancels this.
 *
 * Every status is a response. One of 400 or more has its body buffered, unless the caller turned
 * the status check off. Otherwise a request that was opened, downloaded or listened to returns
 * at the headers. Sending again closes such a body. A body that is a stream can be sent only once.
 *
 * Returns: (transfer full): the response
 * Since: 0.2
 */
FerryHttpResponse *
ferry_http_chain_send (FerryHttpChain *next,
                       FerryHttpRequest *request,
                       GError **error)
{
  g_return_val_if_fail (next != NULL, NULL);
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);

  return send_next (next, next->look, request, error);
}

FerryHttpResponse *
ferry_http_chain_ask_cache (FerryHttpChain *self,
                            FerryHttpRequest *request,
                            const GError *failure)
{
  const FerryHttpSpec *spec = ferry_http_request_get_spec (request);
  gboolean is_read = (g_str_equal (spec->method, "GET") || g_str_equal (spec->method, "HEAD")) && spec->body.parts == NULL;
  FerryHttpResponse *refusal = ferry_http_error_get_response (failure);
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GError) ignored = NULL;
  Look look = { failure != NULL };

  if (!is_read || self->run->mode == FERRY_HTTP_MODE_UPGRADE || !has_cache (self->run) ||
      (failure != NULL && !ferry_http_cache_is_outage (failure, refusal != NULL ? ferry_http_response_get_status (refusal) : 0)))
    return NULL;

  /* What an interceptor has answered by itself was not for the real request. */
  response = send_next (self, &look, request, &ignored);
  return atomic_load (&look.is_answered) ? g_steal_pointer (&response) : NULL;
}

FerryHttpClient *
ferry_http_chain_get_client (FerryHttpChain *self)
{
  return self->run->client;
}

gboolean
ferry_http_chain_can_send (FerryHttpChain *self,
                           FerryHttpRequest *request)
{
  return check_stream (self->run, request, FALSE);
}

static char *
dup_origin (const char *text)
{
  FerryHttpUrl url;
  char *origin = g_strdup (ferry_http_url_init (&url, text, NULL) ? url.origin : NULL);

  ferry_http_url_clear (&url);
  return origin;
}

static gpointer
run_in_task (gpointer data,
             GError **error)
{
  Run *run = data;
  g_autoptr (FerryHttpResponse) response = send_from (run, 0, NULL, run->request, error);
  guint status = response != NULL ? ferry_http_response_get_status (response) : 0;
  gboolean is_failure = run->check_status && status >= 400;
  g_autofree char *origin = NULL;

  /* An interceptor may answer with a response that it opened itself. */
  if (response == NULL || ((run->mode == FERRY_HTTP_MODE_SEND || is_failure) &&
                           !ferry_http_response_buffer (response, ferry_http_request_get_spec (run->request)->options.max_body_size, error)))
    return NULL;
  if (!is_failure)
    return g_steal_pointer (&response);

  origin = dup_origin (ferry_http_response_get_url (response));
  *error = ferry_http_error_new_status (g_steal_pointer (&response), status, origin);
  return NULL;
}

static void
run_free (gpointer data)
{
  Run *run = data;

  g_clear_pointer (&run->streams, g_ptr_array_unref);
  g_object_unref (run->request);
  g_ptr_array_unref (run->interceptors);
  g_object_unref (run->client);
  g_free (run);
}

static gint64
get_total_ms (FerryHttpDispatcher *dispatcher,
              const FerryHttpSpec *spec)
{
  FerryHttpSettings *settings = ferry_http_dispatcher_dup_settings (dispatcher);
  gint64 ms = spec->options.timeouts[FERRY_HTTP_TIMEOUT_TOTAL];

  if (ms == FERRY_HTTP_TIMEOUT_UNSET)
    ms = settings->timeouts[FERRY_HTTP_TIMEOUT_TOTAL];

  ferry_http_settings_unref (settings);
  return ms;
}

FerryFuture *
ferry_http_chain_start (FerryHandle *handle,
                        FerryHttpClient *client,
                        FerryHttpInterceptors *interceptors,
                        FerryHttpDispatcher *dispatcher,
                        const FerryHttpSpec *spec,
                        FerryHttpMode mode)
{
  guint64 serial = ferry_http_interceptors_get_serial (interceptors);
  GPtrArray *list = ferry_http_interceptors_list (interceptors, get_position (serial));
  g_autofree char *origin = NULL;
  FerryFuture *task;
  gboolean has_limit;
  gint64 total_ms;
  Run *run;

  if (list == NULL)
    return ferry_http_transfer_start (handle, dispatcher, spec, mode);

  total_ms = get_total_ms (dispatcher, spec);
  run = g_new (Run, 1);
  *run = (Run){ g_object_ref (client), dispatcher, serial, list, handle, ferry_http_request_new_from_spec (spec), mode,
                spec->options.check_status, total_ms };
  has_limit = total_ms != FERRY_HTTP_TIMEOUT_UNSET && total_ms != FERRY_FOREVER;
  if (has_limit)
    {
      run->deadline = ferry_deadline_after (g_get_monotonic_time (), total_ms);
      origin = dup_origin (spec->url);
    }

  task = ferry_spawn (handle, run_in_task, run, run_free, g_object_unref);
  if (!has_limit)
    return task;

  return ferry_group_new (FERRY_GROUP_TIMEOUT, handle, &task, 1, total_ms, ferry_http_error_new_timeout (origin, FERRY_HTTP_TIMEOUT_TOTAL, total_ms, ""));
}
