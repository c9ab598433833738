/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define BUDGET 128

typedef struct
{
  FerrySender *sender;
  FerryReceiver *receiver;
} Pipe;

/* Steps that end at once, each of which must cost budget. */
static gpointer
send_to_nobody (gpointer pipe,
                GError **error)
{
  gpointer item;

  return GINT_TO_POINTER (ferry_sender_send (((Pipe *) pipe)->sender, SUCCESS, error) &&
                          ferry_receiver_try_recv (((Pipe *) pipe)->receiver, &item, error));
}

static gpointer
receive_what_is_there (gpointer pipe,
                       GError **error)
{
  gpointer item;

  return GINT_TO_POINTER (ferry_sender_try_send (((Pipe *) pipe)->sender, SUCCESS, error) &&
                          ferry_receiver_recv (((Pipe *) pipe)->receiver, &item, error));
}

static gpointer
await_a_past_deadline (gpointer data,
                       GError **error)
{
  return ferry_await (ferry_sleep (NULL, -1), error);
}

static gpointer
await_a_done_future (gpointer data,
                     GError **error)
{
  FerryFuture *future;

  ferry_promise_resolve (ferry_promise_new (NULL, NULL, &future), SUCCESS);
  return ferry_await (future, error);
}

static gpointer
spend (gpointer data,
       GError **error)
{
  return GINT_TO_POINTER (ferry_spend_budget (error));
}

/* A step that must cost nothing. */
static gpointer
try_both_ways (gpointer pipe,
               GError **error)
{
  gpointer item;

  return GINT_TO_POINTER (ferry_sender_try_send (((Pipe *) pipe)->sender, SUCCESS, error) &&
                          ferry_receiver_try_recv (((Pipe *) pipe)->receiver, &item, error));
}

#define MANY_STEPS (BUDGET * 10)

/* Yields how many times @step ran before a neighbour got its turn, or MANY_STEPS. */
static gpointer
count_steps (gpointer step,
             GError **error)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  g_autoptr (FerryFuture) neighbour = start_task (NULL, return_data, NULL);
  guint steps = 0;

  ferry_channel_new (1, NULL, &sender, &receiver);
  for (; steps < MANY_STEPS && !ferry_future_is_done (neighbour); steps++)
    g_assert_nonnull (((FerryFunc) step) (&(Pipe){ sender, receiver }, error));

  return GUINT_TO_POINTER (steps);
}

static void
waits_that_end_at_once_use_up_the_budget (void **state)
{
  Fixture *f = *state;
  const FerryFunc steps[] = { send_to_nobody, receive_what_is_there, await_a_done_future, spend };

  use_one_worker (f);
  for (gsize i = 0; i < G_N_ELEMENTS (steps); i++)
    assert_in_range (GPOINTER_TO_UINT (run_in (IN_TASK, f->handle, count_steps, steps[i], NULL)), BUDGET, BUDGET + 1);

  assert_in_range (GPOINTER_TO_UINT (run_in (IN_TASK, f->handle, count_steps, await_a_past_deadline, NULL)), 1, BUDGET + 1);
}

static gpointer
count_steps_unbudgeted (gpointer step,
                        GError **error)
{
  return ferry_run_unbudgeted (count_steps, step, error);
}

static void
try_forms_and_exempt_code_cost_nothing (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  assert_yields (start_task (f->handle, count_steps, try_both_ways), GUINT_TO_POINTER (MANY_STEPS));
  assert_yields (start_task (f->handle, count_steps_unbudgeted, spend), GUINT_TO_POINTER (MANY_STEPS));
  assert_yields (start_task (f->handle, count_steps_unbudgeted, send_to_nobody), GUINT_TO_POINTER (MANY_STEPS));
}

static gpointer
spend_it_all (gpointer data,
              GError **error)
{
  guint spent = 0;

  for (; spent < MANY_STEPS && ferry_has_budget (); spent++)
    g_assert_true (ferry_spend_budget (error));

  g_assert_true (ferry_yield (error));
  g_assert_true (ferry_has_budget ());
  return GUINT_TO_POINTER (spent);
}

static gpointer
spend_it_all_in_place (gpointer data,
                       GError **error)
{
  return ferry_block_in_place (spend_it_all, NULL, NULL, error);
}

