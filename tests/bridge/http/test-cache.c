/* SPDX-License-Identifier: MIT */

/* What the cache answers, and how it meets the rest of the client. tests/cache-suite has RFC 9111 at length. */

#include "tests/bridge/http/cache-checks.h"

#include "tests/support/servers/process.h"

#define TAG "ETag: \"1\"\r\n"
#define OFFLINE "Cache-Control: only-if-cached, max-stale"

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
test_variants (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, FRESH "Vary: accept-language\r\n", "en");
  for (int i = 0; i < 10; i++)
    add_reply (rig, 200, FRESH "Vary: accept-language\r\n", "other");
  add_reply (rig, 200, FRESH, "any");
  assert_gets (rig, "/", "Accept-Language: en, de", "200 server en");
  assert_gets (rig, "/", "", "200 server other");
  assert_gets (rig, "/", "Accept-Language: EN\nAccept-Language: de", "200 cache en");

  for (int i = 0; i < 9; i++)
    assert_gets (rig, "/", lasting ("Accept-Language: x%d", i), "200 server other");
  assert_int_equal (count_entries (rig->folder), 8);

  assert_gets (rig, "/", "Accept-Language: fr", "200 server any");
  assert_gets (rig, "/", "Accept-Language: x8", "200 cache any");
  assert_int_equal (count_entries (rig->folder), 1);
}

static void
test_no_account_gets_anothers_reply (void **state)
{
  static const char *const askers[][2] = {
    { "", "" },
    { "", "Authorization: Bearer secret-1" },
    { "", "Authorization: Bearer secret-2" },
    { "ann:secret-3@", "" },
    { "ann:secret-4@", "" },
    { "", "Host: other.example" },
  };
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  for (guint i = 0; i < G_N_ELEMENTS (askers); i++)
    add_reply (rig, 200, "Cache-Control: public, max-age=3600\r\n", lasting ("%u", i));

  for (int round = 0; round < 2; round++)
    for (guint i = 0; i < G_N_ELEMENTS (askers); i++)
      {
        rig->url = lasting ("http://%s127.0.0.1:%u", askers[i][0], script_get_port (rig->script));
        assert_gets (rig, "/?secret-5", askers[i][1], lasting ("200 %s %u", round == 0 ? "server" : "cache", i));
      }

  assert_true (run_shell (lasting ("grep -rq max-age '%s' && ! grep -rq secret '%s'", rig->folder, rig->folder)));
  assert_true (run_shell (lasting ("test -z \"$(find '%s' -perm /077)\"", rig->folder)));
}

static FerryHttpSource
get_source (Rig *rig,
            const char *fields)
{
  return ferry_http_response_get_source (response_of (fetch (rig, "/hello", fields)));
}

static void
test_trust_and_certificates_keep_replies_apart (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  const char *lenient = "Cache-Control: max-stale, stale-if-error=1000";
  g_autofree char *pem = NULL;

  rig->url = nginx_url (NGINX_HTTPS, "%s", "");
  assert_true (run_shell ("cp server.pem trusted.pem"));
  ferry_http_client_set_ca_file (rig->client, scratch_file ("trusted.pem"));
  assert_int_equal (get_source (rig, lenient), FERRY_HTTP_SOURCE_SERVER);
  assert_int_equal (get_source (rig, lenient), FERRY_HTTP_SOURCE_CACHE_STALE);
  assert_true (run_shell ("cp client.pem trusted.new && mv trusted.new trusted.pem"));
  assert_gets (rig, "/hello", OFFLINE, "504 cache ");
  ferry_http_client_set_ca_file (rig->client, NULL);
  assert_http_error (fetch (rig, "/hello", lenient), TLS);

  assert_true (g_file_get_contents (nginx_file ("server.pem"), &pem, NULL, NULL));
  assert_true (ferry_http_client_accept_certificate (rig->client, "127.0.0.1", pem, NULL));
  assert_int_equal (get_source (rig, lenient), FERRY_HTTP_SOURCE_SERVER);
  assert_int_equal (get_source (rig, lenient), FERRY_HTTP_SOURCE_CACHE_STALE);
  assert_true (ferry_http_client_accept_certificate (rig->client, "127.0.0.1", NULL, NULL));
  assert_http_error (fetch (rig, "/hello", lenient), TLS);

  rig->url = nginx_url (NGINX_CLIENT_CERT, "%s", "");
  ferry_http_client_set_ca_file (rig->client, nginx_file ("server.pem"));
  ferry_http_client_set_certificate (rig->client, nginx_file ("client.pem"), nginx_file ("client.key"), NGINX_KEY_PASSWORD);
  assert_gets (rig, "/hello", lenient, "200 server hello\n");
  assert_gets (rig, "/hello", lenient, "200 cache-stale hello\n");
  ferry_http_client_set_certificate (rig->client, NULL, NULL, NULL);
  assert_gets (rig, "/hello", OFFLINE, "504 cache ");
}

