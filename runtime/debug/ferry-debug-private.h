/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/wait/ferry-loop-private.h"

typedef enum
{
  FERRY_DEBUG_WORK = 1 << 0,
  FERRY_DEBUG_SCOPES = 1 << 1,
  FERRY_DEBUG_THREADS = 1 << 2,
  FERRY_DEBUG_SLOW_TASKS = 1 << 3,
  FERRY_DEBUG_MPROTECT_GUARDS = 1 << 4,
} FerryDebugFlags;

/* From FERRY_DEBUG, which is read as the first runtime is made. */
extern atomic_uint ferry_debug_flags;

static inline gboolean
ferry_debug_is_on (FerryDebugFlags flag)
{
  return G_UNLIKELY (atomic_load_explicit (&ferry_debug_flags, memory_order_relaxed) & flag);
}

/* Between these two calls a debugger can find the runtime. */
void ferry_debug_add_runtime (FerryHandle *root);
void ferry_debug_remove_runtime (FerryHandle *root);

/* These log, and so run the host's log handler: hold no lock. Ask ferry_debug_is_on() first. */
void ferry_debug_log_start (FerryFuture *future);
void ferry_debug_log_cancel (FerryFuture *future);
void ferry_debug_log_end (FerryFuture *future, const GError *error);
void ferry_debug_log_close (FerryHandle *scope, gboolean with_grace);

/* Stands in for the run function of a FerryWork, and warns if that keeps the thread too long.
 * No task hands over to work that has it, so each turn is timed alone. */
void ferry_debug_run_timed (FerryRunnable *runnable);
