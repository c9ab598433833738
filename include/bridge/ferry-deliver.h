/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

/**
 * FerryResultFunc: (skip)
 * @value: (transfer full) (nullable): the result, or `NULL` after a failure
 * @error: (nullable): why the work failed, or `NULL`
 * @data: the data that was given with the function
 *
 * Receives a future's outcome at home.
 *
 * Since: 0.1
 */
typedef void (*FerryResultFunc) (gpointer      value,
                                 const GError *error,
                                 gpointer      data);

/**
 * FerryItemFunc: (skip)
 * @item: (transfer full) (nullable): the item
 * @data: the data that was given with the function
 *
 * Receives one item of a channel at home.
 *
 * Since: 0.1
 */
typedef void (*FerryItemFunc) (gpointer item,
                               gpointer data);

FERRY_AVAILABLE_IN_ALL
void         ferry_deliver      (FerryHandle     *handle,
                                 FerryFuture     *future,
                                 FerryResultFunc  func,
                                 gpointer         data,
                                 GDestroyNotify   data_free);
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_deliver_each (FerryHandle    *handle,
                                 FerryReceiver  *receiver,
                                 FerryItemFunc   func,
                                 gpointer        data,
                                 GDestroyNotify  data_free) G_GNUC_WARN_UNUSED_RESULT;

G_END_DECLS
