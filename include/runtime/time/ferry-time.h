/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
gint64       ferry_handle_get_time (FerryHandle *self);
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_sleep           (FerryHandle *handle,
                                    gint64       ms) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_timeout         (FerryHandle *handle,
                                    FerryFuture *future,
                                    gint64       ms) G_GNUC_WARN_UNUSED_RESULT;

G_END_DECLS
