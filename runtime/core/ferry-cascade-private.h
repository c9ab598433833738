/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* Cancelling, finishing or freeing one future sets off the same for others, and ends in users' cancellation
 * handlers and destroy notifies. Each such step is taken through here, which keeps two rules:
 *
 *  1. Steps nest only so deep. Deeper ones are queued, and the outermost step on the stack takes
 *     them before it returns. So a chain of any length needs a bounded stack.
 *  2. The network thread takes only internal steps, which call no user's code themselves. It hands
 *     the others to a chore thread. */
typedef struct _FerryCascade FerryCascade;

/* @scope, which may be NULL, does not close until the step has been taken. */
void ferry_cascade_step (FerryHandle *scope, GDestroyNotify func, gpointer data, gboolean is_internal);

/* A step that may call a user's code, such as a destroy notify. */
static inline void
ferry_hand_off (FerryHandle *scope,
                GDestroyNotify func,
                gpointer data)
{
  ferry_cascade_step (scope, func, data, FALSE);
}

/* Takes the queued steps now, for a caller that is about to block and may be waiting for them. */
void ferry_cascade_drain (void);
