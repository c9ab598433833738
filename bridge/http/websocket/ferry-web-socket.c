/* SPDX-License-Identifier: MIT */

#include "bridge/http/websocket/ferry-web-socket-private.h"

#include "bridge/http/ferry-http-error.h"

/**
 * FerryWebSocket:
 *
 * An open WebSocket, which [func@Ferry.http_connect_web_socket] yields. Any thread may call any of
 * its methods at any time. It is work of the scope in which it was connected: closing that says
 * goodbye with the code 1001, and fails its sends and receives as cancelled.
 *
 * Releasing an open one closes it with 1001 too, after the messages that were sent.
 *
 * Since: 0.2
 */
struct _FerryWebSocket
{
  GObject parent_instance;

  FerryHttpResponse *response;
  FerryWsMailbox *mailbox;
};

G_DEFINE_FINAL_TYPE (FerryWebSocket, ferry_web_socket, G_TYPE_OBJECT)

G_DEFINE_ENUM_TYPE (FerryWebSocketMessageType,
                    ferry_web_socket_message_type,
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, "text"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY, "binary"))

G_DEFINE_ENUM_TYPE (FerryWebSocketCloseCode,
                    ferry_web_socket_close_code,
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, "normal"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_GOING_AWAY, "going-away"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_PROTOCOL_ERROR, "protocol-error"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_UNSUPPORTED_DATA, "unsupported-data"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS, "no-status"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_ABNORMAL, "abnormal"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_INVALID_DATA, "invalid-data"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_POLICY_VIOLATION, "policy-violation"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_TOO_LARGE, "too-large"),
                    G_DEFINE_ENUM_VALUE (FERRY_WEB_SOCKET_CLOSE_CODE_INTERNAL_ERROR, "internal-error"))

static void
ferry_web_socket_finalize (GObject *object)
{
  FerryWebSocket *self = FERRY_WEB_SOCKET (object);

  if (self->mailbox != NULL && !ferry_process_is_forked ())
    {
      ferry_ws_mailbox_abandon (self->mailbox);
      ferry_ws_mailbox_unref (self->mailbox);
    }
  g_clear_object (&self->response);

  G_OBJECT_CLASS (ferry_web_socket_parent_class)->finalize (object);
}

static void
ferry_web_socket_class_init (FerryWebSocketClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = ferry_web_socket_finalize;
}

static void
ferry_web_socket_init (FerryWebSocket *self)
{
}

FerryWebSocket *
ferry_web_socket_new (FerryHttpResponse *response,
                      FerryWsMailbox *mailbox)
{
  FerryWebSocket *self = g_object_new (FERRY_TYPE_WEB_SOCKET, NULL);

  self->response = response;
  self->mailbox = mailbox;
  return self;
}

FerryWsMailbox *
ferry_web_socket_get_mailbox (FerryWebSocket *self)
{
  return self->mailbox;
}

/**
 * ferry_web_socket_get_response:
 * @self: a WebSocket
 *
 * Gets the server's reply to the handshake, from any thread.
 *
 * Returns: (transfer none): a response with status 101
 * Since: 0.2
 */
FerryHttpResponse *
ferry_web_socket_get_response (FerryWebSocket *self)
{
  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), NULL);

  return self->response;
}

/**
 * ferry_web_socket_get_protocol:
 * @self: a WebSocket
 *
 * Gets, from any thread, the subprotocol that the server chose among those in the request's
 * `Sec-WebSocket-Protocol` header.
 *
 * Returns: (transfer none) (nullable): its name, or `NULL` if the server chose none
 * Since: 0.2
 */
const char *
ferry_web_socket_get_protocol (FerryWebSocket *self)
{
  const char *name;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), NULL);

  name = ferry_http_response_get_header (self->response, "Sec-WebSocket-Protocol");
  return name != NULL && *name != '\0' ? name : NULL;
}

static FerryWsMessage *
copy_message (FerryWebSocketMessageType type,
              gconstpointer data,
              gsize size,
              GError **error)
{
  gboolean is_text = type == FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT;
  FerryWsMessage *message = NULL;

  if (is_text && !ferry_ws_utf8_is_valid (data, size))
    g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST, "A text message must be UTF-8; send it as binary");
  else if ((message = ferry_ws_message_try_new (is_text ? FERRY_WS_OPCODE_TEXT : FERRY_WS_OPCODE_BINARY, data, size)) == NULL)
    g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("There is no memory for a copy of the message"));

  return message;
}

FerryWsMessage *
ferry_web_socket_make_message (FerryWebSocketMessageType type,
                               GBytes *bytes,
                               GError **error)
{
  return copy_message (type, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), error);
}

/**
 * ferry_web_socket_send: (skip)
 * @self: a WebSocket
 * @type: what @message holds
 * @message: (transfer none): the message, which is copied
 * @error: return location for an error
 *
 * Queues a message, and waits for room while the server is behind. That suspends a task,
 * blocks a job or a plain thread, and is refused in a main-loop callback.
 *
 * A send that fails or is cancelled sends nothing. After a close it fails with `G_IO_ERROR_CLOSED`.
 *
 * Returns: whether the message was queued
 * Since: 0.2
 */
