/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

/* Items are strings on the heap, so that a lost or doubly freed copy shows under a sanitizer. */
static void
new_watch (FerrySender **sender,
           FerryReceiver **receiver)
{
  ferry_channel_new_watch (g_strdup ("0"), (GBoxedCopyFunc) g_strdup, g_free, sender, receiver);
}

static void
new_broadcast (gsize capacity,
               FerrySender **sender,
               FerryReceiver **receiver)
{
  ferry_channel_new_broadcast (capacity, (GBoxedCopyFunc) g_strdup, g_free, sender, receiver);
}

/* Sends each character as an item. */
static void
send_each (FerrySender *sender,
           const char *items)
{
  for (const char *item = items; *item != '\0'; item++)
    assert_true (ferry_sender_send (sender, g_strndup (item, 1), NULL));
}

/* Checks all that can be had without waiting. A full stop stands for the end of the channel. */
static void
assert_unseen (FerryReceiver *receiver,
               const char *expected)
{
  g_autoptr (GString) seen = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  gpointer item;

  for (; ferry_receiver_try_recv (receiver, &item, &error); g_free (item))
    g_string_append (seen, item);

  if (error == NULL)
    g_string_append_c (seen, '.');
  else
    assert_error (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK);

  assert_string_equal (seen->str, expected);
}

static void
assert_latest (FerryReceiver *receiver,
               const char *expected)
{
  g_autofree char *latest = ferry_receiver_dup_latest (receiver);

  assert_string_equal (latest, expected);
}

static void
a_watch_keeps_the_latest_value_and_each_receiver_its_place (void **state)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) first = NULL;
  g_autoptr (FerryReceiver) second = NULL;

  new_watch (&sender, &first);
  assert_unseen (first, "");
  assert_latest (first, "0");

  send_each (sender, "12");
  second = ferry_sender_subscribe (sender);
  assert_unseen (second, "");
  assert_latest (first, "2");
  assert_unseen (first, "2");

  send_each (sender, "34");
  assert_unseen (first, "4");
  assert_unseen (second, "4");
}

static void
a_watch_ends_only_when_nothing_is_unseen (void **state)
{
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;

  new_watch (&sender, &receiver);
  send_each (sender, "12");
  ferry_sender_unref (sender);
  assert_unseen (receiver, "2.");
  assert_latest (receiver, "2");
}

static gpointer
receive_to_the_end (gpointer receiver,
                    GError **error)
{
  GString *seen = g_string_new (NULL);
  gpointer item;

  for (; ferry_receiver_recv (receiver, &item, error); g_free (item))
    g_string_append (seen, item);

  return g_string_free (seen, FALSE);
}

/* Sends @items to a waiting receiver in each kind of work, and checks how what each saw ends. */
static void
fan_out (Fixture *f,
         FerrySender *sender,
         const char *items,
         const char *ending)
{
  FerryFuture *readers[4];

  for (gsize i = 0; i < G_N_ELEMENTS (readers); i++)
    readers[i] = all_spawns[i](f->handle, receive_to_the_end, ferry_sender_subscribe (sender), (GDestroyNotify) ferry_receiver_unref, g_free);

  for (const char *item = items; *item != '\0'; item++)
    {
      iterate_briefly ();
      send_each (sender, (char[]){ *item, '\0' });
    }
  ferry_sender_unref (sender);

  for (gsize i = 0; i < G_N_ELEMENTS (readers); i++)
    {
      g_autofree char *seen = iterate_for (readers[i], NULL);

      assert_non_null (seen);
      assert_true (g_str_has_suffix (seen, ending));
    }
}

static void
a_watch_wakes_every_receiver (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;

  new_watch (&sender, &receiver);
  fan_out (f, sender, "123456789", "9");
}

static void
a_broadcast_wakes_every_receiver_with_every_item (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;

  new_broadcast (16, &sender, &receiver);
  fan_out (f, sender, "123456789", "123456789");
  assert_unseen (receiver, "123456789.");
}

static void
a_new_subscriber_sees_later_items_only (void **state)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) first = NULL;
  g_autoptr (FerryReceiver) second = NULL;

  new_broadcast (8, &sender, &first);
  send_each (sender, "12");
  second = ferry_sender_subscribe (sender);
  send_each (sender, "34");
  assert_unseen (first, "1234");
  assert_unseen (second, "34");
}

static void
a_slow_receiver_is_told_how_many_it_missed (void **state)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  g_autoptr (GError) error = NULL;
  gpointer item;

  new_broadcast (3, &sender, &receiver);
  send_each (sender, "1234");
  assert_unseen (receiver, "1234");

  send_each (sender, "abcdefghi");
  assert_false (ferry_receiver_recv (receiver, &item, &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_LAGGED);
  assert_int_equal (ferry_receiver_get_missed (receiver), 5);
  assert_unseen (receiver, "fghi");
}

static void
assert_needs_a_receiver (FerrySender *sender,
                         FerryReceiver *receiver)
{
  g_autofree char *item = g_strdup ("lost");
  g_autoptr (GError) error = NULL;
  FerryFuture *closed = ferry_sender_closed (sender);

  assert_false (ferry_future_is_done (closed));
  ferry_receiver_unref (receiver);
  assert_yields (closed, SUCCESS);
  assert_false (ferry_sender_send (sender, item, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CLOSED);

  receiver = ferry_sender_subscribe (sender);
  send_each (sender, "1");
  ferry_sender_unref (sender);
  assert_unseen (receiver, "1.");
  ferry_receiver_unref (receiver);
}

static void
sends_fail_while_there_is_no_receiver (void **state)
{
  FerrySender *sender;
  FerryReceiver *receiver;

  new_watch (&sender, &receiver);
  assert_needs_a_receiver (sender, receiver);
  new_broadcast (2, &sender, &receiver);
  assert_needs_a_receiver (sender, receiver);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (a_watch_keeps_the_latest_value_and_each_receiver_its_place),
    TEST (a_watch_ends_only_when_nothing_is_unseen),
    TEST_ON_BOTH (a_watch_wakes_every_receiver),
    TEST_ON_BOTH (a_broadcast_wakes_every_receiver_with_every_item),
    TEST (a_new_subscriber_sees_later_items_only),
    TEST (a_slow_receiver_is_told_how_many_it_missed),
    TEST (sends_fail_while_there_is_no_receiver),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
