/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin.h"

G_BEGIN_DECLS

#define FERRY_TYPE_OUTCOME (ferry_outcome_get_type ())

typedef struct _FerryOutcome FerryOutcome;

FERRY_AVAILABLE_IN_ALL
GType ferry_outcome_get_type (void);
FERRY_AVAILABLE_IN_ALL
FerryOutcome *ferry_outcome_ref (FerryOutcome *self);
FERRY_AVAILABLE_IN_ALL
void ferry_outcome_unref (FerryOutcome *self);
FERRY_AVAILABLE_IN_ALL
FerryPlugin *ferry_outcome_get_plugin (FerryOutcome *self);
FERRY_AVAILABLE_IN_ALL
GVariant *ferry_outcome_get_answer (FerryOutcome *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryOutcome, ferry_outcome_unref)

G_END_DECLS
