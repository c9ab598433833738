/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-easy-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "bridge/http/engine/ferry-http-failure-private.h"
#include "bridge/http/engine/ferry-http-options-private.h"
#include "bridge/http/engine/ferry-http-quirks-private.h"
#include "bridge/http/format/ferry-http-error-private.h"

/* Any server allows this many streams, though most allow a hundred. */
#define SAFE_STREAMS 4

/* Of an encrypted alert of TLS 1.3. No other record that comes before a reply is this small. */
#define ALERT_SIZE 24

/* What HTTP/2 lets a client send before the server asks for more. */
#define INITIAL_WINDOW 65535

gboolean
ferry_http_easy_may_multiplex (FerryHttpEasy *self)
{
  return self->trust != NULL && self->exchange->settings->allow_http2 && !self->avoids_http2 && !self->exchange->is_upgrade;
}

static gboolean
was_unprocessed (FerryHttpEasy *self)
{
  FerryHttpSocket *socket = self->member.user.socket;

  return self->was_refused || (socket != NULL && self->stream > socket->last_stream);
}

static int
on_log (CURL *easy,
        curl_infotype type,
        char *line,
        size_t length,
        void *data)
{
  FerryHttpEasy *self = data;
  FerryHttpSocket *socket = self->member.user.socket;
  guint32 stream = 0;
  FerryHttpNote note = type == CURLINFO_TEXT ? ferry_http_quirks_parse_note (line, length, &stream) : FERRY_HTTP_NOTE_NONE;

  /* With TLS 1.3 a client certificate is refused after the handshake, and sending may fail before the alert is read.
   * A goodbye has the same size, but comes after the server's tickets or settings. */
  if (type == CURLINFO_TEXT && socket != NULL && self->member.user.is_first && self->exchange->head->size == 0)
    self->has_alert |= ferry_http_socket_count_unread (socket) == ALERT_SIZE && ferry_http_socket_count_read (socket) - self->handshake_size < ALERT_SIZE;

  if (note == FERRY_HTTP_NOTE_STREAM)
    self->stream = stream;
  else if (note == FERRY_HTTP_NOTE_REFUSED)
    self->was_refused = TRUE;
  else if (note == FERRY_HTTP_NOTE_GOAWAY && socket != NULL && !self->is_leaving)
    socket->last_stream = stream;
  else if (note == FERRY_HTTP_NOTE_RETRY)
    self->is_leaving = TRUE;
  else if (note == FERRY_HTTP_NOTE_HTTP1)
    self->member.needs_http1 = TRUE;
  else if (note == FERRY_HTTP_NOTE_NO_ALPN)
    self->may_need_http2 = TRUE;

  return 0;
}

/* A GOAWAY is logged for whichever of a connection's users reads it. The log costs time, so it is on only where it counts. */
static void
trace (FerryHttpEasy *self,
       gboolean has_one_chance)
{
  FerryHttpSocket *socket = self->member.user.socket;

  if (socket != NULL && has_one_chance && !socket->is_traced)
    {
      socket->is_traced = TRUE;
      FERRY_LIST_FOREACH (link, &socket->users)
        curl_easy_setopt (FERRY_HTTP_MEMBER (link)->easy, CURLOPT_VERBOSE, 1L);
    }

  curl_easy_setopt (self->member.easy, CURLOPT_VERBOSE, (long) (has_one_chance || self->member.user.is_first || (socket != NULL && socket->is_traced)));
}

/* With no source of trust, the connection's certificate must be the one that was accepted for its host. */
static gboolean
check_certificate (FerryHttpEasy *self)
{
  FerryHttpSocketUser *user = &self->member.user;
  const char *accepted = ferry_http_settings_get_accepted (self->exchange->settings, self->exchange->url);

  g_clear_pointer (&self->certificate, g_free);
  if (user->is_first)
    self->certificate = ferry_http_trust_dup_certificate (self->member.easy);
  else if (user->socket != NULL)
    self->certificate = g_strdup (user->socket->certificate);

  if (user->is_first && user->socket != NULL)
    user->socket->certificate = g_strdup (self->certificate);

  return accepted != NULL && g_strcmp0 (self->certificate, accepted) == 0;
}

static void
set_corked (FerryHttpEasy *self,
            gboolean is_corked)
{
  if (self->is_corked != is_corked && self->member.user.socket != NULL)
    ferry_http_socket_set_corked (self->member.user.socket, is_corked);
  self->is_corked = is_corked;
}

/* For a request that cannot be sent twice. libcurl reuses a connection without looking, as it counts on sending again.
 * And it fills a new one with streams before it knows the server's limit, though it may not report a refusal. */
