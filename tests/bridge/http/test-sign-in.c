/* SPDX-License-Identifier: MIT */

/* Bearer tokens and Digest authentication. */

#include "tests/bridge/http/checks.h"

#define N_REQUESTS 200
#define API "https://api.test/"
#define REFUSAL "HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"

/* Stands in for a server that takes only the token "new". */
typedef struct
{
  FerryHttpClient *client;
  FerryHttpSignIn *sign_in;
  Event refusals;
  Gate renewal;
  gboolean fails;
} Api;

static FerryHttpResponse *
serve (FerryHttpRequest *request,
       FerryHttpChain *next,
       gpointer data,
       GError **error)
{
  Api *api = data;
  const char *credentials = ferry_http_request_get_header (request, "Authorization");
  g_autoptr (GBytes) token = g_bytes_new_static ("new", 3);

  if (g_str_has_suffix (ferry_http_request_get_url (request), "token"))
    return ferry_http_response_new (request, credentials == NULL && !api->fails ? 200 : 500, NULL, token);
  if (g_strcmp0 (credentials, "Bearer new") == 0)
    return ferry_http_response_new (request, 200, NULL, NULL);

  event_signal (&api->refusals);
  return ferry_http_response_new (request, 401, NULL, NULL);
}

static char *
renew (FerryHttpClient *client,
       gpointer data,
       GError **error)
{
  Api *api = data;
  g_autoptr (FerryHttpRequest) post = ferry_http_request_new ("POST", API "token");
  g_autoptr (FerryHttpResponse) response = NULL;

  pass_gate (&api->renewal, NULL);
  response = ferry_http_client_send (client, post, NULL, error);
  return response != NULL ? ferry_http_response_dup_text (response, error) : NULL;
}

static void
api_init (Api *api,
          FerryHandle *handle,
          const char *token)
{
  *api = (Api){ ferry_http_client_new (handle), ferry_http_sign_in_new ("ann") };
  assert_true (ferry_http_sign_in_add_origin (api->sign_in, "https://API.test:443/any", NULL));
  ferry_http_sign_in_set_token (api->sign_in, token);
  ferry_http_sign_in_set_renew_func (api->sign_in, renew, api, NULL);
  ferry_http_client_add_sign_in (api->client, api->sign_in);
  ferry_http_client_add_interceptor (api->client, serve, api, NULL);
}

static void
api_clear (Api *api,
           Fixture *f)
{
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  g_object_unref (api->client);
  g_object_unref (api->sign_in);
}

static void
send_burst (Fixture *f,
            Api *api,
            FerryFuture **futures)
{
  futures[0] = ferry_http_send (f->handle, api->client, GET (API));
  iterate_until (api->renewal.entered.count == 1);
  for (int i = 1; i < N_REQUESTS; i++)
    futures[i] = ferry_http_send (f->handle, api->client, GET (API));
  iterate_until (api->refusals.count == N_REQUESTS);
}

static void
one_renewal_serves_all_though_the_first_is_cancelled (void **state)
{
  Fixture *f = *state;
  FerryFuture *futures[N_REQUESTS];
  g_autofree char *token = NULL;
  Api api;

  api_init (&api, f->handle, "old");
  send_burst (f, &api, futures);
  ferry_future_cancel (futures[0]);
  assert_cancelled (futures[0]);

  event_signal (&api.renewal.open);
  for (int i = 1; i < N_REQUESTS; i++)
    response_of (futures[i]);
  response_of (ferry_http_send (f->handle, api.client, GET (API)));

  token = ferry_http_sign_in_dup_token (api.sign_in);
  assert_string_equal (token, "new");
  assert_int_equal (api.renewal.entered.count, 1);
  assert_int_equal (api.refusals.count, N_REQUESTS);
  api_clear (&api, f);
}

