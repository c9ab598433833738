/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_SELECT_FLAGS (ferry_select_flags_get_type ())

/**
 * FerrySelectFlags: (skip)
 * @FERRY_SELECT_NONE: of several finished futures, pick one at random, so that none is starved
 * @FERRY_SELECT_BIASED: pick the first in the order given
 *
 * How [func@Ferry.select] chooses.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_SELECT_NONE = 0,
  FERRY_SELECT_BIASED = 1 << 0,
} FerrySelectFlags;

FERRY_AVAILABLE_IN_ALL
GType        ferry_select_flags_get_type (void);
FERRY_AVAILABLE_IN_ALL
int          ferry_select                (FerryFuture      **futures,
                                          gsize              n_futures,
                                          FerrySelectFlags   flags,
                                          GError           **error);
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_race                  (FerryHandle  *handle,
                                          FerryFuture **futures,
                                          gsize         n_futures) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_all                   (FerryHandle  *handle,
                                          FerryFuture **futures,
                                          gsize         n_futures) G_GNUC_WARN_UNUSED_RESULT;

G_END_DECLS
