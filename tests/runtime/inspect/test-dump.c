/* SPDX-License-Identifier: MIT */

#include "tests/runtime/child.h"

/* The dump with its ids and ages taken out. */
static char *
dump_plainly (FerryHandle *handle)
{
  g_autoptr (GRegex) varying = g_regex_new ("(?<=task|job|sleep|promise|delivery|future) \\d+| \\(\\d+\\.\\d s\\)", 0, 0, NULL);
  g_autofree char *dump = ferry_handle_dump (handle);

  return g_regex_replace_literal (varying, dump, -1, 0, "", 0, NULL);
}

static gboolean
dump_has (FerryHandle *handle,
          const char *part)
{
  g_autofree char *dump = dump_plainly (handle);

  return strstr (dump, part) != NULL;
}

static void
assert_dump_has (FerryHandle *handle,
                 const char *part)
{
  g_autofree char *dump = dump_plainly (handle);

  assert_contains (dump, part);
}

static FerryFuture *
named (FerryFuture *future,
       const char *name)
{
  ferry_future_set_name (future, name);
  return future;
}

static FerryScope *
new_named_scope (FerryHandle *parent,
                 const char *name)
{
  FerryScope *scope = ferry_scope_new (parent);

  ferry_handle_set_name (ferry_scope_get_handle (scope), name);
  return scope;
}

static void
shows_the_tree_and_who_waits_for_whom (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) outer = new_named_scope (f->handle, "plugin");
  g_autoptr (FerryScope) inner = new_named_scope (ferry_scope_get_handle (outer), "call");
  FerryHandle *call = ferry_scope_get_handle (inner);
  Probe probe = { .mode = PROBE_BLOCKS };
  FerryFuture *job = named (probe_start (&probe, ferry_spawn_blocking, call), "hash");
  FerryFuture *task = named (start_task (ferry_scope_get_handle (outer), await_future, job), "fetch");
  FerryFuture *waiter = named (start_job (f->handle, block_on_future, task), "hook");

  iterate_until (dump_has (f->handle, "ferry_await()") && dump_has (f->handle, "ferry_block_on()"));
  assert_dump_has (f->handle,
                   "runtime: open\n"
                   "  job “hook”: waiting in ferry_block_on() for task “fetch”\n"
                   "  scope “plugin”: open\n"
                   "    task “fetch”: waiting in ferry_await() for job “hash”\n"
                   "    scope “call”: open\n"
                   "      job “hash”: running\n"
                   "workers: ");
  assert_dump_has (f->handle, "started tasks 1, queued tasks 0, timers 0\nblocking threads: 2, idle 0, queued jobs 0\n");
  assert_dump_has (call, "scope “call”: open\n  job “hash”: running\nworkers: ");
  assert_false (dump_has (call, "fetch"));

  probe_finish (&probe, waiter);
  assert_dump_has (f->handle, "runtime: open\n  scope “plugin”: open\n    scope “call”: open\nworkers: ");
}

static void
shows_work_that_has_not_started (void **state)
{
  Fixture *f = *state;
  Gate gate = { 0 };
  FerryFuture *futures[3];

  hold_tasks (f, &gate);
  futures[0] = named (start_task (f->handle, return_data, f), "new");
  futures[1] = named (start_local (f->handle, return_data, f), "at home");
  futures[2] = ferry_sleep (f->handle, LONG_MS);

  assert_dump_has (f->handle, "  task “new”: queued\n  local task “at home”: ready\n  sleep: pending\n");
  assert_dump_has (f->handle, "queued tasks 1, timers 1\n");

  event_signal (&gate.open);
  assert_yields (futures[0], f);
  assert_yields (futures[1], f);
  ferry_future_unref (futures[2]);
}

