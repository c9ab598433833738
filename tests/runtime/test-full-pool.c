/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#define CAP 2

/* A script is a string with a letter for each level of nesting: a job, a compute
 * job, a task, a local task or a function run in place. Each waits for the next. */
static gpointer
follow_script (gpointer data,
               GError **error)
{
  char *script = data;

  switch (*script)
    {
    case 'j':
      return ferry_await (start_job (NULL, follow_script, script + 1), error);
    case 'c':
      return ferry_await (ferry_spawn_compute (NULL, follow_script, script + 1, NULL, NULL), error);
    case 't':
      return ferry_await (start_task (NULL, follow_script, script + 1), error);
    case 'l':
      return ferry_await (start_local (NULL, follow_script, script + 1), error);
    case 'p':
      return ferry_block_in_place (follow_script, script + 1, NULL, error);
    default:
      return SUCCESS;
    }
}

static void
flood_with_script (Fixture *f,
                   const char *script)
{
  FerryFuture *futures[CAP * 10];

  fixture_configure (f, "max-blocking-threads", CAP, "max-compute-threads", CAP);
  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    futures[i] = start_task (f->handle, follow_script, (gpointer) script);
  for (gsize i = 0; i < G_N_ELEMENTS (futures); i++)
    assert_yields (futures[i], SUCCESS);
}

static void
nested_jobs_never_hang (void **state)
{
  Fixture *f = *state;

  flood_with_script (f, "jj");
  flood_with_script (f, "jjjjjj");
  flood_with_script (f, "ccc");
}

static void
jobs_nested_through_tasks_never_hang (void **state)
{
  Fixture *f = *state;

  flood_with_script (f, "jtj");
  flood_with_script (f, "jttjlj");
}

static void
nested_block_in_place_never_hangs (void **state)
{
  Fixture *f = *state;

  flood_with_script (f, "pj");
  flood_with_script (f, "ptptp");
  flood_with_script (f, "jtp");
}

static void
jobs_nested_across_both_pools_never_hang (void **state)
{
  Fixture *f = *state;

  flood_with_script (f, "jcjc");
  flood_with_script (f, "cjtcp");
}

typedef struct
{
  Gate gate;
  const char *script;
} Crossing;

static gpointer
cross (gpointer data,
       GError **error)
{
  Crossing *crossing = data;

  pass_gate (&crossing->gate, error);
  return follow_script ((gpointer) crossing->script, error);
}

static void
two_full_pools_do_not_wait_for_each_other (void **state)
{
  Fixture *f = *state;
  Crossing to_compute = { .script = "c" }, to_blocking = { .script = "j" };
  FerryFuture *job, *compute_job;

  fixture_configure (f, "max-blocking-threads", 1, "max-compute-threads", 1);
  job = start_job (f->handle, cross, &to_compute);
  compute_job = ferry_spawn_compute (f->handle, cross, &to_blocking, NULL, NULL);
  event_wait (&to_compute.gate.entered, 1);
  event_wait (&to_blocking.gate.entered, 1);
  event_signal (&to_compute.gate.open);
  event_signal (&to_blocking.gate.open);

  assert_yields (job, SUCCESS);
  assert_yields (compute_job, SUCCESS);
}

static void
free_slowly (gpointer gate)
{
  pass_gate (gate, NULL);
}

static gpointer
pass_first_gate (gpointer data,
                 GError **error)
{
  Gate *gates = data;

  pass_gate (&gates[0], error);
  return &gates[1];
}

static void
a_slow_result_free_holds_up_no_other_job (void **state)
{
  Fixture *f = *state;
  Gate gates[2] = { 0 };

  ferry_future_unref (ferry_spawn_blocking (f->handle, pass_first_gate, gates, NULL, free_slowly));
  event_signal (&gates[0].open);
  event_wait (&gates[1].entered, 1);

  assert_yields (start_job (f->handle, return_data, SUCCESS), SUCCESS);
  event_signal (&gates[1].open);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
}

static gpointer
produce (gpointer sender,
         GError **error)
{
  return GINT_TO_POINTER (ferry_sender_blocking_send (sender, SUCCESS, error));
}

static gpointer
consume_from_a_nested_job (gpointer data,
                           GError **error)
{
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;
  gpointer item = NULL;

  ferry_channel_new (1, NULL, &sender, &receiver);
  ferry_future_unref (ferry_spawn_blocking (NULL, produce, sender, (GDestroyNotify) ferry_sender_unref, NULL));
  ferry_receiver_blocking_recv (receiver, &item, error);
  return item;
}

static void
a_channel_wait_counts_as_a_wait (void **state)
{
  Fixture *f = *state;

  fixture_configure (f, "max-blocking-threads", 1);
  assert_yields (start_job (f->handle, consume_from_a_nested_job, NULL), SUCCESS);
}

