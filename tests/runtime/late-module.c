/* SPDX-License-Identifier: MIT */

/* A module that leaves a function of its own with Ferry, and knows nothing of being unloaded. */

#include <ferry.h>
#include <gmodule.h>

G_MODULE_EXPORT gpointer late_job (gpointer receiver, GError **error);
G_MODULE_EXPORT void late_free (gpointer flag);

gpointer
late_job (gpointer receiver,
          GError **error)
{
  gpointer item = NULL;

  return ferry_receiver_blocking_recv (receiver, &item, error) ? item : NULL;
}

void
late_free (gpointer flag)
{
  *(gboolean *) flag = TRUE;
}