static void
shows_a_full_pool (void **state)
{
  Fixture *f = *state;
  Probe probe = { .mode = PROBE_BLOCKS };
  FerryFuture *running;
  FerryFuture *queued;

  fixture_configure (f, "max-compute-threads", 1);
  running = probe_start (&probe, ferry_spawn_compute, f->handle);
  queued = ferry_spawn_compute (f->handle, return_data, f, NULL, NULL);

  assert_dump_has (f->handle, "  compute job: running\n  compute job: queued\n");
  assert_dump_has (f->handle, "compute threads: 1, queued jobs 1\n");

  probe_finish (&probe, running);
  assert_yields (queued, f);
}

static gpointer
receive_one (gpointer receiver,
             GError **error)
{
  gpointer item = NULL;

  ferry_receiver_recv (receiver, &item, error);
  return item;
}

static void
tells_waiting_from_woken_while_the_home_stands_still (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerryFuture *answer;
  FerryPromise *promise = ferry_promise_new (f->handle, NULL, &answer);
  FerryFuture *task;
  Inbox inbox = { 0 };

  ferry_channel_new (1, NULL, &sender, &receiver);
  inbox_deliver (&inbox, f->handle, named (answer, "answer"));
  task = start_local (f->handle, receive_one, receiver);
  iterate_pending ();
  assert_dump_has (f->handle,
                   "  promise “answer”: pending\n"
                   "  delivery: waiting for promise “answer”\n"
                   "  local task: waiting in ferry_receiver_recv()\n");

  ferry_promise_resolve (promise, f);
  assert_true (ferry_sender_try_send (sender, f, NULL));
  assert_dump_has (f->handle, "runtime: open\n  delivery: ready\n  local task: ready\n");

  assert_yields (task, f);
  iterate_until (inbox.freed.count == 1);
}

static void
shows_what_holds_up_a_close (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = new_named_scope (f->handle, "window");
  Probe probe = { .mode = PROBE_BLOCKS };
  FerryFuture *job = probe_start (&probe, ferry_spawn_blocking, ferry_scope_get_handle (scope));
  FerryFuture *closed = ferry_scope_close (scope, FERRY_FOREVER);

  assert_dump_has (f->handle, "  scope “window”: closing\n    job: running\n");
  ferry_future_unref (ferry_scope_close (scope, 0));
  assert_dump_has (f->handle, "  scope “window”: cancelled\n    job: running, cancelled\n");

  probe_finish (&probe, job);
  assert_yields (closed, SUCCESS);
  assert_false (dump_has (f->handle, "window"));
  assert_dump_has (ferry_scope_get_handle (scope), "scope “window”: closed\n");
}

static gpointer
dump_own_scope (gpointer data,
                GError **error)
{
  return dump_plainly (NULL);
}

static void
work_can_dump_its_own_scope (void **state)
{
  static const char *const lines[] = {
    [IN_TASK] = "scope “mine”: open\n  task: running\n",
    [IN_LOCAL_TASK] = "scope “mine”: open\n  local task: running\n",
    [IN_JOB] = "scope “mine”: open\n  job: running\n",
  };
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = new_named_scope (f->handle, "mine");

  for (Place place = IN_TASK; place <= IN_JOB; place++)
    {
      g_autofree char *dump = run_in (place, ferry_scope_get_handle (scope), dump_own_scope, NULL, NULL);

      assert_contains (dump, lines[place]);
    }
}

static gpointer
yield_and_dump (gpointer data,
                GError **error)
{
  g_autoptr (FerryFuture) other = named (start_task (NULL, yield_until_cancelled, NULL), "other");
  char *dump;

  g_assert_true (ferry_yield (error));
  dump = dump_plainly (NULL);
  ferry_future_cancel (other);
  return dump;
}

static void
a_task_that_has_yielded_is_ready_until_it_runs_again (void **state)
{
  Fixture *f = *state;
  g_autofree char *dump = NULL;

  use_one_worker (f);
  dump = run_in (IN_TASK, f->handle, yield_and_dump, NULL, NULL);
  assert_contains (dump, "  task: running\n  task “other”: ready\n");
}