static void
a_job_from_outside_gets_no_extra_thread (void **state)
{
  Fixture *f = *state;
  Probe waiting = { PROBE_SLEEPS }, outsider = { 0 };
  FerryFuture *first, *second;

  fixture_configure (f, "max-blocking-threads", 1);
  first = probe_start (&waiting, ferry_spawn_blocking, f->handle);
  second = probe_spawn (&outsider, ferry_spawn_blocking, f->handle);

  assert_yields (ferry_sleep (f->handle, 20), SUCCESS);
  assert_int_equal (outsider.started.count, 0);
  assert_int_equal (counter (f, BLOCKING_THREADS), 1);

  ferry_future_cancel (first);
  assert_cancelled (first);
  assert_yields (second, &outsider);
}

static void
the_cap_holds_while_one_thread_is_busy (void **state)
{
  Fixture *f = *state;
  Probe busy = { PROBE_BLOCKS };
  FerryFuture *blocker, *nesting;

  fixture_configure (f, "max-blocking-threads", CAP);
  blocker = probe_start (&busy, ferry_spawn_blocking, f->handle);
  nesting = start_job (f->handle, follow_script, "j");

  iterate_until (counter (f, BLOCKING_THREADS) == CAP && counter (f, QUEUED_BLOCKING_JOBS) == 1);
  assert_yields (ferry_sleep (f->handle, 20), SUCCESS);
  assert_false (ferry_future_is_done (nesting));
  assert_int_equal (counter (f, BLOCKING_THREADS), CAP);

  probe_finish (&busy, blocker);
  assert_yields (nesting, SUCCESS);
}

static void
the_cap_holds_again_afterwards (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };
  FerryFuture *jobs[CAP * 3];

  flood_with_script (f, "jjjj");
  for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++)
    jobs[i] = start_job (f->handle, pass_gate, &gate);

  event_wait (&gate.entered, CAP);
  assert_yields (ferry_sleep (f->handle, 20), SUCCESS);
  assert_int_equal (gate.entered.count, CAP);

  event_signal (&gate.open);
  for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++)
    assert_yields (jobs[i], &gate);
}

static void
forward_a_job (gpointer value,
               const GError *error,
               gpointer started)
{
  ferry_future_unref (start_job (NULL, signal_event, started));
}

static gpointer
wait_for_a_job_that_a_delivery_spawns (gpointer started,
                                       GError **error)
{
  ferry_deliver (NULL, ferry_sleep (NULL, 0), forward_a_job, started, NULL);
  return await_event (started, error);
}

static void
a_job_descends_from_another_through_a_callback_at_home (void **state)
{
  Fixture *f = *state;
  Event started = { 0 };

  fixture_configure (f, "max-blocking-threads", 1);
  assert_non_null (iterate_for (start_job (f->handle, wait_for_a_job_that_a_delivery_spawns, &started), NULL));
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
}

static gpointer
leave_a_job (gpointer data,
             GError **error)
{
  return start_job (NULL, return_data, data);
}

static gpointer
await_a_grandchild (gpointer data,
                    GError **error)
{
  return ferry_await (ferry_await (start_job (NULL, leave_a_job, data), error), error);
}

static gpointer
leave_a_grandparent (gpointer data,
                     GError **error)
{
  return start_job (NULL, await_a_grandchild, data);
}

/* Of the last job's three ancestors, only the middle one is still running. */
static void
a_job_descends_from_every_job_before_it (void **state)
{
  Fixture *f = *state;

  fixture_configure (f, "max-blocking-threads", 1);
  assert_yields (iterate_for (start_job (f->handle, leave_a_grandparent, f), NULL), f);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_job_descends_from_every_job_before_it),
    TEST_ON_BOTH (a_job_descends_from_another_through_a_callback_at_home),
    TEST_ON_BOTH (nested_jobs_never_hang),
    TEST_ON_BOTH (jobs_nested_through_tasks_never_hang),
    TEST_ON_BOTH (nested_block_in_place_never_hangs),
    TEST_ON_BOTH (jobs_nested_across_both_pools_never_hang),
    TEST_ON_BOTH (two_full_pools_do_not_wait_for_each_other),
    TEST_ON_BOTH (a_slow_result_free_holds_up_no_other_job),
    TEST_ON_BOTH (a_channel_wait_counts_as_a_wait),
    TEST_ON_BOTH (a_job_from_outside_gets_no_extra_thread),
    TEST_ON_BOTH (the_cap_holds_while_one_thread_is_busy),
    TEST_ON_BOTH (the_cap_holds_again_afterwards),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
