/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HOOK_OUTCOME (ferry_hook_outcome_get_type ())

typedef struct _FerryHookOutcome FerryHookOutcome;

FERRY_AVAILABLE_IN_ALL
GType             ferry_hook_outcome_get_type   (void);
FERRY_AVAILABLE_IN_ALL
FerryHookOutcome *ferry_hook_outcome_ref        (FerryHookOutcome *self);
FERRY_AVAILABLE_IN_ALL
void              ferry_hook_outcome_unref      (FerryHookOutcome *self);
FERRY_AVAILABLE_IN_ALL
FerryPlugin      *ferry_hook_outcome_get_plugin (FerryHookOutcome *self);
FERRY_AVAILABLE_IN_ALL
GVariant         *ferry_hook_outcome_get_answer (FerryHookOutcome  *self,
                                                 GError           **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHookOutcome, ferry_hook_outcome_unref)

G_END_DECLS
