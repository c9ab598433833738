/* SPDX-License-Identifier: MIT */

#include "runtime/sync/ferry-channel-struct.h"
#include "runtime/sync/ferry-notified-private.h"

/**
 * FerrySender: (skip)
 *
 * The sending end of a channel, usable from any thread. When its last reference
 * goes, receivers get what is buffered and then the end.
 *
 * A send either takes the item and succeeds, or fails and leaves the item with
 * the caller. With no receiver open, it fails with `G_IO_ERROR_CLOSED`.
 *
 * Since: 0.1
 */

/**
 * FerrySlot: (skip)
 *
 * Room for one item in a channel, from [method@Ferry.Sender.reserve].
 *
 * Since: 0.1
 */

G_DEFINE_BOXED_TYPE (FerrySender, ferry_sender, ferry_sender_ref, ferry_sender_unref)

static const FerryWaitSite send_site = { FERRY_WAIT_SUSPEND, "ferry_sender_send()", NULL, "ferry_sender_try_send()" };

static FerryChannel *
get_channel (FerrySender *self)
{
  return FERRY_CONTAINER_OF (self, FerryChannel, sender);
}

/**
 * ferry_sender_ref:
 * @self: a sender
 *
 * Adds a reference, which keeps the channel from ending.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerrySender *
ferry_sender_ref (FerrySender *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

/**
 * ferry_sender_unref:
 * @self: (transfer full): a sender
 *
 * Drops a reference. The last one ends the channel.
 *
 * Any thread may call it.
 *
 * Since: 0.1
 */
void
ferry_sender_unref (FerrySender *self)
{
  FerryChannel *channel;

  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->refs) || ferry_process_is_forked ())
    return;

  channel = get_channel (self);
  ferry_lock (&channel->lock);
  channel->senders_gone = TRUE;
  ferry_notify_all_and_unlock (&channel->recv_waiters, &channel->lock);
  ferry_channel_unref (channel);
}

static inline void
put_and_unlock (FerryChannel *channel,
                gpointer item)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  FerryCell *displaced = NULL;

  if (channel->kind == FERRY_CHANNEL_QUEUE)
    ferry_channel_push (channel, item);
  else
    displaced = ferry_channel_publish (channel, item);

  ferry_wakeups_add_all (&wakeups, &channel->recv_waiters);
  ferry_unlock (&channel->lock);

  if (displaced != NULL)
    ferry_channel_unref_cell (channel, displaced);
  ferry_wakeups_flush (&wakeups);
}

static gboolean
fail_closed (GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CLOSED, "The channel's receiver has closed");
  return FALSE;
}

/* For a channel that has no room or no receiver. */
static void
release_room_and_unlock (FerryChannel *channel)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  channel->n_reserved--;
  ferry_channel_serve_senders (channel, &wakeups);

  /* A receiver that has closed was waiting only for the slots. */
  if (channel->n_open_receivers == 0 && channel->n_reserved == 0)
    ferry_wakeups_add_all (&wakeups, &channel->recv_waiters);

  ferry_unlock (&channel->lock);
  ferry_wakeups_flush (&wakeups);
}

/* For a channel that has no room or no receiver. It keeps the lock only if it returns TRUE. */
static gboolean
wait_for_room (FerryChannel *channel,
               FerrySendWait *request,
               GError **error)
{
  if (channel->n_open_receivers > 0)
    ferry_wait_on (&request->wait, &channel->lock, &channel->send_waiters);

  /* An item that has been put in cannot be taken back, but room can. */
  if (request->served && !(request->wants_slot && ferry_wait_has_failed (&request->wait)))
    return TRUE;

  if (request->served)
    release_room_and_unlock (channel);
  else
    ferry_unlock (&channel->lock);

  return ferry_wait_has_failed (&request->wait) ? ferry_wait_fail (&request->wait, error) : fail_closed (error);
}

/* A local task is given only the room, and sends once it has resumed: its owner may go in between. */
static G_GNUC_NO_INLINE gboolean
wait_to_send_and_unlock (FerryChannel *channel,
                         gpointer item,
                         FerryWait *wait,
                         GError **error)
{
  FerrySendWait request = { .wait = *wait, .item = item, .wants_slot = ferry_wait_is_at_home (wait) };

  if (!wait_for_room (channel, &request, error))
    return FALSE;

  if (!request.wants_slot)
    {
      ferry_unlock (&channel->lock);
      return TRUE;
    }

  if (channel->n_open_receivers == 0)
    {
      release_room_and_unlock (channel);
      return fail_closed (error);
    }

  channel->n_reserved--;
  put_and_unlock (channel, item);

  return TRUE;
}

gsize
ferry_sender_get_capacity (FerrySender *self)
{
  return get_channel (self)->capacity;
}

