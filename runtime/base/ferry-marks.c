/* SPDX-License-Identifier: MIT */

#include "runtime/base/ferry-debug-private.h"

#if FERRY_HAVE_SYSPROF
#include <sysprof-capture.h>
#endif

gboolean
ferry_marks_are_wanted (void)
{
  /* Sysprof gives this to the programs that it starts. Asking its library would have that keep state for the thread. */
  return FERRY_HAVE_SYSPROF && g_getenv (FERRY_SYSPROF_VARIABLE) != NULL;
}

void
ferry_mark (gint64 start,
            const char *name,
            const char *message)
{
#if FERRY_HAVE_SYSPROF
  sysprof_collector_mark (start * 1000, (g_get_monotonic_time () - start) * 1000, "Ferry", name, message);
#endif
}
