/* SPDX-License-Identifier: MIT */

/* Connections that die, stall, are refused or are left behind. */

#include "tests/bridge/http/checks.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((gsize) 1024 * 1024)

static FerryFuture *
get (Fixture *f,
     FerryHttpClient *client,
     const char *url)
{
  return ferry_http_send (f->handle, client, GET (url));
}

static const char *
through (Relay *relay,
         const char *path)
{
  return lasting ("%s%s", relay_get_url (relay), path);
}

static void
drop_open (Relay *relay)
{
  relay_treat_open (relay, RELAY_UP, RELAY_DROP);
  relay_treat_open (relay, RELAY_DOWN, RELAY_DROP);
}

/* A later request on the same connection has been answered, so nginx has this one. */
static FerryFuture *
start_long_poll (Fixture *f,
                 FerryHttpClient *client,
                 const char *name)
{
  FerryFuture *poll = get (f, client, nginx_url (NGINX_HTTPS, "/stuck?log=1&say=%s", name));

  assert_string_equal (text_of (get (f, client, nginx_url (NGINX_HTTPS, "/hello"))), "hello\n");
  return poll;
}

static void
cancel_and_see_it_logged (FerryFuture *poll,
                          const char *name)
{
  ferry_future_cancel (poll);
  assert_cancelled (poll);
  nginx_wait_for_log (lasting ("say=%s ", name));
}

static void
a_cancelled_stream_reaches_the_server (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryFuture *first = start_long_poll (f, client, "first");
  FerryFuture *second = start_long_poll (f, client, "second");

  cancel_and_see_it_logged (first, "first");
  assert_string_equal (text_of (get (f, client, nginx_url (NGINX_HTTPS, "/hello"))), "hello\n");
  assert_false (ferry_future_is_done (second));
  cancel_and_see_it_logged (second, "second");
}

static void
warm (Fixture *f,
      FerryHttpClient *client,
      Relay *relay,
      guint count)
{
  g_autoptr (GPtrArray) futures = g_ptr_array_new ();

  for (guint i = 0; i < count; i++)
    g_ptr_array_add (futures, get (f, client, through (relay, "/slow?s=0.02&say=warm")));
  for (guint i = 0; i < count; i++)
    assert_string_equal (text_of (futures->pdata[i]), "warm\n");
}

static void
check_change_of_network (Fixture *f,
                         FerryHttpTimeout which,
                         const char *name)
{
  g_autoptr (Relay) shared = relay_new (nginx_url (NGINX_HTTPS, "/"));
  g_autoptr (Relay) serial = relay_new (nginx_url (NGINX_HTTP, "/"));
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryFuture *poll = get (f, client, through (shared, "/slow?s=100"));

  warm (f, client, shared, 1);
  warm (f, client, serial, 4);
  drop_open (shared);
  drop_open (serial);

  FerryHttpRequest *first = GET (through (shared, "/hello"));
  ferry_http_request_set_timeout (first, which, 50);
  assert_timed_out (ferry_http_send (f->handle, client, first), name);

  /* A request that has a longer limit keeps its connection, and nothing new joins it. */
  warm (f, client, shared, 8);
  warm (f, client, serial, 8);
  assert_false (ferry_future_is_done (poll));
  ferry_future_cancel (poll);
  assert_cancelled (poll);
}

static void
one_timeout_retires_every_dead_connection (void **state)
{
  check_change_of_network (*state, FERRY_HTTP_TIMEOUT_STALL, "stall");
  check_change_of_network (*state, FERRY_HTTP_TIMEOUT_TOTAL, "total");
}

static void
connections_are_kept_alive (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  guint n_found = 0;

  script_add (script, REPLY_OK, THEN_KEEP);
  assert_string_equal (text_of (get (f, client, script_get_url (script))), "ok");

  for (int fd = 0; fd < 1024; fd++)
    {
      struct sockaddr_in peer = { 0 };
      int is_on = 0, idle = 0;

      if (getpeername (fd, (struct sockaddr *) &peer, &(socklen_t){ sizeof peer }) < 0 || ntohs (peer.sin_port) != script_get_port (script))
        continue;

      getsockopt (fd, SOL_SOCKET, SO_KEEPALIVE, &is_on, &(socklen_t){ sizeof is_on });
      getsockopt (fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, &(socklen_t){ sizeof idle });
      assert_true (is_on);
      assert_int_equal (idle, 45);
      n_found++;
    }

  assert_int_equal (n_found, 1);
}

