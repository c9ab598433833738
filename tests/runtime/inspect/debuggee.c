/* SPDX-License-Identifier: MIT */

/* Parks a task of each kind, and then calls stop_here() in another. */

#include <ferry.h>

G_GNUC_NO_INLINE static void
wait_for_the_end (FerryReceiver *receiver)
{
  volatile int marker = 4242;
  gpointer item;

  g_assert_false (ferry_receiver_recv (receiver, &item, NULL));
  g_assert_cmpint (marker, ==, 4242);
}

static gpointer
reader_task (gpointer receiver,
             GError **error)
{
  wait_for_the_end (receiver);
  return receiver;
}

static gpointer
joiner_task (gpointer future,
             GError **error)
{
  return GINT_TO_POINTER (ferry_await (future, error) != NULL);
}

static gpointer
yielding_task (gpointer data,
               GError **error)
{
  while (ferry_yield (error))
    continue;

  return NULL;
}

G_GNUC_NO_INLINE static void
stop_here (void)
{
  g_print ("going on\n");
}

static gpointer
running_task (gpointer sender,
              GError **error)
{
  stop_here ();
  return sender;
}

static void
wait_for_dump (FerryHandle *handle,
               const char *part)
{
  gboolean found = FALSE;

  while (!found)
    {
      g_autofree char *dump = ferry_handle_dump (handle);

      found = strstr (dump, part) != NULL;
      g_main_context_iteration (NULL, FALSE);
      g_thread_yield ();
    }
}

int
main (void)
{
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "workers", 1, NULL);
  g_autoptr (FerryScope) scope = ferry_scope_new (ferry_runtime_get_handle (runtime));
  FerryHandle *handle = ferry_scope_get_handle (scope);
  g_autoptr (FerryReceiver) receiver = NULL;
  g_autoptr (FerryFuture) joiner = NULL;
  FerrySender *sender;
  FerryFuture *reader;

  /* One that has gone must not be looked at. */
  g_object_unref (ferry_runtime_new (NULL, NULL));

  ferry_handle_set_name (handle, "plugin");
  ferry_channel_new (1, NULL, &sender, &receiver);
  reader = ferry_spawn (handle, reader_task, receiver, NULL, NULL);
  ferry_future_set_name (reader, "r\xc3\xa9"
                                 "ader\xff");
  joiner = ferry_spawn_local (NULL, joiner_task, reader, NULL, NULL);
  wait_for_dump (handle, "waiting in");
  wait_for_dump (NULL, "waiting in");
  ferry_future_unref (ferry_spawn (handle, yielding_task, NULL, NULL, NULL));
  wait_for_dump (handle, ": ready");

  ferry_block_on (NULL, ferry_spawn (handle, running_task, sender, (GDestroyNotify) ferry_sender_unref, NULL), NULL);
  while (!ferry_future_is_done (joiner))
    g_main_context_iteration (NULL, TRUE);

  return ferry_await (g_steal_pointer (&joiner), NULL) != NULL ? 0 : 1;
}
