/* SPDX-License-Identifier: MIT */

/* Threads call, cancel and unload a plugin, while its host loads it, reloads it and shuts down.
 * The invariants:
 *
 *  - Every call ends, with its own answer or an error that has a cause.
 *  - Hooks run where their mode says, and blocking ones one at a time.
 *  - No code of a plugin runs once its data is freed, which happens once, before the unload is done.
 *  - An answered call has lost none of its partial answers. */

#include "tests/stress/rounds.h"

#include <pthread.h>

#define N_ROUNDS 100
#define N_THREADS 3
#define N_STEPS 8
#define N_PARTIALS 3
#define MAX_LOADS 32

gboolean activate_for_stress (FerryPlugin *plugin, GError **error);

/* One activation. */
typedef struct
{
  atomic_uint n_running;
  atomic_uint n_blocking;
  atomic_uint n_deactivations;
  atomic_uint n_frees;
} Life;

static struct
{
  GRand *dice; /* the home's */
  pthread_t home;
  FerryHandle *handle;
  FerryPluginHost *host;
  FerryPlugin *plugin;
  Life lives[MAX_LOADS];
  guint n_lives;
  atomic_uint n_loads; /* those that have returned */
  atomic_uint n_threads;
} stage;

static const char *const hook_names[] = {
  [FERRY_HOOK_MODE_MAIN] = "main",
  [FERRY_HOOK_MODE_BLOCKING] = "blocking",
  [FERRY_HOOK_MODE_TASK] = "task",
  [FERRY_HOOK_MODE_LOCAL] = "local",
};

static gboolean
is_at_home (void)
{
  return pthread_equal (pthread_self (), stage.home);
}

static void
enter (Life *life)
{
  tally (&life->n_running);
  g_assert_cmpuint (peek (&life->n_frees), ==, 0);
}

static void
leave (gpointer life)
{
  g_assert_cmpuint (peek (&((Life *) life)->n_frees), ==, 0);
  atomic_fetch_sub_explicit (&((Life *) life)->n_running, 1, memory_order_relaxed);
}

static gpointer
idle_in_background (gpointer life,
                    GError **error)
{
  return ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);
}

/* Sends the partial answers, and then has the host echo @args. */
static GVariant *
stream_and_echo (FerryCall *call,
                 GVariant *args,
                 gpointer life,
                 GError **error)
{
  GVariant *answer;

  enter (life);
  if (g_variant_get_uint32 (args) % 4 == 0)
    {
      enter (life);
      ferry_future_unref (ferry_spawn (NULL, idle_in_background, life, leave, NULL));
    }

  for (guint i = 0; i < N_PARTIALS; i++)
    {
      GVariant *partial = g_variant_ref_sink (g_variant_new_uint32 (i));

      if (!ferry_sender_send (ferry_call_get_sender (call), partial, NULL))
        g_variant_unref (partial);
    }

  answer = ferry_await (ferry_plugin_call_host (ferry_call_get_plugin (call), hook_names[g_variant_get_uint32 (args) % 4], args), error);
  leave (life);
  return answer;
}

static GVariant *
on_main (FerryCall *call,
         GVariant *args,
         gpointer life,
         GError **error)
{
  g_assert_true (is_at_home ());
  enter (life);
  ferry_call_defer (call, ferry_plugin_call_host (ferry_call_get_plugin (call), "task", args));
  leave (life);
  return NULL;
}

static GVariant *
on_blocking (FerryCall *call,
             GVariant *args,
             gpointer data,
             GError **error)
{
  Life *life = data;
  GVariant *answer;

  g_assert_false (is_at_home ());
  g_assert_cmpuint (tally (&life->n_blocking), ==, 0);
  answer = stream_and_echo (call, args, life, error);
  atomic_fetch_sub_explicit (&life->n_blocking, 1, memory_order_relaxed);
  return answer;
}

static GVariant *
on_local (FerryCall *call,
          GVariant *args,
          gpointer life,
          GError **error)
{
  g_assert_true (is_at_home ());
  return stream_and_echo (call, args, life, error);
}

static GVariant *
on_deactivate (FerryCall *call,
               GVariant *args,
               gpointer life,
               GError **error)
{
  enter (life);
  g_assert_cmpuint (tally (&((Life *) life)->n_deactivations), ==, 0);
  leave (life);
  return NULL;
}

