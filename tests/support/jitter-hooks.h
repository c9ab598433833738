/* SPDX-License-Identifier: MIT */

/* The stress tests run on a copy of the library that is compiled with this header in front of
 * each file, so the real one has no hooks. Every hand-off between threads is an atomic operation,
 * locks included, and <stdatomic.h> turns those into the builtins that are wrapped here. */

#include "tests/stress/jitter.h"

#include <errno.h>
#include <gio/gio.h>
#include <pthread.h>
#include <sys/mman.h>

static inline void
jitter_after (const uint32_t *site)
{
  jitter_at (~*site);
}

#define JITTERED(operation)                                                      \
  __extension__({                                                                \
    __attribute__ ((cleanup (jitter_after))) const uint32_t jitter_site =        \
        __LINE__ << 16 | (sizeof __BASE_FILE__ & 0xff) << 8 | __COUNTER__ % 256; \
    jitter_at (jitter_site);                                                     \
    operation;                                                                   \
  })

#ifdef __clang__
#define __c11_atomic_load(...) JITTERED (__c11_atomic_load (__VA_ARGS__))
#define __c11_atomic_store(...) JITTERED (__c11_atomic_store (__VA_ARGS__))
#define __c11_atomic_exchange(...) JITTERED (__c11_atomic_exchange (__VA_ARGS__))
#define __c11_atomic_compare_exchange_strong(...) JITTERED (__c11_atomic_compare_exchange_strong (__VA_ARGS__))
#define __c11_atomic_compare_exchange_weak(...) JITTERED (__c11_atomic_compare_exchange_weak (__VA_ARGS__))
#define __c11_atomic_fetch_add(...) JITTERED (__c11_atomic_fetch_add (__VA_ARGS__))
#define __c11_atomic_fetch_sub(...) JITTERED (__c11_atomic_fetch_sub (__VA_ARGS__))
#define __c11_atomic_fetch_and(...) JITTERED (__c11_atomic_fetch_and (__VA_ARGS__))
#define __c11_atomic_fetch_or(...) JITTERED (__c11_atomic_fetch_or (__VA_ARGS__))
#else
#define __atomic_load(...) JITTERED (__atomic_load (__VA_ARGS__))
#define __atomic_store(...) JITTERED (__atomic_store (__VA_ARGS__))
#define __atomic_exchange(...) JITTERED (__atomic_exchange (__VA_ARGS__))
#define __atomic_compare_exchange(...) JITTERED (__atomic_compare_exchange (__VA_ARGS__))
#define __atomic_fetch_add(...) JITTERED (__atomic_fetch_add (__VA_ARGS__))
#define __atomic_fetch_sub(...) JITTERED (__atomic_fetch_sub (__VA_ARGS__))
#define __atomic_fetch_and(...) JITTERED (__atomic_fetch_and (__VA_ARGS__))
#define __atomic_fetch_or(...) JITTERED (__atomic_fetch_or (__VA_ARGS__))
#endif

#define pthread_create(...) (jitter_refuses () ? EAGAIN : pthread_create (__VA_ARGS__))
#define mmap(...) (jitter_refuses () ? (errno = ENOMEM, MAP_FAILED) : mmap (__VA_ARGS__))