static void
a_failed_renewal_fails_all_and_is_tried_again_later (void **state)
{
  Fixture *f = *state;
  FerryFuture *futures[N_REQUESTS];
  Api api;

  api_init (&api, f->handle, "old");
  api.fails = TRUE;
  send_burst (f, &api, futures);
  event_signal (&api.renewal.open);
  for (int i = 0; i < N_REQUESTS; i++)
    assert_contains (error_of (futures[i])->message, "status 500");
  assert_int_equal (api.renewal.entered.count, 1);

  api.fails = FALSE;
  response_of (ferry_http_send (f->handle, api.client, GET (API)));
  api_clear (&api, f);
}

static gpointer
send_from_job (gpointer client,
               GError **error)
{
  g_autoptr (FerryHttpRequest) one = ferry_http_request_new ("GET", API);

  return ferry_http_client_send (client, one, NULL, error);
}

static void
a_full_pool_gets_its_first_token (void **state)
{
  Fixture *f = *state;
  Api api;

  fixture_configure (f, "max-blocking-threads", 1);
  api_init (&api, f->handle, NULL);
  event_signal (&api.renewal.open);
  response_of (ferry_spawn_blocking (f->handle, send_from_job, api.client, NULL, g_object_unref));
  assert_int_equal (api.refusals.count, 0);
  api_clear (&api, f);
}

static void
signing_out_beats_a_renewal (void **state)
{
  Fixture *f = *state;
  FerryFuture *future;
  Api api;

  api_init (&api, f->handle, "old");
  future = ferry_http_send (f->handle, api.client, GET (API));
  iterate_until (api.renewal.entered.count == 1);
  ferry_http_sign_in_set_renew_func (api.sign_in, NULL, NULL, NULL);
  ferry_http_sign_in_set_token (api.sign_in, NULL);
  assert_http_error (future, STATUS);

  event_signal (&api.renewal.open);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  assert_null (ferry_http_sign_in_dup_token (api.sign_in));
  api_clear (&api, f);
}

static void
a_renewal_ends_with_its_clients_scope (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Api api;

  api_init (&api, ferry_scope_get_handle (scope), "old");
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_cancelled (ferry_http_send (f->handle, api.client, GET (API)));
  assert_int_equal (api.renewal.entered.count, 0);
  api_clear (&api, f);
}

static char *
count_renewal (FerryHttpClient *client,
               gpointer renewals,
               GError **error)
{
  event_signal (renewals);
  return g_strdup ("renewed");
}

static void
no_token_goes_to_another_origin (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) ours = script_new ();
  g_autoptr (Script) other = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryHttpSignIn) sign_in = ferry_http_sign_in_new (NULL);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("abc", 3, NULL);
  FerryHttpRequest *one;
  Event renewals = { 0 };

  ferry_http_sign_in_add_origin (sign_in, script_get_url (ours), NULL);
  ferry_http_sign_in_set_token (sign_in, "first");
  ferry_http_sign_in_set_renew_func (sign_in, count_renewal, &renewals, NULL);
  ferry_http_client_add_sign_in (client, sign_in);
  script_add (ours, lasting ("HTTP/1.1 302 Found\r\nLocation: %s/\r\nContent-Length: 0\r\n\r\n", script_get_url (other)), THEN_KEEP);
  script_add (ours, REFUSAL, THEN_KEEP);
  script_add (other, REFUSAL, THEN_KEEP);

  assert_http_error (ferry_http_send (f->handle, client, GET (script_get_url (ours))), STATUS);
  assert_http_error (ferry_http_send (f->handle, client, GET (script_get_url (other))), STATUS);
  assert_contains (script_get_request (ours, 0), "Authorization: Bearer first\r\n");
  assert_lacks (script_get_request (other, 0), "Authorization");
  assert_lacks (script_get_request (other, 1), "Authorization");
  assert_int_equal (renewals.count, 0);

  /* A token that is refused again is not renewed again, and a stream is not sent twice. */
  assert_http_error (ferry_http_send (f->handle, client, GET (script_get_url (ours))), STATUS);
  assert_contains (script_get_request (ours, 2), "Bearer renewed\r\n");
  one = request ("POST", script_get_url (ours));
  ferry_http_request_set_body_stream (one, NULL, stream, 3);
  assert_http_error (ferry_http_send (f->handle, client, one), STATUS);
  assert_int_equal (script_get_requests (ours)->count, 4);
  assert_int_equal (renewals.count, 2);
}

