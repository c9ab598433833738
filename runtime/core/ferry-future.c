/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"
#include "runtime/platform/ferry-blocks-private.h"

/**
 * FerryFuture: (skip)
 *
 * One result that comes later. Its work starts when it is made.
 *
 * Every call that waits for, delivers or wraps a future takes the caller's
 * reference, so calls nest. Releasing a future detaches its work. The result
 * is taken once; one that nobody takes is freed.
 *
 * Since: 0.1
 */

G_DEFINE_BOXED_TYPE (FerryFuture, ferry_future, ferry_future_ref, ferry_future_unref)

/* Threads take ids in blocks, so that they share no counter. */
#define IDS_PER_BLOCK 1024

/* The search for a deadlock recurses through wrappers, so it stops at this many. */
#define MAX_SEARCH_DEPTH 64

static guint64
next_id (void)
{
  static _Atomic guint64 n_blocks;

  if (G_UNLIKELY (ferry_thread.next_id % IDS_PER_BLOCK == 0))
    ferry_thread.next_id = atomic_fetch_add (&n_blocks, 1) * IDS_PER_BLOCK + 1;

  return ferry_thread.next_id++;
}

static gsize
get_private_offset (const FerryFutureClass *klass)
{
  return ferry_future_class_is_work (klass) ? sizeof (FerryWork) : sizeof (FerryFuture);
}

FerryFuture *
ferry_future_alloc (const FerryFutureClass *klass,
                    GDestroyNotify result_free)
{
  FerryFuture *self = ferry_block_alloc0 (get_private_offset (klass) + klass->size);

  ferry_pin (result_free);

  self->klass = klass;
  self->result_free = result_free;
  self->id = next_id ();
  self->born = ferry_thread.turn_time != 0 ? ferry_thread.turn_time : ferry_process_get_coarse_time ();
  atomic_init (&self->refs, 2);
  ferry_list_init (&self->waiters);

  if (klass->size > 0 && klass->submit == NULL)
    *(FerryFuture **) ferry_future_get_private (self) = self;

  return self;
}

gpointer
ferry_future_new (const FerryFutureClass *klass,
                  GDestroyNotify result_free)
{
  return ferry_future_get_private (ferry_future_alloc (klass, result_free));
}

gpointer
ferry_future_get_private (FerryFuture *self)
{
  return (char *) self + get_private_offset (self->klass);
}

const FerryFutureClass *
ferry_future_get_class (FerryFuture *self)
{
  return self->klass;
}

FerryHandle *
ferry_future_get_scope (FerryFuture *self)
{
  return self->scope;
}

gboolean
ferry_future_claim (FerryFuture *self)
{
  return (atomic_fetch_or (&self->flags, FERRY_FUTURE_CLAIMED) & FERRY_FUTURE_CLAIMED) == 0;
}

gboolean
ferry_future_is_claimed (FerryFuture *self)
{
  return ferry_future_has_flag (self, FERRY_FUTURE_CLAIMED);
}

gboolean
ferry_future_is_cancelled (FerryFuture *self)
{
  return self->klass->at_home ? ferry_work_is_cancelled ((FerryWork *) self) : ferry_future_has_flag (self, FERRY_FUTURE_CANCELLED);
}

gboolean
ferry_future_is_cancelled_by_release (FerryFuture *self)
{
  return self->klass->passive && atomic_load (&self->refs) <= 2;
}

FerryFuture *
ferry_future_new_resolved (gpointer value,
                           GDestroyNotify result_free)
{
  static const FerryFutureClass klass = { .kind = "result" };
  FerryFuture *self = ferry_future_alloc (&klass, result_free);

  self->value = value;
  atomic_init (&self->refs, 1);
  atomic_init (&self->flags, FERRY_FUTURE_DONE);

  return self;
}

FerryFuture *
ferry_future_new_rejected (GError *error)
{
  FerryFuture *self = ferry_future_new_resolved (NULL, NULL);

  self->error = error;
  return self;
}

