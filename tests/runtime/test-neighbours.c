/* SPDX-License-Identifier: MIT */

/* A task that spins delays only the tasks of its worker, and a user's callback that blocks delays nobody. */

#include "tests/runtime/probes.h"

#include <sys/eventfd.h>
#include <unistd.h>

static gboolean
is_network_thread (void)
{
  char name[16] = "";

  pthread_getname_np (pthread_self (), name, sizeof name);
  return g_str_equal (name, "ferry-network");
}

/* Leaves the runtime with one worker and one pool thread, and holds both until @gate opens. */
static void
hold_everything (Fixture *f,
                 Gate *gate)
{
  fixture_configure (f, "workers", 1, "max-blocking-threads", 1);
  ferry_future_unref (start_task (f->handle, pass_gate, gate));
  ferry_future_unref (start_job (f->handle, pass_gate, gate));
  event_wait (&gate->entered, 2);
}

static void
let_everything_go (Fixture *f,
                   Gate *gate)
{
  event_signal (&gate->open);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
}

static void
a_sleep_ends_while_every_thread_is_held (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };

  hold_everything (f, &gate);
  assert_ptr_equal (ferry_block_on (f->handle, ferry_sleep (f->handle, 1), NULL), SUCCESS);
  let_everything_go (f, &gate);
}

static void
a_descriptor_is_noticed_while_every_thread_is_held (void **state)
{
  Fixture *f = *state;
  int fd = eventfd (0, EFD_CLOEXEC);
  Gate gate = { 0 };
  FerryFuture *readable;

  hold_everything (f, &gate);
  readable = ferry_wait_fd (f->handle, fd, G_IO_IN);
  eventfd_write (fd, 1);
  assert_yields (readable, GUINT_TO_POINTER (G_IO_IN));
  let_everything_go (f, &gate);
  close (fd);
}

static gpointer
receive_briefly (gpointer receiver,
                 GError **error)
{
  gpointer item;

  return GINT_TO_POINTER (ferry_receiver_recv_timeout (receiver, &item, 1, error));
}

