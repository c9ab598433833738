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

/* A user who has no token yet, at a server whose replies to "ann" are in the cache: /fresh and /stale. */
typedef struct
{
  Fixture *f;
  Script *script;
  const char *folder;
  FerryHttpClient *client;
  FerryHttpSignIn *sign_in;
  const char *token_url;
  Event renewals;
} Visit;

#define STORABLE(control, text) "HTTP/1.1 200 OK\r\nCache-Control: " control "\r\nVary: Authorization\r\nContent-Length: 5\r\n\r\n" text
#define IF_ERROR "stale-if-error=3600"

static char *
fetch_token (FerryHttpClient *client,
             gpointer data,
             GError **error)
{
  Visit *self = data;
  g_autoptr (FerryHttpRequest) post = ferry_http_request_new ("POST", self->token_url);
  g_autoptr (FerryHttpResponse) response = NULL;

  event_signal (&self->renewals);
  response = ferry_http_client_send (client, post, NULL, error);
  return response != NULL ? ferry_http_response_dup_text (response, error) : NULL;
}

static void
visit_add_account (Visit *self,
                   const char *account,
                   const char *token)
{
  g_clear_object (&self->sign_in);
  self->sign_in = ferry_http_sign_in_new (account);
  ferry_http_sign_in_add_origin (self->sign_in, script_get_url (self->script), NULL);
  ferry_http_sign_in_set_token (self->sign_in, token);
  ferry_http_sign_in_set_renew_func (self->sign_in, fetch_token, self, NULL);
  ferry_http_client_add_sign_in (self->client, self->sign_in);
}

static void
visit_as (Visit *self,
          const char *account,
          const char *token)
{
  g_clear_object (&self->client);
  self->client = ferry_http_client_new (self->f->handle);
  ferry_http_client_set_cache (self->client, self->folder, 1024 * 1024);
  visit_add_account (self, account, token);
}

static FerryHttpRequest *
visit_prepare (Visit *self,
               const char *path,
               const char *control)
{
  FerryHttpRequest *get = GET (lasting ("%s%s", script_get_url (self->script), path));

  ferry_http_request_set_header (get, "Cache-Control", control, NULL);
  return get;
}

#define visit_get(self, path, control) ferry_http_send ((self)->f->handle, (self)->client, visit_prepare (self, path, control))

static void
visit_init (Visit *self,
            Fixture *f)
{
  static guint n_folders;

  *self = (Visit){ f, script_new (), scratch_file (lasting ("visit-%u", n_folders++)), .token_url = refusing_url () };
  script_add (self->script, STORABLE ("max-age=3600", "fresh"), THEN_KEEP);
  script_add (self->script, STORABLE ("max-age=0", "stale"), THEN_KEEP);
  visit_as (self, "ann", "first");
  response_of (visit_get (self, "/fresh", NULL));
  response_of (visit_get (self, "/stale", NULL));
  visit_as (self, "ann", NULL);
}

/* @n_requests is how many the server has had besides the first two. */
static void
visit_end (Visit *self,
           guint n_requests)
{
  assert_true (ferry_runtime_shutdown (self->f->runtime, FERRY_FOREVER, NULL));
  assert_int_equal (script_get_requests (self->script)->count, 2 + n_requests);
  g_object_unref (self->client);
  g_object_unref (self->sign_in);
  script_free (self->script);
}

static void
the_cache_answers_before_the_first_token (void **state)
{
  g_autoptr (GFile) target = new_target ();
  FerryHttpRequest *reload;
  Visit v;

  visit_init (&v, *state);
  assert_string_equal (text_of (visit_get (&v, "/fresh", NULL)), "fresh");
  assert_string_equal (text_of (visit_get (&v, "/stale", "only-if-cached, max-stale")), "stale");
  assert_contains (error_of (visit_get (&v, "/stale", "only-if-cached"))->message, "status 504");
  assert_int_equal (drain (response_of (ferry_http_open (v.f->handle, v.client, visit_prepare (&v, "/fresh", NULL))), NULL), 5);
  response_of (ferry_http_download (v.f->handle, v.client, visit_prepare (&v, "/fresh", NULL), target));
  assert_only_file (target, "fresh");
  ferry_http_client_set_header (v.client, "Cache-Control", "max-stale", NULL);
  assert_string_equal (text_of (visit_get (&v, "/stale", NULL)), "stale");
  ferry_http_client_set_header (v.client, "Cache-Control", NULL, NULL);
  assert_int_equal (v.renewals.count, 0);

  assert_http_error (visit_get (&v, "/stale", NULL), CONNECT);
  assert_http_error (visit_get (&v, "/fresh", "no-cache"), CONNECT);
  assert_http_error (visit_get (&v, "/fresh", "no-store"), CONNECT);
  assert_http_error (visit_get (&v, "/other", "odd=\"unclosed"), CONNECT);
  reload = visit_prepare (&v, "/fresh", NULL);
  ferry_http_request_set_header (reload, "Pragma", "no-cache", NULL);
  assert_http_error (ferry_http_send (v.f->handle, v.client, reload), CONNECT);
  visit_end (&v, 0);
}

