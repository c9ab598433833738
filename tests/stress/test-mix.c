/* SPDX-License-Identifier: MIT */

/* Random programs, made from the public API and run on several threads. The invariants:
 *
 *  - Every future ends, with the right value or an error that has a cause.
 *  - Every destroy notify runs once, before its scope's close is done, and at home if it must.
 *  - No message is lost, doubled or overtaken, and no permit is lost or made up.
 *  - No callback follows a close, a disposal or an unload, and a local task then sees only CANCELLED.
 *  - A shutdown at home runs no callback of another scope, nor of the host.
 *  - The network's thread runs no function, cancellation handler or destroy notify of ours.
 *  - No thread or descriptor outlasts a runtime's shutdown. */

#include "tests/stress/hooks.h"
#include "tests/stress/steps.h"
#include "tests/support/servers/servers.h"

#include <glib-unix.h>

#define N_ROUNDS 100
#define MAX_THREADS 3
#define MAX_HOME_ACTORS 8

/* Too small for a cancellation to recurse through a long chain. */
#define STACK_SIZE (512 * 1024)

/* More than a transfer buffers, so that it has to pause. */
#define BIG_BODY_SIZE ((gsize) 1536 * 1024)

static GBytes *big_body;

static gpointer
play_on_thread (gpointer actor)
{
  for (guint i = 0; i < 3; i++)
    actor_play (actor);

  actor_free (actor);
  return NULL;
}

static gboolean
play_in_source (gpointer actor)
{
  area_check_running (NULL);
  actor_play (actor);
  actor_free (actor);
  return G_SOURCE_REMOVE;
}

static gboolean
dispatch_scope (int fd,
                GIOCondition condition,
                gpointer scope)
{
  ferry_scope_dispatch (scope);
  return G_SOURCE_CONTINUE;
}

static FerryScope *
new_scope (World *world,
           FerryHandle *parent,
           gboolean pollable)
{
  FerryScope *scope = pollable ? ferry_scope_new_pollable (parent, NULL) : ferry_scope_new (parent);

  if (pollable)
    {
      GSource *source = g_unix_fd_source_new (ferry_scope_get_fd (scope), G_IO_IN);

      g_source_set_callback (source, G_SOURCE_FUNC (dispatch_scope), scope, NULL);
      g_source_set_can_recurse (source, TRUE);
      g_source_attach (source, world->context);
      g_ptr_array_add (world->sources, source);
    }

  return scope;
}

static FerryRuntime *
new_runtime (GRand *dice,
             GString *description)
{
  static const guint keep_alives_ms[] = { 0, 1, 600000 };
  gboolean current_thread = one_in (dice, 4);
  guint n_workers = 1 + roll (dice, 3);
  guint n_blocking = 1 + roll (dice, 4);
  guint n_compute = 1 + roll (dice, 2);
  GError *error = NULL;
  FerryRuntime *runtime = ferry_runtime_new (&error,
                                             "current-thread", current_thread,
                                             "workers", n_workers,
                                             "max-blocking-threads", n_blocking,
                                             "max-compute-threads", n_compute,
                                             "keep-alive-ms", keep_alives_ms[roll (dice, G_N_ELEMENTS (keep_alives_ms))],
                                             "task-stack-size", STACK_SIZE,
                                             "local-stack-size", STACK_SIZE,
                                             NULL);

  g_assert_no_error (error);
  g_string_append_printf (description, ", with %u workers and pools of %u and %u", current_thread ? 0 : n_workers, n_blocking, n_compute);
  return runtime;
}

/* Its first caller's context is gone before the window has any work. */
static void
init_window_elsewhere (Window *window)
{
  GMainContext *context = g_main_context_new ();

  g_main_context_push_thread_default (context);
  window_init (window, NULL, FALSE);
  g_main_context_pop_thread_default (context);
  g_main_context_unref (context);
  g_assert_true (ferry_handle_for_object (window->object) == window->area->handle);
}

