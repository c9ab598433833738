/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

static void
a_delivery_comes_at_home_and_never_inside_the_call (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Event value_freed = { 0 };
  Inbox inbox = { 0 };

  inbox_deliver (&inbox, ferry_scope_get_handle (scope), resolved (f, &value_freed, event_signal));
  assert_int_equal (inbox.called.count, 0);

  iterate_until (inbox.freed.count == 1);
  assert_int_equal (inbox.called.count, 1);
  assert_ptr_equal (inbox.value, &value_freed);
  assert_ptr_equal (inbox.scope, ferry_scope_get_handle (scope));
  assert_true (is_this_thread (inbox.called_on));
  assert_true (is_this_thread (inbox.freed_on));
  assert_int_equal (value_freed.count, 0);
}

static gpointer
deliver_a_failure (gpointer inbox,
                   GError **error)
{
  inbox_deliver (inbox, NULL, start_task (NULL, return_failure, NULL));
  return NULL;
}

static void
a_delivery_from_afar_wakes_a_sleeping_loop (void **state)
{
  Fixture *f = *state;

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    {
      Inbox inbox = { 0 };

      ferry_future_unref ((*spawn) (f->handle, deliver_a_failure, &inbox, NULL, NULL));
      while (inbox.freed.count == 0)
        g_main_context_iteration (NULL, TRUE);

      assert_true (inbox.failed);
      assert_null (inbox.value);
      assert_true (is_this_thread (inbox.called_on));
    }
}

static void
cancelling_a_delivered_future_calls_back_with_its_outcome (void **state)
{
  Fixture *f = *state;
  Probe probe = { PROBE_BLOCKS };
  g_autoptr (FerryFuture) job = probe_start (&probe, ferry_spawn_blocking, f->handle);
  g_autoptr (FerryFuture) sleep = ferry_sleep (f->handle, LONG_MS);
  Inbox of_job = { 0 }, of_sleep = { 0 };

  inbox_deliver (&of_job, f->handle, ferry_future_ref (job));
  inbox_deliver (&of_sleep, f->handle, ferry_future_ref (sleep));
  ferry_future_cancel (job);
  ferry_future_cancel (sleep);
  event_signal (&probe.released);

  iterate_until (of_job.freed.count + of_sleep.freed.count == 2);
  assert_ptr_equal (of_job.value, &probe);
  assert_true (of_sleep.cancelled);
}

static gpointer
close_scope (gpointer scope,
             GError **error)
{
  ferry_future_unref (ferry_scope_close (scope, LONG_MS));
  return NULL;
}

static void
closing_skips_the_callback_cancels_the_future_and_frees_the_value (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryFuture *sleep = ferry_sleep (f->handle, LONG_MS);
  Event value_freed = { 0 };
  Inbox arrived = { 0 }, pending = { 0 };

  inbox_deliver (&arrived, ferry_scope_get_handle (scope), resolved (f, &value_freed, event_signal));
  inbox_deliver (&pending, ferry_scope_get_handle (scope), ferry_future_ref (sleep));
  ferry_await (start_job (f->handle, close_scope, scope), NULL);

  assert_yields (ferry_scope_close (scope, LONG_MS), SUCCESS);
  assert_int_equal (arrived.called.count + pending.called.count, 0);
  assert_int_equal (arrived.freed.count + pending.freed.count, 2);
  assert_true (is_this_thread (arrived.freed_on));
  assert_true (is_this_thread (pending.freed_on));
  assert_int_equal (value_freed.count, 1);
  assert_cancelled (sleep);
}

static void
a_closed_scope_turns_a_delivery_away_with_no_loop_running (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryFuture *sleep = ferry_sleep (f->handle, LONG_MS);
  Inbox inbox = { 0 };

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  inbox_deliver (&inbox, ferry_scope_get_handle (scope), ferry_future_ref (sleep));
  assert_int_equal (inbox.freed.count, 1);
  assert_cancelled (sleep);
  assert_int_equal (inbox.called.count, 0);
}

