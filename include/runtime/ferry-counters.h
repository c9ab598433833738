/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_COUNTER (ferry_counter_get_type ())

/**
 * FerryCounter:
 * @FERRY_COUNTER_WORKERS: threads that run tasks
 * @FERRY_COUNTER_IDLE_WORKERS: workers that are asleep
 * @FERRY_COUNTER_STARTED_TASKS: tasks on workers that have started and not ended
 * @FERRY_COUNTER_QUEUED_TASKS: tasks that wait for a worker to start them
 * @FERRY_COUNTER_TIMERS: timers that are armed
 * @FERRY_COUNTER_BLOCKING_THREADS: threads of the blocking pool
 * @FERRY_COUNTER_IDLE_BLOCKING_THREADS: threads of the blocking pool that have no job
 * @FERRY_COUNTER_QUEUED_BLOCKING_JOBS: jobs that wait for a thread of the blocking pool
 * @FERRY_COUNTER_COMPUTE_THREADS: threads of the compute pool
 * @FERRY_COUNTER_QUEUED_COMPUTE_JOBS: jobs that wait for a thread of the compute pool
 *
 * What [method@Ferry.Handle.get_counter] can count.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_COUNTER_WORKERS,
  FERRY_COUNTER_IDLE_WORKERS,
  FERRY_COUNTER_STARTED_TASKS,
  FERRY_COUNTER_QUEUED_TASKS,
  FERRY_COUNTER_TIMERS,
  FERRY_COUNTER_BLOCKING_THREADS,
  FERRY_COUNTER_IDLE_BLOCKING_THREADS,
  FERRY_COUNTER_QUEUED_BLOCKING_JOBS,
  FERRY_COUNTER_COMPUTE_THREADS,
  FERRY_COUNTER_QUEUED_COMPUTE_JOBS,
} FerryCounter;

FERRY_AVAILABLE_IN_ALL
GType   ferry_counter_get_type   (void);
FERRY_AVAILABLE_IN_ALL
guint64 ferry_handle_get_counter (FerryHandle  *self,
                                  FerryCounter  counter);

G_END_DECLS
