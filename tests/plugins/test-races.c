/* SPDX-License-Identifier: MIT */

/* Loads, calls, cancellations, reloads and unloads, many times over and from several threads. */

#include <pthread.h>

#include "tests/plugins/rig.h"

#define N_CYCLES 1000
#define N_CALLERS 3

static const char *const echoes[] = { "echo-main", "echo-blocking", "echo-task", "echo-local" };
static const char *const stalls[] = { "stall-main", "stall-blocking", "stall-task", "stall-local" };

static atomic_int n_states;

static void
free_state (gpointer state)
{
  n_states--;
  g_free (state);
}

/* AddressSanitizer would see a hook that ran after its data was freed. */
static GVariant *
echo_and_stream (FerryCall *call,
                 GVariant *args,
                 gpointer state,
                 GError **error)
{
  GVariant *partial = g_variant_ref (args);

  atomic_fetch_add ((atomic_int *) state, 1);
  if (!ferry_sender_try_send (ferry_call_get_sender (call), partial, NULL))
    g_variant_unref (partial);

  return ferry_call_defer (call, ferry_plugin_call_host (ferry_call_get_plugin (call), "echo", args));
}

static Event stalled;

static gboolean
add_hooks (FerryPlugin *plugin,
           GError **error)
{
  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      n_states++;
      ferry_plugin_add_hook (plugin, echoes[mode], NULL, mode, echo_and_stream, g_new0 (atomic_int, 1), free_state);
      add_stalling_hook (plugin, stalls[mode], mode, &stalled);
    }

  ferry_plugin_add_hook (plugin, "deactivate", NULL, (FerryHookMode) g_random_int_range (0, 4), hook_echo, NULL, NULL);
  ferry_plugin_set_concurrency (plugin, 2);

  return TRUE;
}

static void
prepare (Rig *rig)
{
  ferry_plugin_host_add_hook (rig->host, "echo", NULL, FERRY_HOOK_MODE_TASK, hook_echo, NULL, NULL);
  on_activate (add_hooks);
}

/* A call gives the right answer or is cancelled. Only an unload may also refuse it, or its call of the host. */
static gboolean
check_outcome (GVariant *answer,
               const GError *error,
               int expected)
{
  if (answer != NULL)
    g_assert_cmpint (g_variant_get_int32 (answer), ==, expected);
  else if (!g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED))
    g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);

  return answer != NULL;
}

static void
run_cycle (Rig *rig,
           int cycle)
{
  g_autoptr (FerryPlugin) plugin = rig_try_load (rig, "liba.so", NULL);
  guint n_stalled = stalled.count;
  FerryFuture *stalling[4];
  FerryFuture *echoing[4];

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    stalling[mode] = ferry_plugin_call (plugin, stalls[mode], NULL);

  /* The unload finds from none to all of them started. */
  iterate_until (stalled.count - n_stalled >= (guint) cycle % 5);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    echoing[mode] = ferry_plugin_call (plugin, echoes[mode], g_variant_new_int32 (cycle));

  rig_unload (rig, plugin);
  assert_int_equal (n_states, 0);

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GVariant) answer = NULL;

      assert_true (ferry_future_is_done (stalling[mode]) && ferry_future_is_done (echoing[mode]));
      assert_cancelled (stalling[mode]);
      answer = ferry_await (echoing[mode], &error);
      check_outcome (answer, error, cycle);
    }
}

