/* SPDX-License-Identifier: MIT */

/* A task hands a string to a job, which may block, and gets another back. */

#include <ferry.h>

static gpointer
greet (gpointer data,
       GError **error)
{
  /* This is a pool thread: blocking or computing here holds nobody up. */
  return g_strconcat (data, "world", NULL);
}

static gpointer
ask_for_greeting (gpointer data,
                  GError **error)
{
  FerryFuture *job = ferry_spawn_blocking (NULL, greet, g_strdup ("Hello, "), g_free, g_free);

  return ferry_await (job, error);
}

int
main (void)
{
  g_autoptr (GError) error = NULL;
  FerryFuture *task = ferry_spawn (NULL, ask_for_greeting, NULL, NULL, g_free);
  g_autofree char *greeting = ferry_block_on (NULL, task, &error);

  if (greeting == NULL)
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }

  g_print ("%s\n", greeting);
  return 0;
}
