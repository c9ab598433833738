/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-upgrade-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "bridge/http/engine/ferry-http-failure-private.h"
#include "bridge/http/ferry-http-error.h"
#include "bridge/http/format/ferry-http-date-private.h"
#include "bridge/http/format/ferry-http-wire-private.h"

#define BUFFER_SIZE ((gsize) 64 * 1024)

/* Buffers that move in one direction before the loop's other work has a turn. */
#define MAX_ROUNDS 8

typedef struct
{
  guint8 *data; /* NULL while it is empty */
  gsize start;
  gsize end;
} Buffer;

struct _FerryHttpUpgrade
{
  FerryHttpEasy *easy;
  FerryWorker *worker;
  FerryHttpNotifyFunc notify;
  gpointer notify_data;

  /* libcurl searches its pool of connections on each send and receive, and counts them all against
   * the pool's limit. So this connection has a pool of its own. */
  CURLSH *pool;

  FerryRegistration registration;
  GIOCondition condition;
  FerryTimer timer; /* for what the descriptor may not report: TLS holds bytes of its own */

  FerryHttpWire wire;
  Buffer held;        /* by a write that paused; nothing is received meanwhile */
  Buffer unsent;      /* TLS must be offered the very same bytes again, at the same address */
  gboolean is_broken; /* a send has failed, and receiving will tell why */
  gboolean is_over;
  GError *error;
};

static void
clear_buffer (Buffer *buffer)
{
  g_free (buffer->data);
  *buffer = (Buffer){ NULL };
}

static void
come_back (FerryHttpUpgrade *self)
{
  ferry_timer_stop (&self->timer);
  ferry_timer_start (&self->timer, ferry_worker_get_timers (self->worker), g_get_monotonic_time ());
}

static gboolean
is_upgraded (FerryHttpUpgrade *self)
{
  return self->wire.state != FERRY_HTTP_WIRE_HEAD && self->easy->exchange->head->status == 101;
}

static void
end_with_code (FerryHttpUpgrade *self,
               CURLcode code)
{
  FerryHttpEasy *easy = self->easy;

  self->is_over = TRUE;
  if (code == CURLE_OK && self->wire.state == FERRY_HTTP_WIRE_UNTIL_CLOSE)
    return;

  if (is_upgraded (self))
    self->error = g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED, _ ("The connection to %s was lost: %s"),
                               easy->exchange->url->origin, curl_easy_strerror (code));
  else
    self->error = ferry_http_failure_explain (easy->exchange, &easy->member, TRUE, code != CURLE_OK ? code : CURLE_PARTIAL_FILE, easy->detail);
}

static void
send_all (FerryHttpUpgrade *self)
{
  FerryHttpExchange *exchange = self->easy->exchange;
  Buffer *unsent = &self->unsent;

  for (guint round = 0; !self->is_broken && !self->is_over; round++)
    {
      size_t n_sent = 0;
      CURLcode code;

      if (unsent->start == unsent->end && (round >= MAX_ROUNDS || !is_upgraded (self)))
        {
          if (is_upgraded (self))
            come_back (self);
          break;
        }

      if (unsent->start == unsent->end)
        {
          *unsent = (Buffer){ unsent->data != NULL ? unsent->data : g_malloc (BUFFER_SIZE), .end = BUFFER_SIZE };
          if (exchange->funcs->read (exchange, unsent->data, &unsent->end) != FERRY_HTTP_FLOW_CONTINUE || unsent->end == 0)
            break;
        }

      code = curl_easy_send (self->easy->member.easy, unsent->data + unsent->start, unsent->end - unsent->start, &n_sent);
      if (code == CURLE_AGAIN || (code == CURLE_OK && n_sent == 0))
        return;

      unsent->start += n_sent;
      self->is_broken = code != CURLE_OK;
    }

  clear_buffer (unsent);
}

static gint64
parse_retry_after (const char *value)
{
  if (value == NULL)
    return 0;

  return g_ascii_isdigit (*value) ? g_ascii_strtoll (value, NULL, 10) : ferry_http_date_parse (value) - g_get_real_time () / G_USEC_PER_SEC;
}

/* Takes one line of the head or of a chunk's frame, and sets *@size to how much that was. */
static FerryHttpFlow
parse (FerryHttpUpgrade *self,
       const guint8 *data,
       gsize *size)
{
  FerryHttpExchange *exchange = self->easy->exchange;
  FerryHttpHead *head = exchange->head;
  gboolean was_in_head = self->wire.state == FERRY_HTTP_WIRE_HEAD;

  if (was_in_head)
    exchange->funcs->progressed (exchange, 0);
  if (!ferry_http_wire_parse (&self->wire, head, data, size, &self->error))
    return FERRY_HTTP_FLOW_STOP;
  if (!was_in_head || !head->complete)
    return FERRY_HTTP_FLOW_CONTINUE;

  head->retry_after = parse_retry_after (ferry_http_headers_get (&head->headers, "Retry-After"));
  head->retry_after = MAX (head->retry_after, 0);
  if (is_upgraded (self))
    come_back (self);
  return exchange->funcs->head (exchange);
}

/* Gives the client what it will take of @buffer. Returns whether there is room for more. */
static gboolean
pass_on (FerryHttpUpgrade *self,
         Buffer *buffer)
{
  FerryHttpExchange *exchange = self->easy->exchange;

  while (buffer->start < buffer->end && !self->is_over)
    {
      gsize size = ferry_http_wire_count_body (&self->wire, buffer->end - buffer->start);
      FerryHttpFlow flow;

      if (size == 0)
        {
          size = buffer->end - buffer->start;
          flow = parse (self, buffer->data + buffer->start, &size);
        }
      else if ((flow = exchange->funcs->write (exchange, buffer->data + buffer->start, size)) == FERRY_HTTP_FLOW_PAUSE)
        return FALSE;
      else
        ferry_http_wire_skip_body (&self->wire, size);

      buffer->start += size;
      self->is_over = flow == FERRY_HTTP_FLOW_STOP || self->wire.state == FERRY_HTTP_WIRE_DONE;
    }

  return !self->is_over;
}

