/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

G_BEGIN_DECLS

/**
 * FerryResultFunc:
 * @value: (transfer full) (nullable): the result, or `NULL` after a failure
 * @error: (nullable): why the work failed, or `NULL`
 * @data: the data that was given with the function
 *
 * Receives a future's outcome at home.
 */
typedef void (*FerryResultFunc) (gpointer value, const GError *error, gpointer data);

/**
 * FerryItemFunc:
 * @item: (transfer full) (nullable): the item
 * @data: the data that was given with the function
 *
 * Receives one item of a channel at home.
 */
typedef void (*FerryItemFunc) (gpointer item, gpointer data);

FERRY_AVAILABLE_IN_ALL
void ferry_deliver (FerryHandle *handle, FerryFuture *future, FerryResultFunc func, gpointer data, GDestroyNotify data_free);
FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    FerryFuture *
    ferry_deliver_each (FerryHandle *handle, FerryReceiver *receiver, FerryItemFunc func, gpointer data, GDestroyNotify data_free);

G_END_DECLS
