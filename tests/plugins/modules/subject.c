/* SPDX-License-Identifier: MIT */

/* A plugin that behaves, with hooks for all that a call can do. It needs nothing of the program that loads it. */

#include <ferry.h>
#include <stdatomic.h>
#include <unistd.h>

#ifndef BUILD
#define BUILD 1
#endif

#define HOOK(name) static GVariant *name (FerryCall *call, GVariant *args, gpointer data, GError **error)

static atomic_uint n_sent;

HOOK (echo)
{
  return g_variant_ref (args);
}

HOOK (build)
{
  return g_variant_new_int32 (BUILD);
}

HOOK (pid)
{
  return g_variant_new_int32 (getpid ());
}

HOOK (fail)
{
  const char *domain;
  int code;

  g_variant_get (args, "(&si)", &domain, &code);
  g_set_error_literal (error, g_quark_from_string (domain), code, "Failed on purpose");

  return NULL;
}

static gboolean
send_number (FerrySender *sender,
             guint number,
             GError **error)
{
  GVariant *partial = g_variant_ref_sink (g_variant_new_uint32 (number));

  if (ferry_sender_send (sender, partial, error))
    return TRUE;

  g_variant_unref (partial);

  return FALSE;
}

HOOK (count)
{
  n_sent = 0;
  while (n_sent < g_variant_get_uint32 (args))
    if (send_number (ferry_call_get_sender (call), n_sent, error))
      n_sent++;
    else
      return NULL;

  return g_variant_new_string ("done");
}

HOOK (sent)
{
  return g_variant_new_uint32 (n_sent);
}

HOOK (outlast_reader)
{
  if (send_number (ferry_call_get_sender (call), 0, error))
    ferry_await (ferry_sender_closed (ferry_call_get_sender (call)), error);

  return NULL;
}

/* Says that it has begun, with a partial answer, and lasts until it is cancelled. */
static gpointer
stall_with (gpointer sender,
            GError **error)
{
  return send_number (sender, 0, error) ? ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error) : NULL;
}

HOOK (stall)
{
  return stall_with (ferry_call_get_sender (call), error);
}

HOOK (stall_later)
{
  return ferry_call_defer (call, ferry_spawn (NULL, stall_with, ferry_sender_ref (ferry_call_get_sender (call)), (GDestroyNotify) ferry_sender_unref, NULL));
}

static FerryFuture *
call_host (FerryCall *call,
           GVariant *args)
{
  g_autoptr (GVariant) inner = NULL;
  const char *hook;

  g_variant_get (args, "(&sv)", &hook, &inner);

  return ferry_plugin_call_host (ferry_call_get_plugin (call), hook, inner);
}

HOOK (ask)
{
  return ferry_await (call_host (call, args), error);
}

HOOK (ask_later)
{
  return ferry_call_defer (call, call_host (call, args));
}

/* Calls a dependency, and passes its partial answers on. */
HOOK (relay)
{
  g_autoptr (FerryReceiver) partials = NULL;
  g_autoptr (GVariant) inner = NULL;
  const char *id, *hook;
  FerryFuture *answer;
  gpointer partial;

  g_variant_get (args, "(&s&sv)", &id, &hook, &inner);
  answer = ferry_plugin_call_streaming (ferry_plugin_find_dependency (ferry_call_get_plugin (call), id), hook, inner, 4, &partials);

  while (ferry_receiver_recv (partials, &partial, NULL))
    if (!ferry_sender_send (ferry_call_get_sender (call), partial, NULL))
      g_variant_unref (partial);

  return ferry_await (answer, error);
}

HOOK (inspect)
{
  FerryPlugin *dependency = ferry_plugin_find_dependency (ferry_call_get_plugin (call), g_variant_get_string (args, NULL));
  g_autofree char *type = NULL;

  ferry_plugin_query_hook (dependency, "count", &type, NULL);

  return g_variant_new ("(sms)", ferry_plugin_get_id (dependency), type);
}

