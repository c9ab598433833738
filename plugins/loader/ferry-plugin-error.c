/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-error.h"

/**
 * ferry_plugin_error_quark:
 *
 * Gets the domain of [error@Ferry.PluginError], from any thread.
 *
 * Returns: the quark
 * Since: 0.1
 */
GQuark
ferry_plugin_error_quark (void)
{
  /* Not G_DEFINE_QUARK, whose cache is written with no synchronisation. */
  return g_quark_from_static_string ("ferry-plugin-error-quark");
}

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryPluginError, ferry_plugin_error,
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_UNREADABLE, "unreadable"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_BAD_MANIFEST, "bad-manifest"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, "not-a-plugin"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_WRONG_ABI, "wrong-abi"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_LINK_FAILED, "link-failed"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_DEPENDENCY, "dependency"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_NEEDS_RESTART, "needs-restart"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_NOT_LOADED, "not-loaded"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "unknown-hook"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_INVALID_ARGS, "invalid-args"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_FAILED, "failed"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_NO_LOADER, "no-loader"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_WRONG_TYPE, "wrong-type"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_BAD_EXTENSION, "bad-extension"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_DIED, "died"),
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_NO_ISOLATION, "no-isolation"))
/* clang-format on */