static gboolean
is_risky (FerryHttpSocketUser *user)
{
  FerryHttpSocket *socket = user->socket;

  return socket != NULL && !user->is_first &&
         (ferry_http_socket_is_closed (socket) ||
          (ferry_http_quirks_get ()->hides_refusals && socket->n_joins > SAFE_STREAMS && ferry_http_socket_is_untried (socket)));
}

static int
on_connected (void *data,
              char *remote_address,
              char *local_address,
              int remote_port,
              int local_port)
{
  FerryHttpEasy *self = data;
  FerryHttpExchange *exchange = self->exchange;
  FerryHttpSocketUser *user = &self->member.user;
  gboolean has_one_chance = !exchange->is_repeatable || exchange->reads_body;
  gboolean is_unverified = self->trust != NULL && self->source == FERRY_HTTP_TRUST_NONE;
  gboolean is_unknown; /* its certificate must be checked, but cannot be seen */

  /* After a 417, libcurl would send the request again on the same connection. */
  if (user->has_joined)
    return CURL_PREREQFUNC_ABORT;

  ferry_http_member_join (&self->member, remote_address, remote_port, local_port);
  if (self->trust != NULL && user->is_first && user->socket != NULL)
    self->handshake_size = ferry_http_socket_count_read (user->socket);

  is_unknown = is_unverified && !user->is_first && user->socket == NULL;
  if (is_unverified && !is_unknown && !check_certificate (self))
    self->withheld = FERRY_HTTP_WITHHELD_DISTRUSTED;
  else if (!is_unknown && self->avoids_http2 && self->may_need_http2 && !self->is_downgraded)
    self->withheld = FERRY_HTTP_WITHHELD_NO_ALPN;
  else if (is_unknown || (has_one_chance && is_risky (user)))
    self->withheld = FERRY_HTTP_WITHHELD_RISKY;

  if (self->withheld != FERRY_HTTP_WITHHELD_NOT)
    return CURL_PREREQFUNC_ABORT;

  if (self->trust != NULL)
    trace (self, has_one_chance && ferry_http_easy_may_multiplex (self));

  /* A server that gets the head and the body together has no time to answer early. */
  if (exchange->body_size > 0 && ferry_http_quirks_get ()->mishandles_uploads && ferry_http_easy_may_multiplex (self))
    set_corked (self, TRUE);

  self->is_sent = TRUE;
  self->notify (self, FERRY_HTTP_EASY_CONNECTED);
  exchange->funcs->connected (exchange);
  return CURL_PREREQFUNC_OK;
}

static size_t
on_header (char *line,
           size_t one,
           size_t length,
           void *data)
{
  FerryHttpEasy *self = data;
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

  self->error = ferry_http_failure_check_head (exchange);
  if (self->error != NULL)
    return CURL_WRITEFUNC_ERROR;

  curl_easy_getinfo (self->member.easy, CURLINFO_RETRY_AFTER, &retry_after);
  exchange->head->retry_after = retry_after;
  if (self->member.user.socket != NULL)
    self->member.user.socket->has_answered = TRUE;
  if (self->member.user.socket != NULL && !self->member.user.socket->is_traced)
    curl_easy_setopt (self->member.easy, CURLOPT_VERBOSE, 0L);
  self->notify (self, FERRY_HTTP_EASY_HEARD);
  return exchange->funcs->head (exchange) == FERRY_HTTP_FLOW_STOP ? CURL_WRITEFUNC_ERROR : length;
}

static size_t
on_body (char *bytes,
         size_t one,
         size_t size,
         void *data)
{
  FerryHttpEasy *self = data;
  FerryHttpFlow flow;

  /* Removing a paused handle may hand over what libcurl has held back. */
  if (self->exchange == NULL || self->error != NULL)
    return CURL_WRITEFUNC_ERROR;

  flow = self->exchange->funcs->write (self->exchange, (guint8 *) bytes, size);
  self->is_holding = flow != FERRY_HTTP_FLOW_CONTINUE;
  if (self->is_holding)
    return flow == FERRY_HTTP_FLOW_PAUSE ? CURL_WRITEFUNC_PAUSE : CURL_WRITEFUNC_ERROR;

  self->n_received += (gint64) size;
  return size;
}

static size_t
on_upload (char *room,
           size_t one,
           size_t size,
           void *data)
{
  FerryHttpEasy *self = data;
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
  FerryHttpEasy *self = data;

  if (self->exchange != NULL && sent != self->n_sent)
    {
      self->n_sent = sent;
      set_corked (self, FALSE);
      self->exchange->funcs->progressed (self->exchange, sent);
    }

  return 0;
}

