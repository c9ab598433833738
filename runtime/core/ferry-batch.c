/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

static void
flush (FerryBatch *self)
{
  for (guint i = 0; i < self->length; i++)
    self->entries[i].wake (self->entries[i].sleeper);
  self->length = 0;
}

void
ferry_batch_begin (FerryBatch *self)
{
  self->length = 0;
  ferry_thread.batch = self;
}

void
ferry_batch_end (FerryBatch *self)
{
  ferry_thread.batch = NULL;
  flush (self);
}

void
ferry_batch_wake (void (*wake) (gpointer sleeper),
                  gpointer sleeper)
{
  FerryBatch *self = ferry_thread.batch;

  if (self == NULL)
    {
      wake (sleeper);
      return;
    }

  if (self->length == FERRY_BATCH_SIZE)
    flush (self);

  self->entries[self->length].wake = wake;
  self->entries[self->length++].sleeper = sleeper;
}
