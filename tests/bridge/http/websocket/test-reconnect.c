/* SPDX-License-Identifier: MIT */

/* Connecting again after a fault. */

#include "tests/bridge/http/websocket/server-checks.h"

static FerryHttpRequest *
reconnecting (const char *url,
              gint64 delay_ms)
{
  FerryHttpRequest *handshake = GET (url);

  ferry_http_request_set_reconnect (handshake, TRUE);
  ferry_http_request_set_retries (handshake, 0, delay_ms);
  return handshake;
}

static FerryHttpResponse *
count_handshake (FerryHttpRequest *handshake,
                 FerryHttpChain *next,
                 gpointer handshakes,
                 GError **error)
{
  event_signal (handshakes);
  return ferry_http_chain_send (next, handshake, error);
}

static void
test_reconnects_through_its_client_and_ends_with_its_scope (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryWebSocket) first = NULL;
  g_autoptr (FerryWebSocket) second = NULL;
  const char *name = new_name ();
  Event handshakes = { 0 };
  gint64 start;

  ferry_http_client_add_interceptor (client, count_handshake, &handshakes, NULL);
  first = socket_of (ferry_http_connect_web_socket (f->handle, client, reconnecting (python_url ("/flaky?%s", name), 20)));
  assert_receives (first, "visit 1");
  assert_non_null (receive_error (first));

  /* It waits before each handshake, and the first of them gets status 503. */
  start = g_get_monotonic_time ();
  second = socket_of (ferry_web_socket_reconnect (first, ferry_scope_get_handle (scope)));
  assert_true (g_get_monotonic_time () - start >= 40 * G_TIME_SPAN_MILLISECOND);
  assert_receives (second, "visit 3");
  assert_int_equal (handshakes.count, 3);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_farewell (f, SERVER_PYTHON, name, "1001 ");
  assert_cancelled (ferry_web_socket_reconnect (second, ferry_scope_get_handle (scope)));
}

static void
test_reconnecting_closes_the_old_socket_and_can_be_cancelled (void **state)
{
  Fixture *f = *state;
  const char *name = new_name ();
  g_autoptr (FerryWebSocket) plain = socket_of (ferry_http_connect_web_socket (f->handle, NULL, GET (python_url ("/echo"))));
  g_autoptr (FerryWebSocket) socket = socket_of (ferry_http_connect_web_socket (f->handle, NULL, reconnecting (python_url ("/echo?%s", name), 600000)));
  FerryFuture *waiting = ferry_web_socket_reconnect (socket, f->handle);

  assert_farewell (f, SERVER_PYTHON, name, "1001 ");
  ferry_future_cancel (waiting);
  assert_cancelled (waiting);
  assert_http_error (ferry_web_socket_reconnect (plain, f->handle), INVALID_REQUEST);
}

static void
test_connecting_backs_off_until_a_fault_is_final (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  gint64 start = g_get_monotonic_time ();
  FerryFuture *trying;

  for (guint i = 0; i < 6; i++)
    script_add (script, "HTTP/1.1 502 Down\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 429 Later\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n", THEN_CLOSE);

  assert_contains (error_of (ferry_http_connect_web_socket (f->handle, NULL, reconnecting (script_get_url (script), 2)))->message, "status 403");
  assert_true (g_get_monotonic_time () - start >= (2 + 2 + 4 + 8 + 16 + 32) * G_TIME_SPAN_MILLISECOND);

  trying = ferry_http_connect_web_socket (ferry_scope_get_handle (scope), NULL, reconnecting (refusing_url (), 1));
  start = g_get_monotonic_time ();
  assert_http_error (ferry_http_connect_web_socket (f->handle, NULL, reconnecting (script_get_url (script), 1)), STATUS);
  assert_true (g_get_monotonic_time () - start >= G_TIME_SPAN_SECOND);
  assert_int_equal (script_get_requests (script)->count, 9);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_cancelled (trying);
}

static void
on_partial (gpointer item,
            gpointer heard)
{
  g_autoptr (GVariant) partial = item;

  g_string_append_printf (heard, "%s;", g_variant_get_string (partial, NULL));
}

static void
test_example_plugin_reconnects_and_is_unloaded (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (f->handle);
  g_autoptr (FerryPlugin) plugin = NULL;
  g_autoptr (GString) heard = g_string_new (NULL);
  const char *name = new_name ();
  FerryFuture *streaming, *delivery, *retrying;
  FerryReceiver *partials;

  harness_require (g_getenv ("TICKER_PLUGIN") != NULL, "a build with the examples");
  plugin = ferry_plugin_host_load (host, g_getenv ("TICKER_PLUGIN"), NULL);
  assert_non_null (plugin);
  assert_fails (ferry_plugin_call (plugin, "follow", g_variant_new_string (python_url ("/private"))), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);

  retrying = ferry_plugin_call (plugin, "follow", g_variant_new_string (refusing_url ()));
  streaming = ferry_plugin_call_streaming (plugin, "follow", g_variant_new_string (python_url ("/flaky?%s", name)), 4, &partials);
  delivery = ferry_deliver_each (f->handle, partials, on_partial, heard, NULL);
  iterate_until (strstr (heard->str, "visit 3") != NULL);
  assert_string_equal (heard->str, "visit 1;visit 3;");

  assert_yields (ferry_plugin_host_unload (host, plugin), GINT_TO_POINTER (TRUE));
  assert_cancelled (streaming);
  assert_cancelled (retrying);
  assert_yields (delivery, GINT_TO_POINTER (TRUE));
  assert_farewell (f, SERVER_PYTHON, name, "1001 ");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_reconnects_through_its_client_and_ends_with_its_scope),
    TEST_ON_BOTH (test_reconnecting_closes_the_old_socket_and_can_be_cancelled),
    TEST_ON_MULTI_THREAD (test_connecting_backs_off_until_a_fault_is_final),
    TEST_ON_BOTH (test_example_plugin_reconnects_and_is_unloaded),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
