/* SPDX-License-Identifier: MIT */

/* The recipes of doc/web-sockets.md. */

#include "tests/bridge/http/websocket/server-checks.h"

static char *
ask (const char *url,
     const char *question,
     GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryWebSocket) socket = ferry_await (ferry_http_connect_web_socket (NULL, NULL, request), error);
  g_autoptr (GString) answer = g_string_new (NULL);
  g_autoptr (GError) failure = NULL;
  GBytes *message;

  if (socket == NULL || !ferry_web_socket_send_text (socket, question, error))
    return NULL;

  while ((message = ferry_web_socket_receive (socket, NULL, &failure)) != NULL)
    {
      g_string_append (answer, g_bytes_get_data (message, NULL));
      g_bytes_unref (message);
      if (g_str_has_suffix (answer->str, "\n"))
        ferry_web_socket_close (socket, FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, NULL);
    }

  if (failure == NULL)
    return g_strdup (answer->str);

  g_propagate_error (error, g_steal_pointer (&failure));
  return NULL;
}

static GBytes *
receive_within (FerryWebSocket *socket,
                gint64 ms,
                GError **error)
{
  if (!ferry_await (ferry_timeout (NULL, ferry_web_socket_ready (socket), ms), error))
    return NULL;

  return ferry_web_socket_receive (socket, NULL, error);
}

typedef struct
{
  FerryHandle *handle;
  FerryWebSocket *socket;
  GString *log;
} Chat;

static void
on_message (FerryWebSocketMessageType type,
            GBytes *message,
            gpointer data)
{
  Chat *chat = data;

  g_string_append_printf (chat->log, "%s\n", (const char *) g_bytes_get_data (message, NULL));
}

static void
on_ended (gpointer value,
          const GError *error,
          gpointer data)
{
  Chat *chat = data;

  g_string_append (chat->log, error != NULL ? error->message : "Goodbye");
}

static void
on_connected (gpointer socket,
              const GError *error,
              gpointer data)
{
  Chat *chat = data;

  chat->socket = socket;
  if (socket == NULL)
    on_ended (NULL, error, chat);
  else
    ferry_deliver (chat->handle, ferry_deliver_messages (chat->handle, socket, on_message, chat, NULL), on_ended, chat, NULL);
}

static void
chat_join (Chat *chat,
           FerryHttpRequest *request)
{
  ferry_deliver (chat->handle, ferry_http_connect_web_socket (chat->handle, NULL, request), on_connected, chat, NULL);
}

static void
chat_say (Chat *chat,
          const char *text)
{
  g_autoptr (GBytes) message = g_bytes_new (text, strlen (text));

  ferry_web_socket_send_async (chat->socket, FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, message, NULL, NULL, NULL);
}

static gpointer
follow_the_manual (gpointer url,
                   GError **error)
{
  g_autoptr (FerryHttpRequest) handshake = ferry_http_request_new ("GET", url);
  g_autoptr (FerryWebSocket) socket = ferry_await (ferry_http_connect_web_socket (NULL, NULL, handshake), error);
  g_autofree char *answer = ask (url, "Anybody there?\n", error);
  g_autoptr (GError) silence = NULL;
  g_autoptr (GBytes) message = NULL;

  g_assert_cmpstr (answer, ==, "Anybody there?\n");
  g_assert_null (receive_within (socket, 1, &silence));
  g_assert_error (silence, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  g_assert_true (ferry_web_socket_send_text (socket, "now", error));
  message = receive_within (socket, 50000, error);
  g_assert_cmpstr (g_bytes_get_data (message, NULL), ==, "now");
  return url;
}

static void
test_manual (void **state)
{
  Fixture *f = *state;
  g_autoptr (GString) log = g_string_new (NULL);
  Chat chat = { f->handle, NULL, log };

  assert_non_null (run_in (IN_TASK, f->handle, follow_the_manual, (gpointer) python_url ("/echo"), NULL));

  chat_join (&chat, GET (python_url ("/echo")));
  iterate_until (chat.socket != NULL);
  chat_say (&chat, "one");
  chat_say (&chat, "two");
  iterate_until (g_str_equal (log->str, "one\ntwo\n"));
  ferry_web_socket_close (chat.socket, FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, NULL);
  iterate_until (g_str_equal (log->str, "one\ntwo\nGoodbye"));
  g_object_unref (chat.socket);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_manual),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
