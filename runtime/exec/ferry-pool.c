/* SPDX-License-Identifier: MIT */

#include "runtime/exec/ferry-scheduler-private.h"

#define MAX_CHORE_THREADS 512

typedef struct
{
  FerryPool *pool;
  FerryWaker waker;
  FerrySpin spin;
  FerryLink link;           /* in the idle or the busy list, or in neither while it searches */
  FerryAncestors ancestors; /* of what its job spawns, while it is busy */
} PoolThread;

/* A thread is idle (asleep, in @idle), busy (in @busy) or searching: awake, and bound to look at
 * the queue under @lock before it sleeps.
 *
 *  1. While jobs are queued and a thread could run one, @n_searching is not 0. Whoever breaks that, by
 *     queueing a job or by ceasing to search, notifies a thread before releasing @lock. So
 *     threads wake in a chain, and a submitter wakes at most one.
 *  2. The notifier counts the thread as searching. A thread that has finished a job counts
 *     itself without @lock, before the result is handed over, so that the next job reuses it. It takes
 *     that back if handing over leads to a user's code, such as a destroy notify, which may take long.
 *  3. At most max_threads are busy, but for one exception: if all of them are in a Ferry wait, a
 *     job that descends from one of theirs may run. Waiters raise @n_waiting and then read
 *     @n_nested, and submitters do the reverse, in sequentially consistent order.
 *  4. The blocking pool makes that exception for what descends from a running compute job too, or
 *     two full pools could each wait for the other. It takes the compute pool's lock under its own.
 *     So does either pool for a job that has been promoted, because a nested one waits behind it.
 *
 * @n_searching is sequentially consistent. Outside @lock, @n_queued is only a relaxed hint. Jobs and
 * their destroy notifies run with @lock released. tests/models/pool.pml checks rules 1 to 3. */
struct _FerryPool
{
  FerryExecutor *executor;
  FerryPoolKind kind;
  guint max_threads;
  char padding[FERRY_CACHE_LINE];

  FerryLock lock;
  atomic_uint n_queued; /* written under @lock, like @n_nested */
  atomic_uint n_searching;
  guint n_busy;
  FerryList queue;
  FerryList busy;
  FerryList idle;
  FerryList nested;
  atomic_uint n_nested;
  atomic_uint n_waiting;
  guint n_threads;
  gboolean stopping;
};

static void start_thread (FerryPool *self);

FerryPool *
ferry_pool_new (FerryExecutor *executor,
                FerryPoolKind kind)
{
  FerryPool *self = g_new0 (FerryPool, 1);

  self->executor = executor;
  self->kind = kind;
  self->max_threads = kind == FERRY_POOL_CHORE ? MAX_CHORE_THREADS : executor->config.max_threads[kind];
  ferry_list_init (&self->queue);
  ferry_list_init (&self->nested);
  ferry_list_init (&self->idle);
  ferry_list_init (&self->busy);

  return self;
}

static void
join_nested (FerryPool *self,
             FerryJob *job)
{
  ferry_list_append (&self->nested, &job->nested_link);
  atomic_fetch_add (&self->n_nested, 1);
}

static void
leave_nested (FerryPool *self,
              FerryJob *job)
{
  if (ferry_link_try_remove (&job->nested_link))
    atomic_fetch_sub (&self->n_nested, 1);
}

static void
count_queued (FerryPool *self,
              int change)
{
  atomic_store_explicit (&self->n_queued, atomic_load_explicit (&self->n_queued, memory_order_relaxed) + change,
                         memory_order_relaxed);
}

static void
leave_queue (FerryPool *self,
             FerryJob *job)
{
  ferry_link_remove (&job->queue_link);
  count_queued (self, -1);
  leave_nested (self, job);
}

static gboolean
runs_ancestor (FerryPool *self,
               FerryJob *job)
{
  FERRY_LIST_FOREACH (link, &self->busy)
    {
      FerryAncestors *ancestors = &FERRY_CONTAINER_OF (link, PoolThread, link)->ancestors;

      if (job->work.ancestors.outermost == ancestors->outermost && job->work.ancestors.count >= ancestors->count)
        return TRUE;
    }

  return FALSE;
}