static GPtrArray *
start_many (Fixture *f,
            FerryHttpClient *client,
            const char *method,
            const char *url,
            guint count)
{
  GPtrArray *futures = g_ptr_array_new ();

  for (guint i = 0; i < count; i++)
    {
      g_autofree char *numbered = g_strdup_printf ("%s&n=%u", url, i);
      FerryHttpRequest *one = request (method, numbered);

      if (g_str_equal (method, "POST"))
        set_text_body (one, "text/plain", "x");
      g_ptr_array_add (futures, ferry_http_send (f->handle, client, one));
    }

  return futures;
}

static void
send_many (Fixture *f,
           FerryHttpClient *client,
           const char *method,
           const char *url,
           guint count,
           const char *expected)
{
  g_autoptr (GPtrArray) futures = start_many (f, client, method, url, count);

  for (guint i = 0; i < count; i++)
    assert_string_equal (text_of (futures->pdata[i]), expected);
}

static void
posts_that_a_goaway_leaves_out_are_served_once (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  g_autofree char *log = NULL;
  g_auto (GStrv) lines = NULL;

  send_many (f, client, "POST", nginx_url (NGINX_HTTPS, "/echo?log=1"), 5000, "x");

  log = nginx_dup_log ();
  lines = g_strsplit (log, "\n", -1);
  for (char **line = lines; *line != NULL; line++)
    if (g_str_has_prefix (*line, "POST /echo"))
      assert_true (g_hash_table_add (seen, *line));
  assert_int_equal (g_hash_table_size (seen), 5000);
}

/* tinyproxy resets a client that is slow to read its last replies, which cuts those short. */
static void
send_many_by_proxy (Fixture *f,
                    FerryHttpClient *client,
                    const char *method,
                    const char *path,
                    guint count,
                    const char *expected)
{
  g_autoptr (GPtrArray) futures = start_many (f, client, method, nginx_url (NGINX_HTTPS, "%s", path), count);

  for (guint i = 0; i < count; i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (FerryHttpResponse) response = ferry_await (futures->pdata[i], &error);

      if (response != NULL)
        {
          assert_string_equal (g_bytes_get_data (ferry_http_response_get_body (response), NULL), expected);
          continue;
        }

      assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
      nginx_wait_for_log (lasting ("%s %s&n=%u ", method, path, i));
    }
}

static void
a_goaway_through_a_proxy_fails_nothing_that_it_leaves_out (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  ferry_http_client_set_proxy (client, tinyproxy_url ("user:secret"));
  send_many_by_proxy (f, client, "GET", "/hello?log=1&proxy=1", 2200, "hello\n");
  send_many_by_proxy (f, client, "POST", "/echo?log=1&proxy=1", 1200, "x");
}

static void
posts_beyond_the_servers_streams_are_served (void **state)
{
  Fixture *f = *state;
  g_autoptr (GBytes) text = g_bytes_new_static ("few", 3);

  publish_file ("few", text);
  for (int i = 0; i < 5; i++)
    {
      g_autoptr (FerryHttpClient) client = new_trusting_client (f);

      send_many (f, client, "POST", nghttpd_url ("--max-concurrent-streams=10", "/files/few?"), 30, "few");
    }
}

static void
a_burst_takes_few_connections (void **state)
{
  Fixture *f = *state;
  g_autoptr (Relay) relay = relay_new (nginx_url (NGINX_HTTPS, "/"));
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  ferry_http_client_set_limits (client, 1000, 1000);
  send_many (f, client, "GET", through (relay, "/slow?s=0.1&say=x"), 600, "x\n");
  assert_in_range (relay_get_connections (relay)->count, 1, 8);
}

static void
a_long_poll_holds_up_nobody_without_http2 (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryFuture *poll = get (f, client, nginx_url (NGINX_HTTPS_SERIAL, "/slow?s=100"));

  send_many (f, client, "GET", nginx_url (NGINX_HTTPS_SERIAL, "/hello?"), 5, "hello\n");
  ferry_future_cancel (poll);
  assert_cancelled (poll);
}

