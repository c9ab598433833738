/* SPDX-License-Identifier: MIT */

/* Random mixes of everything that the runtime offers, from several threads. The invariants:
 *
 *  - Every future ends, with the right value or an error that has a cause.
 *  - Every destroy notify runs once, before its scope's close is done, and at home if it must.
 *  - No message is lost, doubled or overtaken, and no permit is lost or made up.
 *  - No callback follows a close, and no thread or descriptor outlasts a shutdown. */

#include "tests/stress/actor.h"
#include "tests/support/servers/servers.h"

#include <glib-unix.h>

#define N_ROUNDS 100
#define MAX_THREADS 3
#define DEPTH 3

/* More than a transfer buffers, so that it has to pause. */
#define BIG_BODY_SIZE ((gsize) 1536 * 1024)

static GBytes *big_body;

static gpointer
drive (gpointer data)
{
  Actor *actor = data;

  actor_play (actor);
  actor_play (actor);
  world_note_exit (actor->world);
  return NULL;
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
new_pollable_scope (World *world)
{
  FerryScope *scope = ferry_scope_new_pollable (ferry_runtime_get_handle (world->runtime), NULL);
  g_autoptr (GSource) source = g_unix_fd_source_new (ferry_scope_get_fd (scope), G_IO_IN);

  g_source_set_callback (source, G_SOURCE_FUNC (dispatch_scope), scope, NULL);
  g_source_attach (source, world->context);
  return scope;
}

/* The home is the default context, one that goes with the round, or a descriptor that such a one watches. */
static void
world_init (World *world,
            GRand *dice,
            Mood mood)
{
  static const guint keep_alives_ms[] = { 0, 1, 600000 };
  guint home_kind = roll (dice, 3);
  GMainContext *context = home_kind == 0 ? g_main_context_ref (g_main_context_default ()) : g_main_context_new ();
  GError *error = NULL;

  g_main_context_push_thread_default (context);
  *world = (World){
    .mood = mood,
    .context = context,
    .runtime = ferry_runtime_new (&error,
                                  "current-thread", one_in (dice, 4),
                                  "workers", 1 + roll (dice, 3),
                                  "max-blocking-threads", 1 + roll (dice, 4),
                                  "max-compute-threads", 1 + roll (dice, 2),
                                  "keep-alive-ms", keep_alives_ms[roll (dice, G_N_ELEMENTS (keep_alives_ms))],
                                  "local-stack-size", 256 * 1024,
                                  NULL),
    .cancellable = g_cancellable_new (),
    .semaphore = ferry_semaphore_new (N_PERMITS),
  };
  g_assert_no_error (error);

  if (big_body != NULL)
    {
      world->big_body = big_body;
      world->big_url = nginx_url (NGINX_HTTP, "/files/big");
      world->echo_url = nginx_url (NGINX_HTTP, "/echo");
    }

  world->top = home_kind == 2 ? new_pollable_scope (world) : ferry_scope_new (ferry_runtime_get_handle (world->runtime));
  world->root = area_new (NULL, ferry_scope_get_handle (world->top));
  g_main_context_pop_thread_default (context);

  for (guint i = 0; i < N_SHARED_SCOPES; i++)
    {
      Area *parent = i == 0 || one_in (dice, 2) ? world->root : world->areas[roll (dice, i)];

      world->scopes[i] = ferry_scope_new (parent->handle);
      world->areas[i] = area_new (parent, ferry_scope_get_handle (world->scopes[i]));
    }
}

static void
world_clear (World *world)
{
  GError *error = NULL;

  ferry_runtime_shutdown (world->runtime, FERRY_FOREVER, &error);
  g_assert_no_error (error);
  g_assert_cmpuint (ferry_semaphore_get_available (world->semaphore), ==, N_PERMITS);

  for (guint i = 0; i < N_BOARD_SLOTS; i++)
    if (world->board[i] != NULL)
      {
        g_assert_true (ferry_future_is_done (world->board[i]));
        ferry_future_unref (world->board[i]);
      }

  for (guint i = 0; i < N_SHARED_SCOPES; i++)
    g_object_unref (world->scopes[i]);

  ferry_semaphore_unref (world->semaphore);
  g_object_unref (world->cancellable);
  g_object_unref (world->top);
  g_object_unref (world->runtime);
  g_main_context_unref (world->context);
}

/* What a host does in its unload callback. */
static void
shut_a_scope_down_at_home (World *world,
                           GRand *dice)
{
  guint index = roll (dice, N_SHARED_SCOPES);
  GError *error = NULL;

  ferry_scope_shutdown (world->scopes[index], roll (dice, 2), FERRY_FOREVER, &error);
  g_assert_no_error (error);
  tally (&world->areas[index]->closed);
}

static void
play (guint32 seed,
      Mood mood)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (seed);
  guint n_descriptors = count_descriptors ();
  guint n_threads = 1 + roll (dice, MAX_THREADS);
  guint shutdown_turn = mood == MOOD_CALM ? G_MAXUINT : roll (dice, 40);
  pthread_t threads[MAX_THREADS];
  Actor actors[MAX_THREADS];
  World world;

  ledger_open ();
  world_init (&world, dice, mood);
  jitter_configure (seed, mood == MOOD_SCARCE);

  world.n_actors = n_threads;
  for (guint i = 0; i < n_threads; i++)
    {
      actors[i] = (Actor){ &world, g_rand_new_with_seed (g_rand_int (dice)), world.root, ROLE_THREAD, DEPTH };
      g_assert_cmpint (pthread_create (&threads[i], NULL, drive, &actors[i]), ==, 0);
    }

  /* It blocks, so that a wake-up which the home misses is a hang. */
  for (guint turn = 0; peek (&world.n_actors) > 0; turn++)
    if (turn == shutdown_turn)
      shut_a_scope_down_at_home (&world, dice);
    else
      g_main_context_iteration (world.context, TRUE);

  for (guint i = 0; i < n_threads; i++)
    {
      pthread_join (threads[i], NULL);
      g_rand_free (actors[i].dice);
    }

  world_clear (&world);
  ledger_close ();
  g_assert_cmpuint (count_descriptors (), ==, n_descriptors);
}

#define DEFINE_MOOD_TEST(name, mood)      \
  static void name##_round (guint32 seed) \
  {                                       \
    play (seed, mood);                    \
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
  play (seed, seed % 3);
}

static void
transfers_lose_nothing (void **state)
{
  guint32 *numbers;

  nginx_url (NGINX_HTTP, "/");

  numbers = g_malloc (BIG_BODY_SIZE);
  for (guint32 i = 0; i < BIG_BODY_SIZE / sizeof *numbers; i++)
    numbers[i] = i;
  assert_true (g_file_set_contents (nginx_file ("files/big"), (char *) numbers, BIG_BODY_SIZE, NULL));

  big_body = g_bytes_new_take (numbers, BIG_BODY_SIZE);
  play_rounds (N_ROUNDS / 2, transfer_round);
  g_clear_pointer (&big_body, g_bytes_unref);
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
  };

  /* GLib keeps a descriptor for each of these. */
  g_main_context_default ();
  g_type_ensure (G_TYPE_TASK);

  cmocka_set_test_filter (argv[1]);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
