/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* Memory for a task to run on, with guard pages below it. */
typedef struct
{
  char *low; /* the usable part */
  gsize size;
  gboolean splits_mapping; /* its guard is a mapping of its own */
} FerryStack;

/* @size is rounded up to whole pages. */
gboolean ferry_stack_map (FerryStack *stack, gsize size, GError **error);
void ferry_stack_unmap (FerryStack stack);
