/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-tunnel-private.h"
#include "bridge/http/websocket/ferry-ws-message-private.h"

/* The messages on their way between a WebSocket's users, who may wait, and its connection on the network loop,
 * which never does. Each direction takes a message of any size while it holds less than its capacity. */
typedef struct _FerryMailbox FerryWsMailbox;

/* It resumes @tunnel when the connection can go on. */
FerryWsMailbox *ferry_ws_mailbox_new (FerryHttpTunnel *tunnel);
FerryWsMailbox *ferry_ws_mailbox_ref (FerryWsMailbox *self);
void ferry_ws_mailbox_unref (FerryWsMailbox *self);

/* For the users, on any thread. */

/* Both take @message, and keep the order of the calls. The future has no value. */
gboolean ferry_ws_mailbox_send (FerryWsMailbox *self, FerryWsMessage *message, FerryWait *wait, GError **error);
FerryFuture *ferry_ws_mailbox_start_send (FerryWsMailbox *self, FerryWsMessage *message);

/* NULL with no error after a clean close. */
FerryWsMessage *ferry_ws_mailbox_receive (FerryWsMailbox *self, FerryWait *wait, GError **error);

/* Returns FALSE if a receive would wait, and then links @waiter unless that is NULL or linked. */
gboolean ferry_ws_mailbox_poll (FerryWsMailbox *self, FerryWaiter *waiter, FerryWsMessage **message, GError **error);
void ferry_ws_mailbox_end_polling (FerryWsMailbox *self, FerryWaiter *waiter);
FerryFuture *ferry_ws_mailbox_ready (FerryWsMailbox *self);

/* Takes @close, which follows all that has been sent. Only the first one counts. */
void ferry_ws_mailbox_close (FerryWsMailbox *self, FerryWsMessage *close);

/* Nobody will receive any more. */
void ferry_ws_mailbox_abandon (FerryWsMailbox *self);

/* 0 and NULL until the end. */
guint ferry_ws_mailbox_get_close_code (FerryWsMailbox *self, const char **reason);

/* For the connection. */

/* Takes all of @messages. Returns the weight for which there is room; after 0, the tunnel is resumed. */
gsize ferry_ws_mailbox_put_incoming (FerryWsMailbox *self, FerryWsMessageQueue *messages);

/* Adds to @messages those that wait, and returns the users' close frame once none is left to come.
 * If it has added nothing, the tunnel is resumed when there is more. */
FerryWsMessage *ferry_ws_mailbox_take_outgoing (FerryWsMailbox *self, FerryWsMessageQueue *messages);

gboolean ferry_ws_mailbox_is_closing (FerryWsMailbox *self);
gboolean ferry_ws_mailbox_is_abandoned (FerryWsMailbox *self);

/* Takes the server's @close frame or @error. Receivers get what has come and then that end, but a
 * cancellation at once. Only the first end counts. */
void ferry_ws_mailbox_end (FerryWsMailbox *self, FerryWsMessage *close, GError *error);
