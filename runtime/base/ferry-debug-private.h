/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

typedef enum
{
  FERRY_DEBUG_WORK = 1 << 0,
  FERRY_DEBUG_SCOPES = 1 << 1,
  FERRY_DEBUG_THREADS = 1 << 2,
  FERRY_DEBUG_SLOW_TASKS = 1 << 3,
  FERRY_DEBUG_MPROTECT_GUARDS = 1 << 4,
  FERRY_DEBUG_MARKS = 1 << 5, /* Sysprof is recording */
} FerryDebugFlags;

extern atomic_uint ferry_debug_flags;

/* Sets the flags from FERRY_DEBUG, as the first runtime is made. */
void ferry_debug_init (void);

static inline gboolean
ferry_debug_is_on (FerryDebugFlags flag)
{
  return G_UNLIKELY (atomic_load_explicit (&ferry_debug_flags, memory_order_relaxed) & flag);
}

/* It holds the number of a descriptor, and so means nothing to a process that does not inherit that. */
#define FERRY_SYSPROF_VARIABLE "SYSPROF_CONTROL_FD"

gboolean ferry_marks_are_wanted (void);

/* Records a span from @start, on the monotonic clock, until now. */
void ferry_mark (gint64 start, const char *name, const char *message);
