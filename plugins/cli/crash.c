/* SPDX-License-Identifier: MIT */

/* Names the plugin and the hook when a fatal signal ends the process. It calls only what is safe in a handler. */

#include <string.h>
#include <unistd.h>

#include "plugins/cli/cli.h"
#include "plugins/runner/ferry-crash-private.h"

static void
write_all (const char *const *parts)
{
  for (; *parts != NULL; parts++)
    if (write (STDERR_FILENO, *parts, strlen (*parts)) < 0)
      return;
}

static void
report (int signal,
        const char *signal_name,
        gboolean overflowed)
{
  const char *plugin;
  const char *hook;

  if (!ferry_get_running_hook (&plugin, &hook) || plugin == NULL)
    return;

  if (hook != NULL)
    write_all ((const char *[]){ "\nferry-host: Hook “", hook, "” of “", plugin, NULL });
  else
    write_all ((const char *[]){ "\nferry-host: Plugin “", plugin, NULL });

  write_all ((const char *[]){ overflowed ? "” overflowed its stack (" : "” crashed (", signal_name, ")\n", NULL });
}

void
name_crashes (void)
{
  ferry_catch_crashes (report);
}
