/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* Memory for futures. Each thread keeps some of what it frees, since malloc() keeps only seven
 * blocks of a size at hand and work is often started by the hundred. Any thread may free a block. */
gpointer ferry_block_alloc0 (gsize size);

/* Returns TRUE now and then while the calling thread frees far more than it allocates, as after a burst. */
gboolean ferry_block_free (gpointer block, gsize size);

/* Lets the calling thread keep all that a burst of its own has used, for a second. In return it
 * calls ferry_blocks_trim() now and then, and sleeps for no longer than that returns. No call is long. */
void ferry_blocks_keep_bursts (void);
gint64 ferry_blocks_trim (void);

/* Gives the free pages of the whole heap back to the kernel. It takes long, and may hold up a malloc(). */
void ferry_heap_trim (void);
