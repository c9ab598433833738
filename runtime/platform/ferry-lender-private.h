/* SPDX-License-Identifier: MIT */

#pragma once

#include <signal.h>

#include "runtime/platform/ferry-poller-private.h"

/* Lets other threads use a poller, one at a time, while its owner sleeps. Events then wake the borrower
 * and not the owner, and neither the start nor the end of a loan wakes anybody.
 *
 * Whoever has the poller holds everybody's events, so a borrower must be as prompt as the owner. It has
 * the owner's priority, runs no signal handler, and cannot be cancelled by pthread_cancel(). */
typedef struct _FerryLender FerryLender;

typedef struct
{
  gboolean must_end; /* a signal is waiting for the borrower */

  /* What the loan has changed in the borrower's thread */
  sigset_t mask;
  gboolean was_unblocked;
  int cancel_state;
} FerryLoan;

FerryLender *ferry_lender_new (FerryPoller *poller, GError **error);

/* For the owner. After the first, nothing can be borrowed. */
void ferry_lender_refuse (FerryLender *self);
void ferry_lender_close (FerryLender *self);
void ferry_lender_free (FerryLender *self);

/* As ferry_poller_wait(), but with a @deadline on the monotonic clock. The poller is on offer meanwhile. */
gboolean ferry_lender_sleep (FerryLender *self, gint64 deadline);

gboolean ferry_lender_try_borrow (FerryLender *self, FerryLoan *loan);

/* As ferry_lender_sleep(), for the borrower. A @deadline of 0 does not wait. It looks for signals too. */
gboolean ferry_lender_wait (FerryLender *self, FerryLoan *loan, gint64 deadline);

/* The owner will wake for any event, or at @deadline. */
void ferry_lender_give_back (FerryLender *self, FerryLoan *loan, gint64 deadline);