static FerryHttpClient *
new_digest_client (Fixture *f,
                   const char *url,
                   const char *password)
{
  g_autoptr (FerryHttpSignIn) sign_in = ferry_http_sign_in_new ("ann");
  FerryHttpClient *client = ferry_http_client_new (f->handle);

  ferry_http_sign_in_add_origin (sign_in, url, NULL);
  ferry_http_sign_in_set_password (sign_in, password);
  ferry_http_client_add_sign_in (client, sign_in);
  return client;
}

static void
apache_takes_a_digest (void **state)
{
  Fixture *f = *state;
  const char *url = apache_url (FALSE, "/digest/echo?a=b%%20c#d");
  g_autoptr (FerryHttpClient) client = new_digest_client (f, url, APACHE_PASSWORD);
  g_autoptr (FerryHttpClient) wrong = new_digest_client (f, url, "guess");
  g_autoptr (GFile) file = g_file_new_for_path (scratch_file ("upload"));
  FerryHttpRequest *post = request ("POST", url);

  write_file (g_file_peek_path (file), "from a file");
  ferry_http_request_set_body_file (post, NULL, file);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, post)), "from a file");
  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_FAILED), 1);

  /* The challenge serves again. */
  assert_string_equal (text_of (ferry_http_send (f->handle, client, post)), "from a file");
  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_FAILED), 1);

  /* A 303 leads there, and the POST is not made a second time. */
  post = request ("POST", apache_url (FALSE, "/to-digest"));
  set_text_body (post, NULL, "once");
  assert_string_equal (text_of (ferry_http_send (f->handle, client, post)), "");

  assert_http_error (ferry_http_send (f->handle, wrong, GET (url)), STATUS);
  assert_int_equal (ferry_http_get_counter (NULL, wrong, FERRY_HTTP_COUNTER_FAILED), 2);
}

static void
httpbin_takes_a_digest_of_sha_256 (void **state)
{
  Fixture *f = *state;
  const char *url = httpbin_url ("/digest-auth/auth/ann/pass/SHA-256");
  g_autoptr (FerryHttpClient) client = new_digest_client (f, url, "pass");

  assert_contains (text_of (ferry_http_send (f->handle, client, GET (url))), "ann");
}

static void
the_strongest_challenge_is_answered (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = new_digest_client (f, script_get_url (script), "pass");

  script_add (script,
              "HTTP/1.1 401 No\r\nContent-Length: 0\r\nWWW-Authenticate: Negotiate abc==, Digest realm=a, nonce=weak\r\n"
              "WWW-Authenticate: Basic realm=\"x, Digest\", digest realm = \"a\\\"b\", nonce=\"n\", algorithm=SHA-256, "
              "Digest realm=a, nonce=other, algorithm=SHA-512-256\r\n\r\n",
              THEN_KEEP);
  script_add (script, "HTTP/1.1 401 No\r\nContent-Length: 0\r\nWWW-Authenticate: Digest realm=r, nonce=fresh, stale=TRUE\r\n\r\n", THEN_KEEP);
  script_add (script, "HTTP/1.1 401 No\r\nContent-Length: 0\r\nWWW-Authenticate: Basic realm=r\r\n\r\n", THEN_KEEP);

  assert_http_error (ferry_http_send (f->handle, client, GET (script_get_url (script))), STATUS);
  assert_int_equal (script_get_requests (script)->count, 3);
  assert_contains (script_get_request (script, 1), "realm=\"a\\\"b\", nonce=\"n\", uri=\"/\", algorithm=SHA-256");
  assert_contains (script_get_request (script, 2), "response=\"ce271160974e81651f8c124a6c3f3761\"");
}

