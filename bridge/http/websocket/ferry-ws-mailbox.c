/* SPDX-License-Identifier: MIT */

#include "bridge/http/websocket/ferry-ws-mailbox-private.h"

#define INCOMING_CAPACITY ((gsize) 1024 * 1024)

/* The connection takes all that there is at once, so twice this is on its way at most. */
#define OUTGOING_CAPACITY ((gsize) 256 * 1024)

/* A message is sent at the moment when it joins @outgoing, and received when it leaves @incoming. Both are one step
 * under the lock, so a cancellation comes wholly before or after. While @sends is not empty, @outgoing is full. */
struct _FerryMailbox
{
  atomic_uint refs;
  FerryHttpTunnel *tunnel; /* (owned) */

  /* Set under @lock */
  atomic_bool is_closing; /* it takes no more messages */
  atomic_bool is_abandoned;

  FerryLock lock; /* guards all below */
  FerryWsMessageQueue incoming;
  FerryList receivers;
  gboolean loop_needs_room;

  FerryWsMessageQueue outgoing;
  FerryList sends;           /* (element-type Send) */
  FerryWsMessage *own_close; /* (nullable) until the connection takes it */
  gboolean loop_needs_messages;

  gboolean has_ended;
  FerryWsMessage *peer_close; /* (nullable) */
  GError *error;              /* (nullable) */
};

/* The future of a send that waits for room. Whoever unlinks it finishes it. */
typedef struct _Send Send;

struct _Send
{
  FerryFuture *future;
  FerryWsMailbox *mailbox; /* (owned) */
  FerryLink link;
  FerryWsMessage *message; /* NULL once it is sent */
  Send *next_settled;
};

FerryWsMailbox *
ferry_ws_mailbox_new (FerryHttpTunnel *tunnel)
{
  FerryWsMailbox *self = g_new0 (FerryWsMailbox, 1);

  atomic_init (&self->refs, 1);
  self->tunnel = ferry_http_tunnel_ref (tunnel);
  ferry_list_init (&self->receivers);
  ferry_list_init (&self->sends);
  return self;
}

FerryWsMailbox *
ferry_ws_mailbox_ref (FerryWsMailbox *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_ws_mailbox_unref (FerryWsMailbox *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_http_tunnel_unref (self->tunnel);
  ferry_ws_message_queue_clear (&self->incoming);
  ferry_ws_message_queue_clear (&self->outgoing);
  g_free (self->own_close);
  g_free (self->peer_close);
  g_clear_error (&self->error);
  g_free (self);
}

/* With the lock held, or after the end. */
static GError *
new_send_error (FerryWsMailbox *self)
{
  return self->error != NULL ? g_error_copy (self->error) : g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CLOSED, _ ("The WebSocket has been closed"));
}

/* Returns whether its message had been sent already. */
static gboolean
withdraw (Send *self)
{
  gboolean was_waiting, was_sent;

  ferry_lock (&self->mailbox->lock);
  was_waiting = ferry_link_try_remove (&self->link);
  was_sent = self->message == NULL;
  ferry_unlock (&self->mailbox->lock);

  if (was_waiting)
    ferry_future_finish_cancelled (self->future);

  return was_sent;
}

static void
send_cancel (FerryFuture *future)
{
  withdraw (ferry_future_get_private (future));
}

static void
send_finalize (FerryFuture *future)
{
  Send *self = ferry_future_get_private (future);

  g_free (self->message);
  ferry_ws_mailbox_unref (self->mailbox);
}

/* Takes @message. Returns a future only if that has to wait. */
static FerryFuture *
offer (FerryWsMailbox *self,
       FerryWsMessage *message,
       GError **error)
{
  static const FerryFutureClass klass = {
    .kind = "WebSocket send",
    .size = sizeof (Send),
    .cancel = send_cancel,
    .finalize = send_finalize,
    .is_internal = TRUE,
  };
  FerryFuture *future = NULL;
  gboolean resume = FALSE;

  ferry_lock (&self->lock);
  if (self->is_closing)
    {
      *error = new_send_error (self);
      g_free (message);
    }
  else if (self->outgoing.weight < OUTGOING_CAPACITY)
    {
      ferry_ws_message_queue_push (&self->outgoing, message);
      resume = self->loop_needs_messages;
      self->loop_needs_messages = FALSE;
    }
  else
    {
      Send *send = ferry_future_new (&klass, NULL);

      send->mailbox = ferry_ws_mailbox_ref (self);
      send->message = message;
      ferry_list_append (&self->sends, &send->link);
      future = send->future;
    }
  ferry_unlock (&self->lock);

  if (resume)
    ferry_http_tunnel_resume (self->tunnel);

  return future;
}

