/* SPDX-License-Identifier: MIT */

/* The libcurl transport. It decides when an exchange goes to libcurl, and on which multi handle. */

#include "bridge/http/engine/ferry-http-engine-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "bridge/http/engine/ferry-http-easy-private.h"
#include "bridge/http/engine/ferry-http-options-private.h"
#include "bridge/http/engine/ferry-http-sessions-private.h"
#include "bridge/http/engine/ferry-http-upgrade-private.h"

#include <errno.h>

#define MAX_SPARES 64

/* libcurl goes through its whole cache of names for each request, so a multi handle serves only this many origins. */
#define MAX_ORIGINS 256

typedef enum
{
  PROTOCOL_UNKNOWN,
  PROTOCOL_SERIAL,
  PROTOCOL_MULTIPLEXED,
} Protocol;

typedef struct _Request Request;

/* Where connections may be shared, one is made at a time, and the exchanges that come meanwhile wait for it.
 * CURLOPT_PIPEWAIT would wait too long for an HTTP/1.1 server, and not at all for a second connection. */
typedef struct
{
  Protocol protocol;
  FerryHttpTrustSource source; /* of the trust that last served */
  Request *pioneer;            /* (nullable) libcurl has it, and it has no connection yet */
  FerryList waiting;           /* (element-type Request) */
  FerryLink link;              /* linked if those may go on */
  guint n_requests;
  guint n_connected; /* of those that offered HTTP/2 */
  char name[];
} Origin;

typedef struct
{
  FerryHttpTransport transport;
  FerryWorker *worker;
  FerryHttpNotifyFunc notify;
  gpointer notify_data;
  guint max_connections;

  /* libcurl cannot be told to stop using a connection, so its multi handle is retired instead. */
  FerryHttpMulti *multi; /* made on demand */
  GPtrArray *retired;    /* (element-type FerryHttpMulti) until they have no members */

  GHashTable *origins; /* by name */
  guint n_new_origins; /* since the last were forgotten */
  FerryList ready;     /* (element-type Origin) */

  /* Made on demand */
  FerryHttpTrust *trust;
  FerryHttpSessions *own_sessions;
  FerryHttpSessions *common_sessions;

  /* Making and freeing an easy handle is an eighth of the instructions of a small request. */
  CURL *spares[MAX_SPARES];
  guint n_spares;
  guint64 spares_key;
} Engine;

struct _Request
{
  FerryHttpEasy easy;
  Engine *engine;
  Origin *origin;
  FerryLink link; /* linked while it waits */
  gboolean is_counted;
  FerryHttpUpgrade *upgrade; /* (nullable) */
};

static void
retire_multi (Engine *self)
{
  if (self->multi == NULL)
    return;

  ferry_http_multi_retire (self->multi);
  g_ptr_array_add (self->retired, g_steal_pointer (&self->multi));
}

static gboolean
is_unused (gpointer name,
           gpointer value,
           gpointer data)
{
  Origin *origin = value;

  return origin->n_requests == 0 && !ferry_link_is_linked (&origin->link);
}

static Origin *
ensure_origin (Engine *self,
               const char *name)
{
  Origin *origin = g_hash_table_lookup (self->origins, name);

  if (origin != NULL)
    return origin;

  if (++self->n_new_origins > MAX_ORIGINS)
    {
      self->n_new_origins = 0;
      g_hash_table_foreach_remove (self->origins, is_unused, NULL);
      retire_multi (self);
    }

  origin = g_malloc0 (sizeof *origin + strlen (name) + 1);
  memcpy (origin->name, name, strlen (name) + 1);
  ferry_list_init (&origin->waiting);
  g_hash_table_insert (self->origins, origin->name, origin);
  return origin;
}

static void
mark_ready (Engine *self,
            Origin *origin)
{
  if (ferry_list_is_empty (&origin->waiting) || ferry_link_is_linked (&origin->link))
    return;

  ferry_list_append (&self->ready, &origin->link);
  self->notify (self->notify_data);
}

static gboolean
may_share (Request *request)
{
  return ferry_http_easy_may_multiplex (&request->easy) && request->origin->protocol != PROTOCOL_SERIAL;
}

static gboolean
add (Engine *self,
     Request *request,
     GError **error)
{
  if (self->multi == NULL && (self->multi = ferry_http_multi_new (self->worker, self->notify, self->notify_data)) != NULL)
    ferry_http_multi_set_max_connections (self->multi, self->max_connections);

  if (self->multi != NULL && ferry_http_multi_add (self->multi, &request->easy.member))
    return TRUE;

  g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot start libcurl: %s"), g_strerror (errno != 0 ? errno : ENOMEM));
  return FALSE;
}