static void
destroy_the_owner (gpointer value,
                   const GError *error,
                   gpointer owner)
{
  g_object_unref (owner);
}

static void
a_callback_that_destroys_its_owner_stops_the_next (void **state)
{
  Fixture *f = *state;
  GObject *owner = g_object_new (G_TYPE_OBJECT, NULL);
  Inbox next = { 0 };

  ferry_deliver (ferry_handle_for_object (owner), resolved (f, NULL, NULL), destroy_the_owner, owner, NULL);
  inbox_deliver (&next, ferry_handle_for_object (owner), resolved (f, NULL, NULL));
  iterate_until (next.freed.count == 1);
  assert_int_equal (next.called.count, 0);
}

static void
run_a_modal_loop (gpointer value,
                  const GError *error,
                  gpointer inbox)
{
  inbox_deliver (inbox, NULL, start_task (NULL, return_data, SUCCESS));
  while (((Inbox *) inbox)->freed.count == 0)
    g_main_context_iteration (NULL, TRUE);
}

static void
deliveries_go_on_inside_a_nested_main_loop (void **state)
{
  Fixture *f = *state;
  Inbox inbox = { 0 };

  ferry_deliver (f->handle, resolved (f, NULL, NULL), run_a_modal_loop, &inbox, NULL);
  iterate_until (inbox.freed.count == 1);
  assert_ptr_equal (inbox.value, SUCCESS);
}

/* Takes items that count up from 1. */
typedef struct
{
  guint last;
  guint stop_at;
  FerryScope *scope; /* closed on item @stop_at */
  gboolean nests;
  gboolean busy;
  pthread_t home;
  Event freed;
} Reader;

static void
read_item (gpointer item,
           gpointer data)
{
  Reader *reader = data;

  g_assert_true (is_this_thread (reader->home));
  g_assert_false (reader->busy);
  g_assert_cmpuint (GPOINTER_TO_UINT (item), ==, ++reader->last);

  reader->busy = TRUE;
  if (reader->nests)
    iterate_pending ();
  if (reader->last == reader->stop_at)
    close_scope (reader->scope, NULL);
  reader->busy = FALSE;
}

static void
reader_free (gpointer data)
{
  Reader *reader = data;

  g_assert_true (is_this_thread (reader->home));
  event_signal (&reader->freed);
}

typedef struct
{
  FerrySender *sender;
  guint n_items;
} Writer;

static gpointer
write_items (gpointer data,
             GError **error)
{
  g_autoptr (FerrySender) sender = ((Writer *) data)->sender;

  for (guint i = 1; i <= ((Writer *) data)->n_items; i++)
    if (!ferry_sender_send (sender, GUINT_TO_POINTER (i), error))
      return NULL;

  return SUCCESS;
}

/* Returns the delivery, and in @writing the job that feeds it. */
static FerryFuture *
start_stream (Fixture *f,
              Reader *reader,
              guint n_items,
              FerryFuture **writing)
{
  Writer *writer = g_new (Writer, 1);
  FerryReceiver *receiver;

  writer->n_items = n_items;
  ferry_channel_new (16, NULL, &writer->sender, &receiver);
  *writing = ferry_spawn_blocking (f->handle, write_items, writer, g_free, NULL);

  reader->home = pthread_self ();
  return ferry_deliver_each (reader->scope != NULL ? ferry_scope_get_handle (reader->scope) : f->handle,
                             receiver, read_item, reader, reader_free);
}

static void
deliver_each_is_done_after_its_last_callback (void **state)
{
  Fixture *f = *state;

  for (guint nests = 0; nests < 2; nests++)
    {
      Reader reader = { .nests = nests };
      FerryFuture *writing;

      assert_yields (start_stream (f, &reader, 1000, &writing), SUCCESS);
      assert_int_equal (reader.last, 1000);
      assert_int_equal (reader.freed.count, 1);
      assert_yields (writing, SUCCESS);
    }
}

