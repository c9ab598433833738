/* SPDX-License-Identifier: MIT */

#pragma once

#include <stddef.h>

/* The bytes that the process has allocated and not freed, in the allocator's arenas. */
size_t heap_get_arena_size (void);

/* With the blocks that have a mapping of their own. */
size_t heap_get_size (void);