/**
 * ferry_future_ref:
 * @self: a future
 *
 * Adds a reference, from any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryFuture *
ferry_future_ref (FerryFuture *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

static void
destroy (gpointer data)
{
  FerryFuture *self = data;
  FerryHandle *scope = self->scope;

  if (self->value != NULL && self->result_free != NULL)
    self->result_free (self->value);
  if (self->error != NULL)
    g_error_free (self->error);

  if (self->klass->finalize != NULL)
    self->klass->finalize (self);

  if (ferry_future_class_is_work (self->klass))
    {
      FerryWork *work = (FerryWork *) self;

      if (work->cancellable != NULL)
        ferry_hand_off (NULL, g_object_unref, work->cancellable);
      g_clear_pointer (&work->home, ferry_home_unref);
      g_clear_pointer (&work->label, g_bytes_unref);
    }

  g_clear_pointer (&self->name, g_free);

  if (G_UNLIKELY (ferry_block_free (self, get_private_offset (self->klass) + self->klass->size)) && scope != NULL)
    ferry_executor_funcs->trim_later (scope);
  g_clear_pointer (&scope, ferry_handle_unref);
}

static void
release (FerryFuture *self)
{
  gboolean frees_value;

  if (!ferry_refs_is_sole (&self->refs) && !ferry_refs_release (&self->refs))
    return;

  frees_value = self->value != NULL && self->result_free != NULL;

  if (frees_value || self->klass->finalize != NULL)
    ferry_cascade_step (frees_value ? self->scope : NULL, destroy, self, self->klass->is_internal && !frees_value);
  else
    destroy (self);
}

/* Takes a reference. */
static void
call_cancel_function (gpointer data)
{
  FerryFuture *self = data;

  if (self->klass->cancel != NULL)
    self->klass->cancel (self);
  if (self->klass->poll != NULL)
    ferry_waker_wake (&((FerryWork *) self)->waker);

  release (self);
}

/* Returns whether the caller must call the cancel function. */
static gboolean
ask_to_stop (FerryFuture *self,
             FerryFutureFlags also_set)
{
  const guint spent = FERRY_FUTURE_DONE | FERRY_FUTURE_CANCELLED;

  return !ferry_future_has_flag (self, spent) && (self->klass->cancel != NULL || self->klass->poll != NULL) && !ferry_process_is_forked () &&
         (atomic_fetch_or (&self->flags, FERRY_FUTURE_CANCELLED | also_set) & spent) == 0;
}

/**
 * ferry_future_unref:
 * @self: (transfer full): a future
 *
 * Drops a reference, from any thread. The work goes on, unless it has no effect
 * but its result, like a sleep. A result that nobody took is freed with the
 * last reference.
 *
 * Since: 0.1
 */
void
ferry_future_unref (FerryFuture *self)
{
  g_return_if_fail (self != NULL);

  if (self->klass->passive)
    {
      guint seen = atomic_load (&self->refs);

      /* In one step, or two threads could each leave the cancelling to the other. */
      while (seen > 2)
        if (atomic_compare_exchange_weak (&self->refs, &seen, seen - 1))
          return;

      /* Until it is done, one of two references is the work's. */
      if (seen == 2 && ask_to_stop (self, FERRY_FUTURE_ABANDONED))
        {
          ferry_cascade_step (NULL, call_cancel_function, self, self->klass->is_internal);
          return;
        }
    }

  release (self);
}

/**
 * ferry_future_cancel:
 * @self: a future
 *
 * Asks the work to stop, from any thread and any number of times, and returns
 * without waiting for it.
 *
 * Work that has not started never starts; the data of such a task or job is
 * freed within this call. In a running function the present wait and each later
 * one fail with `G_IO_ERROR_CANCELLED`, and the future reports whatever the
 * function then returns.
 *
 * Since: 0.1
 */
void
ferry_future_cancel (FerryFuture *self)
{
  g_return_if_fail (self != NULL);

  if (ferry_future_has_flag (self, FERRY_FUTURE_DONE))
    return;

  /* What the cancellation sets off may drop the reference that the caller lent us. */
  ferry_refs_acquire (&self->refs);
  if (!ask_to_stop (self, 0))
    {
      release (self);
      return;
    }

  if (ferry_debug_is_on (FERRY_DEBUG_WORK))
    ferry_debug_log_event (self, "is cancelled", NULL);

  /* The step's reference may turn out to be the last, and the scope must wait for the result to be freed. */
  ferry_cascade_step (self->scope, call_cancel_function, self, self->klass->is_internal);
}

