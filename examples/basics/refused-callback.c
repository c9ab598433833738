/* SPDX-License-Identifier: MIT */

/* A synchronous callback that blocks is refused on a worker, and works in a job. */

#include <ferry.h>

static gpointer
callback (gpointer data,
          GError **error)
{
  return ferry_block_on (NULL, ferry_sleep (NULL, 500), error);
}

static gpointer
call_both_ways (gpointer data,
                GError **error)
{
  g_autoptr (GError) refusal = NULL;

  /* Blocking here would stop every task of this worker. */
  if (!callback (NULL, &refusal))
    g_print ("On a worker: %s\n", refusal->message);

  /* In a job it stops only a pool thread. */
  if (ferry_await (ferry_spawn_blocking (NULL, callback, NULL, NULL, NULL), error))
    g_print ("In a job: done\n");

  return NULL;
}

int
main (void)
{
  g_autoptr (GError) error = NULL;

  ferry_block_on (NULL, ferry_spawn (NULL, call_both_ways, NULL, NULL, NULL), &error);
  if (error != NULL)
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }

  return 0;
}
