/* SPDX-License-Identifier: MIT */

#include "runtime/sync/ferry-channel-struct.h"
#include "runtime/sync/ferry-notified-private.h"

/**
 * FerryReceiver: (skip)
 *
 * The receiving end of a channel, usable from any thread.
 *
 * A receive either takes an item and succeeds, or fails and takes nothing. At
 * the end of the channel it returns `FALSE` and sets no error.
 *
 * Since: 0.1
 */

G_DEFINE_BOXED_TYPE (FerryReceiver, ferry_receiver, ferry_receiver_ref, ferry_receiver_unref)

/* A drained queue gives back a ring that a burst has grown past this. */
#define MAX_IDLE_RING_SIZE 65536

/* These helpers are called with the channel's lock held. */

static inline gboolean
has_item (FerryReceiver *self)
{
  FerryChannel *channel = self->channel;

  if (channel->kind == FERRY_CHANNEL_QUEUE)
    return channel->head < channel->tail;

  return self->position < (self->closed ? self->end_position : channel->tail);
}

FERRY_HOT gboolean
would_wait (FerryReceiver *self)
{
  FerryChannel *channel = self->channel;

  return !has_item (self) && !channel->senders_gone &&
         !(self->closed && (channel->n_reserved == 0 || channel->kind != FERRY_CHANNEL_QUEUE));
}

static inline gsize
take_queued_and_unlock (FerryChannel *channel,
                        gpointer *items,
                        gsize max)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  gsize count = MIN (channel->tail - channel->head, max);

  for (gsize i = 0; i < count; i++)
    items[i] = *ferry_channel_at (channel, channel->head++);

  if (!ferry_list_is_empty (&channel->send_waiters))
    ferry_channel_serve_senders (channel, &wakeups);

  if (G_UNLIKELY (channel->ring_size > MAX_IDLE_RING_SIZE) && channel->head == channel->tail)
    {
      g_clear_pointer (&channel->ring, g_free);
      channel->ring_size = 0;
    }

  ferry_unlock (&channel->lock);
  ferry_wakeups_flush (&wakeups);

  return count;
}

/* Moves past items that are no longer kept, and returns how many. */
static guint64
catch_up (FerryReceiver *self)
{
  FerryChannel *channel = self->channel;
  guint64 oldest = self->closed ? MIN (channel->head, self->end_position) : channel->head;
  guint64 n_missed = oldest > self->position ? oldest - self->position : 0;

  self->position += n_missed;
  return n_missed;
}

static gpointer
copy_and_unlock (FerryChannel *channel,
                 guint64 position)
{
  FerryCell *cell = *ferry_channel_at (channel, position);
  gpointer item = cell->item;

  ferry_refs_acquire (&cell->refs);
  ferry_unlock (&channel->lock);

  if (item != NULL && channel->item_copy != NULL)
    item = channel->item_copy (item);
  ferry_channel_unref_cell (channel, cell);

  return item;
}

static G_GNUC_NO_INLINE gboolean
take_shared_and_unlock (FerryReceiver *self,
                        gpointer *item,
                        GError **error)
{
  FerryChannel *channel = self->channel;
  guint64 n_missed = catch_up (self);

  if (n_missed > 0 && channel->kind == FERRY_CHANNEL_BROADCAST)
    {
      self->n_missed = n_missed;
      g_set_error (error, FERRY_ERROR, FERRY_ERROR_LAGGED,
                   "The receiver fell behind and missed %" G_GUINT64_FORMAT " of the items", n_missed);
    }
  else if (has_item (self))
    {
      *item = copy_and_unlock (channel, self->position++);
      return TRUE;
    }

  ferry_unlock (&channel->lock);
  return FALSE;
}

gboolean
ferry_receiver_recv_waiting (FerryReceiver *self,
                             gpointer *item,
                             FerryWait *wait,
                             GError **error)
{
  FerryChannel *channel = self->channel;

  ferry_lock (&channel->lock);

  while (would_wait (self))
    if (wait == NULL || !ferry_wait_on (wait, &channel->lock, &channel->recv_waiters))
      {
        ferry_unlock (&channel->lock);
        if (wait != NULL)
          return ferry_wait_fail (wait, error);

        g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "The channel is empty");
        return FALSE;
      }

  if (channel->kind == FERRY_CHANNEL_QUEUE)
    return take_queued_and_unlock (channel, item, 1) > 0;

  return take_shared_and_unlock (self, item, error);
}

