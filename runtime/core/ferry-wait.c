/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

/* What, besides a notification, can end one wait. */
typedef struct
{
  FerryWaker *waker;
  FerryWaiter scope_waiter;
  FerryTimer timer;
  gulong cancelled_id;
} Interruptions;

static gboolean
is_in_main_loop (void)
{
  /* GApplication's signals run at depth 0, but with the default context acquired. */
  return ferry_thread.loop != NULL || g_main_depth () > 0 || g_main_context_is_owner (NULL);
}

gboolean
ferry_thread_may_borrow (void)
{
  return ferry_thread.n_own_workers == 0 && ferry_thread.cascade == NULL && !is_in_main_loop ();
}

static gboolean
refuse (FerryWait *self,
        GError **error)
{
  g_set_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED,
               self->in_task ? "%s would block the thread of this task; use %s instead"
                             : "%s would freeze the main loop; use %s instead",
               self->site->call, self->in_task ? self->site->in_task : self->site->in_loop);
  return FALSE;
}

FERRY_HOT gboolean
is_cancelled (FerryWait *self)
{
  return self->work != NULL && ferry_work_is_cancelled (self->work) && !self->shielded;
}

gboolean
ferry_wait_is_cancelled (FerryWait *self)
{
  return is_cancelled (self);
}

/* Field by field: a compound literal compiles to a string instruction that costs as much as a send. */
FERRY_HOT void
init (FerryWait *self,
      const FerryWaitSite *site)
{
  self->waiter = (FerryWaiter){ 0 };
  self->site = site;
  self->outcome = FERRY_WAIT_NOTIFIED;
  self->search_depth = 0;
  self->deadline = FERRY_NEVER;
  self->cancellable = NULL;
  self->scope = NULL;
  self->future = NULL;
  self->on_end = NULL;
}

static G_GNUC_NO_INLINE gboolean
begin_with_checks (FerryWait *self,
                   gboolean may_refuse,
                   GError **error)
{
  FerryFrame *frame = ferry_frame_get_waiting ();
  const FerryWaitSite *site = self->site;

  self->work = NULL;
  self->in_task = ferry_frame_is_task (frame);
  self->shielded = FALSE;

  if (!ferry_process_check (error))
    return FALSE;

  /* The callbacks of a loop that is nested in a task are not that task. */
  if (frame != NULL && (self->in_task || frame->kind == FERRY_FRAME_JOB))
    {
      self->work = frame->work;
      self->shielded = frame->shielded;
    }

  if (may_refuse &&
      (self->in_task ? site->kind != FERRY_WAIT_SUSPEND
                     : site->kind != FERRY_WAIT_BLOCK_BRIEFLY && is_in_main_loop ()))
    return refuse (self, error);

  ferry_cascade_drain ();

  if (self->in_task)
    ferry_frame_spend_budget (frame);

  if (ferry_wait_is_cancelled (self))
    {
      self->outcome = FERRY_WAIT_CANCELLED;
      return ferry_wait_fail (self, error);
    }

  return TRUE;
}

FERRY_HOT gboolean
begin (FerryWait *self,
       const FerryWaitSite *site,
       gboolean may_refuse,
       GError **error)
{
  FerryFrame *frame = ferry_thread.frame;

  init (self, site);

  /* The usual case: a task with nothing in its way. */
  if (G_LIKELY (site->kind == FERRY_WAIT_SUSPEND && ferry_frame_is_task (frame) && ferry_thread.budget > 0 &&
                !ferry_work_is_cancelled (frame->work) && !ferry_process_is_forked ()))
    {
      self->work = frame->work;
      self->in_task = TRUE;
      self->shielded = frame->shielded;
      ferry_frame_spend_budget (frame);
      return TRUE;
    }

  return begin_with_checks (self, may_refuse, error);
}

gboolean
ferry_wait_begin (FerryWait *self,
                  const FerryWaitSite *site,
                  GError **error)
{
  return begin (self, site, TRUE, error);
}

static gint64
get_time (FerryWait *self)
{
  return self->in_task ? ferry_executor_funcs->get_time (self->work->future.scope) : g_get_monotonic_time ();
}

void
ferry_wait_set_timeout (FerryWait *self,
                        gint64 timeout_ms)
{
  self->deadline = timeout_ms == FERRY_FOREVER ? FERRY_NEVER : ferry_deadline_after (get_time (self), timeout_ms);
}

