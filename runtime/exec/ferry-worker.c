/* SPDX-License-Identifier: MIT */

#include "runtime/exec/ferry-scheduler-private.h"
#include "runtime/platform/ferry-blocks-private.h"

/* Runs between two checks of timers, descriptors and the inbox. */
#define RUNS_PER_TURN 61

/* Started tasks come first, which keeps few stacks in use, but new ones get one run in this many. */
#define START_INTERVAL 8

static void
worker_wake (FerryLoop *loop)
{
  ferry_poller_wake (((FerryWorker *) loop)->poller);
}

static void
worker_free (FerryLoop *loop)
{
  FerryWorker *self = (FerryWorker *) loop;

  g_clear_pointer (&self->lender, ferry_lender_free);
  ferry_poller_free (self->poller);
  ferry_timers_free (self->timers);
  g_free (self);
}

static const FerryLoopClass worker_class = { worker_wake, worker_free, .max_spare_fibers = 256 };

FerryWorker *
ferry_scheduler_get_calling_worker (FerryScheduler *self)
{
  FerryWorker *worker = (FerryWorker *) ferry_thread.loop;

  return worker != NULL && worker->loop.klass == &worker_class && worker->scheduler == self && worker->runs_tasks
             ? worker
             : NULL;
}

FerryLoop *
ferry_worker_get_loop (FerryWorker *self)
{
  return &self->loop;
}

FerryPoller *
ferry_worker_get_poller (FerryWorker *self)
{
  return self->poller;
}

FerryTimers *
ferry_worker_get_timers (FerryWorker *self)
{
  return self->timers;
}

static inline gboolean
has_unstarted (FerryWorker *self)
{
  return ferry_fresh_queue_get_length (&self->fresh) > 0 ||
         (self->runs_tasks && ferry_fresh_queue_get_length (&self->scheduler->injected) > 0);
}

gboolean
ferry_worker_has_work (FerryWorker *self)
{
  return ferry_loop_has_work (&self->loop) || has_unstarted (self);
}

void
ferry_worker_expect_idle (FerryWorker *self)
{
  if (self->owner == NULL && !ferry_spin_is_in_streak (&self->spin) && !ferry_worker_has_work (self))
    ferry_signals_block ();
}

gint64
ferry_worker_get_timer_delay (FerryWorker *self)
{
  gint64 next = ferry_timers_get_next (self->timers);
  gint64 now;

  if (next == FERRY_NEVER)
    return FERRY_NEVER;

  now = ferry_timers_now (self->timers);
  if (next <= now)
    return 0;

  return ferry_timers_is_paused (self->timers) ? FERRY_NEVER : next - now;
}

gboolean
ferry_worker_has_own_work (gpointer worker)
{
  FerryWorker *self = worker;

  return ferry_loop_has_work (&self->loop) ||
         ferry_fresh_queue_get_length (&self->fresh) > 0 ||
         (ferry_poller_is_in_use (self->poller) && ferry_poller_wait (self->poller, 0));
}

gboolean
ferry_worker_should_wake (FerryWorker *self)
{
  return ferry_worker_has_work (self) || ferry_worker_get_timer_delay (self) == 0 || atomic_load (&self->scheduler->stopping);
}

/* @may_start puts a new task before the started ones, and then tells whether this is one. */
static FerryRunnable *
take_next (FerryWorker *self,
           guint n_run,
           gboolean *may_start)
{
  FerryRunnable *next;

  if (n_run % (2 * START_INTERVAL) == 0 && (next = ferry_scheduler_take_injected (self)) != NULL)
    return next;

  if (n_run > 0 && (n_run % START_INTERVAL == 0 || *may_start) && (next = ferry_scheduler_take_fresh (self)) != NULL)
    return next;

  next = ferry_loop_pop (&self->loop);
  *may_start = next == NULL;

  if (next == NULL)
    next = ferry_scheduler_take_fresh (self);
  if (next == NULL)
    next = ferry_scheduler_take_injected (self);

  return next;
}

/* How many runs after this one belong to started tasks. */
static guint
count_started_runs (FerryWorker *self,
                    guint n_run)
{
  guint n_left = RUNS_PER_TURN - 1 - n_run;

  return has_unstarted (self) ? MIN (START_INTERVAL - 1 - n_run % START_INTERVAL, n_left) : n_left;
}

