/* SPDX-License-Identifier: MIT */

/* Hooks with which to try ferry-host, well-behaved and not. */

#include <ferry.h>
#include <signal.h>

#ifndef BUILD
#define BUILD 1
#endif

/* Partial answers are printed by the main loop, which some of these hooks hold. */
static void
announce (const char *what)
{
  g_printerr ("toolbox: %s\n", what);
}

static GVariant *
build (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  return g_variant_new_printf ("build %d", BUILD);
}

static GVariant *
echo (FerryCall *call,
      GVariant *args,
      gpointer data,
      GError **error)
{
  return g_variant_ref (args);
}

static GVariant *
count (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  for (guint i = 1; i <= g_variant_get_uint32 (args); i++)
    {
      GVariant *number = g_variant_ref_sink (g_variant_new_uint32 (i));

      if (!ferry_sender_send (ferry_call_get_sender (call), number, error))
        {
          g_variant_unref (number);
          return NULL;
        }
    }

  return g_variant_new_string ("done");
}

static GVariant *
fail (FerryCall *call,
      GVariant *args,
      gpointer data,
      GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_FAILED, "Failed on purpose");

  return NULL;
}

static GVariant *
say (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  return ferry_call_defer (call, ferry_plugin_call_host (ferry_call_get_plugin (call), "log", args));
}

static GVariant *
stall (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  announce ("waiting");
  ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);
  announce ("woken");

  return NULL;
}

/* Keeps its thread for so many milliseconds, deaf to cancellation. */
static GVariant *
hog (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  announce ("hogging");
  g_usleep (g_variant_get_uint32 (args) * G_TIME_SPAN_MILLISECOND);

  return NULL;
}

static guint
recurse (guint depth) /* NOLINT(misc-no-recursion) */
{
  volatile char frame[512] = { 1 };

  return depth < G_MAXUINT ? recurse (depth + 1) + frame[depth % sizeof frame] : 0;
}

static GVariant *
overflow (FerryCall *call,
          GVariant *args,
          gpointer data,
          GError **error)
{
  return g_variant_new_uint32 (recurse (0));
}

static gpointer
raise_signal (gpointer number,
              GError **error)
{
  (void) raise (GPOINTER_TO_INT (number));

  return NULL;
}

/* The signal comes in a job of the call's. */
static GVariant *
crash (FerryCall *call,
       GVariant *number,
       gpointer data,
       GError **error)
{
  return ferry_call_defer (call, ferry_spawn_blocking (NULL, raise_signal, GINT_TO_POINTER (g_variant_get_int32 (number)), NULL, NULL));
}

static GVariant *
deactivate (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  announce ("deactivated");

  return NULL;
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  announce ("activated");

  ferry_plugin_add_hook (plugin, "build", "()", FERRY_HOOK_MODE_MAIN, build, NULL, NULL);
  ferry_plugin_add_typed_hook (plugin, "echo", "s", "s", "u", FERRY_HOOK_MODE_LOCAL, echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "count", "u", FERRY_HOOK_MODE_TASK, count, NULL, NULL);
  ferry_plugin_add_hook (plugin, "fail", "()", FERRY_HOOK_MODE_TASK, fail, NULL, NULL);
  ferry_plugin_add_hook (plugin, "say", "s", FERRY_HOOK_MODE_MAIN, say, NULL, NULL);
  ferry_plugin_add_hook (plugin, "stall", "()", FERRY_HOOK_MODE_BLOCKING, stall, NULL, NULL);
  ferry_plugin_add_hook (plugin, "hog-loop", "u", FERRY_HOOK_MODE_MAIN, hog, NULL, NULL);
  ferry_plugin_add_hook (plugin, "hog-thread", "u", FERRY_HOOK_MODE_BLOCKING, hog, NULL, NULL);
  ferry_plugin_add_hook (plugin, "overflow-main", "()", FERRY_HOOK_MODE_MAIN, overflow, NULL, NULL);
  ferry_plugin_add_hook (plugin, "overflow-blocking", "()", FERRY_HOOK_MODE_BLOCKING, overflow, NULL, NULL);
  ferry_plugin_add_hook (plugin, "overflow-task", "()", FERRY_HOOK_MODE_TASK, overflow, NULL, NULL);
  ferry_plugin_add_hook (plugin, "overflow-local", "()", FERRY_HOOK_MODE_LOCAL, overflow, NULL, NULL);
  ferry_plugin_add_hook (plugin, "raise", "i", FERRY_HOOK_MODE_MAIN, crash, NULL, NULL);
  ferry_plugin_add_hook (plugin, "deactivate", NULL, FERRY_HOOK_MODE_MAIN, deactivate, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
