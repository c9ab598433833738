/* SPDX-License-Identifier: MIT */

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "plugins/cli/cli.h"

/* A little more than a deactivate hook gets, or less for someone who has waited enough. */
#define SHUTDOWN_TIMEOUT_MS 6000
#define HURRIED_SHUTDOWN_TIMEOUT_MS 2000

/* Short enough for either to see a plugin's process killed. */
#define CANCEL_GRACE_MS 800

static Status command_help (Session *session, char **words);

#define ABOUT_PLUGIN "PLUGIN is an id from 'list', a .plugin file or a shared object.\n"
#define ABOUT_ARGS "Each ARG is a plain word, read as the type that the hook takes. Put -- before\nwords that begin with -.\n"

static const Command commands[] = {
  { "call", "PLUGIN HOOK [ARG...]", "Call a hook; the word 'call' may be left out", 2, G_MAXUINT, command_call, "ptigs",
    "Prints each partial answer as it comes, and then the answer. Ctrl-C cancels.\n" ABOUT_PLUGIN ABOUT_ARGS,
    "call --timeout 10 hello size https://example.org/" },
  { "emit", "HOOK [ARG...]", "Load every plugin, and call all that have the hook", 1, G_MAXUINT, command_emit, "ptigs",
    "Prints an outcome for each plugin.\n" ABOUT_ARGS,
    "emit --plugin-dir plugins greet world" },
  { "list", "", "List the plugins on the search path", 0, 0, command_list, "p",
    "Runs none of their code. The search path is each --plugin-dir, then\n"
    "$FERRY_PLUGIN_PATH, then ~/.local/" PLUGIN_SUBDIR " and\n" PLUGIN_DIR ".\n",
    "list --plugin-dir hello/_build" },
  { "describe", "PLUGIN", "Show a plugin and its hooks", 1, 1, command_describe, "pig",
    "Loads the plugin, and shows its manifest, its permissions and its hooks' types.\n" ABOUT_PLUGIN,
    "describe --isolate=sandbox hello/_build/hello.plugin" },
  { "interactive", "[PLUGIN...]", "Read commands, and reload plugins as they are rebuilt", 0, G_MAXUINT, command_interactive, "ptigs",
    "Loads each PLUGIN, and reads commands from a terminal or a pipe; 'help' lists them.\n" ABOUT_PLUGIN,
    "interactive hello/_build/hello.plugin" },
  { "new", "NAME", "Write a plugin project in a new directory", 1, 1, command_new, "l",
    "NAME is the plugin's id and the directory's name. A plugin in C, the default, or\n"
    "in Vala is a Meson project; one in Python or JavaScript needs no build.\n",
    "new --language python hello" },
  { "help", "[COMMAND]", "Show the help of the program, or of one command", 0, 1, command_help, "",
    "'ferry-host COMMAND --help' does the same.\n",
    "help new" },
  { NULL },
};

static struct
{
  GOptionContext *context;
  char **directories;
  char **words;
  char *language;
  gint64 timeout_ms;
  FerryIsolation isolation;
  gboolean grant;
  gboolean stats;
  gboolean version;
  gboolean help;
} options = { .timeout_ms = FERRY_FOREVER };

static gboolean
parse_timeout (const char *option,
               const char *text,
               gpointer data,
               GError **error)
{
  char *unit;
  double number = g_ascii_strtod (text, &unit);
  double ms = g_str_equal (unit, "ms") ? number : number * 1000;

  if (!(number > 0) || !(*unit == '\0' || g_str_equal (unit, "s") || g_str_equal (unit, "ms")))
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                   "%s takes a time above zero, such as 2, 0.5 or 250ms, not “%s”", option, text);
      return FALSE;
    }

  options.timeout_ms = ms < (double) G_MAXINT64 / 2 ? MAX ((gint64) ms, 1) : FERRY_FOREVER;

  return TRUE;
}

static gboolean
parse_isolation (const char *option,
                 const char *text,
                 gpointer data,
                 GError **error)
{
  g_autoptr (GEnumClass) isolations = g_type_class_ref (FERRY_TYPE_ISOLATION);
  GEnumValue *value = g_enum_get_value_by_nick (isolations, text);

  if (value == NULL)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s takes none, process or sandbox, not “%s”", option, text);
  else
    options.isolation = value->value;

  return value != NULL;
}