static void
add_or_fail (Engine *self,
             Request *request)
{
  GError *error = NULL;

  if (!add (self, request, &error))
    request->easy.exchange->funcs->done (request->easy.exchange, error);
}

/* Adds those that wait, until one needs a new connection. */
static void
admit (Engine *self,
       Origin *origin)
{
  FerryLink *link;

  while ((link = ferry_list_first (&origin->waiting)) != NULL && (origin->pioneer == NULL || origin->protocol == PROTOCOL_SERIAL))
    {
      Request *request = FERRY_CONTAINER_OF (link, Request, link);

      ferry_link_remove (link);
      if (may_share (request))
        origin->pioneer = request;
      add_or_fail (self, request);

      /* A handle that can use an open connection has one after this. */
      if (origin->pioneer != NULL && self->multi != NULL)
        ferry_http_multi_poll (self->multi);
      if (origin->pioneer != NULL && origin->n_connected > 0 && origin->protocol == PROTOCOL_UNKNOWN)
        origin->protocol = PROTOCOL_SERIAL;
    }
}

static void
stop_pioneering (Request *request)
{
  if (request->origin->pioneer != request)
    return;

  request->origin->pioneer = NULL;
  mark_ready (request->engine, request->origin);
}

static void
on_easy_event (FerryHttpEasy *easy,
               FerryHttpEasyEvent event)
{
  Request *request = FERRY_CONTAINER_OF (easy, Request, easy);
  Origin *origin = request->origin;

  if (event == FERRY_HTTP_EASY_CONNECTED)
    {
      if (origin->protocol == PROTOCOL_UNKNOWN && ferry_http_easy_may_multiplex (easy) && easy->member.user.socket != NULL && !easy->member.user.is_first)
        origin->protocol = PROTOCOL_MULTIPLEXED;
      origin->n_connected -= request->is_counted;
      request->is_counted = ferry_http_easy_may_multiplex (easy);
      origin->n_connected += request->is_counted;
      origin->source = easy->source;
      stop_pioneering (request);
    }
  else if (event == FERRY_HTTP_EASY_OPENED)
    {
      ferry_http_upgrade_begin (request->upgrade);
    }
  else if (event == FERRY_HTTP_EASY_REMOVED)
    {
      request->engine->notify (request->engine->notify_data);
      add_or_fail (request->engine, request);
    }
  else if (ferry_http_easy_may_multiplex (easy))
    {
      origin->protocol = g_str_has_prefix (easy->exchange->head->version, "HTTP/1") ? PROTOCOL_SERIAL : PROTOCOL_MULTIPLEXED;
      mark_ready (request->engine, origin);
    }
}

/* A session is common only if nothing but the system's authorities went into it, and it tells the server no more than the address does. */
static FerryHttpSessions *
choose_sessions (Engine *self,
                 const FerryHttpExchange *exchange)
{
  const FerryHttpSettings *settings = exchange->settings;
  gboolean is_common = exchange->url->is_secure && exchange->proxy == NULL && settings->unix_socket == NULL &&
                       settings->ca_file == NULL && settings->certificate_path == NULL;
  FerryHttpSessions **sessions = is_common ? &self->common_sessions : &self->own_sessions;

  if (*sessions == NULL)
    {
      g_autofree char *trust = is_common ? ferry_http_trust_describe (self->trust) : NULL;

      *sessions = ferry_http_sessions_acquire (self->worker, trust);
    }

  return *sessions;
}

