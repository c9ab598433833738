/* SPDX-License-Identifier: MIT */

/* Requests go on, and their limits hold, whatever tasks, jobs and destroy notifies do. */

#include "tests/support/servers/resolver.h"
#include "tests/support/servers/servers.h"

#define N_WORKERS 2
#define N_POOL_THREADS 2

typedef struct
{
  Event started;
  atomic_bool stop;
} Load;

static gpointer
spin (gpointer data,
      GError **error)
{
  Load *load = data;

  event_signal (&load->started);
  while (!load->stop)
    g_thread_yield ();

  return data;
}

static void
occupy_every_thread (Fixture *f,
                     Load *load)
{
  fixture_configure (f, "workers", N_WORKERS, "max-blocking-threads", N_POOL_THREADS);

  for (int i = 0; i < N_WORKERS; i++)
    ferry_future_unref (ferry_spawn (f->handle, spin, load, NULL, NULL));
  for (int i = 0; i < N_POOL_THREADS; i++)
    ferry_future_unref (ferry_spawn_blocking (f->handle, spin, load, NULL, NULL));

  event_wait (&load->started, N_WORKERS + N_POOL_THREADS);
}

static void
free_every_thread (Fixture *f,
                   Load *load)
{
  load->stop = TRUE;
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
}

static FerryHttpRequest *
new_request_by_name (const char *path)
{
  return ferry_http_request_new ("GET", lasting ("http://www.example.test%s", strrchr (nginx_url (NGINX_HTTP, "%s", path), ':')));
}

static void
a_named_host_answers_while_every_thread_is_busy (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpRequest) request = new_request_by_name ("/hello");
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GError) error = NULL;
  Load load = { 0 };

  occupy_every_thread (f, &load);
  response = ferry_block_on (f->handle, ferry_http_send (f->handle, NULL, request), &error);
  free_every_thread (f, &load);

  assert_no_error (error);
  assert_string_equal (g_bytes_get_data (ferry_http_response_get_body (response), NULL), "hello\n");
}

static void
a_time_limit_holds_while_every_thread_is_busy (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpRequest) request = new_request_by_name ("/slow?s=100&say=late");
  g_autoptr (GError) error = NULL;
  Load load = { 0 };

  ferry_http_request_set_timeout (request, FERRY_HTTP_TIMEOUT_TOTAL, 20);
  occupy_every_thread (f, &load);
  assert_null (ferry_block_on (f->handle, ferry_http_send (f->handle, NULL, request), &error));
  free_every_thread (f, &load);

  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
}

static void
wait_at_gate (gpointer gate)
{
  pass_gate (gate, NULL);
}

static void
a_bodys_destroy_notify_that_blocks_delays_only_its_own_scope (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryHttpRequest) hello = new_request_by_name ("/hello");
  g_autoptr (FerryHttpResponse) response = NULL;
  FerryHttpRequest *request = new_request_by_name ("/slow?s=100");
  Gate gate = { 0 };
  GBytes *body = g_bytes_new_with_free_func ("x", 1, wait_at_gate, &gate);
  FerryFuture *closed;

  ferry_http_request_set_body (request, NULL, body);
  ferry_future_unref (ferry_http_send (ferry_scope_get_handle (scope), NULL, request));
  g_object_unref (request);
  g_bytes_unref (body);

  closed = ferry_scope_close (scope, 0);
  event_wait (&gate.entered, 1);
  response = ferry_await (ferry_http_send (f->handle, NULL, hello), NULL);
  assert_non_null (response);
  assert_false (ferry_future_is_done (closed));

  event_signal (&gate.open);
  assert_non_null (ferry_await (closed, NULL));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (a_named_host_answers_while_every_thread_is_busy),
    TEST_ON_MULTI_THREAD (a_time_limit_holds_while_every_thread_is_busy),
    TEST_ON_MULTI_THREAD (a_bodys_destroy_notify_that_blocks_delays_only_its_own_scope),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
