/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-timer-private.h"

#define ARITY 4
#define MIN_ROOM 64
#define MAX_IDLE_ROOM 16384

/* Timers that one check fires, so that a burst does not keep the worker from its tasks. */
#define MAX_BATCH 256

typedef struct
{
  gint64 deadline;
  FerryTimer *timer; /* NULL once it has been stopped */
} Entry;

struct _FerryTimers
{
  FerryLoop *loop; /* (unowned) */

  /* The first deadline; written under @lock. It is a reason to wake, in the sense of ferry_loop_notify(). */
  _Atomic gint64 next;

  /* The clock reads @paused_at, or if that is 0 the monotonic time plus @offset. */
  _Atomic gint64 paused_at;
  _Atomic gint64 offset;

  /* Most timers are stopped long before they are due, so stopping only marks the entry.
   * Marked entries go when they reach the top, or when they make up most of the heap. */
  FerryLock lock;
  Entry *heap;
  guint length;
  guint n_armed;
  guint room;
};

FerryTimers *
ferry_timers_new (FerryLoop *loop)
{
  FerryTimers *self = g_new0 (FerryTimers, 1);

  self->loop = loop;
  atomic_init (&self->next, FERRY_NEVER);

  return self;
}

void
ferry_timers_free (FerryTimers *self)
{
  g_free (self->heap);
  g_free (self);
}

gint64
ferry_timers_now (FerryTimers *self)
{
  gint64 paused_at = atomic_load (&self->paused_at);

  return paused_at != 0 ? paused_at : g_get_monotonic_time () + atomic_load (&self->offset);
}

gboolean
ferry_timers_is_paused (FerryTimers *self)
{
  return atomic_load (&self->paused_at) != 0;
}

void
ferry_timers_set_paused (FerryTimers *self,
                         gboolean paused)
{
  ferry_lock (&self->lock);
  if (paused && !ferry_timers_is_paused (self))
    {
      /* On a whole millisecond, so that times in milliseconds add up exactly. */
      atomic_store (&self->paused_at, (ferry_timers_now (self) / 1000 + 1) * 1000);
    }
  else if (!paused && ferry_timers_is_paused (self))
    {
      atomic_store (&self->offset, atomic_load (&self->paused_at) - g_get_monotonic_time ());
      atomic_store (&self->paused_at, 0);
    }
  ferry_unlock (&self->lock);

  ferry_loop_notify (self->loop);
}

void
ferry_timers_advance_to (FerryTimers *self,
                         gint64 time)
{
  ferry_lock (&self->lock);
  /* Half the range is left, for the clock to run on in if it is resumed. */
  if (ferry_timers_is_paused (self) && time > atomic_load (&self->paused_at))
    atomic_store (&self->paused_at, MIN (time, FERRY_NEVER / 2));
  ferry_unlock (&self->lock);

  ferry_loop_notify (self->loop);
}

gint64
ferry_timers_get_next (FerryTimers *self)
{
  return atomic_load (&self->next);
}

guint
ferry_timers_count (FerryTimers *self)
{
  guint n_armed;

  ferry_lock (&self->lock);
  n_armed = self->n_armed;
  ferry_unlock (&self->lock);

  return n_armed;
}

static void
put (FerryTimers *self,
     guint index,
     Entry entry)
{
  self->heap[index] = entry;
  if (entry.timer != NULL)
    entry.timer->position = index + 1;
}

static void
push (FerryTimers *self,
      Entry entry)
{
  guint index = self->length++;

  while (index > 0 && entry.deadline < self->heap[(index - 1) / ARITY].deadline)
    {
      put (self, index, self->heap[(index - 1) / ARITY]);
      index = (index - 1) / ARITY;
    }

  put (self, index, entry);
}

static void
pop (FerryTimers *self)
{
  Entry last = self->heap[--self->length];
  guint index = 0;

  for (guint first = 1; first < self->length; first = index * ARITY + 1)
    {
      guint least = first;

      for (guint child = first + 1; child < MIN (first + ARITY, self->length); child++)
        if (self->heap[child].deadline < self->heap[least].deadline)
          least = child;

      if (last.deadline <= self->heap[least].deadline)
        break;

      put (self, index, self->heap[least]);
      index = least;
    }

  if (self->length > 0)
    put (self, index, last);
}

