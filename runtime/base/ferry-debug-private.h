/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

typedef enum
{
  FERRY_DEBUG_MPROTECT_GUARDS = 1 << 0,
} FerryDebugFlags;

/* From FERRY_DEBUG, read once. */
FerryDebugFlags ferry_debug_get_flags (void);