void
ferry_sender_lift_bound (FerrySender *self)
{
  FerryChannel *channel = get_channel (self);
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  ferry_lock (&channel->lock);
  channel->capacity = FERRY_CHANNEL_UNBOUNDED;
  ferry_channel_serve_senders (channel, &wakeups);
  ferry_unlock (&channel->lock);
  ferry_wakeups_flush (&wakeups);
}

void
ferry_sender_set_check (FerrySender *self,
                        FerryItemCheck *check)
{
  get_channel (self)->check = check;
}

FerryItemCheck *
ferry_sender_get_check (FerrySender *self)
{
  return get_channel (self)->check;
}

static inline gboolean
accepts (FerryChannel *channel,
         gpointer item,
         GError **error)
{
  return G_LIKELY (channel->check == NULL) || channel->check->accept (channel->check, &channel->sender, item, error);
}

gboolean
ferry_sender_send_waiting (FerrySender *self,
                           gpointer item,
                           FerryWait *wait,
                           GError **error)
{
  FerryChannel *channel = get_channel (self);
  gboolean open;

  if (!accepts (channel, item, error))
    return FALSE;

  ferry_lock (&channel->lock);
  open = channel->n_open_receivers > 0;

  if (G_LIKELY (open && ferry_channel_has_room (channel)))
    {
      put_and_unlock (channel, item);
      return TRUE;
    }

  if (wait != NULL)
    return wait_to_send_and_unlock (channel, item, wait, error);

  ferry_unlock (&channel->lock);
  if (!open)
    return fail_closed (error);

  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "The channel is full");
  return FALSE;
}

/**
 * ferry_sender_send: (skip)
 * @self: a sender
 * @item: (transfer full) (nullable): the item; if the send fails, it stays the caller's
 * @error: return location for an error
 *
 * Sends @item, waiting for room as [func@Ferry.await] waits. Senders get room in
 * the order in which they asked. A send that is cancelled sends nothing.
 *
 * That suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback.
 *
 * Returns: whether @item was sent
 * Since: 0.1
 */
gboolean
ferry_sender_send (FerrySender *self,
                   gpointer item,
                   GError **error)
{
  FerryWait wait;

  g_return_val_if_fail (self != NULL, FALSE);

  return ferry_wait_begin (&wait, &send_site, error) && ferry_sender_send_waiting (self, item, &wait, error);
}

/**
 * ferry_sender_send_timeout: (skip)
 * @self: a sender
 * @item: (transfer full) (nullable): the item; if the send fails, it stays the caller's
 * @timeout_ms: how long to wait for room
 * @error: return location for an error
 *
 * As [method@Ferry.Sender.send], but gives up with `G_IO_ERROR_TIMED_OUT`.
 *
 * It suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback. A send that is cancelled or times out sends nothing.
 *
 * Returns: whether @item was sent
 * Since: 0.1
 */
gboolean
ferry_sender_send_timeout (FerrySender *self,
                           gpointer item,
                           gint64 timeout_ms,
                           GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_sender_send_timeout()", NULL, "ferry_sender_try_send()" };
  FerryWait wait;

  g_return_val_if_fail (self != NULL, FALSE);

  if (!ferry_wait_begin (&wait, &site, error))
    return FALSE;

  ferry_wait_set_timeout (&wait, timeout_ms);
  return ferry_sender_send_waiting (self, item, &wait, error);
}

/**
 * ferry_sender_blocking_send: (skip)
 * @self: a sender
 * @item: (transfer full) (nullable): the item; if the send fails, it stays the caller's
 * @error: return location for an error
 *
 * As [method@Ferry.Sender.send], for a job or a plain thread. A task or a
 * main-loop callback is refused, even if there is room.
 *
 * A send that is cancelled sends nothing.
 *
 * Returns: whether @item was sent
 * Since: 0.1
 */
gboolean
ferry_sender_blocking_send (FerrySender *self,
                            gpointer item,
                            GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_BLOCK, "ferry_sender_blocking_send()", "ferry_sender_send()", "ferry_sender_try_send()" };
  FerryWait wait;

  g_return_val_if_fail (self != NULL, FALSE);

  return ferry_wait_begin (&wait, &site, error) && ferry_sender_send_waiting (self, item, &wait, error);
}

/**
 * ferry_sender_try_send: (skip)
 * @self: a sender
 * @item: (transfer full) (nullable): the item; if the send fails, it stays the caller's
 * @error: return location for an error
 *
 * Sends @item if there is room, and otherwise fails with `G_IO_ERROR_WOULD_BLOCK`.
 * It never waits, so it is allowed anywhere and ignores cancellation.
 *
 * Any thread may call it.
 *
 * Returns: whether @item was sent
 * Since: 0.1
 */