static void
only_a_task_can_run_out_of_budget (void **state)
{
  Fixture *f = *state;

  assert_in_range (GPOINTER_TO_UINT (run_in (IN_TASK, f->handle, spend_it_all, NULL, NULL)), BUDGET - 1, BUDGET);
  assert_yields (start_job (f->handle, spend_it_all, NULL), GUINT_TO_POINTER (MANY_STEPS));
  assert_yields (start_task (f->handle, spend_it_all_in_place, NULL), GUINT_TO_POINTER (MANY_STEPS));
}

/* Whatever keeps the only worker busy in @scope, timers, outside work and wake-ups get through. */
static void
assert_nobody_starves (Fixture *f,
                       FerryScope *scope)
{
  assert_yields (ferry_sleep (f->handle, 2), SUCCESS);
  assert_yields (start_task (f->handle, await_future, ferry_sleep (f->handle, 2)), SUCCESS);
  assert_yields (start_task (f->handle, await_future, start_job (f->handle, return_data, f)), f);
  assert_ptr_equal (ferry_block_on (f->handle, start_task (f->handle, return_data, f), NULL), f);
  assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, return_data, f, NULL), f);
  assert_yields (ferry_scope_close (scope, 0), SUCCESS);
  g_object_unref (scope);
}

static FerryScope *
new_busy_scope (Fixture *f,
                FerryFunc func,
                guint n_tasks)
{
  FerryScope *scope;

  use_one_worker (f);
  scope = ferry_scope_new (f->handle);
  for (guint i = 0; i < n_tasks; i++)
    ferry_future_unref (start_task (ferry_scope_get_handle (scope), func, NULL));

  return scope;
}

static void
tasks_that_only_yield_starve_nobody (void **state)
{
  Fixture *f = *state;

  assert_nobody_starves (f, new_busy_scope (f, yield_until_cancelled, 100));
}

static gpointer
never_wait_for_long (gpointer data,
                     GError **error)
{
  while (await_a_done_future (NULL, error))
    continue;

  return NULL;
}

static void
tasks_whose_waits_all_end_at_once_starve_nobody (void **state)
{
  Fixture *f = *state;

  assert_nobody_starves (f, new_busy_scope (f, never_wait_for_long, 3));
}

static gpointer
spawn_a_successor (gpointer data,
                   GError **error)
{
  ferry_future_unref (start_task (NULL, spawn_a_successor, NULL));
  return NULL;
}

static void
a_spawn_chain_starves_nobody (void **state)
{
  Fixture *f = *state;

  assert_nobody_starves (f, new_busy_scope (f, spawn_a_successor, 1));
}

static gpointer
drain (gpointer receiver,
       GError **error)
{
  gpointer item;

  while (ferry_receiver_recv (receiver, &item, error))
    continue;

  return NULL;
}

static gpointer
play_ping_pong (gpointer data,
                GError **error)
{
  g_autoptr (FerrySender) sender = NULL;
  FerryReceiver *receiver;

  ferry_channel_new (1, NULL, &sender, &receiver);
  ferry_future_unref (ferry_spawn (NULL, drain, receiver, (GDestroyNotify) ferry_receiver_unref, NULL));
  while (ferry_sender_send (sender, SUCCESS, error))
    continue;

  return NULL;
}

static void
a_ping_pong_pair_starves_nobody (void **state)
{
  Fixture *f = *state;

  assert_nobody_starves (f, new_busy_scope (f, play_ping_pong, 1));
}

static gpointer
yield_past_a_deadline (gpointer data,
                       GError **error)
{
  g_autoptr (FerryFuture) timer = ferry_sleep (NULL, 1);

  g_usleep (3 * 1000);
  g_assert_true (ferry_yield (error));
  return GINT_TO_POINTER (ferry_future_is_done (timer));
}

static void
timers_are_checked_before_a_task_that_yielded_runs_again (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  for (guint round = 0; round < 5; round++)
    assert_yields (start_task (f->handle, yield_past_a_deadline, NULL), SUCCESS);
}

static gpointer
yield_past_readiness (gpointer data,
                      GError **error)
{
  int fd = eventfd (0, EFD_CLOEXEC);
  g_autoptr (FerryFuture) readable = ferry_wait_fd (NULL, fd, G_IO_IN);

  /* The first turn has the worker watch it. */
  g_assert_true (ferry_yield (error));
  g_assert_false (ferry_future_is_done (readable));
  eventfd_write (fd, 1);
  g_assert_true (ferry_yield (error));

  close (fd);
  return GINT_TO_POINTER (ferry_future_is_done (readable));
}

static void
descriptors_are_checked_before_a_task_that_yielded_runs_again (void **state)
{
  Fixture *f = *state;

  use_one_worker (f);
  assert_yields (start_task (f->handle, yield_past_readiness, NULL), SUCCESS);
}

