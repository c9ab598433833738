/* SPDX-License-Identifier: MIT */

/* TLS, HTTP/2 and the sharing of connections, against nginx. */

#include "tests/bridge/http/checks.h"

#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>

static void
test_get (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;
  const char *url = nginx_url (NGINX_HTTP, "/hello");
  g_autoptr (FerryHttpResponse) response = ferry_block_on (f->handle, ferry_http_get (f->handle, url), &error);

  assert_no_error (error);
  assert_int_equal (ferry_http_response_get_status (response), 200);
  assert_string_equal (ferry_http_response_get_version (response), "HTTP/1.1");
  assert_string_equal (ferry_http_response_get_url (response), url);
  assert_contains (ferry_http_response_get_header (response, "SERVER"), "nginx");
  assert_int_equal (g_bytes_get_size (ferry_http_response_get_body (response)), 6);
  assert_memory_equal (g_bytes_get_data (ferry_http_response_get_body (response), NULL), "hello\n", 6);
  assert_int_equal (ferry_http_get_counter (f->handle, NULL, FERRY_HTTP_COUNTER_COMPLETED), 1);
}

static void
test_versions (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autoptr (FerryHttpClient) old_client = new_trusting_client (f);
  FerryHttpRequest *get = GET (nginx_url (NGINX_HTTPS, "/hello"));

  ferry_http_client_set_allow_http2 (old_client, FALSE);
  assert_string_equal (ferry_http_response_get_version (response_of (ferry_http_send (f->handle, client, get))), "HTTP/2");
  assert_string_equal (ferry_http_response_get_version (response_of (ferry_http_send (f->handle, old_client, get))), "HTTP/1.1");
}

static void
test_certificates_are_verified (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  const char *url = nginx_url (NGINX_HTTPS, "/hello");

  assert_http_error (ferry_http_get (f->handle, url), TLS);
  assert_http_error (ferry_http_send (f->handle, client, GET (lasting ("https://other.example.test%s", strrchr (url, ':')))), TLS);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (url))), "hello\n");

  /* The open connection must not serve a request that trusts something else. */
  ferry_http_client_set_ca_file (client, nginx_file ("client.pem"));
  assert_http_error (ferry_http_send (f->handle, client, GET (url)), TLS);
  ferry_http_client_set_ca_file (client, nginx_file ("missing.pem"));
  assert_http_error (ferry_http_send (f->handle, client, GET (url)), TLS);
}

static void
test_client_certificate (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  const char *url = nginx_url (NGINX_CLIENT_CERT, "/hello");

  assert_http_error (ferry_http_send (f->handle, client, GET (url)), STATUS);

  ferry_http_client_set_certificate (client, nginx_file ("client.pem"), nginx_file ("client.key"), NULL);
  assert_http_error (ferry_http_send (f->handle, client, GET (url)), TLS);

  ferry_http_client_set_certificate (client, nginx_file ("client.pem"), nginx_file ("client.key"), NGINX_KEY_PASSWORD);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (url))), "hello\n");

  /* It is a credential, so it does not follow a redirect. */
  assert_http_error (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTPS, "/redirect?to=%s", url))), STATUS);
}

static void
test_no_redirect_to_http (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  const char *up = nginx_url (NGINX_HTTP, "/redirect?to=%s", nginx_url (NGINX_HTTPS, "/hello"));
  const char *down = nginx_url (NGINX_HTTPS, "/redirect?to=%s", nginx_url (NGINX_HTTP, "/hello"));

  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (up))), "hello\n");
  assert_http_error (ferry_http_send (f->handle, client, GET (down)), REDIRECT);
}

static void
test_unix_socket (void **state)
{
  Fixture *f = *state;
  const char *path = nginx_file ("socket");
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

  ferry_http_client_set_unix_socket (client, path);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET ("http://nowhere.test/hello"))), "hello\n");
}

static guint
count_connections (Fixture *f,
                   FerryHttpClient *client,
                   NginxPort port)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  FerryFuture *futures[30];

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = ferry_http_send (f->handle, client, GET (nginx_url (port, "/connection")));
  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    g_hash_table_add (seen, g_strdup (text_of (futures[i])));

  return g_hash_table_size (seen);
}

