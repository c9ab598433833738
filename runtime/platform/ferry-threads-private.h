/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-signals-private.h"

/* The threads of one runtime. Each thread that ends joins the one that ended
 * before it, so at most one is ever left to join. */
typedef struct _FerryThreads FerryThreads;

typedef enum
{
  FERRY_THREAD_PLAIN,  /* users' code has the mask of the runtime's maker */
  FERRY_THREAD_WORKER, /* the same with SIGPIPE, so that a task's write to a closed pipe only fails */
} FerryThreadKind;

FerryThreads *ferry_threads_new (void);
void ferry_threads_unref (FerryThreads *self);

/* Before the first thread starts, if nobody will join them. */
void ferry_threads_detach (FerryThreads *self);

/* A @stack_size of 0 is glibc's default, or else 8 MiB. The thread starts with its signals blocked; see FerrySignals. */
gboolean ferry_threads_start (FerryThreads *self, FerryThreadKind kind, const char *name, gsize stack_size, void (*func) (gpointer data), gpointer data, GError **error);

/* Between these two, a join waits as it would for a thread. */
void ferry_threads_count_in (FerryThreads *self);
void ferry_threads_count_out (FerryThreads *self);

/* Returns whether every thread had ended by @deadline, on the monotonic clock. */
gboolean ferry_threads_join (FerryThreads *self, gint64 deadline);