void
ferry_wait_set_cancellable (FerryWait *self,
                            GCancellable *cancellable)
{
  self->cancellable = cancellable;
}

/* The waiter's own scope cancels the waiter anyway, unless that is shielded. */
static gboolean
is_own_scope (FerryWait *self,
              FerryHandle *scope)
{
  return self->work != NULL && ferry_handle_contains (scope, self->work->future.scope);
}

gboolean
ferry_wait_set_scope (FerryWait *self,
                      FerryHandle *scope,
                      GError **error)
{
  if (is_own_scope (self, scope))
    return TRUE;

  self->scope = scope;
  if (ferry_handle_get_state (scope) < FERRY_SCOPE_CANCELLED)
    return TRUE;

  self->outcome = FERRY_WAIT_SCOPE_CLOSED;
  return ferry_wait_fail (self, error);
}

gboolean
ferry_wait_is_blocking (FerryWait *self)
{
  return !self->in_task;
}

gboolean
ferry_wait_is_at_home (FerryWait *self)
{
  return self->work != NULL && ferry_work_is_at_home (self->work);
}

void
ferry_wait_observe_end (FerryWait *self,
                        GDestroyNotify func,
                        gpointer data)
{
  self->on_end = func;
  self->on_end_data = data;
}

void
ferry_wait_end (FerryWait *self)
{
  GDestroyNotify func = self->on_end;

  self->on_end = NULL;
  if (func != NULL)
    func (self->on_end_data);
}

gboolean
ferry_wait_fail (FerryWait *self,
                 GError **error)
{
  switch (self->outcome)
    {
    case FERRY_WAIT_TIMED_OUT:
      g_propagate_error (error, ferry_error_new_timed_out ());
      break;

    case FERRY_WAIT_SCOPE_CLOSED:
      g_propagate_error (error, ferry_handle_new_closed_error (self->scope));
      break;

    case FERRY_WAIT_NO_TIMER:
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, "Cannot start a thread to keep the time");
      break;

    default:
      g_propagate_error (error, self->work != NULL ? ferry_future_new_cancelled_error (&self->work->future)
                                                   : ferry_error_new_cancelled ());
      break;
    }

  return FALSE;
}

/* The outcome as it stands, given whether the wait has been notified. */
static FerryWaitOutcome
find_outcome (FerryWait *self,
              gboolean notified)
{
  if (ferry_wait_is_cancelled (self) || (self->cancellable != NULL && g_cancellable_is_cancelled (self->cancellable)))
    return FERRY_WAIT_CANCELLED;

  if (notified)
    return FERRY_WAIT_NOTIFIED;

  if (self->scope != NULL && ferry_handle_get_state (self->scope) >= FERRY_SCOPE_CANCELLED)
    return FERRY_WAIT_SCOPE_CLOSED;

  if (self->deadline != FERRY_NEVER && get_time (self) >= self->deadline)
    return FERRY_WAIT_TIMED_OUT;

  return FERRY_WAIT_PENDING;
}

static void
on_cancelled (GCancellable *cancellable,
              gpointer waker)
{
  ferry_waker_wake (waker);
}

static gboolean
arm (FerryWait *self,
     Interruptions *interruptions)
{
  if (self->cancellable != NULL)
    interruptions->cancelled_id = g_cancellable_connect (self->cancellable, G_CALLBACK (on_cancelled), interruptions->waker, NULL);

  if (self->scope != NULL)
    {
      interruptions->scope_waiter.waker = interruptions->waker;
      ferry_lock (&self->scope->lock);
      ferry_list_append (&self->scope->cancel_waiters, &interruptions->scope_waiter.link);
      ferry_unlock (&self->scope->lock);
    }

  if (self->in_task && self->deadline != FERRY_NEVER)
    {
      FerryTimers *timers = ferry_executor_funcs->get_timers (self->work->future.scope, TRUE, NULL);

      if (timers == NULL)
        return FALSE;

      interruptions->timer.waiter.waker = interruptions->waker;
      ferry_timer_start (&interruptions->timer, timers, self->deadline);
    }

  return TRUE;
}

static void
disarm (FerryWait *self,
        Interruptions *interruptions)
{
  if (self->cancellable != NULL)
    g_cancellable_disconnect (self->cancellable, interruptions->cancelled_id);

  if (self->scope != NULL)
    ferry_waiter_withdraw (&interruptions->scope_waiter, &self->scope->lock);

  ferry_timer_stop (&interruptions->timer);
}