void
ferry_future_give_up (FerryFuture *self)
{
  if (!ferry_future_has_flag (self, FERRY_FUTURE_DONE) && !ferry_thread_is_running (self))
    ferry_future_cancel (self);

  ferry_future_unref (self);
}

/**
 * ferry_future_is_done:
 * @self: a future
 *
 * Tells, from any thread, whether the outcome has arrived. If it has,
 * [func@Ferry.await] collects it anywhere, in a main-loop callback too.
 *
 * Returns: whether the future is done
 * Since: 0.1
 */
gboolean
ferry_future_is_done (FerryFuture *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return ferry_future_has_flag (self, FERRY_FUTURE_DONE);
}

/**
 * ferry_future_get_id:
 * @self: a future
 *
 * Gets, from any thread, a number that no other future in the process has. A
 * task or job sees its own through [func@Ferry.get_current_id].
 *
 * Returns: the id, which is never 0
 * Since: 0.1
 */
guint64
ferry_future_get_id (FerryFuture *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return self->id;
}

/**
 * ferry_future_set_name:
 * @self: a future
 * @name: (nullable): a name, which is copied
 *
 * Names the work in dumps and in the error of a shutdown that times out. Any
 * thread may call it.
 *
 * Since: 0.1
 */
void
ferry_future_set_name (FerryFuture *self,
                       const char *name)
{
  g_return_if_fail (self != NULL);

  ferry_lock (&self->lock);
  g_free (self->name);
  self->name = g_strdup (name);
  ferry_unlock (&self->lock);
}

GError *
ferry_future_new_cancelled_error (FerryFuture *self)
{
  if (self->scope != NULL && ferry_handle_get_state (self->scope) != FERRY_SCOPE_OPEN)
    return ferry_handle_new_closed_error (self->scope);

  return ferry_error_new_cancelled ();
}

/* The frame whose shield covers work that is started in @scope, or NULL. */
static FerryFrame *
find_shield (FerryHandle *scope)
{
  FerryFrame *frame = ferry_frame_get_waiting ();

  if (frame == NULL || !(frame->shielded || ferry_future_has_flag (&frame->work->future, FERRY_FUTURE_SHIELDED)))
    return NULL;

  /* Only a scope that the caller itself keeps from closing. */
  return ferry_handle_contains (scope, frame->work->future.scope) ? frame : NULL;
}

gboolean
ferry_future_enter (FerryFuture *self,
                    FerryHandle *scope,
                    GError **error)
{
  FerryFrame *shield;

  if (!ferry_process_check (error))
    return FALSE;

  if (ferry_debug_is_on (FERRY_DEBUG_MARKS))
    self->entered_at = g_get_monotonic_time ();

  shield = self->klass->at_home ? NULL : find_shield (scope);
  if (shield != NULL)
    atomic_fetch_or (&self->flags, FERRY_FUTURE_SHIELDED);

  if (!ferry_handle_add_work (scope, self))
    {
      g_propagate_error (error, ferry_handle_new_closed_error (scope));
      return FALSE;
    }

  if (shield != NULL)
    ferry_frame_adopt_shielded (shield, self);
  if (ferry_debug_is_on (FERRY_DEBUG_WORK))
    ferry_debug_log_start (self);

  return TRUE;
}