void
ferry_worker_check_events (FerryWorker *self)
{
  if (ferry_poller_is_in_use (self->poller) && ferry_poller_wait (self->poller, 0))
    ferry_poller_dispatch (self->poller);

  ferry_timers_expire (self->timers);
}

void
ferry_worker_turn (FerryWorker *self,
                   gint64 slice_end)
{
  gboolean may_start = FALSE;
  FerryRunnable *runnable;

  ferry_thread.turn_time = ferry_process_get_coarse_time ();
  ferry_loop_collect (&self->loop);

  for (guint n_run = 0; n_run < RUNS_PER_TURN && (runnable = take_next (self, n_run, &may_start)) != NULL; n_run++)
    {
      guint n_handovers = slice_end == FERRY_NEVER ? count_started_runs (self, n_run) : 0;
      guint n_fibers = ferry_fibers_count (&self->loop.fibers);

      ferry_thread.n_handovers = n_handovers;
      runnable->run (runnable);
      n_run += n_handovers - ferry_thread.n_handovers;
      ferry_thread.n_handovers = 0;

      /* New tasks go first for as long as each ends at once: they then need no stacks of their own, and
       * the task that awaits them is resumed once for the whole batch. */
      may_start &= ferry_fibers_count (&self->loop.fibers) == n_fibers;

      if (slice_end != FERRY_NEVER && g_get_monotonic_time () >= slice_end)
        break;
    }

  ferry_thread.turn_time = 0;
  ferry_worker_check_events (self);
  ferry_run_queue_splice (&self->loop.ready, &self->loop.yielded);
}

void
ferry_worker_wind_down (FerryWorker *self)
{
  FerryLoopEntry entry;

  ferry_thread_enter_loop (&self->loop, &entry);
  do
    ferry_worker_turn (self, FERRY_NEVER);
  while (ferry_worker_has_work (self) || !ferry_loop_try_close (&self->loop));
  ferry_thread_leave_loop (&entry);

  ferry_fibers_free_spares (&self->loop.fibers, G_MAXUINT);
  if (self->lender != NULL)
    ferry_lender_close (self->lender);
  ferry_poller_close (self->poller);
  ferry_handle_unref (self->scheduler->executor->root);
}

static void
worker_main (gpointer data)
{
  FerryWorker *self = data;
  FerryLoopEntry entry;

  ferry_blocks_keep_bursts ();
  ferry_thread_enter_loop (&self->loop, &entry);
  while (!atomic_load (&self->scheduler->stopping))
    {
      if (ferry_worker_has_work (self))
        ferry_blocks_trim ();
      else
        ferry_scheduler_idle (self);
      ferry_worker_turn (self, FERRY_NEVER);
    }
  ferry_thread_leave_loop (&entry);
  ferry_worker_wind_down (self);
}

FerryWorker *
ferry_worker_start (FerryScheduler *scheduler,
                    gboolean runs_tasks,
                    GError **error)
{
  FerryExecutor *executor = scheduler->executor;
  FerryPoller *poller;
  FerryWorker *self;

  if (atomic_load (&scheduler->stopping))
    {
      g_propagate_error (error, ferry_handle_new_closed_error (executor->root));
      return NULL;
    }

  poller = ferry_poller_new (error);
  if (poller == NULL)
    return NULL;

  self = g_new0 (FerryWorker, 1);
  ferry_loop_init (&self->loop, &worker_class);
  self->scheduler = scheduler;
  self->poller = poller;
  self->timers = ferry_timers_new (&self->loop);
  self->runs_tasks = runs_tasks;
  ferry_handle_ref (executor->root);

  if (runs_tasks && executor->config.current_thread)
    {
      ferry_worker_adopt (self);
    }
  else if ((!runs_tasks && (self->lender = ferry_lender_new (poller, error)) == NULL) ||
           !ferry_threads_start (executor->threads, FERRY_THREAD_WORKER, runs_tasks ? "ferry-worker" : "ferry-network",
                                 0, runs_tasks ? worker_main : ferry_network_main, self, error))
    {
      ferry_handle_unref (executor->root);
      ferry_loop_unref (&g_steal_pointer (&self)->loop);
    }

  return self;
}
