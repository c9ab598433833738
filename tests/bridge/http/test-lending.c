/* SPDX-License-Identifier: MIT */

/* A thread that blocks on a transfer runs the network loop, and nobody else can tell. */

#include "tests/bridge/http/checks.h"

#include <sys/resource.h>
#include <unistd.h>

#include "runtime/core/ferry-batch-private.h"
#include "runtime/ferry-runtime-private.h"

#define N_ROUNDS 30
#define N_THREADS 8
#define N_REQUESTS 100

typedef struct
{
  FerryRunnable runnable;
  pid_t thread;
  const char *frame;
  Event has_run;
} Probe;

/* A thread or job that waits for a reply which never comes. */
typedef struct
{
  Fixture *f;
  Place place;
  int nice;
  gint64 timeout_ms;

  Script *server;
  FerryScope *scope;
  GThread *thread;
  FerryFuture *job;
  pthread_t pthread;
  _Atomic pid_t id;
  char *stack;
  gsize stack_size;
} Caller;

static void
run_probe (FerryRunnable *runnable)
{
  Probe *probe = (Probe *) runnable;
  volatile guint8 buffer[128 * 1024];

  /* The loop's own code has buffers of half this size. */
  buffer[0] = 1;
  g_assert_cmpint (buffer[0], ==, 1);

  probe->thread = gettid ();
  probe->frame = __builtin_frame_address (0);
  event_signal (&probe->has_run);
}

static void
probe_network_loop (Fixture *f,
                    Probe *probe)
{
  *probe = (Probe){ .runnable.run = run_probe };
  assert_true (ferry_loop_post (ferry_worker_get_loop (ferry_handle_get_network_worker (f->handle, NULL)), &probe->runnable));
  event_wait (&probe->has_run, 1);
}

static gpointer
block (gpointer data,
       GError **error)
{
  Caller *self = data;
  FerryHandle *handle = ferry_scope_get_handle (self->scope);
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (GError) cause = NULL;
  pthread_attr_t attributes;

  pthread_getattr_np (pthread_self (), &attributes);
  pthread_attr_getstack (&attributes, (void **) &self->stack, &self->stack_size);
  pthread_attr_destroy (&attributes);
  self->pthread = pthread_self ();
  self->id = gettid ();
  g_main_context_push_thread_default (context);
  if (self->nice != 0)
    g_assert_cmpint (setpriority (PRIO_PROCESS, self->id, self->nice), ==, 0);

  /* The first request sets the habit by which the second is started on this thread. */
  g_object_unref (ferry_block_on_timeout (handle, ferry_http_get (handle, script_get_url (self->server)), self->timeout_ms, NULL));
  g_assert_null (ferry_block_on_timeout (handle, ferry_http_get (handle, script_get_url (self->server)), self->timeout_ms, &cause));
  g_assert_error (cause, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_main_context_pop_thread_default (context);
  return data;
}

static gpointer
block_in_thread (gpointer data)
{
  return block (data, NULL);
}

/* Returns once its second request has reached the server, and tells whether it has the loop. */
static gboolean
caller_start (Caller *self)
{
  Probe probe;

  self->server = script_new ();
  script_add (self->server, REPLY_OK, THEN_KEEP);
  script_add (self->server, "", THEN_STALL);
  self->scope = ferry_scope_new (self->f->handle);

  if (self->place == IN_JOB)
    self->job = ferry_spawn_blocking (self->f->handle, block, self, NULL, NULL);
  else
    self->thread = g_thread_new ("caller", block_in_thread, self);

  event_wait (script_get_requests (self->server), 2);
  probe_network_loop (self->f, &probe);
  return probe.thread == self->id;
}

static void
caller_stop (Caller *self)
{
  ferry_future_unref (ferry_scope_close (self->scope, 0));
  if (self->place == IN_JOB)
    assert_yields (self->job, self);
  else
    g_thread_join (self->thread);

  g_object_unref (self->scope);
  script_free (self->server);
}

/* The loop is lent only if its own thread happens to be asleep, so this may take a few rounds. */
static void
lend (Caller *self,
      Fixture *f,
      Place place)
{
  *self = (Caller){ f, place, .timeout_ms = FERRY_FOREVER };
  while (!caller_start (self))
    caller_stop (self);
}

static void
assert_never_lent (Caller *self)
{
  for (int i = 0; i < N_ROUNDS; i++)
    {
      gboolean is_lent = caller_start (self);

      caller_stop (self);
      assert_false (is_lent);
    }
}

static void
assert_others_are_served (Fixture *f)
{
  g_autoptr (Script) silent = script_new ();
  FerryHttpRequest *hasty = GET (script_get_url (silent));

  assert_string_equal (text_of (ferry_http_get (f->handle, nginx_url (NGINX_HTTP, "/hello"))), "hello\n");
  assert_yields (ferry_sleep (f->handle, 1), GINT_TO_POINTER (TRUE));

  script_add (silent, "", THEN_STALL);
  ferry_http_request_set_timeout (hasty, FERRY_HTTP_TIMEOUT_TOTAL, 5);
  assert_error (error_of (ferry_http_send (f->handle, NULL, hasty)), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
}

static void
a_borrower_serves_others_and_can_be_cancelled (void **state)
{
  static const Place places[] = { IN_THREAD, IN_JOB };
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (places); i++)
    {
      Caller caller;

      lend (&caller, f, places[i]);
      assert_others_are_served (f);
      caller_stop (&caller);
      assert_others_are_served (f);
    }
}

/* A loan that ends with its transfer wakes nobody, so only the alarm is left to keep the time. */
static void
a_deadline_holds_after_a_loan (void **state)
{
  Fixture *f = *state;
  const char *url = nginx_url (NGINX_HTTP, "/slow?s=0.002&say=x");

  for (int i = 0; i < N_ROUNDS; i++)
    {
      FerryFuture *sleep = ferry_sleep (f->handle, 10);
      g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_get (f->handle, url), NULL);

      assert_non_null (response);
      assert_non_null (ferry_await (sleep, NULL));
    }
}

