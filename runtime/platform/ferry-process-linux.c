/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-process-private.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

gboolean ferry_process_forked;

static void
note_fork (void)
{
  ferry_process_forked = TRUE;
}

static void
register_fork_handler (void)
{
  pthread_atfork (NULL, NULL, note_fork);
}

void
ferry_process_detect_forks (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, register_fork_handler);
}

guint
ferry_process_count_cpus (void)
{
  cpu_set_t allowed;

  /* GLib 2.74 does not look at the affinity mask. */
  if (sched_getaffinity (0, sizeof allowed, &allowed) == 0)
    return CPU_COUNT (&allowed);

  return g_get_num_processors ();
}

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