/* Words are taken as file names, which GLib leaves as they are in any locale. */
static const GOptionEntry entries[] = {
  { "plugin-dir", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &options.directories, "Look for plugins here first; may be repeated", "DIR" },
  { "timeout", 't', 0, G_OPTION_ARG_CALLBACK, parse_timeout, "Cancel a call after this long", "SECONDS" },
  { "isolate", 'i', 0, G_OPTION_ARG_CALLBACK, parse_isolation, "Run each plugin in a process of its own, or in a sandbox", "process|sandbox" },
  { "grant", 'g', 0, G_OPTION_ARG_NONE, &options.grant, "Grant a sandboxed plugin what its manifest asks for", NULL },
  { "language", 'l', 0, G_OPTION_ARG_STRING, &options.language, "Write a new plugin in this language", "c|python|js|vala" },
  { "stats", 's', 0, G_OPTION_ARG_NONE, &options.stats, "Report each call's time and the main loop's longest pause", NULL },
  { "version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Show the version", NULL },
  { "help", 'h', 0, G_OPTION_ARG_NONE, &options.help, "Show this text, or after a command its help", NULL },
  { "help-all", '?', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options.help, NULL, NULL },
  { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.words, NULL, "COMMAND [WORD...]" },
  G_OPTION_ENTRY_NULL,
};

static gboolean
parse_options (char ***argv,
               GError **error)
{
  g_autofree char *list = describe_commands (commands);
  g_autofree char *summary = g_strconcat ("Runs Ferry plugins on a GLib main loop.\n\n", list, NULL);

  options.context = g_option_context_new (NULL);
  g_option_context_set_help_enabled (options.context, FALSE);
  g_option_context_set_summary (options.context, summary);
  g_option_context_set_description (options.context,
                                    ABOUT_PLUGIN ABOUT_ARGS "\nExample:\n  ferry-host --timeout 10 hello size https://example.org/");
  g_option_context_add_main_entries (options.context, entries, NULL);

  return g_option_context_parse_strv (options.context, argv, error);
}

static char *
describe_command (const Command *command)
{
  g_autofree char *usage = g_strchomp (g_strjoin (" ", command->name, command->synopsis, NULL));
  g_autofree char *summary = g_strconcat (command->summary, ".", NULL);
  g_autofree char *description = g_strconcat (command->details, "\nExample:\n  ferry-host ", command->example, NULL);
  g_autoptr (GOptionContext) context = g_option_context_new (usage);

  g_option_context_set_help_enabled (context, FALSE);
  g_option_context_set_summary (context, summary);
  g_option_context_set_description (context, description);
  for (const GOptionEntry *entry = entries; entry->long_name != NULL; entry++)
    if (entry->short_name != '\0' && strchr (command->options, entry->short_name) != NULL)
      g_option_context_add_main_entries (context, (GOptionEntry[]){ *entry, G_OPTION_ENTRY_NULL }, NULL);

  return g_option_context_get_help (context, TRUE, NULL);
}

/* With no @command, it is that of the whole program. */
static Status
print_help (const Command *command)
{
  g_autofree char *text = command != NULL ? describe_command (command) : g_option_context_get_help (options.context, TRUE, NULL);

  g_print ("%s", text);

  return STATUS_OK;
}

static Status
command_help (Session *session,
              char **words)
{
  const Command *command = words[0] != NULL ? find_command (commands, words[0]) : NULL;

  if (command != NULL || words[0] == NULL)
    return print_help (command);

  print_notice ("There is no command “%s”; try --help", words[0]);

  return STATUS_USAGE;
}

static void
add_search_paths (FerryPluginHost *host)
{
  const char *variable = g_getenv ("FERRY_PLUGIN_PATH");
  g_auto (GStrv) from_variable = g_strsplit (variable != NULL ? variable : "", G_SEARCHPATH_SEPARATOR_S, -1);
  g_autofree char *users = g_build_filename (g_get_home_dir (), ".local", PLUGIN_SUBDIR, NULL);

  for (char **directory = options.directories; directory != NULL && *directory != NULL; directory++)
    {
      if (!g_file_test (*directory, G_FILE_TEST_IS_DIR))
        print_notice ("There is no directory “%s”", *directory);

      ferry_plugin_host_add_search_path (host, *directory);
    }

  /* An empty element would otherwise mean the current directory. */
  for (char **directory = from_variable; *directory != NULL; directory++)
    if (**directory != '\0')
      ferry_plugin_host_add_search_path (host, *directory);

  ferry_plugin_host_add_search_path (host, users);
  ferry_plugin_host_add_search_path (host, PLUGIN_DIR);
}

