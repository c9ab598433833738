/* SPDX-License-Identifier: MIT */

/* The examples of doc/http.md and doc/interceptors.md. */

#include "tests/bridge/http/checks.h"

static char *
fetch_lyrics (FerryHttpClient *client,
              const char *url,
              GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("POST", url);
  g_autoptr (FerryHttpResponse) response = NULL;

  ferry_http_request_add_query (request, "format", "plain");
  ferry_http_request_add_form_field (request, "artist", "AC/DC");
  if (!ferry_http_request_set_bearer_auth (request, "t0ken", error))
    return NULL;

  response = ferry_http_client_send (client, request, NULL, error);
  return response != NULL ? ferry_http_response_dup_text (response, error) : NULL;
}

static gboolean
collect_answer (FerryHttpRequest *request,
                GString *answer,
                GError **error)
{
  g_autoptr (FerryReceiver) events = NULL;
  FerryFuture *listening = ferry_http_listen (NULL, NULL, request, &events);
  g_autoptr (FerryHttpResponse) response = NULL;
  gpointer event;

  while (ferry_receiver_recv (events, &event, NULL))
    {
      g_string_append (answer, ferry_http_event_get_data (event));
      ferry_http_event_unref (event);
    }

  response = ferry_await (listening, error);
  return response != NULL;
}

static void
test_manual (void **state)
{
  g_autoptr (Script) script = script_new ();
  g_autoptr (GString) answer = g_string_new (NULL);
  g_autoptr (FerryHttpClient) client = ferry_http_dup_default_client (NULL);
  g_autofree char *lyrics = NULL;

  script_add (script, REPLY_OK, THEN_KEEP);
  lyrics = fetch_lyrics (client, script_get_url (script), NULL);
  assert_string_equal (lyrics, "ok");
  assert_contains (script_get_request (script, 0), "artist=AC%2FDC");

  script_add (script, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: a\n\ndata: b\n\n", THEN_CLOSE);
  assert_true (collect_answer (GET (script_get_url (script)), answer, NULL));
  assert_string_equal (answer->str, "ab");
}

static char *
renew_token (FerryHttpClient *client,
             gpointer token_url,
             GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("POST", token_url);
  g_autoptr (FerryHttpResponse) response = ferry_http_client_send (client, request, NULL, error);

  return response != NULL ? ferry_http_response_dup_text (response, error) : NULL;
}

static gboolean
sign_in_as (FerryHttpClient *client,
            const char *user,
            const char *site,
            GError **error)
{
  g_autoptr (FerryHttpSignIn) sign_in = ferry_http_sign_in_new (user);

  if (!ferry_http_sign_in_add_origin (sign_in, site, error))
    return FALSE;

  ferry_http_sign_in_set_renew_func (sign_in, renew_token, g_strconcat (site, "/token", NULL), g_free);
  ferry_http_client_add_sign_in (client, sign_in);
  return TRUE;
}

static const char *
describe_as (const char *user,
             const char *site)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);

  ferry_http_client_set_cache (client, scratch_file ("accounts"), 1024 * 1024);
  assert_true (sign_in_as (client, user, site, NULL));
  return text_of (ferry_http_send (NULL, client, GET (lasting ("%s/me", site))));
}

static void
test_sign_in_with_a_cache (void **state)
{
  const char *replies[] = { "t1", "me", "t2", "bo" };
  g_autoptr (Script) script = script_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (replies); i++)
    script_add (script, lasting ("HTTP/1.1 200 OK\r\nCache-Control: max-age=3600\r\nContent-Length: 2\r\n\r\n%s", replies[i]), THEN_KEEP);

  /* An account's replies need no token, and another account has none of them. */
  assert_string_equal (describe_as ("ann", script_get_url (script)), "me");
  assert_contains (script_get_request (script, 1), "Authorization: Bearer t1\r\n");
  assert_string_equal (describe_as ("ann", script_get_url (script)), "me");
  assert_string_equal (describe_as ("bob", script_get_url (script)), "bo");
  assert_contains (script_get_request (script, 3), "Authorization: Bearer t2\r\n");
}

static FerryHttpResponse *
try_mirror (FerryHttpRequest *request,
            FerryHttpChain *next,
            gpointer mirror_url,
            GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_http_chain_send (next, request, error);

  if (response == NULL || ferry_http_response_get_status (response) != 404)
    return g_steal_pointer (&response);

  g_object_set (request, "url", mirror_url, NULL);
  return ferry_http_chain_send (next, request, error);
}

static void
test_mirror (void **state)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);

  ferry_http_client_add_interceptor (client, try_mirror, (gpointer) nginx_url (NGINX_HTTP, "/hello"), NULL);
  assert_string_equal (text_of (ferry_http_send (NULL, client, GET (nginx_url (NGINX_HTTP, "/files/missing")))), "hello\n");
}

static FerryHttpResponse *
fake_server (FerryHttpRequest *request,
             FerryHttpChain *next,
             gpointer data,
             GError **error)
{
  g_autoptr (GBytes) body = g_bytes_new_static ("la la", 5);
  gboolean is_known = g_str_has_prefix (ferry_http_request_get_url (request), "https://lyrics.test/");

  return ferry_http_response_new (request, is_known ? 200 : 404, (const char *[]){ "Content-Type", "text/plain", NULL }, body);
}

static void
test_without_a_server (void **state)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autofree char *lyrics = NULL;

  ferry_http_client_add_interceptor (client, fake_server, NULL, NULL);
  lyrics = fetch_lyrics (client, "https://lyrics.test/1", NULL);
  assert_string_equal (lyrics, "la la");
}

static gboolean
ask_user (const char *host,
          const char *pem,
          GTlsCertificateFlags faults)
{
  return g_str_equal (host, "127.0.0.1") && faults == G_TLS_CERTIFICATE_UNKNOWN_CA;
}

static FerryHttpResponse *
send_or_ask (FerryHttpClient *client,
             FerryHttpRequest *request,
             GError **error)
{
  FerryHttpResponse *response = ferry_http_client_send (client, request, NULL, error);
  GTlsCertificateFlags faults;
  const char *host;
  const char *pem = ferry_http_error_get_certificate (*error, &host, &faults);

  if (pem == NULL || !ask_user (host, pem, faults) || !ferry_http_client_accept_certificate (client, host, pem, NULL))
    return response;

  g_clear_error (error);
  return ferry_http_client_send (client, request, NULL, error);
}

static void
test_asking_about_a_certificate (void **state)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryHttpResponse) response = send_or_ask (client, GET (nginx_url (NGINX_HTTPS, "/hello")), &error);

  assert_no_error (error);
  assert_int_equal (ferry_http_response_get_status (response), 200);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (test_manual),
    TEST (test_sign_in_with_a_cache),
    TEST (test_mirror),
    TEST (test_without_a_server),
    TEST (test_asking_about_a_certificate),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
