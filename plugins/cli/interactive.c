/* SPDX-License-Identifier: MIT */

#include <gio/gunixinputstream.h>
#include <stdio.h>
#include <unistd.h>

#include "plugins/cli/cli.h"

#define PROMPT "ferry> "

static Status command_help (Session *session, char **words);

static Status
command_load (Session *session,
              char **words)
{
  Status status = STATUS_OK;

  ferry_plugin_host_rescan (session->host);

  for (char **name = words; *name != NULL; name++)
    {
      g_autoptr (FerryPlugin) plugin = load_plugin (session, *name);

      if (plugin == NULL)
        status = STATUS_NOT_LOADED;
    }

  return status;
}

static Status
report (const GError *error)
{
  if (error == NULL)
    return STATUS_OK;

  print_notice ("%s", error->message);

  return STATUS_NOT_LOADED;
}

static Status
command_reload (Session *session,
                char **words)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryPlugin) plugin = find_plugin (session, words[0], &error);

  if (plugin != NULL)
    ferry_plugin_host_reload (session->host, plugin, &error);

  return report (error);
}

static Status
command_unload (Session *session,
                char **words)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryPlugin) plugin = find_plugin (session, words[0], &error);

  if (plugin != NULL)
    wait_for (session, ferry_plugin_host_unload (session->host, plugin), &error);

  return report (error);
}

static Status
command_quit (Session *session,
              char **words)
{
  session->terminated = TRUE;

  return STATUS_OK;
}

static const Command commands[] = {
  { "call", "PLUGIN HOOK [ARG...]", "Call a hook; the word 'call' may be left out", 2, G_MAXUINT, command_call },
  { "emit", "HOOK [ARG...]", "Call every loaded plugin that has the hook", 1, G_MAXUINT, emit_to_loaded },
  { "list", "", "List the plugins", 0, 0, command_list },
  { "describe", "PLUGIN", "Show a plugin and its hooks", 1, 1, command_describe },
  { "load", "PLUGIN...", "Load plugins", 1, G_MAXUINT, command_load },
  { "reload", "PLUGIN", "Reload a plugin now", 1, 1, command_reload },
  { "unload", "PLUGIN", "Unload a plugin", 1, 1, command_unload },
  { "help", "", "Show this list", 0, 0, command_help },
  { "quit", "", "Leave, as Ctrl-D does", 0, 0, command_quit },
  { NULL },
};

static Status
command_help (Session *session,
              char **words)
{
  g_autofree char *text = describe_commands (commands);

  print_line ("%s", text);

  return STATUS_OK;
}

static void
on_reloaded (FerryPluginHost *host,
             FerryPlugin *plugin,
             const GError *error,
             gpointer data)
{
  if (error != NULL)
    print_notice ("Kept the old “%s”. %s", ferry_plugin_get_id (plugin), error->message);
  else
    print_notice ("Reloaded “%s”", ferry_plugin_get_id (plugin));
}

static void
on_line_read (GObject *source,
              GAsyncResult *result,
              gpointer data)
{
  *(GAsyncResult **) data = g_object_ref (result);
}

static void
carry_on (Session *session)
{
  session->interrupted = FALSE;
  supervisor_note_answer ();
}

/* Returns NULL at the end of the input. Ctrl-C at a terminal only discards what was typed. */
static char *
read_line (Session *session,
           GDataInputStream *input,
           gboolean terminal)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GAsyncResult) result = NULL;
  char *line;

  g_data_input_stream_read_line_async (input, G_PRIORITY_DEFAULT, cancellable, on_line_read, &result);
  set_prompt (terminal ? PROMPT : NULL);

  while (result == NULL)
    {
      if (session->terminated || (session->interrupted && !terminal))
        {
          g_cancellable_cancel (cancellable);
        }
      else if (session->interrupted)
        {
          carry_on (session);
          set_prompt ("\n");
          set_prompt (PROMPT);
        }

      g_main_context_iteration (NULL, TRUE);
    }

  line = g_data_input_stream_read_line_finish (input, result, NULL, NULL);
  if (line == NULL && terminal)
    set_prompt ("\n");
  set_prompt (NULL);

  return line;
}

static Status
run_line (Session *session,
          char *line)
{
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) words = NULL;

  if (g_shell_parse_argv (g_strstrip (line), NULL, &words, &error))
    return run_command (session, commands, words);

  if (g_error_matches (error, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
    return STATUS_OK;

  print_notice ("%s", error->message);

  return STATUS_USAGE;
}

Status
command_interactive (Session *session,
                     char **words)
{
  g_autoptr (GInputStream) stream = g_unix_input_stream_new (STDIN_FILENO, FALSE);
  g_autoptr (GDataInputStream) input = g_data_input_stream_new (stream);
  gboolean terminal = isatty (STDIN_FILENO);
  Status first_failure;

  g_signal_connect (session->host, "reloaded", G_CALLBACK (on_reloaded), NULL);
  g_object_set (session->host, "watch", TRUE, NULL);

  first_failure = command_load (session, words);
  if (terminal)
    print_notice ("Type PLUGIN HOOK [ARG...], or “help”. A plugin is reloaded when it is rebuilt.");

  while (!session->terminated && !session->interrupted)
    {
      g_autofree char *line = read_line (session, input, terminal);
      Status status;

      if (line == NULL)
        break;

      status = run_line (session, line);
      first_failure = first_failure != STATUS_OK ? first_failure : status;

      if (terminal && !session->terminated)
        carry_on (session);
    }

  if (session->interrupted)
    return STATUS_INTERRUPTED;

  /* Someone who has seen the errors as they came does not need a status for them. */
  return terminal ? STATUS_OK : first_failure;
}
