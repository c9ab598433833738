/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/runtimes.h"

#include <pthread.h>

#define SUCCESS GINT_TO_POINTER (TRUE)

/* Longer than the watchdog allows, so a test that waits it out has failed. */
#define LONG_MS 100000

/* These work on any thread and stack. They clear the error, ready for the next call. */
#define check_error(error, domain, code)       \
  G_STMT_START                                 \
  {                                            \
    g_assert_error (*(error), domain, (code)); \
    g_clear_error (error);                     \
  }                                            \
  G_STMT_END
#define check_cancelled(error) check_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED)
#define check_refused(error) check_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED)

#define counter(f, name) ferry_handle_get_counter ((f)->handle, FERRY_COUNTER_##name)

typedef FerryFuture *(*SpawnFunc) (FerryHandle *handle, FerryFunc func, gpointer data, GDestroyNotify data_free, GDestroyNotify result_free);

/* Every way to spawn, and then NULL. */
extern const SpawnFunc all_spawns[];

/* For data and results that need no freeing. */
FerryFuture *start_task (FerryHandle *handle, FerryFunc func, gpointer data);
FerryFuture *start_local (FerryHandle *handle, FerryFunc func, gpointer data);
FerryFuture *start_job (FerryHandle *handle, FerryFunc func, gpointer data);

typedef enum
{
  PROBE_RETURNS,
  PROBE_SLEEPS, /* fails once it is cancelled */
  PROBE_BLOCKS, /* holds its thread until @released */
} ProbeMode;

/* Work that records what is done to it. It is its own data and its own result. */
typedef struct
{
  ProbeMode mode;
  Event started;
  Event released;
  Event returned;
  Event data_freed;
  Event result_freed;
  pthread_t started_on;
  pthread_t returned_on;
  pthread_t data_freed_on;
  FerryHandle *scope; /* what NULL meant as it returned */
} Probe;

gpointer probe_run (gpointer probe, GError **error);
void probe_free_result (gpointer probe);
FerryFuture *probe_spawn (Probe *probe, SpawnFunc spawn, FerryHandle *handle);

/* Spawns, and iterates until the function has started. */
FerryFuture *probe_start (Probe *probe, SpawnFunc spawn, FerryHandle *handle);

/* Lets a blocking probe go, and checks that @future, which it takes, yields it. */
void probe_finish (Probe *probe, FerryFuture *future);

/* Records a delivery. */
typedef struct
{
  Event called;
  Event freed;
  gpointer value;
  gboolean cancelled;
  gboolean failed;
  pthread_t called_on;
  pthread_t freed_on;
  FerryHandle *scope;
} Inbox;

void inbox_deliver (Inbox *inbox, FerryHandle *handle, FerryFuture *future);

/* A future that is done, in no scope that a test closes. */
FerryFuture *resolved (Fixture *f, gpointer value, GDestroyNotify result_free);

gboolean is_this_thread (pthread_t thread);

/* Makes tasks take turns on one thread, whichever the kind of runtime. */
void use_one_worker (Fixture *f);

/* With one worker: returns once each task that was runnable has had a turn. */
void let_tasks_run (Fixture *f);

/* Keeps new tasks from starting until @gate opens and the test waits. It replaces the runtime. */
void hold_tasks (Fixture *f, Gate *gate);

gpointer block_on_future (gpointer future, GError **error);
gpointer yield_until_cancelled (gpointer data, GError **error);

/* Suspends a task, or blocks a thread, until @event has happened. Fails if cancelled. */
gpointer await_event (gpointer event, GError **error);
