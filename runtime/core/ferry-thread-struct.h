/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-batch-private.h"
#include "runtime/core/ferry-cascade-private.h"
#include "runtime/core/ferry-frame-private.h"
#include "runtime/platform/ferry-spin-private.h"

typedef struct _FerryPool FerryPool;

/* A started task never changes thread, so this may be used across a park. */
typedef struct
{
  FerryFrame *frame;
  FerryCascade *cascade;      /* (nullable) under way on the running stack */
  FerryHandle *network_root;  /* (nullable) the runtime whose network this thread drives */
  FerryBatch *batch;          /* (nullable) */
  FerryPool *searched_pool;   /* (nullable) counts on this thread to take its next job at once */
  FerryLoop *loop;            /* whose runnables are being run */
  int loop_depth;             /* g_main_depth() as that loop began to run them */
  int budget;                 /* steps that the running task may take before it yields */
  guint n_handovers;          /* switches from task to task that the loop still allows */
  guint n_own_workers;        /* current-thread runtimes made here, stopped ones too */
  guint32 turn_time;          /* coarse: when a worker's present turn began, or else 0 */
  gboolean blocks_on_network; /* it did so for its last transfer, and so probably will for its next */
  guint64 next_id;
  FerrySpin spin; /* for blocking waits */
} FerryThread;

extern FERRY_THREAD_LOCAL FerryThread ferry_thread;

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

/* The frame of the running work, looking through functions that it called in place. */
static inline FerryFrame *
ferry_frame_get_working (void)
{
  FerryFrame *frame = ferry_thread.frame;

  while (frame != NULL && frame->kind == FERRY_FRAME_CALL && frame->work == NULL)
    frame = frame->outer;

  return frame != NULL && frame->work != NULL ? frame : NULL;
}

/* The same if that is a task or job. */
static inline FerryFrame *
ferry_frame_get_waiting (void)
{
  FerryFrame *frame = ferry_frame_get_working ();

  return frame != NULL && frame->kind != FERRY_FRAME_CALL ? frame : NULL;
}

static inline gboolean
ferry_frame_is_task (FerryFrame *frame)
{
  return frame != NULL && frame->kind == FERRY_FRAME_TASK && g_main_depth () == ferry_thread.loop_depth;
}

/* Work that is started under a shield is spared by its scope until the frame exposes it. */
void ferry_frame_adopt_shielded (FerryFrame *frame, FerryFuture *future);
void ferry_frame_expose_shielded (FerryFrame *frame);

/* Whether the caller is part of @future's own work. */
gboolean ferry_thread_is_running (FerryFuture *future);

/* Whether the caller may be held up by a turn of the network loop: it has no loop of its own to keep going. */
gboolean ferry_thread_may_borrow (void);

/* What ferry_thread_enter_loop() replaced. */
typedef struct
{
  FerryFrame frame;
  FerryThread outer;
} FerryLoopEntry;

void ferry_thread_enter_loop (FerryLoop *loop, FerryLoopEntry *entry);
void ferry_thread_leave_loop (FerryLoopEntry *entry);
