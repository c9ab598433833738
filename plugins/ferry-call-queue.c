/* SPDX-License-Identifier: MIT */

/* The order of blocking hooks, and the deadlocks that this order can cause. */

#include "plugins/ferry-call-private.h"
#include "runtime/ferry-runtime-private.h"

/* With the lock held. */
static void
move_call (FerryCall *call,
           GQueue *queue)
{
  FerryCallQueue *self = &call->callee->queue;

  if (call->is_nested)
    self->n_nested += (queue == &self->waiting) - (call->queue == &self->waiting);

  if (call->queue != NULL)
    g_queue_unlink (call->queue, &call->queue_link);

  call->queue = queue;
  call->queue_link.data = call;

  if (queue != NULL)
    g_queue_push_tail_link (queue, &call->queue_link);
}

/* A full pool may be waiting for a call that is behind these. Releases the lock. */
static void
promote_and_unlock (FerryCallQueue *self)
{
  g_autoptr (GPtrArray) jobs = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  for (GList *link = self->running.head; link != NULL; link = link->next)
    g_ptr_array_add (jobs, ferry_future_ref (((FerryCall *) link->data)->work));
  ferry_unlock (&ferry_plugins_lock);

  for (guint i = 0; i < jobs->len; i++)
    ferry_job_promote (jobs->pdata[i]);
}

/* Starts the calls for which there is room, and releases the lock. */
static void
admit_and_unlock (FerryCallQueue *self)
{
  while (self->waiting.length > 0 && self->running.length < self->concurrency)
    {
      FerryCall *call = g_queue_peek_head (&self->waiting);
      g_autoptr (FerryFuture) work = ferry_future_ref (call->work);

      move_call (call, &self->running);
      ferry_unlock (&ferry_plugins_lock);
      ferry_work_submit (work);
      g_clear_pointer (&work, ferry_future_unref);
      ferry_lock (&ferry_plugins_lock);
    }

  if (self->n_nested > 0)
    promote_and_unlock (self);
  else
    ferry_unlock (&ferry_plugins_lock);
}

void
ferry_call_queue_enter (FerryCall *call)
{
  ferry_lock (&ferry_plugins_lock);
  move_call (call, &call->callee->queue.waiting);
  admit_and_unlock (&call->callee->queue);
}

void
ferry_call_queue_leave (FerryCall *call)
{
  FerryCallQueue *self = &call->callee->queue;
  gboolean submitted;

  ferry_lock (&ferry_plugins_lock);
  submitted = call->queue == &self->running;
  move_call (call, NULL);
  admit_and_unlock (self);

  if (!submitted)
    ferry_work_submit (call->work);
}

void
ferry_call_queue_set_concurrency (FerryCallQueue *self,
                                  guint concurrency)
{
  ferry_lock (&ferry_plugins_lock);
  self->concurrency = concurrency;
  admit_and_unlock (self);
}

static void
add_reference (gpointer call,
               gpointer calls)
{
  g_ptr_array_add (calls, ferry_future_ref (((FerryCall *) call)->future));
}

void
ferry_call_queue_make_room (FerryCallQueue *self)
{
  g_autoptr (GPtrArray) calls = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  /* Those that wait go first, or the end of a running one would start them. */
  ferry_lock (&ferry_plugins_lock);
  if (self->running.length >= self->concurrency)
    {
      g_queue_foreach (&self->waiting, add_reference, calls);
      g_queue_foreach (&self->running, add_reference, calls);
    }
  ferry_unlock (&ferry_plugins_lock);

  for (guint i = 0; i < calls->len; i++)
    ferry_future_cancel (calls->pdata[i]);
}

/* Whether @call cannot end while @caller waits. With the lock held. */
static gboolean
is_stuck (FerryCall *call,
          FerryCall *caller,
          guint64 search)
{
  FerryCallQueue *queue = &call->callee->queue;
  gboolean stuck;

  if (call == caller)
    return TRUE;

  if (call->last_search == search)
    return call->was_stuck;

  call->last_search = search;
  call->was_stuck = FALSE;

  if (ferry_future_is_done (call->future) || ferry_future_is_cancelled (call->future))
    return FALSE;

  if (call->queue == &queue->waiting)
    {
      stuck = queue->running.length >= queue->concurrency;
      for (GList *link = queue->running.head; stuck && link != NULL; link = link->next)
        stuck = is_stuck (link->data, caller, search);
    }
  else
    {
      stuck = call->awaited != NULL &&
              is_stuck (call->awaited, caller, search);
    }

  call->was_stuck = stuck;

  return stuck;
}

gboolean
ferry_call_note_wait (FerryCall *caller,
                      FerryCall *call)
{
  static guint64 n_searches;
  FerryCall *earlier;
  gboolean stuck;

  ferry_lock (&ferry_plugins_lock);
  stuck = is_stuck (call, caller, ++n_searches);
  earlier = caller->awaited;
  caller->awaited = stuck ? NULL : ferry_future_get_private (ferry_future_ref (call->future));
  ferry_unlock (&ferry_plugins_lock);

  if (earlier != NULL)
    ferry_future_unref (earlier->future);

  return stuck;
}

void
ferry_call_end_wait (gpointer caller)
{
  FerryCall *awaited;

  ferry_lock (&ferry_plugins_lock);
  awaited = g_steal_pointer (&((FerryCall *) caller)->awaited);
  ferry_unlock (&ferry_plugins_lock);

  if (awaited != NULL)
    ferry_future_unref (awaited->future);
}
