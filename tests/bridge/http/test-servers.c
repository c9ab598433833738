/* SPDX-License-Identifier: MIT */

/* The same plain requests to each server, to a proxy in front of it, and through a bad network. */

#include "tests/bridge/http/checks.h"

#define NOISE_SIZE 1500000

typedef struct
{
  const char *url;
  const char *version;
  const char *echo_path;
} Site;

static FerryFuture *
send_to (Fixture *f,
         FerryHttpClient *client,
         const char *method,
         const char *site,
         const char *path)
{
  return ferry_http_send (f->handle, client, request (method, lasting ("%s%s", site, path)));
}

static void
check_gets (Fixture *f,
            FerryHttpClient *client,
            Site site,
            GBytes *noise)
{
  FerryFuture *futures[150];
  FerryHttpResponse *response;
  const GError *error;

  response = response_of (send_to (f, client, "GET", site.url, "/files/noise"));
  assert_string_equal (ferry_http_response_get_version (response), site.version);
  assert_bytes_equal (ferry_http_response_get_body (response), noise);

  response = response_of (send_to (f, client, "HEAD", site.url, "/files/noise"));
  assert_string_equal (ferry_http_response_get_header (response, "Content-Length"), G_STRINGIFY (NOISE_SIZE));
  assert_int_equal (g_bytes_get_size (ferry_http_response_get_body (response)), 0);

  response = response_of (ferry_http_open (f->handle, client, GET (lasting ("%s/files/noise", site.url))));
  assert_int_equal (drain (response, NULL), NOISE_SIZE);

  error = error_of (send_to (f, client, "GET", site.url, "/files/missing"));
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
  assert_int_equal (ferry_http_response_get_status (ferry_http_error_get_response (error)), 404);

  /* A body that is given up leaves the client fit for more. */
  response_of (ferry_http_open (f->handle, client, GET (lasting ("%s/files/noise", site.url))));
  assert_string_equal (text_of (send_to (f, client, "GET", site.url, "/files/small")), "small");

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = send_to (f, client, "GET", site.url, "/files/small");
  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    assert_string_equal (text_of (futures[i]), "small");
}

static void
check_posts (Fixture *f,
             FerryHttpClient *client,
             Site site,
             GBytes *noise)
{
  /* Some echo while they read, which is safe only within the sockets' buffers. */
  g_autoptr (GBytes) body = g_bytes_new_from_bytes (noise, 0, 50000);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_bytes (body);
  FerryHttpRequest *post = request ("POST", lasting ("%s%s", site.url, site.echo_path));

  ferry_http_request_set_body (post, "application/octet-stream", body);
  assert_bytes_equal (ferry_http_response_get_body (response_of (ferry_http_send (f->handle, client, post))), body);
  ferry_http_request_set_body_stream (post, "application/octet-stream", stream, 50000);
  assert_bytes_equal (ferry_http_response_get_body (response_of (ferry_http_send (f->handle, client, post))), body);
}

/* @proxy may be NULL. */
static void
check_site (Fixture *f,
            const char *proxy,
            Site site)
{
  g_autoptr (FerryHttpClient) getter = new_trusting_client (f);
  g_autoptr (FerryHttpClient) poster = new_trusting_client (f);
  g_autoptr (GBytes) noise = new_noise (NOISE_SIZE);
  g_autoptr (GBytes) small = g_bytes_new_static ("small", 5);

  publish_file ("noise", noise);
  publish_file ("small", small);
  ferry_http_client_set_allow_http2 (getter, g_str_equal (site.version, "HTTP/2"));
  ferry_http_client_set_allow_http2 (poster, g_str_equal (site.version, "HTTP/2"));
  if (proxy != NULL)
    {
      ferry_http_client_set_proxy (getter, proxy);
      ferry_http_client_set_proxy (poster, proxy);
    }

  check_gets (f, getter, site, noise);
  check_posts (f, poster, site, noise);
}

static void
test_nginx (void **state)
{
  check_site (*state, NULL, (Site){ get_nginx_url (NGINX_HTTP, ""), "HTTP/1.1", "/echo" });
  check_site (*state, NULL, (Site){ get_nginx_url (NGINX_HTTPS, ""), "HTTP/2", "/echo" });
}

