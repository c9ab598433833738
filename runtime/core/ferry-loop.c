/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"
#include "runtime/platform/ferry-blocks-private.h"

#define MAX_COLLECTED 2048

void
ferry_loop_init (FerryLoop *self,
                 const FerryLoopClass *klass)
{
  self->klass = klass;
  self->fibers.max_spares = klass->max_spare_fibers;
  atomic_init (&self->refs, 1);
}

FerryLoop *
ferry_loop_ref (FerryLoop *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_loop_unref (FerryLoop *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_fibers_free_spares (&self->fibers, G_MAXUINT);
  self->klass->free (self);
}

static void
wake_and_unref (gpointer data)
{
  FerryLoop *self = data;

  self->klass->wake (self);
  ferry_loop_unref (self);
}

gboolean
ferry_loop_post (FerryLoop *self,
                 FerryRunnable *runnable)
{
  FerryLoop *held = NULL;
  FerryRunnable *top;

  if (ferry_thread.loop == self)
    {
      ferry_run_queue_push (&self->ready, runnable);

      /* The caller may be a callback that runs the host's loop nested. */
      if (G_UNLIKELY (self->is_polled))
        ferry_loop_notify (self);
      return TRUE;
    }

  top = atomic_load (&self->inbox);
  while (top != FERRY_INBOX_CLOSED)
    {
      if (top == FERRY_INBOX_ASLEEP && held == NULL)
        held = ferry_loop_ref (self);

      runnable->next = top == FERRY_INBOX_ASLEEP ? NULL : top;
      if (atomic_compare_exchange_weak (&self->inbox, &top, runnable))
        break;
    }

  if (held != NULL && top == FERRY_INBOX_ASLEEP)
    ferry_batch_wake (wake_and_unref, held);
  else if (held != NULL)
    ferry_loop_unref (held);

  return top != FERRY_INBOX_CLOSED;
}

static gboolean
replace_mark (FerryLoop *self,
              FerryRunnable *from,
              FerryRunnable *to)
{
  return atomic_load (&self->inbox) == from && atomic_compare_exchange_strong (&self->inbox, &from, to);
}

void
ferry_loop_notify (FerryLoop *self)
{
  if (replace_mark (self, FERRY_INBOX_ASLEEP, NULL))
    self->klass->wake (self);
}

gboolean
ferry_loop_begin_sleep (FerryLoop *self)
{
  return replace_mark (self, NULL, FERRY_INBOX_ASLEEP) || atomic_load (&self->inbox) == FERRY_INBOX_ASLEEP;
}

void
ferry_loop_end_sleep (FerryLoop *self)
{
  replace_mark (self, FERRY_INBOX_ASLEEP, NULL);
}

gboolean
ferry_loop_try_close (FerryLoop *self)
{
  ferry_loop_end_sleep (self);
  return !ferry_loop_has_work (self) && replace_mark (self, NULL, FERRY_INBOX_CLOSED);
}

void
ferry_loop_collect (FerryLoop *self)
{
  if (self->unsorted == NULL)
    {
      if ((guintptr) atomic_load_explicit (&self->inbox, memory_order_relaxed) <= (guintptr) FERRY_INBOX_CLOSED)
        return;

      self->sorted.tail = self->unsorted = atomic_exchange (&self->inbox, NULL);
    }

  for (int i = 0; i < MAX_COLLECTED && self->unsorted != NULL; i++)
    {
      FerryRunnable *newest = self->unsorted;

      self->unsorted = newest->next;
      newest->next = self->sorted.head;
      self->sorted.head = newest;
    }

  if (self->unsorted == NULL)
    ferry_run_queue_splice (&self->ready, &self->sorted);
}

gint64
ferry_loop_trim (FerryLoop *self)
{
  gint64 blocks_delay = ferry_blocks_trim ();
  gint64 fibers_delay = ferry_fibers_trim (&self->fibers);

  return MIN (blocks_delay, fibers_delay);
}
