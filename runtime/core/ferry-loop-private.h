/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

typedef struct _FerryLoop FerryLoop;

/* Something for a loop to run once. It is embedded in its user's struct, and
 * may be posted again as soon as @run has been entered. */
typedef struct _FerryRunnable FerryRunnable;

struct _FerryRunnable
{
  FerryRunnable *next;
  void (*run) (FerryRunnable *runnable);
  FerryHandle *scope; /* (unowned) whose code it runs; NULL if none's, and then no wind-up at home runs it */
};

typedef struct
{
  FerryRunnable *head;
  FerryRunnable *tail;
} FerryRunQueue;

/* From any thread; it never runs @runnable itself. It fails only on a worker that has
 * stopped for good, which none does while its runtime has work in any scope. */
gboolean ferry_loop_post (FerryLoop *self, FerryRunnable *runnable);
void ferry_loop_notify (FerryLoop *self);

static inline void
ferry_run_queue_push (FerryRunQueue *queue,
                      FerryRunnable *runnable)
{
  runnable->next = NULL;
  if (queue->head == NULL)
    queue->head = runnable;
  else
    queue->tail->next = runnable;
  queue->tail = runnable;
}

static inline FerryRunnable *
ferry_run_queue_pop (FerryRunQueue *queue)
{
  FerryRunnable *runnable = queue->head;

  if (runnable != NULL)
    queue->head = runnable->next;

  return runnable;
}

/* Moves all of @from to the end of @queue. */
static inline void
ferry_run_queue_splice (FerryRunQueue *queue,
                        FerryRunQueue *from)
{
  if (from->head == NULL)
    return;

  if (queue->head == NULL)
    queue->head = from->head;
  else
    queue->tail->next = from->head;
  queue->tail = from->tail;
  from->head = NULL;
}
