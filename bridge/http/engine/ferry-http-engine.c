/* SPDX-License-Identifier: MIT */

/* The libcurl transport: each exchange is an easy handle, whose callbacks are passed on to the client. */

#include "bridge/http/engine/ferry-http-engine-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "bridge/http/engine/ferry-http-failure-private.h"
#include "bridge/http/engine/ferry-http-options-private.h"
#include "bridge/http/ferry-http-error.h"

#include <errno.h>
#include <poll.h>

#define MAX_SPARES 64

typedef struct
{
  FerryHttpTransport transport;
  FerryHttpMulti *multi;
  CURLSH *cookie_jar; /* made on demand */

  /* Making and freeing an easy handle is an eighth of the instructions of a small request. */
  CURL *spares[MAX_SPARES];
  guint n_spares;
  guint64 spares_key;
} Engine;

/* An easy handle at work on an exchange. */
typedef struct
{
  FerryHttpMember member;
  FerryHttpExchange *exchange; /* NULL while it is being stopped */
  struct curl_slist *headers;
  gint64 n_sent;
  guint n_connections;   /* that the request has been given to */
  gboolean was_withheld; /* from a closed connection, and has yet to be added again */
  gboolean is_fresh;     /* it insists on a new connection */
  gboolean is_complete;
  GError *error; /* why a callback stopped libcurl */
  char detail[CURL_ERROR_SIZE];
} Easy;

/* Newer versions of libcurl may reuse a connection without looking, as they count on sending again. */
static gboolean
is_hung_up (CURL *easy)
{
  struct pollfd connection = { .fd = CURL_SOCKET_BAD, .events = POLLRDHUP };

  curl_easy_getinfo (easy, CURLINFO_ACTIVESOCKET, &connection.fd);
  return poll (&connection, 1, 0) == 1;
}

static int
on_connected (void *data,
              char *remote_address,
              char *local_address,
              int remote_port,
              int local_port)
{
  Easy *self = data;
  FerryHttpExchange *exchange = self->exchange;
  gboolean has_one_chance = !exchange->is_repeatable || exchange->reads_body;

  /* When a reused connection dies unanswered, libcurl sends the request again whatever its method. */
  if (has_one_chance && self->n_connections > 0)
    {
      g_set_error (&self->error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                   "%s closed the connection without a reply, and may have received the request", exchange->url->origin);
      return CURL_PREREQFUNC_ABORT;
    }

  self->was_withheld = has_one_chance && !self->is_fresh && is_hung_up (self->member.easy);
  if (self->was_withheld)
    return CURL_PREREQFUNC_ABORT;

  self->n_connections++;
  exchange->funcs->connected (exchange);
  return CURL_PREREQFUNC_OK;
}

static size_t
on_header (char *line,
           size_t one,
           size_t length,
           void *data)
{
  Easy *self = data;
  FerryHttpExchange *exchange = self->exchange;
  curl_off_t retry_after = 0;
  gboolean was_complete;

  if (exchange == NULL || self->error != NULL)
    return CURL_WRITEFUNC_ERROR;

  was_complete = exchange->head->complete;
  exchange->funcs->progressed (exchange, self->n_sent);
  if (!ferry_http_head_parse_line (exchange->head, line, length, &self->error))
    return CURL_WRITEFUNC_ERROR;
  if (was_complete || !exchange->head->complete)
    return length;

  curl_easy_getinfo (self->member.easy, CURLINFO_RETRY_AFTER, &retry_after);
  exchange->head->retry_after = retry_after;
  return exchange->funcs->head (exchange) == FERRY_HTTP_FLOW_STOP ? CURL_WRITEFUNC_ERROR : length;
}

