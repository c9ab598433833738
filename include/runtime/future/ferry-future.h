/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_FUTURE (ferry_future_get_type ())

FERRY_AVAILABLE_IN_ALL
GType        ferry_future_get_type  (void);
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_future_ref       (FerryFuture *self);
FERRY_AVAILABLE_IN_ALL
void         ferry_future_unref     (FerryFuture *self);
FERRY_AVAILABLE_IN_ALL
void         ferry_future_cancel    (FerryFuture *self);
FERRY_AVAILABLE_IN_ALL
gboolean     ferry_future_is_done   (FerryFuture *self);
FERRY_AVAILABLE_IN_ALL
guint64      ferry_future_get_id    (FerryFuture *self);
FERRY_AVAILABLE_IN_ALL
void         ferry_future_set_name  (FerryFuture *self,
                                     const char  *name);

FERRY_AVAILABLE_IN_ALL
gpointer     ferry_await            (FerryFuture  *future,
                                     GError      **error);
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_with_cancellable (FerryFuture  *future,
                                     GCancellable *cancellable) G_GNUC_WARN_UNUSED_RESULT;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryFuture, ferry_future_unref)

G_END_DECLS