static GVariant *
echo (FerryCall *call,
      GVariant *args,
      gpointer data,
      GError **error)
{
  return g_variant_ref (args);
}

static void
end_life (gpointer data)
{
  Life *life = data;

  g_assert_cmpuint (tally (&life->n_frees), ==, 0);
  g_assert_cmpuint (peek (&life->n_running), ==, 0);
}

static void
end_life_at_home (gpointer life)
{
  g_assert_true (is_at_home ());
  end_life (life);
}

gboolean
activate_for_stress (FerryPlugin *plugin,
                     GError **error)
{
  Life *life = &stage.lives[stage.n_lives++];
  gboolean ends_at_home = one_in (stage.dice, 2);

  *life = (Life){ 0 };
  ferry_plugin_add_hook (plugin, "main", "u", FERRY_HOOK_MODE_MAIN, on_main, life, ends_at_home ? end_life_at_home : NULL);
  ferry_plugin_add_hook (plugin, "blocking", "u", FERRY_HOOK_MODE_BLOCKING, on_blocking, life, ends_at_home ? NULL : end_life);
  ferry_plugin_add_hook (plugin, "task", "u", FERRY_HOOK_MODE_TASK, stream_and_echo, life, NULL);
  ferry_plugin_add_hook (plugin, "local", "u", FERRY_HOOK_MODE_LOCAL, on_local, life, NULL);
  if (one_in (stage.dice, 2))
    ferry_plugin_add_hook (plugin, "deactivate", NULL, roll (stage.dice, 4), on_deactivate, life, NULL);

  return TRUE;
}

/* Clears @error, and returns TRUE if there was none. */
static gboolean
accept_error (GError **error)
{
  if (*error == NULL)
    return TRUE;

  if (!g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_CANCELLED) && !g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT))
    g_assert_error (*error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED);

  g_clear_error (error);
  return FALSE;
}

static void
step_call (GRand *dice)
{
  guint32 number = g_rand_int (dice);
  FerryFuture *call = ferry_plugin_call (stage.plugin, hook_names[roll (dice, 4)], g_variant_new_uint32 (number));
  g_autoptr (GVariant) answer = NULL;
  GError *error = NULL;

  if (one_in (dice, 4))
    call = ferry_timeout (stage.handle, call, roll (dice, 3));
  if (one_in (dice, 6))
    ferry_future_cancel (call);

  if (one_in (dice, 3))
    {
      ferry_future_unref (call);
      return;
    }

  answer = ferry_await (call, &error);
  if (accept_error (&error))
    g_assert_cmpuint (g_variant_get_uint32 (answer), ==, number);
}

static void
step_stream (GRand *dice)
{
  g_autoptr (FerryReceiver) partials = NULL;
  FerryFuture *call = ferry_plugin_call_streaming (stage.plugin, hook_names[1 + roll (dice, 3)], g_variant_new_uint32 (roll (dice, 4)), 1, &partials);
  guint n_wanted = one_in (dice, 4) ? roll (dice, N_PARTIALS) : G_MAXUINT;
  g_autoptr (GVariant) answer = NULL;
  GError *error = NULL;
  guint n_received = 0;
  gpointer partial;

  while (n_received < n_wanted && ferry_receiver_recv (partials, &partial, NULL))
    {
      g_assert_cmpuint (g_variant_get_uint32 (partial), ==, n_received++);
      g_variant_unref (partial);
    }

  g_clear_pointer (&partials, ferry_receiver_unref);
  answer = ferry_await (call, &error);
  if (accept_error (&error))
    g_assert_cmpuint (n_received, ==, MIN (n_wanted, N_PARTIALS));
}

static void
step_emit (GRand *dice)
{
  GError *error = NULL;
  g_autoptr (GPtrArray) outcomes = ferry_await (ferry_plugin_host_emit (stage.host, hook_names[roll (dice, 4)], g_variant_new_uint32 (7),
                                                                        one_in (dice, 2) ? 1 : FERRY_FOREVER),
                                                &error);

  if (!accept_error (&error))
    return;

  g_assert_cmpuint (outcomes->len, <=, 1);
  for (guint i = 0; i < outcomes->len; i++)
    {
      GVariant *answer = ferry_hook_outcome_get_answer (outcomes->pdata[i], &error);

      g_assert_true (!accept_error (&error) || g_variant_get_uint32 (answer) == 7);
    }
}