static size_t
on_body (char *bytes,
         size_t one,
         size_t size,
         void *data)
{
  Easy *self = data;
  FerryHttpFlow flow;

  /* Removing a paused handle may hand over what libcurl has held back. */
  if (self->exchange == NULL || self->error != NULL)
    return CURL_WRITEFUNC_ERROR;

  flow = self->exchange->funcs->write (self->exchange, (guint8 *) bytes, size);
  if (flow == FERRY_HTTP_FLOW_CONTINUE)
    return size;

  return flow == FERRY_HTTP_FLOW_PAUSE ? CURL_WRITEFUNC_PAUSE : CURL_WRITEFUNC_ERROR;
}

static size_t
on_upload (char *room,
           size_t one,
           size_t size,
           void *data)
{
  Easy *self = data;
  FerryHttpFlow flow = self->exchange != NULL ? self->exchange->funcs->read (self->exchange, (guint8 *) room, &size)
                                              : FERRY_HTTP_FLOW_STOP;

  if (flow == FERRY_HTTP_FLOW_CONTINUE)
    return size;

  return flow == FERRY_HTTP_FLOW_PAUSE ? CURL_READFUNC_PAUSE : CURL_READFUNC_ABORT;
}

static int
on_progress (void *data,
             curl_off_t receive_total,
             curl_off_t received,
             curl_off_t send_total,
             curl_off_t sent)
{
  Easy *self = data;

  if (self->exchange != NULL && sent != self->n_sent)
    {
      self->n_sent = sent;
      self->exchange->funcs->progressed (self->exchange, sent);
    }

  return 0;
}

static GError *
take_error (Easy *self,
            CURLcode code)
{
  if (self->error != NULL || code == CURLE_OK)
    return g_steal_pointer (&self->error);

  return ferry_http_failure_explain (self->exchange, &self->member, self->n_connections > 0, code, self->detail);
}

static void
on_done (FerryHttpMember *member,
         CURLcode code)
{
  Easy *self = FERRY_CONTAINER_OF (member, Easy, member);
  GError *error;

  if (self->was_withheld)
    {
      self->was_withheld = FALSE;
      self->is_fresh = TRUE;
      ferry_http_multi_remove (member->multi, member);
      curl_easy_setopt (member->easy, CURLOPT_FRESH_CONNECT, 1L);
      if (ferry_http_multi_add (member->multi, member))
        return;
    }

  /* libcurl takes a head that was cut short for a whole reply. */
  error = take_error (self, code == CURLE_OK && !self->exchange->head->complete ? CURLE_PARTIAL_FILE : code);
  self->is_complete = error == NULL;
  self->exchange->funcs->done (self->exchange, error);
}