static void
receive_all (FerryHttpUpgrade *self)
{
  guint8 room[BUFFER_SIZE];

  for (guint round = 0; round < MAX_ROUNDS; round++)
    {
      Buffer fresh = { room };
      CURLcode code;

      if (self->held.data != NULL || self->is_over)
        return;

      code = curl_easy_recv (self->easy->member.easy, room, sizeof room, &fresh.end);
      if (code == CURLE_AGAIN)
        return;

      if (code != CURLE_OK || fresh.end == 0)
        end_with_code (self, code);
      else if (!pass_on (self, &fresh) && !self->is_over)
        self->held = (Buffer){ g_memdup2 (room + fresh.start, fresh.end - fresh.start), .end = fresh.end - fresh.start };
    }

  come_back (self);
}

/* The poller always reports a hang-up, so a descriptor of which nothing is wanted has to leave it. */
static void
update_interest (FerryHttpUpgrade *self)
{
  FerryPoller *poller = ferry_worker_get_poller (self->worker);
  GIOCondition condition = (self->held.data == NULL ? G_IO_IN : 0) | (self->unsent.data != NULL ? G_IO_OUT : 0);

  if (condition == self->condition || self->is_over)
    return;

  self->condition = condition;
  if (condition == 0)
    ferry_poller_deregister (poller, &self->registration);
  else
    self->is_over = !ferry_poller_register (poller, &self->registration, condition, &self->error);
}

static void
move (FerryHttpUpgrade *self,
      GIOCondition directions)
{
  /* The client sees that the process is exiting, and ends every transfer. */
  if (!ferry_http_curl_enter ())
    {
      self->notify (self->notify_data);
      return;
    }

  if (directions & G_IO_OUT)
    send_all (self);
  if (directions & G_IO_IN)
    receive_all (self);
  ferry_http_curl_leave ();

  update_interest (self);
}

static void
move_and_report (FerryHttpUpgrade *self,
                 GIOCondition directions)
{
  FerryHttpExchange *exchange = self->easy->exchange;

  move (self, directions);
  if (!self->is_over)
    return;

  self->notify (self->notify_data);
  exchange->funcs->done (exchange, g_steal_pointer (&self->error));
}

static void
on_ready (FerryRegistration *registration,
          GIOCondition ready)
{
  move_and_report (FERRY_CONTAINER_OF (registration, FerryHttpUpgrade, registration), ready & (G_IO_HUP | G_IO_ERR) ? G_IO_IN | G_IO_OUT : ready);
}

static void
on_timer (FerryWaiter *waiter)
{
  move_and_report (FERRY_CONTAINER_OF (waiter, FerryHttpUpgrade, timer.waiter), G_IO_IN | G_IO_OUT);
}

FerryHttpUpgrade *
ferry_http_upgrade_new (FerryHttpEasy *easy,
                        FerryWorker *worker,
                        FerryHttpNotifyFunc notify,
                        gpointer data)
{
  FerryHttpUpgrade *self = g_new0 (FerryHttpUpgrade, 1);
  CURL *handle = easy->member.easy;

  self->easy = easy;
  self->worker = worker;
  self->notify = notify;
  self->notify_data = data;
  self->registration = (FerryRegistration){ .fd = -1, .func = on_ready };
  self->timer.waiter.func = on_timer;
  self->pool = curl_share_init ();
  curl_share_setopt (self->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);

  curl_easy_setopt (handle, CURLOPT_SHARE, self->pool);
  curl_easy_setopt (handle, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt (handle, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
  curl_easy_setopt (handle, CURLOPT_HTTPPROXYTUNNEL, 1L);
  return self;
}

void
ferry_http_upgrade_begin (FerryHttpUpgrade *self)
{
  FerryHttpExchange *exchange = self->easy->exchange;
  char *request = ferry_http_wire_format_request (exchange->url, &exchange->headers);
  gsize size = strlen (request);

  self->registration.fd = ferry_http_member_take_socket (&self->easy->member);
  self->unsent = (Buffer){ g_realloc (request, MAX (size, BUFFER_SIZE)), .end = size };
  move_and_report (self, G_IO_IN | G_IO_OUT);
}

void
ferry_http_upgrade_resume (FerryHttpUpgrade *self)
{
  gboolean is_released = self->held.data != NULL && pass_on (self, &self->held);

  if (self->registration.fd < 0)
    return;

  if (is_released)
    clear_buffer (&self->held);
  move (self, G_IO_OUT);

  /* The client must not hear of the end inside its own call. */
  if (is_released || self->is_over)
    come_back (self);
}

void
ferry_http_upgrade_free (FerryHttpUpgrade *self)
{
  ferry_poller_deregister (ferry_worker_get_poller (self->worker), &self->registration);
  ferry_timer_stop (&self->timer);

  ferry_http_easy_clear (self->easy);
  ferry_http_curl_free ((GDestroyNotify) curl_easy_cleanup, self->easy->member.easy);
  ferry_http_curl_free ((GDestroyNotify) (GCallback) curl_share_cleanup, self->pool);

  ferry_http_wire_clear (&self->wire);
  clear_buffer (&self->held);
  clear_buffer (&self->unsent);
  g_clear_error (&self->error);
  g_free (self);
}
