/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-host.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_ISOLATION (ferry_isolation_get_type ())

/**
 * FerryIsolation:
 * @FERRY_ISOLATION_NONE: in the host's process
 * @FERRY_ISOLATION_PROCESS: in a process of its own, with the user's rights
 * @FERRY_ISOLATION_SANDBOX: in a process of its own, with only what it was granted
 *
 * Where a plugin runs. A greater value is stricter.
 *
 * Since: 0.2
 */
typedef enum
{
  FERRY_ISOLATION_NONE,
  FERRY_ISOLATION_PROCESS,
  FERRY_ISOLATION_SANDBOX,
} FerryIsolation;

FERRY_AVAILABLE_IN_0_2
GType          ferry_isolation_get_type        (void);

/* For the plugins that are loaded from now on. The host's properties "start-timeout-ms",
 * "cancel-grace-ms" and "memory-limit" are the limits of their processes. */
FERRY_AVAILABLE_IN_0_2
void           ferry_plugin_host_set_isolation (FerryPluginHost *self,
                                                FerryIsolation   isolation);
FERRY_AVAILABLE_IN_0_2
FerryIsolation ferry_plugin_host_get_isolation (FerryPluginHost *self);
FERRY_AVAILABLE_IN_0_2
void           ferry_plugin_set_isolation      (FerryPlugin    *self,
                                                FerryIsolation  isolation);
FERRY_AVAILABLE_IN_0_2
FerryIsolation ferry_plugin_get_isolation      (FerryPlugin *self);

/* Plugins in Python ("python3") or JavaScript ("gjs"), which always have a process of their own. */
FERRY_AVAILABLE_IN_0_2
gboolean       ferry_plugin_host_enable_loader (FerryPluginHost *self,
                                                const char      *loader);

/* A permission is a line of a manifest with one value, such as "Network=https://example.org". */
FERRY_AVAILABLE_IN_0_2
char         **ferry_plugin_list_permissions   (FerryPlugin  *self,
                                                GError      **error);
FERRY_AVAILABLE_IN_0_2
char          *ferry_permission_describe       (const char *permission);
FERRY_AVAILABLE_IN_0_2
void           ferry_plugin_set_grant          (FerryPlugin       *self,
                                                const char *const *permissions);
FERRY_AVAILABLE_IN_0_2
char         **ferry_plugin_dup_grant          (FerryPlugin *self);

/* The whole of the program in which an isolated plugin runs. */
FERRY_AVAILABLE_IN_0_2
int            ferry_runner_main               (int    argc,
                                                char **argv);

/* The same in two steps, for the scripts of Ferry's own that run a plugin in an interpreter. */
FERRY_AVAILABLE_IN_0_2
FerryPlugin   *ferry_runner_start              (const char    *version,
                                                const char    *plugin_id,
                                                GCancellable  *running,
                                                char         **script);
FERRY_AVAILABLE_IN_0_2
void           ferry_runner_report             (const char *failure);

G_END_DECLS