gboolean
ferry_web_socket_send (FerryWebSocket *self,
                       FerryWebSocketMessageType type,
                       GBytes *message,
                       GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_web_socket_send()", NULL, "ferry_web_socket_send_async()" };
  FerryWsMessage *copy;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), FALSE);
  g_return_val_if_fail (type <= FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY, FALSE);
  g_return_val_if_fail (message != NULL, FALSE);

  return ferry_wait_begin (&wait, &site, error) && (copy = ferry_web_socket_make_message (type, message, error)) != NULL &&
         ferry_ws_mailbox_send (self->mailbox, copy, &wait, error);
}

/**
 * ferry_web_socket_send_text: (skip)
 * @self: a WebSocket
 * @text: a string in UTF-8
 * @error: return location for an error
 *
 * Does [method@Ferry.WebSocket.send] for a string. It suspends a task, blocks a job or a plain
 * thread, and is refused in a main-loop callback. A send that fails or is cancelled sends nothing.
 *
 * Returns: whether the message was queued
 * Since: 0.2
 */
gboolean
ferry_web_socket_send_text (FerryWebSocket *self,
                            const char *text,
                            GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_web_socket_send_text()", NULL, "ferry_web_socket_send_async()" };
  FerryWsMessage *copy;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), FALSE);
  g_return_val_if_fail (text != NULL, FALSE);

  return ferry_wait_begin (&wait, &site, error) &&
         (copy = copy_message (FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, text, strlen (text), error)) != NULL &&
         ferry_ws_mailbox_send (self->mailbox, copy, &wait, error);
}

/**
 * ferry_web_socket_receive: (skip)
 * @self: a WebSocket
 * @type: (out) (optional): return location for what the message holds
 * @error: return location for an error
 *
 * Takes the next message, and waits if there is none. That suspends a task, blocks a job or a plain
 * thread, and is refused in a main-loop callback. A receive that is cancelled takes nothing.
 *
 * A message is followed by a NUL that its size does not count, so text can be used as a string.
 * When the connection ends, the messages that came before that are still received.
 *
 * Returns: (transfer full) (nullable): the message, or `NULL`: with no error after the server's close frame
 * Since: 0.2
 */
GBytes *
ferry_web_socket_receive (FerryWebSocket *self,
                          FerryWebSocketMessageType *type,
                          GError **error)
{
  static const FerryWaitSite site = {
    FERRY_WAIT_SUSPEND,
    "ferry_web_socket_receive()",
    NULL,
    "ferry_deliver_messages() or ferry_web_socket_receive_async()",
  };
  FerryWsMessage *message;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), NULL);

  if (!ferry_wait_begin (&wait, &site, error) || (message = ferry_ws_mailbox_receive (self->mailbox, &wait, error)) == NULL)
    return NULL;

  return ferry_ws_message_to_bytes (message, type);
}

/**
 * ferry_web_socket_ready: (skip)
 * @self: a WebSocket
 *
 * Gets a future that is done when there is a message or the end to receive, for use in a select or a
 * timeout. It takes nothing, and cancelling or releasing it affects nothing else. Any thread may call it.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.2
 */
FerryFuture *
ferry_web_socket_ready (FerryWebSocket *self)
{
  GError *error = NULL;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), NULL);

  return ferry_process_check (&error) ? ferry_ws_mailbox_ready (self->mailbox) : ferry_future_new_rejected (error);
}

/**
 * ferry_web_socket_close:
 * @self: a WebSocket
 * @code: 1000 to 1003, 1007 to 1014, 3000 to 4999, or 1005 to give neither a code nor a reason
 * @reason: (nullable): text for the server, which is cut to 123 bytes
 *
 * Queues a close frame after all that was sent, from any thread, and returns at once. Later sends
 * fail, and later closes do nothing. To wait for the server's answer, receive until the end.
 *
 * Since: 0.2
 */
void
ferry_web_socket_close (FerryWebSocket *self,
                        guint code,
                        const char *reason)
{
  g_return_if_fail (FERRY_IS_WEB_SOCKET (self));
  g_return_if_fail (ferry_ws_close_code_is_valid (code) || code == FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS);

  if (!ferry_process_is_forked ())
    ferry_ws_mailbox_close (self->mailbox, ferry_ws_message_new_close (code, reason));
}

/**
 * ferry_web_socket_get_close_code:
 * @self: a WebSocket
 *
 * Gets the code in the server's close frame, from any thread. See [enum@Ferry.WebSocketCloseCode].
 *
 * Returns: the code; 0 before the end, 1005 if the frame had none, and 1006 if no such frame came
 * Since: 0.2
 */
guint
ferry_web_socket_get_close_code (FerryWebSocket *self)
{
  const char *reason;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), 0);

  return ferry_ws_mailbox_get_close_code (self->mailbox, &reason);
}

/**
 * ferry_web_socket_get_close_reason:
 * @self: a WebSocket
 *
 * Gets the text in the server's close frame, from any thread.
 *
 * Returns: (transfer none) (nullable): the text, which may be empty, or `NULL` before the end
 * Since: 0.2
 */
const char *
ferry_web_socket_get_close_reason (FerryWebSocket *self)
{
  const char *reason;

  g_return_val_if_fail (FERRY_IS_WEB_SOCKET (self), NULL);

  ferry_ws_mailbox_get_close_code (self->mailbox, &reason);
  return reason;
}
