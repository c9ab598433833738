/* SPDX-License-Identifier: MIT */

/* The plugin that https_hook calls. */

#include <ferry.h>

#include "tests/bench/bench.h"

/* Answers with the request's number on its connection. */
static GVariant *
get (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  FerryHandle *handle = ferry_call_get_handle (call);
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_get (handle, g_variant_get_string (args, NULL)), error);

  CHECK (response != NULL && ferry_http_response_get_status (response) == 200);
  CHECK (g_bytes_get_size (ferry_http_response_get_body (response)) == SMALL_BYTES);
  CHECK (g_str_equal (ferry_http_response_get_version (response), "HTTP/2"));

  return g_variant_new_int64 (parse_count (ferry_http_response_get_header (response, COUNT_HEADER)));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "get", "s", FERRY_HOOK_MODE_BLOCKING, get, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
