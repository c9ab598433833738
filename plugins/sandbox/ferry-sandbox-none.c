/* SPDX-License-Identifier: MIT */

/* For a build without the sandbox, in which a sandboxed load fails. */

#include "plugins/sandbox/ferry-sandbox-private.h"

gboolean
ferry_restrict_files (const char *const *readable,
                      const char *const *writable,
                      guint max_abi,
                      gboolean may_execute,
                      GError **error)
{
  return ferry_restrict_system_calls (error);
}

gboolean
ferry_restrict_system_calls (GError **error)
{
  g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, _ ("Ferry was built without libseccomp, or with -Dsandbox=disabled"));

  return FALSE;
}
