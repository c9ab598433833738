/* SPDX-License-Identifier: MIT */

#include "runtime/base/ferry-debug-private.h"

#include <pthread.h>

static FerryDebugFlags flags;

static void
read_flags (void)
{
  static const GDebugKey keys[] = {
    { "mprotect-guards", FERRY_DEBUG_MPROTECT_GUARDS },
  };

  flags = g_parse_debug_string (g_getenv ("FERRY_DEBUG"), keys, G_N_ELEMENTS (keys));
}

FerryDebugFlags
ferry_debug_get_flags (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, read_flags);
  return flags;
}
