/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-future-private.h"

typedef enum
{
  FERRY_FUTURE_DONE = 1 << 0,
  FERRY_FUTURE_CANCELLED = 1 << 1, /* asked to stop; the outcome may still be a value */
  FERRY_FUTURE_TAKEN = 1 << 2,
  FERRY_FUTURE_CLAIMED = 1 << 3,
  FERRY_FUTURE_SHIELDED = 1 << 4,  /* started under a shield: its scope does not cancel it */
  FERRY_FUTURE_ABANDONED = 1 << 5, /* passive, and cancelled by its release: nobody will see the outcome */
  FERRY_FUTURE_AWAITED = 1 << 6,   /* it has had a waiter */
} FerryFutureFlags;

/* The protocol of a future:
 *
 *  1. Flags change by atomic read-modify-write, and only SHIELDED is ever cleared.
 *  2. The outcome is stored before DONE (release) and read after it (acquire) by
 *     its one taker.
 *  3. A waiter sets AWAITED under @lock, and the finisher sets DONE and takes @lock only if it then
 *     finds that. So a waiter either sees DONE or is notified.
 *  4. The one who sets CANCELLED, if DONE is not yet set, calls the cancel function.
 *  5. Where cancellation and the work both could finish it, the one who sets CLAIMED does.
 *  6. References are dropped with release and acquire order. Whoever reads a count of 1, with
 *     acquire order, has no rival and may take the outcome without setting TAKEN.
 *
 * Flags are sequentially consistent. tests/models/future.pml checks these rules. */
struct _FerryFuture
{
  const FerryFutureClass *klass;
  atomic_uint refs;
  atomic_uint flags;
  FerryLock lock;    /* also guards the fields of a FerryWork that say so */
  guint32 born;      /* coarse time */
  FerryList waiters; /* under @lock */
  gpointer value;
  GError *error;
  GDestroyNotify result_free; /* a wrapper may change it until it finishes */
  FerryHandle *scope;         /* (owned) (nullable) fixed by ferry_future_enter() */
  FerryLink scope_link;       /* under the scope's lock */
  guint64 id;
  gint64 entered_at; /* only for marks */
  char *name;        /* under @lock */
};

/* As ferry_future_new(), but gives the future itself. */
FerryFuture *ferry_future_alloc (const FerryFutureClass *klass, GDestroyNotify result_free);

/* Whether the futures of a kind are the head of a FerryWork. */
static inline gboolean
ferry_future_class_is_work (const FerryFutureClass *klass)
{
  return klass->at_home || klass->submit != NULL;
}

gpointer ferry_future_take_and_unref (FerryFuture *self, GError **error);

static inline gboolean
ferry_future_has_flag (FerryFuture *self,
                       FerryFutureFlags flag)
{
  return (atomic_load (&self->flags) & flag) != 0;
}

/* With @lock held: whether the caller has to join @waiters. */
static inline gboolean
ferry_future_expect_waiter (FerryFuture *self)
{
  return (atomic_fetch_or (&self->flags, FERRY_FUTURE_AWAITED) & FERRY_FUTURE_DONE) == 0;
}
