/* SPDX-License-Identifier: MIT */

#include "runtime/sync/ferry-notified-private.h"

typedef struct
{
  FerryFuture *future;
  FerryWaiter waiter;
  FerryLock *lock;
  gpointer owner;
  GDestroyNotify owner_unref;
} Notified;

static void
on_notified (FerryWaiter *waiter)
{
  ferry_future_finish (FERRY_CONTAINER_OF (waiter, Notified, waiter)->future, FERRY_NO_VALUE, NULL);
}

static void
notified_cancel (FerryFuture *future)
{
  Notified *self = ferry_future_get_private (future);

  if (ferry_waiter_withdraw (&self->waiter, self->lock))
    ferry_future_finish_cancelled (future);
}

static void
notified_finalize (FerryFuture *future)
{
  Notified *self = ferry_future_get_private (future);

  self->owner_unref (self->owner);
}

FerryFuture *
ferry_future_new_notified (FerryLock *lock,
                           FerryList *waiters,
                           gpointer owner,
                           GDestroyNotify owner_unref)
{
  static const FerryFutureClass klass = {
    .kind = "notification",
    .size = sizeof (Notified),
    .cancel = notified_cancel,
    .finalize = notified_finalize,
    .passive = TRUE,
  };
  Notified *self = ferry_future_new (&klass, NULL);

  self->waiter = (FerryWaiter){ .func = on_notified, .is_internal = TRUE };
  self->lock = lock;
  self->owner = owner;
  self->owner_unref = owner_unref;
  ferry_list_append (waiters, &self->waiter.link);

  return self->future;
}
