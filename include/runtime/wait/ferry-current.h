/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
guint64       ferry_get_current_id  (void);
FERRY_AVAILABLE_IN_ALL
GCancellable *ferry_get_cancellable (void);
FERRY_AVAILABLE_IN_0_2
gboolean      ferry_is_cancelled    (void);
FERRY_AVAILABLE_IN_ALL
gpointer      ferry_run_shielded    (FerryFunc   func,
                                     gpointer    data,
                                     GError    **error);

FERRY_AVAILABLE_IN_ALL
gboolean      ferry_yield           (GError **error);
FERRY_AVAILABLE_IN_ALL
gboolean      ferry_spend_budget    (GError **error);
FERRY_AVAILABLE_IN_ALL
gboolean      ferry_has_budget      (void);
FERRY_AVAILABLE_IN_ALL
gpointer      ferry_run_unbudgeted  (FerryFunc   func,
                                     gpointer    data,
                                     GError    **error);

G_END_DECLS
