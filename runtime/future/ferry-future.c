/* SPDX-License-Identifier: MIT */

#include "runtime/future/ferry-future-private.h"

#include "runtime/base/ferry-blocks-private.h"
#include "runtime/debug/ferry-debug-private.h"
#include "runtime/future/ferry-work-private.h"
#include "runtime/platform/ferry-pin-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-handle-private.h"
#include "runtime/task/ferry-scheduler-private.h"
#include "runtime/wait/ferry-frame-private.h"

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

static guint64
next_id (void)
{
  static _Atomic guint64 n_blocks;

  if (G_UNLIKELY (ferry_thread.next_id % IDS_PER_BLOCK == 0))
    ferry_thread.next_id = atomic_fetch_add (&n_blocks, 1) * IDS_PER_BLOCK + 1;

  return ferry_thread.next_id++;
}

/* A worker reads the clock at most once a turn. */
static guint32
get_birth_time (void)
{
  if (ferry_thread.turn_time == 0 || ferry_thread.loop == NULL || ferry_thread.loop->klass != &ferry_worker_class)
    ferry_thread.turn_time = ferry_process_get_coarse_time ();

  return ferry_thread.turn_time;
}

gpointer
ferry_future_new (const FerryFutureClass *klass,
                  GDestroyNotify result_free)
{
  FerryFuture *self = ferry_block_alloc0 (klass->size);

  ferry_pin (result_free);

  self->klass = klass;
  self->result_free = result_free;
  self->id = next_id ();
  self->born = get_birth_time ();
  atomic_init (&self->refs, 2);
  ferry_list_init (&self->waiters);

  return self;
}

static FerryFuture *
new_finished (gpointer value,
              GDestroyNotify result_free,
              GError *error)
{
  static const FerryFutureClass klass = { .kind = "result", .size = sizeof (FerryFuture) };
  FerryFuture *self = ferry_future_new (&klass, result_free);

  self->value = value;
  self->error = error;
  atomic_init (&self->refs, 1);
  atomic_init (&self->flags, FERRY_FUTURE_DONE);

  return self;
}

FerryFuture *
ferry_future_new_resolved (gpointer value,
                           GDestroyNotify result_free)
{
  return new_finished (value, result_free, NULL);
}

FerryFuture *
ferry_future_new_rejected (GError *error)
{
  return new_finished (NULL, NULL, error);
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
free_value (FerryFuture *self,
            gpointer value)
{
  if (value != NULL && self->result_free != NULL)
    self->result_free (value);
}

static void
destroy (FerryFuture *self)
{
  free_value (self, self->value);
  if (self->error != NULL)
    g_error_free (self->error);

  if (self->klass->finalize != NULL)
    self->klass->finalize (self);

  if (self->scope != NULL)
    ferry_handle_unref (self->scope);
  if (self->name != NULL)
    g_free (self->name);
  ferry_block_free (self, self->klass->size);
}

static void
release (FerryFuture *self)
{
  if (ferry_refs_is_sole (&self->refs) || ferry_refs_release (&self->refs))
    destroy (self);
}

/* Returns whether the caller must call the cancel function. */
static gboolean
ask_to_stop (FerryFuture *self,
             FerryFutureFlags also_set)
{
  const guint spent = FERRY_FUTURE_DONE | FERRY_FUTURE_CANCELLED;

  return !ferry_future_has_flag (self, spent) && self->klass->cancel != NULL && !ferry_process_is_forked () &&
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
        self->klass->cancel (self);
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
  if (ask_to_stop (self, 0))
    {
      if (ferry_debug_is_on (FERRY_DEBUG_WORK))
        ferry_debug_log_cancel (self);
      self->klass->cancel (self);
    }
  release (self);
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
  g_autofree char *previous = NULL;
  char *copy;

  g_return_if_fail (self != NULL);

  copy = g_strdup (name);
  ferry_lock (&self->lock);
  previous = self->name;
  self->name = copy;
  ferry_unlock (&self->lock);
}

char *
ferry_future_describe (FerryFuture *self)
{
  GString *text = g_string_new (self->klass->kind);

  g_string_append_printf (text, " %" G_GUINT64_FORMAT, self->id);
  ferry_lock (&self->lock);
  if (self->name != NULL)
    g_string_append_printf (text, " “%s”", self->name);
  ferry_unlock (&self->lock);

  return g_string_free (text, FALSE);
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
                    FerryHandle *handle,
                    GError **error)
{
  FerryFrame *shield;

  if (ferry_process_is_forked ())
    {
      g_propagate_error (error, ferry_error_new_forked ());
      return FALSE;
    }

  handle = ferry_handle_resolve (handle);
  shield = self->klass->at_home ? NULL : find_shield (handle);
  if (shield != NULL)
    atomic_fetch_or (&self->flags, FERRY_FUTURE_SHIELDED);

  if (!ferry_handle_add_work (handle, self))
    {
      g_propagate_error (error, ferry_handle_new_closed_error (handle));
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
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  FerryHandle *scope = self->scope;
  gboolean may_free_value;

  if (ferry_debug_is_on (FERRY_DEBUG_WORK))
    ferry_debug_log_end (self, error);

  if (error != NULL)
    free_value (self, g_steal_pointer (&value));

  may_free_value = value != NULL && self->result_free != NULL;
  self->value = value;
  self->error = error;

  ferry_lock (&self->lock);
  atomic_fetch_or (&self->flags, FERRY_FUTURE_DONE);
  ferry_wakeups_add_all (&wakeups, &self->waiters);
  ferry_unlock (&self->lock);
  ferry_wakeups_flush (&wakeups);

  if (scope != NULL && may_free_value)
    {
      /* Ours may be the last reference, and the scope must wait for that destroy notify. */
      ferry_handle_remove_work_and_linger (scope, self);
      release (self);
      ferry_handle_end_linger (scope);
      return;
    }

  if (scope != NULL)
    ferry_handle_remove_work (scope, self);
  release (self);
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
ferry_future_observe (FerryFuture *self,
                      FerryWaiter *waiter,
                      FerryWaiterFunc func)
{
  gboolean pending;

  waiter->func = func;

  ferry_lock (&self->lock);
  pending = !ferry_future_has_flag (self, FERRY_FUTURE_DONE);
  if (pending)
    ferry_list_append (&self->waiters, &waiter->link);
  ferry_unlock (&self->lock);

  return pending;
}

const char *
ferry_future_find_deadlock (FerryFuture *self,
                            const FerryWait *wait)
{
  if (self->klass->find_deadlock == NULL || ferry_future_has_flag (self, FERRY_FUTURE_DONE))
    return NULL;

  return self->klass->find_deadlock (self, wait);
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
