/* SPDX-License-Identifier: MIT */

/* What requests look like to a server that decodes them: httpbin answers with that as JSON. */

#include "tests/bridge/http/checks.h"

static void
test_methods (void **state)
{
  static const char *const methods[] = { "GET", "POST", "PUT", "PATCH", "DELETE", "TRACE" };
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (methods); i++)
    assert_contains (text_of (ferry_http_send (f->handle, NULL, request (methods[i], httpbin_url ("/anything")))),
                     lasting ("\"method\":\"%s\"", methods[i]));

  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, request ("HEAD", httpbin_url ("/gzip")))), "");
}

static void
test_json_body (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *post = request ("POST", httpbin_url ("/post"));
  FerryFuture *future;

  set_text_body (post, "application/json", "{\"n\": 1}");
  future = ferry_http_send (f->handle, NULL, post);
  set_text_body (post, "application/json", "{\"n\": 2}");

  assert_contains (text_of (future), "\"json\":{\"n\":1}");
  assert_contains (text_of (ferry_http_send (f->handle, NULL, post)), "\"json\":{\"n\":2}");
}

static void
test_query_and_form (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *post = request ("POST", httpbin_url ("/anything/caf\xc3\xa9?a=%%20#part"));
  const char *text;

  ferry_http_request_add_query (post, "q&", "x=y+#\xc3\xa9");
  ferry_http_request_add_form_field (post, "artist", "AC/DC & co\r\n");
  ferry_http_request_add_form_field (post, "empty", "");
  text = text_of (ferry_http_send (f->handle, NULL, post));

  assert_contains (text, "\"args\":{\"a\":\" \",\"q&\":\"x=y+#\\u00e9\"}");
  assert_contains (text, "\"form\":{\"artist\":\"AC/DC & co\\r\\n\",\"empty\":\"\"}");
}

static void
test_multipart (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *post = request ("POST", httpbin_url ("/post"));
  g_autoptr (GFile) file = g_file_new_for_path (scratch_file ("a \"quoted\"\nname"));
  g_autoptr (GBytes) bytes = g_bytes_new_static ("in memory", 9);
  const char *text;

  write_file (g_file_peek_path (file), "on disk");
  ferry_http_request_add_form_field (post, "title", "Cover");
  ferry_http_request_add_form_bytes (post, "a", "a.txt", "text/plain", bytes);
  ferry_http_request_add_form_file (post, "b", NULL, file);
  text = text_of (ferry_http_send (f->handle, NULL, post));

  assert_contains (text, "\"files\":{\"a\":\"in memory\",\"b\":\"on disk\"}");
  assert_contains (text, "\"form\":{\"title\":\"Cover\"}");
}

static void
test_authentication (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *get = GET (httpbin_url ("/basic-auth/ann/a:b"));
  g_autoptr (GError) error = NULL;

  assert_http_error (ferry_http_send (f->handle, NULL, get), STATUS);
  assert_true (ferry_http_request_set_basic_auth (get, "ann", "a:b", NULL));
  assert_contains (text_of (ferry_http_send (f->handle, NULL, get)), "\"authenticated\":true");
  assert_false (ferry_http_request_set_basic_auth (get, "ann:a", "b", &error));
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST);

  get = GET (httpbin_url ("/headers"));
  assert_true (ferry_http_request_set_bearer_auth (get, "t0ken", NULL));
  assert_contains (text_of (ferry_http_send (f->handle, NULL, get)), "\"Authorization\":\"Bearer t0ken\"");
}

static void
test_headers (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *get = GET (httpbin_url ("/headers"));
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *text;

  assert_contains (text_of (ferry_http_send (f->handle, client, get)), "\"User-Agent\":\"Ferry/");

  ferry_http_client_set_header (client, "User-Agent", "Lyrics/2", NULL);
  ferry_http_client_set_header (client, "X-Both", "client", NULL);
  ferry_http_request_set_header (get, "x-both", "request", NULL);
  ferry_http_request_add_header (get, "X-Twice", "1", NULL);
  ferry_http_request_add_header (get, "X-Twice", "2", NULL);
  ferry_http_request_set_header (get, "X-Empty", "", NULL);
  text = text_of (ferry_http_send (f->handle, client, get));

  assert_contains (text, "\"User-Agent\":\"Lyrics/2\"");
  assert_contains (text, "\"X-Both\":\"request\"");
  assert_contains (text, "\"X-Twice\":\"1,2\"");
  assert_contains (text, "\"X-Empty\":\"\"");
}

