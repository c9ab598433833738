/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* Memory for futures. Each thread keeps some of what it frees, since malloc() keeps only seven
 * blocks of a size at hand and work is often started by the hundred. Any thread may free a block. */
gpointer ferry_block_alloc0 (gsize size);
void ferry_block_free (gpointer block, gsize size);