static void
test_connections_are_shared (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  assert_int_equal (count_connections (f, client, NGINX_HTTPS), 1);

  ferry_http_client_set_limits (client, 100, 3);
  assert_in_range (count_connections (f, client, NGINX_HTTP), 1, 3);
}

/* libcurl loads the file for every connection as long as it also trusts the system's directory. */
static void
test_ca_file_is_loaded_once (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryHttpRequest *get = GET (nginx_url (NGINX_HTTPS, "/connection"));
  int watcher = inotify_init1 (IN_NONBLOCK | IN_CLOEXEC);
  g_autofree char *first = NULL;
  char events[1024];

  ferry_http_client_set_allow_http2 (client, FALSE);
  ferry_http_request_set_header (get, "Connection", "close", NULL);
  assert_true (inotify_add_watch (watcher, nginx_file ("server.pem"), IN_OPEN) >= 0);

  first = g_strdup (text_of (ferry_http_send (f->handle, client, get)));
  assert_true (read (watcher, events, sizeof events) > 0);
  assert_string_not_equal (text_of (ferry_http_send (f->handle, client, get)), first);

  /* With GnuTLS, libcurl keeps what it has loaded only since 8.9. */
  assert_int_equal (read (watcher, events, sizeof events) < 0, !libcurl_has_gnutls () || libcurl_is_at_least (8, 9));
  close (watcher);
}

static void
test_compressed_reply (void **state)
{
  Fixture *f = *state;
  const char *path = nginx_file ("files/text");
  g_autofree char *text = g_strnfill (300000, 'z');
  FerryHttpResponse *response;

  write_file (path, text);
  assert_string_equal (text_of (ferry_http_get (f->handle, nginx_url (NGINX_HTTP, "/gzip/text"))), text);

  response = response_of (ferry_http_open (f->handle, NULL, GET (nginx_url (NGINX_HTTP, "/gzip/text"))));
  assert_string_equal (ferry_http_response_get_header (response, "Content-Encoding"), "gzip");
  assert_int_equal (drain (response, NULL), 300000);
}

/* Larger than the pipes, so that both directions pause. */
static void
test_round_trip (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autoptr (GBytes) noise = new_noise (3000000);

  for (NginxPort port = NGINX_HTTP; port <= NGINX_HTTPS; port++)
    for (int is_sized = 0; is_sized <= 1; is_sized++)
      {
        const char *url = nginx_url (port, "/files/noise-%d-%d-%d", f->current_thread, port, is_sized);
        g_autoptr (GInputStream) source = g_memory_input_stream_new_from_bytes (noise);
        g_autofree char *copy = g_malloc (3000001);
        FerryHttpRequest *put = request ("PUT", url);
        GInputStream *body;
        gsize size;

        ferry_http_request_set_body_stream (put, NULL, source, is_sized ? 3000000 : -1);
        assert_int_equal (ferry_http_response_get_status (response_of (ferry_http_send (f->handle, client, put))), 201);

        body = ferry_http_response_get_stream (response_of (ferry_http_open (f->handle, client, GET (url))));
        assert_true (g_input_stream_read_all (body, copy, 3000001, &size, NULL, NULL));
        assert_int_equal (size, 3000000);
        assert_int_equal (memcmp (copy, g_bytes_get_data (noise, NULL), size), 0);
      }
}

static void
test_unread_stream_holds_up_no_sibling (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autofree char *text = g_strnfill (4000000, 'x');
  g_autoptr (FerryHttpResponse) unread = NULL;
  g_autoptr (GError) error = NULL;

  write_file (nginx_file ("files/long"), text);
  unread = g_object_ref (response_of (ferry_http_open (f->handle, client, GET (nginx_url (NGINX_HTTPS, "/files/long")))));
  for (int i = 0; i < 2; i++)
    assert_int_equal (strlen (text_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTPS, "/files/long"))))), 4000000);

  assert_int_equal (drain (unread, &error), 4000000);
  assert_no_error (error);
}

static void
test_refused_upload (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autoptr (GFile) endless = g_file_new_for_path ("/dev/zero");

  for (NginxPort port = NGINX_HTTP; port <= NGINX_HTTPS; port++)
    {
      g_autoptr (GFileInputStream) stream = g_file_read (endless, NULL, NULL);
      FerryHttpRequest *post = request ("POST", nginx_url (port, "/small-only"));
      const GError *error;

      ferry_http_request_set_body_stream (post, NULL, G_INPUT_STREAM (stream), G_MAXINT64 / 2);
      error = error_of (ferry_http_send (f->handle, client, post));
      assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
      assert_int_equal (ferry_http_response_get_status (ferry_http_error_get_response (error)), 413);
    }
}