static GError *
take_error (FerryHttpEasy *self,
            CURLcode code)
{
  if (self->error != NULL || code == CURLE_OK)
    return g_steal_pointer (&self->error);

  return ferry_http_failure_explain (self->exchange, &self->member, self->is_sent, code, self->detail);
}

/* The log tells whether the server speaks HTTP/1.1. */
static void
set_avoids_http2 (FerryHttpEasy *self,
                  gboolean avoids)
{
  self->avoids_http2 = avoids;
  ferry_http_quirks_allow_http2 (self->member.easy, ferry_http_easy_may_multiplex (self));
  curl_easy_setopt (self->member.easy, CURLOPT_VERBOSE, (long) avoids);
}

/* Applies the source of trust, or the next that there is. */
static gboolean
find_source (FerryHttpEasy *self)
{
  for (; self->n_sources < FERRY_HTTP_N_SOURCES; self->n_sources++, self->source = (self->source + 1) % FERRY_HTTP_N_SOURCES)
    if (ferry_http_trust_apply (self->trust, self->member.easy, self->exchange, self->source))
      return TRUE;

  return FALSE;
}

/* Notes why a source has failed, and moves to the next. An unknown authority is the least that one can say. */
static gboolean
distrust (FerryHttpEasy *self,
          CURLcode code)
{
  if (self->source != FERRY_HTTP_TRUST_NONE && (self->faults == 0 || (self->faults == G_TLS_CERTIFICATE_UNKNOWN_CA && code == CURLE_PEER_FAILED_VERIFICATION)))
    {
      g_clear_error (&self->distrust);
      self->distrust = take_error (self, code);
      self->faults = code == CURLE_PEER_FAILED_VERIFICATION ? ferry_http_quirks_get_faults (self->member.easy) : 0;
    }

  self->n_sources++;
  self->source = (self->source + 1) % FERRY_HTTP_N_SOURCES;
  return find_source (self);
}

/* Whether a request that has not gone out has another way to go. Otherwise it may set the error. */
static gboolean
can_restart (FerryHttpEasy *self,
             CURLcode code)
{
  FerryHttpWithheld withheld = self->withheld;

  self->withheld = FERRY_HTTP_WITHHELD_NOT;
  if (self->error != NULL)
    return FALSE;

  self->member.wants_fresh |= withheld == FERRY_HTTP_WITHHELD_RISKY;
  if (withheld == FERRY_HTTP_WITHHELD_RISKY)
    return TRUE;

  if (self->member.needs_http1 && ferry_http_easy_may_multiplex (self) && self->exchange->is_repeatable && !self->exchange->reads_body && self->exchange->head->size == 0)
    {
      self->is_sent = self->member.was_stopped = self->member.needs_http1 = FALSE;
      set_avoids_http2 (self, TRUE);
      self->is_downgraded = TRUE;
      return TRUE;
    }

  if (self->trust == NULL || self->is_sent)
    return FALSE;

  /* A server that speaks only HTTP/2 agrees to nothing, or ends the handshake. */
  if (withheld == FERRY_HTTP_WITHHELD_NO_ALPN || (self->avoids_http2 && !self->is_downgraded && code == CURLE_SSL_CONNECT_ERROR && ferry_http_quirks_is_alert (self->detail)))
    {
      set_avoids_http2 (self, FALSE);
      return TRUE;
    }

  /* Whatever ends the search for a certificate, the error is that the others were not trusted. */
  if (withheld == FERRY_HTTP_WITHHELD_DISTRUSTED || ferry_http_failure_is_distrust (self->exchange, &self->member, code) ||
      (self->source == FERRY_HTTP_TRUST_NONE && self->distrust != NULL &&
       ferry_http_settings_get_accepted (self->exchange->settings, self->exchange->url) == NULL))
    {
      if (distrust (self, code))
        return TRUE;

      self->error = g_steal_pointer (&self->distrust);
      if (self->certificate != NULL && self->faults != 0)
        ferry_http_error_set_certificate (self->error, ferry_http_url_dup_host (self->exchange->url), g_steal_pointer (&self->certificate), self->faults);
    }

  return FALSE;
}

/* A server may answer in full before it has the whole request, and libcurl then fails as it goes on sending. */
static gboolean
has_whole_reply (FerryHttpEasy *self,
                 CURLcode code)
{
  const FerryHttpExchange *exchange = self->exchange;
  gint64 size = ferry_http_head_get_body_size (exchange->head, exchange->method);

  return self->error == NULL && exchange->head->complete && !self->is_holding &&
         (size >= 0 ? self->n_received == size : ferry_http_quirks_is_clean_close (code, self->detail));
}

