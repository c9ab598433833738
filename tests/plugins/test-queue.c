/* SPDX-License-Identifier: MIT */

/* The order of blocking hooks, the limits, and the deadlocks that they can cause. */

#include "tests/plugins/rig.h"

#define NUMBER(n) g_variant_new_int32 (n)

static GVariant *
note_number (FerryCall *call,
             GVariant *args,
             gpointer running,
             GError **error)
{
  g_assert_cmpint (atomic_fetch_add ((atomic_int *) running, 1), ==, 0);
  journal_add ("%d", g_variant_get_int32 (args));
  g_thread_yield ();
  atomic_fetch_sub ((atomic_int *) running, 1);

  return NULL;
}

static void
test_blocking_hooks_run_one_at_a_time_in_order (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  atomic_int running = 0;
  FerryFuture *calls[12];

  ferry_plugin_add_hook (plugin, "even", "i", FERRY_HOOK_MODE_BLOCKING, note_number, &running, NULL);
  ferry_plugin_add_hook (plugin, "odd", "i", FERRY_HOOK_MODE_BLOCKING, note_number, &running, NULL);

  for (int i = 0; i < 12; i++)
    calls[i] = ferry_plugin_call (plugin, i % 2 == 0 ? "even" : "odd", NUMBER (i));
  for (int i = 0; i < 12; i++)
    assert_answers (calls[i], "()");

  assert_journal ("0 1 2 3 4 5 6 7 8 9 10 11");
}

