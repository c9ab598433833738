/* SPDX-License-Identifier: MIT */

/* The examples in doc/runtime.md and doc/debugging.md. */

#include "tests/runtime/probes.h"

#include <glib-unix.h>

static gpointer
say_goodbye (gpointer sender,
             GError **error)
{
  return GINT_TO_POINTER (ferry_sender_send_timeout (sender, "bye", 1000, error));
}

static gpointer
keep_in_touch (gpointer sender,
               GError **error)
{
  while (ferry_sender_send (sender, "ping", error) && ferry_await (ferry_sleep (NULL, 60000), error))
    continue;

  ferry_run_shielded (say_goodbye, sender, NULL);
  return NULL;
}

static void
a_cancelled_task_says_goodbye (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;
  FerryFuture *task;
  gpointer item;

  ferry_channel_new (1, NULL, &sender, &receiver);
  task = ferry_spawn (f->handle, keep_in_touch, sender, (GDestroyNotify) ferry_sender_unref, NULL);
  assert_true (ferry_receiver_recv (receiver, &item, NULL));
  assert_string_equal (item, "ping");

  ferry_future_cancel (task);
  assert_true (ferry_receiver_recv (receiver, &item, NULL));
  assert_string_equal (item, "bye");
  assert_cancelled (task);
}

static void
an_hour_passes_at_once_on_a_paused_clock (void **state)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "current-thread", TRUE, NULL);
  FerryHandle *handle = ferry_runtime_get_handle (runtime);
  gint64 start;

  ferry_runtime_pause_clock (runtime, NULL);
  start = ferry_handle_get_time (handle);

  ferry_block_on (handle, ferry_timeout (handle, ferry_sleep (handle, FERRY_FOREVER), 3600000), &error);
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
  g_assert_cmpint (ferry_handle_get_time (handle) - start, ==, 3600000);

  assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
}

static gboolean
print_dump (gpointer handle)
{
  g_autofree char *dump = ferry_handle_dump (handle);

  g_printerr ("%s", dump);
  return G_SOURCE_CONTINUE;
}

static char *printed;

static void
keep_printed (const char *text)
{
  printed = g_strdup (text);
}

static void
a_signal_prints_a_dump (void **state)
{
  Fixture *f = *state;
  guint source = g_unix_signal_add (SIGUSR1, print_dump, f->handle);
  GPrintFunc usual = g_set_printerr_handler (keep_printed);

  raise (SIGUSR1);
  iterate_until (printed != NULL);
  g_set_printerr_handler (usual);
  g_source_remove (source);

  assert_contains (printed, "runtime: open\n");
  g_clear_pointer (&printed, g_free);
}

static gpointer
serve (gpointer owner,
       GError **error)
{
  return sleep_until_cancelled (NULL, error);
}

static void
serve_until_cancelled (GObject *owner)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (NULL);

  /* The object keeps the scope from here on, and the task may keep the object. */
  ferry_scope_close_on_signal (scope, owner, "cancelled");
  ferry_future_unref (ferry_spawn_local (ferry_scope_get_handle (scope), serve, g_object_ref (owner), g_object_unref, NULL));
}

static void
a_task_that_keeps_its_owner_ends_on_the_signal (void **state)
{
  GObject *owner = G_OBJECT (g_cancellable_new ());

  g_object_add_weak_pointer (owner, (gpointer *) &owner);
  serve_until_cancelled (owner);
  g_object_unref (owner);
  iterate_pending ();
  assert_non_null (owner);

  g_cancellable_cancel (G_CANCELLABLE (owner));
  iterate_until (owner == NULL);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (a_task_that_keeps_its_owner_ends_on_the_signal),
    TEST_ON_BOTH (a_cancelled_task_says_goodbye),
    TEST (an_hour_passes_at_once_on_a_paused_clock),
    TEST_ON_MULTI_THREAD (a_signal_prints_a_dump),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
