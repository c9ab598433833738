/* SPDX-License-Identifier: MIT */

/* Sets up an easy handle and serves its callbacks, which only store what they learn. */

#include "bridge/http/engine/ferry-http-transfer-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "runtime/ferry-runtime-private.h"

#include <errno.h>
#include <poll.h>

#define STREAM_BUFFER_SIZE (256L * 1024)

/* An unwanted body is read this far, to save its connection. */
#define MAX_DISCARDED ((gint64) 64 * 1024)

static void
note_activity (FerryHttpTransfer *transfer)
{
  transfer->exchange.last_activity = g_get_monotonic_time ();

  if (transfer->reports != NULL && !transfer->has_news)
    {
      transfer->has_news = TRUE;
      ferry_http_transfer_poke (transfer);
    }
}

static void
request_flush (FerryHttpTransfer *transfer)
{
  transfer->engine->last_activity = transfer->exchange.last_activity;

  if (!transfer->exchange.needs_flush)
    {
      transfer->exchange.needs_flush = TRUE;
      ferry_http_transfer_poke (transfer);
    }
}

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
  FerryHttpTransfer *transfer = data;
  FerryHttpExchange *exchange = &transfer->exchange;
  gboolean has_one_chance = !ferry_http_transfer_is_repeatable (transfer) || transfer->upload != NULL;

  /* When a reused connection dies unanswered, libcurl sends the request again whatever its method. */
  if (exchange->is_connected && has_one_chance)
    {
      g_set_error (&exchange->error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                   "%s closed the connection without a reply, and may have received the request",
                   transfer->message.url.origin);
      return CURL_PREREQFUNC_ABORT;
    }

  if (has_one_chance && !transfer->needs_new_connection && is_hung_up (exchange->easy))
    {
      exchange->was_withheld = TRUE;
      return CURL_PREREQFUNC_ABORT;
    }

  exchange->was_resent = exchange->is_connected;
  exchange->is_connected = TRUE;
  note_activity (transfer);
  return CURL_PREREQFUNC_OK;
}

static FerryHttpFate
choose_fate (FerryHttpTransfer *transfer)
{
  FerryHttpExchange *exchange = &transfer->exchange;
  guint status = exchange->head.status;

  if (transfer->options.follow_redirects && ferry_http_status_is_redirect (status) &&
      ferry_http_headers_get (&exchange->head.headers, "Location") != NULL)
    return FERRY_HTTP_FATE_REDIRECT;

  exchange->retry_at = ferry_http_transfer_plan_retry (transfer, NULL);
  if (exchange->retry_at != FERRY_NEVER)
    return FERRY_HTTP_FATE_RETRY;

  if ((transfer->mode == FERRY_HTTP_MODE_OPEN && (status < 400 || !transfer->options.check_status)) ||
      (transfer->mode == FERRY_HTTP_MODE_DOWNLOAD && status < 300))
    return FERRY_HTTP_FATE_STREAM;

  return FERRY_HTTP_FATE_BUFFER;
}

static gboolean
begin_body (FerryHttpTransfer *transfer)
{
  FerryHttpExchange *exchange = &transfer->exchange;
  guint status = exchange->head.status;
  curl_off_t size = 0;

  exchange->fate = choose_fate (transfer);
  if (exchange->fate != FERRY_HTTP_FATE_BUFFER && exchange->fate != FERRY_HTTP_FATE_STREAM)
    return TRUE;

  if (status != 204 && status != 304 && !ferry_http_message_has_method (&transfer->message, "HEAD"))
    {
      const char *length = ferry_http_headers_get (&exchange->head.headers, "Content-Length");

      /* libcurl has refused a malformed one. */
      size = length != NULL ? g_ascii_strtoll (length, NULL, 10) : -1;
    }
  exchange->progress.receive_total = size;
  exchange->decoder = ferry_http_decoder_new (ferry_http_headers_get (&exchange->head.headers, "Content-Encoding"));

  if (exchange->fate == FERRY_HTTP_FATE_STREAM)
    {
      exchange->pipe = ferry_http_pipe_new (ferry_http_transfer_resume, transfer->future);
      request_flush (transfer);
      return TRUE;
    }

  exchange->buffer.limit = transfer->options.max_body_size;
  return size <= 0 || exchange->decoder != NULL || ferry_http_buffer_expect (&exchange->buffer, size, &exchange->error);
}

