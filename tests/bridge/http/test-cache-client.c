/* SPDX-License-Identifier: MIT */

/* How the cache meets the rest of the client: redirects, streamed bodies, limits and cancellation. */

#include "tests/bridge/http/cache-checks.h"

static void
test_redirects_and_retries (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  FerryHttpRequest *patient = prepare (rig, "GET", "/old", "");

  add_reply (rig, 301, FRESH "Location: /new\r\n", "moved");
  add_reply (rig, 503, FRESH, "down");
  add_reply (rig, 200, FRESH, "one");
  ferry_http_request_set_retries (patient, 1, 1);
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, patient)), "200 server one");
  assert_string_equal (ferry_http_response_get_url (response_of (fetch (rig, "/old", ""))), lasting ("%s/new", rig->url));
  assert_int_equal (count_requests (rig), 3);

  add_reply (rig, 301, FRESH "Location: /loop\r\n", "");
  assert_http_error (fetch (rig, "/loop", ""), REDIRECT);
  assert_int_equal (count_requests (rig), 4);
}

/* The bodies are longer than a pipe holds. nginx gives its compressed reply another ETag than its 304. */
static void
test_bodies_stream_through (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 64 * MIB);
  g_autoptr (GBytes) noise = new_noise (2 * MIB + 1);
  g_autoptr (GFile) target = g_file_new_for_path (scratch_file ("downloaded"));

  rig->url = nginx_url (NGINX_HTTPS, "%s", "");
  ferry_http_client_set_ca_file (rig->client, nginx_file ("server.pem"));
  publish_file ("long", noise);

  for (int i = 0; i < 6; i++)
    {
      const char *fields = i % 3 == 1 ? "Cache-Control: no-cache" : "Cache-Control: max-stale";
      FerryHttpRequest *made = prepare (rig, "GET", i < 3 ? "/files/long" : "/gzip/long", fields);
      gboolean is_opened = i % 2 == 0;
      FerryHttpResponse *response = response_of (is_opened ? ferry_http_open (rig->handle, rig->client, made)
                                                           : ferry_http_download (rig->handle, rig->client, made, target));
      g_autoptr (GBytes) body = is_opened ? read_all (response) : g_file_load_bytes (target, NULL, NULL, NULL);

      assert_bytes_equal (body, noise);
      assert_int_equal (ferry_http_response_get_source (response) == FERRY_HTTP_SOURCE_SERVER, i % 3 == 0);
      assert_int_equal (ferry_http_response_get_source (response) == FERRY_HTTP_SOURCE_CACHE_VALIDATED, i % 3 == 1);
      g_file_delete (target, NULL, NULL);
    }

  assert_bytes_equal (ferry_http_response_get_body (response_of (fetch (rig, "/gzip/long", OFFLINE))), noise);
}

static void
test_bodies_that_did_not_end_are_not_stored (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 64 * MIB);
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->handle);
  g_autoptr (FerryHttpResponse) opened = NULL;

  script_add (rig->script, "HTTP/1.1 200 OK\r\n" FRESH "Content-Length: 9\r\n\r\ncut", THEN_CLOSE);
  script_add (rig->script, "HTTP/1.1 200 OK\r\n" FRESH "Content-Encoding: gzip\r\n\r\n\x1f\x8b", THEN_CLOSE);
  script_add (rig->script, lasting ("HTTP/1.1 200 OK\r\n" FRESH "\r\n%0600000d", 0), THEN_STALL);
  assert_http_error (fetch (rig, "/", ""), TRUNCATED);
  assert_http_error (fetch (rig, "/", ""), TRUNCATED);

  opened = g_object_ref (response_of (ferry_http_open (ferry_scope_get_handle (scope), rig->client, prepare (rig, "GET", "/", ""))));
  iterate_until (count_drafts (rig->folder) == 1);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (count_entries (rig->folder) + count_drafts (rig->folder), 0);
}

