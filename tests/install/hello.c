/* SPDX-License-Identifier: MIT */

/* This is built against an installed Ferry, as C and as C++. */

#include <ferry.h>

static gpointer
greet (gpointer data,
       GError **error G_GNUC_UNUSED)
{
  return g_strconcat ((const char *) data, "world", NULL);
}

int
main (void)
{
  g_autoptr (GError) error = NULL;
  FerryFuture *job = ferry_spawn_blocking (NULL, greet, g_strdup ("Hello, "), g_free, g_free);
  g_autofree char *greeting = (char *) ferry_block_on (NULL, job, &error);

  g_print ("%s\n", greeting != NULL ? greeting : error->message);
  return greeting == NULL;
}