static size_t
on_header (char *line,
           size_t one,
           size_t length,
           void *data)
{
  FerryHttpTransfer *transfer = data;
  FerryHttpExchange *exchange = &transfer->exchange;

  note_activity (transfer);
  if (exchange->error != NULL || !ferry_http_head_parse_line (&exchange->head, line, length, &exchange->error))
    return CURL_WRITEFUNC_ERROR;

  if (exchange->head.complete && exchange->fate == FERRY_HTTP_FATE_UNDECIDED && !begin_body (transfer))
    return CURL_WRITEFUNC_ERROR;

  return length;
}

static size_t
on_body (char *bytes,
         size_t one,
         size_t size,
         void *data)
{
  FerryHttpTransfer *transfer = data;
  FerryHttpExchange *exchange = &transfer->exchange;

  note_activity (transfer);

  if (exchange->error != NULL)
    return CURL_WRITEFUNC_ERROR;

  if (exchange->fate == FERRY_HTTP_FATE_STREAM)
    {
      request_flush (transfer);
      if (!ferry_http_pipe_try_write (exchange->pipe, (guint8 *) bytes, size))
        {
          exchange->paused |= CURLPAUSE_RECV;
          return CURL_WRITEFUNC_PAUSE;
        }
    }
  else if (exchange->fate == FERRY_HTTP_FATE_BUFFER)
    {
      if (!ferry_http_buffer_append (&exchange->buffer, exchange->decoder, (guint8 *) bytes, size, &exchange->error))
        return CURL_WRITEFUNC_ERROR;
    }
  else if (exchange->progress.received > MAX_DISCARDED)
    return CURL_WRITEFUNC_ERROR;

  exchange->progress.received += (gint64) size;
  return size;
}

static size_t
on_upload (char *room,
           size_t one,
           size_t capacity,
           void *data)
{
  FerryHttpTransfer *transfer = data;
  const guint8 *bytes;
  gsize size;

  if (!ferry_http_pipe_peek (transfer->upload->pipe, NULL, &bytes, &size, NULL))
    {
      transfer->exchange.paused |= CURLPAUSE_SEND;
      return CURL_READFUNC_PAUSE;
    }

  size = MIN (size, capacity);
  memcpy (room, bytes, size);
  ferry_http_pipe_consume (transfer->upload->pipe, size);
  return size;
}

static int
on_progress (void *data,
             curl_off_t receive_total,
             curl_off_t received,
             curl_off_t send_total,
             curl_off_t sent)
{
  FerryHttpTransfer *transfer = data;

  if (sent != transfer->exchange.progress.sent)
    {
      transfer->exchange.progress.sent = sent;
      note_activity (transfer);
    }

  return 0;
}

