/* SPDX-License-Identifier: MIT */

#pragma once

#include <stdatomic.h>

#include "runtime/ferry-error.h"

#define FERRY_CONTAINER_OF(pointer, Type, member) \
  ((Type *) (gpointer) ((char *) (pointer) -G_STRUCT_OFFSET (Type, member)))

#define FERRY_CACHE_LINE 64

/* For the steps of a hot path, where a call would cost as much as the step. */
#define FERRY_HOT static inline __attribute__ ((always_inline))

/* glibc keeps room for a little initial-exec storage in libraries that are loaded late. */
#ifdef __GLIBC__
#define FERRY_THREAD_LOCAL _Thread_local __attribute__ ((tls_model ("initial-exec")))
#else
#define FERRY_THREAD_LOCAL _Thread_local
#endif

/* What a future with no value yields. */
#define FERRY_NO_VALUE GINT_TO_POINTER (TRUE)

/* Deadlines are microseconds, and this one is never reached. */
#define FERRY_NEVER G_MAXINT64

static inline gint64
ferry_deadline_after (gint64 now,
                      gint64 ms)
{
  if (ms <= 0)
    return now;

  return ms >= (FERRY_NEVER - now) / 1000 ? FERRY_NEVER : now + ms * 1000;
}

/* Reference counts are C11 atomics, since ThreadSanitizer cannot see into GLib's. */
static inline void
ferry_refs_acquire (atomic_uint *refs)
{
  atomic_fetch_add_explicit (refs, 1, memory_order_relaxed);
}

/* Returns TRUE for the last reference. */
static inline gboolean
ferry_refs_release (atomic_uint *refs)
{
  return atomic_fetch_sub_explicit (refs, 1, memory_order_acq_rel) == 1;
}

/* Whether the caller's reference is the only one. Not for objects with weak links. */
static inline gboolean
ferry_refs_is_sole (atomic_uint *refs)
{
  return atomic_load_explicit (refs, memory_order_acquire) == 1;
}

/* For objects found through a weak link: fails once the last reference has gone. */
static inline gboolean
ferry_refs_try_acquire (atomic_uint *refs)
{
  guint seen = atomic_load_explicit (refs, memory_order_relaxed);

  while (seen != 0)
    if (atomic_compare_exchange_weak (refs, &seen, seen + 1))
      return TRUE;

  return FALSE;
}
