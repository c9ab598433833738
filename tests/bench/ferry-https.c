/* SPDX-License-Identifier: MIT */

/* The workloads over TLS. The server's authority is among the system's, so no client has a setting. */

#include "tests/bench/ferry-bench.h"

static GPtrArray *clients;
static FerryPluginHost *host;
static FerryPlugin *plugin;

static char *
make_url (const char *path)
{
  return g_strdup_printf ("https://127.0.0.1:%d%s", server_tls_port (), path);
}

static void
check_small (FerryHttpResponse *response)
{
  CHECK (response != NULL && ferry_http_response_get_status (response) == 200);
  CHECK (g_bytes_get_size (ferry_http_response_get_body (response)) == SMALL_BYTES);
  CHECK (g_str_equal (ferry_http_response_get_version (response), "HTTP/2"));
}

static long
get_on_new_connection (FerryHttpClient *client)
{
  g_autofree char *url = make_url (COUNTED_PATH);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_send (handle, client, request), NULL);

  check_small (response);
  CHECK (parse_count (ferry_http_response_get_header (response, COUNT_HEADER)) == 1);
  return 1;
}

static long
https_first (void)
{
  return get_on_new_connection (NULL);
}

static long
https_clients (void)
{
  FerryHttpClient *client = ferry_http_client_new (handle);

  if (clients == NULL)
    clients = g_ptr_array_new_with_free_func (g_object_unref);
  g_ptr_array_add (clients, client);

  return get_on_new_connection (client);
}

static void
on_answer (GObject *source,
           GAsyncResult *result,
           gpointer data)
{
  g_autoptr (GVariant) answer = ferry_plugin_call_finish (plugin, result, NULL);
  long *n_answered = data;

  CHECK (answer != NULL && g_variant_get_int64 (answer) == ++*n_answered);
}

static long
https_hook (void)
{
  static char *url;
  static long n_answered;
  long n_before = n_answered;

  if (host == NULL)
    {
      host = ferry_plugin_host_new (handle);
      plugin = ferry_plugin_host_load (host, HTTPS_PLUGIN, NULL);
      url = make_url (COUNTED_PATH);
      CHECK (plugin != NULL);
    }

  ferry_plugin_call_async (plugin, "get", g_variant_new_string (url), FERRY_FOREVER, NULL, on_answer, &n_answered);
  while (n_answered == n_before)
    g_main_context_iteration (NULL, TRUE);

  return 1;
}

static long
h2_64 (void)
{
  g_autofree char *url = make_url ("/small");

  return run_fetchers (url, check_small);
}

void
release_https (void)
{
  CHECK (host == NULL || ferry_plugin_host_shutdown (host, FERRY_FOREVER, NULL));
  g_clear_object (&plugin);
  g_clear_object (&host);
  g_clear_pointer (&clients, g_ptr_array_unref);
}

const Workload https_workloads[] = {
  { "https_first", https_first },
  { "https_clients", https_clients },
  { "https_hook", https_hook },
  { "h2_64", h2_64 },
  { NULL },
};
