/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
FerryHandle *ferry_call_get_handle (FerryCall *self);
FERRY_AVAILABLE_IN_ALL
FerryPlugin *ferry_call_get_plugin (FerryCall *self);
FERRY_AVAILABLE_IN_ALL
FerrySender *ferry_call_get_sender (FerryCall *self);
FERRY_AVAILABLE_IN_ALL
GVariant    *ferry_call_defer      (FerryCall   *self,
                                    FerryFuture *future);

/* Safe in a signal handler. */
FERRY_AVAILABLE_IN_0_2
gboolean     ferry_get_running_hook (const char **plugin_id,
                                     const char **hook);

G_END_DECLS
