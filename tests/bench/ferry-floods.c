/* SPDX-License-Identifier: MIT */

/* The longest that one main-loop iteration takes while far more work waits than fits in it. */

#include "tests/bench/ferry-bench.h"

#define FLOOD_SIZE (20000L * BENCH_SCALE)

/* A callback that does a little, as one that updates a row would. */
#define CALLBACK_NS 5000

/* Long enough to see the flood's memory being given back. */
#define AFTERMATH_NS 1500000000L

static long n_served;

static void
serve (void)
{
  for (long end = now_ns () + CALLBACK_NS; now_ns () < end;)
    continue;

  n_served++;
}

static void
time_iteration (long *longest)
{
  long start = now_ns ();
  long pause;

  g_main_context_iteration (NULL, FALSE);
  pause = now_ns () - start;
  *longest = MAX (*longest, pause);
}

static long
find_longest_pause (void)
{
  long longest = 0;

  while (n_served < FLOOD_SIZE)
    time_iteration (&longest);

  for (long end = now_ns () + AFTERMATH_NS; now_ns () < end; g_usleep (100))
    time_iteration (&longest);

  return longest;
}

static void
on_result (gpointer value,
           const GError *error,
           gpointer data)
{
  CHECK (error == NULL);
  serve ();
}

static long
flood_deliver (void)
{
  for (long i = 0; i < FLOOD_SIZE; i++)
    ferry_deliver (handle, ferry_spawn (handle, return_argument, NULL, NULL, NULL), on_result, NULL, NULL);

  return find_longest_pause ();
}

static void
on_item (gpointer item,
         gpointer data)
{
  serve ();
}

static long
flood_each (void)
{
  FerryReceiver *receiver;
  FerrySender *sender;

  ferry_channel_new (FERRY_CHANNEL_UNBOUNDED, NULL, &sender, &receiver);
  for (long i = 0; i < FLOOD_SIZE; i++)
    CHECK (ferry_sender_try_send (sender, NULL, NULL));
  ferry_sender_unref (sender);
  ferry_future_unref (ferry_deliver_each (handle, receiver, on_item, NULL, NULL));

  return find_longest_pause ();
}

static gpointer
yield_and_serve (gpointer data,
                 GError **error)
{
  CHECK (ferry_yield (error));
  serve ();
  return NULL;
}

static long
flood_local (void)
{
  for (long i = 0; i < FLOOD_SIZE; i++)
    ferry_future_unref (ferry_spawn_local (handle, yield_and_serve, NULL, NULL, NULL));

  return find_longest_pause ();
}

const Workload flood_workloads[] = {
  { "flood_deliver", flood_deliver },
  { "flood_each", flood_each },
  { "flood_local", flood_local },
  { NULL },
};
