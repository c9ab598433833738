/* SPDX-License-Identifier: MIT */

#pragma once

#include <signal.h>

#include "runtime/base/ferry-types-private.h"

/* A child process inherits the signal mask of the thread that starts it, so users' code has to run with
 * the host's mask. But a thread of Ferry's that sleeps must not take a signal which the host has since
 * blocked in order to wait for it. So Ferry's threads block all signals while they have nothing to run.
 * On the host's own threads these functions do nothing. */
typedef struct
{
  gboolean is_blocked;
  gboolean adds_sigpipe; /* to the host's mask */
  sigset_t mask;         /* for users' code */
} FerrySignals;

/* NULL on the host's threads. */
extern FERRY_THREAD_LOCAL FerrySignals *ferry_signals;

/* All but faults: one that is blocked kills the process without running the host's handler. */
void ferry_signals_fill (sigset_t *mask);

/* Returns whether they were unblocked. */
gboolean ferry_signals_block (void);

static inline void
ferry_signals_unblock (void)
{
  if (G_UNLIKELY (ferry_signals != NULL && ferry_signals->is_blocked))
    {
      ferry_signals->is_blocked = FALSE;
      pthread_sigmask (SIG_SETMASK, &ferry_signals->mask, NULL);
    }
}
