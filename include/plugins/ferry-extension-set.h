/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-host.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_EXTENSION_SET (ferry_extension_set_get_type ())

/* A GListModel of the interface.
 *
 * Signals: "extension-added" and "extension-removed" (plugin, extension). */
FERRY_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (FerryExtensionSet, ferry_extension_set, FERRY, EXTENSION_SET, GObject)

FERRY_AVAILABLE_IN_0_2
FerryExtensionSet *ferry_extension_set_new                 (FerryPluginHost *host,
                                                            GType            interface_type,
                                                            const char      *first_property,
                                                            ...);
FERRY_AVAILABLE_IN_0_2
FerryExtensionSet *ferry_extension_set_new_with_properties (FerryPluginHost  *host,
                                                            GType             interface_type,
                                                            guint             n_properties,
                                                            const char      **names,
                                                            const GValue     *values,
                                                            GError          **error);

FERRY_AVAILABLE_IN_0_2
FerryPlugin       *ferry_extension_set_get_plugin          (FerryExtensionSet *self,
                                                            gpointer           extension);
FERRY_AVAILABLE_IN_0_2
gpointer           ferry_extension_set_get_extension       (FerryExtensionSet *self,
                                                            FerryPlugin       *plugin);

G_END_DECLS