static void
a_local_tasks_limit_holds_while_every_thread_is_held (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  Gate gate = { 0 };

  ferry_channel_new (1, NULL, &sender, &receiver);
  hold_everything (f, &gate);
  assert_fails (start_local (f->handle, receive_briefly, receiver), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  let_everything_go (f, &gate);
}

static void
a_grace_period_ends_while_every_thread_is_held (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = NULL;
  FerryFuture *sleep;
  Gate gate = { 0 };

  hold_everything (f, &gate);
  scope = ferry_scope_new (f->handle);
  sleep = ferry_sleep (ferry_scope_get_handle (scope), LONG_MS);
  assert_yields (ferry_scope_close (scope, 1), SUCCESS);
  assert_cancelled (sleep);
  let_everything_go (f, &gate);
}

static void
a_timeout_on_a_task_that_holds_its_worker_fires (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };
  FerryFuture *task;

  use_one_worker (f);
  task = probe_start (&probe, ferry_spawn, f->handle);
  assert_fails (ferry_timeout (f->handle, ferry_future_ref (task), 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  probe_finish (&probe, task);
}

typedef struct
{
  Gate gate;
  FerryFuture *sleep;
  FerryFuture *timeout;
} Deadlines;

static gpointer
make_deadlines_and_hold_the_worker (gpointer data,
                                    GError **error)
{
  Deadlines *deadlines = data;

  deadlines->sleep = ferry_sleep (NULL, 1);
  deadlines->timeout = ferry_timeout (NULL, ferry_sleep (NULL, LONG_MS), 1);

  return pass_gate (&deadlines->gate, error);
}

static void
deadlines_that_a_task_hands_out_do_not_wait_for_its_worker (void **state)
{
  Fixture *f = *state;

  for (int delivered = 0; delivered < 2; delivered++)
    {
      Deadlines deadlines = { 0 };
      FerryFuture *task = start_task (f->handle, make_deadlines_and_hold_the_worker, &deadlines);
      Inbox inbox = { 0 };

      event_wait (&deadlines.gate.entered, 1);
      assert_fails (deadlines.timeout, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);

      if (delivered)
        {
          inbox_deliver (&inbox, f->handle, deadlines.sleep);
          iterate_until (inbox.freed.count == 1);
          assert_ptr_equal (inbox.value, SUCCESS);
        }
      else
        {
          assert_ptr_equal (ferry_block_on (f->handle, deadlines.sleep, NULL), SUCCESS);
        }

      event_signal (&deadlines.gate.open);
      assert_yields (task, &deadlines.gate);
    }
}

static void
block_in_notify (gpointer gate)
{
  g_assert_false (is_network_thread ());
  pass_gate (gate, NULL);
}

static void
block_in_handler (GCancellable *cancellable,
                  gpointer gate)
{
  block_in_notify (gate);
}

static void
a_cancellation_handler_that_blocks_delays_no_deadline (void **state)
{
  Fixture *f = *state;
  FerryFuture *future;
  FerryPromise *promise = ferry_promise_new (f->handle, NULL, &future);
  Gate gate = { 0 };

  g_signal_connect (ferry_promise_get_cancellable (promise), "cancelled", G_CALLBACK (block_in_handler), &gate);
  assert_fails (ferry_timeout (f->handle, future, 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);

  event_wait (&gate.entered, 1);
  assert_yields (ferry_sleep (f->handle, 1), SUCCESS);

  ferry_promise_abandon (promise);
  let_everything_go (f, &gate);
}

static void
a_destroy_notify_that_blocks_delays_no_deadline_and_only_its_own_scope (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = NULL;
  FerryFuture *queued, *closed;
  Gate threads = { 0 };
  Gate notify = { 0 };

  hold_everything (f, &threads);
  scope = ferry_scope_new (f->handle);
  queued = ferry_spawn_blocking (ferry_scope_get_handle (scope), return_data, &notify, block_in_notify, NULL);
  assert_fails (ferry_timeout (f->handle, queued, 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);

  event_wait (&notify.entered, 1);
  closed = ferry_scope_close (scope, 0);
  assert_yields (ferry_sleep (f->handle, 1), SUCCESS);
  assert_false (ferry_future_is_done (closed));

  event_signal (&notify.open);
  assert_yields (closed, SUCCESS);
  let_everything_go (f, &threads);
}

static void
a_cancellation_handler_that_blocks_delays_no_other (void **state)
{
  Fixture *f = *state;
  FerryPromise *promises[3];
  Gate gate = { 0 };

  for (guint i = 0; i < G_N_ELEMENTS (promises); i++)
    {
      FerryFuture *future;

      promises[i] = ferry_promise_new (f->handle, NULL, &future);
      g_signal_connect (ferry_promise_get_cancellable (promises[i]), "cancelled", G_CALLBACK (block_in_handler), &gate);
      assert_fails (ferry_timeout (f->handle, future, 1), G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
      event_wait (&gate.entered, i + 1);
    }

  for (guint i = 0; i < G_N_ELEMENTS (promises); i++)
    ferry_promise_abandon (promises[i]);
  let_everything_go (f, &gate);
}

/* @gates holds up first the job, and then the freeing of its result. */
static gpointer
pass_first_gate (gpointer gates,
                 GError **error)
{
  return (Gate *) pass_gate (gates, error) + 1;
}

static void
a_result_that_a_wrapper_is_slow_to_free_delays_no_job (void **state)
{
  Fixture *f = *state;
  Gate gates[2] = { 0 };

  ferry_future_unref (ferry_timeout (f->handle, ferry_spawn_blocking (f->handle, pass_first_gate, gates, NULL, block_in_notify), LONG_MS));
  event_signal (&gates[0].open);
  event_wait (&gates[1].entered, 1);

  assert_yields (start_job (f->handle, return_data, SUCCESS), SUCCESS);
  let_everything_go (f, &gates[1]);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (a_sleep_ends_while_every_thread_is_held),
    TEST_ON_MULTI_THREAD (a_descriptor_is_noticed_while_every_thread_is_held),
    TEST_ON_MULTI_THREAD (a_local_tasks_limit_holds_while_every_thread_is_held),
    TEST_ON_MULTI_THREAD (a_grace_period_ends_while_every_thread_is_held),
    TEST_ON_MULTI_THREAD (a_timeout_on_a_task_that_holds_its_worker_fires),
    TEST_ON_MULTI_THREAD (deadlines_that_a_task_hands_out_do_not_wait_for_its_worker),
    TEST_ON_MULTI_THREAD (a_cancellation_handler_that_blocks_delays_no_deadline),
    TEST_ON_MULTI_THREAD (a_destroy_notify_that_blocks_delays_no_deadline_and_only_its_own_scope),
    TEST_ON_MULTI_THREAD (a_cancellation_handler_that_blocks_delays_no_other),
    TEST_ON_MULTI_THREAD (a_result_that_a_wrapper_is_slow_to_free_delays_no_job),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
