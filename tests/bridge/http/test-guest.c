/* SPDX-License-Identifier: MIT */

/* Cancellation, shutdown, and what the client leaves alone in its host. */

#include "tests/bridge/http/checks.h"

#include <fcntl.h>
#include <signal.h>

static void
test_cancel_while_waiting (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryFuture *futures[2];

  script_add (script, "", THEN_STALL);
  ferry_http_client_set_limits (client, 1, 1);
  futures[0] = ferry_http_open (f->handle, client, GET (script_get_url (script)));
  futures[1] = ferry_http_send (f->handle, client, GET (script_get_url (script)));
  event_wait (script_get_requests (script), 1);

  for (int i = 1; i >= 0; i--)
    {
      ferry_future_cancel (futures[i]);
      assert_cancelled (futures[i]);
    }

  event_wait (script_get_hang_ups (script), 1);
  assert_int_equal (script_get_requests (script)->count, 1);
}

static gpointer
block_on_get (gpointer url,
              GError **error)
{
  return ferry_block_on (NULL, ferry_http_get (NULL, url), error);
}

static void
test_cancelling_a_job_ends_its_transfer (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryFuture *job;

  script_add (script, "", THEN_STALL);
  job = ferry_spawn_blocking (f->handle, block_on_get, (gpointer) script_get_url (script), NULL, g_object_unref);
  event_wait (script_get_requests (script), 1);
  ferry_future_cancel (job);
  assert_cancelled (job);
  event_wait (script_get_hang_ups (script), 1);
}

/* The look-ups stay stuck throughout, so anything that waited for one would hang. */
static void
test_stuck_look_ups_hold_up_nothing (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryHttpRequest *impatient = GET ("http://stuck.test/");
  const char *url = lasting ("http://a.example.test:%u/", script_get_port (script));
  FerryFuture *stuck[50];

  resolver_reset ();
  script_add (script, REPLY_OK, THEN_CLOSE);
  for (gsize i = 0; i < G_N_ELEMENTS (stuck); i++)
    stuck[i] = ferry_http_get (f->handle, lasting ("http://stuck%zu.test/", i));
  resolver_wait_until_stuck ();

  ferry_future_cancel (stuck[0]);
  assert_cancelled (stuck[0]);
  ferry_http_request_set_timeout (impatient, FERRY_HTTP_TIMEOUT_CONNECT, 30);
  assert_timed_out (ferry_http_send (f->handle, client, impatient), "connect");
  g_clear_object (&client);
  assert_string_equal (text_of (ferry_http_get (f->handle, url)), "ok");

  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  for (gsize i = 1; i < G_N_ELEMENTS (stuck); i++)
    assert_cancelled (stuck[i]);
  resolver_release ();
}

static void
test_connections_close_with_the_client (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpClient *client = ferry_http_client_new (f->handle);
  FerryFuture *future;

  script_add (script, REPLY_OK, THEN_KEEP);
  future = ferry_http_send (f->handle, client, GET (script_get_url (script)));
  g_object_unref (client);
  assert_string_equal (text_of (future), "ok");
  event_wait (script_get_hang_ups (script), 1);
}

static void
test_client_outlives_its_runtime (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "workers", 1, NULL);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (ferry_runtime_get_handle (runtime));
  g_autoptr (FerryHttpClient) unused = ferry_http_client_new (ferry_runtime_get_handle (runtime));
  FerryHttpRequest *get = GET (script_get_url (script));
  FerryFuture *guest;

  script_add (script, "", THEN_STALL);
  guest = ferry_http_send (f->handle, client, get);
  event_wait (script_get_requests (script), 1);

  assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
  assert_cancelled (guest);
  event_wait (script_get_hang_ups (script), 1);

  assert_cancelled (ferry_http_send (f->handle, client, get));
  assert_cancelled (ferry_http_open (f->handle, unused, get));
  assert_cancelled (ferry_http_get (ferry_runtime_get_handle (runtime), script_get_url (script)));
}

static gpointer
send_farewell (gpointer put,
               GError **error)
{
  return ferry_await (ferry_http_send (NULL, NULL, put), error);
}

static gpointer
say_farewell_when_cancelled (gpointer put,
                             GError **error)
{
  g_autoptr (GError) cancelled = NULL;

  sleep_until_cancelled (g_object_get_data (put, "started"), &cancelled);
  return ferry_run_shielded (send_farewell, put, error);
}

static void
test_shielded_upload_during_a_close (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("bye", 3, NULL);
  FerryHttpRequest *put = request ("PUT", script_get_url (script));
  Event started = { 0 };
  FerryFuture *task;

  script_add (script, REPLY_OK, THEN_KEEP);
  ferry_http_request_set_body_stream (put, NULL, stream, 3);
  g_object_set_data (G_OBJECT (put), "started", &started);
  task = ferry_spawn (ferry_scope_get_handle (scope), say_farewell_when_cancelled, put, NULL, g_object_unref);
  event_wait (&started, 1);

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_string_equal (text_of (task), "ok");
}

