/* SPDX-License-Identifier: MIT */

/* The protocol between a tunnel and a mailbox: pings, pongs and the closing handshake. It all runs on the network loop. */

#include "bridge/http/websocket/ferry-ws-connection-private.h"

#include "bridge/http/ferry-http-error.h"
#include "bridge/http/websocket/ferry-ws-reader-private.h"

/* Bytes of zlib's work between two yields, each about a millisecond's worth. */
#define INFLATE_BUDGET ((gssize) 256 * 1024)
#define DEFLATE_BUDGET ((gssize) 48 * 1024)

/* Beyond this only the latest pings are answered, as section 5.5.3 of RFC 6455 allows. */
#define MAX_CONTROL_WEIGHT ((gsize) 16 * 1024)

/* Its close frame is the last that it writes, and it reads none after the server's, or after a fault. The transfer
 * ends once the transport has sent that frame, and the server's has come or nobody is left to hear of it. After
 * a fault it waits for the server to hang up, since a reset could overtake the frame that names the fault. */
typedef struct
{
  FerryHttpTunnel *tunnel; /* the mailbox holds it */
  FerryWsMailbox *mailbox;

  FerryWsReader *reader; /* NULL after the server's close frame, or a fault */
  gssize inflate_budget;
  gsize n_skipped;  /* bytes that were read before a pause, and that the transport will offer again */
  gboolean is_held; /* by the receivers */
  gboolean has_peer_closed;
  FerryWsMessage *peer_close; /* (nullable) until it is reported */
  GError *fault;              /* likewise */

  FerryWsWriter *writer;
  gssize deflate_budget;
  FerryWsMessageQueue controls;
  FerryWsMessageQueue messages;
  FerryWsMessage *close; /* (nullable) it follows @messages */
  gboolean is_leaving;
  gboolean has_written_close;
  gboolean has_sent_close;

  /* At each tick it pings, or is done waiting for the close. */
  gint64 tick_at; /* 0 before the first poll */
  gboolean is_closing;
  gboolean was_heard;   /* since the last tick */
  gboolean was_sending; /* likewise: a backlog has moved, and an answer may be queued behind it */
} Connection;

static void
queue_control (Connection *self,
               FerryWsMessage *control)
{
  ferry_ws_message_queue_push (&self->controls, control);
  while (self->controls.weight > MAX_CONTROL_WEIGHT)
    g_free (ferry_ws_message_queue_pop (&self->controls));
  ferry_http_tunnel_resume (self->tunnel);
}

/* Answers with @code, after all that was sent. */
static void
stop_reading (Connection *self,
              guint code)
{
  g_clear_pointer (&self->reader, ferry_ws_reader_free);
  self->is_held = FALSE;
  self->has_peer_closed = self->peer_close != NULL;
  ferry_ws_mailbox_close (self->mailbox, ferry_ws_message_new_close (code, NULL));
}

/* The users hear of the end only once the transport has been offered the answer, since they may exit on hearing it. */
static void
report_end (Connection *self)
{
  if (self->peer_close != NULL || self->fault != NULL)
    ferry_ws_mailbox_end (self->mailbox, g_steal_pointer (&self->peer_close), g_steal_pointer (&self->fault));
}

static GError *
explain (Connection *self,
         GError *error)
{
  /* Translators: the reason follows, as a sentence that begins “the server”. */
  g_prefix_error (&error, _ ("The WebSocket to %s has failed: "), ferry_http_tunnel_get_origin (self->tunnel));
  return error;
}

/* Reads until the input, the room or the budget runs out. Returns a close frame if it meets one. */
static FerryWsMessage *
read_frames (Connection *self,
             const guint8 **bytes,
             gsize *size,
             gsize room,
             FerryWsMessageQueue *messages,
             GError **error)
{
  FerryWsMessage *message;

  while (messages->weight < room && (message = ferry_ws_reader_feed (self->reader, bytes, size, &self->inflate_budget, error)) != NULL)
    {
      if (message->opcode == FERRY_WS_OPCODE_CLOSE)
        return message;

      if (message->opcode == FERRY_WS_OPCODE_PING)
        {
          message->opcode = FERRY_WS_OPCODE_PONG;
          queue_control (self, message);
        }
      else if (message->opcode == FERRY_WS_OPCODE_PONG)
        g_free (message);
      else
        ferry_ws_message_queue_push (messages, message);
    }

  return NULL;
}