static GVariant *
log_hook (FerryCall *call,
          GVariant *args,
          gpointer data,
          GError **error)
{
  print_notice ("%s: %s", ferry_plugin_get_id (ferry_call_get_plugin (call)), g_variant_get_string (args, NULL));

  return NULL;
}

static void
on_stalled (FerryPluginHost *host,
            FerryPlugin *plugin,
            const char *hook,
            gint64 ms,
            gpointer data)
{
  if (hook == NULL)
    print_notice ("Plugin “%s” held the main loop for %" G_GINT64_FORMAT " ms", ferry_plugin_get_id (plugin), ms);
  else if (plugin != NULL)
    print_notice ("Hook “%s” of “%s” held the main loop for %" G_GINT64_FORMAT " ms", hook, ferry_plugin_get_id (plugin), ms);
}

/* What an isolated plugin prints comes this way, on any thread. */
static void
print_message (const char *domain,
               GLogLevelFlags level,
               const char *message,
               gpointer data)
{
  (void) fprintf (stderr, "ferry-host: %s\n", message);
}

static Status
run_session (void)
{
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);
  Session session = { .host = host, .timeout_ms = options.timeout_ms, .stats = options.stats, .grants = options.grant, .language = options.language };
  g_autoptr (GError) error = NULL;
  gboolean hurried;
  Status status;

  g_object_set (host, "isolation", options.isolation, "cancel-grace-ms", (gint64) CANCEL_GRACE_MS, NULL);
  g_log_set_handler ("Ferry", G_LOG_LEVEL_MESSAGE, print_message, NULL);
  name_crashes ();
  supervisor_start (&session);
  g_signal_connect (host, "stalled", G_CALLBACK (on_stalled), NULL);
  ferry_plugin_host_add_hook (host, "log", "s", FERRY_HOOK_MODE_MAIN, log_hook, NULL, NULL);
  ferry_plugin_host_enable_loader (host, "python3");
  ferry_plugin_host_enable_loader (host, "gjs");
  add_search_paths (host);

  status = run_command (&session, commands, options.words);

  hurried = status == STATUS_INTERRUPTED || status == STATUS_TIMED_OUT;
  if (!ferry_plugin_host_shutdown (host, hurried ? HURRIED_SHUTDOWN_TIMEOUT_MS : SHUTDOWN_TIMEOUT_MS, &error))
    {
      print_notice ("%s", error->message);
      status = status != STATUS_OK ? status : STATUS_FAILED;
    }

  supervisor_stop ();

  return status;
}

static Status
run (char ***argv)
{
  g_autoptr (GError) error = NULL;

  if (!parse_options (argv, &error))
    {
      print_notice ("%s; try --help", error->message);
      return STATUS_USAGE;
    }

  if (options.help)
    return print_help (options.words != NULL ? find_command (commands, options.words[0]) : NULL);

  if (options.version)
    {
      print_line ("ferry-host %d.%d.%d (plugin ABI %d)", FERRY_MAJOR_VERSION, FERRY_MINOR_VERSION, FERRY_MICRO_VERSION,
                  FERRY_PLUGIN_ABI_VERSION);
      return STATUS_OK;
    }

  if (options.words == NULL)
    {
      print_notice ("Give a command, or a plugin and a hook; try --help");
      return STATUS_USAGE;
    }

  return run_session ();
}

int
main (int argc,
      char **argv)
{
  g_auto (GStrv) arguments = g_strdupv (argv);
  Status status;

  (void) setlocale (LC_ALL, "");
  (void) signal (SIGPIPE, SIG_IGN);

  status = run (&arguments);

  if (fflush (stdout) != 0 || ferror (stdout))
    {
      print_notice ("Cannot write the output");
      status = STATUS_FAILED;
    }

  g_option_context_free (options.context);
  g_strfreev (options.directories);
  g_strfreev (options.words);
  g_free (options.language);

  return status;
}
