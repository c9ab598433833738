/* SPDX-License-Identifier: MIT */

/* Makes the request that it is told to, by the ordinary means. Its files are in its data folder. */

#include <ferry.h>

#define HOOK(name) static GVariant *name (FerryCall *call, GVariant *args, gpointer data, GError **error)

static GFile *
own_file (const char *name)
{
  return g_file_new_build_filename (g_get_user_data_dir (), name, NULL);
}

static GVariant *
describe (FerryFuture *future,
          GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_await (future, error);
  GBytes *body = response != NULL ? ferry_http_response_get_body (response) : NULL;

  if (response == NULL)
    return NULL;

  return g_variant_new_take_string (g_bytes_get_size (body) > 1000 ? g_compute_checksum_for_bytes (G_CHECKSUM_MD5, body)
                                                                   : g_strndup (g_bytes_get_size (body) > 0 ? g_bytes_get_data (body, NULL) : "", g_bytes_get_size (body)));
}

HOOK (get)
{
  return describe (ferry_http_get (NULL, g_variant_get_string (args, NULL)), error);
}

/* (method, URL, a header's name and value, the body) */
HOOK (send_request)
{
  g_autoptr (FerryHttpRequest) request = NULL;
  g_autoptr (GVariant) body = NULL;
  g_autoptr (GBytes) bytes = NULL;
  const char *method, *url, *name, *value;

  g_variant_get (args, "(&s&s&s&s@ay)", &method, &url, &name, &value, &body);
  request = ferry_http_request_new (method, url);
  bytes = g_variant_get_data_as_bytes (body);
  if (g_bytes_get_size (bytes) > 0)
    ferry_http_request_set_body (request, "text/plain", bytes);

  return ferry_http_request_set_header (request, name, value, error) ? describe (ferry_http_send (NULL, NULL, request), error) : NULL;
}

/* Downloads one URL to a file, and uploads that to another. */
HOOK (copy)
{
  g_autoptr (GFile) file = own_file ("download");
  g_autoptr (FerryHttpRequest) download = NULL;
  g_autoptr (FerryHttpRequest) upload = NULL;
  g_autoptr (FerryHttpResponse) response = NULL;
  const char *from, *to;

  g_variant_get (args, "(&s&s)", &from, &to);
  download = ferry_http_request_new ("GET", from);
  upload = ferry_http_request_new ("PUT", to);
  ferry_http_request_set_body_file (upload, NULL, file);
  response = ferry_await (ferry_http_download (NULL, NULL, download, file), error);

  return response != NULL ? describe (ferry_http_send (NULL, NULL, upload), error) : NULL;
}

/* (URL, path) */
HOOK (upload)
{
  g_autoptr (FerryHttpRequest) request = NULL;
  g_autoptr (GFile) file = NULL;
  const char *url, *path;

  g_variant_get (args, "(&s&s)", &url, &path);
  request = ferry_http_request_new ("PUT", url);
  file = g_file_new_for_path (path);
  ferry_http_request_set_body_file (request, NULL, file);

  return describe (ferry_http_send (NULL, NULL, request), error);
}

/* Opens a body, says so with a partial answer, and reads none of it. */
HOOK (hold)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", g_variant_get_string (args, NULL));
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_open (NULL, NULL, request), error);

  if (response != NULL && ferry_sender_send (ferry_call_get_sender (call), g_variant_ref (args), error))
    ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);

  return NULL;
}

/* (URL, proxy, Unix socket), with a client in a runtime of its own that keeps cookies. */
HOOK (get_own_way)
{
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "workers", 1, NULL);
  FerryHandle *handle = ferry_runtime_get_handle (runtime);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (handle);
  g_autoptr (GFile) jar = own_file ("cookies");
  g_autoptr (FerryHttpRequest) request = NULL;
  const char *url, *proxy, *socket;
  GVariant *answer;

  g_variant_get (args, "(&s&s&s)", &url, &proxy, &socket);
  request = ferry_http_request_new ("GET", url);
  ferry_http_client_set_proxy (client, proxy);
  ferry_http_client_set_unix_socket (client, *socket != '\0' ? socket : NULL);
  ferry_http_client_set_cookie_file (client, g_file_peek_path (jar));

  answer = describe (ferry_http_send (handle, client, request), error);
  ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL);

  return answer;
}