static void
closing_the_scope_stops_the_items_at_once_and_tells_the_sender (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  Reader reader = { .scope = scope, .stop_at = 5 };
  FerryFuture *writing;

  assert_cancelled (start_stream (f, &reader, G_MAXUINT, &writing));
  assert_int_equal (reader.last, 5);
  assert_int_equal (reader.freed.count, 1);
  assert_fails (writing, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
an_endless_stream_leaves_room_for_idle_sources_and_can_be_cancelled (void **state)
{
  Fixture *f = *state;
  Reader reader = { 0 };
  FerryFuture *writing;
  FerryFuture *delivery = start_stream (f, &reader, G_MAXUINT, &writing);
  guint last;

  iterate_until (reader.last > 100);
  assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, return_data, f, NULL), f);

  last = reader.last;
  ferry_future_cancel (delivery);
  assert_cancelled (delivery);
  assert_int_equal (reader.last, last);
  assert_fails (writing, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
send_another (gpointer item,
              gpointer sender)
{
  g_assert_true (ferry_sender_try_send (sender, item, NULL));
}

static void
a_channel_that_is_never_empty_does_not_freeze_the_loop (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerrySender) sender = NULL;
  FerryReceiver *receiver;
  FerryFuture *delivery;

  ferry_channel_new (1, NULL, &sender, &receiver);
  send_another (SUCCESS, sender);
  delivery = ferry_deliver_each (f->handle, receiver, send_another, sender, NULL);
  for (guint i = 0; i < 5; i++)
    assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, return_data, f, NULL), f);

  ferry_future_cancel (delivery);
  assert_cancelled (delivery);
}

#define FLOOD_SIZE 5000

static void
count_in_order (gpointer value,
                const GError *error,
                gpointer count)
{
  g_assert_cmpint (GPOINTER_TO_INT (value), ==, ++*(int *) count);
}

static void
deliver_flood (FerryHandle *handle,
               int *count,
               GDestroyNotify data_free)
{
  for (int i = 1; i <= FLOOD_SIZE; i++)
    {
      FerryFuture *future;

      ferry_promise_resolve (ferry_promise_new (handle, NULL, &future), GINT_TO_POINTER (i));
      ferry_deliver (handle, future, count_in_order, count, data_free);
    }
}

static void
a_flood_of_deliveries_keeps_its_order (void **state)
{
  Fixture *f = *state;
  int count = 0;

  deliver_flood (f->handle, &count, NULL);
  iterate_until (count == FLOOD_SIZE);
}

static void
count_down (gpointer count)
{
  --*(int *) count;
}

static void
a_shutdown_at_home_winds_up_a_flood_that_is_half_collected (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  int count = 0;

  deliver_flood (ferry_scope_get_handle (scope), &count, count_down);
  g_main_context_iteration (NULL, FALSE);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (count, -FLOOD_SIZE);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_flood_of_deliveries_keeps_its_order),
    TEST_ON_BOTH (a_shutdown_at_home_winds_up_a_flood_that_is_half_collected),
    TEST_ON_BOTH (a_delivery_comes_at_home_and_never_inside_the_call),
    TEST_ON_BOTH (a_delivery_from_afar_wakes_a_sleeping_loop),
    TEST_ON_BOTH (cancelling_a_delivered_future_calls_back_with_its_outcome),
    TEST_ON_BOTH (closing_skips_the_callback_cancels_the_future_and_frees_the_value),
    TEST_ON_BOTH (a_closed_scope_turns_a_delivery_away_with_no_loop_running),
    TEST_ON_BOTH (a_callback_that_destroys_its_owner_stops_the_next),
    TEST_ON_BOTH (deliveries_go_on_inside_a_nested_main_loop),
    TEST_ON_BOTH (deliver_each_is_done_after_its_last_callback),
    TEST_ON_BOTH (closing_the_scope_stops_the_items_at_once_and_tells_the_sender),
    TEST_ON_BOTH (an_endless_stream_leaves_room_for_idle_sources_and_can_be_cancelled),
    TEST_ON_BOTH (a_channel_that_is_never_empty_does_not_freeze_the_loop),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