static void
test_hit_waits_for_no_permit_and_misses_share_a_reply (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  FerryFuture *first, *others[20];
  Gate gate = { 0 };

  ferry_http_client_set_limits (rig->client, 1, 1);
  add_reply (rig, 200, FRESH, "one");
  script_add_func (rig->script, reply_after_gate, &gate);
  assert_gets (rig, "/a", "", "200 server one");

  first = fetch (rig, "/b", "");
  event_wait (&gate.entered, 1);
  for (guint i = 0; i < G_N_ELEMENTS (others); i++)
    others[i] = fetch (rig, "/b", "");
  assert_gets (rig, "/a", "", "200 cache one");

  event_signal (&gate.open);
  assert_string_equal (describe (first), "200 server late");
  for (guint i = 0; i < G_N_ELEMENTS (others); i++)
    assert_string_equal (describe (others[i]), "200 cache late");
}

static void
test_hit_asks_for_no_proxy (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (GProxyResolver) resolver = g_simple_proxy_resolver_new (refusing_url (), NULL);

  add_reply (rig, 200, FRESH, "one");
  assert_gets (rig, "/", "", "200 server one");
  ferry_http_client_set_proxy_resolver (rig->client, resolver);
  assert_gets (rig, "/", "", "200 cache one");
  assert_http_error (fetch (rig, "/", "Cache-Control: no-cache"), PROXY);
  assert_gets (rig, "/", "Cache-Control: no-cache, stale-if-error=0", "200 cache-stale one");
}

static void
test_long_hits_hold_a_bounded_number_of_files (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 8 * MIB);
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->handle);
  g_autoptr (GPtrArray) opened = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GBytes) noise = new_noise (1300 * KIB);
  g_autoptr (GBytes) body = NULL;
  FerryHttpRequest *made;

  ferry_http_client_set_limits (rig->client, 1, 1);
  add_bytes (rig, FRESH, g_bytes_ref (noise));
  response_of (fetch (rig, "/", ""));

  made = prepare (rig, "GET", "/", "");
  for (int i = 0; i < 64 + 1; i++)
    g_ptr_array_add (opened, g_object_ref (response_of (ferry_http_open (ferry_scope_get_handle (scope), rig->client, made))));
  ferry_http_request_set_timeout (made, FERRY_HTTP_TIMEOUT_STALL, 1);
  assert_timed_out (ferry_http_open (rig->handle, rig->client, made), "opened bodies");

  /* A reader keeps its file, whatever becomes of the entry. */
  assert_yields (ferry_http_clear_cache (rig->handle, rig->client), GINT_TO_POINTER (TRUE));
  body = read_all (opened->pdata[0]);
  assert_bytes_equal (body, noise);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (count_requests (rig), 1);
}

static void
test_cancelling_at_any_moment (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 2 * MIB);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autoptr (GBytes) noise = new_noise (300 * KIB);

  rig->url = nginx_url (NGINX_HTTP, "%s", "");
  publish_file ("medium", noise);

  for (int round = 0; round < 30; round++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (rig->handle);
      FerryFuture *futures[6];

      for (guint i = 0; i < G_N_ELEMENTS (futures); i++)
        futures[i] = ferry_http_send (ferry_scope_get_handle (scope), rig->client,
                                      prepare (rig, "GET", lasting ("/files/medium?%d", g_rand_int_range (random, 0, 10)),
                                               g_rand_boolean (random) ? "Cache-Control: max-stale" : "Cache-Control: no-cache"));
      g_usleep (g_rand_int_range (random, 0, 3000));
      assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
      assert_int_equal (count_drafts (rig->folder), 0);

      for (guint i = 0; i < G_N_ELEMENTS (futures); i++)
        {
          g_autoptr (GError) error = NULL;
          g_autoptr (FerryHttpResponse) response = ferry_await (futures[i], &error);

          if (response != NULL)
            assert_bytes_equal (ferry_http_response_get_body (response), noise);
          else
            assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
        }
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_redirects_and_retries),
    TEST_ON_BOTH (test_bodies_stream_through),
    TEST_ON_BOTH (test_bodies_that_did_not_end_are_not_stored),
    TEST_ON_BOTH (test_hit_waits_for_no_permit_and_misses_share_a_reply),
    TEST_ON_BOTH (test_hit_asks_for_no_proxy),
    TEST_ON_MULTI_THREAD (test_long_hits_hold_a_bounded_number_of_files),
    TEST_ON_BOTH (test_cancelling_at_any_moment),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
