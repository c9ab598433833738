/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
gpointer ferry_block_on         (FerryHandle  *handle,
                                 FerryFuture  *future,
                                 GError      **error);
FERRY_AVAILABLE_IN_ALL
gpointer ferry_block_on_timeout (FerryHandle  *handle,
                                 FerryFuture  *future,
                                 gint64        timeout_ms,
                                 GError      **error);
FERRY_AVAILABLE_IN_ALL
gpointer ferry_block_in_place   (FerryFunc        func,
                                 gpointer         data,
                                 GDestroyNotify   result_free,
                                 GError         **error);

G_END_DECLS
