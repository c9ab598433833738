/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_wait_fd (FerryHandle *handle, int fd, GIOCondition condition);

G_END_DECLS