gboolean
ferry_sender_try_send (FerrySender *self,
                       gpointer item,
                       GError **error)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return ferry_process_check (error) && ferry_sender_send_waiting (self, item, NULL, error);
}

FerrySlot *
ferry_sender_reserve_waiting (FerrySender *self,
                              FerryWait *wait,
                              GError **error)
{
  FerrySendWait request = { .wait = *wait, .wants_slot = TRUE };
  FerryChannel *channel = get_channel (self);

  ferry_lock (&channel->lock);

  if (channel->n_open_receivers > 0 && ferry_channel_has_room (channel))
    channel->n_reserved++;
  else if (!wait_for_room (channel, &request, error))
    return NULL;
  ferry_unlock (&channel->lock);

  ferry_sender_ref (self);
  return &channel->slot;
}

/**
 * ferry_sender_reserve: (skip)
 * @self: a sender
 * @error: return location for an error
 *
 * Waits for room as [method@Ferry.Sender.send] does, and keeps it for one item.
 * A wait that is cancelled keeps nothing.
 *
 * It suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback.
 *
 * Returns: (transfer full): the slot, to send through or release; or `NULL` with @error set
 * Since: 0.1
 */
FerrySlot *
ferry_sender_reserve (FerrySender *self,
                      GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_sender_reserve()", NULL, "ferry_sender_try_send()" };
  FerryWait wait;

  g_return_val_if_fail (self != NULL, NULL);

  return ferry_wait_begin (&wait, &site, error) ? ferry_sender_reserve_waiting (self, &wait, error) : NULL;
}

/**
 * ferry_slot_send: (skip)
 * @self: (transfer full): a slot
 * @item: (transfer full) (nullable): the item
 *
 * Sends @item, from any thread. It neither waits nor fails: if the receiver has
 * been released, the item is freed.
 *
 * It consumes @self.
 *
 * Since: 0.1
 */
void
ferry_slot_send (FerrySlot *self,
                 gpointer item)
{
  FerryChannel *channel;

  g_return_if_fail (self != NULL);

  channel = FERRY_CONTAINER_OF (self, FerryChannel, slot);
  if (!accepts (channel, item, NULL))
    {
      ferry_channel_free_item (channel, item);
      ferry_slot_release (self);
      return;
    }

  ferry_lock (&channel->lock);
  channel->n_reserved--;

  if (channel->kind == FERRY_CHANNEL_QUEUE && channel->receiver == NULL)
    {
      ferry_unlock (&channel->lock);
      ferry_channel_free_item (channel, item);
    }
  else
    {
      put_and_unlock (channel, item);
    }

  ferry_sender_unref (&channel->sender);
}

/**
 * ferry_slot_release: (skip)
 * @self: (transfer full): a slot
 *
 * Gives the room back unused, from any thread.
 *
 * It consumes @self.
 *
 * Since: 0.1
 */
void
ferry_slot_release (FerrySlot *self)
{
  FerryChannel *channel;

  g_return_if_fail (self != NULL);

  channel = FERRY_CONTAINER_OF (self, FerryChannel, slot);
  ferry_lock (&channel->lock);
  release_room_and_unlock (channel);
  ferry_sender_unref (&channel->sender);
}

/**
 * ferry_sender_closed:
 * @self: a sender
 *
 * Gets a future that is done when no receiver is open, so that a producer can
 * stop early. Cancelling or releasing it affects nothing else.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.1
 */
FerryFuture *
ferry_sender_closed (FerrySender *self)
{
  FerryChannel *channel;
  FerryFuture *future;

  g_return_val_if_fail (self != NULL, NULL);

  channel = get_channel (self);
  ferry_lock (&channel->lock);
  future = channel->n_open_receivers == 0
               ? ferry_future_new_resolved (FERRY_NO_VALUE, NULL)
               : ferry_future_new_notified (&channel->lock, &channel->closed_waiters,
                                            ferry_channel_ref (channel), (GDestroyNotify) ferry_channel_unref);
  ferry_unlock (&channel->lock);

  return future;
}

/**
 * ferry_sender_subscribe:
 * @self: the sender of a broadcast or watch channel
 *
 * Makes a receiver that gets what is sent from now on.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): the receiver
 * Since: 0.1
 */
FerryReceiver *
ferry_sender_subscribe (FerrySender *self)
{
  FerryReceiver *receiver;
  FerryChannel *channel;

  g_return_val_if_fail (self != NULL, NULL);
  channel = get_channel (self);
  g_return_val_if_fail (channel->kind != FERRY_CHANNEL_QUEUE, NULL);

  ferry_lock (&channel->lock);
  receiver = ferry_channel_add_receiver (channel);
  ferry_unlock (&channel->lock);

  return receiver;
}