static void
set_callbacks (Easy *self)
{
  CURL *easy = self->member.easy;

  curl_easy_setopt (easy, CURLOPT_ERRORBUFFER, self->detail);
  curl_easy_setopt (easy, CURLOPT_PREREQFUNCTION, on_connected);
  curl_easy_setopt (easy, CURLOPT_PREREQDATA, self);
  curl_easy_setopt (easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt (easy, CURLOPT_HEADERDATA, self);
  curl_easy_setopt (easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt (easy, CURLOPT_WRITEDATA, self);
  curl_easy_setopt (easy, CURLOPT_READFUNCTION, on_upload);
  curl_easy_setopt (easy, CURLOPT_READDATA, self);
  curl_easy_setopt (easy, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt (easy, CURLOPT_XFERINFODATA, self);
}

static void
use_jar (Engine *self,
         CURL *easy)
{
  if (self->cookie_jar == NULL)
    {
      self->cookie_jar = curl_share_init ();
      curl_share_setopt (self->cookie_jar, CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    }

  curl_easy_setopt (easy, CURLOPT_SHARE, self->cookie_jar);
  curl_easy_setopt (easy, CURLOPT_COOKIEFILE, "");
}

static gboolean
engine_start (FerryHttpTransport *transport,
              FerryHttpExchange *exchange,
              GError **error)
{
  Engine *self = (Engine *) transport;
  gboolean has_spare = self->n_spares > 0 && ferry_http_options_get_reuse_key (exchange) == self->spares_key;
  CURL *handle = has_spare ? self->spares[--self->n_spares] : curl_easy_init ();

  if (handle != NULL)
    {
      Easy *easy = exchange->transport_data = g_new0 (Easy, 1);

      easy->member.easy = handle;
      easy->exchange = exchange;
      easy->headers = ferry_http_options_apply (handle, exchange);
      set_callbacks (easy);
      if (exchange->uses_jar)
        use_jar (self, handle);
      if (ferry_http_multi_add (self->multi, &easy->member))
        return TRUE;
    }

  ferry_set_no_resources (error, "start libcurl", errno != 0 ? errno : ENOMEM);
  return FALSE;
}

static gboolean
engine_resume (FerryHttpTransport *transport,
               FerryHttpExchange *exchange,
               GError **error)
{
  Easy *easy = exchange->transport_data;
  CURLcode code = CURLE_OK;

  /* The callbacks run inside this call, and pause again whichever direction still cannot move. */
  if (ferry_http_curl_enter ())
    {
      code = curl_easy_pause (easy->member.easy, CURLPAUSE_CONT);
      ferry_http_curl_leave ();
    }

  if (code != CURLE_OK)
    g_propagate_error (error, take_error (easy, code));

  return code == CURLE_OK;
}

static void
free_spares (Engine *self)
{
  while (self->n_spares > 0)
    ferry_http_curl_free ((GDestroyNotify) curl_easy_cleanup, self->spares[--self->n_spares]);
}

/* Keeps @handle as a spare until a greater key comes, unless @reuse_key is 0. */
static void
release_handle (Engine *self,
                CURL *handle,
                guint64 reuse_key)
{
  if (reuse_key > self->spares_key)
    {
      free_spares (self);
      self->spares_key = reuse_key;
    }

  /* The error buffer is about to be freed. */
  curl_easy_setopt (handle, CURLOPT_ERRORBUFFER, NULL);

  if (reuse_key != 0 && reuse_key == self->spares_key && self->n_spares < MAX_SPARES)
    self->spares[self->n_spares++] = handle;
  else
    ferry_http_curl_free ((GDestroyNotify) curl_easy_cleanup, handle);
}

static void
engine_stop (FerryHttpTransport *transport,
             FerryHttpExchange *exchange)
{
  Engine *self = (Engine *) transport;
  g_autofree Easy *easy = g_steal_pointer (&exchange->transport_data);

  /* libcurl counts each of its own second sendings against a handle for good. */
  gboolean is_reusable = easy->is_complete && easy->n_connections == 1 && !easy->is_fresh;

  easy->exchange = NULL;
  ferry_http_multi_remove (self->multi, &easy->member);
  release_handle (self, easy->member.easy, is_reusable ? ferry_http_options_get_reuse_key (exchange) : 0);
  curl_slist_free_all (easy->headers);
  g_clear_error (&easy->error);
}

static void
engine_poll (FerryHttpTransport *transport)
{
  ferry_http_multi_poll (((Engine *) transport)->multi);
}

static void
engine_set_max_connections (FerryHttpTransport *transport,
                            guint count)
{
  ferry_http_multi_set_max_connections (((Engine *) transport)->multi, count);
}

static void
engine_free (FerryHttpTransport *transport)
{
  g_autofree Engine *self = (Engine *) transport;

  free_spares (self);
  ferry_http_multi_free (self->multi);
  if (self->cookie_jar != NULL)
    ferry_http_curl_free ((GDestroyNotify) (GCallback) curl_share_cleanup, self->cookie_jar);
}

FerryHttpTransport *
ferry_http_engine_new (FerryWorker *worker,
                       FerryHttpNotifyFunc notify,
                       gpointer data)
{
  static const FerryHttpTransportClass engine_class = {
    engine_start, engine_resume, engine_stop, engine_poll, engine_set_max_connections, engine_free
  };
  Engine engine = { { &engine_class }, .multi = ferry_http_multi_new (worker, on_done, notify, data) };

  return engine.multi != NULL ? g_memdup2 (&engine, sizeof engine) : NULL;
}