static ScriptEnding
reset_unread (int fd,
              gpointer data)
{
  return THEN_RESET;
}

static void
test_signals_are_left_alone (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GBytes) body = g_bytes_new_take (g_malloc0 (32000000), 32000000);
  FerryHttpRequest *post = request ("POST", script_get_url (script));
  struct sigaction action;

  /* So that one would end the program. */
  assert_true (signal (SIGPIPE, SIG_DFL) != SIG_ERR);

  script_add_func (script, reset_unread, NULL);
  ferry_http_request_set_body (post, NULL, body);
  assert_http_error (ferry_http_send (f->handle, NULL, post), TRUNCATED);

  assert_int_equal (sigaction (SIGPIPE, NULL, &action), 0);
  assert_true (action.sa_handler == SIG_DFL);
}

static void
test_no_descriptor_survives_exec (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  int flags_before[256];
  guint n_new = 0;
  FerryFuture *stuck;

  resolver_reset ();
  script_add (script, REPLY_OK, THEN_KEEP);
  for (int fd = 0; fd < 256; fd++)
    flags_before[fd] = fcntl (fd, F_GETFD);

  stuck = ferry_http_get (f->handle, "http://stuck.test/");
  resolver_wait_until_stuck ();
  response_of (ferry_http_get (f->handle, script_get_url (script)));

  for (int fd = 0; fd < 256; fd++)
    if (flags_before[fd] < 0 && fcntl (fd, F_GETFD) >= 0)
      {
        assert_string_equal (fcntl (fd, F_GETFD) == FD_CLOEXEC ? "" : g_file_read_link (lasting ("/proc/self/fd/%d", fd), NULL), "");
        n_new++;
      }
  assert_true (n_new >= 2);

  resolver_release ();
  assert_http_error (stuck, DNS);
}

static void
test_idle_client_sleeps (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  guint64 before;

  for (NginxPort port = NGINX_HTTP; port <= NGINX_HTTPS; port++)
    response_of (ferry_http_send (f->handle, client, GET (nginx_url (port, "/hello"))));

  /* With no timer, only the network can wake a worker. One that never settles trips the watchdog. */
  iterate_until (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS) == 0);
  do
    {
      before = count_switches ();
      g_usleep (200000);
    }
  while (count_switches () != before);

  assert_true (before > 0);
  assert_int_equal (ferry_handle_get_counter (f->handle, FERRY_COUNTER_TIMERS), 0);
}

static gpointer
churn (gpointer url,
       GError **error)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerryHttpRequest) put = ferry_http_request_new ("POST", url);

  for (int i = 0; ferry_yield (NULL); i++)
    {
      g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("body", 4, NULL);
      g_autoptr (FerryHttpResponse) response = NULL;
      g_autoptr (GError) failure = NULL;
      FerryFuture *future;

      ferry_http_request_set_body_stream (put, NULL, stream, 4);
      future = i % 3 == 0 ? ferry_http_get (NULL, url) : i % 3 == 1 ? ferry_http_open (NULL, client, put)
                                                                    : ferry_http_send (NULL, client, put);
      if (g_random_boolean ())
        {
          g_usleep (g_random_int_range (0, 300));
          ferry_future_cancel (future);
        }

      response = ferry_await (future, &failure);
      if (response != NULL)
        drain (response, &failure);
      if (failure != NULL)
        g_assert_error (failure, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    }

  return url;
}

static void
test_cancel_races_with_completion_and_shutdown (void **state)
{
  const char *url = nginx_url (NGINX_HTTP, "/echo");

  for (int round = 0; round < 20; round++)
    {
      g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "workers", 2, NULL);

      for (int i = 0; i < 4; i++)
        ferry_future_unref (ferry_spawn_blocking (ferry_runtime_get_handle (runtime), churn, (gpointer) url, NULL, NULL));

      g_usleep (g_random_int_range (0, 20000));
      assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_cancel_while_waiting),
    TEST_ON_MULTI_THREAD (test_cancelling_a_job_ends_its_transfer),
    TEST_ON_BOTH (test_stuck_look_ups_hold_up_nothing),
    TEST_ON_BOTH (test_connections_close_with_the_client),
    TEST_ON_MULTI_THREAD (test_client_outlives_its_runtime),
    TEST_ON_MULTI_THREAD (test_shielded_upload_during_a_close),
    TEST_ON_MULTI_THREAD (test_signals_are_left_alone),
    TEST_ON_MULTI_THREAD (test_no_descriptor_survives_exec),
    TEST_ON_BOTH (test_idle_client_sleeps),
    TEST_ON_MULTI_THREAD (test_cancel_races_with_completion_and_shutdown),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
