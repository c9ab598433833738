/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_PLUGIN_ERROR (ferry_plugin_error_quark ())
#define FERRY_TYPE_PLUGIN_ERROR (ferry_plugin_error_get_type ())

/**
 * FerryPluginError:
 * @FERRY_PLUGIN_ERROR_UNREADABLE: the file is missing, cannot be read or is too large
 * @FERRY_PLUGIN_ERROR_BAD_MANIFEST: the `.plugin` file is malformed
 * @FERRY_PLUGIN_ERROR_NOT_A_PLUGIN: the file is not a complete Ferry plugin for this machine
 * @FERRY_PLUGIN_ERROR_WRONG_ABI: the plugin was built for another version of the plugin ABI
 * @FERRY_PLUGIN_ERROR_LINK_FAILED: the plugin needs a symbol or library that is missing
 * @FERRY_PLUGIN_ERROR_DEPENDENCY: a plugin that it depends on is missing, fails or depends on it
 * @FERRY_PLUGIN_ERROR_NEEDS_RESTART: the plugin has static GTypes, so new code cannot replace it
 * @FERRY_PLUGIN_ERROR_NOT_LOADED: the plugin is not loaded
 * @FERRY_PLUGIN_ERROR_UNKNOWN_HOOK: there is no hook of that name
 * @FERRY_PLUGIN_ERROR_INVALID_ARGS: the arguments are not of the type that the hook takes
 * @FERRY_PLUGIN_ERROR_FAILED: the plugin's code failed and gave no error of its own
 * @FERRY_PLUGIN_ERROR_NO_LOADER: the manifest names a loader that this host lacks (Since: 0.2)
 * @FERRY_PLUGIN_ERROR_WRONG_TYPE: a hook, or one of its answers, is not of the type that was declared (Since: 0.2)
 * @FERRY_PLUGIN_ERROR_BAD_EXTENSION: a type or a property does not fit an extension's interface (Since: 0.2)
 * @FERRY_PLUGIN_ERROR_DIED: the plugin's process crashed, exited or was killed. Since: 0.2
 * @FERRY_PLUGIN_ERROR_NO_ISOLATION: the plugin's process or its sandbox cannot be set up. Since: 0.2
 *
 * Errors of loading and calling plugins. An error that a hook or an activate
 * function sets keeps its own domain. A full queue is `G_IO_ERROR_WOULD_BLOCK`.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_PLUGIN_ERROR_UNREADABLE,
  FERRY_PLUGIN_ERROR_BAD_MANIFEST,
  FERRY_PLUGIN_ERROR_NOT_A_PLUGIN,
  FERRY_PLUGIN_ERROR_WRONG_ABI,
  FERRY_PLUGIN_ERROR_LINK_FAILED,
  FERRY_PLUGIN_ERROR_DEPENDENCY,
  FERRY_PLUGIN_ERROR_NEEDS_RESTART,
  FERRY_PLUGIN_ERROR_NOT_LOADED,
  FERRY_PLUGIN_ERROR_UNKNOWN_HOOK,
  FERRY_PLUGIN_ERROR_INVALID_ARGS,
  FERRY_PLUGIN_ERROR_FAILED,
  FERRY_PLUGIN_ERROR_NO_LOADER,
  FERRY_PLUGIN_ERROR_WRONG_TYPE,
  FERRY_PLUGIN_ERROR_BAD_EXTENSION,
  FERRY_PLUGIN_ERROR_DIED,
  FERRY_PLUGIN_ERROR_NO_ISOLATION,
} FerryPluginError;

FERRY_AVAILABLE_IN_ALL
GQuark ferry_plugin_error_quark    (void);
FERRY_AVAILABLE_IN_ALL
GType  ferry_plugin_error_get_type (void);

G_END_DECLS
