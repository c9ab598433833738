/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_wait_fd (FerryHandle  *handle,
                            int           fd,
                            GIOCondition  condition) G_GNUC_WARN_UNUSED_RESULT;

G_END_DECLS
