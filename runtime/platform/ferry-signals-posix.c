/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-signals-private.h"

FERRY_THREAD_LOCAL FerrySignals *ferry_signals;

void
ferry_signals_fill (sigset_t *mask)
{
  static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT };

  sigfillset (mask);
  for (gsize i = 0; i < G_N_ELEMENTS (faults); i++)
    sigdelset (mask, faults[i]);
}

gboolean
ferry_signals_block (void)
{
  sigset_t all;

  if (ferry_signals == NULL || ferry_signals->is_blocked)
    return FALSE;

  ferry_signals_fill (&all);
  ferry_signals->is_blocked = TRUE;
  pthread_sigmask (SIG_BLOCK, &all, &ferry_signals->mask);

  return TRUE;
}
