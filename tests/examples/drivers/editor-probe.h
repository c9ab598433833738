/* SPDX-License-Identifier: MIT */

#pragma once

#include "examples/editor/editor.h"

/* The test program defines this, and the probe counts in it. */
typedef struct
{
  const char *prompt_url; /* answers at once; the window's own never does */
  guint n_callbacks;
  guint n_late_callbacks;
} ProbeTally;

extern __attribute__ ((visibility ("default"))) ProbeTally probe_tally;
