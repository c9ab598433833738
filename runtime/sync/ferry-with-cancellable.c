/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-private.h"

/* Lives until the future is done. */
typedef struct
{
  FerryWaiter waiter;
  GCancellable *cancellable;
  gulong cancelled_id;
} Connection;

static void
release_future (gpointer future,
                GClosure *closure)
{
  ferry_future_unref (future);
}

static void
on_done (FerryWaiter *waiter)
{
  Connection *connection = FERRY_CONTAINER_OF (waiter, Connection, waiter);

  /* Not g_cancellable_disconnect(), which waits for the handler that may have called us. */
  g_signal_handler_disconnect (connection->cancellable, connection->cancelled_id);
  g_object_unref (connection->cancellable);
  g_free (connection);
}

/**
 * ferry_with_cancellable:
 * @future: (transfer full): a future
 * @cancellable: (nullable): a cancellable
 *
 * Makes @cancellable cancel @future, as [method@Ferry.Future.cancel] does. Any
 * thread may call it.
 *
 * Cancelling the new future cancels @future too.
 *
 * Returns: (transfer full): a future with the outcome of @future
 * Since: 0.1
 */
FerryFuture *
ferry_with_cancellable (FerryFuture *future,
                        GCancellable *cancellable)
{
  Connection *connection;

  g_return_val_if_fail (future != NULL, NULL);
  g_return_val_if_fail (cancellable == NULL || G_IS_CANCELLABLE (cancellable), future);

  if (cancellable == NULL || ferry_future_is_done (future))
    return future;

  connection = g_new0 (Connection, 1);
  connection->cancellable = g_object_ref (cancellable);
  connection->cancelled_id = g_signal_connect_data (cancellable, "cancelled", G_CALLBACK (ferry_future_cancel),
                                                    ferry_future_ref (future), release_future, G_CONNECT_SWAPPED);

  if (!ferry_future_observe (future, &connection->waiter, on_done))
    on_done (&connection->waiter);
  else if (g_cancellable_is_cancelled (cancellable))
    ferry_future_cancel (future);

  return future;
}
