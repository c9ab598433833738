/* SPDX-License-Identifier: MIT */

/* Gives weechat-headless a keyboard and a screen: stdin and stdout. It does not use Ferry. */

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weechat-plugin.h>

WEECHAT_PLUGIN_NAME ("remote")
WEECHAT_PLUGIN_DESCRIPTION ("Runs the commands on stdin")
WEECHAT_PLUGIN_AUTHOR ("The Ferry project")
WEECHAT_PLUGIN_VERSION ("1.0")
WEECHAT_PLUGIN_LICENSE ("MIT")

int weechat_plugin_init (struct t_weechat_plugin *plugin, int argc, char **argv);

static struct t_weechat_plugin *weechat_plugin;

static int
run_command (const void *pointer,
             void *data,
             int fd)
{
  char line[4096];

  if (fgets (line, sizeof line, stdin) == NULL)
    return weechat_command (NULL, "/quit");

  line[strcspn (line, "\n")] = '\0';
  weechat_command (NULL, line);
  dprintf (STDOUT_FILENO, "ran %s\n", line);
  return WEECHAT_RC_OK;
}

static int
show_message (const void *pointer,
              void *data,
              struct t_gui_buffer *buffer,
              time_t date,
              int n_tags,
              const char **tags,
              int displayed,
              int highlight,
              const char *prefix,
              const char *message)
{
  dprintf (STDOUT_FILENO, "[%s] %s\n", weechat_buffer_get_string (buffer, "name"), message);
  return WEECHAT_RC_OK;
}

int
weechat_plugin_init (struct t_weechat_plugin *plugin,
                     int argc,
                     char **argv)
{
  weechat_plugin = plugin;

  /* A buffer would hide the next command from poll(). */
  setvbuf (stdin, NULL, _IONBF, 0);
  weechat_hook_fd (STDIN_FILENO, 1, 0, 0, run_command, NULL, NULL);
  weechat_hook_print (NULL, NULL, NULL, 1, show_message, NULL, NULL);
  return WEECHAT_RC_OK;
}
