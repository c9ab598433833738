/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_WEB_SOCKET (ferry_web_socket_get_type ())
#define FERRY_TYPE_WEB_SOCKET_MESSAGE_TYPE (ferry_web_socket_message_type_get_type ())
#define FERRY_TYPE_WEB_SOCKET_CLOSE_CODE (ferry_web_socket_close_code_get_type ())

FERRY_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (FerryWebSocket, ferry_web_socket, FERRY, WEB_SOCKET, GObject)

/**
 * FerryWebSocketMessageType:
 * @FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT: text in UTF-8
 * @FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY: any bytes
 *
 * What a message of a [class@Ferry.WebSocket] holds.
 *
 * Since: 0.2
 */
typedef enum
{
  FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT,
  FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY,
} FerryWebSocketMessageType;

/**
 * FerryWebSocketCloseCode:
 * @FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL: the connection has served its purpose
 * @FERRY_WEB_SOCKET_CLOSE_CODE_GOING_AWAY: the program or the server is leaving
 * @FERRY_WEB_SOCKET_CLOSE_CODE_PROTOCOL_ERROR: a frame broke the protocol
 * @FERRY_WEB_SOCKET_CLOSE_CODE_UNSUPPORTED_DATA: a message was of the wrong type
 * @FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS: the close frame has no code
 * @FERRY_WEB_SOCKET_CLOSE_CODE_ABNORMAL: no close frame came; it cannot be sent
 * @FERRY_WEB_SOCKET_CLOSE_CODE_INVALID_DATA: a message did not fit its type
 * @FERRY_WEB_SOCKET_CLOSE_CODE_POLICY_VIOLATION: a message was not allowed
 * @FERRY_WEB_SOCKET_CLOSE_CODE_TOO_LARGE: a message passed a limit
 * @FERRY_WEB_SOCKET_CLOSE_CODE_INTERNAL_ERROR: the sender has failed
 *
 * The usual reasons to close a [class@Ferry.WebSocket]. Those from 4000 to 4999 are an application's own.
 *
 * Since: 0.2
 */
typedef enum
{
  FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL = 1000,
  FERRY_WEB_SOCKET_CLOSE_CODE_GOING_AWAY = 1001,
  FERRY_WEB_SOCKET_CLOSE_CODE_PROTOCOL_ERROR = 1002,
  FERRY_WEB_SOCKET_CLOSE_CODE_UNSUPPORTED_DATA = 1003,
  FERRY_WEB_SOCKET_CLOSE_CODE_NO_STATUS = 1005,
  FERRY_WEB_SOCKET_CLOSE_CODE_ABNORMAL = 1006,
  FERRY_WEB_SOCKET_CLOSE_CODE_INVALID_DATA = 1007,
  FERRY_WEB_SOCKET_CLOSE_CODE_POLICY_VIOLATION = 1008,
  FERRY_WEB_SOCKET_CLOSE_CODE_TOO_LARGE = 1009,
  FERRY_WEB_SOCKET_CLOSE_CODE_INTERNAL_ERROR = 1011,
} FerryWebSocketCloseCode;

/**
 * FerryWebSocketMessageFunc: (skip)
 * @type: what the message holds
 * @message: (transfer none): the message, followed by a NUL that its size does not count
 * @data: the data that was given with the function
 *
 * Receives one message at home.
 *
 * Since: 0.2
 */
typedef void (*FerryWebSocketMessageFunc) (FerryWebSocketMessageType  type,
                                           GBytes                    *message,
                                           gpointer                   data);

FERRY_AVAILABLE_IN_0_2
GType              ferry_web_socket_message_type_get_type      (void);
FERRY_AVAILABLE_IN_0_2
GType              ferry_web_socket_close_code_get_type        (void);

FERRY_AVAILABLE_IN_0_2
void               ferry_http_request_set_max_message_size     (FerryHttpRequest *self,
                                                                gsize             size);
FERRY_AVAILABLE_IN_0_2
void               ferry_http_request_set_ping_interval        (FerryHttpRequest *self,
                                                                gint64            ms);