gboolean
ferry_ws_mailbox_send (FerryWsMailbox *self,
                       FerryWsMessage *message,
                       FerryWait *wait,
                       GError **error)
{
  g_autoptr (GError) failure = NULL;
  g_autoptr (FerryFuture) future = offer (self, message, &failure);

  if (future != NULL && ferry_wait_for_future (wait, future, &failure))
    ferry_future_take (future, &failure);
  else if (future != NULL && withdraw (ferry_future_get_private (future)))
    return TRUE;

  if (failure == NULL)
    return TRUE;

  g_propagate_error (error, g_steal_pointer (&failure));
  return FALSE;
}

FerryFuture *
ferry_ws_mailbox_start_send (FerryWsMailbox *self,
                             FerryWsMessage *message)
{
  GError *error = NULL;
  FerryFuture *future = offer (self, message, &error);

  if (future != NULL)
    return future;

  return error != NULL ? ferry_future_new_rejected (error) : ferry_future_new_resolved (FERRY_NO_VALUE, NULL);
}

static gboolean
would_wait (FerryWsMailbox *self)
{
  return self->incoming.head == NULL && !self->has_ended;
}

static FerryWsMessage *
pop_and_unlock (FerryWsMailbox *self,
                GError **error)
{
  FerryWsMessage *message = ferry_ws_message_queue_pop (&self->incoming);
  gboolean resume = self->loop_needs_room && self->incoming.weight <= INCOMING_CAPACITY / 2;

  self->loop_needs_room &= !resume;
  ferry_unlock (&self->lock);

  if (resume)
    ferry_http_tunnel_resume (self->tunnel);
  if (message == NULL && self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));

  return message;
}

FerryWsMessage *
ferry_ws_mailbox_receive (FerryWsMailbox *self,
                          FerryWait *wait,
                          GError **error)
{
  ferry_lock (&self->lock);
  while (would_wait (self) && ferry_wait_on (wait, &self->lock, &self->receivers))
    continue;

  if (!ferry_wait_has_failed (wait))
    return pop_and_unlock (self, error);

  ferry_unlock (&self->lock);
  ferry_wait_fail (wait, error);
  return NULL;
}

gboolean
ferry_ws_mailbox_poll (FerryWsMailbox *self,
                       FerryWaiter *waiter,
                       FerryWsMessage **message,
                       GError **error)
{
  ferry_lock (&self->lock);
  if (!would_wait (self))
    {
      *message = pop_and_unlock (self, error);
      return TRUE;
    }

  if (waiter != NULL && !ferry_link_is_linked (&waiter->link))
    ferry_list_append (&self->receivers, &waiter->link);
  ferry_unlock (&self->lock);
  return FALSE;
}

void
ferry_ws_mailbox_end_polling (FerryWsMailbox *self,
                              FerryWaiter *waiter)
{
  ferry_waiter_withdraw (waiter, &self->lock);
}

FerryFuture *
ferry_ws_mailbox_ready (FerryWsMailbox *self)
{
  FerryFuture *future;

  ferry_lock (&self->lock);
  future = would_wait (self) ? ferry_future_new_notified (&self->lock, &self->receivers, ferry_ws_mailbox_ref (self), (GDestroyNotify) ferry_ws_mailbox_unref)
                             : ferry_future_new_resolved (FERRY_NO_VALUE, NULL);
  ferry_unlock (&self->lock);

  return future;
}

void
ferry_ws_mailbox_close (FerryWsMailbox *self,
                        FerryWsMessage *close)
{
  ferry_lock (&self->lock);
  if (!atomic_exchange (&self->is_closing, TRUE))
    self->own_close = g_steal_pointer (&close);
  ferry_unlock (&self->lock);

  g_free (close);
  ferry_http_tunnel_resume (self->tunnel);
}

