/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HANDLE (ferry_handle_get_type ())

FERRY_AVAILABLE_IN_ALL
GType        ferry_handle_get_type    (void);
FERRY_AVAILABLE_IN_ALL
FerryHandle *ferry_handle_get_current (void);
FERRY_AVAILABLE_IN_ALL
FerryHandle *ferry_handle_for_object  (gpointer object);
FERRY_AVAILABLE_IN_ALL
FerryHandle *ferry_handle_ref         (FerryHandle *self);
FERRY_AVAILABLE_IN_ALL
void         ferry_handle_unref       (FerryHandle *self);
FERRY_AVAILABLE_IN_ALL
void         ferry_handle_set_name    (FerryHandle *self,
                                       const char  *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHandle, ferry_handle_unref)

G_END_DECLS
