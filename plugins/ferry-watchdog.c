/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-call-private.h"
#include "plugins/ferry-plugin-host-private.h"

void
ferry_watchdog_run (FerryRunnable *runnable)
{
  FerryWork *work = FERRY_CONTAINER_OF (runnable, FerryWork, waker.runnable);
  FerryCall *call = work->data;

  /* The turn may answer the call, and so let an unload finish. */
  G_GNUC_UNUSED g_autoptr (FerryFuture) held = ferry_future_ref (&call->future);
  g_autoptr (FerryPlugin) plugin = g_object_ref (call->owner->plugin);
  g_autoptr (FerryPluginHost) host = NULL;
  gint64 start = g_get_monotonic_time ();
  gint64 ms;

  ((const FerryWorkClass *) work->future.klass)->run (runnable);

  ms = (g_get_monotonic_time () - start) / G_TIME_SPAN_MILLISECOND;
  if (ms < atomic_load (&call->owner->host->stall_threshold_ms))
    return;

  host = g_weak_ref_get (&call->owner->host->object);
  if (host != NULL)
    ferry_plugin_host_report_stall (host, call->callee == call->owner ? plugin : NULL, call->hook, ms);
}
