/* SPDX-License-Identifier: MIT */

#include "tests/soak/usage.h"

#include "tests/support/heap.h"

static guint64
read_status (const char *field)
{
  g_autofree char *status = NULL;

  g_assert_true (g_file_get_contents ("/proc/self/status", &status, NULL, NULL));
  return g_ascii_strtoull (strstr (status, field) + strlen (field), NULL, 10);
}

static guint64
count_descriptors (void)
{
  g_autoptr (GDir) dir = g_dir_open ("/proc/self/fd", 0, NULL);
  guint64 count = 0;

  while (g_dir_read_name (dir) != NULL)
    count++;

  return count;
}

static void
raise_to (guint64 *peak,
          guint64 value)
{
  *peak = MAX (*peak, value);
}

void
usage_observe (Usage *self)
{
  raise_to (&self->resident_kib, read_status ("VmRSS:"));
  raise_to (&self->heap_kib, heap_get_size () / 1024);
  raise_to (&self->n_threads, read_status ("Threads:"));
  raise_to (&self->n_descriptors, count_descriptors ());
}
