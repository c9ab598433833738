/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/sync/ferry-channel.h"
#include "runtime/core/ferry-core-private.h"

/* A send or receive within a wait that has begun, so with its timeout and cancellable.
 * A NULL @wait gives the try form. */
gboolean ferry_sender_send_waiting (FerrySender *self, gpointer item, FerryWait *wait, GError **error);
gboolean ferry_receiver_recv_waiting (FerryReceiver *self, gpointer *item, FerryWait *wait, GError **error);

/* Likewise a reservation, which has no try form. */
FerrySlot *ferry_sender_reserve_waiting (FerrySender *self, FerryWait *wait, GError **error);

/* Takes from 1 to @max items; a channel that limits what it holds gives one at a time. With none to
 * take it returns 0 and either sets @ended or links @waiter. A lag is skipped. */
gsize ferry_receiver_poll (FerryReceiver *self,
                           gpointer *items,
                           gsize max,
                           FerryWaiter *waiter,
                           gboolean *ended);

/* Unlinks @waiter, and frees the items that were taken in vain. */
void ferry_receiver_end_polling (FerryReceiver *self, FerryWaiter *waiter, gpointer *unused, gsize n_unused);

/* For a queue. Nobody may lift its bound while another reads it. */
gsize ferry_sender_get_capacity (FerrySender *self);
void ferry_sender_lift_bound (FerrySender *self);

/* Closes the receiver of a queue, unless that has been released, however many senders are left. */
void ferry_sender_close_receiver (FerrySender *self);

/* Looks at each item before it is sent, on the sender's thread and with no lock held. A refusal fails the send. */
typedef struct _FerryItemCheck FerryItemCheck;

struct _FerryItemCheck
{
  gboolean (*accept) (FerryItemCheck *self, FerrySender *sender, gpointer item, GError **error);
  void (*free) (FerryItemCheck *self);
};

/* The channel takes @check. Set it once, before the sender is used. */
void ferry_sender_set_check (FerrySender *self, FerryItemCheck *check);
FerryItemCheck *ferry_sender_get_check (FerrySender *self);