static gboolean
descends_from_busy_job (FerryPool *self,
                        FerryJob *job)
{
  FerryPool *compute = self->executor->pools[FERRY_POOL_COMPUTE];
  gboolean descends = runs_ancestor (self, job);

  if (!descends && self != compute)
    {
      ferry_lock (&compute->lock);
      descends = runs_ancestor (compute, job);
      ferry_unlock (&compute->lock);
    }

  return descends;
}

static FerryJob *
peek_nested (FerryPool *self)
{
  FERRY_LIST_FOREACH (link, &self->nested)
    {
      FerryJob *job = FERRY_CONTAINER_OF (link, FerryJob, nested_link);

      if (job->promoted || descends_from_busy_job (self, job))
        return job;

      /* Its ancestors have returned. */
      leave_nested (self, job);
    }

  return NULL;
}

/* The job that a free thread may take now, by rule 3. */
static FerryJob *
peek_runnable (FerryPool *self)
{
  if (ferry_list_is_empty (&self->queue))
    return NULL;

  if (self->n_busy < self->max_threads)
    return FERRY_CONTAINER_OF (ferry_list_first (&self->queue), FerryJob, queue_link);

  return atomic_load (&self->n_waiting) >= self->n_busy ? peek_nested (self) : NULL;
}

static void
wake_idle_thread (FerryPool *self,
                  FerryWakeups *wakeups)
{
  /* The one that worked last, so that the others can retire. */
  PoolThread *thread = FERRY_CONTAINER_OF (ferry_list_last (&self->idle), PoolThread, link);

  ferry_link_remove (&thread->link);
  atomic_fetch_add (&self->n_searching, 1);
  ferry_wakeups_add_waker (wakeups, &thread->waker);
}

/* Restores rule 1, and unlocks. */
static void
notify_and_unlock (FerryPool *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  gboolean needed = atomic_load (&self->n_searching) == 0 && peek_runnable (self) != NULL;
  gboolean grows = needed && ferry_list_is_empty (&self->idle);

  if (grows)
    {
      self->n_threads++;
      atomic_fetch_add (&self->n_searching, 1);

      /* Its job may be cancelled at once, and a shutdown must still wait for the thread. */
      ferry_threads_count_in (self->executor->threads);
    }
  else if (needed)
    {
      wake_idle_thread (self, &wakeups);
    }

  ferry_unlock (&self->lock);
  ferry_wakeups_flush (&wakeups);

  if (grows)
    {
      start_thread (self);
      ferry_threads_count_out (self->executor->threads);
    }
}

static gboolean
has_queued (gpointer data)
{
  return atomic_load_explicit (&((FerryPool *) data)->n_queued, memory_order_relaxed) > 0;
}

/* Sleeps as an idle thread. Returns whether it was notified; called and left with the lock held. */
static gboolean
rest (PoolThread *thread)
{
  FerryPool *self = thread->pool;
  gint64 deadline = ferry_deadline_after (g_get_monotonic_time (), self->executor->config.keep_alive_ms);

  ferry_list_append (&self->idle, &thread->link);

  while (ferry_link_is_linked (&thread->link))
    {
      if (g_get_monotonic_time () >= deadline)
        {
          ferry_link_remove (&thread->link);
          return FALSE;
        }

      ferry_unlock (&self->lock);
      ferry_signals_block ();
      ferry_waker_sleep (&thread->waker, deadline);
      ferry_spin_woke (&thread->spin);
      ferry_lock (&self->lock);
    }

  return TRUE;
}

/* A paused clock waits for jobs, so its worker must hear of the last one. */
static void
note_if_out_of_jobs (FerryPool *self)
{
  if (self->executor->config.current_thread && self->n_busy == 0 && ferry_list_is_empty (&self->queue))
    {
      FerryWorker *worker = self->executor->scheduler->workers[0];

      if (ferry_timers_is_paused (worker->timers))
        ferry_loop_notify (&worker->loop);
    }
}