static void
test_concurrency_can_be_raised (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryFuture *calls[6];
  Gate gate = { 0 };

  ferry_plugin_add_hook (plugin, "gate", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  for (int i = 0; i < 6; i++)
    calls[i] = ferry_plugin_call (plugin, "gate", NULL);

  event_wait (&gate.entered, 1);
  assert_int_equal (ferry_handle_get_counter (rig->fixture->handle, FERRY_COUNTER_BLOCKING_THREADS), 1);

  ferry_plugin_set_concurrency (plugin, 4);
  event_wait (&gate.entered, 4);
  assert_int_equal (ferry_handle_get_counter (rig->fixture->handle, FERRY_COUNTER_BLOCKING_THREADS), 4);

  event_signal (&gate.open);
  for (int i = 0; i < 6; i++)
    assert_answers (calls[i], "()");
}

static void
test_queued_call_ends_without_starting (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryFuture *calls[3];
  Gate gate = { 0 };

  ferry_plugin_add_hook (plugin, "gate", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  for (int i = 0; i < 3; i++)
    calls[i] = ferry_plugin_call (plugin, "gate", NUMBER (i));

  event_wait (&gate.entered, 1);
  ferry_future_cancel (calls[0]);
  ferry_future_cancel (calls[1]);
  assert_cancelled (calls[1]);
  assert_false (ferry_future_is_done (calls[0]));

  event_signal (&gate.open);
  assert_answers (calls[0], "0");
  assert_answers (calls[2], "2");
  assert_int_equal (gate.entered.count, 2);
}

static void
test_hung_and_flooded_plugin_starves_no_other (void **state)
{
  Rig *rig = *state;
  FerryPlugin *hung = rig_load (rig, "hung", NULL);
  FerryPlugin *other = rig_load (rig, "other", NULL);
  FerryFuture *calls[600];
  Gate gate = { 0 };

  g_object_set (hung, "queue-limit", (guint) G_N_ELEMENTS (calls), NULL);
  ferry_plugin_add_hook (hung, "gate", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  ferry_plugin_add_hook (other, "echo", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);

  /* More than the pool has threads. */
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    calls[i] = ferry_plugin_call (hung, "gate", NULL);

  assert_fails_with (ferry_plugin_call (hung, "gate", NULL), G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK,
                     "Plugin “hung” has reached its queue limit of 600");
  assert_answers (ferry_plugin_call (other, "echo", NUMBER (1)), "1");

  event_signal (&gate.open);
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    assert_answers (calls[i], "()");
  assert_answers (ferry_plugin_call (hung, "gate", NULL), "()");
}

static void
test_plugin_cannot_flood_the_host (void **state)
{
  Rig *rig = *state;
  FerryPlugin *greedy = rig_load (rig, "greedy", NULL);
  FerryPlugin *other = rig_load (rig, "other", NULL);
  FerryFuture *calls[3];

  ferry_plugin_set_queue_limit (greedy, 1);
  ferry_plugin_host_add_hook (rig->host, "echo", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);

  calls[0] = ferry_plugin_call_host (greedy, "echo", NUMBER (0));
  calls[1] = ferry_plugin_call_host (greedy, "echo", NUMBER (1));
  calls[2] = ferry_plugin_call_host (other, "echo", NUMBER (2));

  assert_answers (calls[0], "0");
  assert_fails_with (calls[1], G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "unanswered calls to the host");
  assert_answers (calls[2], "2");
}

static GVariant *
await_echo (FerryCall *call,
            GVariant *args,
            gpointer plugin,
            GError **error)
{
  return ferry_await (ferry_plugin_call (plugin, "echo", args), error);
}

static GVariant *
defer_to_echo (FerryCall *call,
               GVariant *args,
               gpointer plugin,
               GError **error)
{
  return ferry_call_defer (call, ferry_plugin_call (plugin, "echo", args));
}

static GVariant *
await_host (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  return ferry_await (ferry_plugin_call_host (ferry_call_get_plugin (call), "echo", args), error);
}

static void
test_waiting_behind_oneself_is_refused (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "await", NULL, FERRY_HOOK_MODE_BLOCKING, await_echo, plugin, NULL);
  ferry_plugin_add_hook (plugin, "defer", NULL, FERRY_HOOK_MODE_BLOCKING, defer_to_echo, plugin, NULL);

  assert_fails_with (ferry_plugin_call (plugin, "await", NULL), FERRY_ERROR, FERRY_ERROR_DEADLOCK, "queued behind its own caller");

  /* The message names these two fixes. */
  assert_answers (ferry_plugin_call (plugin, "defer", NUMBER (1)), "1");
  ferry_plugin_set_concurrency (plugin, 2);
  assert_answers (ferry_plugin_call (plugin, "await", NUMBER (2)), "2");
}

static void
test_waiting_behind_oneself_through_the_host (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "start", NULL, FERRY_HOOK_MODE_BLOCKING, await_host, NULL, NULL);

  for (FerryHookMode mode = FERRY_HOOK_MODE_BLOCKING; mode <= FERRY_HOOK_MODE_LOCAL; mode++)
    {
      ferry_plugin_host_add_hook (rig->host, "echo", NULL, mode, await_echo, plugin, NULL);
      assert_fails (ferry_plugin_call (plugin, "start", NULL), FERRY_ERROR, FERRY_ERROR_DEADLOCK);
    }

  ferry_plugin_host_add_hook (rig->host, "echo", NULL, FERRY_HOOK_MODE_MAIN, defer_to_echo, plugin, NULL);
  assert_fails (ferry_plugin_call (plugin, "start", NULL), FERRY_ERROR, FERRY_ERROR_DEADLOCK);
}

typedef struct
{
  Gate gate;
  FerryFuture *loser;
} Choice;

/* Waits for the host or a timer, and keeps the queue waiting after the timer has won. */
static GVariant *
choose_and_go_on (FerryCall *call,
                  GVariant *use_set,
                  gpointer data,
                  GError **error)
{
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  Choice *choice = data;
  FerryFuture *futures[2];

  choice->loser = ferry_plugin_call_host (ferry_call_get_plugin (call), "echo", NUMBER (1));
  futures[0] = ferry_future_ref (choice->loser);
  futures[1] = ferry_sleep (NULL, 20);

  if (g_variant_get_boolean (use_set))
    {
      ferry_join_set_add (set, futures[0]);
      ferry_join_set_add (set, futures[1]);
      ferry_future_unref (ferry_join_set_next (set, NULL));
      ferry_join_set_detach_all (set);
    }
  else
    {
      g_assert_cmpint (ferry_select (futures, 2, FERRY_SELECT_NONE, NULL), ==, 1);
    }

  pass_gate (&choice->gate, error);

  return NULL;
}

static void
test_wait_that_is_over_is_no_deadlock (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  ferry_plugin_host_add_hook (rig->host, "echo", NULL, FERRY_HOOK_MODE_LOCAL, await_echo, plugin, NULL);

  for (int use_set = 0; use_set < 2; use_set++)
    {
      Choice choice = { 0 };
      FerryFuture *call;

      ferry_plugin_add_hook (plugin, "choose", "b", FERRY_HOOK_MODE_BLOCKING, choose_and_go_on, &choice, NULL);
      call = ferry_plugin_call (plugin, "choose", g_variant_new_boolean (use_set));
      event_wait (&choice.gate.entered, 1);

      /* Only now does the host's hook run, and queue a call behind the one that chose. */
      iterate_pending ();
      event_signal (&choice.gate.open);

      assert_answers (call, "()");
      assert_answers (choice.loser, "1");
    }
}

static void
test_host_hooks_have_a_limit_of_their_own (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  FerryFuture *calls[2];
  Gate gate = { 0 };
  guint concurrency;

  g_object_get (rig->host, "concurrency", &concurrency, NULL);
  assert_int_equal (concurrency, 1);

  ferry_plugin_host_add_hook (rig->host, "gate", NULL, FERRY_HOOK_MODE_BLOCKING, hook_pass_gate, &gate, NULL);
  calls[0] = ferry_plugin_call_host (plugin, "gate", NULL);
  calls[1] = ferry_plugin_call_host (plugin, "gate", NULL);
  g_object_set (rig->host, "concurrency", 2, NULL);

  event_wait (&gate.entered, 2);
  event_signal (&gate.open);
  assert_answers (calls[0], "()");
  assert_answers (calls[1], "()");
}

static void
test_blocking_at_home_on_a_hook_that_runs_there (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GVariant) answer = NULL;

      ferry_plugin_add_hook (plugin, "echo", NULL, mode, hook_echo, NULL, NULL);
      answer = ferry_block_on (rig->fixture->handle, ferry_plugin_call (plugin, "echo", NULL), &error);

      if (mode == FERRY_HOOK_MODE_MAIN || mode == FERRY_HOOK_MODE_LOCAL)
        assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
      else
        assert_non_null (answer);
    }
}

