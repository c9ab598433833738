/* SPDX-License-Identifier: MIT */

#include "runtime/exec/ferry-scheduler-private.h"

/* How long a task is left to its spawner, in microseconds. Most start sooner, and
 * so stay on the thread of the task that they talk to. */
#define MOMENT 100

/* A started task cannot move, so a worker with this many more than a peer passes new ones on. */
#define MAX_IMBALANCE 8

/* Returns whether it was empty. If not, the worker that is bound to come for the
 * tasks before this one will find it too. */
static gboolean
fresh_push (FerryFreshQueue *self,
            FerryRunnable *task)
{
  gboolean was_empty;
  guint n_pushed;

  ferry_lock (&self->lock);
  was_empty = self->queue.head == NULL;
  ferry_run_queue_push (&self->queue, task);

  n_pushed = atomic_load_explicit (&self->n_pushed, memory_order_relaxed) + 1;
  if (was_empty)
    atomic_store (&self->n_pushed, n_pushed);
  else
    atomic_store_explicit (&self->n_pushed, n_pushed, memory_order_release);
  ferry_unlock (&self->lock);

  return was_empty;
}

static FerryRunnable *
fresh_pop (FerryFreshQueue *self)
{
  FerryRunnable *task;

  if (ferry_fresh_queue_get_length (self) == 0)
    return NULL;

  ferry_lock (&self->lock);
  task = ferry_run_queue_pop (&self->queue);
  if (task != NULL)
    atomic_store_explicit (&self->n_taken, atomic_load_explicit (&self->n_taken, memory_order_relaxed) + 1,
                           memory_order_release);
  ferry_unlock (&self->lock);

  return task;
}

static void
leave_idle_list (FerryScheduler *self,
                 FerryWorker *worker)
{
  ferry_link_remove (&worker->idle_link);
  atomic_store (&worker->idle, FALSE);
  atomic_fetch_sub (&self->n_idle, 1);
}

/* Wakes the worker that went idle last, to take from the injected queue or to be the stealer. */
static void
notify_idle_worker (FerryScheduler *self,
                    gboolean as_stealer)
{
  FerryWorker *worker = NULL;

  if (atomic_load (&self->n_idle) == 0 || atomic_load (&self->has_searcher) ||
      (as_stealer && atomic_load (&self->stealer) != NULL))
    return;

  ferry_lock (&self->lock);
  if (!ferry_list_is_empty (&self->idle) && !(as_stealer && atomic_load (&self->stealer) != NULL))
    {
      worker = FERRY_CONTAINER_OF (ferry_list_last (&self->idle), FerryWorker, idle_link);
      if (as_stealer)
        atomic_store (&self->stealer, worker);
      else
        leave_idle_list (self, worker);
    }
  ferry_unlock (&self->lock);

  if (worker != NULL)
    ferry_loop_notify (&worker->loop);
}

gboolean
ferry_scheduler_submit (FerryScheduler *self,
                        FerryRunnable *task,
                        GError **error)
{
  FerryWorker *worker = ferry_scheduler_get_calling_worker (self);
  gboolean accepted;

  if (worker != NULL && !self->executor->config.current_thread)
    {
      if (fresh_push (&worker->fresh, task))
        notify_idle_worker (self, TRUE);
      return TRUE;
    }

  if (!ferry_scheduler_start (self, error))
    return FALSE;

  /* Only a task that has been cancelled can come this late. A worker's last look is under the lock. */
  ferry_lock (&self->injected.lock);
  accepted = !atomic_load (&self->stopping);
  if (accepted)
    {
      ferry_run_queue_push (&self->injected.queue, task);
      atomic_fetch_add (&self->injected.n_pushed, 1);
    }
  ferry_unlock (&self->injected.lock);

  if (!accepted)
    g_propagate_error (error, ferry_handle_new_closed_error (self->executor->root));
  else if (self->executor->config.current_thread)
    ferry_loop_notify (&self->workers[0]->loop);
  else
    notify_idle_worker (self, FALSE);

  return accepted;
}

FerryRunnable *
ferry_scheduler_take_injected (FerryWorker *worker)
{
  FerryScheduler *self = worker->scheduler;
  FerryRunnable *task = worker->runs_tasks ? fresh_pop (&self->injected) : NULL;

  if (task != NULL && ferry_fresh_queue_get_length (&self->injected) > 0)
    notify_idle_worker (self, FALSE);

  return task;
}

static guint
get_load (FerryWorker *worker)
{
  return ferry_fibers_count (&worker->loop.fibers);
}

static FerryWorker *
find_lighter_peer (FerryWorker *worker)
{
  FerryScheduler *self = worker->scheduler;
  guint n_workers = atomic_load (&self->n_workers);
  FerryWorker *peer;

  if (get_load (worker) <= MAX_IMBALANCE || worker->has_stolen || n_workers < 2)
    return NULL;

  do
    peer = self->workers[worker->next_peer++ % n_workers];
  while (peer == worker);

  return get_load (peer) + ferry_fresh_queue_get_length (&peer->fresh) + MAX_IMBALANCE < get_load (worker) ? peer : NULL;
}

FerryRunnable *
ferry_scheduler_take_fresh (FerryWorker *worker)
{
  FerryRunnable *task;
  FerryWorker *peer;

  while ((task = fresh_pop (&worker->fresh)) != NULL)
    {
      /* The newest stays with its spawner. */
      if (ferry_fresh_queue_get_length (&worker->fresh) == 0)
        {
          worker->has_stolen = FALSE;
          break;
        }

      if ((peer = find_lighter_peer (worker)) == NULL)
        break;

      fresh_push (&peer->fresh, task);
      ferry_loop_notify (&peer->loop);
      notify_idle_worker (worker->scheduler, TRUE);
    }

  return task;
}

