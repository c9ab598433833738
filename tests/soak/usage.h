/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* The most that the process has been seen to hold. Starts zeroed. */
typedef struct
{
  guint64 resident_kib;
  guint64 heap_kib; /* allocated and not freed */
  guint64 n_threads;
  guint64 n_descriptors;
} Usage;

void usage_observe (Usage *self);
