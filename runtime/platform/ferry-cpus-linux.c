/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-process-private.h"

#include <sched.h>

/* The number that is word @index of a file, or 0 for anything else, such as "max" or "-1". */
static guint64
read_number (const char *directory,
             const char *name,
             guint index)
{
  g_autofree char *path = g_build_filename (directory, name, NULL);
  g_autofree char *text = NULL;
  g_auto (GStrv) words = NULL;
  guint64 number = 0;

  if (g_file_get_contents (path, &text, NULL, NULL) && g_strv_length (words = g_strsplit (g_strchomp (text), " ", -1)) > index)
    g_ascii_string_to_unsigned (words[index], 10, 0, G_MAXINT64, &number, NULL);

  return number;
}

static guint
read_quota (const char *directory,
            gboolean is_version_2)
{
  guint64 quota = read_number (directory, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
  guint64 period = quota > 0 ? read_number (directory, is_version_2 ? "cpu.max" : "cpu.cfs_period_us", is_version_2) : 0;

  return period > 0 ? MIN ((quota + period - 1) / period, G_MAXUINT) : G_MAXUINT;
}

guint
ferry_process_read_cpu_quota (const char *root)
{
  g_autofree char *list_path = g_build_filename (root, "proc/self/cgroup", NULL);
  g_autofree char *list = NULL;
  g_auto (GStrv) lines = NULL;
  guint least = G_MAXUINT;

  if (!g_file_get_contents (list_path, &list, NULL, NULL))
    return least;

  /* Each line is "id:controllers:path". Version 2 names no controllers. */
  lines = g_strsplit (list, "\n", -1);
  for (char **line = lines; *line != NULL; line++)
    {
      g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
      g_auto (GStrv) controllers = g_strv_length (fields) == 3 ? g_strsplit (fields[1], ",", -1) : NULL;

      if (controllers == NULL || (controllers[0] != NULL && !g_strv_contains ((const char *const *) controllers, "cpu")))
        continue;

      /* Any ancestor may have the limit, and a container may show only the last of them. */
      for (char *end = strchr (fields[2], '\0'); end != NULL; end = strrchr (fields[2], '/'))
        {
          g_autofree char *directory = NULL;
          guint quota;

          *end = '\0';
          directory = g_build_filename (root, "sys/fs/cgroup", fields[1], fields[2], NULL);
          quota = read_quota (directory, controllers[0] == NULL);
          least = MIN (least, quota);
        }
    }

  return least;
}

guint
ferry_process_count_cpus (void)
{
  guint quota = ferry_process_read_cpu_quota ("/");
  cpu_set_t allowed;

  /* GLib 2.74 looks at neither. */
  guint n_allowed = sched_getaffinity (0, sizeof allowed, &allowed) == 0 ? (guint) CPU_COUNT (&allowed) : g_get_num_processors ();

  return MIN (n_allowed, quota);
}
