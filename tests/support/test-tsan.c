/* SPDX-License-Identifier: MIT */

/* Hand-offs through GLib must be quiet under ThreadSanitizer, and real races must not. */

#include "tests/support/harness.h"

#include <stdatomic.h>

static const char *program;
static int shared;

/* Relaxed, so that it fixes the order of events without synchronising them. */
static atomic_int step;

static void
wait_for_step (void)
{
  while (!atomic_exchange_explicit (&step, 0, memory_order_relaxed))
    g_thread_yield ();
}

static void
take_step (void)
{
  atomic_store_explicit (&step, 1, memory_order_relaxed);
}

static void
add_one (void)
{
  shared++;
}

static gboolean
add_one_when_idle (gpointer data)
{
  add_one ();
  return G_SOURCE_REMOVE;
}

typedef struct
{
  GDestroyNotify give;
  gpointer data;
} HandOff;

static gpointer
write_and_give (gpointer data)
{
  HandOff *hand_off = data;

  shared = 1;
  hand_off->give (hand_off->data);
  take_step ();
  return NULL;
}

/* Another thread writes and calls @give. Then this one calls @take, which must write too. */
static void
check_hand_off (GDestroyNotify give,
                GDestroyNotify take,
                gpointer data)
{
  HandOff hand_off = { give, data };
  GThread *thread = g_thread_new ("giver", write_and_give, &hand_off);

  wait_for_step ();
  take (data);
  g_thread_join (thread);
  assert_int_equal (shared, 2);
}

static void
pass_mutex (gpointer mutex)
{
  g_mutex_lock (mutex);
  g_mutex_unlock (mutex);
}

static void
add_under_mutex (gpointer mutex)
{
  g_mutex_lock (mutex);
  add_one ();
  g_mutex_unlock (mutex);
}

static void
mutex_orders_accesses (void **state)
{
  static GMutex mutex;

  check_hand_off (pass_mutex, add_under_mutex, &mutex);
}

static void
last_reference_to_an_object_follows_the_others (void **state)
{
  GObject *object = g_object_new (G_TYPE_OBJECT, NULL);

  g_object_weak_ref (object, (GWeakNotify) add_one, NULL);
  check_hand_off (g_object_unref, g_object_unref, g_object_ref (object));
}

static void
last_reference_to_bytes_follows_the_others (void **state)
{
  GBytes *bytes = g_bytes_new_with_free_func ("", 1, (GDestroyNotify) add_one, NULL);

  check_hand_off ((GDestroyNotify) g_bytes_unref, (GDestroyNotify) g_bytes_unref, g_bytes_ref (bytes));
}

static void
add_idle (gpointer data)
{
  g_idle_add (add_one_when_idle, NULL);
}

static void
iterate (gpointer data)
{
  g_main_context_iteration (NULL, TRUE);
}

static void
source_follows_its_attachment (void **state)
{
  check_hand_off (add_idle, iterate, NULL);
}

static void
return_task (gpointer task)
{
  g_task_return_boolean (task, TRUE);
}

static void
task_callback_follows_its_return (void **state)
{
  g_autoptr (GTask) task = g_task_new (NULL, NULL, (GAsyncReadyCallback) add_one, NULL);

  check_hand_off (return_task, iterate, task);
}

static void
add_if_cancelled (gpointer cancellable)
{
  shared += g_cancellable_is_cancelled (cancellable);
}

static void
cancellation_orders_accesses (void **state)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();

  check_hand_off ((GDestroyNotify) g_cancellable_cancel, add_if_cancelled, cancellable);
}

static void
init_or_add (gpointer location)
{
  if (g_once_init_enter ((gsize *) location))
    g_once_init_leave ((gsize *) location, 1);
  else
    add_one ();
}

static void
once_orders_accesses (void **state)
{
  static gsize location;

  check_hand_off (init_or_add, init_or_add, &location);
}

static void
write_to (gpointer memory)
{
  *(int *) memory = 1;
}

static void
free_and_add (gpointer memory)
{
  g_free (memory);
  add_one ();
}

static void
assert_race_is_reported (const char *kind,
                         const char *culprit)
{
  const char *argv[] = { program, kind, NULL };
  g_autofree char *report = NULL;

  assert_true (g_spawn_sync (NULL, (char **) argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, &report, NULL, NULL));
  assert_contains (report, "data race");
  assert_contains (report, culprit);
}

static void
race_in_a_callback_from_glib_is_reported (void **state)
{
  assert_race_is_reported ("callback", "Write of size 4");
}

static void
race_with_g_free_is_reported (void **state)
{
  assert_race_is_reported ("free", "#0 free");
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST (mutex_orders_accesses),
    TEST (last_reference_to_an_object_follows_the_others),
    TEST (last_reference_to_bytes_follows_the_others),
    TEST (source_follows_its_attachment),
    TEST (task_callback_follows_its_return),
    TEST (cancellation_orders_accesses),
    TEST (once_orders_accesses),
    TEST (race_in_a_callback_from_glib_is_reported),
    TEST (race_with_g_free_is_reported),
  };

  program = argv[0];
  if (argc == 1)
    return cmocka_run_group_tests (tests, NULL, NULL);

  if (g_str_equal (argv[1], "free"))
    {
      check_hand_off (write_to, free_and_add, g_new (int, 1));
    }
  else
    {
      add_idle (NULL);
      check_hand_off (write_to, iterate, g_new (int, 1));
    }

  return 0;
}