static guint
count_mappings (const char *file)
{
  g_autofree char *maps = NULL;
  guint count = 0;

  assert_true (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  for (const char *found = strstr (maps, file); found != NULL; found = strstr (found + 1, file))
    count++;

  return count;
}

static void
test_thousand_cycles_leave_nothing (void **state)
{
  Rig *rig = *state;
  g_autofree char *path = rig_path (rig, "liba.so");
  guint n_threads;
  guint n_descriptors;
  guint n_mappings;
  FerryFuture *jobs[4];
  Gate gate = { 0 };

  /* A pool that is already full makes the count of threads exact. */
  g_clear_object (&rig->host);
  fixture_configure (rig->fixture, "workers", 2, "max-blocking-threads", 4, "keep-alive-ms", 1000000);
  rig->host = ferry_plugin_host_new (rig->fixture->handle);
  g_object_set (rig->host, "stall-threshold-ms", (gint64) FERRY_FOREVER, NULL);

  for (int i = 0; i < 4; i++)
    jobs[i] = ferry_spawn_blocking (rig->fixture->handle, pass_gate, &gate, NULL, NULL);
  event_wait (&gate.entered, 4);
  event_signal (&gate.open);
  for (int i = 0; i < 4; i++)
    assert_yields (jobs[i], &gate);

  prepare (rig);
  rig_copy (rig, "stub", "liba.so");
  run_cycle (rig, 4);

  n_threads = count_threads ();
  n_descriptors = count_descriptors ();
  n_mappings = count_mappings (path);
  assert_true (n_mappings > 0);

  for (int cycle = 0; cycle < N_CYCLES; cycle++)
    run_cycle (rig, cycle);

  /* Those of the runtime that was replaced may still have been listed. */
  assert_in_range (count_threads (), 7, n_threads);
  assert_int_equal (count_descriptors (), n_descriptors);
  assert_int_equal (count_mappings (path), n_mappings);
}

typedef struct
{
  Rig *rig;
  FerryPlugin *plugin;
  gboolean unloads;
  atomic_bool stop;
  atomic_uint n_answers;
  Event stopped;
} Storm;

static void
call_once (Storm *storm,
           GRand *rand)
{
  int number = g_rand_int_range (rand, 0, 1000);
  gboolean stalls_for_ever = g_rand_int_range (rand, 0, 4) == 0;
  const char *hook = (stalls_for_ever ? stalls : echoes)[g_rand_int_range (rand, 0, 4)];
  g_autoptr (FerryReceiver) partials = NULL;
  g_autoptr (GVariant) answer = NULL;
  g_autoptr (GError) error = NULL;
  FerryFuture *call = ferry_plugin_call_streaming (storm->plugin, hook, g_variant_new_int32 (number), 1, &partials);

  /* A call that is admitted can be done this soon only by being answered or cancelled. */
  if (!storm->unloads && stalls_for_ever && ferry_future_is_done (call))
    {
      ferry_await (call, &error);
      g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
      return;
    }

  if (g_rand_boolean (rand))
    g_clear_pointer (&partials, ferry_receiver_unref);

  if (stalls_for_ever || g_rand_int_range (rand, 0, 4) == 0)
    {
      g_usleep (g_rand_int_range (rand, 0, 100));
      ferry_future_cancel (call);
    }

  answer = ferry_await (call, &error);
  storm->n_answers += check_outcome (answer, error, number);
}

static gpointer
keep_calling (gpointer data)
{
  Storm *storm = data;
  g_autoptr (GRand) rand = g_rand_new ();

  while (!storm->stop)
    {
      if (storm->unloads && g_rand_int_range (rand, 0, 40) == 0)
        g_assert_nonnull (ferry_await (ferry_plugin_host_unload (storm->rig->host, storm->plugin), NULL));
      else if (storm->unloads && !ferry_plugin_get_loaded (storm->plugin))
        g_usleep (50);

      call_once (storm, rand);
    }

  event_signal (&storm->stopped);

  return NULL;
}

static void
run_storm (Rig *rig,
           gboolean unloads)
{
  Storm storm = { rig, NULL, unloads };
  pthread_t callers[N_CALLERS];
  FerryPlugin *base;

  prepare (rig);
  base = rig_load (rig, "base", NULL);
  storm.plugin = rig_load (rig, "a", "base");

  for (int i = 0; i < N_CALLERS; i++)
    assert_int_equal (pthread_create (&callers[i], NULL, keep_calling, &storm), 0);

  for (guint round = 0; round < 200 || storm.n_answers < 200; round++)
    {
      g_autoptr (GError) error = NULL;
      FerryPlugin *plugin = round % 4 == 0 ? base : storm.plugin;
      guint n_answers = storm.n_answers;

      if (!ferry_plugin_host_load_plugin (rig->host, plugin, &error) || !ferry_plugin_host_reload (rig->host, plugin, &error))
        g_assert_true (unloads && check_outcome (NULL, error, 0) == FALSE);

      iterate_until (storm.n_answers > n_answers || !ferry_plugin_get_loaded (storm.plugin));
    }

  storm.stop = TRUE;
  iterate_until (storm.stopped.count == N_CALLERS);
  for (int i = 0; i < N_CALLERS; i++)
    pthread_join (callers[i], NULL);

  rig_unload (rig, base);
  assert_int_equal (n_states, 0);
}

static void
test_reloads_refuse_no_call (void **state)
{
  Rig *rig = *state;
  run_storm (rig, FALSE);
}

static void
test_unloads_from_other_threads (void **state)
{
  Rig *rig = *state;
  run_storm (rig, TRUE);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_thousand_cycles_leave_nothing),
    RIG_TEST (test_reloads_refuse_no_call),
    RIG_TEST (test_unloads_from_other_threads),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