typedef struct
{
  FerryHttpClient *client;
  const char *url;
  Event *entered;
} Callback;

static gpointer
block_on_request (gpointer data,
                  GError **error)
{
  Callback *self = data;
  g_autoptr (FerryHttpRequest) get = ferry_http_request_new ("GET", self->url);

  event_signal (self->entered);
  return ferry_block_on (NULL, ferry_http_send (NULL, self->client, get), error);
}

static void
test_main_loop_runs_while_callbacks_block (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryHttpResponse *occupant;
  FerryFuture *futures[100];
  Callback callbacks[100];
  Event entered = { 0 };

  /* An unread body takes the only slot, so all the callbacks are surely blocked at once. */
  g_autofree char *text = g_strnfill (4000000, 'x');

  write_file (nginx_file ("files/long"), text);
  ferry_http_client_set_limits (client, 1, 1);
  occupant = response_of (ferry_http_open (f->handle, client, GET (nginx_url (NGINX_HTTP, "/files/long"))));

  for (int i = 0; i < 100; i++)
    {
      callbacks[i] = (Callback){ client, nginx_url (i % 2 ? NGINX_HTTPS : NGINX_HTTP, "/slow?s=0.1&say=%d", i), &entered };
      futures[i] = ferry_spawn_blocking (f->handle, block_on_request, &callbacks[i], NULL, g_object_unref);
    }

  wait_for_counter (client, FERRY_HTTP_COUNTER_QUEUED, 100);
  assert_ptr_equal (run_in (IN_MAIN_LOOP, f->handle, return_data, occupant, NULL), occupant);

  ferry_http_client_set_limits (client, 128, 64);
  wait_for_counter (client, FERRY_HTTP_COUNTER_COMPLETED, 100);
  for (int i = 0; i < 100; i++)
    assert_string_equal (text_of (futures[i]), lasting ("%d\n", i));
}

static void
test_ten_thousand_at_once (void **state)
{
  enum
  {
    COUNT = 10000
  };
  Fixture *f = *state;
  const char *url = nginx_url (NGINX_HTTP, "/hello");
  g_autofree FerryFuture **futures = g_new (FerryFuture *, COUNT);
  struct rlimit limit;

  assert_int_equal (getrlimit (RLIMIT_NOFILE, &limit), 0);
  limit.rlim_cur = MIN (limit.rlim_cur, 1024);
  assert_int_equal (setrlimit (RLIMIT_NOFILE, &limit), 0);

  for (int i = 0; i < COUNT; i++)
    futures[i] = ferry_http_get (f->handle, url);
  for (int i = 0; i < COUNT; i++)
    assert_string_equal (text_of (futures[i]), "hello\n");

  assert_int_equal (ferry_http_get_counter (f->handle, NULL, FERRY_HTTP_COUNTER_COMPLETED), COUNT);
  assert_int_equal (ferry_http_get_counter (f->handle, NULL, FERRY_HTTP_COUNTER_QUEUED), 0);
  assert_int_equal (ferry_http_get_counter (f->handle, NULL, FERRY_HTTP_COUNTER_IN_FLIGHT), 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_get),
    TEST_ON_MULTI_THREAD (test_versions),
    TEST_ON_MULTI_THREAD (test_certificates_are_verified),
    TEST_ON_MULTI_THREAD (test_client_certificate),
    TEST_ON_MULTI_THREAD (test_no_redirect_to_http),
    TEST_ON_MULTI_THREAD (test_unix_socket),
    TEST_ON_MULTI_THREAD (test_connections_are_shared),
    TEST_ON_MULTI_THREAD (test_ca_file_is_loaded_once),
    TEST_ON_MULTI_THREAD (test_compressed_reply),
    TEST_ON_BOTH (test_round_trip),
    TEST_ON_MULTI_THREAD (test_unread_stream_holds_up_no_sibling),
    TEST_ON_MULTI_THREAD (test_refused_upload),
    TEST_ON_BOTH (test_main_loop_runs_while_callbacks_block),
    TEST_ON_MULTI_THREAD (test_ten_thousand_at_once),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
