/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_SENDER (ferry_sender_get_type ())
#define FERRY_TYPE_RECEIVER (ferry_receiver_get_type ())

/**
 * FERRY_CHANNEL_UNBOUNDED: (skip)
 *
 * The capacity of a channel whose senders never wait, equal to `G_MAXSIZE`.
 *
 * Since: 0.1
 */
#define FERRY_CHANNEL_UNBOUNDED ((gsize) -1)

typedef struct _FerrySlot FerrySlot;

FERRY_AVAILABLE_IN_ALL
void           ferry_channel_new            (gsize            capacity,
                                             GDestroyNotify   item_free,
                                             FerrySender    **sender,
                                             FerryReceiver  **receiver);
FERRY_AVAILABLE_IN_ALL
void           ferry_channel_new_broadcast  (gsize            capacity,
                                             GBoxedCopyFunc   item_copy,
                                             GDestroyNotify   item_free,
                                             FerrySender    **sender,
                                             FerryReceiver  **receiver);
FERRY_AVAILABLE_IN_ALL
void           ferry_channel_new_watch      (gpointer         initial,
                                             GBoxedCopyFunc   item_copy,
                                             GDestroyNotify   item_free,
                                             FerrySender    **sender,
                                             FerryReceiver  **receiver);

FERRY_AVAILABLE_IN_ALL
GType          ferry_sender_get_type        (void);
FERRY_AVAILABLE_IN_ALL
FerrySender   *ferry_sender_ref             (FerrySender *self);
FERRY_AVAILABLE_IN_ALL
void           ferry_sender_unref           (FerrySender *self);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_sender_send            (FerrySender  *self,
                                             gpointer      item,
                                             GError      **error);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_sender_send_timeout    (FerrySender  *self,
                                             gpointer      item,
                                             gint64        timeout_ms,
                                             GError      **error);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_sender_blocking_send   (FerrySender  *self,
                                             gpointer      item,
                                             GError      **error);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_sender_try_send        (FerrySender  *self,
                                             gpointer      item,
                                             GError      **error);
FERRY_AVAILABLE_IN_ALL
FerrySlot     *ferry_sender_reserve         (FerrySender  *self,
                                             GError      **error) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture   *ferry_sender_closed          (FerrySender *self) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryReceiver *ferry_sender_subscribe       (FerrySender *self) G_GNUC_WARN_UNUSED_RESULT;

FERRY_AVAILABLE_IN_ALL
void           ferry_slot_send              (FerrySlot *self,
                                             gpointer   item);
FERRY_AVAILABLE_IN_ALL
void           ferry_slot_release           (FerrySlot *self);

FERRY_AVAILABLE_IN_ALL
GType          ferry_receiver_get_type      (void);
FERRY_AVAILABLE_IN_ALL
FerryReceiver *ferry_receiver_ref           (FerryReceiver *self);
FERRY_AVAILABLE_IN_ALL
void           ferry_receiver_unref         (FerryReceiver *self);
FERRY_AVAILABLE_IN_ALL
void           ferry_receiver_close         (FerryReceiver *self);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_receiver_recv          (FerryReceiver  *self,
                                             gpointer       *item,
                                             GError        **error);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_receiver_recv_timeout  (FerryReceiver  *self,
                                             gpointer       *item,
                                             gint64          timeout_ms,
                                             GError        **error);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_receiver_blocking_recv (FerryReceiver  *self,
                                             gpointer       *item,
                                             GError        **error);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_receiver_try_recv      (FerryReceiver  *self,
                                             gpointer       *item,
                                             GError        **error);
FERRY_AVAILABLE_IN_ALL
FerryFuture   *ferry_receiver_ready         (FerryReceiver *self) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
gpointer       ferry_receiver_dup_latest    (FerryReceiver *self);
FERRY_AVAILABLE_IN_ALL
guint64        ferry_receiver_get_missed    (FerryReceiver *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerrySender, ferry_sender_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerrySlot, ferry_slot_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryReceiver, ferry_receiver_unref)

G_END_DECLS
