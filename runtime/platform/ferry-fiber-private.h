/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-checkers-private.h"
#include "runtime/platform/ferry-context-private.h"

typedef struct _FerryFiber FerryFiber;

/* Whoever resumed a fiber, on its own stack. */
typedef struct
{
  FerryContext context;
  FerryCheckedStack checked;
  FerryFiber *running;
} FerryResumer;

/* A stack and the function that runs on it. The struct sits at the top of that
 * stack, in the one page that a parked task has to keep resident anyway. */
struct _FerryFiber
{
  FerryContext context;
  FerryResumer *resumer;        /* while it runs */
  void (*func) (gpointer data); /* NULL once it has returned */
  gpointer data;
  FerryFiber *next_spare;
  gsize asked_size;
  FerryStack stack;
  FerryCheckedStack checked;
};

/* The fibers of one loop, of which it keeps a few for reuse. It starts zeroed but for @max_spares, and is for the loop's thread. */
typedef struct
{
  FerryFiber *spares;
  guint n_spares;
  guint max_spares;
  gint64 trim_time;     /* or 0 */
  atomic_uint n_in_use; /* other threads may read it */
} FerryFibers;

FerryFiber *ferry_fibers_acquire (FerryFibers *fibers, gsize stack_size, GError **error);
void ferry_fibers_release (FerryFibers *fibers, FerryFiber *self);
void ferry_fibers_free_spares (FerryFibers *fibers, guint count);

/* As ferry_blocks_trim(), for spares. */
gint64 ferry_fibers_trim (FerryFibers *fibers);

static inline guint
ferry_fibers_count (FerryFibers *fibers)
{
  return atomic_load_explicit (&fibers->n_in_use, memory_order_relaxed);
}

FerryContext *ferry_fiber_main (gpointer data);

/* Runs @self, and any fibers that it hands over to, until one suspends or its function
 * returns, and returns that one. With @is_new, @self begins by calling its @func. */
FERRY_HOT FerryFiber *
ferry_fiber_enter (FerryFiber *self,
                   gboolean is_new)
{
  FerryResumer resumer;

  resumer.checked = (FerryCheckedStack){ 0 };
  resumer.running = self;
  self->resumer = &resumer;

  ferry_checkers_before_switch (&resumer.checked, &self->checked);
  if (is_new)
    ferry_context_call (&resumer.context, self->stack.low, (char *) self - self->stack.low, ferry_fiber_main, self);
  else
    ferry_context_switch (&resumer.context, &self->context);

  if (resumer.running->func == NULL)
    ferry_checkers_after_return (&resumer.checked);
  else
    ferry_checkers_after_switch (&resumer.checked);

  resumer.running->resumer = NULL;
  return resumer.running;
}

static inline void
ferry_fiber_suspend (FerryFiber *self)
{
  ferry_checkers_before_switch (&self->checked, &self->resumer->checked);
  ferry_context_switch (&self->context, &self->resumer->context);
  ferry_checkers_after_switch (&self->checked);
}

/* Suspends @self, and runs @next in its place. */
static inline void
ferry_fiber_hand_over (FerryFiber *self,
                       FerryFiber *next)
{
  next->resumer = self->resumer;
  next->resumer->running = next;

  ferry_checkers_before_switch (&self->checked, &next->checked);
  ferry_context_switch (&self->context, &next->context);
  ferry_checkers_after_switch (&self->checked);
}