static void
a_stale_reply_stands_in_for_a_renewal_only_in_an_outage (void **state)
{
  g_autoptr (Script) issuer = script_new ();
  Visit v;

  visit_init (&v, *state);
  assert_int_equal (ferry_http_response_get_source (response_of (visit_get (&v, "/stale", IF_ERROR))), FERRY_HTTP_SOURCE_CACHE_STALE);
  assert_http_error (visit_get (&v, "/other", IF_ERROR), CONNECT);

  v.token_url = script_get_url (issuer);
  script_add (issuer, "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n", THEN_KEEP);
  script_add (issuer, REFUSAL, THEN_KEEP);
  script_add (issuer, REPLY_OK, THEN_KEEP);
  assert_string_equal (text_of (visit_get (&v, "/stale", IF_ERROR)), "stale");
  assert_contains (error_of (visit_get (&v, "/stale", IF_ERROR))->message, "status 401");

  /* The server gets the request as it was made, and the reply's own stale-if-error counts too. */
  script_add (v.script, STORABLE ("max-age=0, " IF_ERROR, "newer"), THEN_KEEP);
  script_add (v.script, REFUSAL, THEN_KEEP);
  assert_string_equal (text_of (visit_get (&v, "/stale", IF_ERROR)), "newer");
  assert_contains (script_get_request (v.script, 2), "Authorization: Bearer ok\r\n");
  assert_contains (script_get_request (v.script, 2), "Cache-Control: " IF_ERROR "\r\n");
  v.token_url = refusing_url ();
  assert_string_equal (text_of (visit_get (&v, "/stale", NULL)), "newer");
  visit_end (&v, 2);
}

static void
no_other_account_gets_a_reply_without_a_token (void **state)
{
  Visit v;

  visit_init (&v, *state);
  visit_as (&v, NULL, NULL);
  assert_http_error (visit_get (&v, "/fresh", IF_ERROR), CONNECT);
  visit_as (&v, "bob", NULL);
  assert_http_error (visit_get (&v, "/fresh", IF_ERROR), CONNECT);

  /* The first sign-in of a client has the request. */
  visit_add_account (&v, "ann", "first");
  assert_http_error (visit_get (&v, "/fresh", IF_ERROR), CONNECT);

  /* One that has signed out is nobody. */
  visit_as (&v, "ann", NULL);
  ferry_http_sign_in_set_renew_func (v.sign_in, NULL, NULL, NULL);
  assert_contains (error_of (visit_get (&v, "/fresh", "only-if-cached"))->message, "status 504");
  visit_end (&v, 0);
}

static FerryHttpResponse *
replace_cache_control (FerryHttpRequest *request,
                       FerryHttpChain *next,
                       gpointer data,
                       GError **error)
{
  ferry_http_request_set_header (request, "Cache-Control", "max-stale", NULL);
  return ferry_http_chain_send (next, request, error);
}

static void
a_later_interceptor_cannot_send_a_look_to_the_server (void **state)
{
  Visit v;

  visit_init (&v, *state);
  ferry_http_client_add_interceptor (v.client, replace_cache_control, NULL, NULL);
  assert_string_equal (text_of (visit_get (&v, "/stale", NULL)), "stale");
  assert_http_error (visit_get (&v, "/other", NULL), CONNECT);
  visit_end (&v, 0);
}

static void
the_cache_answers_while_a_renewal_waits_but_not_after_a_cancel (void **state)
{
  g_autoptr (Script) issuer = script_new ();
  FerryFuture *waiting;
  Visit v;

  visit_init (&v, *state);
  v.token_url = script_get_url (issuer);
  script_add (issuer, "", THEN_STALL);
  waiting = visit_get (&v, "/stale", IF_ERROR);
  iterate_until (script_get_requests (issuer)->count == 1);
  assert_string_equal (text_of (visit_get (&v, "/fresh", NULL)), "fresh");
  ferry_future_cancel (waiting);
  assert_cancelled (waiting);
  visit_end (&v, 0);
}

static void
give_up (FerryHttpSignIn *sign_in)
{
  ferry_http_sign_in_set_token (sign_in, NULL);
}

static void
a_handler_that_gives_up_in_an_outage_leaves_the_cache_to_answer (void **state)
{
  FerryFuture *asking;
  Visit v;

  visit_init (&v, *state);
  ferry_http_sign_in_set_renew_func (v.sign_in, NULL, NULL, NULL);
  g_signal_connect (v.sign_in, "needs-token", G_CALLBACK (give_up), NULL);
  script_add (v.script, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", THEN_CLOSE);
  assert_string_equal (text_of (visit_get (&v, "/fresh", NULL)), "fresh");
  asking = visit_get (&v, "/stale", IF_ERROR);
  iterate_until (ferry_future_is_done (asking));
  assert_string_equal (text_of (asking), "stale");
  visit_end (&v, 1);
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
    TEST_ON_BOTH (the_cache_answers_before_the_first_token),
    TEST_ON_MULTI_THREAD (a_stale_reply_stands_in_for_a_renewal_only_in_an_outage),
    TEST_ON_MULTI_THREAD (no_other_account_gets_a_reply_without_a_token),
    TEST_ON_MULTI_THREAD (a_later_interceptor_cannot_send_a_look_to_the_server),
    TEST_ON_BOTH (the_cache_answers_while_a_renewal_waits_but_not_after_a_cancel),
    TEST_ON_MULTI_THREAD (a_handler_that_gives_up_in_an_outage_leaves_the_cache_to_answer),
    TEST_ON_MULTI_THREAD (apache_takes_a_digest),
    TEST_ON_MULTI_THREAD (httpbin_takes_a_digest_of_sha_256),
    TEST_ON_MULTI_THREAD (the_strongest_challenge_is_answered),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