static gpointer
call_in_job (gpointer dice,
             GError **error)
{
  step_call (dice);
  return NULL;
}

static void
step_call_from_a_job (GRand *dice)
{
  ferry_await (ferry_spawn_blocking (stage.handle, call_in_job, dice, NULL, NULL), NULL);
}

static void
step_unload (GRand *dice)
{
  guint n_loads = atomic_load (&stage.n_loads);
  GError *error = NULL;

  ferry_await (ferry_plugin_host_unload (stage.host, stage.plugin), &error);
  g_assert_no_error (error);

  for (guint i = 0; i < n_loads; i++)
    g_assert_cmpuint (peek (&stage.lives[i].n_frees), ==, 1);
}

static gpointer
drive (gpointer data)
{
  static void (*const steps[]) (GRand *) = { step_call, step_call, step_call_from_a_job, step_call_from_a_job, step_stream, step_stream, step_emit, step_unload };
  g_autoptr (GRand) dice = data;

  for (guint i = 0; i < N_STEPS; i++)
    steps[roll (dice, G_N_ELEMENTS (steps))](dice);

  atomic_fetch_sub_explicit (&stage.n_threads, 1, memory_order_relaxed);
  g_main_context_wakeup (NULL);
  return NULL;
}

static void
load_or_reload (void)
{
  GError *error = NULL;

  if (stage.n_lives == MAX_LOADS)
    return;

  if (one_in (stage.dice, 6))
    ferry_plugin_host_reload (stage.host, stage.plugin, &error);
  else
    ferry_plugin_host_load_plugin (stage.host, stage.plugin, &error);

  accept_error (&error);
  atomic_store (&stage.n_loads, stage.n_lives);
}

static void
shut_the_host_down (void)
{
  GError *error = NULL;

  ferry_plugin_host_shutdown (stage.host, FERRY_FOREVER, &error);
  g_assert_no_error (error);

  for (guint i = 0; i < stage.n_lives; i++)
    g_assert_cmpuint (peek (&stage.lives[i].n_frees), ==, 1);
}

static void
play (guint32 seed)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (seed);
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "current-thread", one_in (dice, 4), "workers", 2, "max-blocking-threads", 1 + roll (dice, 3), NULL);
  guint shutdown_turn = roll (dice, 60);
  pthread_t threads[N_THREADS];
  GError *error = NULL;

  stage.dice = dice;
  stage.home = pthread_self ();
  stage.handle = ferry_runtime_get_handle (runtime);
  stage.n_lives = 0;
  stage.n_loads = 1;
  stage.n_threads = N_THREADS;
  stage.host = ferry_plugin_host_new (stage.handle);
  g_object_set (stage.host, "deactivate-timeout-ms", (gint64) 600000, "stall-threshold-ms", FERRY_FOREVER, NULL);
  for (guint mode = 0; mode < G_N_ELEMENTS (hook_names); mode++)
    ferry_plugin_host_add_hook (stage.host, hook_names[mode], "u", mode, echo, NULL, NULL);

  stage.plugin = ferry_plugin_host_load (stage.host, STRESS_PLUGIN, &error);
  g_assert_no_error (error);

  for (guint i = 0; i < N_THREADS; i++)
    g_assert_cmpint (pthread_create (&threads[i], NULL, drive, g_rand_new_with_seed (g_rand_int (dice))), ==, 0);

  for (guint turn = 0; peek (&stage.n_threads) > 0; turn++)
    if (turn == shutdown_turn)
      shut_the_host_down ();
    else if (one_in (dice, 2))
      load_or_reload ();
    else
      g_main_context_iteration (NULL, TRUE);

  for (guint i = 0; i < N_THREADS; i++)
    pthread_join (threads[i], NULL);

  shut_the_host_down ();
  g_clear_object (&stage.plugin);
  g_clear_object (&stage.host);
  iterate_pending ();
  ferry_runtime_shutdown (runtime, FERRY_FOREVER, &error);
  g_assert_no_error (error);
}

static void
calls_and_unloads_lose_nothing (void **state)
{
  play_rounds (N_ROUNDS, play);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (calls_and_unloads_lose_nothing),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
