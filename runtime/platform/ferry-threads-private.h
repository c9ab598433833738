/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* The threads of one runtime. Each thread that ends joins the one that ended
 * before it, so at most one is ever left to join. */
typedef struct _FerryThreads FerryThreads;

typedef enum
{
  FERRY_THREAD_OWN_CODE,   /* takes none of the host's asynchronous signals */
  FERRY_THREAD_USERS_CODE, /* has the mask of the runtime's maker, which child processes inherit */
} FerryThreadKind;

FerryThreads *ferry_threads_new (void);
void ferry_threads_unref (FerryThreads *self);

/* A @stack_size of 0 is the system's default. */
gboolean ferry_threads_start (FerryThreads *self, FerryThreadKind kind, const char *name, gsize stack_size, void (*func) (gpointer data), gpointer data, GError **error);

/* Between these two, a join waits as it would for a thread. */
void ferry_threads_count_in (FerryThreads *self);
void ferry_threads_count_out (FerryThreads *self);

/* Returns whether every thread had ended by @deadline, on the monotonic clock. */
gboolean ferry_threads_join (FerryThreads *self, gint64 deadline);
