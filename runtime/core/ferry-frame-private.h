/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/wait/ferry-current.h"
#include "runtime/core/ferry-wait-private.h"

typedef enum
{
  FERRY_FRAME_CALL, /* waits as its thread would without it */
  FERRY_FRAME_TASK,
  FERRY_FRAME_JOB,
  FERRY_FRAME_LOOP, /* no function, and no scope: it hides the frames outside it */
} FerryFrameKind;

/* A user's function that Ferry is running. It lives on that function's stack, and its fields are the runtime's. */
typedef struct _FerryFrame FerryFrame;

struct _FerryFrame
{
  FerryFrameKind kind;
  FerryHandle *scope; /* what a NULL handle means */
  FerryWork *work;    /* NULL for a function called in place, such as a plugin's activate */
  FerryWork *lender;  /* the task that lent this job its function, or NULL */
  FerryFrame *outer;
  gboolean shielded;
  gboolean unbudgeted;
  GPtrArray *shielded_work; /* (nullable) (element-type FerryFuture) started under its shield */
};

/* Between these two a NULL handle means @scope. The caller may wait just as it could before. */
void ferry_frame_enter (FerryFrame *self, FerryHandle *scope);
void ferry_frame_leave (FerryFrame *self);

/* The scope of the function that Ferry is running on this thread, or NULL. It takes no lock. */
FerryHandle *ferry_get_running_scope (void);

/* The data of the running task or job, if its function is @func. */
gpointer ferry_get_running_data (FerryFunc func);

/* Whether the caller is a task that may park: not a callback of a loop nested inside one. */
gboolean ferry_thread_is_in_task (void);
