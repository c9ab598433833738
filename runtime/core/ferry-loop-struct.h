/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-loop-private.h"
#include "runtime/platform/ferry-fiber-private.h"

typedef struct
{
  /* Ends the loop's sleep, from any thread. */
  void (*wake) (FerryLoop *loop);
  void (*free) (FerryLoop *loop);

  guint max_spare_fibers;
} FerryLoopClass;

/* What workers and homes have in common: one thread runs things, and any may post them.
 *
 * @inbox is a stack of runnables, or one of three marks: NULL (awake and
 * empty), ASLEEP or CLOSED.
 *
 *  1. Only the loop's thread sets a mark, and ASLEEP and CLOSED only in place of NULL.
 *  2. Whoever else replaces ASLEEP must wake the loop. It takes a reference
 *     first, since what it posts may run and release the loop at once.
 *  3. To end a sleep for any other reason, store the reason and then call
 *     ferry_loop_notify(); the loop sets ASLEEP and then looks for reasons. All
 *     four steps are sequentially consistent, so one side sees the other. */
struct _FerryLoop
{
  const FerryLoopClass *klass;
  atomic_uint refs;
  _Atomic (FerryRunnable *) inbox;
  char padding[FERRY_CACHE_LINE];

  /* The loop's thread only */
  FerryRunQueue ready;
  FerryRunnable *unsorted; /* taken from the inbox, newest first */
  FerryRunQueue sorted;    /* those that came after them */
  FerryRunQueue yielded;   /* ready again once timers and descriptors have been checked */
  FerryFibers fibers;
  gboolean is_polled; /* its thread learns of work only by a wake, even of work that it posts itself */

  /* What wind-ups have passed over, which comes before @ready. The index spares each of many wind-ups a search. */
  GQueue backlog;            /* (element-type FerryRunnable) */
  GHashTable *backlog_index; /* (nullable) a scope to the GQueue of its links in @backlog */
  FerryHandle *winding_up;   /* (unowned) a scope of which @backlog has nothing, descendants included */
};

#define FERRY_INBOX_ASLEEP ((FerryRunnable *) 1)
#define FERRY_INBOX_CLOSED ((FerryRunnable *) 2)

void ferry_loop_init (FerryLoop *self, const FerryLoopClass *klass);
FerryLoop *ferry_loop_ref (FerryLoop *self);
void ferry_loop_unref (FerryLoop *self);

/* The rest is for the loop's own thread. */

/* Makes what has been posted ready. A flood takes several calls, so that none of them is long. */
void ferry_loop_collect (FerryLoop *self);
gboolean ferry_loop_begin_sleep (FerryLoop *self);
void ferry_loop_end_sleep (FerryLoop *self);
gboolean ferry_loop_try_close (FerryLoop *self);

/* Runs some of what is ready and belongs to @scope or its descendants, and with @with_unowned what belongs
 * to no scope. What it runs may call it again. Returns FALSE if there was nothing. */
gboolean ferry_loop_run_scope (FerryLoop *self, FerryHandle *scope, gboolean with_unowned);

FerryRunnable *ferry_loop_pop_backlog (FerryLoop *self);

/* Gives back some of the memory that a burst has left. Returns microseconds until it has more to do, or FERRY_NEVER. */
gint64 ferry_loop_trim (FerryLoop *self);

static inline FerryRunnable *
ferry_loop_pop (FerryLoop *self)
{
  return G_UNLIKELY (self->backlog.length > 0) ? ferry_loop_pop_backlog (self) : ferry_run_queue_pop (&self->ready);
}

static inline gboolean
ferry_loop_has_work (FerryLoop *self)
{
  return self->ready.head != NULL ||
         self->yielded.head != NULL ||
         self->unsorted != NULL || self->backlog.length > 0 ||
         (guintptr) atomic_load_explicit (&self->inbox, memory_order_relaxed) > (guintptr) FERRY_INBOX_CLOSED;
}
