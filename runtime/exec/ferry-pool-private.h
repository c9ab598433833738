/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/exec/ferry-executor-struct.h"

typedef struct
{
  FerryWork work;
  FerryLink queue_link;  /* under the pool's lock, like @nested_link */
  FerryLink nested_link; /* linked while it is queued and may descend from a running job */
  FerryWork *lender;     /* the task whose function it runs, or NULL */
  gboolean shielded;     /* as that task was */
  gboolean promoted;     /* it counts as nested; under the pool's lock */
} FerryJob;

typedef struct
{
  guint n_threads;
  guint n_idle;
  guint n_queued;
} FerryPoolCounts;

extern const FerryFutureClass ferry_compute_job_class;

/* Free it with g_free(). */
FerryPool *ferry_pool_new (FerryExecutor *executor, FerryPoolKind kind);
void ferry_pool_stop (FerryPool *self);

/* Queues a job in the pool of its kind. */
void ferry_pool_submit (FerryFuture *future);

FerryPoolCounts ferry_pool_get_counts (FerryPool *self);
gboolean ferry_pool_has_jobs (FerryPool *self);
