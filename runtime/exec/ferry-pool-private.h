/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/exec/ferry-executor-struct.h"
#include "runtime/ferry-runtime.h"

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
  FerryThreadFunc on_start;
  FerryThreadFunc on_stop;
  gpointer data;
} FerryThreadHooks;

typedef struct
{
  guint n_threads;
  guint n_idle;
  guint n_queued;
} FerryPoolCounts;

/* Free it with g_free(). */
FerryPool *ferry_pool_new (FerryExecutor *executor, FerryPoolKind kind);
void ferry_pool_stop (FerryPool *self);

/* Fails once the pool has started a thread. */
gboolean ferry_pool_set_hooks (FerryPool *self, const FerryThreadHooks *hooks);

void ferry_pool_submit (FerryPool *self, FerryJob *job);

/* Makes a job count as nested, before or after it is submitted. */
void ferry_pool_promote (FerryPool *self, FerryJob *job);

/* Takes a job that its canceller has claimed out of the queue. */
void ferry_pool_withdraw (FerryPool *self, FerryJob *job);

/* A pool thread calls this around a Ferry wait. */
void ferry_pool_set_waiting (FerryPool *self, gboolean waiting);

FerryPoolCounts ferry_pool_get_counts (FerryPool *self);
gboolean ferry_pool_has_jobs (FerryPool *self);

/* Calls the function of a claimed job; finishing it is left to the pool. */
void ferry_job_call (FerryJob *self);
