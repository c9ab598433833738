/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

void
ferry_batch_begin (FerryBatch *self)
{
  self->length = 0;
  ferry_thread.batch = self;
}

void
ferry_batch_end (FerryBatch *self)
{
  /* First, since one wake may lead to another. */
  ferry_thread.batch = NULL;

  for (guint i = 0; i < self->length; i++)
    self->entries[i].wake (self->entries[i].sleeper);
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
    {
      ferry_batch_end (self);
      ferry_batch_begin (self);
    }

  self->entries[self->length].wake = wake;
  self->entries[self->length++].sleeper = sleeper;
}
