/* SPDX-License-Identifier: MIT */

/* What WebSockets cost in permits, threads, wake-ups and descriptors.
 * FERRY_TESTS_LONG=1 raises the numbers of connections to 1,000 and 10,000. */

#include "tests/bridge/http/websocket/server-checks.h"

#include <sys/resource.h>

static void
test_sockets_leave_requests_their_permits_and_connections (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (GPtrArray) sockets = g_ptr_array_new_with_free_func (g_object_unref);
  g_autofree char *connection = NULL;

  ferry_http_client_set_limits (client, 1, 1);
  for (int i = 0; i < 4; i++)
    g_ptr_array_add (sockets, connect_to (f, client, python_url ("/echo")));

  connection = g_strdup (text_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTP, "/connection")))));
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTP, "/connection")))), connection);
  assert_int_equal (ferry_http_get_counter (f->handle, client, FERRY_HTTP_COUNTER_IN_FLIGHT), 4);

  g_clear_object (&client);
  assert_echoes (sockets->pdata[0], TEXT, new_text (1));
}

static gboolean
is_long (void)
{
  return g_getenv ("FERRY_TESTS_LONG") != NULL;
}

/* A few at a time, to stay within the server's backlog. */
static GPtrArray *
connect_many (Fixture *f,
              FerryHttpRequest *handshake,
              guint count)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  GPtrArray *sockets = g_ptr_array_new_with_free_func (g_object_unref);

  ferry_http_client_set_limits (client, 8, 8);
  for (guint i = 0; i < count; i++)
    g_ptr_array_add (sockets, ferry_http_connect_web_socket (f->handle, client, handshake));
  for (guint i = 0; i < count; i++)
    sockets->pdata[i] = socket_of (sockets->pdata[i]);

  return sockets;
}

static void
test_open_sockets_need_no_thread_and_sleep (void **state)
{
  Fixture *f = *state;
  guint count = is_long () ? 1000 : 100;
  G_GNUC_UNUSED g_autoptr (FerryWebSocket) first = connect_to (f, NULL, python_url ("/echo"));
  guint n_threads = count_threads ();
  g_autoptr (GPtrArray) sockets = connect_many (f, GET (python_url ("/echo")), count);

  for (guint i = 0; i < count; i++)
    assert_echoes (sockets->pdata[i], TEXT, new_text (1));

  print_message ("%u connections added %d threads\n", count, (int) (count_threads () - n_threads));

  /* A few chore threads come and go. */
  assert_in_range (count_threads (), 1, n_threads + 16);

  /* Each has the timer of its next ping. One that never settles trips the watchdog. */
  while (count_switches_within (200) > 0)
    continue;
  assert_in_range (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), count + 1, count + 3);
}

static void
test_pings_cost_two_wake_ups (void **state)
{
  guint count = is_long () ? 1000 : 20;
  guint interval_ms = is_long () ? 2000 : 500;
  FerryHttpRequest *handshake = GET (python_url ("/echo"));
  g_autoptr (GPtrArray) sockets = NULL;
  gint64 start;
  guint64 n_switches, n_pings;

  ferry_http_request_set_ping_interval (handshake, interval_ms);
  sockets = connect_many (*state, handshake, count);
  start = g_get_monotonic_time ();
  n_switches = count_switches_within (interval_ms);
  n_pings = count * ((g_get_monotonic_time () - start) / 1000 / interval_ms + 1);

  print_message ("%u connections woke %" G_GUINT64_FORMAT " times in one interval\n", count, n_switches);
  assert_in_range (n_switches, 0, 2 * n_pings + 10);
}

/* They end in turn by a close, a release, their scope, and the server's close. */
static void
open_and_close (Fixture *f,
                FerryHttpClient *client,
                guint round)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  const char *url = web_socket_url (SERVER_SOUP, round % 25 == 0, "%s", round % 4 == 3 ? "/leave" : "/echo");
  g_autoptr (FerryWebSocket) socket = socket_of (ferry_http_connect_web_socket (ferry_scope_get_handle (scope), client, GET (url)));

  if (round % 4 == 0)
    ferry_web_socket_close (socket, FERRY_WEB_SOCKET_CLOSE_CODE_NORMAL, NULL);
  else if (round % 4 == 1)
    g_clear_object (&socket);
  else if (round % 4 == 3)
    assert_receives (socket, "bye");

  if (round % 4 == 0 || round % 4 == 3)
    assert_receives (socket, NULL);
  assert_true (ferry_await (ferry_scope_close (scope, round % 4 == 2 ? 0 : FERRY_FOREVER), NULL));
}

static void
test_closed_sockets_leave_no_descriptor (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  guint count = is_long () ? 10000 : 100;
  guint n_descriptors;

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  open_and_close (f, client, 0);
  n_descriptors = count_descriptors ();

  for (guint i = 0; i < count; i++)
    {
      open_and_close (f, client, i);

      /* A long run winds the watchdog up again. */
      if (i % 500 == 499)
        harness_setup (NULL);
    }
  assert_int_equal (count_descriptors (), n_descriptors);
  assert_int_equal (ferry_http_get_counter (f->handle, client, FERRY_HTTP_COUNTER_IN_FLIGHT), 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_sockets_leave_requests_their_permits_and_connections),
    TEST_ON_MULTI_THREAD (test_open_sockets_need_no_thread_and_sleep),
    TEST_ON_MULTI_THREAD (test_pings_cost_two_wake_ups),
    TEST_ON_MULTI_THREAD (test_closed_sockets_leave_no_descriptor),
  };
  struct rlimit limit;

  getrlimit (RLIMIT_NOFILE, &limit);
  limit.rlim_cur = MAX (limit.rlim_cur, MIN (limit.rlim_max, 4096));
  setrlimit (RLIMIT_NOFILE, &limit);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
