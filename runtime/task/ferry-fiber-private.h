/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-checkers-private.h"
#include "runtime/platform/ferry-context-private.h"
#include "runtime/wait/ferry-loop-private.h"

/* A stack and the function that runs on it. The struct sits at the top of that
 * stack, in the one page that a parked task has to keep resident anyway. */
struct _FerryFiber
{
  FerryContext context;
  FerryContext resumer;
  void (*func) (gpointer data); /* NULL once it has returned */
  gpointer data;
  FerryFiber *next_spare;
  gsize asked_size;
  FerryStack stack;
  FerryCheckedStack checked;
  FerryCheckedStack checked_resumer;
};

/* These three are for the thread of @loop, which keeps a few fibers for reuse. */
FerryFiber *ferry_fiber_acquire (FerryLoop *loop, gsize stack_size, GError **error);
void ferry_fiber_release (FerryFiber *self, FerryLoop *loop);
void ferry_fiber_free_spares (FerryLoop *loop);

/* Runs @self until it suspends or its function returns. */
static inline void
ferry_fiber_resume (FerryFiber *self)
{
  ferry_checkers_before_switch (&self->checked_resumer, &self->checked);
  ferry_context_switch (&self->resumer, &self->context);
  ferry_checkers_after_switch (NULL, &self->checked_resumer);
}

static inline void
ferry_fiber_suspend (FerryFiber *self)
{
  ferry_checkers_before_switch (&self->checked, &self->checked_resumer);
  ferry_context_switch (&self->context, &self->resumer);
  ferry_checkers_after_switch (&self->checked_resumer, &self->checked);
}
