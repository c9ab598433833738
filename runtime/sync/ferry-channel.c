/* SPDX-License-Identifier: MIT */

#include "runtime/sync/ferry-channel-struct.h"

#define MIN_RING_SIZE 4
#define MAX_BROADCAST_CAPACITY (G_MAXSIZE / 2 + 1)

FerryChannel *
ferry_channel_ref (FerryChannel *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_channel_unref (FerryChannel *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  /* A queue has been emptied by its receiver. */
  for (guint64 position = self->head; position < self->tail; position++)
    ferry_channel_unref_cell (self, *ferry_channel_at (self, position));

  if (self->check != NULL)
    self->check->free (self->check);
  g_free (self->ring);
  g_free (self);
}

void
ferry_channel_free_item (FerryChannel *self,
                         gpointer item)
{
  if (item != NULL && self->item_free != NULL)
    self->item_free (item);
}

void
ferry_channel_unref_cell (FerryChannel *self,
                          FerryCell *cell)
{
  if (cell != NULL && ferry_refs_release (&cell->refs))
    {
      ferry_channel_free_item (self, cell->item);
      g_free (cell);
    }
}

void
ferry_channel_grow (FerryChannel *self)
{
  gsize size = MAX (2 * self->ring_size, MIN_RING_SIZE);
  gpointer *ring = g_new (gpointer, size);

  for (guint64 position = self->head; position < self->tail; position++)
    ring[position & (size - 1)] = *ferry_channel_at (self, position);

  g_free (self->ring);
  self->ring = ring;
  self->ring_size = size;
}

FerryCell *
ferry_channel_publish (FerryChannel *self,
                       gpointer item)
{
  FerryCell *cell = g_new (FerryCell, 1);
  FerryCell *displaced = NULL;

  atomic_init (&cell->refs, 1);
  cell->item = item;

  if (self->tail - self->head == self->capacity)
    displaced = *ferry_channel_at (self, self->head++);
  ferry_channel_push (self, cell);

  return displaced;
}

void
ferry_channel_serve_senders (FerryChannel *self,
                             FerryWakeups *wakeups)
{
  while (!ferry_list_is_empty (&self->send_waiters) && ferry_channel_has_room (self))
    {
      FerrySendWait *first = FERRY_CONTAINER_OF (ferry_list_first (&self->send_waiters), FerrySendWait, wait.waiter.link);

      first->served = !ferry_wait_is_cancelled (&first->wait);
      if (first->served && first->wants_slot)
        {
          self->n_reserved++;
        }
      else if (first->served)
        {
          ferry_channel_push (self, first->item);
          ferry_wakeups_add_all (wakeups, &self->recv_waiters);
        }

      ferry_wakeups_add (wakeups, &first->wait.waiter);
    }
}

FerryReceiver *
ferry_channel_add_receiver (FerryChannel *self)
{
  FerryReceiver *receiver = g_new0 (FerryReceiver, 1);

  atomic_init (&receiver->refs, 1);
  receiver->channel = ferry_channel_ref (self);
  receiver->position = self->tail;
  self->n_open_receivers++;

  if (self->kind == FERRY_CHANNEL_QUEUE)
    self->receiver = receiver;

  return receiver;
}

static FerryChannel *
channel_new (FerryChannelKind kind,
             gsize capacity,
             GBoxedCopyFunc item_copy,
             GDestroyNotify item_free,
             FerrySender **sender)
{
  FerryChannel *self = g_new0 (FerryChannel, 1);

  ferry_pin (item_copy);
  ferry_pin (item_free);

  self->kind = kind;
  self->capacity = capacity;
  self->item_copy = item_copy;
  self->item_free = item_free;
  atomic_init (&self->refs, 1);
  atomic_init (&self->sender.refs, 1);
  ferry_list_init (&self->recv_waiters);
  ferry_list_init (&self->send_waiters);
  ferry_list_init (&self->closed_waiters);

  *sender = &self->sender;
  return self;
}

/**
 * ferry_channel_new: (skip)
 * @capacity: how many items it holds: at least 1, or `FERRY_CHANNEL_UNBOUNDED`
 * @item_free: (nullable): frees an item that is never received
 * @sender: (out) (transfer full): return location for the sender
 * @receiver: (out) (transfer full): return location for the receiver
 *
 * Makes a queue with any number of senders and one receiver. Items arrive once
 * each, in the order sent. A channel belongs to no runtime, and both ends may be
 * used from any thread.
 *
 * Since: 0.1
 */
void
ferry_channel_new (gsize capacity,
                   GDestroyNotify item_free,
                   FerrySender **sender,
                   FerryReceiver **receiver)
{
  g_return_if_fail (sender != NULL && receiver != NULL);
  *sender = NULL;
  *receiver = NULL;
  g_return_if_fail (capacity > 0);

  *receiver = ferry_channel_add_receiver (channel_new (FERRY_CHANNEL_QUEUE, capacity, NULL, item_free, sender));
}

/**
 * ferry_channel_new_broadcast: (skip)
 * @capacity: how many of the newest items it keeps; rounded up to a power of two
 * @item_copy: (nullable): copies an item for a receiver; `NULL` only if @item_free is
 * @item_free: (nullable): frees an item
 * @sender: (out) (transfer full): return location for the sender
 * @receiver: (out) (transfer full): return location for the first receiver
 *
 * Makes a channel on which every receiver gets every item, and sending never
 * waits. A receiver that falls behind fails once with `FERRY_ERROR_LAGGED`, and
 * goes on with the oldest item kept. More receivers come from
 * [method@Ferry.Sender.subscribe]. Both ends may be used from any thread.
 *
 * Since: 0.1
 */
void
ferry_channel_new_broadcast (gsize capacity,
                             GBoxedCopyFunc item_copy,
                             GDestroyNotify item_free,
                             FerrySender **sender,
                             FerryReceiver **receiver)
{
  gsize rounded = 1;

  g_return_if_fail (sender != NULL && receiver != NULL);
  *sender = NULL;
  *receiver = NULL;
  g_return_if_fail (capacity > 0 && capacity <= MAX_BROADCAST_CAPACITY);
  g_return_if_fail (item_copy != NULL || item_free == NULL);

  while (rounded < capacity)
    rounded *= 2;

  *receiver = ferry_channel_add_receiver (channel_new (FERRY_CHANNEL_BROADCAST, rounded, item_copy, item_free, sender));
}

/**
 * ferry_channel_new_watch: (skip)
 * @initial: (transfer full) (nullable): the first value, which counts as seen
 * @item_copy: (nullable): copies a value for a receiver; `NULL` only if @item_free is
 * @item_free: (nullable): frees a value
 * @sender: (out) (transfer full): return location for the sender
 * @receiver: (out) (transfer full): return location for the first receiver
 *
 * Makes a channel that keeps only its latest value. Sending never waits, and a
 * receive waits for a value that this receiver has not seen. More receivers come
 * from [method@Ferry.Sender.subscribe]. Both ends may be used from any thread.
 *
 * Since: 0.1
 */
void
ferry_channel_new_watch (gpointer initial,
                         GBoxedCopyFunc item_copy,
                         GDestroyNotify item_free,
                         FerrySender **sender,
                         FerryReceiver **receiver)
{
  FerryChannel *self;

  g_return_if_fail (sender != NULL && receiver != NULL);
  *sender = NULL;
  *receiver = NULL;
  g_return_if_fail (item_copy != NULL || item_free == NULL);

  self = channel_new (FERRY_CHANNEL_WATCH, 1, item_copy, item_free, sender);
  ferry_channel_publish (self, initial);
  *receiver = ferry_channel_add_receiver (self);
}
