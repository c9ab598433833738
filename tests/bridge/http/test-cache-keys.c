/* SPDX-License-Identifier: MIT */

/* What keeps stored replies apart: variants, accounts, trust, routes and cookies. */

#include "tests/bridge/http/cache-checks.h"

#include "tests/support/servers/process.h"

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

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_variants),
    TEST_ON_MULTI_THREAD (test_no_account_gets_anothers_reply),
    TEST_ON_MULTI_THREAD (test_trust_and_certificates_keep_replies_apart),
    TEST_ON_MULTI_THREAD (test_routes_keep_replies_apart),
    TEST_ON_BOTH (test_cookies_are_set_once_and_varied_by),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