gsize
ferry_receiver_poll (FerryReceiver *self,
                     gpointer *items,
                     gsize max,
                     FerryWaiter *waiter,
                     gboolean *ended)
{
  FerryChannel *channel = self->channel;

  ferry_lock (&channel->lock);

  if (channel->kind != FERRY_CHANNEL_QUEUE)
    catch_up (self);

  if (!has_item (self))
    {
      *ended = !would_wait (self);
      if (!*ended && !ferry_link_is_linked (&waiter->link))
        ferry_list_append (&channel->recv_waiters, &waiter->link);

      ferry_unlock (&channel->lock);
      return 0;
    }

  if (channel->kind == FERRY_CHANNEL_QUEUE)
    return take_queued_and_unlock (channel, items, channel->capacity == FERRY_CHANNEL_UNBOUNDED ? max : 1);

  items[0] = copy_and_unlock (channel, self->position++);
  return 1;
}

void
ferry_receiver_end_polling (FerryReceiver *self,
                            FerryWaiter *waiter,
                            gpointer *unused,
                            gsize n_unused)
{
  ferry_waiter_withdraw (waiter, &self->channel->lock);
  for (gsize i = 0; i < n_unused; i++)
    ferry_channel_free_item (self->channel, unused[i]);
}

/**
 * ferry_receiver_ref:
 * @self: a receiver
 *
 * Adds a reference to the same receiver.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryReceiver *
ferry_receiver_ref (FerryReceiver *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

static void
close_and_unlock (FerryChannel *channel,
                  FerryReceiver *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  if (self != NULL && !self->closed)
    {
      self->closed = TRUE;
      self->end_position = channel->tail;

      if (--channel->n_open_receivers == 0)
        {
          ferry_wakeups_add_all (&wakeups, &channel->send_waiters);
          ferry_wakeups_add_all (&wakeups, &channel->closed_waiters);
        }

      ferry_wakeups_add_all (&wakeups, &channel->recv_waiters);
    }
  ferry_unlock (&channel->lock);

  ferry_wakeups_flush (&wakeups);
}

void
ferry_sender_close_receiver (FerrySender *self)
{
  FerryChannel *channel = FERRY_CONTAINER_OF (self, FerryChannel, sender);

  ferry_lock (&channel->lock);
  close_and_unlock (channel, channel->receiver);
}

static void
discard_queued (FerryChannel *channel)
{
  gpointer item;

  ferry_lock (&channel->lock);
  channel->receiver = NULL;

  while (take_queued_and_unlock (channel, &item, 1) > 0)
    {
      ferry_channel_free_item (channel, item);
      ferry_lock (&channel->lock);
    }
}

/**
 * ferry_receiver_unref:
 * @self: (transfer full): a receiver
 *
 * Drops a reference. The last one closes the receiver and frees the items that
 * are queued for it.
 *
 * Any thread may call it.
 *
 * Since: 0.1
 */
void
ferry_receiver_unref (FerryReceiver *self)
{
  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->refs) || ferry_process_is_forked ())
    return;

  ferry_receiver_close (self);
  if (self->channel->kind == FERRY_CHANNEL_QUEUE)
    discard_queued (self->channel);

  ferry_channel_unref (self->channel);
  g_free (self);
}

/**
 * ferry_receiver_close:
 * @self: a receiver
 *
 * Stops new items from coming, while those that were sent stay readable. With
 * no receiver left open, waiting and later sends fail with `G_IO_ERROR_CLOSED`.
 *
 * Any thread may call it.
 *
 * Since: 0.1
 */
void
ferry_receiver_close (FerryReceiver *self)
{
  g_return_if_fail (self != NULL);

  ferry_lock (&self->channel->lock);
  close_and_unlock (self->channel, self);
}

static inline gboolean
receive (FerryReceiver *self,
         const FerryWaitSite *site,
         gpointer *item,
         gint64 timeout_ms,
         GError **error)
{
  FerryWait wait;

  *item = NULL;
  if (!ferry_wait_begin (&wait, site, error))
    return FALSE;

  if (timeout_ms != FERRY_FOREVER)
    ferry_wait_set_timeout (&wait, timeout_ms);

  return ferry_receiver_recv_waiting (self, item, &wait, error);
}

#define IN_LOOP "ferry_deliver_each() or ferry_receiver_try_recv()"

/**
 * ferry_receiver_recv: (skip)
 * @self: a receiver
 * @item: (out) (transfer full) (nullable): return location for the item
 * @error: return location for an error
 *
 * Takes the next item, waiting for it as [func@Ferry.await] waits. A receive
 * that is cancelled takes nothing.
 *
 * That suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback.
 *
 * Returns: whether there was an item; `FALSE` with no error at the end
 * Since: 0.1
 */
gboolean
ferry_receiver_recv (FerryReceiver *self,
                     gpointer *item,
                     GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_receiver_recv()", NULL, IN_LOOP };

  g_return_val_if_fail (self != NULL && item != NULL, FALSE);

  return receive (self, &site, item, FERRY_FOREVER, error);
}

