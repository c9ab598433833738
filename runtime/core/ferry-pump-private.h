/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-loop-struct.h"

/* How long one dispatch may hold a host's loop, in microseconds. */
#define FERRY_SLICE 1000

/* Runs a FerryLoop from a GMainContext without starving anything else there. */
typedef struct _FerryPump FerryPump;

typedef struct
{
  /* Microseconds until there is something to run: 0 for now, or FERRY_NEVER. With
   * @about_to_sleep it must also see to it that new work wakes the context. */
  gint64 (*get_delay) (FerryLoop *loop, gboolean about_to_sleep);
  void (*run) (FerryLoop *loop, gint64 slice_end);

  /* It may run inside a main loop that is nested in one of its own runs. */
  gboolean can_recurse;
} FerryPumpClass;

/* @fd, unless -1, is readable when there is something to run. The pump keeps @loop
 * until the context has let go of it, so any thread may free it at any time. */
FerryPump *ferry_pump_new (const FerryPumpClass *klass, FerryLoop *loop, GMainContext *context, int fd);
void ferry_pump_free (FerryPump *self);

/* In place of freeing it: the pump lasts as long as its context, which calls @on_end with the loop as it goes. */
void ferry_pump_leave_to_context (FerryPump *self, GDestroyNotify on_end);