/* For a request that has gone out, and got not a byte of a reply. */
static void
note_loss (FerryHttpEasy *self,
           CURLcode code)
{
  FerryHttpExchange *exchange = self->exchange;

  if (!self->member.was_stopped && !ferry_http_failure_is_loss (code, self->detail))
    return;

  if (self->has_alert)
    {
      g_set_error (&self->error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS, _ ("Cannot make a secure connection to %s: it ended the handshake with an alert, as when it refuses the client's certificate"), exchange->url->origin);
      return;
    }

  /* A server may close a connection at any time between requests, but one that drops its first has a fault. */
  if (was_unprocessed (self))
    exchange->loss = FERRY_HTTP_LOSS_UNPROCESSED;
  else if (!self->member.user.is_first || self->member.was_stopped)
    exchange->loss = FERRY_HTTP_LOSS_UNANSWERED;

  if (exchange->loss != FERRY_HTTP_LOSS_NONE || self->member.was_stopped)
    g_set_error (&self->error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                 exchange->loss == FERRY_HTTP_LOSS_UNPROCESSED ? _ ("%s closed the connection without a reply, and did not process the request")
                                                               : _ ("%s closed the connection without a reply, and may have received the request"),
                 exchange->url->origin);
}

static void
on_done (FerryHttpMember *member,
         CURLcode code)
{
  FerryHttpEasy *self = FERRY_CONTAINER_OF (member, FerryHttpEasy, member);
  FerryHttpExchange *exchange = self->exchange;
  GError *error;

  if (code != CURLE_OK && can_restart (self, code))
    {
      ferry_http_member_remove (member, FALSE);
      self->notify (self, FERRY_HTTP_EASY_REMOVED);
      return;
    }

  if (code == CURLE_OK && exchange->is_upgrade && self->is_sent)
    {
      self->notify (self, FERRY_HTTP_EASY_OPENED);
      return;
    }

  /* libcurl takes a head that was cut short for a whole reply. */
  self->is_complete = code == CURLE_OK && exchange->head->complete;
  if (code == CURLE_OK && !exchange->head->complete)
    code = CURLE_PARTIAL_FILE;
  else if (code != CURLE_OK && has_whole_reply (self, code))
    code = CURLE_OK;
  if (code != CURLE_OK && self->error == NULL && self->is_sent && exchange->head->size == 0)
    note_loss (self, code);

  error = take_error (self, code);

  exchange->funcs->done (exchange, error);
}

void
ferry_http_easy_init (FerryHttpEasy *self)
{
  const FerryHttpExchange *exchange = self->exchange;
  CURL *easy = self->member.easy;

  self->member.done = on_done;
  self->member.detail = self->detail;
  self->member.public_origin = exchange->is_public_only && exchange->proxy == NULL ? exchange->url->origin : NULL;
  self->headers = ferry_http_options_apply (easy, exchange);
  if (self->trust != NULL)
    {
      find_source (self);
      set_avoids_http2 (self, exchange->settings->allow_http2 && ferry_http_quirks_get ()->mishandles_uploads && (exchange->reads_body || exchange->body_size > INITIAL_WINDOW));
    }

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
  curl_easy_setopt (easy, CURLOPT_DEBUGFUNCTION, on_log);
  curl_easy_setopt (easy, CURLOPT_DEBUGDATA, self);
}

gboolean
ferry_http_easy_resume (FerryHttpEasy *self,
                        GError **error)
{
  CURLcode code = CURLE_OK;

  /* The callbacks run inside this call, and pause again whichever direction still cannot move. */
  if (ferry_http_curl_enter ())
    {
      code = curl_easy_pause (self->member.easy, CURLPAUSE_CONT);
      ferry_http_curl_leave ();
    }

  if (code != CURLE_OK)
    g_propagate_error (error, take_error (self, code));

  return code == CURLE_OK;
}

gboolean
ferry_http_easy_clear (FerryHttpEasy *self)
{
  self->exchange = NULL;
  set_corked (self, FALSE);
  curl_easy_setopt (self->member.easy, CURLOPT_VERBOSE, 0L);

  /* libcurl 7.88 never frees what it holds back if the connection has other streams. Offered to on_write(), it is dropped. */
  if (self->is_holding && self->member.multi != NULL && ferry_http_curl_enter ())
    {
      curl_easy_pause (self->member.easy, CURLPAUSE_SEND);
      ferry_http_curl_leave ();
    }

  ferry_http_member_remove (&self->member, self->is_complete);
  curl_easy_setopt (self->member.easy, CURLOPT_ERRORBUFFER, NULL);

  curl_slist_free_all (self->headers);
  g_free (self->certificate);
  g_clear_error (&self->distrust);
  g_clear_error (&self->error);

  return self->is_complete && !self->is_downgraded;
}