static void
test_routes_keep_replies_apart (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  add_reply (rig, 200, FRESH, "direct");
  assert_gets (rig, "/hello", "", "200 server direct");
  ferry_http_client_set_proxy (rig->client, refusing_url ());
  assert_gets (rig, "/hello", OFFLINE, "504 cache ");
  ferry_http_client_set_proxy (rig->client, NULL);
  ferry_http_client_set_unix_socket (rig->client, nginx_file ("socket"));
  assert_gets (rig, "/hello", "", "200 server hello\n");
}

static void
test_changes_invalidate (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (Script) other = script_new ();
  const char *elsewhere = script_get_url (other);

  script_add (other, "HTTP/1.1 200 OK\r\n" FRESH "Content-Length: 1\r\n\r\nx", THEN_KEEP);
  response_of (ferry_http_send (rig->handle, rig->client, GET (elsewhere)));
  for (int i = 0; i < 3; i++)
    add_reply (rig, 200, FRESH, "old");
  add_reply (rig, 409, "", "");
  add_reply (rig, 201, lasting ("Location: ../b\r\nContent-Location: %s\r\n", elsewhere), "");
  add_reply (rig, 200, FRESH, "old");
  add_reply (rig, 303, "Location: /b\r\n", "");
  add_reply (rig, 200, FRESH, "new");
  script_add (rig->script, "", THEN_CLOSE);

  assert_gets (rig, "/x/a", "", "200 server old");
  assert_gets (rig, "/x/a", "Authorization: x", "200 server old");
  assert_gets (rig, "/b", "", "200 server old");
  response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "PUT", "/x/a", "")));
  assert_int_equal (count_entries (rig->folder), 4);
  response_of (ferry_http_open (rig->handle, rig->client, prepare (rig, "PUT", "/x/a", "")));
  assert_int_equal (count_entries (rig->folder), 1);
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, GET (elsewhere))), "200 cache x");

  assert_gets (rig, "/b", "", "200 server old");
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, prepare (rig, "POST", "/form", ""))), "200 server new");

  /* It got no reply, but the server may have carried it out. */
  assert_http_error (ferry_http_send (rig->handle, rig->client, prepare (rig, "DELETE", "/b", "")), TRUNCATED);
  assert_gets (rig, "/b", OFFLINE, "504 cache ");
}

static void
test_cancelled_change_invalidates (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->handle);
  g_autoptr (FerryFuture) change = NULL;

  add_reply (rig, 200, FRESH, "old");
  script_add (rig->script, "", THEN_STALL);
  assert_gets (rig, "/", "", "200 server old");
  change = ferry_http_send (ferry_scope_get_handle (scope), rig->client, prepare (rig, "DELETE", "/", ""));
  event_wait (script_get_requests (rig->script), 2);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (count_entries (rig->folder), 0);
}

static ScriptEnding
reply_after_gate (int fd,
                  gpointer gate)
{
  pass_gate (gate, NULL);
  script_say (fd, "HTTP/1.1 200 OK\r\n" FRESH "Content-Length: 4\r\n\r\nlate");
  return THEN_KEEP;
}