static void
test_apache (void **state)
{
  check_site (*state, NULL, (Site){ get_apache_url (FALSE, ""), "HTTP/1.1", "/echo" });
  check_site (*state, NULL, (Site){ get_apache_url (TRUE, ""), "HTTP/1.1", "/echo" });
  check_site (*state, NULL, (Site){ get_apache_url (TRUE, ""), "HTTP/2", "/echo" });
}

static void
test_nghttpd (void **state)
{
  check_site (*state, NULL, (Site){ get_nghttpd_url ("--echo-upload", ""), "HTTP/2", "/echo" });
}

static void
test_tinyproxy (void **state)
{
  check_site (*state, tinyproxy_url ("user:secret"), (Site){ get_nginx_url (NGINX_HTTP, ""), "HTTP/1.1", "/echo" });
  check_site (*state, tinyproxy_url ("user:secret"), (Site){ get_nginx_url (NGINX_HTTPS, ""), "HTTP/2", "/echo" });
}

static void
test_split (void **state)
{
  Fixture *f = *state;

  for (NginxPort port = NGINX_HTTP; port <= NGINX_HTTPS; port++)
    {
      g_autoptr (Relay) relay = relay_new (nginx_url (port, "/"));
      g_autoptr (FerryHttpClient) client = new_trusting_client (f);

      relay_treat_new (relay, RELAY_UP, RELAY_SPLIT);
      relay_treat_new (relay, RELAY_DOWN, RELAY_SPLIT);
      assert_string_equal (text_of (send_to (f, client, "GET", relay_get_url (relay), "/slow?s=0&say=split")), "split\n");
    }
}

static void
test_delayed (void **state)
{
  Fixture *f = *state;

  for (NginxPort port = NGINX_HTTP; port <= NGINX_HTTPS; port++)
    {
      g_autoptr (Relay) relay = relay_new (nginx_url (port, "/"));
      g_autoptr (FerryHttpClient) client = new_trusting_client (f);
      FerryFuture *delayed;

      relay_treat_new (relay, RELAY_DOWN, RELAY_HOLD);
      delayed = send_to (f, client, "GET", relay_get_url (relay), "/hello");
      event_wait (relay_get_arrivals (relay, RELAY_DOWN), 1);

      assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (nginx_url (port, "/hello")))), "hello\n");
      assert_false (ferry_future_is_done (delayed));
      relay_treat_open (relay, RELAY_DOWN, RELAY_PASS);
      assert_string_equal (text_of (delayed), "hello\n");
    }
}

static void
test_dropped (void **state)
{
  Fixture *f = *state;
  g_autoptr (Relay) relay = relay_new (nginx_url (NGINX_HTTP, "/"));
  FerryHttpRequest *get = GET (lasting ("%s/hello", relay_get_url (relay)));

  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, get)), "hello\n");
  relay_treat_open (relay, RELAY_UP, RELAY_DROP);
  ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_STALL, 50);
  assert_timed_out (ferry_http_send (f->handle, NULL, get), "stall");
  event_wait (relay_get_hang_ups (relay), 1);
  assert_int_equal (relay_get_connections (relay)->count, 1);
}

/* The server has acted, and its reply is lost. */
static void
test_reply_is_cut_off (void **state)
{
  Fixture *f = *state;

  for (RelayMode mode = RELAY_CLOSE; mode <= RELAY_RESET; mode++)
    {
      g_autoptr (Relay) relay = relay_new (nginx_url (NGINX_HTTP, "/"));
      const char *path = lasting ("/hello?log=1&mode=%d", mode);

      relay_treat_new (relay, RELAY_DOWN, mode);
      assert_http_error (send_to (f, NULL, "POST", relay_get_url (relay), path), TRUNCATED);
      nginx_wait_for_log (lasting ("POST %s 200\n", path));
      assert_int_equal (relay_get_connections (relay)->count, 1);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_nginx),
    TEST_ON_MULTI_THREAD (test_apache),
    TEST_ON_MULTI_THREAD (test_nghttpd),
    TEST_ON_MULTI_THREAD (test_tinyproxy),
    TEST_ON_MULTI_THREAD (test_split),
    TEST_ON_MULTI_THREAD (test_delayed),
    TEST_ON_MULTI_THREAD (test_dropped),
    TEST_ON_MULTI_THREAD (test_reply_is_cut_off),
  };

  print_message ("%s\n", libcurl_describe ());
  return cmocka_run_group_tests (tests, NULL, NULL);
}