#define RUNS_PER_CHECK 61
#define CROWD_SIZE (10 * RUNS_PER_CHECK)

/* Tasks that are all runnable at once. The first makes @news, and each looks whether that is done. */
typedef struct _Crowd Crowd;

struct _Crowd
{
  FerryFuture *(*make_news) (Crowd *crowd);
  FerryFuture *news;
  int fd;
  FerryFuture *readable;
  guint n_started;
  guint n_unaware;
};

static gpointer
look_for_news (gpointer data,
               GError **error)
{
  Crowd *crowd = data;

  crowd->n_started++;
  while (crowd->n_started < CROWD_SIZE)
    g_assert_true (ferry_yield (error));

  if (crowd->news == NULL)
    crowd->news = crowd->make_news (crowd);

  crowd->n_unaware += !ferry_future_is_done (crowd->news);
  return SUCCESS;
}

static gpointer
run_crowd (gpointer crowd,
           GError **error)
{
  FerryFuture *tasks[CROWD_SIZE];

  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    tasks[i] = start_task (NULL, look_for_news, crowd);
  for (gsize i = 0; i < G_N_ELEMENTS (tasks); i++)
    g_assert_nonnull (ferry_await (tasks[i], error));

  return SUCCESS;
}

static gpointer
wait_for_readable (gpointer data,
                   GError **error)
{
  return ferry_wait_fd (NULL, ((Crowd *) data)->fd, G_IO_IN);
}

static guint
count_runs_until_noticed (Fixture *f,
                          FerryFuture *(*make_news) (Crowd *crowd))
{
  Crowd crowd = { make_news, .fd = eventfd (0, EFD_CLOEXEC) };

  use_one_worker (f);
  /* A worker keeps only the descriptors of its own tasks. */
  crowd.readable = ferry_block_on (f->handle, start_task (f->handle, wait_for_readable, &crowd), NULL);
  let_tasks_run (f);
  assert_ptr_equal (ferry_block_on (f->handle, start_task (f->handle, run_crowd, &crowd), NULL), SUCCESS);
  assert_non_null (iterate_for (crowd.news, NULL));

  ferry_future_unref (crowd.readable);
  close (crowd.fd);
  return crowd.n_unaware;
}

static FerryFuture *
make_due_timer (Crowd *crowd)
{
  FerryFuture *timer = ferry_sleep (NULL, 1);

  g_usleep (3 * 1000);
  return timer;
}

static FerryFuture *
make_ready_descriptor (Crowd *crowd)
{
  eventfd_write (crowd->fd, 1);
  return ferry_future_ref (crowd->readable);
}

static void
a_busy_worker_checks_timers_and_descriptors_every_61_runs (void **state)
{
  Fixture *f = *state;

  assert_in_range (count_runs_until_noticed (f, make_due_timer), 1, RUNS_PER_CHECK);
  assert_in_range (count_runs_until_noticed (f, make_ready_descriptor), 1, RUNS_PER_CHECK);
}

static gpointer
spawn_from_outside (gpointer handle)
{
  return start_task (handle, return_data, SUCCESS);
}

static FerryFuture *
make_outside_task (Crowd *crowd)
{
  return g_thread_join (g_thread_new ("outside", spawn_from_outside, ferry_handle_get_current ()));
}

static void
a_task_from_outside_does_not_wait_for_every_runnable_task (void **state)
{
  Fixture *f = *state;

  assert_in_range (count_runs_until_noticed (f, make_outside_task), 1, RUNS_PER_CHECK);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (waits_that_end_at_once_use_up_the_budget),
    TEST_ON_BOTH (try_forms_and_exempt_code_cost_nothing),
    TEST_ON_BOTH (only_a_task_can_run_out_of_budget),
    TEST_ON_BOTH (tasks_that_only_yield_starve_nobody),
    TEST_ON_BOTH (tasks_whose_waits_all_end_at_once_starve_nobody),
    TEST_ON_BOTH (a_spawn_chain_starves_nobody),
    TEST_ON_BOTH (a_ping_pong_pair_starves_nobody),
    TEST_ON_BOTH (timers_are_checked_before_a_task_that_yielded_runs_again),
    TEST_ON_BOTH (descriptors_are_checked_before_a_task_that_yielded_runs_again),
    TEST_ON_BOTH (a_busy_worker_checks_timers_and_descriptors_every_61_runs),
    TEST_ON_BOTH (a_task_from_outside_does_not_wait_for_every_runnable_task),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
