/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-process-private.h"

#include <time.h>
#include <unistd.h>

gboolean ferry_process_forked;

gboolean
ferry_process_is_main_thread (void)
{
  return gettid () == getpid ();
}

guint32
ferry_process_get_coarse_time (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC_COARSE, &now);
  return (guint32) now.tv_sec * 1000 + (guint32) now.tv_nsec / 1000000;
}