/* For a searching thread. Returns NULL when it is to end. */
static FerryJob *
find_job (PoolThread *thread)
{
  FerryPool *self = thread->pool;
  gboolean may_spin = TRUE;
  FerryJob *job;

  ferry_lock (&self->lock);

  if (ferry_link_try_remove (&thread->link))
    {
      self->n_busy--;
      note_if_out_of_jobs (self);
    }

  while ((job = peek_runnable (self)) == NULL)
    {
      gboolean wanted = !self->stopping && self->n_threads <= self->max_threads;

      if (wanted && may_spin && atomic_load (&self->n_searching) == 1)
        {
          ferry_unlock (&self->lock);
          ferry_spin_try (&thread->spin, has_queued, self);
          may_spin = FALSE;
          ferry_lock (&self->lock);
          continue;
        }

      atomic_fetch_sub (&self->n_searching, 1);
      if (!wanted || !rest (thread))
        {
          self->n_threads--;
          ferry_unlock (&self->lock);
          return NULL;
        }
    }

  leave_queue (self, job);
  thread->ancestors = job->work.ancestors;
  if (thread->ancestors.count++ == 0)
    thread->ancestors.outermost = ferry_future_get_id (&job->work.future);
  ferry_list_append (&self->busy, &thread->link);
  self->n_busy++;
  atomic_fetch_sub (&self->n_searching, 1);
  notify_and_unlock (self);

  return job;
}

static void
run_job (PoolThread *thread,
         FerryJob *job)
{
  FerryPool *self = thread->pool;
  FerryFrame frame = { .kind = FERRY_FRAME_JOB, .lender = job->lender, .shielded = job->shielded };
  gboolean unfinished;

  ferry_signals_unblock ();
  unfinished = ferry_work_claim_queued (&job->work);

  if (unfinished)
    {
      job->work.ancestors = thread->ancestors;
      ferry_work_call (&job->work, &frame);
    }

  atomic_fetch_add (&self->n_searching, 1);
  ferry_thread.searched_pool = self;

  /* Whoever sees the result may take this thread to be asleep. In a streak, the two system calls would cost more than a job. */
  if (!has_queued (self) && !ferry_spin_is_in_streak (&thread->spin))
    ferry_signals_block ();

  if (unfinished)
    ferry_work_finish (&job->work);

  if (g_steal_pointer (&ferry_thread.searched_pool) == NULL)
    atomic_fetch_add (&self->n_searching, 1);
}

void
ferry_pool_stop_searching (FerryPool *self)
{
  ferry_lock (&self->lock);
  atomic_fetch_sub (&self->n_searching, 1);
  notify_and_unlock (self);
  ferry_signals_unblock ();
}

static void
call_hook (FerryThreadFunc hook,
           gpointer data)
{
  ferry_signals_unblock ();
  if (hook != NULL)
    hook (data);
}

static void
thread_main (gpointer data)
{
  FerryPool *self = data;
  FerryExecutor *executor = self->executor;
  gboolean has_hooks = self->kind != FERRY_POOL_CHORE && (atomic_fetch_or (&executor->hook_state, FERRY_HOOKS_USED) & FERRY_HOOKS_SET);
  PoolThread thread = { .pool = self };
  FerryJob *job;

  if (has_hooks)
    call_hook (executor->on_thread_start, executor->hook_data);
  while ((job = find_job (&thread)) != NULL)
    run_job (&thread, job);
  if (has_hooks)
    call_hook (executor->on_thread_stop, executor->hook_data);

  ferry_handle_unref (executor->root);
}

/* Fails the jobs that no running thread will ever come to. */
static void
fail_stranded_jobs (FerryPool *self,
                    const GError *error)
{
  for (;;)
    {
      FerryJob *job = NULL;

      ferry_lock (&self->lock);
      if (self->n_threads == 0)
        job = peek_runnable (self);
      else if (atomic_load (&self->n_waiting) >= self->n_threads)
        job = peek_nested (self);
      if (job != NULL)
        leave_queue (self, job);
      ferry_unlock (&self->lock);

      if (job == NULL)
        return;

      if (ferry_work_claim_queued (&job->work))
        ferry_work_reject (&job->work, g_error_copy (error));
    }
}

static void
start_thread (FerryPool *self)
{
  const FerryConfig *config = &self->executor->config;
  gboolean is_users = self->kind != FERRY_POOL_CHORE;
  g_autoptr (GError) error = NULL;

  ferry_handle_ref (self->executor->root);
  if (ferry_threads_start (self->executor->threads, FERRY_THREAD_PLAIN, is_users ? config->thread_name : "ferry-chore",
                           is_users ? config->thread_stack_size : 0, thread_main, self, &error))
    return;

  ferry_lock (&self->lock);
  self->n_threads--;
  atomic_fetch_sub (&self->n_searching, 1);

  /* One may have gone idle meanwhile. */
  if (!ferry_list_is_empty (&self->idle))
    notify_and_unlock (self);
  else
    ferry_unlock (&self->lock);

  fail_stranded_jobs (self, error);
  ferry_handle_unref (self->executor->root);
}

