/* SPDX-License-Identifier: MIT */

#include "runtime/ferry-counters.h"

#include "runtime/exec/ferry-scheduler-private.h"

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryCounter, ferry_counter,
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_WORKERS, "workers"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_IDLE_WORKERS, "idle-workers"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_STARTED_TASKS, "started-tasks"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_QUEUED_TASKS, "queued-tasks"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_TIMERS, "timers"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_BLOCKING_THREADS, "blocking-threads"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_IDLE_BLOCKING_THREADS, "idle-blocking-threads"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_QUEUED_BLOCKING_JOBS, "queued-blocking-jobs"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_COMPUTE_THREADS, "compute-threads"),
                    G_DEFINE_ENUM_VALUE (FERRY_COUNTER_QUEUED_COMPUTE_JOBS, "queued-compute-jobs"))
/* clang-format on */

static guint
count_on_worker (FerryWorker *worker,
                 FerryCounter counter)
{
  switch (counter)
    {
    case FERRY_COUNTER_IDLE_WORKERS:
      return atomic_load (&worker->loop.inbox) == FERRY_INBOX_ASLEEP;
    case FERRY_COUNTER_STARTED_TASKS:
      return ferry_fibers_count (&worker->loop.fibers);
    case FERRY_COUNTER_QUEUED_TASKS:
      return ferry_fresh_queue_get_length (&worker->fresh);
    case FERRY_COUNTER_TIMERS:
      return ferry_timers_count (worker->timers);
    default:
      return atomic_load (&worker->loop.inbox) != FERRY_INBOX_CLOSED;
    }
}

static guint64
count_on_workers (FerryScheduler *scheduler,
                  FerryCounter counter)
{
  guint n_workers = atomic_load (&scheduler->n_workers);
  guint64 total = 0;

  for (guint i = 0; i < n_workers; i++)
    total += count_on_worker (scheduler->workers[i], counter);

  return total;
}

/**
 * ferry_handle_get_counter:
 * @self: (nullable): a handle of the runtime
 * @counter: what to count
 *
 * Counts something in the whole of the handle's runtime, from any thread. The
 * figure is exact while the runtime is at rest.
 *
 * Returns: the count
 * Since: 0.1
 */
guint64
ferry_handle_get_counter (FerryHandle *self,
                          FerryCounter counter)
{
  FerryExecutor *executor = ferry_handle_get_executor (ferry_handle_resolve (self));
  FerryWorker *network = executor->scheduler->network_worker;

  switch (counter)
    {
    case FERRY_COUNTER_WORKERS:
    case FERRY_COUNTER_IDLE_WORKERS:
    case FERRY_COUNTER_STARTED_TASKS:
      return count_on_workers (executor->scheduler, counter);
    case FERRY_COUNTER_TIMERS:
      return count_on_workers (executor->scheduler, counter) +
             (network != NULL && !executor->config.current_thread ? count_on_worker (network, counter) : 0);
    case FERRY_COUNTER_QUEUED_TASKS:
      return count_on_workers (executor->scheduler, counter) + ferry_fresh_queue_get_length (&executor->scheduler->injected);
    case FERRY_COUNTER_BLOCKING_THREADS:
      return ferry_pool_get_counts (executor->pools[FERRY_POOL_BLOCKING]).n_threads;
    case FERRY_COUNTER_IDLE_BLOCKING_THREADS:
      return ferry_pool_get_counts (executor->pools[FERRY_POOL_BLOCKING]).n_idle;
    case FERRY_COUNTER_QUEUED_BLOCKING_JOBS:
      return ferry_pool_get_counts (executor->pools[FERRY_POOL_BLOCKING]).n_queued;
    case FERRY_COUNTER_COMPUTE_THREADS:
      return ferry_pool_get_counts (executor->pools[FERRY_POOL_COMPUTE]).n_threads;
    case FERRY_COUNTER_QUEUED_COMPUTE_JOBS:
      return ferry_pool_get_counts (executor->pools[FERRY_POOL_COMPUTE]).n_queued;
    default:
      g_return_val_if_reached (0);
    }
}
