/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_RUNTIME (ferry_runtime_get_type ())

FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryRuntime, ferry_runtime, FERRY, RUNTIME, GObject)

/**
 * FerryThreadFunc: (skip)
 * @data: the data that was given with the function
 *
 * Called on a pool thread as it starts or stops.
 *
 * Since: 0.1
 */
typedef void (*FerryThreadFunc) (gpointer data);

FERRY_AVAILABLE_IN_ALL
FerryRuntime *ferry_runtime_new              (GError     **error,
                                              const char  *first_property,
                                              ...);
FERRY_AVAILABLE_IN_ALL
FerryHandle  *ferry_runtime_get_handle       (FerryRuntime *self);
FERRY_AVAILABLE_IN_ALL
void          ferry_runtime_set_thread_hooks (FerryRuntime    *self,
                                              FerryThreadFunc  on_start,
                                              FerryThreadFunc  on_stop,
                                              gpointer         data,
                                              GDestroyNotify   data_free);
FERRY_AVAILABLE_IN_ALL
gboolean      ferry_runtime_shutdown         (FerryRuntime  *self,
                                              gint64         timeout_ms,
                                              GError       **error);

FERRY_AVAILABLE_IN_ALL
gboolean      ferry_runtime_pause_clock      (FerryRuntime  *self,
                                              GError       **error);
FERRY_AVAILABLE_IN_ALL
void          ferry_runtime_advance_clock    (FerryRuntime *self,
                                              gint64        ms);
FERRY_AVAILABLE_IN_ALL
void          ferry_runtime_resume_clock     (FerryRuntime *self);

G_END_DECLS