static void
gives_ids_and_ages (void **state)
{
  Fixture *f = *state;
  gint64 start = g_get_monotonic_time ();
  g_autoptr (FerryFuture) old = ferry_sleep (f->handle, LONG_MS);
  g_autofree char *prefix = g_strdup_printf ("  sleep %" G_GUINT64_FORMAT " (", ferry_future_get_id (old));
  g_autofree char *dump = NULL;
  double age;

  assert_yields (ferry_sleep (f->handle, 130), SUCCESS);
  dump = ferry_handle_dump (f->handle);

  assert_contains (dump, prefix);
  age = g_ascii_strtod (strstr (dump, prefix) + strlen (prefix), NULL);
  assert_true (age >= 0.1);
  assert_true (age <= (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC + 0.1);
}

static void
keeps_any_name_as_text_on_one_line (void **state)
{
  Fixture *f = *state;
  FerryFuture *future = named (ferry_sleep (f->handle, LONG_MS), "%s\n\033[2J\xff");

  assert_dump_has (f->handle, "  sleep “%s  [2J\xef\xbf\xbd”: pending\n");
  ferry_future_unref (future);
}

static void
outlives_its_runtime (void **state)
{
  Fixture *f = *state;

  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  assert_dump_has (f->handle, "runtime: closed\nworkers: 0, idle 0, started tasks 0");
}

typedef struct
{
  FerryHandle *handle;
  Event dumped;
  Event stop;
} Dumper;

static gpointer
keep_dumping (gpointer data)
{
  Dumper *self = data;

  while (self->stop.count == 0)
    {
      g_autofree char *dump = ferry_handle_dump (self->handle);

      g_assert_true (g_str_has_prefix (dump, "runtime: open\n"));
      event_signal (&self->dumped);
      g_thread_yield ();
    }

  return NULL;
}

/* A dump must not keep a result alive past the close of its scope. */
static void
is_safe_and_delays_no_notify_while_work_comes_and_goes (void **state)
{
  Fixture *f = *state;
  Dumper dumper = { f->handle };
  GThread *thread = g_thread_new ("dumper", keep_dumping, &dumper);

  for (guint round = 0; round < 100 || dumper.dumped.count < 100; round++)
    {
      g_autoptr (FerryScope) scope = new_named_scope (f->handle, "round");
      Probe probes[8] = { 0 };

      for (guint i = 0; i < G_N_ELEMENTS (probes); i++)
        ferry_future_unref (named (probe_spawn (&probes[i], all_spawns[i % 4], ferry_scope_get_handle (scope)), "probe"));
      assert_yields (ferry_scope_close (scope, FERRY_FOREVER), SUCCESS);

      for (guint i = 0; i < G_N_ELEMENTS (probes); i++)
        g_assert_cmpuint (probes[i].result_freed.count, ==, probes[i].returned.count);
    }

  event_signal (&dumper.stop);
  g_thread_join (thread);
}

static void
dump_in_child (void)
{
  g_autofree char *dump = ferry_handle_dump (NULL);

  g_assert_cmpstr (dump, ==, "no work runs in the child of a fork\n");
}

static void
takes_no_lock_in_a_forked_child (void **state)
{
  assert_child_passes (dump_in_child);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (shows_the_tree_and_who_waits_for_whom),
    TEST_ON_BOTH (shows_work_that_has_not_started),
    TEST_ON_BOTH (shows_a_full_pool),
    TEST_ON_BOTH (tells_waiting_from_woken_while_the_home_stands_still),
    TEST_ON_BOTH (shows_what_holds_up_a_close),
    TEST_ON_BOTH (work_can_dump_its_own_scope),
    TEST_ON_BOTH (a_task_that_has_yielded_is_ready_until_it_runs_again),
    TEST_ON_MULTI_THREAD (gives_ids_and_ages),
    TEST_ON_MULTI_THREAD (keeps_any_name_as_text_on_one_line),
    TEST_ON_BOTH (outlives_its_runtime),
    TEST_ON_BOTH (is_safe_and_delays_no_notify_while_work_comes_and_goes),
    TEST_ON_MULTI_THREAD (takes_no_lock_in_a_forked_child),
  };

  return cmocka_run_group_tests_name ("dump", tests, NULL, NULL);
}