static gboolean
engine_start (FerryHttpTransport *transport,
              FerryHttpExchange *exchange,
              GError **error)
{
  Engine *self = (Engine *) transport;
  gboolean has_spare = self->n_spares > 0 && ferry_http_options_get_reuse_key (exchange) == self->spares_key;
  CURL *handle = has_spare ? self->spares[--self->n_spares] : curl_easy_init ();
  Request *request;

  if (handle == NULL)
    {
      g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot start libcurl: %s"), g_strerror (ENOMEM));
      return FALSE;
    }

  if (exchange->url->is_secure && self->trust == NULL)
    self->trust = ferry_http_trust_new (exchange->settings);

  request = exchange->transport_data = g_new0 (Request, 1);
  request->engine = self;
  request->origin = ensure_origin (self, exchange->url->origin);
  request->origin->n_requests++;
  request->easy.member.easy = handle;
  request->easy.exchange = exchange;
  request->easy.trust = exchange->url->is_secure ? self->trust : NULL;
  request->easy.source = request->origin->source;
  request->easy.notify = on_easy_event;
  ferry_http_easy_init (&request->easy);

  if (exchange->is_upgrade)
    request->upgrade = ferry_http_upgrade_new (&request->easy, self->worker, self->notify, self->notify_data);
  else if (!has_spare || exchange->url->is_secure)
    ferry_http_sessions_apply (choose_sessions (self, exchange), handle);

  if (!may_share (request))
    return add (self, request, error);

  ferry_list_append (&request->origin->waiting, &request->link);
  mark_ready (self, request->origin);
  return TRUE;
}

static gboolean
engine_resume (FerryHttpTransport *transport,
               FerryHttpExchange *exchange,
               GError **error)
{
  Request *request = exchange->transport_data;

  if (request->upgrade == NULL)
    return ferry_http_easy_resume (&request->easy, error);

  ferry_http_upgrade_resume (request->upgrade);
  return TRUE;
}

static gboolean
engine_has_news (FerryHttpTransport *transport,
                 FerryHttpExchange *exchange)
{
  FerryHttpSocket *socket = ((Request *) exchange->transport_data)->easy.member.user.socket;

  return socket != NULL && ferry_http_socket_is_ready (socket);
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
  g_autofree Request *request = g_steal_pointer (&exchange->transport_data);

  /* After a change of network, every connection is as dead as this one. */
  if (exchange->has_stalled && request->easy.is_sent && request->easy.member.multi == self->multi)
    retire_multi (self);

  ferry_link_try_remove (&request->link);
  stop_pioneering (request);
  request->origin->n_connected -= request->is_counted;
  request->origin->n_requests--;
  if (request->upgrade != NULL)
    ferry_http_upgrade_free (request->upgrade);
  else
    release_handle (self, request->easy.member.easy, ferry_http_easy_clear (&request->easy) ? ferry_http_options_get_reuse_key (exchange) : 0);
}

static void
engine_poll (FerryHttpTransport *transport)
{
  Engine *self = (Engine *) transport;
  FerryLink *link;

  while ((link = ferry_list_first (&self->ready)) != NULL)
    {
      admit (self, FERRY_CONTAINER_OF (link, Origin, link));
      ferry_link_try_remove (link);
    }

  if (self->multi != NULL && ferry_http_multi_is_spent (self->multi))
    retire_multi (self);
  if (self->multi != NULL)
    ferry_http_multi_poll (self->multi);

  for (guint i = self->retired->len; i-- > 0;)
    if (ferry_http_multi_is_spent (self->retired->pdata[i]))
      g_ptr_array_remove_index_fast (self->retired, i);
    else
      ferry_http_multi_poll (self->retired->pdata[i]);
}

static void
engine_set_max_connections (FerryHttpTransport *transport,
                            guint count)
{
  Engine *self = (Engine *) transport;

  self->max_connections = count;
  if (self->multi != NULL)
    ferry_http_multi_set_max_connections (self->multi, count);
}

static void
engine_free (FerryHttpTransport *transport)
{
  g_autofree Engine *self = (Engine *) transport;

  free_spares (self);
  g_clear_pointer (&self->multi, ferry_http_multi_free);
  g_ptr_array_unref (self->retired);
  g_hash_table_unref (self->origins);
  g_clear_pointer (&self->trust, ferry_http_trust_free);
  g_clear_pointer (&self->own_sessions, ferry_http_sessions_release);
  g_clear_pointer (&self->common_sessions, ferry_http_sessions_release);
}

FerryHttpTransport *
ferry_http_engine_new (FerryWorker *worker,
                       FerryHttpNotifyFunc notify,
                       gpointer data)
{
  static const FerryHttpTransportClass engine_class = {
    .start = engine_start,
    .resume = engine_resume,
    .has_news = engine_has_news,
    .stop = engine_stop,
    .poll = engine_poll,
    .set_max_connections = engine_set_max_connections,
    .free = engine_free,
  };
  Engine *self = g_new0 (Engine, 1);

  self->transport.klass = &engine_class;
  self->worker = worker;
  self->notify = notify;
  self->notify_data = data;
  self->retired = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_http_multi_free);
  self->origins = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  ferry_list_init (&self->ready);
  return &self->transport;
}
