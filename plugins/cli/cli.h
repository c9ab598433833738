/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>
#include <stdatomic.h>

typedef enum
{
  STATUS_OK = 0,
  STATUS_FAILED = 1,
  STATUS_USAGE = 2,
  STATUS_NOT_LOADED = 3,
  STATUS_TIMED_OUT = 124,
  STATUS_INTERRUPTED = 130,
} Status;

typedef struct
{
  FerryPluginHost *host;
  gint64 timeout_ms;
  gboolean stats;
  const char *language; /* of a new plugin; NULL for C */
  gboolean grants;
  atomic_bool interrupted; /* stop the present command */
  atomic_bool terminated;  /* and start no other */
} Session;

/* @words are those after the command's name, and end with NULL. */
typedef Status (*CommandFunc) (Session *session, char **words);

typedef struct
{
  const char *name;
  const char *synopsis;
  const char *summary;
  guint min_words;
  guint max_words;
  CommandFunc func;

  /* For COMMAND --help, which the interactive commands do not have. */
  const char *options; /* the short names of those that apply */
  const char *details;
  const char *example;
} Command;

/* commands.c. Words that begin with no command's name are a call. @commands ends with a blank. */
const Command *find_command (const Command *commands, const char *name);
Status run_command (Session *session, const Command *commands, char **words);
char *describe_commands (const Command *commands);
FerryPlugin *find_plugin (Session *session, const char *name, GError **error);
FerryPlugin *load_plugin (Session *session, const char *name);
Status load_all_plugins (Session *session);
Status command_list (Session *session, char **words);
Status command_describe (Session *session, char **words);

/* calls.c. wait_for() takes @future, runs the main loop, and gives up if interrupted. */
gpointer wait_for (Session *session, FerryFuture *future, GError **error);
Status command_call (Session *session, char **words);
Status command_emit (Session *session, char **words);
Status emit_to_loaded (Session *session, char **words);

/* interactive.c and new.c */
Status command_interactive (Session *session, char **words);
Status command_new (Session *session, char **words);

/* supervisor.c. It sets the session's flags on SIGINT and SIGTERM, and prints a dump on SIGUSR1.
 * It ends the process if the main loop has not answered soon after a signal, or after @ms. */
void supervisor_start (Session *session);
void supervisor_stop (void);
void supervisor_expect_answer (gint64 ms);
void supervisor_note_answer (void);

/* crash.c. From now on a fatal signal in a plugin's code names the plugin and the hook. */
void name_crashes (void);

/* arguments.c. Returns a full reference. */
GVariant *parse_arguments (const char *type, char **words, GError **error);

/* output.c. Each writes one line, and print_line() returns whether it could. */
gboolean print_line (const char *format, ...) G_GNUC_PRINTF (1, 2);
void print_notice (const char *format, ...) G_GNUC_PRINTF (1, 2);
char *format_value (GVariant *value);

/* On a terminal, a line that shows how long a call has run. It makes way for other output. */
void progress_begin (const char *hook);
void progress_count_partial (void);
void progress_end (void);

/* While set, it is shown again after each notice. */
void set_prompt (const char *prompt);
