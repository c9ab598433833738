/* SPDX-License-Identifier: MIT */

/* What the cache answers, and when it asks the server. tests/cache-suite has RFC 9111 at length. */

#include "tests/bridge/http/cache-checks.h"

/* The examples of doc/http-cache.md. */

static FerryHttpClient *
new_caching_client (const char *app_id)
{
  g_autofree char *folder = g_build_filename (g_get_user_cache_dir (), app_id, NULL);
  FerryHttpClient *client = ferry_http_client_new (NULL);

  ferry_http_client_set_cache (client, folder, 100 * 1024 * 1024);
  return client;
}

static FerryHttpResponse *
fetch_feed (FerryHttpClient *client,
            const char *url,
            gboolean is_online,
            gboolean *is_outdated,
            GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  const char *wish = is_online ? "stale-if-error=604800" : "only-if-cached, max-stale";
  FerryHttpResponse *response;

  if (!ferry_http_request_set_header (request, "Cache-Control", wish, error))
    return NULL;

  response = ferry_await (ferry_http_send (NULL, client, request), error);
  *is_outdated = response != NULL && ferry_http_response_get_source (response) == FERRY_HTTP_SOURCE_CACHE_STALE;
  return response;
}

static gboolean
forget_everything (FerryHttpClient *client,
                   GError **error)
{
  return ferry_await (ferry_http_clear_cache (NULL, client), error) != NULL;
}

static void
test_manual (void **state)
{
  g_autoptr (FerryHttpClient) client = new_caching_client ("org.example.Reader");
  g_autoptr (Script) script = script_new ();
  g_autoptr (GError) error = NULL;
  const char *url = script_get_url (script);
  gboolean is_outdated = TRUE;

  script_add (script, REPLY_OK, THEN_CLOSE);
  script_add (script, "", THEN_CLOSE);
  g_object_unref (fetch_feed (client, url, TRUE, &is_outdated, NULL));
  assert_false (is_outdated);
  assert_int_equal (count_entries (scratch_file ("xdg/org.example.Reader")), 1);

  for (int is_online = 0; is_online < 2; is_online++)
    {
      g_autoptr (FerryHttpResponse) response = fetch_feed (client, url, is_online, &is_outdated, NULL);

      assert_string_equal (g_bytes_get_data (ferry_http_response_get_body (response), NULL), "ok");
      assert_true (is_outdated);
    }

  assert_true (forget_everything (client, NULL));
  assert_null (fetch_feed (client, url, FALSE, &is_outdated, &error));
  assert_int_equal (ferry_http_response_get_status (ferry_http_error_get_response (error)), 504);
}

static void
test_fresh_reply_is_reused_until_the_cache_is_off (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  FerryHttpResponse *response;

  script_add (rig->script, "HTTP/1.1 200 OK\r\n" FRESH "Age: 100\r\nConnection: X-Hop\r\nX-Hop: 1\r\nX-Name: caf\xe9\r\n"
                           "Transfer-Encoding: chunked\r\n\r\n3\r\none\r\n0\r\n\r\n",
              THEN_KEEP);
  add_reply (rig, 200, FRESH, "two");
  assert_gets (rig, "", "", "200 server one");
  assert_gets (rig, "/#part", "", "200 cache one");

  response = response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "HEAD", "/", "")));
  assert_int_equal (g_bytes_get_size (ferry_http_response_get_body (response)), 0);
  assert_string_equal (ferry_http_response_get_header (response, "Content-Length"), "3");
  assert_string_equal (ferry_http_response_get_header (response, "X-Name"), "café");
  assert_in_range (g_ascii_strtoull (ferry_http_response_get_header (response, "Age"), NULL, 10), 100, 200);
  assert_non_null (ferry_http_response_get_header (response, "Date"));
  assert_null (ferry_http_response_get_header (response, "X-Hop"));
  assert_null (ferry_http_response_get_header (response, "Transfer-Encoding"));
  assert_int_equal (count_requests (rig), 1);

  assert_gets (rig, "/?other", "", "200 server two");
  ferry_http_client_set_cache (rig->client, NULL, 0);
  assert_gets (rig, "/", "", "200 server two");
  assert_yields (ferry_http_clear_cache (rig->handle, rig->client), GINT_TO_POINTER (TRUE));
  assert_int_equal (count_entries (rig->folder), 2);
}

