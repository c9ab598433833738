/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-core-private.h"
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

FerryPool *ferry_pool_new (FerryCore *core, FerryPoolKind kind);
void ferry_pool_free (FerryPool *self);
void ferry_pool_stop (FerryPool *self);

/* Fails once the pool has started a thread. */
gboolean ferry_pool_set_hooks (FerryPool *self, const FerryThreadHooks *hooks);

void ferry_pool_submit (FerryPool *self, FerryJob *job);

/* Makes a job count as nested, before or after it is submitted. */
void ferry_pool_promote (FerryPool *self, FerryJob *job);

/* Takes a job that its canceller has claimed out of the queue. */
void ferry_pool_withdraw (FerryPool *self, FerryJob *job);

/* A pool thread calls these around a Ferry wait. */
void ferry_pool_begin_wait (FerryPool *self);
void ferry_pool_end_wait (FerryPool *self);

FerryPoolCounts ferry_pool_get_counts (FerryPool *self);
gboolean ferry_pool_has_jobs (FerryPool *self);

/* Calls the function of a claimed job; finishing it is left to the pool. */
void ferry_job_call (FerryJob *self, FerryPool *pool);

/* For a queue in front of the pool: a nested job waits behind this one, which must then get a thread as that would. */
void ferry_job_promote (FerryFuture *job);

/* ferry_block_in_place() for the running task. */
gpointer ferry_job_lend (FerryFrame *frame,
                         FerryFunc func,
                         gpointer data,
                         GDestroyNotify result_free,
                         GError **error);
