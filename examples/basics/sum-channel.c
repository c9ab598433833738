/* SPDX-License-Identifier: MIT */

/* A job feeds a task through a small channel, and waits whenever it gets ahead. */

#include <ferry.h>

static gpointer
produce (gpointer sender,
         GError **error)
{
  for (int number = 5; number <= 14; number++)
    if (!ferry_sender_blocking_send (sender, GINT_TO_POINTER (number), error))
      break;

  return NULL;
}

static gpointer
add_up (gpointer data,
        GError **error)
{
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;
  gpointer item;
  int sum = 0;

  /* The job owns the only sender, so the channel ends when the job does. */
  ferry_channel_new (2, NULL, &sender, &receiver);
  ferry_future_unref (ferry_spawn_blocking (NULL, produce, sender, (GDestroyNotify) ferry_sender_unref, NULL));

  while (ferry_receiver_recv (receiver, &item, error))
    sum += GPOINTER_TO_INT (item);

  return GINT_TO_POINTER (sum);
}

int
main (void)
{
  g_autoptr (GError) error = NULL;
  gpointer sum = ferry_block_on (NULL, ferry_spawn (NULL, add_up, NULL, NULL, NULL), &error);

  if (error != NULL)
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }

  g_print ("%d\n", GPOINTER_TO_INT (sum));
  return 0;
}
