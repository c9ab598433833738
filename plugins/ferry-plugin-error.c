/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-error.h"

/* clang-format off */
G_DEFINE_QUARK (ferry-plugin-error-quark, ferry_plugin_error)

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
                    G_DEFINE_ENUM_VALUE (FERRY_PLUGIN_ERROR_FAILED, "failed"))
/* clang-format on */
