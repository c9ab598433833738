/* SPDX-License-Identifier: MIT */

#include "bridge/ferry-deliver.h"

#include "runtime/ferry-runtime-private.h"

typedef struct
{
  FerryFuture *future;
  FerryResultFunc func;
  gpointer data;
  FerryLock lock;
  FerryFuture *source; /* (owned) until the delivery runs; under @lock */
  FerryWaiter source_done;
} Delivery;

/* Only the result or the scope's closing wakes a delivery, so it is polled once. */
static FerryPoll
delivery_poll (FerryFuture *future,
               GError **error)
{
  Delivery *self = ferry_future_get_private (future);
  FerryFuture *source;

  ferry_lock (&self->lock);
  source = g_steal_pointer (&self->source);
  ferry_unlock (&self->lock);

  if (ferry_future_is_cancelled (future))
    {
      ferry_future_unobserve (source, &self->source_done);
    }
  else
    {
      g_autoptr (GError) failure = NULL;
      gpointer value = ferry_future_take (source, &failure);

      self->func (value, failure, self->data);
    }

  ferry_future_give_up (source);

  return FERRY_POLL_DONE;
}

static void
delivery_cancel (FerryFuture *future)
{
  Delivery *self = ferry_future_get_private (future);
  g_autoptr (FerryFuture) source = NULL;

  ferry_lock (&self->lock);
  if (self->source != NULL)
    source = ferry_future_ref (self->source);
  ferry_unlock (&self->lock);

  /* At once, rather than when the home next runs. */
  if (source != NULL)
    ferry_future_cancel (source);
}

/**
 * ferry_deliver:
 * @handle: (nullable): the scope at whose home to call back
 * @future: (transfer full): the future
 * @func: (scope notified) (closure data) (destroy data_free): receives its outcome
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data, once, at home
 *
 * Has @func called at home with the outcome of @future, never within this call.
 * Any thread may call it.
 *
 * If @future is cancelled, @func hears of that like any other outcome. If the
 * scope closes first, @func is not called, and the future is cancelled and its
 * value freed. If it has closed already, @data is freed within this call.
 *
 * Since: 0.1
 */
void
ferry_deliver (FerryHandle *handle,
               FerryFuture *future,
               FerryResultFunc func,
               gpointer data,
               GDestroyNotify data_free)
{
  static const FerryFutureClass klass = {
    .kind = "delivery",
    .size = sizeof (Delivery),
    .cancel = delivery_cancel,
    .at_home = TRUE,
    .poll = delivery_poll,
  };
  g_autoptr (FerryFuture) work = NULL;
  Delivery *self;

  g_return_if_fail (future != NULL);
  g_return_if_fail (func != NULL);

  ferry_pin (func);

  work = ferry_work_new (&klass, ferry_handle_resolve (handle), NULL, data, data_free, NULL);
  self = ferry_future_get_private (work);
  self->func = func;
  self->data = data;
  self->source = future;
  ferry_work_init_waiter (work, &self->source_done, future);

  if (!ferry_work_enter (work))
    ferry_future_give_up (future);
  else if (ferry_future_observe (future, &self->source_done, NULL))
    ferry_work_park (work);
  else
    ferry_work_submit (work);
}

#define BATCH_SIZE 256

typedef struct
{
  FerryFuture *future;
  FerryItemFunc func;
  gpointer data;
  FerryReceiver *receiver; /* (owned) */
  FerryWaiter has_items;
  gsize n_items; /* taken from the channel; those from @next on are still to deliver */
  gsize next;
  gpointer items[BATCH_SIZE];
} ItemDelivery;

static FerryPoll
deliver_slice (ItemDelivery *self,
               GError **error)
{
  FerrySlice slice = { .end = ferry_work_get_slice_end (self->future) };

  do
    {
      if (ferry_future_is_cancelled (self->future))
        {
          *error = ferry_future_new_cancelled_error (self->future);
          return FERRY_POLL_DONE;
        }

      if (self->next == self->n_items)
        {
          gboolean ended = FALSE;

          self->next = 0;
          self->n_items = ferry_receiver_poll (self->receiver, self->items, BATCH_SIZE, &self->has_items, &ended);
          if (self->n_items == 0)
            return ended ? FERRY_POLL_DONE : FERRY_POLL_PENDING;
        }

      self->func (self->items[self->next++], self->data);
    }
  while (!ferry_slice_is_over (&slice));

  return FERRY_POLL_YIELD;
}

static FerryPoll
item_delivery_poll (FerryFuture *future,
                    GError **error)
{
  ItemDelivery *self = ferry_future_get_private (future);
  FerryPoll poll = deliver_slice (self, error);

  if (poll == FERRY_POLL_DONE)
    {
      ferry_receiver_end_polling (self->receiver, &self->has_items, self->items + self->next, self->n_items - self->next);
      g_clear_pointer (&self->receiver, ferry_receiver_unref);
    }

  return poll;
}

/**
 * ferry_deliver_each:
 * @handle: (nullable): the scope at whose home to call back
 * @receiver: (transfer full): where the items come from
 * @func: (scope notified) (closure data) (destroy data_free): receives each item
 * @data: (transfer full): data for @func
 * @data_free: (nullable): frees @data, once, at home
 *
 * Has @func called at home for each item of a channel, in order. However many
 * come, the loop gets a turn about every millisecond. Items that a broadcast
 * receiver has missed are skipped. Any thread may call it.
 *
 * Cancelling the future or closing the scope stops the calls and releases
 * @receiver. Releasing the future does not.
 *
 * Returns: (transfer full): a future with no value, done after the last call
 * Since: 0.1
 */
FerryFuture *
ferry_deliver_each (FerryHandle *handle,
                    FerryReceiver *receiver,
                    FerryItemFunc func,
                    gpointer data,
                    GDestroyNotify data_free)
{
  static const FerryFutureClass klass = {
    .kind = "item delivery",
    .size = sizeof (ItemDelivery),
    .find_deadlock = ferry_work_find_deadlock,
    .at_home = TRUE,
    .poll = item_delivery_poll,
  };
  FerryFuture *work;
  ItemDelivery *self;

  g_return_val_if_fail (receiver != NULL, NULL);
  g_return_val_if_fail (func != NULL, NULL);

  ferry_pin (func);

  work = ferry_work_new (&klass, ferry_handle_resolve (handle), NULL, data, data_free, NULL);
  self = ferry_future_get_private (work);
  self->func = func;
  self->data = data;
  self->receiver = receiver;
  ferry_work_init_waiter (work, &self->has_items, NULL);

  if (ferry_work_enter (work))
    ferry_work_submit (work);
  else
    ferry_receiver_unref (receiver);

  return work;
}
