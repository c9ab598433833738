/* SPDX-License-Identifier: MIT */

#include "runtime/base/ferry-error-private.h"

/* Not G_DEFINE_QUARK, whose cache is written with no synchronisation. */
GQuark
ferry_error_quark (void)
{
  return g_quark_from_static_string ("ferry-error-quark");
}

GError *
ferry_error_new_cancelled (void)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, "Operation was cancelled");
}

GError *
ferry_error_new_timed_out (void)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "Operation timed out");
}

GError *
ferry_error_new_forked (void)
{
  return g_error_new_literal (FERRY_ERROR, FERRY_ERROR_FORKED,
                              "Ferry cannot be used in the child of a fork; call exec first");
}

void
ferry_set_no_resources (GError **error,
                        const char *action,
                        int saved_errno)
{
  g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, "Cannot %s: %s", action, g_strerror (saved_errno));
}