/* The home is the default context or one that goes with the round, or descriptors that it watches. */
static void
world_init (World *world,
            GRand *dice,
            Mood mood,
            gboolean own_runtime)
{
  static const char *const moods[] = { "A calm round", "A rough round", "A scarce round" };
  g_autoptr (GString) description = g_string_new (moods[mood]);
  GMainContext *context = !own_runtime || one_in (dice, 3) ? g_main_context_ref (g_main_context_default ()) : g_main_context_new ();
  FerryHandle *handle;

  *world = (World){
    .mood = mood,
    .context = context,
    .sources = g_ptr_array_new_with_free_func ((GDestroyNotify) g_source_unref),
    .cancellable = g_cancellable_new (),
    .semaphore = ferry_semaphore_new (N_PERMITS),
  };
  world->steps = pick_steps (dice);
  world->has_plugins = !one_in (dice, 3);

  if (big_body != NULL)
    {
      world->big_body = big_body;
      world->big_url = nginx_url (NGINX_HTTP, "/files/big");
      world->echo_url = nginx_url (NGINX_HTTP, "/echo");
      world->slow_url = nginx_url (NGINX_HTTP, "/slow?s=600");
    }

  g_main_context_push_thread_default (context);
  world->runtime = own_runtime ? new_runtime (dice, description) : NULL;
  handle = own_runtime ? ferry_runtime_get_handle (world->runtime) : ferry_handle_get_current ();
  world->top = new_scope (world, handle, one_in (dice, 3));
  world->root = area_new (NULL, ferry_scope_get_handle (world->top));
  g_main_context_pop_thread_default (context);

  /* Until it has run once, nothing says whose the context is. */
  g_main_context_iteration (context, FALSE);

  for (guint i = 0; i < N_SHARED_SCOPES; i++)
    {
      Area *parent = i == 0 || one_in (dice, 2) ? world->root : world->areas[roll (dice, i)];

      world->scopes[i] = new_scope (world, parent->handle, one_in (dice, 6));
      world->areas[i] = area_new (parent, ferry_scope_get_handle (world->scopes[i]));
    }

  for (guint i = 0; i < N_SHARED_OBJECTS; i++)
    if (!own_runtime && one_in (dice, 8))
      init_window_elsewhere (&world->windows[i]);
    else
      window_init (&world->windows[i], world->root, own_runtime || one_in (dice, 4));

  g_string_append_printf (description, ", %u pollable scopes", world->sources->len);
  trace_open (description->str, handle);
}

static void
world_clear (World *world)
{
  GError *error = NULL;

  if (world->runtime != NULL)
    ferry_runtime_shutdown (world->runtime, FERRY_FOREVER, &error);
  else
    ferry_scope_shutdown (world->top, 0, FERRY_FOREVER, &error);
  g_assert_no_error (error);
  tally (&world->root->closed);
  g_assert_cmpuint (ferry_semaphore_get_available (world->semaphore), ==, N_PERMITS);

  for (guint i = 0; i < N_SHARED_OBJECTS; i++)
    window_clear (&world->windows[i]);

  for (guint i = 0; i < N_BOARD_SLOTS; i++)
    if (world->board[i] != NULL)
      {
        iterate_until (world->runtime != NULL || ferry_future_is_done (world->board[i]));
        g_assert_true (ferry_future_is_done (world->board[i]));
        ferry_future_unref (world->board[i]);
      }

  /* A window's own scope is outside @top, and may have a pollable scope for its home. */
  ledger_close (world->runtime != NULL ? NULL : iterate_briefly);

  g_ptr_array_foreach (world->sources, (GFunc) g_source_destroy, NULL);
  g_ptr_array_unref (world->sources);
  for (guint i = 0; i < N_SHARED_SCOPES; i++)
    g_object_unref (world->scopes[i]);

  ferry_semaphore_unref (world->semaphore);
  g_object_unref (world->cancellable);
  g_object_unref (world->top);
  g_clear_object (&world->runtime);
  g_main_context_unref (world->context);
}

/* What a host does in its unload callback, with no loop running. */
static void
shut_something_down (Actor *director)
{
  World *world = director->world;
  guint index = roll (director->dice, N_SHARED_SCOPES);

  director->step = trace_begin (NULL, "the home thread", "shutdown");
  if (world->has_plugins && stage.may_shut_down && one_in (director->dice, 2))
    stage_shut_down (NULL);
  else
    actor_shut_scope_down (director, world->scopes[index], world->areas[index]);
  trace_end (g_steal_pointer (&director->step));
}

static void
start_home_actor (Actor *director)
{
  g_autoptr (GSource) source = g_idle_source_new ();

  g_source_set_priority (source, G_PRIORITY_DEFAULT);
  g_source_set_callback (source, play_in_source, actor_new (director, director->area, ROLE_CALLBACK), NULL);
  g_source_attach (source, director->world->context);
}