typedef struct
{
  FerryPlugin *plugin;
  Gate gate;
} Caller;

static gpointer
call_after_gate (gpointer data,
                 GError **error)
{
  Caller *caller = data;

  pass_gate (&caller->gate, error);
  return ferry_await (ferry_plugin_call (caller->plugin, "echo", NUMBER (3)), error);
}

static void
test_full_pool_behind_calls_that_need_a_thread (void **state)
{
  Rig *rig = *state;
  Caller caller = { 0 };
  FerryFuture *job, *first, *second;

  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  g_clear_object (&rig->host);
  fixture_configure (rig->fixture, "max-blocking-threads", 1);
  rig->host = ferry_plugin_host_new (rig->fixture->handle);
  caller.plugin = rig_load (rig, "a", NULL);
  ferry_plugin_add_hook (caller.plugin, "echo", "i", FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);

  job = ferry_spawn_blocking (rig->fixture->handle, call_after_gate, &caller, NULL, (GDestroyNotify) g_variant_unref);
  event_wait (&caller.gate.entered, 1);
  first = ferry_plugin_call (caller.plugin, "echo", NUMBER (1));
  second = ferry_plugin_call (caller.plugin, "echo", NUMBER (2));
  event_signal (&caller.gate.open);

  assert_answers (job, "3");
  assert_answers (first, "1");
  assert_answers (second, "2");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_blocking_hooks_run_one_at_a_time_in_order),
    RIG_TEST (test_concurrency_can_be_raised),
    RIG_TEST_ON_BOTH (test_queued_call_ends_without_starting),
    RIG_TEST_ON_BOTH (test_hung_and_flooded_plugin_starves_no_other),
    RIG_TEST (test_plugin_cannot_flood_the_host),
    RIG_TEST_ON_BOTH (test_waiting_behind_oneself_is_refused),
    RIG_TEST_ON_BOTH (test_waiting_behind_oneself_through_the_host),
    RIG_TEST_ON_BOTH (test_full_pool_behind_calls_that_need_a_thread),
    RIG_TEST (test_wait_that_is_over_is_no_deadlock),
    RIG_TEST (test_host_hooks_have_a_limit_of_their_own),
    RIG_TEST_ON_BOTH (test_blocking_at_home_on_a_hook_that_runs_there),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
