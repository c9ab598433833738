/* SPDX-License-Identifier: MIT */

/* The order of blocking hooks, and the deadlocks that this order can cause. */

#include "plugins/call/ferry-call-queue-private.h"

/* Guards every queue and ticket of the process, since a search for deadlocks crosses from one
 * plugin to another. No other lock is taken under it. */
static FerryLock lock;

static void
unlink_ticket (FerryCallQueue *self,
               FerryTicket *ticket)
{
  g_queue_unlink (ticket->started ? &self->running : &self->waiting, &ticket->link);
  if (!ticket->started)
    self->n_nested -= ferry_work_is_nested (ticket->work);
}

/* Releases the lock for a while. */
static void
start (FerryCallQueue *self,
       FerryTicket *ticket)
{
  FerryFuture *work = ferry_future_ref (ticket->work);

  unlink_ticket (self, ticket);
  ticket->started = TRUE;
  g_queue_push_tail_link (&self->running, &ticket->link);

  ferry_unlock (&lock);
  ferry_work_submit (work);
  ferry_future_unref (work);
  ferry_lock (&lock);
}

/* Starts the calls for which there is room, and releases the lock. */
static void
admit_and_unlock (FerryCallQueue *self)
{
  g_autoslist (FerryFuture) to_promote = NULL;

  while (!self->paused && self->waiting.length > 0 && self->running.length < self->concurrency)
    start (self, g_queue_peek_head (&self->waiting));

  /* The threads of a full pool may be waiting for a nested call, which in turn waits for these. */
  for (GList *link = self->running.tail; self->n_nested > 0 && !self->paused && link != NULL; link = link->prev)
    if (ferry_future_get_class (((FerryTicket *) link->data)->work) == &ferry_blocking_job_class)
      to_promote = g_slist_prepend (to_promote, ferry_future_ref (((FerryTicket *) link->data)->work));
  ferry_unlock (&lock);

  g_slist_foreach (to_promote, (GFunc) ferry_job_promote, NULL);
}

void
ferry_call_queue_set_concurrency (FerryCallQueue *self,
                                  guint concurrency)
{
  ferry_lock (&lock);
  self->concurrency = concurrency;
  admit_and_unlock (self);
}

void
ferry_call_queue_set_paused (FerryCallQueue *self,
                             gboolean paused)
{
  ferry_lock (&lock);
  self->paused = paused;
  admit_and_unlock (self);
}

gboolean
ferry_ticket_is_paused (FerryTicket *self)
{
  gboolean paused;

  ferry_lock (&lock);
  paused = self->queue != NULL && self->queue->paused;
  ferry_unlock (&lock);

  return paused;
}

void
ferry_ticket_skip_pause (FerryTicket *self)
{
  ferry_lock (&lock);
  if (self->queue != NULL && self->queue->paused && !self->started)
    start (self->queue, self);
  ferry_unlock (&lock);
}

void
ferry_call_queue_enter (FerryCallQueue *self,
                        FerryTicket *ticket)
{
  ferry_lock (&lock);
  ticket->queue = self;
  ticket->link.data = ticket;
  g_queue_push_tail_link (&self->waiting, &ticket->link);
  self->n_nested += ferry_work_is_nested (ticket->work);
  admit_and_unlock (self);
}

void
ferry_call_queue_leave (FerryCallQueue *self,
                        FerryTicket *ticket)
{
  ferry_lock (&lock);
  unlink_ticket (self, ticket);
  ticket->queue = NULL;
  admit_and_unlock (self);

  if (!ticket->started)
    ferry_work_submit (ticket->work);
}

static void
add_call (gpointer ticket,
          gpointer calls)
{
  g_ptr_array_add (calls, ferry_future_ref (((FerryTicket *) ticket)->call));
}

void
ferry_call_queue_make_room (FerryCallQueue *self)
{
  g_autoptr (GPtrArray) calls = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  /* The calls that wait go first, or the end of a running one would start them. */
  ferry_lock (&lock);
  if (self->running.length >= self->concurrency)
    {
      g_queue_foreach (&self->waiting, add_call, calls);
      g_queue_foreach (&self->running, add_call, calls);
    }
  ferry_unlock (&lock);

  g_ptr_array_foreach (calls, (GFunc) ferry_future_cancel, NULL);
}

typedef struct
{
  guint64 id;
  FerryTicket *pending;
} Search;

static void
search_add (gpointer data,
            gpointer user_data)
{
  FerryTicket *ticket = data;
  Search *search = user_data;

  if (ticket->last_search == search->id)
    return;

  ticket->last_search = search->id;
  ticket->next_in_search = search->pending;
  search->pending = ticket;
}

/* Whether @awaited cannot end while @caller waits: all that it waits for, in a queue or
 * in its hook, leads to @caller. With the lock held. */
static gboolean
is_stuck (FerryTicket *awaited,
          FerryTicket *caller)
{
  static guint64 n_searches;
  Search search = { ++n_searches, NULL };

  search_add (awaited, &search);

  while (search.pending != NULL)
    {
      FerryTicket *ticket = search.pending;
      FerryCallQueue *queue = ticket->started ? NULL : ticket->queue;

      search.pending = ticket->next_in_search;

      if (ticket == caller)
        continue;
      if (ferry_future_is_done (ticket->call) || ferry_future_is_cancelled (ticket->call))
        return FALSE;

      if (queue != NULL && queue->running.length >= queue->concurrency)
        g_queue_foreach (&queue->running, search_add, &search);
      else if (ticket->awaited != NULL)
        search_add (ticket->awaited, &search);
      else
        return FALSE;
    }

  return caller->last_search == search.id;
}

gboolean
ferry_ticket_set_awaited (FerryTicket *self,
                          FerryTicket *awaited)
{
  g_autoptr (FerryFuture) earlier = NULL;
  gboolean stuck;

  ferry_lock (&lock);
  stuck = awaited != NULL && is_stuck (awaited, self);
  earlier = self->awaited != NULL ? self->awaited->call : NULL;
  self->awaited = stuck ? NULL : awaited;
  if (self->awaited != NULL)
    ferry_future_ref (awaited->call);
  ferry_unlock (&lock);

  return !stuck;
}
