/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_SCOPE (ferry_scope_get_type ())

FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryScope, ferry_scope, FERRY, SCOPE, GObject)

FERRY_AVAILABLE_IN_ALL
FerryScope  *ferry_scope_new          (FerryHandle *parent);
FERRY_AVAILABLE_IN_ALL
FerryHandle *ferry_scope_get_handle   (FerryScope *self);
FERRY_AVAILABLE_IN_ALL
FerryFuture *ferry_scope_close        (FerryScope *self,
                                       gint64      grace_ms) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
gboolean     ferry_scope_shutdown     (FerryScope  *self,
                                       gint64       grace_ms,
                                       gint64       timeout_ms,
                                       GError     **error);

FERRY_AVAILABLE_IN_ALL
FerryScope  *ferry_scope_new_pollable (FerryHandle  *parent,
                                       GError      **error);
FERRY_AVAILABLE_IN_ALL
int          ferry_scope_get_fd       (FerryScope *self);
FERRY_AVAILABLE_IN_ALL
void         ferry_scope_dispatch     (FerryScope *self);

FERRY_AVAILABLE_IN_0_2
void ferry_scope_close_on_signal (FerryScope *self,
                                  gpointer    object,
                                  const char *detailed_signal);

G_END_DECLS
