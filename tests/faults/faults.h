/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/runtimes.h"

typedef enum
{
  FAULT_ONCE,    /* only the chosen call fails */
  FAULT_LASTING, /* so does each later one */
} FaultSpan;

/* Of stand-ins.c */
extern atomic_int fault_n_mappings;
extern atomic_bool fault_old_kernel;       /* it has no guard regions */
extern _Atomic (Gate *) fault_thread_gate; /* holds up the start of the next thread */

/* Makes the @nth call of the function @name from now on fail with @error_number, counting from 1. */
void fault_arm (const char *name, int error_number, guint nth, FaultSpan span);

/* Returns whether a call has failed. */
gboolean fault_disarm (void);

/* For the stand-in of the function @name: whether this call is to fail. If so, errno is set. */
gboolean fault_strikes (const char *name);

/* Calls @trial with the first call of @name failing, then with the second, and so on until a trial
 * makes too few calls. @trial is given the span, and returns what fault_disarm() told it. */
void fault_sweep (const char *name, int error_number, FaultSpan span, gboolean (*trial) (FaultSpan span));

/* Calls @trial with no descriptor to spare, then with one, and so on until it returns TRUE.
 * @trial calls lift_descriptor_limit() before it checks that all works again. */
void sweep_descriptor_limit (gboolean (*trial) (void));
void lift_descriptor_limit (void);
