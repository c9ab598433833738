/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/call/ferry-endpoint-private.h"

/* Calls a hook of @callee's in the scope of @owner: the same plugin, or one that calls the host. It may have @limit
 * such calls unanswered. The endpoints must last until this returns, and until that scope has closed. */
FerryFuture *ferry_call_start (FerryEndpoint *callee,
                               FerryEndpoint *owner,
                               guint limit,
                               const char *name,
                               GVariant *args,
                               FerrySender *sender);

/* NULL if the plugin has no such hook. */
FerryFuture *ferry_call_deactivate (FerryEndpoint *plugin);

/* A full reference to @args, which may be floating, or to () for NULL. */
static inline GVariant *
ferry_sink_args (GVariant *args)
{
  return g_variant_ref_sink (args != NULL ? args : g_variant_new_tuple (NULL, 0));
}