static void
test_what_is_reused (void **state)
{
  static const struct
  {
    guint status;
    const char *fields;
    const char *wish;
    const char *source;
  } cases[] = {
    { 200, "Expires: Thu, 01 Jan 2099 00:00:00 GMT\r\n", "", "cache" },
    { 200, "Expires: Sunday, 01-Jan-68 00:00:00 GMT\r\n", "", "cache" },
    { 200, "Expires: Thu Jan  1 00:00:00 2099\r\n", "", "cache" },
    { 200, "Expires: Thu, 31 Feb 2099 00:00:00 GMT\r\n", "", "server" },
    { 200, "Expires: Thu, 01 Jan 2099 00:00:00 CET\r\n", "", "server" },
    { 200, "Last-Modified: Sat, 01 Jan 2000 00:00:00 GMT\r\nAge: 80000\r\n", "", "cache" },
    { 200, "Last-Modified: Sat, 01 Jan 2000 00:00:00 GMT\r\nAge: 90000\r\n", "", "server" },
    { 200, FRESH "Date: Sat, 01 Jan 2000 00:00:00 GMT\r\n", "", "server" },
    { 200, "Cache-Control: max-age=99999999999999999999999\r\n", "", "cache" },
    { 200, "Cache-Control: x=\"a\\\", no-store\", max-age=\"60\"\r\n", "", "cache" },
    { 200, "Cache-Control: max-age=60, no-store, must-understand\r\n", "", "cache" },
    { 200, "Cache-Control: no-store\r\n", "Cache-Control: max-stale", "server" },
    { 200, FRESH "Content-Type: text/event-stream\r\n", "", "server" },
    { 404, FRESH, "", "cache" },
    { 429, FRESH, "", "server" },
    { 403, "", "Cache-Control: max-stale", "server" },
    { 200, FRESH, "Cache-Control: no-cache", "server" },
    { 200, FRESH, "Pragma: no-cache", "server" },
    { 200, FRESH, "Cache-Control: no-store", "server" },
    { 200, FRESH, "Cache-Control: max-age=0", "server" },
    { 200, FRESH, "If-None-Match: \"0\"", "server" },
    { 200, FRESH, "Upgrade: x", "server" },
    { 200, FRESH "Age: 600\r\n", "Cache-Control: max-age=900", "cache" },
    { 200, FRESH "Age: 600\r\n", "Cache-Control: max-age=300", "server" },
    { 200, FRESH "Age: 600\r\n", "Cache-Control: min-fresh=2000", "cache" },
    { 200, FRESH "Age: 600\r\n", "Cache-Control: min-fresh=3300", "server" },
    { 200, FRESH "Age: 4000\r\n", "Cache-Control: max-stale=600", "cache-stale" },
    { 200, FRESH "Age: 4000\r\n", "Cache-Control: max-stale=300", "server" },
    { 200, "Cache-Control: max-age=0, must-revalidate\r\n", "Cache-Control: max-stale", "server" },
    { 200, "Cache-Control: max-age=60, no-cache\r\n", "Cache-Control: max-stale", "server" },
    { 200, FRESH "Vary: *\r\n", "", "server" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (Rig) rig = rig_new (*state, MIB);
      const char *body = lasting ("case %u", i);

      add_reply (rig, cases[i].status, cases[i].fields, body);
      response_of (fetch (rig, "/", ""));
      assert_gets (rig, "/", cases[i].wish, lasting ("%u %s %s", cases[i].status, cases[i].source, body));
    }
}

static void
test_only_if_cached_never_asks (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  FerryHttpRequest *patient = prepare (rig, "GET", "/", OFFLINE);

  ferry_http_request_set_retries (patient, 3, 100000);
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, patient)), "504 cache ");
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, prepare (rig, "POST", "/", OFFLINE))), "504 cache ");

  add_reply (rig, 200, STALE, "one");
  assert_gets (rig, "/", "Cache-Control: no-store", "200 server one");
  assert_gets (rig, "/", OFFLINE, "504 cache ");
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "Cache-Control: only-if-cached", "504 cache ");
  assert_gets (rig, "/", OFFLINE, "200 cache-stale one");
  assert_int_equal (count_requests (rig), 2);
}

static void
test_revalidation (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, STALE "ETag: \"\xe9\"\r\nLast-Modified: Sat, 01 Jan 2000 00:00:00 GMT\r\nX-Kept: 1\r\n", "one");
  for (gsize size = 1; size <= 10000; size *= 100)
    add_reply (rig, 304, lasting ("X-New: %0*d\r\n", (int) size, 0), "");
  add_reply (rig, 304, FRESH "X-New: 2\r\n", "");
  assert_gets (rig, "/", "", "200 server one");
  for (int i = 0; i < 4; i++)
    assert_gets (rig, "/", "", "200 cache-validated one");
  assert_contains (script_get_request (rig->script, 1), "If-None-Match: \"\xe9\"\r\nIf-Modified-Since: Sat, 01 Jan 2000 00:00:00 GMT\r\n");
  assert_string_equal (ferry_http_response_get_header (response_of (fetch (rig, "/", "")), "X-New"), "2");
  assert_string_equal (ferry_http_response_get_header (response_of (fetch (rig, "/", "")), "X-Kept"), "1");
  assert_int_equal (count_requests (rig), 5);

  /* The caller's own conditions get the server's own answer. */
  assert_gets (rig, "/", "If-None-Match: \"x\"", "304 server ");
}

static void
test_304_for_another_version_is_not_believed (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, STALE TAG, "one");
  add_reply (rig, 304, "ETag: \"2\"\r\n", "");
  add_reply (rig, 200, STALE "ETag: \"2\"\r\n", "two");
  add_reply (rig, 304, "Cache-Control: no-store\r\n", "");
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "", "200 server two");
  assert_lacks (script_get_request (rig->script, 2), "If-None-Match");
  assert_gets (rig, "/", "", "200 cache-validated two");
  assert_int_equal (count_entries (rig->folder), 0);
}

