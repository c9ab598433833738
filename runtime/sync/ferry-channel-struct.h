/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/sync/ferry-channel-private.h"

typedef struct _FerryChannel FerryChannel;

typedef enum
{
  FERRY_CHANNEL_QUEUE,     /* each item goes to the one receiver */
  FERRY_CHANNEL_BROADCAST, /* each receiver copies each item that is still kept */
  FERRY_CHANNEL_WATCH,     /* a broadcast of capacity 1 on which missing items is no error */
} FerryChannelKind;

/* All senders of a channel are this one struct. */
struct _FerrySender
{
  atomic_uint refs;
};

/* So are all its slots. Each holds a reference to the sender. */
struct _FerrySlot
{
  char unused;
};

struct _FerryReceiver
{
  FerryChannel *channel;
  atomic_uint refs;

  /* Under the channel's lock; the positions are for broadcast and watch channels */
  gboolean closed;
  guint64 position;
  guint64 end_position;     /* once closed */
  _Atomic guint64 n_missed; /* may be read without the lock */
};

/* A task or thread that waits for room, with an item or for a slot. */
typedef struct
{
  FerryWait wait;
  gpointer item;
  gboolean wants_slot;
  gboolean served;
} FerrySendWait;

/* Items are numbered as they are sent, and those from @head up to @tail are in @ring. Everything
 * from @lock on is under it. Items are copied and freed with it released.
 *
 * Whoever makes room hands it to the first of @send_waiters there and then, so that
 * list is empty unless the channel is full, and nobody can jump it. */
struct _FerryChannel
{
  atomic_uint refs; /* the senders together, each receiver, and each readiness future */
  FerryChannelKind kind;
  gsize capacity;
  GBoxedCopyFunc item_copy;
  GDestroyNotify item_free;
  FerryItemCheck *check; /* (owned) (nullable) */
  FerrySender sender;
  FerrySlot slot;

  FerryLock lock;
  gboolean senders_gone;
  gpointer *ring;  /* of items, or for a broadcast or watch, of cells that receivers share */
  gsize ring_size; /* 0 or a power of two */
  guint64 head;
  guint64 tail;
  FerryList recv_waiters;
  gsize n_reserved;
  guint n_open_receivers;
  FerryReceiver *receiver; /* (unowned) of a queue, until it has been released */
  FerryList send_waiters;
  FerryList closed_waiters;
};

typedef struct
{
  atomic_uint refs;
  gpointer item;
} FerryCell;

FerryChannel *ferry_channel_ref (FerryChannel *self);
void ferry_channel_unref (FerryChannel *self);
void ferry_channel_free_item (FerryChannel *self, gpointer item);
void ferry_channel_unref_cell (FerryChannel *self, FerryCell *cell);

/* The rest is called with the lock held. */
FerryReceiver *ferry_channel_add_receiver (FerryChannel *self);
void ferry_channel_grow (FerryChannel *self);

/* Adds an item to a broadcast or watch, and returns the cell that it displaced or NULL. */
FerryCell *ferry_channel_publish (FerryChannel *self, gpointer item);
void ferry_channel_serve_senders (FerryChannel *self, FerryWakeups *wakeups);

static inline gpointer *
ferry_channel_at (FerryChannel *self,
                  guint64 position)
{
  return &self->ring[position & (self->ring_size - 1)];
}

static inline void
ferry_channel_push (FerryChannel *self,
                    gpointer item)
{
  if (G_UNLIKELY (self->tail - self->head == self->ring_size))
    ferry_channel_grow (self);

  *ferry_channel_at (self, self->tail++) = item;
}

static inline gboolean
ferry_channel_has_room (FerryChannel *self)
{
  return self->tail - self->head + self->n_reserved < self->capacity || self->kind != FERRY_CHANNEL_QUEUE;
}
