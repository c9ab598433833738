/* SPDX-License-Identifier: MIT */

/* Starting and stopping a runtime's workers, and choosing one for a timer or descriptor. */

#include "runtime/exec/ferry-scheduler-private.h"
#include "runtime/platform/ferry-blocks-private.h"

/* By then the threads have emptied their caches of blocks. */
#define HEAP_TRIM_DELAY (2 * G_USEC_PER_SEC)

FerryScheduler *
ferry_scheduler_new (FerryExecutor *executor)
{
  FerryScheduler *self = g_new0 (FerryScheduler, 1);

  self->executor = executor;
  self->workers = g_new0 (FerryWorker *, executor->config.n_workers);
  ferry_list_init (&self->idle);

  return self;
}

void
ferry_scheduler_free (FerryScheduler *self)
{
  if (self->network_worker != NULL)
    ferry_loop_unref (&self->network_worker->loop);

  for (guint i = 0; i < self->n_workers; i++)
    ferry_loop_unref (&self->workers[i]->loop);

  g_free (self->workers);
  g_free (self);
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
      while (n_workers < self->executor->config.n_workers &&
             (self->workers[n_workers] = ferry_worker_start (self, TRUE, n_workers == 0 ? error : NULL)) != NULL)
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

  if (self->network_worker != NULL)
    ferry_loop_notify (&self->network_worker->loop);

  for (guint i = 0; i < self->n_workers; i++)
    if (self->executor->config.current_thread)
      ferry_worker_stop_adopted (self->workers[i]);
    else
      ferry_loop_notify (&self->workers[i]->loop);
}

FerryWorker *
ferry_scheduler_get_own_worker (FerryScheduler *self)
{
  return self->executor->config.current_thread && self->n_workers > 0 && self->workers[0]->owner == &ferry_thread
             ? self->workers[0]
             : NULL;
}

FerryWorker *
ferry_handle_get_network_worker (FerryHandle *scope,
                                 GError **error)
{
  FerryScheduler *self = ferry_handle_get_executor (scope)->scheduler;
  FerryWorker *worker;

  if (!ferry_process_check (error))
    return NULL;

  worker = self->network_worker;
  if (worker == NULL)
    {
      ferry_lock (&self->start_lock);
      if (self->network_worker == NULL)
        self->network_worker = ferry_worker_start (self, FALSE, error);
      worker = self->network_worker;
      ferry_unlock (&self->start_lock);
    }

  return worker;
}

FerryWorker *
ferry_handle_get_worker (FerryHandle *scope,
                         gboolean for_task,
                         GError **error)
{
  FerryExecutor *executor = ferry_handle_get_executor (scope);
  FerryWorker *calling = for_task ? ferry_scheduler_get_calling_worker (executor->scheduler) : NULL;

  if (calling != NULL)
    return calling;

  if (!executor->config.current_thread)
    return ferry_handle_get_network_worker (scope, error);

  return ferry_process_check (error) && ferry_scheduler_start (executor->scheduler, error) ? executor->scheduler->workers[0] : NULL;
}

FerryTimers *
ferry_handle_get_timers (FerryHandle *scope,
                         gboolean for_task,
                         GError **error)
{
  FerryWorker *worker = ferry_handle_get_worker (scope, for_task, error);

  return worker != NULL ? worker->timers : NULL;
}

gint64
ferry_handle_get_clock (FerryHandle *scope)
{
  FerryExecutor *executor = ferry_handle_get_executor (scope);

  return executor->config.current_thread ? ferry_timers_now (executor->scheduler->workers[0]->timers) : g_get_monotonic_time ();
}

/* It starts no thread for this. */
void
ferry_scheduler_trim_later (FerryHandle *scope)
{
  FerryScheduler *self = ferry_handle_get_executor (scope)->scheduler;
  FerryWorker *worker = self->network_worker;

  if (worker == NULL && self->n_workers > 0 && !self->executor->config.current_thread)
    worker = self->workers[0];

  if (worker != NULL && !ferry_process_is_forked () && atomic_exchange (&self->trim_time, g_get_monotonic_time () + HEAP_TRIM_DELAY) == 0)
    ferry_loop_notify (&worker->loop);
}

static void
trim_heap (gpointer data)
{
  ferry_heap_trim ();
}

gint64
ferry_scheduler_trim (FerryScheduler *self)
{
  gint64 time = atomic_load (&self->trim_time);
  gint64 now;

  if (time == 0)
    return FERRY_NEVER;

  now = g_get_monotonic_time ();
  if (now >= time && atomic_compare_exchange_strong (&self->trim_time, &time, 0))
    ferry_job_hand_off (self->executor->root, trim_heap, NULL);

  return MAX (time - now, 0);
}
