/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

G_BEGIN_DECLS

/**
 * FerryGioStartFunc:
 * @data: the data that was given with the function
 * @cancellable: cancelled when the future is
 * @callback: (scope async): to be called exactly once
 * @callback_data: the data for @callback
 *
 * Calls an `_async` function, passing its last three arguments on.
 */
typedef void (*FerryGioStartFunc) (gpointer data, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer callback_data);

/**
 * FerryGioFinishFunc:
 * @data: the data that was given with the function
 * @result: what the `_async` function reported
 * @error: return location for an error; never `NULL`
 *
 * Calls the matching `_finish` function. It has failed when it sets @error.
 *
 * Returns: (transfer full) (nullable): the future's result
 */
typedef gpointer (*FerryGioFinishFunc) (gpointer data, GAsyncResult *result, GError **error);

FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_spawn_gio (FerryHandle *handle, FerryGioStartFunc start, FerryGioFinishFunc finish, gpointer data, GDestroyNotify data_free, GDestroyNotify result_free);

/* Takes @future and borrows @task. Finish with g_task_propagate_pointer(). */
FERRY_AVAILABLE_IN_ALL
void ferry_future_return_to_task (FerryFuture *future, GTask *task);

G_END_DECLS
