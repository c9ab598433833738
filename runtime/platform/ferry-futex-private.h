/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* Sleeps while @word is @expected, until @deadline on the monotonic clock. It may
 * return for no reason. Returns FALSE once the deadline has passed. */
gboolean ferry_futex_wait (atomic_uint *word, guint expected, gint64 deadline);

/* @word is not read, so its owner may already have gone. */
void ferry_futex_wake (atomic_uint *word, int n_threads);

static inline void
ferry_cpu_relax (void)
{
#if defined(__x86_64__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}