static gboolean
waker_is_notified (gpointer data)
{
  FerryWaker *waker = data;

  return atomic_load_explicit (&waker->state, memory_order_relaxed) == FERRY_WAKER_NOTIFIED;
}

/* Whether the waiter may borrow a network loop. A turn of that could overrun a time limit. */
static gboolean
awaits_network (FerryWait *self)
{
  return self->future != NULL && self->future->klass->get_network_loop != NULL && self->deadline == FERRY_NEVER;
}

/* The loop that a thread runs while it blocks, or NULL. */
static FerryLoop *
ref_loop_to_drive (FerryWait *self)
{
  FerryFuture *future = self->future;
  FerryLoop *loop;

  if (ferry_thread.n_own_workers > 0)
    return ferry_executor_funcs->ref_own_loop (future != NULL && future->scope != NULL ? future->scope : self->scope);

  loop = awaits_network (self) && ferry_thread_may_borrow () ? future->klass->get_network_loop (future) : NULL;
  return loop != NULL ? ferry_loop_ref (loop) : NULL;
}

static void
block_thread (FerryWait *self,
              FerryWaker *waker,
              FerryLoop *driven)
{
  if (driven == NULL && ferry_spin_try (&ferry_thread.spin, waker_is_notified, waker))
    {
      ferry_waker_reset (waker);
      return;
    }

  if (self->work != NULL)
    ferry_executor_funcs->set_waiting (self->work, TRUE);

  if (driven == NULL || !ferry_executor_funcs->drive (driven, waker, self->deadline, NULL))
    ferry_waker_sleep (waker, self->deadline);

  if (self->work != NULL)
    ferry_executor_funcs->set_waiting (self->work, FALSE);

  ferry_spin_woke (&ferry_thread.spin);
}

FERRY_HOT void
note_waiting (FerryWait *self,
              gboolean waiting)
{
  if (self->work != NULL)
    ferry_work_note_waiting (self->work, waiting ? self->site : NULL, waiting ? self->future : NULL);
}

/* Called and left with @lock held. */
static void
park_until_outcome (FerryWait *self,
                    FerryLock *lock,
                    FerryLoop *driven)
{
  while ((self->outcome = find_outcome (self, !ferry_link_is_linked (&self->waiter.link))) == FERRY_WAIT_PENDING)
    {
      ferry_unlock (lock);
      note_waiting (self, TRUE);

      if (self->in_task)
        ferry_executor_funcs->park (self->work);
      else
        block_thread (self, self->waiter.waker, driven);

      note_waiting (self, FALSE);
      ferry_lock (lock);
    }
}

static void
park_with_interruptions (FerryWait *self,
                         FerryLock *lock)
{
  Interruptions interruptions = { .waker = self->waiter.waker };
  FerryLoop *driven = NULL;
  gboolean armed;

  ferry_unlock (lock);
  armed = arm (self, &interruptions);

  if (!self->in_task)
    driven = ref_loop_to_drive (self);
  if (driven != NULL)
    interruptions.waker->loop = driven;

  ferry_lock (lock);
  if (armed)
    park_until_outcome (self, lock, driven);
  else
    self->outcome = FERRY_WAIT_NO_TIMER;
  ferry_link_try_remove (&self->waiter.link);
  ferry_unlock (lock);

  disarm (self, &interruptions);

  if (driven != NULL)
    {
      /* A job's canceller uses the waker under this lock. */
      if (self->work != NULL)
        {
          ferry_lock (&self->work->future.lock);
          interruptions.waker->loop = NULL;
          ferry_unlock (&self->work->future.lock);
        }
      ferry_loop_unref (driven);
    }

  ferry_lock (lock);
}

/* Only a notification or the task's cancellation can end this one. */
FERRY_HOT void
park_task (FerryWait *self,
           FerryLock *lock)
{
  note_waiting (self, TRUE);

  while (!is_cancelled (self) && ferry_link_is_linked (&self->waiter.link))
    {
      ferry_unlock (lock);
      ferry_executor_funcs->park (self->work);
      ferry_lock (lock);
    }

  note_waiting (self, FALSE);
  self->outcome = is_cancelled (self) ? FERRY_WAIT_CANCELLED : FERRY_WAIT_NOTIFIED;
  ferry_link_try_remove (&self->waiter.link);
}