static void
test_new_version_that_is_not_stored_removes_the_old (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, FRESH TAG, "one");
  add_reply (rig, 403, "", "no");
  add_reply (rig, 200, "Cache-Control: no-store\r\n", "two");
  add_reply (rig, 200, STALE TAG, "one");
  add_reply (rig, 200, "ETag: \"2\"\r\n", "");
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "Cache-Control: no-cache", "403 server no");
  assert_gets (rig, "/", "", "200 cache one");
  assert_gets (rig, "/", "Cache-Control: no-cache", "200 server two");
  assert_gets (rig, "/", "", "200 server one");
  response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "HEAD", "/", "")));
  assert_int_equal (count_entries (rig->folder), 0);
}

static void
test_stale_if_error (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  FerryHttpRequest *hasty;

  add_reply (rig, 200, "Cache-Control: max-age=0, stale-if-error=1000\r\nAge: 500\r\n", "one");
  add_reply (rig, 503, FRESH, "down");
  script_add (rig->script, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", THEN_CLOSE);
  script_add (rig->script, "", THEN_STALL);
  add_reply (rig, 500, "", "down");
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "", "200 cache-stale one");
  assert_gets (rig, "/", "", "200 cache-stale one");

  hasty = prepare (rig, "GET", "/", "");
  ferry_http_request_set_timeout (hasty, FERRY_HTTP_TIMEOUT_STALL, 1);
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, hasty)), "200 cache-stale one");
  event_wait (script_get_requests (rig->script), 4);

  assert_gets (rig, "/", "Cache-Control: no-cache", "500 server down");
  assert_gets (rig, "/", "Cache-Control: no-cache, stale-if-error=100", "500 server down");
  assert_gets (rig, "/", "Cache-Control: no-cache, stale-if-error=1000", "200 cache-stale one");
}

static void
test_stale_reply_is_never_given_unasked (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, STALE, "one");
  add_reply (rig, 200, "Cache-Control: max-age=0, must-revalidate\r\n", "two");
  script_add (rig->script, "", THEN_CLOSE);
  assert_gets (rig, "/a", "", "200 server one");
  assert_gets (rig, "/b", "", "200 server two");
  assert_http_error (fetch (rig, "/a", ""), TRUNCATED);
  assert_http_error (fetch (rig, "/b", "Cache-Control: stale-if-error=1000"), TRUNCATED);
  assert_gets (rig, "/a", "Cache-Control: stale-if-error=1000", "200 cache-stale one");
}

static void
test_ranges (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, 8 * MIB);
  g_autoptr (GBytes) noise = new_noise (MIB);
  g_autoptr (GBytes) part = g_bytes_new_from_bytes (noise, 262143, 524290);
  FerryHttpResponse *response;

  add_reply (rig, 200, FRESH TAG, "0123456789");
  add_bytes (rig, FRESH, g_bytes_ref (noise));
  add_reply (rig, 304, "", "");
  add_reply (rig, 206, FRESH "Content-Range: bytes 0-0/10\r\n", "0");
  assert_gets (rig, "/", "", "200 server 0123456789");
  response_of (fetch (rig, "/long", ""));

  assert_gets (rig, "/", "Range: bytes=2-4", "206 cache 234");
  assert_gets (rig, "/", "Range: bytes=8-99", "206 cache 89");
  assert_gets (rig, "/", "Range: bytes=-3", "206 cache 789");
  assert_gets (rig, "/", "Range: bytes=7-\nCache-Control: no-cache", "206 cache-validated 789");
  response = response_of (fetch (rig, "/long", "Range: bytes=262143-786432"));
  assert_bytes_equal (ferry_http_response_get_body (response), part);
  assert_string_equal (ferry_http_response_get_header (response, "Content-Range"), "bytes 262143-786432/1048576");

  assert_gets (rig, "/", "Range: bytes=10-", "206 server 0");
  assert_gets (rig, "/", "Range: bytes=0-0,2-2", "206 server 0");
  assert_gets (rig, "/", "Range: bytes=0-0\nIf-Range: \"1\"", "206 server 0");
  assert_gets (rig, "/", "", "200 cache 0123456789");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (test_manual),
    TEST_ON_BOTH (test_fresh_reply_is_reused_until_the_cache_is_off),
    TEST_ON_MULTI_THREAD (test_what_is_reused),
    TEST_ON_BOTH (test_only_if_cached_never_asks),
    TEST_ON_BOTH (test_revalidation),
    TEST_ON_BOTH (test_304_for_another_version_is_not_believed),
    TEST_ON_BOTH (test_new_version_that_is_not_stored_removes_the_old),
    TEST_ON_BOTH (test_stale_if_error),
    TEST_ON_BOTH (test_stale_reply_is_never_given_unasked),
    TEST_ON_BOTH (test_ranges),
  };

  g_setenv ("XDG_CACHE_HOME", scratch_file ("xdg"), TRUE);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
