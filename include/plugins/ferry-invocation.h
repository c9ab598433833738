/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-host.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_INVOCATION (ferry_invocation_get_type ())

FERRY_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (FerryInvocation, ferry_invocation, FERRY, INVOCATION, GObject)

/**
 * FerryHandlerFunc:
 * @invocation: the call; keep a reference in order to answer later
 * @args: the arguments, of the type that the hook declared
 * @data: (closure): the data that was given with the function
 *
 * The body of a hook in any language. It answers through @invocation.
 *
 * Since: 0.2
 */
typedef void (*FerryHandlerFunc) (FerryInvocation *invocation,
                                  GVariant        *args,
                                  gpointer         data);

FERRY_AVAILABLE_IN_0_2
void          ferry_plugin_add_handler             (FerryPlugin      *self,
                                                    const char       *name,
                                                    const char       *args_type,
                                                    const char       *answer_type,
                                                    const char       *partial_type,
                                                    FerryHookMode     mode,
                                                    FerryHandlerFunc  func,
                                                    gpointer          data,
                                                    GDestroyNotify    data_free);
FERRY_AVAILABLE_IN_0_2
void          ferry_plugin_host_add_handler        (FerryPluginHost  *self,
                                                    const char       *name,
                                                    const char       *args_type,
                                                    const char       *answer_type,
                                                    FerryHookMode     mode,
                                                    FerryHandlerFunc  func,
                                                    gpointer          data,
                                                    GDestroyNotify    data_free);

FERRY_AVAILABLE_IN_0_2
FerryPlugin  *ferry_invocation_get_plugin          (FerryInvocation *self);
FERRY_AVAILABLE_IN_0_2
FerryHandle  *ferry_invocation_get_handle          (FerryInvocation *self);
FERRY_AVAILABLE_IN_0_2
GCancellable *ferry_invocation_get_cancellable     (FerryInvocation *self);

FERRY_AVAILABLE_IN_0_2
void          ferry_invocation_return_value        (FerryInvocation *self,
                                                    GVariant        *answer);
FERRY_AVAILABLE_IN_0_2
void          ferry_invocation_return_error        (FerryInvocation *self,
                                                    const GError    *error);

FERRY_AVAILABLE_IN_0_2
gboolean      ferry_invocation_send_partial        (FerryInvocation  *self,
                                                    GVariant         *partial,
                                                    GError          **error);
FERRY_AVAILABLE_IN_0_2
void          ferry_invocation_send_partial_async  (FerryInvocation     *self,
                                                    GVariant            *partial,
                                                    GCancellable        *cancellable,
                                                    GAsyncReadyCallback  callback,
                                                    gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
gboolean      ferry_invocation_send_partial_finish (FerryInvocation  *self,
                                                    GAsyncResult     *result,
                                                    GError          **error);

G_END_DECLS