static void
test_reply_that_was_overtaken_is_not_stored (void **state)
{
  for (int by_clearing = 0; by_clearing < 2; by_clearing++)
    {
      g_autoptr (Rig) rig = rig_new (*state, MIB);
      FerryFuture *slow;
      Gate gate = { 0 };

      script_add_func (rig->script, reply_after_gate, &gate);
      add_reply (rig, 200, "", "");
      slow = fetch (rig, "/", "");
      event_wait (&gate.entered, 1);
      if (by_clearing)
        assert_yields (ferry_http_clear_cache (rig->handle, rig->client), GINT_TO_POINTER (TRUE));
      else
        response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "PUT", "/", "")));

      event_signal (&gate.open);
      assert_string_equal (describe (slow), "200 server late");
      assert_int_equal (count_entries (rig->folder) + count_drafts (rig->folder), 0);
    }
}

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

static void
test_cookies_are_set_once_and_varied_by (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);

  ferry_http_client_set_keep_cookies (rig->client, TRUE);
  add_reply (rig, 200, FRESH TAG "Set-Cookie: user=ann\r\n", "hello");
  add_reply (rig, 200, FRESH "Vary: Cookie\r\nSet-Cookie: user=bob\r\n", "for ann");
  add_reply (rig, 304, "Set-Cookie: other=1\r\n", "");
  add_reply (rig, 200, FRESH "Vary: Cookie\r\n", "for bob");
  assert_gets (rig, "/a", "", "200 server hello");
  assert_gets (rig, "/b", "", "200 server for ann");
  assert_gets (rig, "/a", "", "200 cache hello");
  assert_gets (rig, "/a", "Cache-Control: no-cache", "200 cache-validated hello");
  assert_gets (rig, "/b", "", "200 server for bob");
  assert_gets (rig, "/b", "", "200 cache for bob");
  assert_contains (script_get_request (rig->script, 3), "user=bob");
  assert_contains (script_get_request (rig->script, 3), "other=1");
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

static void
store_result (GObject *client,
              GAsyncResult *result,
              gpointer data)
{
  *(GAsyncResult **) data = g_object_ref (result);
}

static void
test_clearing_from_the_main_loop (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (GAsyncResult) result = NULL;

  add_reply (rig, 200, FRESH, "one");
  assert_gets (rig, "/", "", "200 server one");
  ferry_http_client_clear_cache_async (rig->client, NULL, store_result, &result);
  iterate_until (result != NULL);
  assert_true (ferry_http_client_clear_cache_finish (rig->client, result, NULL));
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "", "200 cache one");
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
    TEST_ON_MULTI_THREAD (test_variants),
    TEST_ON_MULTI_THREAD (test_no_account_gets_anothers_reply),
    TEST_ON_MULTI_THREAD (test_trust_and_certificates_keep_replies_apart),
    TEST_ON_MULTI_THREAD (test_routes_keep_replies_apart),
    TEST_ON_BOTH (test_changes_invalidate),
    TEST_ON_BOTH (test_cancelled_change_invalidates),
    TEST_ON_BOTH (test_reply_that_was_overtaken_is_not_stored),
    TEST_ON_BOTH (test_redirects_and_retries),
    TEST_ON_BOTH (test_cookies_are_set_once_and_varied_by),
    TEST_ON_BOTH (test_ranges),
    TEST_ON_BOTH (test_bodies_stream_through),
    TEST_ON_BOTH (test_bodies_that_did_not_end_are_not_stored),
    TEST_ON_BOTH (test_hit_waits_for_no_permit_and_misses_share_a_reply),
    TEST_ON_BOTH (test_hit_asks_for_no_proxy),
    TEST_ON_MULTI_THREAD (test_long_hits_hold_a_bounded_number_of_files),
    TEST_ON_BOTH (test_cancelling_at_any_moment),
    TEST_ON_BOTH (test_clearing_from_the_main_loop),
  };

  g_setenv ("XDG_CACHE_HOME", scratch_file ("xdg"), TRUE);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
