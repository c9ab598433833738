/* SPDX-License-Identifier: MIT */

#include "bridge/ferry-deliver.h"

#include "runtime/future/ferry-work-private.h"
#include "runtime/platform/ferry-pin-private.h"
#include "runtime/scope/ferry-handle-private.h"
#include "runtime/scope/ferry-home-private.h"
#include "runtime/sync/ferry-channel-private.h"
#include "runtime/wait/ferry-frame-private.h"
#include "runtime/wait/ferry-slice-private.h"

/* Both kinds of delivery are work at home with no stack. Each parks its waker
 * between runs; the call that makes one owns the waker until it first parks. */

static void
park_or_run_again (FerryWork *work)
{
  if (!ferry_waker_try_park (&work->waker))
    ferry_loop_post (work->waker.loop, &work->waker.runnable);
}

/* Frees the callback's data and ends, in @frame, which it pops. */
static void
end_delivery (FerryWork *work,
              FerryFrame *frame,
              GError *error)
{
  if (work->data_free != NULL)
    work->data_free (work->data);

  ferry_frame_pop (frame);
  ferry_future_finish (&work->future, FERRY_NO_VALUE, error);
}

typedef struct
{
  FerryWork work;
  FerryResultFunc func;
  FerryFuture *source; /* (owned) until the delivery runs; under the future's lock */
  FerryWaiter source_done;
} Delivery;

static void
delivery_run (FerryRunnable *runnable)
{
  Delivery *self = FERRY_CONTAINER_OF (runnable, Delivery, work.waker.runnable);
  FerryFrame frame = { .work = &self->work, .scope = runnable->scope };
  FerryFuture *source;

  ferry_lock (&self->work.future.lock);
  source = g_steal_pointer (&self->source);
  ferry_unlock (&self->work.future.lock);

  /* Only the result or the scope's closing wakes it. */
  ferry_waiter_withdraw (&self->source_done, &source->lock);
  ferry_frame_push (&frame);

  if (!ferry_work_is_cancelled (&self->work))
    {
      GError *error = NULL;
      gpointer value = ferry_future_take (source, &error);

      self->func (value, error, self->work.data);
      g_clear_error (&error);
    }

  ferry_future_give_up (source);
  end_delivery (&self->work, &frame, NULL);
}

static void
delivery_cancel (FerryFuture *future)
{
  Delivery *self = (Delivery *) future;
  g_autoptr (FerryFuture) source = NULL;

  ferry_lock (&future->lock);
  if (self->source != NULL)
    source = ferry_future_ref (self->source);
  ferry_unlock (&future->lock);

  /* At once, rather than when the home next runs. */
  if (source != NULL)
    ferry_future_cancel (source);

  ferry_waker_wake (&self->work.waker);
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
  static const FerryWorkClass klass = {
    .future_class = {
        .kind = "delivery",
        .size = sizeof (Delivery),
        .cancel = delivery_cancel,
        .finalize = ferry_work_finalize,
        .is_work = TRUE,
        .at_home = TRUE,
    },
    .run = delivery_run,
  };
  Delivery *self;

  g_return_if_fail (future != NULL);
  g_return_if_fail (func != NULL);

  ferry_pin (func);
  handle = ferry_handle_resolve (handle);

  self = ferry_work_new (&klass, handle, NULL, data, data_free, NULL);
  self->func = func;
  self->source = future;
  self->source_done.waker = &self->work.waker;
  atomic_init (&self->work.waiting_for, future->id);

  if (!ferry_work_enter (&self->work, handle))
    ferry_future_give_up (future);
  else if (ferry_future_observe (future, &self->source_done, NULL))
    park_or_run_again (&self->work);
  else
    ferry_loop_post (self->work.waker.loop, &self->work.waker.runnable);

  ferry_future_unref (&self->work.future);
}

#define BATCH_SIZE 256

typedef struct
{
  FerryWork work;
  FerryItemFunc func;
  FerryReceiver *receiver; /* (owned) */
  FerryWaiter has_items;
  gsize n_items; /* taken from the channel; those from @next on are still to deliver */
  gsize next;
  gpointer items[BATCH_SIZE];
} ItemDelivery;

typedef enum
{
  FLOW_MORE,
  FLOW_DRY,
  FLOW_ENDED,
  FLOW_CANCELLED,
} Flow;

static Flow
deliver_slice (ItemDelivery *self)
{
  FerrySlice slice = { .end = ferry_home_get_slice_end (self->work.home) };

  do
    {
      if (ferry_work_is_cancelled (&self->work))
        return FLOW_CANCELLED;

      if (self->next == self->n_items)
        {
          gboolean ended = FALSE;

          self->next = 0;
          self->n_items = ferry_receiver_poll (self->receiver, self->items, BATCH_SIZE, &self->has_items, &ended);
          if (self->n_items == 0)
            return ended ? FLOW_ENDED : FLOW_DRY;
        }

      self->func (self->items[self->next++], self->work.data);
    }
  while (!ferry_slice_is_over (&slice));

  return FLOW_MORE;
}

static void
item_delivery_run (FerryRunnable *runnable)
{
  ItemDelivery *self = FERRY_CONTAINER_OF (runnable, ItemDelivery, work.waker.runnable);
  FerryFrame frame = { .work = &self->work, .scope = runnable->scope };
  Flow flow;

  ferry_waker_reset (&self->work.waker);
  ferry_frame_push (&frame);
  flow = deliver_slice (self);

  if (flow == FLOW_MORE || flow == FLOW_DRY)
    {
      ferry_frame_pop (&frame);

      /* When more has come already, the host's loop still gets its turn first. */
      if (flow == FLOW_MORE || !ferry_waker_try_park (&self->work.waker))
        ferry_run_queue_push (&self->work.waker.loop->yielded, runnable);
      return;
    }

  ferry_receiver_withdraw (self->receiver, &self->has_items);
  while (self->next < self->n_items)
    ferry_receiver_free_item (self->receiver, self->items[self->next++]);
  g_clear_pointer (&self->receiver, ferry_receiver_unref);

  end_delivery (&self->work, &frame, flow == FLOW_CANCELLED ? ferry_future_new_cancelled_error (&self->work.future) : NULL);
}

static void
item_delivery_cancel (FerryFuture *future)
{
  ferry_waker_wake (&((FerryWork *) future)->waker);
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
  static const FerryWorkClass klass = {
    .future_class = {
        .kind = "item delivery",
        .size = sizeof (ItemDelivery),
        .cancel = item_delivery_cancel,
        .find_deadlock = ferry_work_find_deadlock,
        .finalize = ferry_work_finalize,
        .is_work = TRUE,
        .at_home = TRUE,
    },
    .run = item_delivery_run,
  };
  ItemDelivery *self;

  g_return_val_if_fail (receiver != NULL, NULL);
  g_return_val_if_fail (func != NULL, NULL);

  ferry_pin (func);
  handle = ferry_handle_resolve (handle);

  self = ferry_work_new (&klass, handle, NULL, data, data_free, NULL);
  self->func = func;
  self->receiver = receiver;
  self->has_items.waker = &self->work.waker;

  if (ferry_work_enter (&self->work, handle))
    ferry_loop_post (self->work.waker.loop, &self->work.waker.runnable);
  else
    ferry_receiver_unref (receiver);

  return &self->work.future;
}