/* Asks twice, with a cache in its own folder. */
HOOK (get_cached)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", g_variant_get_string (args, NULL));
  g_autofree char *directory = g_build_filename (g_get_user_cache_dir (), "http", NULL);
  g_autoptr (GVariant) first = NULL;

  ferry_http_client_set_cache (client, directory, 1 << 20);
  first = describe (ferry_http_send (NULL, client, request), error);

  return first != NULL ? describe (ferry_http_send (NULL, client, request), error) : NULL;
}

/* Makes one request more than a sandbox allows at once, and answers as the first to end does. */
HOOK (swarm)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", g_variant_get_string (args, NULL));
  g_autoptr (GPtrArray) futures = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  guint n_requests = 1024 + 1;
  int first;

  ferry_http_client_set_limits (client, n_requests, n_requests);
  while (futures->len < n_requests)
    g_ptr_array_add (futures, ferry_http_send (NULL, client, request));

  for (guint i = 0; i < n_requests; i++)
    ferry_future_ref (futures->pdata[i]);
  first = ferry_select ((FerryFuture **) futures->pdata, n_requests, FERRY_SELECT_NONE, error);

  for (guint i = 0; i < n_requests; i++)
    ferry_future_cancel (futures->pdata[i]);

  return first >= 0 ? describe (ferry_future_ref (futures->pdata[first]), error) : NULL;
}

static FerryWebSocket *
connect_to (const char *url,
            GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);

  ferry_http_request_set_compress_messages (request, FALSE);

  return ferry_await (ferry_http_connect_web_socket (NULL, NULL, request), error);
}

/* (URL, a message): whether that comes back, and then its first byte. It closes with code 4321. */
HOOK (converse)
{
  g_autoptr (FerryWebSocket) socket = NULL;
  g_autoptr (GVariant) value = NULL;
  gboolean is_same = TRUE;
  const char *url;

  g_variant_get (args, "(&s@ay)", &url, &value);
  socket = connect_to (url, error);

  for (guint i = 0; i < 2 && *error == NULL; i++)
    {
      g_autoptr (GBytes) message = g_bytes_new (g_variant_get_data (value), i == 0 ? g_variant_get_size (value) : 1);
      g_autoptr (GBytes) echo = ferry_web_socket_send (socket, FERRY_WEB_SOCKET_MESSAGE_TYPE_BINARY, message, error) ? ferry_web_socket_receive (socket, NULL, error) : NULL;

      is_same &= echo != NULL && g_bytes_equal (echo, message);
    }

  if (*error != NULL)
    return NULL;

  ferry_web_socket_close (socket, 4321, "done");

  return ferry_web_socket_receive (socket, NULL, error) == NULL && *error == NULL ? g_variant_new_boolean (is_same) : NULL;
}

/* As "hold", with a WebSocket. */
HOOK (hold_socket)
{
  g_autoptr (FerryWebSocket) socket = connect_to (g_variant_get_string (args, NULL), error);

  if (socket != NULL && ferry_sender_send (ferry_call_get_sender (call), g_variant_ref (args), error))
    ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);

  return NULL;
}

HOOK (crash)
{
  _Exit (1);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "get", "s", FERRY_HOOK_MODE_TASK, get, NULL, NULL);
  ferry_plugin_add_hook (plugin, "send", "(ssssay)", FERRY_HOOK_MODE_TASK, send_request, NULL, NULL);
  ferry_plugin_add_hook (plugin, "copy", "(ss)", FERRY_HOOK_MODE_BLOCKING, copy, NULL, NULL);
  ferry_plugin_add_hook (plugin, "upload", "(ss)", FERRY_HOOK_MODE_TASK, upload, NULL, NULL);
  ferry_plugin_add_hook (plugin, "hold", "s", FERRY_HOOK_MODE_TASK, hold, NULL, NULL);
  ferry_plugin_add_hook (plugin, "get-own-way", "(sss)", FERRY_HOOK_MODE_BLOCKING, get_own_way, NULL, NULL);
  ferry_plugin_add_hook (plugin, "get-cached", "s", FERRY_HOOK_MODE_TASK, get_cached, NULL, NULL);
  ferry_plugin_add_hook (plugin, "swarm", "s", FERRY_HOOK_MODE_TASK, swarm, NULL, NULL);
  ferry_plugin_add_hook (plugin, "converse", "(say)", FERRY_HOOK_MODE_TASK, converse, NULL, NULL);
  ferry_plugin_add_hook (plugin, "hold-socket", "s", FERRY_HOOK_MODE_TASK, hold_socket, NULL, NULL);
  ferry_plugin_add_hook (plugin, "crash", "()", FERRY_HOOK_MODE_MAIN, crash, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
