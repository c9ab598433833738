/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

/**
 * FerryGioStartFunc: (skip)
 * @data: the data that was given with the function
 * @cancellable: cancelled when the future is
 * @callback: (scope async): to be called exactly once
 * @callback_data: the data for @callback
 *
 * Calls an `_async` function, passing its last three arguments on.
 *
 * Since: 0.1
 */
typedef void (*FerryGioStartFunc) (gpointer             data,
                                   GCancellable        *cancellable,
                                   GAsyncReadyCallback  callback,
                                   gpointer             callback_data);

/**
 * FerryGioFinishFunc: (skip)
 * @data: the data that was given with the function
 * @result: what the `_async` function reported
 * @error: return location for an error; never `NULL`
 *
 * Calls the matching `_finish` function. It has failed when it sets @error.
 *
 * Returns: (transfer full) (nullable): the future's result
 * Since: 0.1
 */
typedef gpointer (*FerryGioFinishFunc) (gpointer       data,
                                        GAsyncResult  *result,
                                        GError       **error);

FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_spawn_gio              (FerryHandle        *handle,
                                           FerryGioStartFunc   start,
                                           FerryGioFinishFunc  finish,
                                           gpointer            data,
                                           GDestroyNotify      data_free,
                                           GDestroyNotify      result_free) G_GNUC_WARN_UNUSED_RESULT;

/* Takes @self and borrows @task. Finish with g_task_propagate_pointer(). */
FERRY_AVAILABLE_IN_ALL
void         ferry_future_return_to_gtask (FerryFuture *self,
                                           GTask       *task);

G_END_DECLS
