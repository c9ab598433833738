/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-pump-private.h"
#include "runtime/exec/ferry-pool-private.h"
#include "runtime/platform/ferry-lender-private.h"

/* Tasks that have not started, which any worker may take. The counts only grow, and wrap. */
typedef struct
{
  FerryLock lock;
  FerryRunQueue queue; /* under @lock, like writes to the counts */
  atomic_uint n_pushed;
  atomic_uint n_taken;
} FerryFreshQueue;

/* A loop with timers and descriptors. Until it has stopped it holds a reference to the root handle. */
struct _FerryWorker
{
  FerryLoop loop;
  FerryScheduler *scheduler;
  FerryPoller *poller;
  FerryTimers *timers;
  gboolean runs_tasks; /* FALSE for the network thread */
  FerryFreshQueue fresh;

  /* Its own thread only */
  FerrySpin spin;
  guint next_peer;
  gboolean has_stolen; /* its fresh tasks came from a peer, so are not to be passed back */

  FerryLink idle_link; /* under the scheduler's lock */
  atomic_bool idle;    /* whether that is linked */
  guint seen_pushed;   /* the stealer's: fresh.n_pushed at its last look */

  /* For the network loop */
  FerryLender *lender;
  atomic_uint n_blocked; /* threads that would borrow it */
  gint64 trim_deadline;  /* for its own thread's spare memory */

  /* For a current-thread runtime. Whoever sets @is_entered may use the loop; whoever stops it leaves that set. */
  atomic_bool is_entered;
  atomic_bool stop_asked;
  FerryThread *owner;
  GMainContext *context;
  FerryPump *pump;
};

/* Shares a runtime's unstarted tasks among its workers.
 *
 * A task from outside goes to @injected, and one from a worker to that worker's own queue.
 * Two roles, each with at most one holder, spare the submitter from waking anybody:
 *
 *  - The searcher is awake and spinning on @injected.
 *  - The stealer is idle, but looks at its peers' queues every moment while they are in
 *    use. It steals tasks that have waited from one look to the next.
 *
 *  1. A submitter pushes, and then reads the roles and @n_idle. If no role covers the
 *     task it notifies an idle worker or appoints a stealer.
 *  2. A worker gives up its role or becomes idle, and then reads the queues.
 *  3. A worker that leaves tasks behind as it goes to work acts as their submitter.
 *
 * All these accesses are sequentially consistent, so in 1 and 2 one side sees the other. */
struct _FerryScheduler
{
  FerryExecutor *executor;
  FerryWorker **workers; /* (owned) fixed once @n_workers is set */
  atomic_uint n_workers;
  _Atomic (FerryWorker *) network_worker;
  atomic_bool stopping;
  _Atomic gint64 trim_time; /* when to trim the heap, or 0 */
  FerryLock start_lock;     /* orders starting against stopping */
  char padding[FERRY_CACHE_LINE];

  FerryFreshQueue injected;
  atomic_bool has_searcher;

  FerryLock lock;
  FerryList idle; /* under @lock, like writes to the next two */
  atomic_uint n_idle;
  _Atomic (FerryWorker *) stealer;
  gint64 last_look; /* the stealer's */
};

FerryScheduler *ferry_scheduler_new (FerryExecutor *executor);
void ferry_scheduler_free (FerryScheduler *self);
gboolean ferry_scheduler_start (FerryScheduler *self, GError **error);
void ferry_scheduler_stop (FerryScheduler *self);
gboolean ferry_scheduler_submit (FerryScheduler *self, FerryRunnable *task, GError **error);

/* The worker of @self whose task is calling, or NULL. */
FerryWorker *ferry_scheduler_get_calling_worker (FerryScheduler *self);

/* The worker of a current-thread runtime, if the caller is its thread. */
FerryWorker *ferry_scheduler_get_own_worker (FerryScheduler *self);

/* For workers. */
FerryRunnable *ferry_scheduler_take_injected (FerryWorker *worker);
FerryRunnable *ferry_scheduler_take_fresh (FerryWorker *worker);

/* Has the heap trimmed if that is due. Returns microseconds until the next call, or FERRY_NEVER. */
gint64 ferry_scheduler_trim (FerryScheduler *self);

/* Returns when the worker has something to do, or is to stop. */
void ferry_scheduler_idle (FerryWorker *worker);

/* The network thread's function. */
void ferry_network_main (gpointer data);

/* As ferry_waker_sleep(), but runs the network loop meanwhile if it can. */
void ferry_network_block (FerryWorker *self, FerryWaker *waker);

/* With the scheduler's start_lock held. */
FerryWorker *ferry_worker_start (FerryScheduler *scheduler, gboolean runs_tasks, GError **error);

gboolean ferry_worker_has_work (FerryWorker *self);

/* Work that no other worker could take, events included. It serves for ferry_spin_try(). */
gboolean ferry_worker_has_own_work (gpointer worker);

/* It has work or a timer that is due, or is to stop. */
gboolean ferry_worker_should_wake (FerryWorker *self);

/* Microseconds until its next timer is due, or FERRY_NEVER. */
gint64 ferry_worker_get_timer_delay (FerryWorker *self);

/* Runs a bounded number of tasks, and then checks timers and descriptors. */
void ferry_worker_turn (FerryWorker *self, gint64 slice_end);
void ferry_worker_check_events (FerryWorker *self);

/* Before the result of its last started task is handed over: whoever sees that may take the worker to be asleep. */
void ferry_worker_expect_idle (FerryWorker *self);

/* Runs what was posted, closes the descriptors and drops the root handle. */
void ferry_worker_wind_down (FerryWorker *self);

/* Makes @self the calling thread's, run by its blocking waits and its thread-default context. */
void ferry_worker_adopt (FerryWorker *self);
void ferry_worker_stop_adopted (FerryWorker *self);

static inline guint
ferry_fresh_queue_get_length (FerryFreshQueue *self)
{
  guint n_taken = atomic_load (&self->n_taken);

  return atomic_load (&self->n_pushed) - n_taken;
}
