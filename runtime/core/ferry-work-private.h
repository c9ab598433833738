/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-handle-private.h"

/* Work is a future that runs a user's function: a task, a job, or a callback at home.
 *
 * It is started in three steps, so that a caller can queue it behind a limit of its own. Once it has
 * entered its scope it ends if it is cancelled, like any work that has not started. Call
 * ferry_work_submit() exactly once on it, even if it has ended, and keep a reference until then. */

/* A plain function on the home loop, with no stack of its own: it cannot wait. */
extern const FerryFutureClass ferry_callback_class;

FerryFuture *ferry_work_new (const FerryFutureClass *klass,
                             FerryHandle *scope,
                             FerryFunc func,
                             gpointer data,
                             GDestroyNotify data_free,
                             GDestroyNotify result_free);

/* Enters the scope, or is turned away, ends and returns FALSE. */
gboolean ferry_work_enter (FerryFuture *work);
void ferry_work_submit (FerryFuture *work);

/* Polled work is woken by the @waiter that it gives to this. @awaited, for dumps, may be NULL. */
void ferry_work_init_waiter (FerryFuture *work, FerryWaiter *waiter, FerryFuture *awaited);

/* In place of submitting polled work: it is first polled once it has been woken. */
void ferry_work_park (FerryFuture *work);

/* When polled work that loops should give the host its turn. */
gint64 ferry_work_get_slice_end (FerryFuture *work);

/* Whether @work descends from a job. Ask before submitting it. */
gboolean ferry_work_is_nested (FerryFuture *work);

/* The find_deadlock function of work. */
const char *ferry_work_find_deadlock (FerryFuture *work, FerryWait *wait);

/* What a monitor calls to run the work that it wraps. */
void ferry_work_run (FerryRunnable *runnable);

/* Work has a label, which may be NULL, and hands it down to the work that it starts. These are of the
 * running work. Swapping takes @label and returns the one before; outside any work it returns @label. */
GBytes *ferry_get_label (void);
GBytes *ferry_swap_label (GBytes *label);
