/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-futex-private.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

gboolean
ferry_futex_wait (atomic_uint *word,
                  guint expected,
                  gint64 deadline)
{
  /* The kernel's own layout, which libc's timespec need not match on 32-bit systems. */
  struct
  {
    __kernel_long_t seconds;
    __kernel_long_t nanoseconds;
  } until = { MIN (deadline / G_USEC_PER_SEC, G_MAXINT32), deadline % G_USEC_PER_SEC * 1000 };

  return syscall (SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                  deadline == FERRY_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

void
ferry_futex_wake (atomic_uint *word,
                  int n_threads)
{
  syscall (SYS_futex, word, FUTEX_WAKE_PRIVATE, n_threads, NULL, NULL, 0);
}
