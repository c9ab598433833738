/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

#define ITEM(n) GUINT_TO_POINTER (n)

typedef struct
{
  FerrySender *sender;
  FerryReceiver *receiver;
} Channel;

static Channel
channel_new (gsize capacity,
             GDestroyNotify item_free)
{
  Channel channel;

  ferry_channel_new (capacity, item_free, &channel.sender, &channel.receiver);
  return channel;
}

static void
channel_clear (Channel *channel)
{
  g_clear_pointer (&channel->sender, ferry_sender_unref);
  g_clear_pointer (&channel->receiver, ferry_receiver_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Channel, channel_clear)

/* One send by a task or job, which holds a sender of its own. */
typedef struct
{
  FerrySender *sender;
  gpointer item;
} Letter;

static void
letter_free (gpointer letter)
{
  ferry_sender_unref (((Letter *) letter)->sender);
  g_free (letter);
}

static FerryFuture *
spawn_with_letter (Fixture *f,
                   SpawnFunc spawn,
                   FerryFunc func,
                   Channel *channel,
                   gpointer item)
{
  Letter letter = { ferry_sender_ref (channel->sender), item };

  return spawn (f->handle, func, g_memdup2 (&letter, sizeof letter), letter_free, NULL);
}

static gpointer
send_letter (gpointer data,
             GError **error)
{
  Letter *letter = data;

  return GINT_TO_POINTER (ferry_sender_send (letter->sender, letter->item, error));
}

/* With one worker: returns once the send has been made, or waits in line. */
static FerryFuture *
start_send (Fixture *f,
            Channel *channel,
            gpointer item)
{
  FerryFuture *future = spawn_with_letter (f, ferry_spawn, send_letter, channel, item);

  let_tasks_run (f);
  return future;
}

/* Yields NULL at the end of the channel. */
static gpointer
receive_one (gpointer receiver,
             GError **error)
{
  gpointer item = NULL;

  return ferry_receiver_recv (receiver, &item, error) ? item : NULL;
}

static void
assert_receives (Channel *channel,
                 gpointer expected)
{
  gpointer item = NULL;

  assert_true (ferry_receiver_recv (channel->receiver, &item, NULL));
  assert_ptr_equal (item, expected);
}

static void
assert_empty (Channel *channel)
{
  g_autoptr (GError) error = NULL;
  gpointer item;

  assert_false (ferry_receiver_try_recv (channel->receiver, &item, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK);
}

static void
assert_ended (Channel *channel)
{
  g_autoptr (GError) error = NULL;
  gpointer item;

  assert_false (ferry_receiver_try_recv (channel->receiver, &item, &error));
  assert_no_error (error);
  assert_false (ferry_receiver_recv (channel->receiver, &item, &error));
  assert_no_error (error);
}

static void
assert_try_send_fails (Channel *channel,
                       gpointer item,
                       int code)
{
  g_autoptr (GError) error = NULL;

  assert_false (ferry_sender_try_send (channel->sender, item, &error));
  assert_error (error, G_IO_ERROR, code);
}

#define N_SENDERS 8
#define N_ITEMS 500

static gpointer
send_a_series (gpointer data,
               GError **error)
{
  Letter *letter = data;

  for (guint i = 0; i < N_ITEMS; i++)
    g_assert_true (ferry_sender_send (letter->sender, ITEM (i * N_SENDERS + GPOINTER_TO_UINT (letter->item)), error));

  return NULL;
}

static gpointer
check_every_series (gpointer receiver,
                    GError **error)
{
  guint next[N_SENDERS] = { 0 };
  guint total = 0;
  gpointer item;

  for (; ferry_receiver_recv (receiver, &item, error); total++)
    g_assert_cmpuint (GPOINTER_TO_UINT (item) / N_SENDERS, ==, next[GPOINTER_TO_UINT (item) % N_SENDERS]++);

  return ITEM (total);
}

static void
items_arrive_once_each_in_the_order_sent (void **state)
{
  Fixture *f = *state;
  const gsize capacities[] = { 1, 7, FERRY_CHANNEL_UNBOUNDED };

  for (gsize round = 0; round < 2 * G_N_ELEMENTS (capacities); round++)
    {
      g_auto (Channel) channel = channel_new (capacities[round / 2], NULL);

      for (guint i = 0; i < N_SENDERS; i++)
        ferry_future_unref (spawn_with_letter (f, all_spawns[i % 3], send_a_series, &channel, ITEM (i)));
      g_clear_pointer (&channel.sender, ferry_sender_unref);

      assert_ptr_equal (run_in (round % 2 ? IN_TASK : IN_JOB, f->handle, check_every_series, channel.receiver, NULL),
                        ITEM (N_SENDERS * N_ITEMS));
    }
}

static void
an_unbounded_send_never_waits_and_needs_no_runtime (void **state)
{
  g_auto (Channel) channel = channel_new (FERRY_CHANNEL_UNBOUNDED, NULL);
  gpointer item;

  for (guint i = 0; i < 50000; i++)
    assert_true (ferry_sender_blocking_send (channel.sender, ITEM (i), NULL));
  for (guint i = 0; i < 50000; i++)
    {
      assert_true (ferry_receiver_blocking_recv (channel.receiver, &item, NULL));
      assert_ptr_equal (item, ITEM (i));
    }
}

static void
a_huge_capacity_costs_nothing_until_it_is_used (void **state)
{
  g_auto (Channel) channel = channel_new (G_MAXSIZE / 2, NULL);

  assert_true (ferry_sender_try_send (channel.sender, ITEM (1), NULL));
  assert_receives (&channel, ITEM (1));
}

static void
senders_get_free_slots_in_the_order_they_asked (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (1, NULL);
  FerryFuture *sends[6];

  use_one_worker (f);
  for (guint i = 0; i < G_N_ELEMENTS (sends); i++)
    sends[i] = start_send (f, &channel, ITEM (i));

  for (guint i = 0; i < G_N_ELEMENTS (sends); i++)
    {
      assert_yields (sends[i], SUCCESS);
      if (i + 1 < G_N_ELEMENTS (sends))
        assert_false (ferry_future_is_done (sends[i + 1]));
      assert_receives (&channel, ITEM (i));

      /* The slot is the next sender's, whether or not that has woken yet. */
      if (i + 1 < G_N_ELEMENTS (sends))
        assert_try_send_fails (&channel, ITEM (99), G_IO_ERROR_WOULD_BLOCK);
    }
}

static void
try_forms_tell_full_from_closed_and_empty_from_ended (void **state)
{
  g_auto (Channel) channel = channel_new (1, event_signal);
  Event freed = { 0 };

  assert_empty (&channel);
  assert_true (ferry_sender_try_send (channel.sender, &freed, NULL));
  assert_try_send_fails (&channel, &freed, G_IO_ERROR_WOULD_BLOCK);
  ferry_receiver_close (channel.receiver);
  assert_try_send_fails (&channel, &freed, G_IO_ERROR_CLOSED);
  assert_receives (&channel, &freed);
  assert_ended (&channel);
  assert_int_equal (freed.count, 0);
}

static gpointer
time_out_both_ways (gpointer data,
                    GError **error)
{
  g_auto (Channel) channel = channel_new (1, event_signal);
  Event freed = { 0 };
  GError *failure = NULL;
  gpointer item = NULL;

  g_assert_false (ferry_receiver_recv_timeout (channel.receiver, &item, 1, &failure));
  check_error (&failure, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  g_assert_true (ferry_sender_send_timeout (channel.sender, &freed, -1, error));
  g_assert_false (ferry_sender_send_timeout (channel.sender, &freed, 1, &failure));
  check_error (&failure, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  g_assert_true (ferry_receiver_recv_timeout (channel.receiver, &item, -1, error));
  g_assert_false (ferry_receiver_try_recv (channel.receiver, &item, NULL));
  g_assert_cmpuint (freed.count, ==, 0);
  return SUCCESS;
}

static void
a_wait_that_times_out_changes_nothing (void **state)
{
  Fixture *f = *state;

  for (Place place = IN_TASK; place <= IN_THREAD; place++)
    assert_ptr_equal (run_in (place, f->handle, time_out_both_ways, NULL, NULL), SUCCESS);
}

static void
the_end_comes_when_the_last_sender_has_gone (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (4, NULL);
  FerrySender *second = ferry_sender_ref (channel.sender);
  FerryFuture *waiting;

  use_one_worker (f);
  waiting = start_task (f->handle, receive_one, channel.receiver);
  g_clear_pointer (&channel.sender, ferry_sender_unref);
  let_tasks_run (f);
  assert_false (ferry_future_is_done (waiting));

  ferry_sender_unref (second);
  assert_yields (waiting, NULL);
  assert_ended (&channel);
}

static void
closing_fails_senders_and_keeps_what_is_buffered (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (1, event_signal);
  Event buffered = { 0 }, unsent = { 0 };
  FerryFuture *waiting, *closed;

  use_one_worker (f);
  assert_yields (start_send (f, &channel, &buffered), SUCCESS);
  waiting = start_send (f, &channel, &unsent);
  closed = ferry_sender_closed (channel.sender);
  assert_false (ferry_future_is_done (closed));

  ferry_receiver_close (channel.receiver);
  assert_yields (closed, SUCCESS);
  assert_fails (waiting, G_IO_ERROR, G_IO_ERROR_CLOSED);
  assert_fails (start_send (f, &channel, &unsent), G_IO_ERROR, G_IO_ERROR_CLOSED);
  assert_receives (&channel, &buffered);
  assert_ended (&channel);
  assert_int_equal (buffered.count + unsent.count, 0);
}

static void
releasing_the_receiver_frees_what_is_buffered_at_once (void **state)
{
  g_auto (Channel) channel = channel_new (4, event_signal);
  Event freed = { 0 };

  for (guint i = 0; i < 3; i++)
    assert_true (ferry_sender_try_send (channel.sender, &freed, NULL));
  g_clear_pointer (&channel.receiver, ferry_receiver_unref);
  assert_int_equal (freed.count, 3);
  assert_try_send_fails (&channel, &freed, G_IO_ERROR_CLOSED);
}

static void
an_item_may_hold_a_sender_of_its_own_channel (void **state)
{
  g_auto (Channel) channel = channel_new (1, (GDestroyNotify) ferry_sender_unref);

  assert_true (ferry_sender_try_send (channel.sender, ferry_sender_ref (channel.sender), NULL));
}

static void
a_reserved_slot_counts_against_the_capacity (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (2, NULL);
  FerrySlot *used = ferry_sender_reserve (channel.sender, NULL);
  FerrySlot *unused = ferry_sender_reserve (channel.sender, NULL);
  FerryFuture *waiting;

  use_one_worker (f);
  assert_try_send_fails (&channel, ITEM (9), G_IO_ERROR_WOULD_BLOCK);
  waiting = start_send (f, &channel, ITEM (2));
  assert_empty (&channel);

  ferry_slot_send (used, ITEM (1));
  ferry_slot_release (unused);
  assert_yields (waiting, SUCCESS);
  assert_receives (&channel, ITEM (1));
  assert_receives (&channel, ITEM (2));
}

static void
a_slot_can_be_used_after_its_sender_has_gone_and_the_receiver_has_closed (void **state)
{
  g_auto (Channel) channel = channel_new (1, NULL);
  FerrySlot *slot = ferry_sender_reserve (channel.sender, NULL);

  g_clear_pointer (&channel.sender, ferry_sender_unref);
  assert_empty (&channel);
  ferry_receiver_close (channel.receiver);
  assert_empty (&channel);
  ferry_slot_send (slot, ITEM (1));
  assert_receives (&channel, ITEM (1));
  assert_ended (&channel);
}

static void
an_item_sent_through_a_slot_to_nobody_is_freed (void **state)
{
  Channel channel = channel_new (1, event_signal);
  FerrySlot *slot = ferry_sender_reserve (channel.sender, NULL);
  Event freed = { 0 };

  channel_clear (&channel);
  ferry_slot_send (slot, &freed);
  assert_int_equal (freed.count, 1);
}

static void
a_cancelled_send_gives_its_place_to_the_next (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (1, NULL);
  FerryFuture *first, *second;

  use_one_worker (f);
  assert_yields (start_send (f, &channel, ITEM (1)), SUCCESS);
  first = start_send (f, &channel, ITEM (2));
  second = start_send (f, &channel, ITEM (3));

  ferry_future_cancel (first);
  assert_receives (&channel, ITEM (1));
  assert_cancelled (first);
  assert_yields (second, SUCCESS);
  assert_receives (&channel, ITEM (3));
  assert_empty (&channel);
}

static void
a_wait_that_races_its_cancellation_takes_effect_or_changes_nothing (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (1, NULL);
  gpointer item;

  for (guint round = 0; round < 500; round++)
    {
      SpawnFunc spawn = all_spawns[round % 3];
      FerryFuture *future = spawn (f->handle, receive_one, channel.receiver, NULL, NULL);
      guint n_items;

      iterate_briefly ();
      assert_true (ferry_sender_try_send (channel.sender, ITEM (1), NULL));
      ferry_future_cancel (future);
      if (iterate_for (future, NULL) != NULL)
        assert_true (ferry_sender_try_send (channel.sender, ITEM (1), NULL));

      future = spawn_with_letter (f, spawn, send_letter, &channel, ITEM (2));
      iterate_briefly ();
      assert_receives (&channel, ITEM (1));
      ferry_future_cancel (future);
      n_items = iterate_for (future, NULL) != NULL;
      assert_int_equal (ferry_receiver_try_recv (channel.receiver, &item, NULL), n_items);
    }
}

static void
readiness_takes_nothing (void **state)
{
  Fixture *f = *state;
  g_auto (Channel) channel = channel_new (1, NULL);
  FerryFuture *ready = ferry_receiver_ready (channel.receiver);

  ferry_future_unref (ferry_receiver_ready (channel.receiver));
  assert_false (ferry_future_is_done (ready));
  assert_yields (start_send (f, &channel, ITEM (1)), SUCCESS);
  assert_yields (ready, SUCCESS);
  assert_receives (&channel, ITEM (1));

  ready = ferry_receiver_ready (channel.receiver);
  g_clear_pointer (&channel.sender, ferry_sender_unref);
  assert_yields (ready, SUCCESS);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (items_arrive_once_each_in_the_order_sent),
    TEST (an_unbounded_send_never_waits_and_needs_no_runtime),
    TEST (a_huge_capacity_costs_nothing_until_it_is_used),
    TEST_ON_BOTH (senders_get_free_slots_in_the_order_they_asked),
    TEST (try_forms_tell_full_from_closed_and_empty_from_ended),
    TEST_ON_BOTH (a_wait_that_times_out_changes_nothing),
    TEST_ON_BOTH (the_end_comes_when_the_last_sender_has_gone),
    TEST_ON_BOTH (closing_fails_senders_and_keeps_what_is_buffered),
    TEST (releasing_the_receiver_frees_what_is_buffered_at_once),
    TEST (an_item_may_hold_a_sender_of_its_own_channel),
    TEST_ON_BOTH (a_reserved_slot_counts_against_the_capacity),
    TEST (a_slot_can_be_used_after_its_sender_has_gone_and_the_receiver_has_closed),
    TEST (an_item_sent_through_a_slot_to_nobody_is_freed),
    TEST_ON_BOTH (a_cancelled_send_gives_its_place_to_the_next),
    TEST_ON_BOTH (a_wait_that_races_its_cancellation_takes_effect_or_changes_nothing),
    TEST_ON_BOTH (readiness_takes_nothing),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