/* The iterations block, so that a wake-up which the home misses is a hang. */
static void
run_home (Actor *director)
{
  World *world = director->world;
  GRand *dice = director->dice;
  guint shutdown_turn = actor_is_rough (director) ? roll (dice, 60) : G_MAXUINT;
  guint n_home_actors = 0;

  for (guint turn = 0; peek (&world->n_actors) > 0; turn++)
    if (turn == shutdown_turn)
      shut_something_down (director);
    else if (one_in (dice, 6) && n_home_actors++ < MAX_HOME_ACTORS)
      start_home_actor (director);
    else if (world->has_plugins && actor_is_rough (director) && one_in (dice, 3))
      stage_load (director, stage.plugins[turn % N_PLUGINS], one_in (dice, 6));
    else
      g_main_context_iteration (world->context, TRUE);

  /* A hook whose caller has let go of the call may have started meanwhile. */
  world->is_finished = TRUE;
  while (world->n_actors > 0)
    g_main_context_iteration (world->context, TRUE);
}

static void
play (guint32 seed,
      Mood mood,
      gboolean own_runtime)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (seed);
  guint n_descriptors = count_descriptors ();
  guint n_threads = 1 + roll (dice, MAX_THREADS);
  pthread_t threads[MAX_THREADS];
  World world;
  Actor director = { &world, dice, .role = ROLE_CALLBACK, .depth = DEPTH + 1 };

  ledger_open (mood == MOOD_SCARCE);
  world_init (&world, dice, mood, own_runtime);
  director.area = world.root;
  if (world.has_plugins)
    stage_init (&director, one_in (dice, 4) ? world.areas[0] : world.root);
  jitter_configure (seed, mood == MOOD_SCARCE);

  for (guint i = 0; i < n_threads; i++)
    g_assert_cmpint (pthread_create (&threads[i], NULL, play_on_thread, actor_new (&director, world.root, ROLE_THREAD)), ==, 0);

  run_home (&director);

  for (guint i = 0; i < n_threads; i++)
    pthread_join (threads[i], NULL);

  if (world.has_plugins)
    {
      stage_shut_down (NULL);
      stage_clear ();
      while (g_main_context_iteration (world.context, FALSE))
        continue;
    }

  world_clear (&world);
  trace_close ();
  if (own_runtime)
    g_assert_cmpuint (count_descriptors (), ==, n_descriptors);
}

#define DEFINE_MOOD_TEST(name, mood)      \
  static void name##_round (guint32 seed) \
  {                                       \
    play (seed, mood, TRUE);              \
  }                                       \
  static void name (void **state)         \
  {                                       \
    play_rounds (N_ROUNDS, name##_round); \
  }

DEFINE_MOOD_TEST (undisturbed_work_all_succeeds, MOOD_CALM)
DEFINE_MOOD_TEST (cancels_closes_and_shutdowns_lose_nothing, MOOD_ROUGH)
DEFINE_MOOD_TEST (refused_threads_and_stacks_lose_nothing, MOOD_SCARCE)

static void
transfer_round (guint32 seed)
{
  play (seed, seed % 3, TRUE);
}

static void
default_runtime_round (guint32 seed)
{
  play (seed, MIN (seed % 4, MOOD_ROUGH), FALSE);
}

static void
play_with_server (void (*round) (guint32 seed))
{
  guint32 *numbers;

  nginx_url (NGINX_HTTP, "/");

  numbers = g_malloc (BIG_BODY_SIZE);
  for (guint32 i = 0; i < BIG_BODY_SIZE / sizeof *numbers; i++)
    numbers[i] = i;
  assert_true (g_file_set_contents (nginx_file ("files/big"), (char *) numbers, BIG_BODY_SIZE, NULL));

  big_body = g_bytes_new_take (numbers, BIG_BODY_SIZE);
  play_rounds (N_ROUNDS / 2, round);
  g_clear_pointer (&big_body, g_bytes_unref);
}

static void
transfers_lose_nothing (void **state)
{
  play_with_server (transfer_round);
}

/* It comes last, since the default runtime keeps descriptors that come and go. */
static void
objects_own_their_work (void **state)
{
  play_with_server (default_runtime_round);
}

static void
drop_message (const char *domain,
              GLogLevelFlags level,
              const char *message,
              gpointer data)
{
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST (undisturbed_work_all_succeeds),
    TEST (cancels_closes_and_shutdowns_lose_nothing),
    TEST (refused_threads_and_stacks_lose_nothing),
    TEST (transfers_lose_nothing),
    TEST (objects_own_their_work),
  };

  /* GLib keeps a descriptor for each of these. */
  g_main_context_default ();
  g_type_ensure (G_TYPE_TASK);

  /* A deactivate hook that runs out of time is logged. */
  g_log_set_handler ("Ferry", G_LOG_LEVEL_MESSAGE, drop_message, NULL);

  cmocka_set_test_filter (argv[1]);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
