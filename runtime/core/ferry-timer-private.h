/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-waiter-private.h"

/* A worker's timers, and the clock that they run on. All of it is thread-safe. */
typedef struct _FerryTimers FerryTimers;

/* Embedded in its user's struct, zeroed. Set the waiter's func, which then runs on the
 * worker and must call no user's code, or its waker. */
typedef struct
{
  FerryWaiter waiter;
  _Atomic (FerryTimers *) timers; /* where it was last started */
  guint position;                 /* in the heap, counted from 1; 0 while not armed */
} FerryTimer;

FerryTimers *ferry_timers_new (FerryLoop *loop);
void ferry_timers_free (FerryTimers *self);

/* Microseconds: the monotonic clock, unless this one has been paused. */
gint64 ferry_timers_now (FerryTimers *self);
gint64 ferry_timers_get_next (FerryTimers *self);
guint ferry_timers_count (FerryTimers *self);

/* Fires what is due, on the worker. Returns whether anything was. */
gboolean ferry_timers_expire (FerryTimers *self);

void ferry_timers_set_paused (FerryTimers *self, gboolean paused);
gboolean ferry_timers_is_paused (FerryTimers *self);
void ferry_timers_advance_to (FerryTimers *self, gint64 time);

/* @self must not be armed. It never fires inside this call. */
void ferry_timer_start (FerryTimer *self, FerryTimers *timers, gint64 deadline);

/* Returns TRUE if it was armed, and so will not fire. */
gboolean ferry_timer_stop (FerryTimer *self);

/* If it is armed, moves it with its deadline. That takes both locks, so timers may move in one direction only. */
void ferry_timer_move (FerryTimer *self, FerryTimers *timers);

static inline gboolean
ferry_timer_is_on (FerryTimer *self,
                   FerryTimers *timers)
{
  return atomic_load_explicit (&self->timers, memory_order_relaxed) == timers;
}
