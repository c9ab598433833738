/* SPDX-License-Identifier: MIT */

/* Sending and receiving for a main loop. */

#include "bridge/http/websocket/ferry-web-socket-private.h"

#include "bridge/gio/ferry-gio.h"

/**
 * ferry_web_socket_send_async:
 * @self: a WebSocket
 * @type: what @message holds
 * @message: (transfer none): the message, which is copied
 * @cancellable: (nullable): cancels this send alone, unless its message has been queued
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Queues a message as soon as there is room, from any thread. Messages go out in the order of the
 * calls. Each send that waits holds its copy, so wait for @callback to keep pace with the server.
 *
 * Since: 0.2
 */
void
ferry_web_socket_send_async (FerryWebSocket *self,
                             FerryWebSocketMessageType type,
                             GBytes *message,
                             GCancellable *cancellable,
                             GAsyncReadyCallback callback,
                             gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;
  FerryWsMessage *copy;

  g_return_if_fail (FERRY_IS_WEB_SOCKET (self));
  g_return_if_fail (type <= FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY);
  g_return_if_fail (message != NULL);

  /* What has been queued must be reported so, even if the caller has cancelled since. */
  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_check_cancellable (task, FALSE);

  if (g_cancellable_set_error_if_cancelled (cancellable, &error) || !ferry_process_check (&error) ||
      (copy = ferry_web_socket_make_message (type, message, &error)) == NULL)
    g_task_return_error (task, error);
  else
    ferry_future_return_to_gtask (ferry_ws_mailbox_start_send (ferry_web_socket_get_mailbox (self), copy), task);
}

/**
 * ferry_web_socket_send_finish:
 * @self: a WebSocket
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Completes [method@Ferry.WebSocket.send_async]. Call it from the callback, on the thread where that
 * runs. If it fails, as with `G_IO_ERROR_CANCELLED`, nothing of the message was sent.
 *
 * Returns: whether the message was queued
 * Since: 0.2
 */
gboolean
ferry_web_socket_send_finish (FerryWebSocket *self,
                              GAsyncResult *result,
                              GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  return g_task_propagate_pointer (G_TASK (result), error) != NULL;
}

static void on_ready (GObject *source, GAsyncResult *result, gpointer data);

/* Takes @task. */
static void
wait_until_ready (FerryWebSocket *self,
                  GTask *task)
{
  g_autoptr (GTask) waiting = g_task_new (self, g_task_get_cancellable (task), on_ready, task);

  ferry_future_return_to_gtask (ferry_web_socket_ready (self), waiting);
}

/* The message is taken only here, where no cancellation can come between it and the callback. */
static void
on_ready (GObject *source,
          GAsyncResult *result,
          gpointer data)
{
  FerryWebSocket *self = FERRY_WEB_SOCKET (source);
  g_autoptr (GTask) task = data;
  FerryWsMessage *message = NULL;
  GError *error = NULL;

  if (g_task_propagate_pointer (G_TASK (result), &error) != NULL &&
      !ferry_ws_mailbox_poll (ferry_web_socket_get_mailbox (self), NULL, &message, &error))
    wait_until_ready (self, g_steal_pointer (&task));
  else if (error != NULL)
    g_task_return_error (task, error);
  else
    g_task_return_pointer (task, message, g_free);
}

/**
 * ferry_web_socket_receive_async:
 * @self: a WebSocket
 * @cancellable: (nullable): cancels this receive alone, which then takes nothing
 * @callback: (scope async): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Starts to take the next message, from any thread.
 *
 * Since: 0.2
 */
void
ferry_web_socket_receive_async (FerryWebSocket *self,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data)
{
  GTask *task;

  g_return_if_fail (FERRY_IS_WEB_SOCKET (self));

  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_check_cancellable (task, FALSE);
  wait_until_ready (self, task);
}

