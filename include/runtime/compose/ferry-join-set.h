/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_JOIN_SET (ferry_join_set_get_type ())

typedef struct _FerryJoinSet FerryJoinSet;

FERRY_AVAILABLE_IN_ALL
GType         ferry_join_set_get_type   (void);
FERRY_AVAILABLE_IN_ALL
FerryJoinSet *ferry_join_set_new        (void);
FERRY_AVAILABLE_IN_ALL
FerryJoinSet *ferry_join_set_ref        (FerryJoinSet *self);
FERRY_AVAILABLE_IN_ALL
void          ferry_join_set_unref      (FerryJoinSet *self);
FERRY_AVAILABLE_IN_ALL
void          ferry_join_set_add        (FerryJoinSet *self,
                                         FerryFuture  *future);
FERRY_AVAILABLE_IN_ALL
gsize         ferry_join_set_get_size   (FerryJoinSet *self);
FERRY_AVAILABLE_IN_ALL
FerryFuture  *ferry_join_set_next       (FerryJoinSet  *self,
                                         GError       **error) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture  *ferry_join_set_ready      (FerryJoinSet *self) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
void          ferry_join_set_cancel_all (FerryJoinSet *self);
FERRY_AVAILABLE_IN_ALL
void          ferry_join_set_detach_all (FerryJoinSet *self);
FERRY_AVAILABLE_IN_ALL
gboolean      ferry_join_set_shutdown   (FerryJoinSet  *self,
                                         GError       **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryJoinSet, ferry_join_set_unref)

G_END_DECLS
