/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/call/ferry-endpoint-private.h"

/* Follows a call that came from another process, whose queue and search for deadlocks it is part of. It lasts until the answer. */
typedef struct _FerryCallObserver FerryCallObserver;

struct _FerryCallObserver
{
  void (*deferred) (FerryCallObserver *self);                  /* a blocking hook has returned with no answer */
  void (*awaits) (FerryCallObserver *self, FerryFuture *work); /* that of the call for which it waits, or NULL */
};

/* Calls a hook of @callee's in the scope of @owner: the same plugin, or one that calls the host. It may have @limit
 * such calls unanswered. The endpoints must last until this returns, and until that scope has closed. */
FerryFuture *ferry_call_start (FerryEndpoint *callee,
                               FerryEndpoint *owner,
                               guint limit,
                               const char *name,
                               GVariant *args,
                               FerrySender *sender,
                               FerryCallObserver *observer);

/* The same news, for a forwarded call whose work has not ended. @awaited may be NULL, or any future. */
void ferry_call_leave_queue (FerryFuture *call);
gboolean ferry_call_set_awaited (FerryFuture *call, FerryFuture *awaited, GError **error);

/* NULL if the plugin has no such hook. */
FerryFuture *ferry_call_deactivate (FerryEndpoint *plugin);

/* A full reference to @args, which may be floating, or to () for NULL. */
static inline GVariant *
ferry_sink_args (GVariant *args)
{
  return g_variant_ref_sink (args != NULL ? args : g_variant_new_tuple (NULL, 0));
}
