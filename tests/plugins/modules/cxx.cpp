/* SPDX-License-Identifier: MIT */

/* A C++ plugin, built with the compiler's default visibility. */

#include <ferry.h>

#include "counters.hpp"

#ifdef WITH_REGEX
#include <regex>

static GVariant *
title (FerryCall *, GVariant *args, gpointer, GError **)
{
  std::cmatch match;

  if (!std::regex_search (g_variant_get_string (args, nullptr), match, std::regex ("<title>(.*)</title>")))
    return nullptr;

  return g_variant_new_int32 (static_cast<gint32> (match.length (1)));
}
#endif

inline int &
own_counter ()
{
  static int counter = BUILD * 100;

  return counter;
}

static GVariant *
count (FerryCall *, GVariant *, gpointer, GError **)
{
  return g_variant_new_int32 (++own_counter ());
}

/* Answers whether the library sees what the plugin wrote. */
static GVariant *
share (FerryCall *, GVariant *, gpointer, GError **)
{
  shared_counter () += BUILD;

  return g_variant_new_boolean (library_read_counter () == shared_counter ());
}

/* Waits while it handles an exception, and answers with the one that it then rethrows. */
static GVariant *
rethrow (FerryCall *, GVariant *args, gpointer, GError **error)
{
  try
    {
      try
        {
          throw static_cast<int> (g_variant_get_int32 (args));
        }
      catch (int ms)
        {
          ferry_await (ferry_sleep (nullptr, ms), error);
          throw;
        }
    }
  catch (int ms)
    {
      return g_variant_new_int32 (ms);
    }
}

static gboolean
activate (FerryPlugin *plugin, GError **)
{
  ferry_plugin_add_hook (plugin, "count", "()", FERRY_HOOK_MODE_MAIN, count, nullptr, nullptr);
  ferry_plugin_add_hook (plugin, "share", "()", FERRY_HOOK_MODE_MAIN, share, nullptr, nullptr);
  ferry_plugin_add_hook (plugin, "rethrow-local", "i", FERRY_HOOK_MODE_LOCAL, rethrow, nullptr, nullptr);
  ferry_plugin_add_hook (plugin, "rethrow-task", "i", FERRY_HOOK_MODE_TASK, rethrow, nullptr, nullptr);
#ifdef WITH_REGEX
  ferry_plugin_add_hook (plugin, "title-blocking", "s", FERRY_HOOK_MODE_BLOCKING, title, nullptr, nullptr);
  ferry_plugin_add_hook (plugin, "title-task", "s", FERRY_HOOK_MODE_TASK, title, nullptr, nullptr);
  ferry_plugin_add_hook (plugin, "title-local", "s", FERRY_HOOK_MODE_LOCAL, title, nullptr, nullptr);
#endif

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
