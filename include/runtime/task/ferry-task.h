/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_spawn       (FerryHandle    *handle,
                                FerryFunc       func,
                                gpointer        data,
                                GDestroyNotify  data_free,
                                GDestroyNotify  result_free) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_spawn_local (FerryHandle    *handle,
                                FerryFunc       func,
                                gpointer        data,
                                GDestroyNotify  data_free,
                                GDestroyNotify  result_free) G_GNUC_WARN_UNUSED_RESULT;

G_END_DECLS
