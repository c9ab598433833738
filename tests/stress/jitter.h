/* SPDX-License-Identifier: MIT */

#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Picks the places in the library that will be slow, and whether it is short of threads and stacks. */
void jitter_configure (uint32_t seed, bool scarce);

/* May yield or sleep. @site stands for a place in the source. */
void jitter_at (uint32_t site);

/* Whether the next thread or stack is to be refused. */
bool jitter_refuses (void);

/* How many sleeps have been injected so far. */
unsigned int jitter_count_delays (void);
