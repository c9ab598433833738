/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/exec/ferry-executor-private.h"

typedef enum
{
  FERRY_GROUP_SELECT, /* done with its first member; in no scope, and takes and cancels nothing */
  FERRY_GROUP_RACE,
  FERRY_GROUP_ALL,
  FERRY_GROUP_TIMEOUT, /* a race of one member against @timeout_ms */
} FerryGroupKind;

/* A future that observes several others. It takes the references in @futures, but not the array.
 * A timeout takes @timed_out, the error that it gives; NULL is the usual one. */
FerryFuture *ferry_group_new (FerryGroupKind kind, FerryHandle *handle, FerryFuture **futures, gsize n_futures, gint64 timeout_ms, GError *timed_out);
