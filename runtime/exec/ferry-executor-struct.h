/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-core-struct.h"
#include "runtime/exec/ferry-executor-private.h"
#include "runtime/ferry-runtime.h"
#include "runtime/platform/ferry-threads-private.h"

typedef struct _FerryScheduler FerryScheduler;

typedef struct
{
  guint n_workers;
  gboolean current_thread;
  guint task_stack_size;
  guint local_stack_size;
  guint max_threads[FERRY_POOL_CHORE]; /* of the users' pools */
  guint keep_alive_ms;
  guint thread_stack_size;
  char *thread_name;
} FerryConfig;

#define FERRY_HOOKS_SET 1
#define FERRY_HOOKS_USED 2 /* a thread has looked for them */

/* What a runtime consists of. It belongs to the root handle, so every handle
 * keeps it valid; its threads and descriptors go when the root scope has closed. */
struct _FerryExecutor
{
  FerryConfig config;
  FerryHandle *root; /* (unowned) */
  FerryThreads *threads;
  FerryScheduler *scheduler;
  FerryPool *pools[FERRY_N_POOLS];
  FerryWaiter root_closed;

  /* For the threads of the users' pools, which read them only once they have seen FERRY_HOOKS_SET */
  atomic_uint hook_state;
  FerryThreadFunc on_thread_start;
  FerryThreadFunc on_thread_stop;
  gpointer hook_data;
  GDestroyNotify hook_data_free;

  FerryLock services_lock;
  GHashTable *services; /* FerryServiceClass to instance; NULL once stopped */
};

void ferry_config_init (FerryConfig *config);

/* Returns the root handle. It starts no thread. */
FerryHandle *ferry_executor_new (const FerryConfig *config);
FerryHandle *ferry_executor_get_default_handle (void);

/* Makes work in @handle, which may be NULL, and starts it. */
FerryFuture *ferry_work_spawn (const FerryFutureClass *klass,
                               FerryHandle *handle,
                               FerryFunc func,
                               gpointer data,
                               GDestroyNotify data_free,
                               GDestroyNotify result_free);

/* See FerryExecutorFuncs. */
void ferry_task_park (FerryWork *task);
void ferry_task_yield (FerryWork *task);
void ferry_job_set_waiting (FerryWork *job, gboolean waiting);
void ferry_pool_stop_searching (FerryPool *self);
void ferry_job_hand_off (FerryHandle *scope, GDestroyNotify func, gpointer data);
void ferry_scheduler_trim_later (FerryHandle *scope);
FerryLoop *ferry_worker_ref_own (FerryHandle *scope);
gboolean ferry_worker_drive (FerryLoop *loop, FerryWaker *waker, gint64 deadline, FerryHandle *scope);