static FerryPool *
get_pool (FerryFuture *job)
{
  const FerryFutureClass *klass = ferry_future_get_class (job);
  FerryPool **pools = ferry_handle_get_executor (ferry_work_get_scope ((FerryWork *) job))->pools;

  if (klass == &ferry_blocking_job_class)
    return pools[FERRY_POOL_BLOCKING];

  return pools[klass == &ferry_compute_job_class ? FERRY_POOL_COMPUTE : FERRY_POOL_CHORE];
}

void
ferry_pool_submit (FerryFuture *future)
{
  FerryPool *self = get_pool (future);
  FerryJob *job = (FerryJob *) future;

  ferry_lock (&self->lock);

  /* A canceller that has been here first has left a reference for the queue. */
  if (ferry_future_is_claimed (future))
    {
      ferry_unlock (&self->lock);
      ferry_future_unref (future);
      return;
    }

  ferry_list_append (&self->queue, &job->queue_link);
  count_queued (self, 1);

  /* A chore may wait long, as for an upload's reader, and must not keep others from a thread. */
  job->promoted |= self->kind == FERRY_POOL_CHORE;
  if (job->work.ancestors.outermost != 0 || job->promoted)
    join_nested (self, job);

  notify_and_unlock (self);
}

void
ferry_job_promote (FerryFuture *future)
{
  FerryJob *job = (FerryJob *) future;
  FerryPool *self;

  if (ferry_future_is_claimed (future) || ferry_future_is_done (future))
    return;

  self = get_pool (future);
  ferry_lock (&self->lock);
  job->promoted = TRUE;
  if (ferry_link_is_linked (&job->queue_link) && !ferry_link_is_linked (&job->nested_link))
    join_nested (self, job);

  notify_and_unlock (self);
}

/* Takes a job that its canceller has claimed out of the queue. */
static void
withdraw (FerryPool *self,
          FerryJob *job)
{
  gboolean queued;

  ferry_lock (&self->lock);
  queued = ferry_link_is_linked (&job->queue_link);
  if (queued)
    {
      leave_queue (self, job);
      note_if_out_of_jobs (self);
    }
  ferry_unlock (&self->lock);

  if (queued)
    ferry_future_unref (&job->work.future);
}

static void
job_cancel (FerryFuture *future)
{
  if (ferry_work_cancel_unstarted ((FerryWork *) future))
    withdraw (get_pool (future), (FerryJob *) future);
  else
    ferry_work_interrupt ((FerryWork *) future);
}

#define JOB_CLASS(noun)                                                        \
  {                                                                            \
    .kind = (noun), .size = FERRY_WORK_EXTRA (FerryJob), .cancel = job_cancel, \
    .find_deadlock = ferry_work_find_deadlock, .submit = ferry_pool_submit     \
  }

const FerryFutureClass ferry_blocking_job_class = JOB_CLASS ("job");
const FerryFutureClass ferry_chore_class = JOB_CLASS ("chore");
const FerryFutureClass ferry_compute_job_class = JOB_CLASS ("compute job");

void
ferry_job_set_waiting (FerryWork *job,
                       gboolean waiting)
{
  FerryPool *self = get_pool (&job->future);

  atomic_fetch_add (&self->n_waiting, waiting ? 1 : -1);

  if (waiting && atomic_load (&self->n_nested) > 0)
    {
      ferry_lock (&self->lock);
      notify_and_unlock (self);
    }
}

void
ferry_pool_stop (FerryPool *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  ferry_lock (&self->lock);
  self->stopping = TRUE;
  while (!ferry_list_is_empty (&self->idle))
    wake_idle_thread (self, &wakeups);
  ferry_unlock (&self->lock);

  ferry_wakeups_flush (&wakeups);
}

FerryPoolCounts
ferry_pool_get_counts (FerryPool *self)
{
  FerryPoolCounts counts;

  ferry_lock (&self->lock);
  counts = (FerryPoolCounts){ self->n_threads, self->n_threads - self->n_busy, self->n_queued };
  ferry_unlock (&self->lock);

  return counts;
}

gboolean
ferry_pool_has_jobs (FerryPool *self)
{
  FerryPoolCounts counts = ferry_pool_get_counts (self);

  return counts.n_queued > 0 || counts.n_idle < counts.n_threads;
}
