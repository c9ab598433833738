/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
FerryPromise *ferry_promise_new             (FerryHandle     *handle,
                                             GDestroyNotify   result_free,
                                             FerryFuture    **future) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
GCancellable *ferry_promise_get_cancellable (FerryPromise *self);
FERRY_AVAILABLE_IN_ALL
void          ferry_promise_resolve         (FerryPromise *self,
                                             gpointer      value);
FERRY_AVAILABLE_IN_ALL
void          ferry_promise_reject          (FerryPromise *self,
                                             GError       *error);
FERRY_AVAILABLE_IN_ALL
void          ferry_promise_abandon         (FerryPromise *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryPromise, ferry_promise_abandon)

G_END_DECLS
