/* SPDX-License-Identifier: MIT */

/* The workloads that cross between the main loop, the pool and the workers. */

#include "tests/bench/ferry-bench.h"

typedef struct
{
  FerryFunc func;
  long total;
  long started;
  long finished;
  long sum;
} Jobs;

static void start_job (Jobs *jobs);

static void
on_job_done (gpointer value,
             const GError *error,
             gpointer data)
{
  Jobs *jobs = data;

  CHECK (error == NULL);
  jobs->sum += TO_LONG (value);
  jobs->finished++;

  if (jobs->started < jobs->total)
    start_job (jobs);
}

static void
start_job (Jobs *jobs)
{
  ferry_deliver (handle, ferry_spawn_blocking (handle, jobs->func, TO_POINTER (++jobs->started), NULL, NULL),
                 on_job_done, jobs, NULL);
}

long
run_jobs (FerryFunc func,
          long total,
          long in_flight)
{
  Jobs jobs = { func, total };

  while (jobs.started < in_flight)
    start_job (&jobs);
  while (jobs.finished < total)
    g_main_context_iteration (NULL, TRUE);

  CHECK (jobs.sum == sum_to (total));
  return total;
}

static long
blocking_rt (void)
{
  return run_jobs (return_argument, ROUND_TRIPS, 1);
}

static long
blocking_batch (void)
{
  for (int i = 0; i < BATCHES; i++)
    run_jobs (return_argument, BATCH_SIZE, BATCH_SIZE);

  return (long) BATCHES * BATCH_SIZE;
}

static long
block_on (void)
{
  for (long i = 1; i <= ROUND_TRIPS; i++)
    CHECK (run_task (return_argument, i) == i);

  return ROUND_TRIPS;
}

static gpointer
call_worker (gpointer data,
             GError **error)
{
  return TO_POINTER (run_task (return_argument, TO_LONG (data)));
}

static long
bridge (void)
{
  return run_jobs (call_worker, ROUND_TRIPS, 1);
}

static gpointer
post_messages (gpointer data)
{
  g_autoptr (FerrySender) sender = data;

  for (long i = 1; i <= MAIN_MESSAGES; i++)
    CHECK (ferry_sender_try_send (sender, TO_POINTER (i), NULL));

  return NULL;
}

static void
on_message (gpointer item,
            gpointer data)
{
  long *n_received = data;

  CHECK (TO_LONG (item) == ++*n_received);
}

static long
to_main (void)
{
  g_autoptr (FerryFuture) delivery = NULL;
  FerryReceiver *receiver;
  FerrySender *sender;
  long n_received = 0;
  GThread *thread;

  ferry_channel_new (FERRY_CHANNEL_UNBOUNDED, NULL, &sender, &receiver);
  delivery = ferry_deliver_each (handle, receiver, on_message, &n_received, NULL);
  thread = g_thread_new ("sender", post_messages, sender);

  while (!ferry_future_is_done (delivery))
    g_main_context_iteration (NULL, TRUE);
  g_thread_join (thread);

  CHECK (n_received == MAIN_MESSAGES);
  return MAIN_MESSAGES;
}

const Workload bridge_workloads[] = {
  { "blocking_rt", blocking_rt },
  { "blocking_batch", blocking_batch },
  { "block_on", block_on },
  { "bridge", bridge },
  { "to_main", to_main },
  { NULL },
};