#define CHALLENGE "HTTP/1.1 401 No\r\nContent-Length: 0\r\nWWW-Authenticate: Digest realm=r, nonce=n\r\n\r\n"
#define REDIRECT(status, url) lasting ("HTTP/1.1 " status " There\r\nLocation: %s\r\nContent-Length: 0\r\n\r\n", url)

static FerryHttpClient *
new_signed_client (Fixture *f,
                   Script *script,
                   gboolean by_digest)
{
  static Event renewals;
  g_autoptr (FerryHttpSignIn) sign_in = ferry_http_sign_in_new ("ann");
  FerryHttpClient *client = ferry_http_client_new (f->handle);

  ferry_http_sign_in_add_origin (sign_in, script_get_url (script), NULL);
  ferry_http_sign_in_set_password (sign_in, by_digest ? "pass" : NULL);
  ferry_http_sign_in_set_renew_func (sign_in, count_renewal, &renewals, NULL);
  ferry_http_client_add_sign_in (client, sign_in);
  return client;
}

static void
a_post_that_was_redirected_is_not_made_again (void **state)
{
  Fixture *f = *state;

  for (gboolean by_digest = FALSE; by_digest <= TRUE; by_digest++)
    {
      g_autoptr (Script) script = script_new ();
      g_autoptr (FerryHttpClient) client = new_signed_client (f, script, by_digest);

      script_add (script, REDIRECT ("303", "/form"), THEN_KEEP);
      script_add (script, CHALLENGE, THEN_KEEP);
      script_add (script, REPLY_OK, THEN_KEEP);
      assert_string_equal (text_of (ferry_http_send (f->handle, client, request ("POST", lasting ("%s/form", script_get_url (script))))), "ok");
      assert_contains (script_get_request (script, 2), "GET /form ");
      assert_contains (script_get_request (script, 2), "Authorization: ");
    }
}

static void
another_origin_cannot_choose_what_is_signed (void **state)
{
  Fixture *f = *state;

  for (gboolean by_digest = FALSE; by_digest <= TRUE; by_digest++)
    {
      g_autoptr (Script) ours = script_new ();
      g_autoptr (Script) other = script_new ();
      g_autoptr (FerryHttpClient) client = new_signed_client (f, ours, by_digest);

      script_add (ours, REDIRECT ("307", script_get_url (other)), THEN_KEEP);
      script_add (other, REDIRECT ("307", lasting ("%s/delete", script_get_url (ours))), THEN_KEEP);
      script_add (ours, CHALLENGE, THEN_KEEP);
      assert_http_error (ferry_http_send (f->handle, client, GET (script_get_url (ours))), STATUS);
      assert_int_equal (script_get_requests (ours)->count, 2);
      assert_lacks (script_get_request (ours, 1), "Authorization");
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (one_renewal_serves_all_though_the_first_is_cancelled),
    TEST_ON_MULTI_THREAD (a_failed_renewal_fails_all_and_is_tried_again_later),
    TEST_ON_MULTI_THREAD (a_full_pool_gets_its_first_token),
    TEST_ON_MULTI_THREAD (signing_out_beats_a_renewal),
    TEST_ON_MULTI_THREAD (a_renewal_ends_with_its_clients_scope),
    TEST_ON_MULTI_THREAD (no_token_goes_to_another_origin),
    TEST_ON_MULTI_THREAD (a_post_that_was_redirected_is_not_made_again),
    TEST_ON_MULTI_THREAD (another_origin_cannot_choose_what_is_signed),
    TEST_ON_MULTI_THREAD (apache_takes_a_digest),
    TEST_ON_MULTI_THREAD (httpbin_takes_a_digest_of_sha_256),
    TEST_ON_MULTI_THREAD (the_strongest_challenge_is_answered),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
