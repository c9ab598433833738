/* SPDX-License-Identifier: MIT */

#include "runtime/future/ferry-promise.h"

#include "runtime/exec/ferry-executor-private.h"

/**
 * FerryPromise: (skip)
 *
 * The sending end of a future: it wraps a callback-style API, and is Ferry's
 * oneshot channel. Until it is settled it counts as running work of its scope.
 *
 * Since: 0.1
 */

/* The promise has the work's reference. One that its scope turned away is a
 * second future that nobody else has, so that settling it frees the value. */
struct _FerryPromise
{
  FerryFuture *future;
  GCancellable *cancellable;
};

static void
promise_cancel (FerryFuture *future)
{
  g_cancellable_cancel (((FerryPromise *) ferry_future_get_private (future))->cancellable);
}

static void
promise_finalize (FerryFuture *future)
{
  g_object_unref (((FerryPromise *) ferry_future_get_private (future))->cancellable);
}

/**
 * ferry_promise_new: (skip)
 * @handle: (nullable): the scope that waits for the promise
 * @result_free: (nullable): frees a value that nobody takes
 * @future: (out) (transfer full): return location for the future
 *
 * Makes a promise and its future, on any thread. Cancelling the future or
 * closing the scope cancels the promise's cancellable; the future ends when the
 * promise is settled. In a scope that has closed, the future has failed and the
 * cancellable is cancelled from the start.
 *
 * Returns: (transfer full): the promise, which must be settled exactly once
 * Since: 0.1
 */
FerryPromise *
ferry_promise_new (FerryHandle *handle,
                   GDestroyNotify result_free,
                   FerryFuture **future)
{
  static const FerryFutureClass klass = {
    .kind = "promise",
    .size = sizeof (FerryPromise),
    .cancel = promise_cancel,
    .finalize = promise_finalize,
  };
  GError *error = NULL;
  FerryPromise *self;

  g_return_val_if_fail (future != NULL, NULL);

  self = ferry_future_new (&klass, result_free);
  self->cancellable = g_cancellable_new ();

  if (ferry_future_enter (self->future, ferry_handle_resolve (handle), &error))
    {
      *future = self->future;
    }
  else
    {
      *future = ferry_future_new_rejected (error);
      g_cancellable_cancel (self->cancellable);
      ferry_future_unref (self->future);
    }

  return self;
}

/**
 * ferry_promise_get_cancellable: (skip)
 * @self: a promise
 *
 * Gets the cancellable to pass to the wrapped API. Any thread may call it.
 *
 * Returns: (transfer none): the cancellable, valid until the promise is settled
 * Since: 0.1
 */
GCancellable *
ferry_promise_get_cancellable (FerryPromise *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->cancellable;
}

/**
 * ferry_promise_resolve: (skip)
 * @self: (transfer full): a promise
 * @value: (transfer full) (nullable): the result
 *
 * Settles the promise with a value, from any thread. It never waits.
 *
 * It consumes @self. After a cancellation it must still be settled, and the
 * future reports this outcome.
 *
 * Since: 0.1
 */
void
ferry_promise_resolve (FerryPromise *self,
                       gpointer value)
{
  g_return_if_fail (self != NULL);

  ferry_future_finish (self->future, value, NULL);
}

/**
 * ferry_promise_reject: (skip)
 * @self: (transfer full): a promise
 * @error: (transfer full): why the work failed
 *
 * Settles the promise with an error, from any thread. It never waits.
 *
 * It consumes @self. After a cancellation it must still be settled, and the
 * future reports this outcome.
 *
 * Since: 0.1
 */
void
ferry_promise_reject (FerryPromise *self,
                      GError *error)
{
  g_return_if_fail (self != NULL);

  if (error == NULL)
    {
      g_critical ("%s: assertion 'error != NULL' failed", G_STRFUNC);
      ferry_promise_abandon (self);
      return;
    }

  ferry_future_finish (self->future, NULL, error);
}

/**
 * ferry_promise_abandon: (skip)
 * @self: (transfer full): a promise
 *
 * Settles the promise with `G_IO_ERROR_CLOSED`, from any thread. It is the
 * promise's destroy notify, and what `g_autoptr` calls.
 *
 * It consumes @self.
 *
 * Since: 0.1
 */
void
ferry_promise_abandon (FerryPromise *self)
{
  g_return_if_fail (self != NULL);

  ferry_future_finish (self->future, NULL,
                       g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CLOSED, "The promise was abandoned without a result"));
}
