/* SPDX-License-Identifier: MIT */

/* The steps that cross to GIO. */

#include "tests/stress/steps.h"

#define N_BYTES 6

static void
start_operation (gpointer entry,
                 GCancellable *cancellable,
                 GAsyncReadyCallback callback,
                 gpointer callback_data)
{
  g_autoptr (GTask) task = g_task_new (NULL, cancellable, callback, callback_data);

  entry_note_run (entry);
  g_task_return_pointer (task, token_new (entry, 0), token_free);
}

static gpointer
finish_operation (gpointer entry,
                  GAsyncResult *result,
                  GError **error)
{
  return g_task_propagate_pointer (G_TASK (result), error);
}

void
step_call_gio (Actor *self)
{
  Entry *entry = entry_new (actor_pick_area (self), FALSE);
  FerryFuture *future = ferry_spawn_gio (entry->area->handle, start_operation, finish_operation, entry,
                                         (GDestroyNotify) entry_note_data_free, token_free);
  GError *error = NULL;
  Token *token;

  entry_submitted (entry, future);
  token = actor_wait (self, actor_wrap (self, future), &error);
  if (actor_accept (self, &error))
    {
      g_assert_true (token->maker == entry);
      token_free (token);
    }
}

static void
send_bytes (Actor *self)
{
  for (guint8 byte = 0; byte < N_BYTES; byte++)
    {
      GBytes *chunk = g_bytes_new (&byte, 1);

      if (!ferry_sender_send (self->prop, chunk, NULL))
        {
          g_bytes_unref (chunk);
          return;
        }
    }
}

/* A read is the one wait that a GCancellable and another scope can both end. */
void
step_read_stream (Actor *self)
{
  g_autoptr (GInputStream) stream = NULL;
  GError *error = NULL;
  FerryReceiver *receiver;
  FerrySender *sender;
  guint8 byte, n_read = 0;

  if (!actor_may_block (self))
    return;

  ferry_channel_new (1, (GDestroyNotify) g_bytes_unref, &sender, &receiver);
  stream = ferry_input_stream_new (actor_pick_area (self)->handle, receiver);
  ferry_future_unref (actor_spawn (self, actor_pick_area (self), send_bytes, sender, (GDestroyNotify) ferry_sender_unref, NULL));

  while (g_input_stream_read (stream, &byte, 1, self->world->cancellable, &error) == 1)
    g_assert_cmpuint (byte, ==, n_read++);

  actor_accept (self, &error);
  g_assert_true (actor_is_rough (self) || n_read == N_BYTES);
}