static FerryHttpFlow
on_write (gpointer data,
          const guint8 *bytes,
          gsize size)
{
  Connection *self = data;
  FerryWsMessageQueue messages = { NULL };
  gsize n_left = size - MIN (self->n_skipped, size);
  gsize room;

  if (self->reader == NULL)
    return FERRY_HTTP_FLOW_CONTINUE;

  self->was_heard = TRUE;
  bytes += size - n_left;
  room = ferry_ws_mailbox_put_incoming (self->mailbox, &messages);

  while (n_left > 0 && room > 0 && self->inflate_budget > 0)
    {
      GError *error = NULL;

      self->peer_close = read_frames (self, &bytes, &n_left, room, &messages, &error);
      self->fault = error != NULL ? explain (self, error) : NULL;
      room = ferry_ws_mailbox_put_incoming (self->mailbox, &messages);
      if (self->peer_close != NULL)
        stop_reading (self, ferry_ws_message_get_close_code (self->peer_close));
      else if (self->fault != NULL)
        stop_reading (self, ferry_ws_reader_get_close_code (self->reader));

      if (self->reader == NULL)
        return FERRY_HTTP_FLOW_CONTINUE;
    }

  self->is_held = n_left > 0 && room == 0;
  if (n_left == 0)
    {
      self->n_skipped -= MIN (self->n_skipped, size);
      return FERRY_HTTP_FLOW_CONTINUE;
    }

  if (!self->is_held)
    {
      self->inflate_budget = INFLATE_BUDGET;
      ferry_http_tunnel_yield (self->tunnel);
    }

  self->n_skipped = size - n_left;
  return FERRY_HTTP_FLOW_PAUSE;
}

static void
take_outgoing (Connection *self)
{
  if (self->close == NULL)
    self->close = ferry_ws_mailbox_take_outgoing (self->mailbox, &self->messages);
}

/* Controls get a quarter of the room at most, and enough is kept for the close frame. */
static gsize
write_frames (Connection *self,
              guint8 *room,
              gsize size)
{
  gsize n_filled = 0;

  while (self->controls.head != NULL && n_filled < size / 4)
    {
      g_autofree FerryWsMessage *control = ferry_ws_message_queue_pop (&self->controls);

      n_filled += ferry_ws_writer_put_control (self->writer, control, room + n_filled);
    }

  if (self->messages.head == NULL)
    take_outgoing (self);
  n_filled += ferry_ws_writer_put_messages (self->writer, &self->messages, room + n_filled,
                                            size - n_filled - FERRY_WS_MAX_CONTROL_FRAME_SIZE, &self->deflate_budget);
  self->was_sending |= self->messages.head != NULL;

  /* The users' own close frame would say that all their messages had gone before it. */
  if (self->is_leaving && (self->close == NULL || self->messages.head != NULL))
    {
      ferry_ws_message_queue_clear (&self->messages);
      g_free (self->close);
      self->close = ferry_ws_message_new_close (FERRY_WEB_SOCKET_CLOSE_CODE_GOING_AWAY, NULL);
    }

  self->has_written_close = self->close != NULL && self->messages.head == NULL;
  if (self->has_written_close)
    n_filled += ferry_ws_writer_put_control (self->writer, self->close, room + n_filled);

  return n_filled;
}

static FerryHttpFlow
on_read (gpointer data,
         guint8 *room,
         gsize *size)
{
  Connection *self = data;

  /* The transport asks for more only when it has passed on all that it had. */
  if (self->has_written_close)
    {
      if (!self->has_sent_close)
        ferry_http_tunnel_resume (self->tunnel);
      self->has_sent_close = TRUE;
      return FERRY_HTTP_FLOW_PAUSE;
    }

  if (self->deflate_budget <= 0)
    {
      self->deflate_budget = DEFLATE_BUDGET;
      ferry_http_tunnel_yield (self->tunnel);
      return FERRY_HTTP_FLOW_PAUSE;
    }

  *size = write_frames (self, room, *size);
  return *size > 0 ? FERRY_HTTP_FLOW_CONTINUE : FERRY_HTTP_FLOW_PAUSE;
}

