/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-host-private.h"
#include "runtime/debug/ferry-debug-private.h"

static void
run_timed (FerryRunnable *runnable)
{
  FerryWork *work = FERRY_CONTAINER_OF (runnable, FerryWork, waker.runnable);
  FerrySuspect *suspect = runnable->scope->turn_taker.data;
  FerryInstance *instance = suspect->instance;

  /* The turn may end the work, and so let an unload finish. */
  g_autoptr (FerryInstance) host_instance = ferry_instance_ref (instance->host != NULL ? instance->host : instance);
  g_autoptr (FerryPlugin) plugin = instance->plugin != NULL ? g_object_ref (instance->plugin) : NULL;
  g_autoptr (GRefString) hook = suspect->hook != NULL ? g_ref_string_acquire (suspect->hook) : NULL;
  g_autoptr (FerryPluginHost) host = NULL;
  gint64 start = g_get_monotonic_time ();
  gint64 ms;

  if (ferry_debug_is_on (FERRY_DEBUG_SLOW_TASKS))
    ferry_debug_run_timed (runnable);
  else
    ((const FerryWorkClass *) work->future.klass)->run (runnable);

  ms = (g_get_monotonic_time () - start) / G_TIME_SPAN_MILLISECOND;
  if (ms < atomic_load (&host_instance->stall_threshold_ms))
    return;

  host = g_weak_ref_get (&host_instance->object);
  if (host != NULL)
    ferry_plugin_host_report_stall (host, plugin, hook, ms);
}

void
ferry_watchdog_watch (FerryHandle *scope,
                      FerrySuspect *suspect)
{
  scope->turn_taker = (FerryTurnTaker){ run_timed, suspect };
}
