/* SPDX-License-Identifier: MIT */

#include "runtime/base/ferry-error-private.h"

#include "runtime/base/ferry-i18n-private.h"

/**
 * ferry_error_quark:
 *
 * Gets the domain of [error@Ferry.Error], from any thread.
 *
 * Returns: the quark
 * Since: 0.1
 */
GQuark
ferry_error_quark (void)
{
  /* Not G_DEFINE_QUARK, whose cache is written with no synchronisation. */
  return g_quark_from_static_string ("ferry-error-quark");
}

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryError, ferry_error,
                    G_DEFINE_ENUM_VALUE (FERRY_ERROR_BLOCKING_REFUSED, "blocking-refused"),
                    G_DEFINE_ENUM_VALUE (FERRY_ERROR_DEADLOCK, "deadlock"),
                    G_DEFINE_ENUM_VALUE (FERRY_ERROR_TAKEN, "taken"),
                    G_DEFINE_ENUM_VALUE (FERRY_ERROR_NO_RESOURCES, "no-resources"),
                    G_DEFINE_ENUM_VALUE (FERRY_ERROR_FORKED, "forked"),
                    G_DEFINE_ENUM_VALUE (FERRY_ERROR_LAGGED, "lagged"))
/* clang-format on */

GError *
ferry_error_new_cancelled (void)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, "Operation was cancelled");
}

GError *
ferry_error_new_timed_out (void)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_TIMED_OUT, _ ("Operation timed out"));
}

void
ferry_set_no_resources (GError **error,
                        const char *action,
                        int saved_errno)
{
  g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, "Cannot %s: %s", action, g_strerror (saved_errno));
}
