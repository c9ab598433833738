/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/future/ferry-work-private.h"
#include "runtime/platform/ferry-poller-private.h"
#include "runtime/platform/ferry-threads-private.h"
#include "runtime/time/ferry-timer-private.h"

typedef struct
{
  guint n_workers;
  gboolean current_thread;
  guint task_stack_size;
  guint local_stack_size;
  guint max_threads[FERRY_N_POOLS];
  guint keep_alive_ms;
  guint thread_stack_size;
  char *thread_name;
} FerryConfig;

/* What a runtime consists of. It belongs to the root handle, so every handle
 * keeps it valid; its threads and descriptors go when the root scope has closed. */
struct _FerryCore
{
  FerryConfig config;
  FerryHandle *root; /* (unowned) */
  FerryThreads *threads;
  FerryScheduler *scheduler;
  FerryPool *pools[FERRY_N_POOLS];
  FerryWaiter root_closed;
  gpointer hook_data; /* of the pools' thread hooks */
  GDestroyNotify hook_data_free;

  FerryLock services_lock;
  GHashTable *services; /* FerryServiceClass to instance; NULL once stopped */
};

/* Something that a runtime has one of, made on first use. */
typedef struct
{
  /* Runs under a lock of the core's, so it must not ask for another service. */
  gpointer (*start) (FerryCore *core, GError **error);

  /* On any thread, once the root scope has closed and before the workers are told to stop. It must not wait. */
  void (*stop) (gpointer service);
} FerryServiceClass;

void ferry_config_init (FerryConfig *config);

/* Returns the root handle. It starts no thread. */
FerryHandle *ferry_core_new (const FerryConfig *config);
void ferry_core_free (FerryCore *self);
FerryHandle *ferry_core_get_default_handle (void);

/* Borrowed: valid while the caller has work in any scope of the runtime. */
gpointer ferry_core_get_service (FerryCore *self, const FerryServiceClass *klass, GError **error);

/* Microseconds on the clock of the runtime's timers. */
gint64 ferry_core_get_time (FerryCore *core);

/* The timers of the calling worker, or of some worker. Starts the workers if need be. */
FerryTimers *ferry_core_get_timers (FerryCore *core, GError **error);

/* The worker that runs a task's descriptor waits: the calling one, or some other. */
FerryWorker *ferry_core_get_worker (FerryCore *core, GError **error);

/* The worker for network drivers. It is always the same one and has a thread of Ferry's
 * and a real clock, so a current-thread runtime starts one for the purpose. */
FerryWorker *ferry_core_get_io_worker (FerryCore *core, GError **error);

/* These stay valid as long as the core. A worker runs all that was posted before it stops;
 * once a post to it has failed, any one thread may unwatch its descriptors. */
FerryLoop *ferry_worker_get_loop (FerryWorker *self);
FerryPoller *ferry_worker_get_poller (FerryWorker *self);
FerryTimers *ferry_worker_get_timers (FerryWorker *self);