static gboolean
time_out (Connection *self,
          gint64 ms,
          GError **error)
{
  *error = explain (self, g_error_new (G_IO_ERROR, G_IO_ERROR_TIMED_OUT,
                                       self->is_closing ? _ ("the server did not answer the close within %lld ms") : _ ("the server did not answer a ping within %lld ms"),
                                       (long long) ms));
  return FALSE;
}

/* The server is not to blame while its answer may be stuck behind messages, in either direction. */
static gboolean
tick (Connection *self,
      gint64 interval_ms,
      GError **error)
{
  gboolean is_excused = self->was_sending || self->is_held;

  if (!is_excused && (self->is_closing || !self->was_heard))
    return time_out (self, interval_ms, error);

  if (!self->is_closing)
    queue_control (self, ferry_ws_message_new_control (FERRY_WS_OPCODE_PING, NULL, 0));
  self->was_heard = self->was_sending = FALSE;
  return TRUE;
}

/* 0 for no ticks. */
static gint64
get_tick_interval (const FerryHttpOptions *options,
                   gboolean is_closing)
{
  return is_closing && options->ping_interval == 0 ? MAX (options->timeouts[FERRY_HTTP_TIMEOUT_STALL], 1) : options->ping_interval;
}

static gboolean
on_poll (gpointer data,
         gint64 now,
         gint64 *deadline,
         GError **error)
{
  Connection *self = data;
  gboolean is_closing = ferry_ws_mailbox_is_closing (self->mailbox);
  gint64 interval_ms = get_tick_interval (ferry_http_tunnel_get_options (self->tunnel), is_closing);
  gboolean starts_over = self->tick_at == 0 || is_closing != self->is_closing;

  report_end (self);
  if (self->has_sent_close && (self->has_peer_closed || ferry_ws_mailbox_is_abandoned (self->mailbox)))
    return FALSE;

  self->is_closing = is_closing;
  if (!starts_over && self->tick_at <= now && !tick (self, interval_ms, error))
    return FALSE;
  if (starts_over || self->tick_at <= now)
    self->tick_at = interval_ms > 0 ? ferry_deadline_after (now, interval_ms) : FERRY_NEVER;

  *deadline = self->tick_at;
  return TRUE;
}

static void
on_leave (gpointer data)
{
  Connection *self = data;

  take_outgoing (self);
  self->is_leaving = TRUE;
  self->deflate_budget = G_MAXSSIZE;
}

static void
connection_free (Connection *self)
{
  g_clear_pointer (&self->reader, ferry_ws_reader_free);
  ferry_ws_writer_free (self->writer);
  ferry_ws_message_queue_clear (&self->controls);
  ferry_ws_message_queue_clear (&self->messages);
  g_free (self->close);
  ferry_ws_mailbox_unref (self->mailbox);
  g_free (self);
}

static void
on_end (gpointer data,
        const GError *error)
{
  Connection *self = data;

  report_end (self);
  ferry_ws_mailbox_end (self->mailbox, NULL,
                        error != NULL ? g_error_copy (error)
                                      : explain (self, g_error_new_literal (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                                                                            _ ("the server hung up without a close frame"))));
  connection_free (self);
}

FerryWsMailbox *
ferry_ws_connection_start (FerryHttpTunnel *tunnel,
                           const FerryWsDeflateTerms *terms)
{
  static const FerryHttpTunnelFuncs funcs = { on_read, on_write, on_poll, on_leave, on_end };
  FerryWsMailbox *mailbox = ferry_ws_mailbox_new (tunnel);
  Connection *self = g_new0 (Connection, 1);

  self->tunnel = tunnel;
  self->mailbox = ferry_ws_mailbox_ref (mailbox);
  self->reader = ferry_ws_reader_new (ferry_http_tunnel_get_options (tunnel)->max_message_size, terms->is_on);
  self->writer = ferry_ws_writer_new (terms);
  self->inflate_budget = INFLATE_BUDGET;
  self->deflate_budget = DEFLATE_BUDGET;
  self->was_heard = TRUE;

  if (ferry_http_tunnel_attach (tunnel, &funcs, self))
    return mailbox;

  connection_free (self);
  ferry_ws_mailbox_unref (mailbox);
  return NULL;
}