static void
the_loop_has_a_large_stack_that_is_not_the_borrowers (void **state)
{
  Caller caller;
  Probe probe;

  fixture_configure ((Fixture *) *state, "local-stack-size", 32 * 1024, "task-stack-size", 32 * 1024);
  lend (&caller, *state, IN_THREAD);
  probe_network_loop (*state, &probe);
  caller_stop (&caller);

  assert_false (probe.frame >= caller.stack && probe.frame < caller.stack + caller.stack_size);
}

static void
a_timeout_cancels_the_job_that_has_borrowed_its_timer (void **state)
{
  Fixture *f = *state;
  Caller caller;

  lend (&caller, f, IN_JOB);
  assert_fails (ferry_timeout (f->handle, ferry_future_ref (caller.job), 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  iterate_until (ferry_future_is_done (caller.job));
  caller_stop (&caller);
}

static void
note_delivery (gpointer value,
               const GError *error,
               gpointer event)
{
  event_signal (event);
}

static void
deliver (gpointer event)
{
  ferry_deliver (NULL, ferry_sleep (NULL, 0), note_delivery, event, NULL);
}

static void
hand_off_delivery (FerryRunnable *runnable)
{
  ferry_hand_off (NULL, deliver, &((Probe *) runnable)->has_run);
}

static void
a_chore_does_not_take_the_borrowers_context_as_its_home (void **state)
{
  Fixture *f = *state;
  Probe probe = { .runnable.run = hand_off_delivery };
  Caller caller;

  lend (&caller, f, IN_THREAD);
  assert_true (ferry_loop_post (ferry_worker_get_loop (ferry_handle_get_network_worker (f->handle, NULL)), &probe.runnable));
  iterate_until (probe.has_run.count == 1);
  caller_stop (&caller);
}

/* As waking a home wakes the thread that winds it up. */
static void
wake_in_turn (gpointer event)
{
  ferry_batch_wake (event_signal, event);
}

static void
a_batch_that_overflows_wakes_each_sleeper_once (void **state)
{
  Event sleepers[3 * FERRY_BATCH_SIZE + 1] = { 0 };
  FerryBatch batch;

  ferry_batch_begin (&batch);
  for (gsize i = 0; i < G_N_ELEMENTS (sleepers); i++)
    ferry_batch_wake (wake_in_turn, &sleepers[i]);
  assert_int_equal (sleepers[G_N_ELEMENTS (sleepers) - 1].count, 0);
  ferry_batch_end (&batch);

  for (gsize i = 0; i < G_N_ELEMENTS (sleepers); i++)
    assert_int_equal (sleepers[i].count, 1);
}

static void
hold_in_gate (gpointer gate)
{
  pass_gate (gate, NULL);
}

static void
a_borrower_runs_no_destroy_notify (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) server = script_new ();
  FerryHttpRequest *post = ferry_http_request_new ("POST", script_get_url (server));
  Gate gate = { 0 };
  GBytes *body = g_bytes_new_with_free_func ("x", 1, hold_in_gate, &gate);
  FerryFuture *sent;
  Caller caller;

  script_add (server, "", THEN_STALL);
  ferry_http_request_set_body (post, "text/plain", body);
  sent = ferry_http_send (f->handle, NULL, post);
  g_bytes_unref (body);
  g_object_unref (post);
  event_wait (script_get_requests (server), 1);

  lend (&caller, f, IN_THREAD);
  ferry_future_cancel (sent);
  event_wait (&gate.entered, 1);
  assert_others_are_served (f);
  caller_stop (&caller);

  event_signal (&gate.open);
  assert_cancelled (sent);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
}

static Gate handler_gate;

static void
on_signal (int number)
{
  pass_gate (&handler_gate, NULL);
}

static void
a_borrower_gives_the_loop_back_before_it_takes_a_signal (void **state)
{
  Fixture *f = *state;
  struct sigaction previous;
  Caller caller;

  sigaction (SIGUSR2, &(struct sigaction){ .sa_handler = on_signal }, &previous);
  lend (&caller, f, IN_THREAD);
  pthread_kill (caller.pthread, SIGUSR2);
  event_wait (&handler_gate.entered, 1);

  assert_others_are_served (f);

  event_signal (&handler_gate.open);
  caller_stop (&caller);
  sigaction (SIGUSR2, &previous, NULL);
}

static void
a_thread_of_another_priority_does_not_borrow (void **state)
{
  Caller caller = { *state, IN_THREAD, getpriority (PRIO_PROCESS, 0) + 1, FERRY_FOREVER };

  harness_require (caller.nice <= 19, "a nice value below 19");

  /* The network thread inherits the priority of the thread that starts it. */
  assert_non_null (ferry_handle_get_network_worker (caller.f->handle, NULL));
  assert_never_lent (&caller);
}

static void
a_wait_with_a_limit_does_not_borrow (void **state)
{
  assert_never_lent (&(Caller){ *state, IN_THREAD, .timeout_ms = 600000 });
}

typedef struct
{
  FerryHandle *handle;
  FerryHttpClient *client;
  FerryHttpRequest *request;
} Crowd;

static gpointer
fetch_in_turn (gpointer data)
{
  Crowd *crowd = data;

  for (int i = 0; i < N_REQUESTS; i++)
    {
      FerryFuture *future = ferry_http_send (crowd->handle, crowd->client, crowd->request);
      g_autoptr (FerryHttpResponse) response = NULL;
      g_autoptr (GError) error = NULL;
      gboolean cancels = i % 10 == 9;

      if (cancels)
        ferry_future_cancel (future);

      response = ferry_block_on (crowd->handle, future, &error);
      if (!cancels || !g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        {
          g_assert_no_error (error);
          g_assert_cmpmem (g_bytes_get_data (ferry_http_response_get_body (response), NULL), g_bytes_get_size (ferry_http_response_get_body (response)), "hello\n", 6);
        }
    }

  return NULL;
}

static void
many_threads_share_one_secure_connection (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  Crowd crowd = { f->handle, client, GET (nginx_url (NGINX_HTTPS, "/hello")) };
  GThread *threads[N_THREADS];

  for (int i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new ("caller", fetch_in_turn, &crowd);
  for (int i = 0; i < N_THREADS; i++)
    g_thread_join (threads[i]);

  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_COMPLETED) + ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_FAILED),
                    N_THREADS * N_REQUESTS);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (a_borrower_serves_others_and_can_be_cancelled),
    TEST_ON_MULTI_THREAD (a_deadline_holds_after_a_loan),
    TEST_ON_MULTI_THREAD (the_loop_has_a_large_stack_that_is_not_the_borrowers),
    TEST_ON_MULTI_THREAD (a_timeout_cancels_the_job_that_has_borrowed_its_timer),
    TEST_ON_MULTI_THREAD (a_chore_does_not_take_the_borrowers_context_as_its_home),
    TEST (a_batch_that_overflows_wakes_each_sleeper_once),
    TEST_ON_MULTI_THREAD (a_borrower_runs_no_destroy_notify),
    TEST_ON_MULTI_THREAD (a_borrower_gives_the_loop_back_before_it_takes_a_signal),
    TEST_ON_MULTI_THREAD (a_thread_of_another_priority_does_not_borrow),
    TEST_ON_MULTI_THREAD (a_wait_with_a_limit_does_not_borrow),
    TEST_ON_MULTI_THREAD (many_threads_share_one_secure_connection),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