static void
set_method_and_body (FerryHttpTransfer *transfer)
{
  FerryHttpMessage *message = &transfer->message;
  FerryHttpProgress *progress = &transfer->exchange.progress;
  CURL *easy = transfer->exchange.easy;

  if (message->method == NULL && message->pieces == NULL)
    return;

  if (transfer->upload != NULL)
    {
      progress->send_total = transfer->upload->size;
      curl_easy_setopt (easy, CURLOPT_UPLOAD, 1L);
      curl_easy_setopt (easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t) progress->send_total);
      curl_easy_setopt (easy, CURLOPT_READFUNCTION, on_upload);
      curl_easy_setopt (easy, CURLOPT_READDATA, transfer);
    }
  else if (message->bytes != NULL || ferry_http_message_has_method (message, "POST") ||
           ferry_http_message_has_method (message, "PUT") || ferry_http_message_has_method (message, "PATCH"))
    {
      gsize size = 0;
      const char *bytes = message->bytes != NULL ? g_bytes_get_data (message->bytes, &size) : NULL;

      progress->send_total = (gint64) size;
      curl_easy_setopt (easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) size);
      curl_easy_setopt (easy, CURLOPT_POSTFIELDS, size > 0 ? bytes : "");
    }
  else if (ferry_http_message_has_method (message, "HEAD"))
    curl_easy_setopt (easy, CURLOPT_NOBODY, 1L);

  curl_easy_setopt (easy, CURLOPT_CUSTOMREQUEST, message->method != NULL ? message->method : "GET");
  curl_easy_setopt (easy, CURLOPT_FRESH_CONNECT, (long) transfer->needs_new_connection);
  curl_easy_setopt (easy, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt (easy, CURLOPT_XFERINFODATA, transfer);
  curl_easy_setopt (easy, CURLOPT_NOPROGRESS, 0L);
}

static gboolean
has_system_bundle (CURL *easy)
{
  char *bundle = NULL;

  curl_easy_getinfo (easy, CURLINFO_CAINFO, &bundle);
  return bundle != NULL && g_file_test (bundle, G_FILE_TEST_IS_REGULAR);
}