void
ferry_ws_mailbox_abandon (FerryWsMailbox *self)
{
  FerryWsMessageQueue dropped = { NULL };

  ferry_lock (&self->lock);
  self->is_abandoned = TRUE;
  self->loop_needs_room = FALSE;
  ferry_ws_message_queue_splice (&dropped, &self->incoming);
  ferry_unlock (&self->lock);

  ferry_ws_message_queue_clear (&dropped);
  ferry_ws_mailbox_close (self, ferry_ws_message_new_close (FERRY_WEB_SOCKET_CLOSE_CODE_GOING_AWAY, NULL));
}

guint
ferry_ws_mailbox_get_close_code (FerryWsMailbox *self,
                                 const char **reason)
{
  gboolean has_ended;

  ferry_lock (&self->lock);
  has_ended = self->has_ended;
  ferry_unlock (&self->lock);

  *reason = NULL;
  if (!has_ended)
    return 0;

  *reason = self->peer_close != NULL && self->peer_close->size > 2 ? (const char *) self->peer_close->data + 2 : "";
  return self->peer_close != NULL ? ferry_ws_message_get_close_code (self->peer_close) : FERRY_WEB_SOCKET_CLOSE_CODE_ABNORMAL;
}

gsize
ferry_ws_mailbox_put_incoming (FerryWsMailbox *self,
                               FerryWsMessageQueue *messages)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  gsize room;

  ferry_lock (&self->lock);
  if (messages->head != NULL)
    ferry_wakeups_add_all (&wakeups, &self->receivers);
  if (!self->is_abandoned)
    ferry_ws_message_queue_splice (&self->incoming, messages);
  self->loop_needs_room |= self->incoming.weight >= INCOMING_CAPACITY;
  room = self->loop_needs_room ? 0 : INCOMING_CAPACITY - self->incoming.weight;
  ferry_unlock (&self->lock);

  ferry_wakeups_flush (&wakeups);
  ferry_ws_message_queue_clear (messages);
  return room;
}

/* With the lock held. Unlinks the sends for which there is room, or after the end all of them. */
static Send *
settle_sends (FerryWsMailbox *self)
{
  Send *first = NULL, **end = &first;
  FerryLink *link;

  while ((self->has_ended || self->outgoing.weight < OUTGOING_CAPACITY) && (link = ferry_list_first (&self->sends)) != NULL)
    {
      Send *send = FERRY_CONTAINER_OF (link, Send, link);

      ferry_link_try_remove (link);
      if (!self->has_ended)
        ferry_ws_message_queue_push (&self->outgoing, g_steal_pointer (&send->message));
      *end = send;
      end = &send->next_settled;
    }

  return first;
}

static void
finish_sends (FerryWsMailbox *self,
              Send *send)
{
  for (Send *next; send != NULL; send = next)
    {
      next = send->next_settled;
      ferry_future_finish (send->future, FERRY_NO_VALUE, send->message != NULL ? new_send_error (self) : NULL);
    }
}

FerryWsMessage *
ferry_ws_mailbox_take_outgoing (FerryWsMailbox *self,
                                FerryWsMessageQueue *messages)
{
  FerryWsMessage *close;
  Send *settled;

  ferry_lock (&self->lock);
  self->loop_needs_messages = self->outgoing.head == NULL;
  ferry_ws_message_queue_splice (messages, &self->outgoing);
  settled = settle_sends (self);
  close = settled == NULL ? g_steal_pointer (&self->own_close) : NULL;
  ferry_unlock (&self->lock);

  finish_sends (self, settled);
  return close;
}

gboolean
ferry_ws_mailbox_is_closing (FerryWsMailbox *self)
{
  return self->is_closing;
}

gboolean
ferry_ws_mailbox_is_abandoned (FerryWsMailbox *self)
{
  return self->is_abandoned;
}

void
ferry_ws_mailbox_end (FerryWsMailbox *self,
                      FerryWsMessage *close,
                      GError *error)
{
  FerryWsMessageQueue dropped = { NULL };
  Send *settled;

  ferry_lock (&self->lock);
  if (!self->has_ended)
    {
      if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        ferry_ws_message_queue_splice (&dropped, &self->incoming);
      self->peer_close = g_steal_pointer (&close);
      self->error = g_steal_pointer (&error);
      self->has_ended = TRUE;
      self->is_closing = TRUE;
    }
  settled = settle_sends (self);
  ferry_notify_all_and_unlock (&self->receivers, &self->lock);

  finish_sends (self, settled);
  ferry_ws_message_queue_clear (&dropped);
  g_clear_error (&error);
  g_free (close);
}