static G_GNUC_NO_INLINE void
park (FerryWait *self,
      FerryLock *lock)
{
  FerryWaker thread_waker = { 0 };

  if (self->work == NULL)
    self->waiter.waker = &thread_waker;

  if (self->cancellable != NULL || self->scope != NULL || self->in_task || ferry_thread.n_own_workers > 0 || awaits_network (self))
    {
      park_with_interruptions (self, lock);
    }
  else
    {
      park_until_outcome (self, lock, NULL);
      ferry_link_try_remove (&self->waiter.link);
    }

  self->waiter.waker = NULL;
}

gboolean
ferry_wait_on (FerryWait *self,
               FerryLock *lock,
               FerryList *waiters)
{
  self->waiter.waker = self->work != NULL ? &self->work->waker : NULL;
  ferry_list_append (waiters, &self->waiter.link);

  if (self->in_task && self->deadline == FERRY_NEVER && self->cancellable == NULL && self->scope == NULL)
    park_task (self, lock);
  else
    park (self, lock);

  return self->outcome == FERRY_WAIT_NOTIFIED;
}

gboolean
ferry_wait_for_future (FerryWait *self,
                       FerryFuture *future,
                       GError **error)
{
  const char *deadlock;

  if (ferry_future_has_flag (future, FERRY_FUTURE_DONE))
    return TRUE;

  deadlock = ferry_future_find_deadlock (future, self);
  if (deadlock != NULL)
    {
      ferry_wait_end (self);
      g_set_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK, "%s would never return: %s", self->site->call, deadlock);
      return FALSE;
    }

  if (future->klass->observed != NULL)
    future->klass->observed (future, self->in_task);

  self->future = future;
  ferry_lock (&future->lock);
  if (ferry_future_expect_waiter (future))
    ferry_wait_on (self, &future->lock, &future->waiters);
  ferry_unlock (&future->lock);
  self->future = NULL;
  ferry_wait_end (self);

  return self->outcome == FERRY_WAIT_NOTIFIED || ferry_wait_fail (self, error);
}

/* Whether @scope's cancellation has to end a wait for @future. It does not end one for its own close. */
static gboolean
is_ended_by (FerryWait *self,
             FerryHandle *scope,
             FerryFuture *future)
{
  FerryHandle *closing = ferry_future_get_closing_scope (future);

  return !is_own_scope (self, scope) && (closing == NULL || !ferry_handle_contains (closing, scope));
}

gpointer
ferry_wait_and_take (const FerryWaitSite *site,
                     FerryFuture *future,
                     FerryHandle *scope,
                     gint64 timeout_ms,
                     GError **error)
{
  gboolean was_done = ferry_future_has_flag (future, FERRY_FUTURE_DONE);
  FerryWait wait;
  gboolean succeeded = begin (&wait, site, !was_done, error);

  if (succeeded && !was_done)
    {
      ferry_wait_set_timeout (&wait, timeout_ms);

      /* A reference, since a borrowed handle may go with its scope during the wait. */
      if (scope != NULL && is_ended_by (&wait, scope, future))
        wait.scope = ferry_handle_ref (scope);

      succeeded = ferry_wait_for_future (&wait, future, error);
      g_clear_pointer (&wait.scope, ferry_handle_unref);
    }

  if (succeeded)
    return ferry_future_take_and_unref (future, error);

  ferry_future_give_up (future);
  return NULL;
}

/**
 * ferry_await: (skip)
 * @future: (transfer full): the future to wait for
 * @error: return location for an error
 *
 * Waits for @future and takes its result. It suspends a task, and blocks a job
 * or a plain thread. In a main-loop callback it is refused, unless the future
 * is done already.
 *
 * In a task or job that has been cancelled it fails with `G_IO_ERROR_CANCELLED`,
 * even if the result had arrived. A wait that fails cancels @future and does
 * not wait for its work.
 *
 * Returns: (transfer full) (nullable): the result, or `NULL` with @error set
 * Since: 0.1
 */
gpointer
ferry_await (FerryFuture *future,
             GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_await()", NULL, "ferry_deliver() or ferry_spawn_local()" };

  g_return_val_if_fail (future != NULL, NULL);

  return ferry_wait_and_take (&site, future, NULL, FERRY_FOREVER, error);
}
