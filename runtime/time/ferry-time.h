/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
gint64 ferry_get_time (FerryHandle *handle);
FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_sleep (FerryHandle *handle, gint64 ms);
FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_timeout (FerryHandle *handle, FerryFuture *future, gint64 ms);

G_END_DECLS
