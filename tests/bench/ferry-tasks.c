/* SPDX-License-Identifier: MIT */

/* The workloads that stay on the workers. */

#include "tests/bench/ferry-bench.h"

#include <stdatomic.h>

static gpointer
spawn_batches (gpointer data,
               GError **error)
{
  for (int i = 0; i < BATCHES; i++)
    CHECK (spawn_and_sum (return_argument, BATCH_SIZE) == sum_to (BATCH_SIZE));

  return TO_POINTER (BATCHES * BATCH_SIZE);
}

static long
spawn (void)
{
  return run_task (spawn_batches, 0);
}

static gpointer
yield_often (gpointer data,
             GError **error)
{
  long count = 0;

  while (count < YIELDS_PER_TASK && ferry_yield (error))
    count++;

  return TO_POINTER (count);
}

static gpointer
spawn_yielders (gpointer data,
                GError **error)
{
  return TO_POINTER (spawn_and_sum (yield_often, YIELD_TASKS));
}

static long
yield (void)
{
  long count = run_task (spawn_yielders, 0);

  CHECK (count == (long) YIELD_TASKS * YIELDS_PER_TASK);
  return count;
}

typedef struct
{
  FerryReceiver *pings;
  FerrySender *pongs;
} Echo;

static gpointer
echo (gpointer data,
      GError **error)
{
  Echo *ends = data;
  gpointer item;

  while (ferry_receiver_recv (ends->pings, &item, error))
    CHECK (ferry_sender_send (ends->pongs, item, error));

  ferry_receiver_unref (ends->pings);
  ferry_sender_unref (ends->pongs);
  return NULL;
}

static gpointer
ping (gpointer data,
      GError **error)
{
  g_autoptr (FerrySender) pings = NULL;
  g_autoptr (FerryReceiver) pongs = NULL;
  Echo *ends = g_new (Echo, 1);
  gpointer item;

  ferry_channel_new (1, NULL, &pings, &ends->pings);
  ferry_channel_new (1, NULL, &ends->pongs, &pongs);
  ferry_future_unref (ferry_spawn (NULL, echo, ends, g_free, NULL));

  for (long i = 1; i <= PINGPONGS; i++)
    CHECK (ferry_sender_send (pings, TO_POINTER (i), error) && ferry_receiver_recv (pongs, &item, error) && TO_LONG (item) == i);

  return TO_POINTER (PINGPONGS);
}

static long
pingpong (void)
{
  return run_task (ping, 0);
}

static gpointer
produce (gpointer sender,
         GError **error)
{
  for (long i = 1; i <= MESSAGES_PER_PRODUCER; i++)
    CHECK (ferry_sender_send (sender, TO_POINTER (i), error));

  return NULL;
}

static gpointer
consume (gpointer data,
         GError **error)
{
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;
  gpointer item;
  long sum = 0;

  ferry_channel_new (MPSC_CAPACITY, NULL, &sender, &receiver);
  for (int i = 0; i < PRODUCERS; i++)
    ferry_future_unref (ferry_spawn (NULL, produce, ferry_sender_ref (sender), (GDestroyNotify) ferry_sender_unref, NULL));
  ferry_sender_unref (sender);

  while (ferry_receiver_recv (receiver, &item, error))
    sum += TO_LONG (item);

  CHECK (sum == PRODUCERS * sum_to (MESSAGES_PER_PRODUCER));
  return TO_POINTER (PRODUCERS * MESSAGES_PER_PRODUCER);
}

static long
mpsc (void)
{
  return run_task (consume, 0);
}

static FerryReceiver *gate;
static atomic_long n_parked;

static gpointer
park_at_gate (gpointer data,
              GError **error)
{
  gpointer item;

  n_parked++;
  CHECK (!ferry_receiver_recv (gate, &item, error));
  return data;
}

static long
idle_mem (void)
{
  long before = status_bytes ("VmRSS:");
  g_autofree FerryFuture **tasks = g_new (FerryFuture *, IDLE_TASKS);
  FerrySender *sender;
  long growth;
  long sum = 0;

  ferry_channel_new (1, NULL, &sender, &gate);
  for (long i = 0; i < IDLE_TASKS; i++)
    tasks[i] = ferry_spawn (handle, park_at_gate, TO_POINTER (i + 1), NULL, NULL);

  /* A task that found no stack has ended already. */
  while (n_parked < IDLE_TASKS)
    CHECK (!ferry_future_is_done (tasks[IDLE_TASKS - 1]) && ferry_block_on (handle, ferry_sleep (handle, 1), NULL));
  growth = status_bytes ("VmRSS:") - before;

  ferry_sender_unref (sender);
  for (long i = 0; i < IDLE_TASKS; i++)
    sum += TO_LONG (ferry_block_on (handle, tasks[i], NULL));
  ferry_receiver_unref (gate);

  CHECK (sum == sum_to (IDLE_TASKS));
  return growth;
}

static gpointer
arm_and_cancel (gpointer data,
                GError **error)
{
  static FerryFuture *sleeps[TIMERS];

  for (long i = 0; i < TIMERS; i++)
    sleeps[i] = ferry_sleep (NULL, timer_delay_ms (i));
  CHECK (ferry_handle_get_counter (NULL, FERRY_COUNTER_TIMERS) == TIMERS);

  /* Releasing a sleep cancels it. */
  for (long i = 0; i < TIMERS; i++)
    ferry_future_unref (sleeps[i]);
  CHECK (ferry_handle_get_counter (NULL, FERRY_COUNTER_TIMERS) == 0);

  return TO_POINTER (TIMERS);
}

static long
timers (void)
{
  return run_task (arm_and_cancel, 0);
}

const Workload task_workloads[] = {
  { "spawn", spawn },
  { "yield", yield },
  { "pingpong", pingpong },
  { "mpsc", mpsc },
  { "idle_mem", idle_mem },
  { "timers", timers },
  { NULL },
};