static guint
upload (Fixture *f,
        const char *url,
        gboolean is_streamed)
{
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autoptr (GBytes) body = g_bytes_new_take (g_malloc0 (20 * MIB), 20 * MIB);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_bytes (body);
  FerryHttpRequest *post = request ("POST", url);

  if (is_streamed)
    ferry_http_request_set_body_stream (post, NULL, stream, (gint64) (20 * MIB));
  else
    ferry_http_request_set_body (post, NULL, body);
  ferry_http_request_set_check_status (post, FALSE);
  ferry_http_request_set_timeout (post, FERRY_HTTP_TIMEOUT_STALL, 10000);

  FerryHttpResponse *response = response_of (ferry_http_send (f->handle, client, post));
  if (libcurl_is_at_least (8, 1))
    assert_string_equal (ferry_http_response_get_version (response), "HTTP/2");
  return ferry_http_response_get_status (response);
}

static void
an_early_answer_ends_an_upload (void **state)
{
  Fixture *f = *state;
  g_autoptr (GBytes) text = g_bytes_new_static ("early", 5);
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  send_many (f, client, "POST", nginx_url (NGINX_HTTPS, "/hello?"), 20, "hello\n");

  publish_file ("early", text);
  for (gboolean is_streamed = FALSE; is_streamed <= TRUE; is_streamed++)
    {
      assert_int_equal (upload (f, nginx_url (NGINX_HTTPS, "/small-only"), is_streamed), 413);
      assert_int_equal (upload (f, nginx_url (NGINX_HTTPS, "/late?s=0.05"), is_streamed), 200);
      assert_int_equal (upload (f, apache_url (TRUE, "/private"), is_streamed), 401);
      assert_int_equal (upload (f, apache_url (TRUE, "/small-only"), is_streamed), 413);

      /* This server speaks only HTTP/2, where an older libcurl loses an early answer. */
      assert_int_equal (upload (f, nghttpd_url (libcurl_is_at_least (8, 1) ? "--early-response" : NULL, "/files/early"), is_streamed), 200);
    }
}

static ScriptEnding
refuse_expectation (int fd,
                    gpointer data)
{
  script_say (fd, "HTTP/1.1 417 No\r\nContent-Length: 0\r\n\r\n");
  return THEN_KEEP;
}

static void
a_failed_expectation_is_an_answer (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *post = request ("POST", script_get_url (script));

  script_add_func (script, refuse_expectation, NULL);
  script_add (script, REPLY_OK, THEN_KEEP);
  set_text_body (post, NULL, "once");
  ferry_http_request_set_header (post, "Expect", "100-continue", NULL);
  assert_contains (error_of (ferry_http_send (f->handle, NULL, post))->message, "417");
  assert_string_equal (text_of (get (f, NULL, script_get_url (script))), "ok");
  assert_contains (script_get_request (script, 1), "GET / ");
}

static void
a_server_may_ask_for_http_1_1 (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryHttpRequest *one = GET (apache_url (TRUE, "/by-certificate"));

  ferry_http_request_set_check_status (one, FALSE);
  assert_string_equal (ferry_http_response_get_version (response_of (ferry_http_send (f->handle, client, one))), "HTTP/1.1");
}

static void
an_idle_unix_connection_is_closed_too (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  guint n_before;

  response_of (get (f, client, nginx_url (NGINX_HTTP, "/hello")));
  ferry_http_client_set_unix_socket (client, nginx_file ("socket"));
  n_before = count_descriptors ();
  send_many (f, client, "POST", "http://local.test/slow?s=0.02&say=x", 12, "x\n");
  send_many (f, client, "POST", "http://local.test/hello?", 12, "hello\n");

  nginx_reload ();
  iterate_until (count_descriptors () <= n_before);
}

static void
check_descriptors_come_back (Fixture *f,
                             NginxPort port,
                             guint count,
                             gboolean is_busy)
{
  g_autoptr (Relay) relay = relay_new (nginx_url (port, "/"));
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryFuture *poll = get (f, client, nginx_url (NGINX_HTTP, "/slow?s=%d", is_busy ? 100 : 0));
  guint n_before;

  if (!is_busy)
    response_of (poll);
  response_of (get (f, client, nginx_url (NGINX_HTTP, "/hello")));
  n_before = count_descriptors ();

  warm (f, client, relay, count);
  relay_end_open (relay, RELAY_CLOSE);
  iterate_until (count_descriptors () <= n_before);

  warm (f, client, relay, 1);
  if (is_busy)
    {
      ferry_future_cancel (poll);
      assert_cancelled (poll);
    }
}

static void
idle_connections_that_the_server_closes_are_closed (void **state)
{
  check_descriptors_come_back (*state, NGINX_HTTP, 64, FALSE);
  check_descriptors_come_back (*state, NGINX_HTTPS_SERIAL, 12, TRUE);
}

