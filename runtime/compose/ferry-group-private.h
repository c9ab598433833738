/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/future/ferry-future-private.h"

typedef enum
{
  FERRY_GROUP_SELECT, /* done with its first member; in no scope, and takes and cancels nothing */
  FERRY_GROUP_RACE,
  FERRY_GROUP_ALL,
} FerryGroupKind;

/* Marks the calling task or job as MOVED_ON, so that no search for a deadlock takes it to be waiting still. */
void ferry_group_note_moved_on (void);

/* A future that watches several others. It takes the references in @futures, but not the array. */
FerryFuture *ferry_group_new (FerryGroupKind kind,
                              FerryHandle *handle,
                              FerryFuture **futures,
                              gsize n_futures);