/**
 * ferry_web_socket_receive_finish:
 * @self: a WebSocket
 * @result: what the callback was given
 * @type: (out) (optional): return location for what the message holds
 * @error: return location for an error
 *
 * Completes [method@Ferry.WebSocket.receive_async]. Call it from the callback, on the thread where that
 * runs. If the call was cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: (transfer full) (nullable): the message, or `NULL`: with no error after the server's close frame
 * Since: 0.2
 */
GBytes *
ferry_web_socket_receive_finish (FerryWebSocket *self,
                                 GAsyncResult *result,
                                 FerryWebSocketMessageType *type,
                                 GError **error)
{
  FerryWsMessage *message;

  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  /* Bindings read it even at the end. */
  if (type != NULL)
    *type = FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT;

  message = g_task_propagate_pointer (G_TASK (result), error);
  return message != NULL ? ferry_ws_message_to_bytes (message, type) : NULL;
}

typedef struct
{
  FerryFuture *future;
  FerryWebSocketMessageFunc func;
  gpointer data;
  FerryWebSocket *socket; /* (owned) */
  FerryWaiter has_messages;
} Delivery;

static FerryPoll
deliver_slice (Delivery *self,
               GError **error)
{
  FerrySlice slice = { .end = ferry_work_get_slice_end (self->future) };

  do
    {
      g_autoptr (GBytes) bytes = NULL;
      FerryWebSocketMessageType type;
      FerryWsMessage *message;

      if (ferry_future_is_cancelled (self->future))
        {
          *error = ferry_future_new_cancelled_error (self->future);
          return FERRY_POLL_DONE;
        }

      if (!ferry_ws_mailbox_poll (ferry_web_socket_get_mailbox (self->socket), &self->has_messages, &message, error))
        return FERRY_POLL_PENDING;
      if (message == NULL)
        return FERRY_POLL_DONE;

      bytes = ferry_ws_message_to_bytes (message, &type);
      self->func (type, bytes, self->data);
    }
  while (!ferry_slice_is_over (&slice));

  return FERRY_POLL_YIELD;
}

static FerryPoll
delivery_poll (FerryFuture *future,
               GError **error)
{
  Delivery *self = ferry_future_get_private (future);
  FerryPoll poll = deliver_slice (self, error);

  if (poll == FERRY_POLL_DONE)
    {
      ferry_ws_mailbox_end_polling (ferry_web_socket_get_mailbox (self->socket), &self->has_messages);
      g_clear_object (&self->socket);
    }

  return poll;
}

/**
 * ferry_deliver_messages: (skip)
 * @handle: (nullable): the scope at whose home to call back
 * @socket: (transfer none): a WebSocket, which it references until it is done
 * @func: (scope notified) (closure data) (destroy data_free): receives each message
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data, once, at home
 *
 * Has @func called at home for each message, in order. However many come, the loop gets a turn about
 * every millisecond. Any thread may call it.
 *
 * Cancelling the future or closing the scope stops the calls, and leaves later messages to be received.
 * Releasing the future does not.
 *
 * Returns: (transfer full): a future with no value, which ends as the last receive does
 * Since: 0.2
 */
FerryFuture *
ferry_deliver_messages (FerryHandle *handle,
                        FerryWebSocket *socket,
                        FerryWebSocketMessageFunc func,
                        gpointer data,
                        GDestroyNotify data_free)
{
  static const FerryFutureClass klass = {
    .kind = "message delivery",
    .size = sizeof (Delivery),
    .find_deadlock = ferry_work_find_deadlock,
    .at_home = TRUE,
    .poll = delivery_poll,
  };
  FerryFuture *work;
  Delivery *self;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (socket), NULL);
  g_return_val_if_fail (func != NULL, NULL);

  ferry_pin (func);

  work = ferry_work_new (&klass, ferry_handle_resolve (handle), NULL, data, data_free, NULL);
  self = ferry_future_get_private (work);
  self->func = func;
  self->data = data;
  self->socket = g_object_ref (socket);
  ferry_work_init_waiter (work, &self->has_messages, NULL);

  if (ferry_work_enter (work))
    ferry_work_submit (work);
  else
    g_object_unref (socket);

  return work;
}