static void
test_repeated_response_headers (void **state)
{
  Fixture *f = *state;
  FerryHttpResponse *response = response_of (ferry_http_get (f->handle, httpbin_url ("/response-headers?Link=a&Link=b")));
  g_auto (GStrv) values = ferry_http_response_dup_header_values (response, "link");
  g_auto (GStrv) names = ferry_http_response_dup_header_names (response);

  assert_true (g_strv_equal ((const char **) values, (const char *[]){ "a", "b", NULL }));
  assert_true (g_strv_contains ((const char **) names, "link"));
  assert_null (ferry_http_response_get_header (response, "X-Absent"));
}

static void
test_cookies (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *get = GET (httpbin_url ("/cookies/set?id=7"));
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryHttpClient) other = ferry_http_client_new (f->handle);

  assert_contains (text_of (ferry_http_send (f->handle, client, get)), "\"cookies\":{}");

  ferry_http_client_set_keep_cookies (client, TRUE);
  ferry_http_client_set_keep_cookies (other, TRUE);
  assert_contains (text_of (ferry_http_send (f->handle, client, get)), "\"cookies\":{\"id\":\"7\"}");

  get = GET (httpbin_url ("/cookies"));
  assert_contains (text_of (ferry_http_send (f->handle, client, get)), "\"cookies\":{\"id\":\"7\"}");
  assert_contains (text_of (ferry_http_send (f->handle, other, get)), "\"cookies\":{}");

  get = GET (httpbin_url ("/redirect-to?url=http://other.example.test%s", strrchr (httpbin_url ("/cookies"), ':')));
  assert_contains (text_of (ferry_http_send (f->handle, client, get)), "\"cookies\":{}");

  get = GET (nginx_url (NGINX_HTTP, "/redirect?to=%s", httpbin_url ("/cookies")));
  assert_contains (text_of (ferry_http_send (f->handle, client, get)), "\"cookies\":{}");
}

static void
test_compression (void **state)
{
  Fixture *f = *state;

  assert_contains (text_of (ferry_http_get (f->handle, httpbin_url ("/gzip"))), "\"gzipped\":true");
  assert_contains (text_of (ferry_http_get (f->handle, httpbin_url ("/deflate"))), "\"deflated\":true");
}

static void
test_redirect_limit (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *get = GET (httpbin_url ("/redirect/10"));

  assert_string_equal (ferry_http_response_get_url (response_of (ferry_http_send (f->handle, NULL, get))), httpbin_url ("/get"));
  assert_http_error (ferry_http_get (f->handle, httpbin_url ("/redirect/11")), REDIRECT);

  ferry_http_request_set_follow_redirects (get, FALSE);
  assert_int_equal (ferry_http_response_get_status (response_of (ferry_http_send (f->handle, NULL, get))), 302);
}

static void
test_status (void **state)
{
  Fixture *f = *state;
  FerryHttpRequest *get = GET (httpbin_url ("/status/418"));
  g_autoptr (GError) copy = g_error_copy (error_of (ferry_http_open (f->handle, NULL, get)));
  g_autofree char *text = ferry_http_response_dup_text (ferry_http_error_get_response (copy), NULL);

  assert_contains (copy->message, "418");
  assert_contains (text, "teapot");

  ferry_http_request_set_check_status (get, FALSE);
  assert_contains (text_of (ferry_http_send (f->handle, NULL, get)), "teapot");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_methods),
    TEST_ON_MULTI_THREAD (test_json_body),
    TEST_ON_MULTI_THREAD (test_query_and_form),
    TEST_ON_MULTI_THREAD (test_multipart),
    TEST_ON_MULTI_THREAD (test_authentication),
    TEST_ON_MULTI_THREAD (test_headers),
    TEST_ON_MULTI_THREAD (test_repeated_response_headers),
    TEST_ON_MULTI_THREAD (test_cookies),
    TEST_ON_MULTI_THREAD (test_compression),
    TEST_ON_MULTI_THREAD (test_redirect_limit),
    TEST_ON_MULTI_THREAD (test_status),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
