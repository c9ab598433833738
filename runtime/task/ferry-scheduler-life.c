/* SPDX-License-Identifier: MIT */

/* Starting and stopping a runtime's workers, and choosing one for a timer or descriptor. */

#include "runtime/task/ferry-scheduler-private.h"

#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-handle-private.h"
#include "runtime/wait/ferry-frame-private.h"

FerryScheduler *
ferry_scheduler_new (FerryCore *core)
{
  FerryScheduler *self = g_new0 (FerryScheduler, 1);

  self->core = core;
  self->workers = g_new0 (FerryWorker *, core->config.n_workers);
  ferry_list_init (&self->idle);

  return self;
}

void
ferry_scheduler_free (FerryScheduler *self)
{
  if (self->io_worker != NULL)
    ferry_loop_unref (&self->io_worker->loop);

  for (guint i = 0; i < self->n_workers; i++)
    ferry_loop_unref (&self->workers[i]->loop);

  g_free (self->workers);
  g_free (self);
}

static FerryWorker *
start_worker (FerryScheduler *self,
              gboolean runs_tasks,
              GError **error)
{
  FerryWorker *worker;

  if (atomic_load (&self->stopping))
    {
      g_propagate_error (error, ferry_handle_new_closed_error (self->core->root));
      return NULL;
    }

  worker = ferry_worker_new (self, error);
  if (worker == NULL)
    return NULL;

  worker->runs_tasks = runs_tasks;

  if (runs_tasks && self->core->config.current_thread)
    ferry_worker_adopt (worker);
  else if (!ferry_worker_start_thread (worker, runs_tasks ? "ferry-worker" : "ferry-network", error))
    ferry_loop_unref (&g_steal_pointer (&worker)->loop);

  return worker;
}

gboolean
ferry_scheduler_start (FerryScheduler *self,
                       GError **error)
{
  guint n_workers = atomic_load (&self->n_workers);

  if (G_LIKELY (n_workers > 0))
    return TRUE;

  ferry_lock (&self->start_lock);
  n_workers = atomic_load (&self->n_workers);
  if (n_workers == 0)
    {
      /* Fewer workers than were asked for can still do all the work. */
      while (n_workers < self->core->config.n_workers &&
             (self->workers[n_workers] = start_worker (self, TRUE, n_workers == 0 ? error : NULL)) != NULL)
        n_workers++;

      atomic_store (&self->n_workers, n_workers);
    }
  ferry_unlock (&self->start_lock);

  return n_workers > 0;
}

void
ferry_scheduler_stop (FerryScheduler *self)
{
  ferry_lock (&self->start_lock);
  ferry_lock (&self->injected.lock);
  atomic_store (&self->stopping, TRUE);
  ferry_unlock (&self->injected.lock);
  ferry_unlock (&self->start_lock);

  if (self->io_worker != NULL)
    ferry_loop_kick (&self->io_worker->loop);

  for (guint i = 0; i < self->n_workers; i++)
    if (self->core->config.current_thread)
      ferry_worker_stop_adopted (self->workers[i]);
    else
      ferry_loop_kick (&self->workers[i]->loop);
}

FerryWorker *
ferry_scheduler_get_calling_worker (FerryScheduler *self)
{
  FerryWorker *worker = (FerryWorker *) ferry_thread.loop;

  return worker != NULL && worker->loop.klass == &ferry_worker_class && worker->scheduler == self && worker->runs_tasks
             ? worker
             : NULL;
}

FerryWorker *
ferry_scheduler_get_own_worker (FerryScheduler *self)
{
  return self->core->config.current_thread && self->n_workers > 0 && self->workers[0]->owner == &ferry_thread
             ? self->workers[0]
             : NULL;
}

static gboolean
ensure_started (FerryScheduler *self,
                GError **error)
{
  if (!ferry_process_is_forked ())
    return ferry_scheduler_start (self, error);

  g_propagate_error (error, ferry_error_new_forked ());
  return FALSE;
}

FerryWorker *
ferry_core_get_worker (FerryCore *core,
                       GError **error)
{
  FerryScheduler *self = core->scheduler;
  FerryWorker *worker = ferry_scheduler_get_calling_worker (self);

  if (worker != NULL)
    return worker;

  if (!ensure_started (self, error))
    return NULL;

  /* One that is idle is sure not to be held up by a task. */
  for (guint i = 0; i < self->n_workers; i++)
    if (atomic_load_explicit (&self->workers[i]->idle, memory_order_relaxed))
      return self->workers[i];

  return self->workers[atomic_fetch_add_explicit (&self->next_worker, 1, memory_order_relaxed) % self->n_workers];
}

FerryWorker *
ferry_core_get_io_worker (FerryCore *core,
                          GError **error)
{
  FerryScheduler *self = core->scheduler;
  FerryWorker *worker;

  if (!ensure_started (self, error))
    return NULL;

  if (!core->config.current_thread)
    return self->workers[0];

  worker = self->io_worker;
  if (worker == NULL)
    {
      ferry_lock (&self->start_lock);
      if (self->io_worker == NULL)
        self->io_worker = start_worker (self, FALSE, error);
      worker = self->io_worker;
      ferry_unlock (&self->start_lock);
    }

  return worker;
}

FerryTimers *
ferry_core_get_timers (FerryCore *core,
                       GError **error)
{
  FerryWorker *worker = ferry_core_get_worker (core, error);

  return worker != NULL ? worker->timers : NULL;
}

gint64
ferry_core_get_time (FerryCore *core)
{
  return core->config.current_thread ? ferry_timers_now (core->scheduler->workers[0]->timers) : g_get_monotonic_time ();
}