#define N_TRICKLES 300

typedef struct
{
  int listener;
  atomic_bool is_over;
} Trickle;

/* Sends each connection a byte now and then, until it is over. */
static gpointer
trickle (gpointer data)
{
  static const char head[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";
  Trickle *self = data;
  int fds[N_TRICKLES];
  guint n_fds = 0;
  char unread[1024];

  while (!self->is_over)
    {
      while (n_fds < N_TRICKLES && (fds[n_fds] = accept4 (self->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
        if (recv (fds[n_fds], unread, sizeof unread, 0) > 0)
          script_say (fds[n_fds++], head);
      /* The newest comes first, so that the reader does not meet them in the order of their timers. */
      for (guint i = n_fds; i-- > 0;)
        script_say (fds[i], ".");
      g_usleep (50 * G_TIME_SPAN_MILLISECOND);
    }

  for (guint i = 0; i < n_fds; i++)
    close (fds[i]);
  return NULL;
}

/* In a process of its own, which the test stops. */
static int
read_trickles (const char *url)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  FerryFuture *futures[N_TRICKLES];
  FerryHttpResponse *responses[N_TRICKLES];
  int n_failed = 0;

  ferry_http_client_set_limits (client, N_TRICKLES, N_TRICKLES);
  ferry_http_client_set_timeout (client, FERRY_HTTP_TIMEOUT_STALL, 1000);
  for (int i = 0; i < N_TRICKLES; i++)
    futures[i] = ferry_http_open (NULL, client, request);
  for (int i = 0; i < N_TRICKLES; i++)
    responses[i] = ferry_block_on (NULL, futures[i], NULL);

  n_failed += raise (SIGSTOP) != 0;
  for (int i = 0; i < N_TRICKLES; i++)
    {
      g_autoptr (GError) error = NULL;

      n_failed += responses[i] == NULL || (drain (responses[i], &error), error != NULL);
      g_clear_object (&responses[i]);
    }

  return MIN (n_failed, 100);
}

static void
a_stopped_process_sees_no_stall (void **state)
{
  guint16 port;
  Trickle server = { .listener = bind_loopback (&port) };
  GThread *thread;
  GPid child;
  int status;

  assert_int_equal (listen (server.listener, N_TRICKLES), 0);
  assert_true (g_unix_set_fd_nonblocking (server.listener, TRUE, NULL));
  thread = g_thread_new ("trickle", trickle, &server);
  child = spawn_self (lasting ("http://127.0.0.1:%u/", port), NULL);

  /* The stop has to outlast the stall timeout. */
  assert_int_equal (waitpid (child, &status, WUNTRACED), child);
  g_usleep (1100 * G_TIME_SPAN_MILLISECOND);
  kill (child, SIGCONT);
  server.is_over = TRUE;
  g_thread_join (thread);
  close (server.listener);

  assert_int_equal (waitpid (child, &status, 0), child);
  assert_int_equal (status, 0);
}

/* libcurl may close such a socket without saying so, and its number then goes to another client. */
static void
a_socket_that_was_connecting_is_forgotten (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) first = ferry_http_client_new (f->handle);
  g_autoptr (FerryHttpClient) second = ferry_http_client_new (f->handle);
  guint16 port;
  int listener = bind_loopback (&port);
  int backlog = (listen (listener, 0), connect_loopback (port));
  FerryFuture *future;

  assert_http_error (get (f, second, refusing_url ()), CONNECT);
  future = get (f, first, lasting ("http://127.0.0.1:%u/", port));
  wait_for_counter (first, FERRY_HTTP_COUNTER_IN_FLIGHT, 1);
  ferry_future_cancel (future);
  assert_cancelled (future);

  future = get (f, second, nginx_url (NGINX_HTTP, "/slow?s=0.1&say=heard"));
  g_clear_object (&first);
  assert_string_equal (text_of (future), "heard\n");
  close (backlog);
  close (listener);
}

static void
a_forked_child_keeps_no_connection_open (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryFuture *future;
  pid_t child;

  script_add (script, "", THEN_STALL);
  future = get (f, NULL, script_get_url (script));
  event_wait (script_get_requests (script), 1);

  child = fork ();
  if (child == 0)
    _exit ((int) sleep (100));

  ferry_future_cancel (future);
  assert_cancelled (future);
  event_wait (script_get_hang_ups (script), 1);
  assert_true (kill_child (child));
}

/* How many entries of this process's epoll sets wait for a connection to be made. */
static guint
count_connecting (void)
{
  g_autoptr (GDir) dir = g_dir_open ("/proc/self/fdinfo", 0, NULL);
  const char *name;
  guint count = 0;

  while ((name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_build_filename ("/proc/self/fdinfo", name, NULL);
      g_autofree char *text = NULL;

      if (g_file_get_contents (path, &text, NULL, NULL))
        for (const char *at = text; (at = strstr (at, " events:")) != NULL; at++)
          count += (g_ascii_strtoull (at + strlen (" events:"), NULL, 16) & G_IO_OUT) != 0;
    }

  return count;
}

/* An epoll entry lasts while any process has its socket, and points to memory that is freed with the transfer. */
static void
a_forked_child_keeps_no_socket_in_the_poller (void **state)
{
  Fixture *f = *state;

  for (int is_refused = FALSE; is_refused <= TRUE; is_refused++)
    {
      guint16 port;
      int listener = bind_loopback (&port);
      int backlog = (listen (listener, 0), connect_loopback (port));
      FerryFuture *future = get (f, NULL, lasting ("http://127.0.0.1:%u/", port));
      guint n_left;
      pid_t child;

      iterate_until (count_connecting () == 1);
      child = fork ();
      if (child == 0)
        _exit ((int) sleep (100));

      if (is_refused)
        {
          shutdown (listener, SHUT_RDWR);
          assert_http_error (future, CONNECT);
        }
      else
        {
          ferry_future_cancel (future);
          assert_cancelled (future);
        }

      n_left = count_connecting ();
      assert_true (kill_child (child));
      assert_int_equal (n_left, 0);
      close (backlog);
      close (listener);
    }
}

static void
many_origins_leave_few_descriptors (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *port = strrchr (nginx_url (NGINX_HTTP, "/hello"), ':');
  FerryFuture *poll = get (f, client, nginx_url (NGINX_HTTP, "/slow?s=100"));
  guint n_before = count_descriptors ();
  FerryFuture *futures[800];

  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = get (f, client, lasting ("http://host%zu.example.test%s", i, port));
  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    assert_string_equal (text_of (futures[i]), "hello\n");

  /* Only the connections to the last few origins are left. */
  iterate_until (count_descriptors () <= n_before + 64);
  assert_false (ferry_future_is_done (poll));
  ferry_future_cancel (poll);
  assert_cancelled (poll);
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    /* It waits for nginx to end all its requests, so it comes before those that sleep there. */
    TEST_ON_MULTI_THREAD (posts_that_a_goaway_leaves_out_are_served_once),
    TEST_ON_MULTI_THREAD (a_socket_that_was_connecting_is_forgotten),
    TEST_ON_MULTI_THREAD (a_cancelled_stream_reaches_the_server),
    TEST_ON_BOTH (one_timeout_retires_every_dead_connection),
    TEST_ON_MULTI_THREAD (connections_are_kept_alive),

    TEST_ON_MULTI_THREAD (a_goaway_through_a_proxy_fails_nothing_that_it_leaves_out),
    TEST_ON_MULTI_THREAD (posts_beyond_the_servers_streams_are_served),
    TEST_ON_MULTI_THREAD (a_burst_takes_few_connections),
    TEST_ON_MULTI_THREAD (a_long_poll_holds_up_nobody_without_http2),
    TEST_ON_MULTI_THREAD (an_early_answer_ends_an_upload),
    TEST_ON_MULTI_THREAD (idle_connections_that_the_server_closes_are_closed),
    TEST_ON_MULTI_THREAD (an_idle_unix_connection_is_closed_too),
    TEST_ON_MULTI_THREAD (a_failed_expectation_is_an_answer),
    TEST_ON_MULTI_THREAD (a_server_may_ask_for_http_1_1),
    TEST_ON_MULTI_THREAD (a_stopped_process_sees_no_stall),
    TEST_ON_MULTI_THREAD (a_forked_child_keeps_no_connection_open),
    TEST_ON_MULTI_THREAD (a_forked_child_keeps_no_socket_in_the_poller),
    TEST_ON_MULTI_THREAD (many_origins_leave_few_descriptors),
  };

  return argc > 1 ? read_trickles (argv[1]) : cmocka_run_group_tests (tests, NULL, NULL);
}
