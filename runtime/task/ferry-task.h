/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_spawn (FerryHandle *handle, FerryFunc func, gpointer data, GDestroyNotify data_free, GDestroyNotify result_free);
FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_spawn_local (FerryHandle *handle, FerryFunc func, gpointer data, GDestroyNotify data_free, GDestroyNotify result_free);

G_END_DECLS