/**
 * ferry_receiver_recv_timeout: (skip)
 * @self: a receiver
 * @item: (out) (transfer full) (nullable): return location for the item
 * @timeout_ms: how long to wait
 * @error: return location for an error
 *
 * As [method@Ferry.Receiver.recv], but gives up with `G_IO_ERROR_TIMED_OUT`.
 *
 * It suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback. A receive that is cancelled or times out takes nothing.
 *
 * Returns: whether there was an item; `FALSE` with no error at the end
 * Since: 0.1
 */
gboolean
ferry_receiver_recv_timeout (FerryReceiver *self,
                             gpointer *item,
                             gint64 timeout_ms,
                             GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_receiver_recv_timeout()", NULL, IN_LOOP };

  g_return_val_if_fail (self != NULL && item != NULL, FALSE);

  return receive (self, &site, item, timeout_ms, error);
}

/**
 * ferry_receiver_blocking_recv: (skip)
 * @self: a receiver
 * @item: (out) (transfer full) (nullable): return location for the item
 * @error: return location for an error
 *
 * As [method@Ferry.Receiver.recv], for a job or a plain thread. A task or a
 * main-loop callback is refused, even if an item is there.
 *
 * A receive that is cancelled takes nothing.
 *
 * Returns: whether there was an item; `FALSE` with no error at the end
 * Since: 0.1
 */
gboolean
ferry_receiver_blocking_recv (FerryReceiver *self,
                              gpointer *item,
                              GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_BLOCK, "ferry_receiver_blocking_recv()", "ferry_receiver_recv()", IN_LOOP };

  g_return_val_if_fail (self != NULL && item != NULL, FALSE);

  return receive (self, &site, item, FERRY_FOREVER, error);
}

/**
 * ferry_receiver_try_recv: (skip)
 * @self: a receiver
 * @item: (out) (transfer full) (nullable): return location for the item
 * @error: return location for an error
 *
 * Takes the next item if it is there, and otherwise fails with
 * `G_IO_ERROR_WOULD_BLOCK`. It never waits, so it is allowed anywhere and
 * ignores cancellation.
 *
 * Any thread may call it.
 *
 * Returns: whether there was an item; `FALSE` with no error at the end
 * Since: 0.1
 */
gboolean
ferry_receiver_try_recv (FerryReceiver *self,
                         gpointer *item,
                         GError **error)
{
  g_return_val_if_fail (self != NULL && item != NULL, FALSE);

  *item = NULL;
  return ferry_process_check (error) && ferry_receiver_recv_waiting (self, item, NULL, error);
}

/**
 * ferry_receiver_ready:
 * @self: a receiver
 *
 * Gets a future that is done when there is an item or the end to receive, for
 * use in a select. It takes nothing, and cancelling or releasing it affects
 * nothing else. Follow it with [method@Ferry.Receiver.try_recv], and be ready
 * for that to find nothing if the channel has other readers or has been closed
 * at this end.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.1
 */
FerryFuture *
ferry_receiver_ready (FerryReceiver *self)
{
  FerryChannel *channel;
  FerryFuture *future;

  g_return_val_if_fail (self != NULL, NULL);

  channel = self->channel;
  ferry_lock (&channel->lock);
  future = would_wait (self) ? ferry_future_new_notified (&channel->lock, &channel->recv_waiters,
                                                          ferry_channel_ref (channel), (GDestroyNotify) ferry_channel_unref)
                             : ferry_future_new_resolved (FERRY_NO_VALUE, NULL);
  ferry_unlock (&channel->lock);

  return future;
}

/**
 * ferry_receiver_dup_latest: (skip)
 * @self: a receiver of a watch channel
 *
 * Copies the latest value without marking it as seen. That stays possible after
 * the last sender has gone.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full) (nullable): the value
 * Since: 0.1
 */
gpointer
ferry_receiver_dup_latest (FerryReceiver *self)
{
  g_return_val_if_fail (self != NULL, NULL);
  g_return_val_if_fail (self->channel->kind == FERRY_CHANNEL_WATCH, NULL);

  ferry_lock (&self->channel->lock);
  return copy_and_unlock (self->channel, self->channel->head);
}

/**
 * ferry_receiver_get_missed:
 * @self: a receiver
 *
 * Tells how many items were missed when a receive last failed with
 * `FERRY_ERROR_LAGGED`.
 *
 * Any thread may call it.
 *
 * Returns: the number of items, or 0 if that has not happened
 * Since: 0.1
 */
guint64
ferry_receiver_get_missed (FerryReceiver *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return atomic_load (&self->n_missed);
}