static gboolean
any_worker_has_fresh (FerryScheduler *self)
{
  guint n_workers = atomic_load (&self->n_workers);

  for (guint i = 0; i < n_workers; i++)
    if (ferry_fresh_queue_get_length (&self->workers[i]->fresh) > 0)
      return TRUE;

  return FALSE;
}

static void
steal_half (FerryWorker *thief,
            FerryWorker *victim)
{
  FerryRunnable *task;

  for (guint n = (ferry_fresh_queue_get_length (&victim->fresh) + 1) / 2;
       n > 0 && (task = fresh_pop (&victim->fresh)) != NULL;
       n--)
    {
      fresh_push (&thief->fresh, task);
      thief->has_stolen = TRUE;
    }
}

/* The stealer's round. Returns microseconds until the next, or FERRY_NEVER if the queues are not in use. */
static gint64
scan_peers (FerryWorker *worker)
{
  FerryScheduler *self = worker->scheduler;
  guint n_workers = atomic_load (&self->n_workers);
  gint64 now = g_get_monotonic_time ();
  gboolean in_use = FALSE;

  if (now - self->last_look < MOMENT)
    return self->last_look + MOMENT - now;

  for (guint i = 0; i < n_workers; i++)
    {
      FerryWorker *peer = self->workers[i];

      /* The marks stay as they are, so that the next stealer can steal at once too. */
      if (peer != worker && (int) (peer->seen_pushed - atomic_load (&peer->fresh.n_taken)) > 0)
        {
          steal_half (worker, peer);
          return 0;
        }
    }

  for (guint i = 0; i < n_workers; i++)
    {
      guint n_pushed = atomic_load (&self->workers[i]->fresh.n_pushed);

      in_use |= n_pushed != self->workers[i]->seen_pushed;
      self->workers[i]->seen_pushed = n_pushed;
    }

  self->last_look = now;
  return in_use ? MOMENT : FERRY_NEVER;
}

static void
swap_stealer (FerryScheduler *self,
              FerryWorker *from,
              FerryWorker *to)
{
  ferry_lock (&self->lock);
  if (atomic_load (&self->stealer) == from)
    atomic_store (&self->stealer, to);
  ferry_unlock (&self->lock);
}

static gboolean
has_any_work (gpointer data)
{
  return ferry_worker_has_work (data) || ferry_worker_has_own_work (data);
}

static gboolean
spin (FerryWorker *worker)
{
  FerryScheduler *self = worker->scheduler;
  gboolean searches = !atomic_exchange (&self->has_searcher, TRUE);
  gboolean found = ferry_spin_try (&worker->spin, searches ? has_any_work : ferry_worker_has_own_work, worker);

  if (searches)
    atomic_store (&self->has_searcher, FALSE);

  return found;
}

/* Joins the idle list and plays the stealer's part. Returns how long the worker may then sleep. */
static gint64
stand_by (FerryWorker *worker)
{
  FerryScheduler *self = worker->scheduler;
  gint64 delay = FERRY_NEVER;

  if (!atomic_load (&worker->idle))
    {
      ferry_lock (&self->lock);
      ferry_list_append (&self->idle, &worker->idle_link);
      atomic_store (&worker->idle, TRUE);
      atomic_fetch_add (&self->n_idle, 1);
      ferry_unlock (&self->lock);
    }

  if (atomic_load (&self->stealer) == worker && (delay = scan_peers (worker)) == FERRY_NEVER)
    swap_stealer (self, worker, NULL);

  if (atomic_load (&self->stealer) == NULL && any_worker_has_fresh (self))
    swap_stealer (self, NULL, worker);

  return delay;
}

static void
sleep_until_needed (FerryWorker *worker)
{
  FerryScheduler *self = worker->scheduler;
  gboolean has_events = FALSE;

  while (!has_events && !ferry_worker_should_wake (worker))
    {
      gint64 trim_delay = ferry_loop_trim (&worker->loop);
      gint64 delay = stand_by (worker);

      if (!ferry_loop_begin_sleep (&worker->loop))
        break;

      /* It may have been notified or appointed since it stood by. */
      if (!atomic_load (&worker->idle) || (delay == FERRY_NEVER && atomic_load (&self->stealer) == worker))
        delay = 0;

      if (delay > 0 && !ferry_worker_should_wake (worker))
        {
          gint64 timer_delay = ferry_worker_get_timer_delay (worker);
          gint64 heap_delay = ferry_scheduler_trim (self);

          delay = MIN (delay, MIN (trim_delay, heap_delay));
          has_events = ferry_poller_wait (worker->poller, MIN (delay, timer_delay));
        }

      ferry_loop_end_sleep (&worker->loop);
    }

  ferry_lock (&self->lock);
  if (atomic_load (&worker->idle))
    leave_idle_list (self, worker);
  if (atomic_load (&self->stealer) == worker)
    atomic_store (&self->stealer, NULL);
  ferry_unlock (&self->lock);
}

void
ferry_scheduler_idle (FerryWorker *worker)
{
  if (!spin (worker))
    {
      ferry_signals_block ();
      sleep_until_needed (worker);
      ferry_spin_woke (&worker->spin);
    }

  if (any_worker_has_fresh (worker->scheduler))
    notify_idle_worker (worker->scheduler, TRUE);
}
