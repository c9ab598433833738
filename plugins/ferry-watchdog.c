/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-host-private.h"
#include "runtime/ferry-runtime-private.h"

void
ferry_watchdog_run (FerryRunnable *runnable)
{
  FerrySuspect *suspect = ferry_handle_get_monitor (runnable->scope).data;
  FerryInstance *instance = suspect->instance;

  /* The turn may end the work, and so let an unload finish. */
  g_autoptr (FerryInstance) host_instance = ferry_instance_ref (instance->host != NULL ? instance->host : instance);
  g_autoptr (FerryPlugin) plugin = instance->plugin != NULL ? g_object_ref (instance->plugin) : NULL;
  g_autoptr (GRefString) hook = suspect->hook != NULL ? g_ref_string_acquire (suspect->hook) : NULL;
  g_autoptr (FerryPluginHost) host = NULL;
  gint64 start = g_get_monotonic_time ();
  gboolean on_main_loop = ferry_handle_get_home (runnable->scope) == ferry_handle_get_home (instance->scope);
  gint64 ms;

  ferry_work_run (runnable);

  ms = (g_get_monotonic_time () - start) / G_TIME_SPAN_MILLISECOND;
  if (!on_main_loop || ms < atomic_load (&host_instance->stall_threshold_ms))
    return;

  host = g_weak_ref_get (&host_instance->object);
  if (host != NULL)
    ferry_plugin_host_report_stall (host, plugin, hook, ms);
}
