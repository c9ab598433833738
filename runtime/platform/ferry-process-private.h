/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-error-private.h"

/* Set in the child of a fork, if Ferry had started a thread. */
extern gboolean ferry_process_forked;

/* In such a child Ferry's threads are gone and its locks may be held for ever. */
static inline gboolean
ferry_process_is_forked (void)
{
  return G_UNLIKELY (ferry_process_forked);
}

/* Fails with FERRY_ERROR_FORKED in such a child, and so comes before any lock. */
static inline gboolean
ferry_process_check (GError **error)
{
  if (!ferry_process_is_forked ())
    return TRUE;

  g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_FORKED, "Ferry cannot be used in the child of a fork; call exec first");
  return FALSE;
}

/* By the affinity mask and the quotas of the cgroups. */
guint ferry_process_count_cpus (void);

/* The CPUs that the quotas allow, rounded up, or G_MAXUINT. It reads /proc and /sys below @root. */
guint ferry_process_read_cpu_quota (const char *root);

gboolean ferry_process_is_main_thread (void);

/* Milliseconds from a clock that is cheap to read and a few milliseconds coarse. It wraps. */
guint32 ferry_process_get_coarse_time (void);
