/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"
#include "runtime/wait/ferry-current.h"

typedef enum
{
  FERRY_FRAME_CALL, /* waits as its thread would without it */
  FERRY_FRAME_TASK,
  FERRY_FRAME_JOB,
} FerryFrameKind;

/* A user's function that Ferry is running. It lives on that function's stack. */
struct _FerryFrame
{
  FerryFrameKind kind;
  FerryHandle *scope; /* what a NULL handle means */
  FerryWork *work;    /* NULL for a function called in place, such as a plugin's activate */
  FerryWork *lender;  /* the task that lent this job its function, or NULL */
  FerryPool *pool;    /* of a job */
  FerryFrame *outer;
  gboolean shielded;
  gboolean unbudgeted;
};

/* A started task never changes thread, so this may be used across a park. */
typedef struct
{
  FerryFrame *frame;
  FerryLoop *loop; /* whose runnables are being run */
  int loop_depth;  /* g_main_depth() as that loop began to run them */
  int budget;      /* of the running task */
  guint pollable_depth;
  guint n_own_workers; /* current-thread runtimes made here, stopped ones too */
  guint64 next_id;
} FerryThread;

/* glibc keeps room for a little initial-exec storage in libraries that are loaded late. */
#ifdef __GLIBC__
#define FERRY_THREAD_LOCAL _Thread_local __attribute__ ((tls_model ("initial-exec")))
#else
#define FERRY_THREAD_LOCAL _Thread_local
#endif

extern FERRY_THREAD_LOCAL FerryThread ferry_thread;

/* Makes a frame current: `FerryFrame frame = { .scope = handle };` is enough. */
static inline void
ferry_frame_push (FerryFrame *frame)
{
  frame->outer = ferry_thread.frame;
  ferry_thread.frame = frame;
}

static inline void
ferry_frame_pop (FerryFrame *frame)
{
  ferry_thread.frame = frame->outer;
}

/* The frame of the running task or job, looking through functions that it called in place. */
static inline FerryFrame *
ferry_frame_get_waiting (void)
{
  FerryFrame *frame = ferry_thread.frame;

  while (frame != NULL && frame->work == NULL)
    frame = frame->outer;

  return frame != NULL && frame->kind != FERRY_FRAME_CALL ? frame : NULL;
}

/* Whether the caller is a task that may park: not a callback of a loop nested inside one. */
gboolean ferry_thread_is_in_task (void);
gboolean ferry_thread_is_in_main_loop (void);

/* What ferry_thread_enter_loop() replaced. */
typedef struct
{
  FerryLoop *loop;
  FerryFrame *frame;
  int loop_depth;
  int budget;
} FerryLoopEntry;

void ferry_thread_enter_loop (FerryLoop *loop, FerryLoopEntry *entry);
void ferry_thread_leave_loop (FerryLoopEntry *entry);
