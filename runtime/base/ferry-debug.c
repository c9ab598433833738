/* SPDX-License-Identifier: MIT */

#include "runtime/base/ferry-debug-private.h"

atomic_uint ferry_debug_flags;

void
ferry_debug_init (void)
{
  static const GDebugKey keys[] = {
    { "work", FERRY_DEBUG_WORK },
    { "scopes", FERRY_DEBUG_SCOPES },
    { "threads", FERRY_DEBUG_THREADS },
    { "slow-tasks", FERRY_DEBUG_SLOW_TASKS },
  };
  const char *value = g_getenv ("FERRY_DEBUG");
  guint flags = g_parse_debug_string (value, keys, G_N_ELEMENTS (keys));

  /* Apart from the keys, since "all" must not change what a program can do. */
  if (value != NULL && strstr (value, "mprotect-guards") != NULL)
    flags |= FERRY_DEBUG_MPROTECT_GUARDS;
  if (ferry_marks_are_wanted ())
    flags |= FERRY_DEBUG_MARKS;

  atomic_store (&ferry_debug_flags, flags);
}