FERRY_AVAILABLE_IN_0_2
void               ferry_http_request_set_compress_messages    (FerryHttpRequest *self,
                                                                gboolean          compress);

/* The future yields a FerryWebSocket. */
FERRY_AVAILABLE_IN_0_2
FerryFuture       *ferry_http_connect_web_socket               (FerryHandle      *handle,
                                                                FerryHttpClient  *client,
                                                                FerryHttpRequest *request) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_0_2
void               ferry_http_client_connect_web_socket_async  (FerryHttpClient     *self,
                                                                FerryHttpRequest    *request,
                                                                GCancellable        *cancellable,
                                                                GAsyncReadyCallback  callback,
                                                                gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
FerryWebSocket    *ferry_http_client_connect_web_socket_finish (FerryHttpClient  *self,
                                                                GAsyncResult     *result,
                                                                GError          **error);
FERRY_AVAILABLE_IN_0_2
FerryFuture       *ferry_web_socket_reconnect                  (FerryWebSocket *self,
                                                                FerryHandle    *handle) G_GNUC_WARN_UNUSED_RESULT;

FERRY_AVAILABLE_IN_0_2
FerryHttpResponse *ferry_web_socket_get_response               (FerryWebSocket *self);
FERRY_AVAILABLE_IN_0_2
const char        *ferry_web_socket_get_protocol               (FerryWebSocket *self);

FERRY_AVAILABLE_IN_0_2
gboolean           ferry_web_socket_send                       (FerryWebSocket             *self,
                                                                FerryWebSocketMessageType   type,
                                                                GBytes                     *message,
                                                                GError                    **error);
FERRY_AVAILABLE_IN_0_2
gboolean           ferry_web_socket_send_text                  (FerryWebSocket  *self,
                                                                const char      *text,
                                                                GError         **error);
FERRY_AVAILABLE_IN_0_2
void               ferry_web_socket_send_async                 (FerryWebSocket            *self,
                                                                FerryWebSocketMessageType  type,
                                                                GBytes                    *message,
                                                                GCancellable              *cancellable,
                                                                GAsyncReadyCallback        callback,
                                                                gpointer                   user_data);
FERRY_AVAILABLE_IN_0_2
gboolean           ferry_web_socket_send_finish                (FerryWebSocket  *self,
                                                                GAsyncResult    *result,
                                                                GError         **error);

FERRY_AVAILABLE_IN_0_2
GBytes            *ferry_web_socket_receive                    (FerryWebSocket             *self,
                                                                FerryWebSocketMessageType  *type,
                                                                GError                    **error);
FERRY_AVAILABLE_IN_0_2
void               ferry_web_socket_receive_async              (FerryWebSocket      *self,
                                                                GCancellable        *cancellable,
                                                                GAsyncReadyCallback  callback,
                                                                gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
GBytes            *ferry_web_socket_receive_finish             (FerryWebSocket             *self,
                                                                GAsyncResult               *result,
                                                                FerryWebSocketMessageType  *type,
                                                                GError                    **error);
FERRY_AVAILABLE_IN_0_2
FerryFuture       *ferry_web_socket_ready                      (FerryWebSocket *self) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_0_2
FerryFuture       *ferry_deliver_messages                      (FerryHandle               *handle,
                                                                FerryWebSocket            *socket,
                                                                FerryWebSocketMessageFunc  func,
                                                                gpointer                   data,
                                                                GDestroyNotify             data_free) G_GNUC_WARN_UNUSED_RESULT;

FERRY_AVAILABLE_IN_0_2
void               ferry_web_socket_close                      (FerryWebSocket *self,
                                                                guint           code,
                                                                const char     *reason);
FERRY_AVAILABLE_IN_0_2
guint              ferry_web_socket_get_close_code             (FerryWebSocket *self);
FERRY_AVAILABLE_IN_0_2
const char        *ferry_web_socket_get_close_reason           (FerryWebSocket *self);

G_END_DECLS
