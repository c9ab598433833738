/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-loop-private.h"

#define FERRY_BATCH_SIZE 64

/* Holds back the system calls by which a thread wakes others. A thread that is woken for the first result of many
 * takes the core from the one that makes them, only to sleep again. So the network loop wakes at the end of its turn.
 * No thread that runs a user's code may do so, as that turn might never end. */
typedef struct
{
  guint length;
  struct
  {
    void (*wake) (gpointer sleeper);
    gpointer sleeper;
  } entries[FERRY_BATCH_SIZE];
} FerryBatch;

/* For the calling thread. Batches do not nest. */
void ferry_batch_begin (FerryBatch *self);
void ferry_batch_end (FerryBatch *self);

/* Calls @wake at the end of the thread's batch, or at once if it has none. */
void ferry_batch_wake (void (*wake) (gpointer sleeper), gpointer sleeper);
