/* SPDX-License-Identifier: MIT */

/* The four basic crossings: on each kind of runtime, and as the programs in examples/basics. */

#include "tests/support/runtimes.h"
#include "tests/support/servers/servers.h"

static gpointer
append_world (gpointer text,
              GError **error)
{
  return g_strconcat (text, "world", NULL);
}

static void
a_job_is_handed_a_string_and_returns_another (void **state)
{
  Fixture *f = *state;
  FerryFuture *job = ferry_spawn_blocking (f->handle, append_world, g_strdup ("Hello, "), g_free, g_free);
  g_autofree char *greeting = run_in (IN_TASK, f->handle, await_future, job, NULL);

  assert_string_equal (greeting, "Hello, world");
}

static gpointer
send_5_to_14 (gpointer sender,
              GError **error)
{
  for (int number = 5; number <= 14; number++)
    g_assert_true (ferry_sender_blocking_send (sender, GINT_TO_POINTER (number), error));

  return NULL;
}

static gpointer
add_up (gpointer receiver,
        GError **error)
{
  gpointer item;
  int sum = 0;

  while (ferry_receiver_recv (receiver, &item, error))
    sum += GPOINTER_TO_INT (item);

  return GINT_TO_POINTER (sum);
}

static void
a_task_sums_what_a_job_sends_through_a_small_channel (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;
  FerryFuture *job;

  ferry_channel_new (2, NULL, &sender, &receiver);
  job = ferry_spawn_blocking (f->handle, send_5_to_14, sender, (GDestroyNotify) ferry_sender_unref, NULL);
  assert_yields (ferry_spawn (f->handle, add_up, receiver, NULL, NULL), GINT_TO_POINTER (95));
  assert_yields (job, NULL);
}

static void
the_main_thread_blocks_on_a_get (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) hello = g_bytes_new_static ("hello\n", 6);
  FerryFuture *get = ferry_http_get (f->handle, nginx_url (NGINX_HTTP, "/hello"));
  g_autoptr (FerryHttpResponse) response = ferry_block_on (f->handle, get, &error);

  assert_no_error (error);
  assert_true (g_bytes_equal (ferry_http_response_get_body (response), hello));
}

static gpointer
synchronous_callback (gpointer delay_ms,
                      GError **error)
{
  return ferry_block_on (NULL, ferry_sleep (NULL, GPOINTER_TO_INT (delay_ms)), error);
}

static gpointer
call_back_in_a_job (gpointer data,
                    GError **error)
{
  return ferry_await (ferry_spawn_blocking (NULL, synchronous_callback, data, NULL, NULL), error);
}

static void
a_callback_is_refused_on_a_worker_and_succeeds_in_a_job (void **state)
{
  Fixture *f = *state;
  g_autoptr (GError) error = NULL;

  assert_null (run_in (IN_TASK, f->handle, synchronous_callback, GINT_TO_POINTER (G_MAXINT), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
  assert_contains (error->message, "ferry_spawn_blocking()");
  assert_ptr_equal (run_in (IN_TASK, f->handle, call_back_in_a_job, GINT_TO_POINTER (1), NULL), GINT_TO_POINTER (TRUE));
}

/* Checks the exit status, and that all of the output matches @pattern. @argument may be NULL. */
static void
assert_example (const char *name,
                const char *argument,
                int status,
                const char *pattern)
{
  g_autofree char *path = g_build_filename (g_getenv ("BASICS_DIR"), name, NULL);
  g_autofree char *whole = g_strdup_printf ("\\A%s\\z", pattern);
  g_autofree char *output = NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GSubprocess) example = g_subprocess_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE,
                                                      &error, path, argument, NULL);

  assert_no_error (error);
  assert_true (g_subprocess_communicate_utf8 (example, NULL, NULL, &output, NULL, NULL));
  if (!g_regex_match_simple (whole, output, 0, 0))
    fail_msg ("%s printed:\n%s", name, output);

  assert_true (g_subprocess_get_if_exited (example));
  assert_int_equal (g_subprocess_get_exit_status (example), status);
}

static void
the_job_example_greets (void **state)
{
  assert_example ("hello-job", NULL, 0, "Hello, world\n");
}

static void
the_channel_example_adds_up (void **state)
{
  assert_example ("sum-channel", NULL, 0, "95\n");
}

static void
the_get_example_prints_the_status_or_the_cause (void **state)
{
  assert_example ("blocking-get", NULL, 2, "Usage: .*\n");
  assert_example ("blocking-get", refusing_url (), 1, ".*(?i)connect.*\n");
  assert_example ("blocking-get", nginx_url (NGINX_HTTP, "/hello"), 0, "Status 200, 6 bytes\n");
}

static void
the_callback_example_shows_the_refusal_and_the_fix (void **state)
{
  assert_example ("refused-callback", NULL, 0, "On a worker: ferry_block_on\\(\\) .*ferry_spawn_blocking\\(\\).*\nIn a job: done\n");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_job_is_handed_a_string_and_returns_another),
    TEST_ON_BOTH (a_task_sums_what_a_job_sends_through_a_small_channel),
    TEST_ON_BOTH (the_main_thread_blocks_on_a_get),
    TEST_ON_BOTH (a_callback_is_refused_on_a_worker_and_succeeds_in_a_job),
    TEST (the_job_example_greets),
    TEST (the_channel_example_adds_up),
    TEST (the_get_example_prints_the_status_or_the_cause),
    TEST (the_callback_example_shows_the_refusal_and_the_fix),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