static void
rebuild (FerryTimers *self)
{
  guint old_length = self->length;

  self->length = 0;
  for (guint i = 0; i < old_length; i++)
    if (self->heap[i].timer != NULL)
      push (self, self->heap[i]);
}

/* Returns whether the first deadline has changed. */
static gboolean
publish_next (FerryTimers *self)
{
  gint64 next = self->length > 0 ? self->heap[0].deadline : FERRY_NEVER;

  if (next == atomic_load_explicit (&self->next, memory_order_relaxed))
    return FALSE;

  atomic_store (&self->next, next);
  return TRUE;
}

static void
take_out (FerryTimers *self,
          FerryTimer *timer)
{
  self->heap[timer->position - 1].timer = NULL;
  timer->position = 0;

  if (--self->n_armed < self->length / 4)
    rebuild (self);

  while (self->length > 0 && self->heap[0].timer == NULL)
    pop (self);

  if (self->length == 0 && self->room > MAX_IDLE_ROOM)
    {
      g_clear_pointer (&self->heap, g_free);
      self->room = 0;
    }
}

void
ferry_timer_start (FerryTimer *self,
                   FerryTimers *timers,
                   gint64 deadline)
{
  /* Under the lock, so that whoever follows a moving timer here finds it armed. */
  ferry_lock (&timers->lock);
  atomic_store (&self->timers, timers);

  self->waiter.is_internal = TRUE;
  if (timers->length == timers->room)
    {
      timers->room = MAX (2 * timers->room, MIN_ROOM);
      timers->heap = g_renew (Entry, timers->heap, timers->room);
    }

  /* No clock gets that far, paused or not. */
  if (deadline > FERRY_NEVER / 2)
    deadline = FERRY_NEVER;

  push (timers, (Entry){ deadline, self });
  timers->n_armed++;

  /* Under the lock: once that is released the timer may fire, and the runtime end. */
  if (publish_next (timers))
    ferry_loop_notify (timers->loop);
  ferry_unlock (&timers->lock);
}

/* Returns its timers, locked, if @self is armed. */
static FerryTimers *
lock_if_armed (FerryTimer *self)
{
  FerryTimers *timers;

  while ((timers = self->timers) != NULL)
    {
      gboolean has_moved;

      ferry_lock (&timers->lock);
      has_moved = self->timers != timers;
      if (!has_moved && self->position != 0)
        return timers;
      ferry_unlock (&timers->lock);

      if (!has_moved)
        break;
    }

  return NULL;
}

static void
stop_locked (FerryTimer *self,
             FerryTimers *timers)
{
  take_out (timers, self);

  /* Otherwise an idle worker would wake once more, at the old deadline. */
  if (publish_next (timers) && ferry_timers_get_next (timers) == FERRY_NEVER)
    ferry_loop_notify (timers->loop);
}

gboolean
ferry_timer_stop (FerryTimer *self)
{
  FerryTimers *timers = lock_if_armed (self);

  if (timers != NULL)
    {
      stop_locked (self, timers);
      ferry_unlock (&timers->lock);
    }

  return timers != NULL;
}

void
ferry_timer_move (FerryTimer *self,
                  FerryTimers *timers)
{
  FerryTimers *from = lock_if_armed (self);

  if (from != NULL && from != timers)
    {
      gint64 deadline = from->heap[self->position - 1].deadline;

      stop_locked (self, from);
      ferry_timer_start (self, timers, deadline);
    }

  if (from != NULL)
    ferry_unlock (&from->lock);
}

gboolean
ferry_timers_expire (FerryTimers *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  gint64 next = ferry_timers_get_next (self);
  gint64 now;

  if (next == FERRY_NEVER || next > (now = ferry_timers_now (self)))
    return FALSE;

  ferry_lock (&self->lock);
  for (int i = 0; i < MAX_BATCH && self->length > 0 && self->heap[0].deadline <= now; i++)
    {
      FerryTimer *timer = self->heap[0].timer;

      take_out (self, timer);
      ferry_wakeups_add (&wakeups, &timer->waiter);
    }
  publish_next (self);
  ferry_unlock (&self->lock);

  ferry_wakeups_flush (&wakeups);
  return TRUE;
}
