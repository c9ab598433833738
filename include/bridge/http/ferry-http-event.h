/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_HTTP_EVENT (ferry_http_event_get_type ())

typedef struct _FerryHttpEvent FerryHttpEvent;

FERRY_AVAILABLE_IN_ALL
GType           ferry_http_event_get_type  (void);
FERRY_AVAILABLE_IN_ALL
FerryHttpEvent *ferry_http_event_ref       (FerryHttpEvent *self);
FERRY_AVAILABLE_IN_ALL
void            ferry_http_event_unref     (FerryHttpEvent *self);
FERRY_AVAILABLE_IN_ALL
const char     *ferry_http_event_get_name  (FerryHttpEvent *self);
FERRY_AVAILABLE_IN_ALL
const char     *ferry_http_event_get_data  (FerryHttpEvent *self);
FERRY_AVAILABLE_IN_ALL
const char     *ferry_http_event_get_id    (FerryHttpEvent *self);
FERRY_AVAILABLE_IN_ALL
gint64          ferry_http_event_get_retry (FerryHttpEvent *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpEvent, ferry_http_event_unref)

G_END_DECLS