void
ferry_future_finish (FerryFuture *self,
                     gpointer value,
                     GError *error)
{
  FerryHandle *scope = self->scope;
  gboolean holds_scope;

  if (ferry_debug_is_on (FERRY_DEBUG_WORK) && scope != NULL)
    ferry_debug_log_event (self, error != NULL ? "fails" : "ends", error);
  if (ferry_debug_is_on (FERRY_DEBUG_MARKS) && scope != NULL)
    ferry_debug_mark (self, error != NULL);

  if (error != NULL && value != NULL && self->result_free != NULL)
    ferry_hand_off (scope, self->result_free, value);
  if (error != NULL)
    value = NULL;

  /* Ours may be the last reference, and the scope must wait for the destroy notify that this runs. */
  holds_scope = scope != NULL && value != NULL && self->result_free != NULL;
  self->value = value;
  self->error = error;

  if (atomic_fetch_or (&self->flags, FERRY_FUTURE_DONE) & FERRY_FUTURE_AWAITED)
    {
      ferry_lock (&self->lock);
      ferry_notify_all_and_unlock (&self->waiters, &self->lock);
    }

  if (scope != NULL)
    ferry_handle_remove_work (scope, self, holds_scope);
  release (self);
  if (holds_scope)
    ferry_handle_release (scope);
}

void
ferry_future_finish_cancelled (FerryFuture *self)
{
  /* Nobody will see the outcome of an abandoned future, so it is spared making an error. */
  ferry_future_finish (self, NULL, ferry_future_has_flag (self, FERRY_FUTURE_ABANDONED) ? NULL : ferry_future_new_cancelled_error (self));
}

void
ferry_future_finish_from (FerryFuture *self,
                          FerryFuture *inner)
{
  GError *error = NULL;
  gpointer value = ferry_future_take (inner, &error);

  self->result_free = inner->result_free;
  ferry_future_finish (self, value, error);
}

static gpointer
steal_outcome (FerryFuture *self,
               GError **error)
{
  if (self->error != NULL)
    g_propagate_error (error, g_steal_pointer (&self->error));

  return g_steal_pointer (&self->value);
}

gpointer
ferry_future_take (FerryFuture *self,
                   GError **error)
{
  if (atomic_fetch_or (&self->flags, FERRY_FUTURE_TAKEN) & FERRY_FUTURE_TAKEN)
    {
      g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_TAKEN, "The result of this future has already been taken");
      return NULL;
    }

  return steal_outcome (self, error);
}

gpointer
ferry_future_take_and_unref (FerryFuture *self,
                             GError **error)
{
  gboolean unrivalled = ferry_refs_is_sole (&self->refs) && !ferry_future_has_flag (self, FERRY_FUTURE_TAKEN);
  gpointer value = unrivalled ? steal_outcome (self, error) : ferry_future_take (self, error);

  release (self);
  return value;
}

gboolean
ferry_future_has_failed (FerryFuture *self)
{
  return self->error != NULL;
}

GDestroyNotify
ferry_future_get_result_free (FerryFuture *self)
{
  return self->result_free;
}

gboolean
ferry_future_observe (FerryFuture *self,
                      FerryWaiter *waiter,
                      FerryWaiterFunc func)
{
  gboolean pending;

  if (self->klass->observed != NULL)
    self->klass->observed (self, FALSE);

  waiter->func = func;

  ferry_lock (&self->lock);
  pending = ferry_future_expect_waiter (self);
  if (pending)
    ferry_list_append (&self->waiters, &waiter->link);
  ferry_unlock (&self->lock);

  return pending;
}

gboolean
ferry_future_observe_next (GPtrArray *futures,
                           FerryWaiter *waiter,
                           FerryWaiterFunc func)
{
  /* From the end, since the newest tends to finish last. */
  for (guint i = futures->len; i-- > 0;)
    if (ferry_future_observe (futures->pdata[i], waiter, func))
      return TRUE;

  return FALSE;
}

gboolean
ferry_future_unobserve (FerryFuture *self,
                        FerryWaiter *waiter)
{
  return ferry_waiter_withdraw (waiter, &self->lock);
}

const char *
ferry_future_find_deadlock (FerryFuture *self,
                            FerryWait *wait)
{
  const char *reason;

  if (self->klass->find_deadlock == NULL || ferry_future_has_flag (self, FERRY_FUTURE_DONE) || wait->search_depth == MAX_SEARCH_DEPTH)
    return NULL;

  wait->search_depth++;
  reason = self->klass->find_deadlock (self, wait);
  wait->search_depth--;

  return reason;
}