static void
set_tls (FerryHttpTransfer *transfer)
{
  FerryHttpSettings *settings = transfer->settings;
  CURL *easy = transfer->exchange.easy;

  /* The system's directory would stay trusted beside a file, and makes every connection load the file again. */
  if (settings->ca_file != NULL || has_system_bundle (easy))
    curl_easy_setopt (easy, CURLOPT_CAPATH, NULL);
  if (settings->ca_file != NULL)
    curl_easy_setopt (easy, CURLOPT_CAINFO, settings->ca_file);

  if (settings->certificate_path != NULL && !transfer->message.left_origin)
    {
      curl_easy_setopt (easy, CURLOPT_SSLCERT, settings->certificate_path);
      curl_easy_setopt (easy, CURLOPT_SSLKEY, settings->key_path);
      /* With none, OpenSSL would ask for one on the terminal. */
      curl_easy_setopt (easy, CURLOPT_KEYPASSWD, settings->key_password != NULL ? settings->key_password : "");
    }

  if (!settings->allow_http2)
    curl_easy_setopt (easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
}

static void
set_route (FerryHttpTransfer *transfer)
{
  const char *proxy = ferry_http_transfer_get_proxy (transfer);
  gint64 timeout = ferry_http_transfer_get_timeout (transfer, FERRY_HTTP_TIMEOUT_CONNECT);
  CURL *easy = transfer->exchange.easy;

  /* The empty strings keep libcurl from reading the environment. */
  curl_easy_setopt (easy, CURLOPT_PROXY, proxy != NULL ? proxy : "");
  curl_easy_setopt (easy, CURLOPT_NOPROXY, "");
  if (proxy != NULL)
    curl_easy_setopt (easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (transfer->settings->unix_socket != NULL)
    curl_easy_setopt (easy, CURLOPT_UNIX_SOCKET_PATH, transfer->settings->unix_socket);

  /* libcurl shares this out among a name's addresses. */
  curl_easy_setopt (easy, CURLOPT_CONNECTTIMEOUT_MS, (long) CLAMP (timeout, 1, G_MAXINT));
}

static void
configure (FerryHttpTransfer *transfer)
{
  FerryHttpExchange *exchange = &transfer->exchange;
  CURL *easy = exchange->easy;

  exchange->header_list = ferry_http_message_list_headers (&transfer->message, &transfer->settings->headers);
  exchange->progress.receive_total = -1;

  /* The URL is known to be http or https, and libcurl neither follows redirects nor decodes unless asked. */
  curl_easy_setopt (easy, CURLOPT_CURLU, transfer->message.url.parts);
  curl_easy_setopt (easy, CURLOPT_HTTPHEADER, exchange->header_list);
  curl_easy_setopt (easy, CURLOPT_ERRORBUFFER, exchange->detail);
  curl_easy_setopt (easy, CURLOPT_PREREQFUNCTION, on_connected);
  curl_easy_setopt (easy, CURLOPT_PREREQDATA, transfer);
  curl_easy_setopt (easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt (easy, CURLOPT_HEADERDATA, transfer);
  curl_easy_setopt (easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt (easy, CURLOPT_WRITEDATA, transfer);
  if (transfer->mode != FERRY_HTTP_MODE_SEND)
    curl_easy_setopt (easy, CURLOPT_BUFFERSIZE, STREAM_BUFFER_SIZE);

  set_method_and_body (transfer);
  set_route (transfer);
  if (transfer->message.url.is_secure)
    set_tls (transfer);

  /* A burst then shares one HTTP/2 connection, rather than making one each. */
  curl_easy_setopt (easy, CURLOPT_PIPEWAIT, (long) (transfer->message.url.is_secure && transfer->settings->allow_http2));
}

/* Plain GETs with the same settings all set the same options, so one can take over another's handle as it is. */
static guint64
get_reuse_key (FerryHttpTransfer *transfer)
{
  FerryHttpMessage *message = &transfer->message;
  gboolean is_plain = transfer->mode == FERRY_HTTP_MODE_SEND && message->method == NULL && message->pieces == NULL &&
                      !message->left_origin && !message->url.may_have_user && !transfer->settings->keep_cookies &&
                      ferry_http_transfer_get_proxy (transfer) == NULL;

  return is_plain ? transfer->settings->generation : 0;
}

gboolean
ferry_http_exchange_start (FerryHttpTransfer *transfer,
                           GError **error)
{
  FerryHttpMulti *multi = transfer->engine->multi;
  gboolean uses_jar = transfer->settings->keep_cookies && !transfer->message.left_jar;

  transfer->exchange.easy = multi != NULL ? ferry_http_multi_take_handle (multi, get_reuse_key (transfer)) : NULL;
  if (transfer->exchange.easy != NULL)
    {
      configure (transfer);
      if (ferry_http_multi_add (multi, transfer->exchange.easy, &transfer->exchange.seat, transfer, uses_jar))
        return TRUE;
    }

  ferry_set_no_resources (error, "start libcurl", errno != 0 ? errno : ENOMEM);
  return FALSE;
}

void
ferry_http_exchange_resume (FerryHttpTransfer *transfer)
{
  FerryHttpExchange *exchange = &transfer->exchange;
  CURLcode code;

  if (exchange->paused == 0 || !ferry_http_curl_enter ())
    return;

  /* The callbacks run inside this call, and pause again whichever direction still cannot move. */
  exchange->paused = 0;
  exchange->last_activity = g_get_monotonic_time ();
  code = curl_easy_pause (exchange->easy, CURLPAUSE_CONT);
  ferry_http_curl_leave ();
  if (code != CURLE_OK && exchange->error == NULL)
    exchange->error = ferry_http_exchange_new_error (transfer, code);
}

void
ferry_http_exchange_clear (FerryHttpTransfer *transfer)
{
  FerryHttpExchange *exchange = &transfer->exchange;

  if (exchange->easy == NULL)
    return;

  /* Removing a paused handle may hand over what it has held back. */
  exchange->fate = FERRY_HTTP_FATE_DROP;

  ferry_http_multi_remove (transfer->engine->multi, exchange->easy, &exchange->seat,
                           exchange->is_complete && !exchange->was_resent ? get_reuse_key (transfer) : 0);
  ferry_http_header_list_free (exchange->header_list);
  ferry_http_headers_clear (&exchange->head.headers);
  ferry_http_buffer_clear (&exchange->buffer);
  g_clear_pointer (&exchange->decoder, ferry_http_decoder_free);
  g_clear_error (&exchange->error);
  *exchange = (FerryHttpExchange){ NULL };
}