HOOK (grow)
{
  ferry_plugin_add_hook (ferry_call_get_plugin (call), g_variant_get_string (args, NULL), "i", FERRY_HOOK_MODE_TASK, echo, NULL, NULL);
  ferry_plugin_set_concurrency (ferry_call_get_plugin (call), 2);

  return NULL;
}

HOOK (deactivate)
{
  return ferry_await (ferry_plugin_call_host (ferry_call_get_plugin (call), "note", g_variant_new_string ("deactivated")), error);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  static const char *const modes[] = { "main", "blocking", "task", "local" };

  if (g_str_equal (ferry_plugin_get_id (plugin), "unwilling"))
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_BUSY, "Not today");
      return FALSE;
    }

  if (g_str_equal (ferry_plugin_get_id (plugin), "extending"))
    ferry_plugin_add_extension (plugin, G_TYPE_ACTION_GROUP, G_TYPE_SIMPLE_ACTION_GROUP);

  if (g_str_equal (ferry_plugin_get_id (plugin), "eager"))
    {
      g_autoptr (GVariant) answer = ferry_block_on_timeout (NULL, ferry_plugin_call_host (plugin, "echo", NULL), 50000, error);

      if (answer == NULL)
        return FALSE;
    }

  for (FerryHookMode mode = 0; mode < G_N_ELEMENTS (modes); mode++)
    {
      g_autofree char *echo_name = g_strconcat ("echo-", modes[mode], NULL);
      g_autofree char *stall_name = g_strconcat ("stall-", modes[mode], NULL);

      ferry_plugin_add_hook (plugin, echo_name, NULL, mode, echo, NULL, NULL);
      ferry_plugin_add_hook (plugin, stall_name, "()", mode, mode == FERRY_HOOK_MODE_MAIN ? stall_later : stall, NULL, NULL);
    }

  ferry_plugin_add_hook (plugin, "build", "()", FERRY_HOOK_MODE_MAIN, build, NULL, NULL);
  ferry_plugin_add_hook (plugin, "pid", "()", FERRY_HOOK_MODE_MAIN, pid, NULL, NULL);
  ferry_plugin_add_hook (plugin, "fail", "(si)", FERRY_HOOK_MODE_TASK, fail, NULL, NULL);
  ferry_plugin_add_typed_hook (plugin, "count", "u", "s", "u", FERRY_HOOK_MODE_TASK, count, NULL, NULL);
  ferry_plugin_add_typed_hook (plugin, "echo-string", "*", "s", NULL, FERRY_HOOK_MODE_TASK, echo, NULL, NULL);
  ferry_plugin_add_hook (plugin, "sent", "()", FERRY_HOOK_MODE_MAIN, sent, NULL, NULL);
  ferry_plugin_add_hook (plugin, "outlast-reader", "()", FERRY_HOOK_MODE_TASK, outlast_reader, NULL, NULL);
  ferry_plugin_add_hook (plugin, "stall-later", "()", FERRY_HOOK_MODE_BLOCKING, stall_later, NULL, NULL);
  ferry_plugin_add_hook (plugin, "ask", "(sv)", FERRY_HOOK_MODE_BLOCKING, ask, NULL, NULL);
  ferry_plugin_add_hook (plugin, "ask-later", "(sv)", FERRY_HOOK_MODE_BLOCKING, ask_later, NULL, NULL);
  ferry_plugin_add_hook (plugin, "relay", "(ssv)", FERRY_HOOK_MODE_TASK, relay, NULL, NULL);
  ferry_plugin_add_hook (plugin, "inspect", "s", FERRY_HOOK_MODE_MAIN, inspect, NULL, NULL);
  ferry_plugin_add_hook (plugin, "grow", "s", FERRY_HOOK_MODE_MAIN, grow, NULL, NULL);
  ferry_plugin_add_hook (plugin, "deactivate", "()", FERRY_HOOK_MODE_LOCAL, deactivate, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
