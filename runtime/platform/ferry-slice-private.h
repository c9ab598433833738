/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-process-private.h"

/* Reading the clock costs more than a quick callback. So after each group of callbacks that took
 * under FERRY_QUICK_GROUP microseconds the next group is twice as long. Should they turn slow
 * within a group, the next tick of the coarse clock ends it. */
#define FERRY_MAX_GROUP_SIZE 32
#define FERRY_QUICK_GROUP 10

/* The time that a run of callbacks may take. It starts zeroed, but for @end. */
typedef struct
{
  gint64 end;
  gint64 group_start;
  guint32 tick;
  guint group_size;
  guint n_left;
} FerrySlice;

/* To be asked after each callback. */
static inline gboolean
ferry_slice_is_over (FerrySlice *self)
{
  guint32 tick = ferry_process_get_coarse_time ();
  gint64 now;

  if (self->n_left > 1 && tick == self->tick)
    {
      self->n_left--;
      return FALSE;
    }

  now = g_get_monotonic_time ();
  self->group_size = now - self->group_start < FERRY_QUICK_GROUP ? MIN (2 * self->group_size, FERRY_MAX_GROUP_SIZE) : 1;
  self->n_left = self->group_size;
  self->group_start = now;
  self->tick = tick;

  return now >= self->end;
}
