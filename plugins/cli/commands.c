/* SPDX-License-Identifier: MIT */

#include <string.h>

#include "plugins/cli/cli.h"

const Command *
find_command (const Command *commands,
              const char *name)
{
  while (commands->name != NULL && !g_str_equal (commands->name, name))
    commands++;

  return commands->name != NULL ? commands : NULL;
}

static gboolean
is_path (const char *name)
{
  return strchr (name, '/') != NULL || g_str_has_suffix (name, ".so") || g_str_has_suffix (name, ".plugin");
}

Status
run_command (Session *session,
             const Command *commands,
             char **words)
{
  const Command *command = find_command (commands, words[0]);
  guint n_words;

  if (command == NULL && !is_path (words[0]) && ferry_plugin_host_find_plugin (session->host, words[0]) == NULL)
    {
      print_notice ("“%s” is neither a command nor a plugin on the search path; try “help” or “list”", words[0]);
      return STATUS_USAGE;
    }

  if (command != NULL)
    words++;
  else
    command = find_command (commands, "call");

  n_words = g_strv_length (words);
  if (n_words < command->min_words || n_words > command->max_words)
    {
      print_notice ("Usage: %s %s", command->name, command->synopsis);
      return STATUS_USAGE;
    }

  return command->func (session, words);
}

char *
describe_commands (const Command *commands)
{
  GString *text = g_string_new ("Commands:");

  for (const Command *command = commands; command->name != NULL; command++)
    {
      g_autofree char *usage = g_strjoin (" ", command->name, command->synopsis, NULL);

      g_string_append_printf (text, "\n  %-27s %s", usage, command->summary);
    }

  return g_string_free (text, FALSE);
}

/* Returns a new reference to a listed plugin, given its id or its path. */
FerryPlugin *
find_plugin (Session *session,
             const char *name,
             GError **error)
{
  g_autofree char *path = g_canonicalize_filename (name, NULL);
  GListModel *plugins = G_LIST_MODEL (session->host);
  FerryPlugin *by_id = ferry_plugin_host_find_plugin (session->host, name);

  if (by_id != NULL)
    return g_object_ref (by_id);

  for (guint i = 0; i < g_list_model_get_n_items (plugins); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (plugins, i);

      if (g_str_equal (ferry_plugin_get_path (plugin), path))
        return g_steal_pointer (&plugin);
    }

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
               "There is no plugin “%s” on the search path; give its file, or its directory with --plugin-dir", name);

  return NULL;
}

/* Only to one that is not loaded, so that a reload widens no grant. */
static void
grant_to (FerryPlugin *plugin)
{
  g_auto (GStrv) asked = ferry_plugin_get_loaded (plugin) ? NULL : ferry_plugin_list_permissions (plugin, NULL);

  if (asked != NULL)
    ferry_plugin_set_grant (plugin, (const char *const *) asked);
}

static gboolean
grant_and_load (Session *session,
                FerryPlugin *plugin,
                GError **error)
{
  /* Any other may be a dependency. */
  for (guint i = 0; session->grants && i < g_list_model_get_n_items (G_LIST_MODEL (session->host)); i++)
    {
      g_autoptr (FerryPlugin) other = g_list_model_get_item (G_LIST_MODEL (session->host), i);

      grant_to (other);
    }

  if (session->grants)
    grant_to (plugin);

  return ferry_plugin_host_load_plugin (session->host, plugin, error);
}

/* Returns a new reference, or reports why not. */
FerryPlugin *
load_plugin (Session *session,
             const char *name)
{
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;

  if (is_path (name))
    {
      g_autofree char *directory = g_path_get_dirname (name);

      /* What it depends on may lie beside it. */
      if (g_str_has_suffix (name, ".plugin"))
        ferry_plugin_host_add_search_path (session->host, directory);

      plugin = ferry_plugin_host_open (session->host, name, &error);
    }
  else
    {
      plugin = find_plugin (session, name, &error);
    }

  if (plugin != NULL && !grant_and_load (session, plugin, &error))
    g_clear_object (&plugin);

  if (error != NULL)
    print_notice ("%s", error->message);

  return plugin;
}

Status
load_all_plugins (Session *session)
{
  GListModel *plugins = G_LIST_MODEL (session->host);
  Status status = STATUS_OK;

  for (guint i = 0; i < g_list_model_get_n_items (plugins); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (plugins, i);
      g_autoptr (GError) error = NULL;

      if (!grant_and_load (session, plugin, &error))
        {
          print_notice ("%s", error->message);
          status = STATUS_NOT_LOADED;
        }
    }

  return status;
}

static const char *
or_else (const char *text,
         const char *fallback)
{
  return text != NULL ? text : fallback;
}

Status
command_list (Session *session,
              char **words)
{
  GListModel *plugins = G_LIST_MODEL (session->host);
  Status status = STATUS_OK;

  ferry_plugin_host_rescan (session->host);

  if (g_list_model_get_n_items (plugins) == 0)
    print_notice ("There are no plugins on the search path; add a directory with --plugin-dir");

  for (guint i = 0; i < g_list_model_get_n_items (plugins); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (plugins, i);
      gboolean loaded = ferry_plugin_get_loaded (plugin);

      if (!loaded && ferry_plugin_get_error (plugin) != NULL)
        {
          print_notice ("%s", ferry_plugin_get_error (plugin)->message);
          status = STATUS_NOT_LOADED;
          continue;
        }

      print_line ("%-20s %-8s %s%s", ferry_plugin_get_id (plugin), or_else (ferry_plugin_get_version (plugin), "-"),
                  or_else (ferry_plugin_get_description (plugin), ferry_plugin_get_name (plugin)), loaded ? " (loaded)" : "");
    }

  return status;
}

static void
print_field (const char *label,
             const char *text)
{
  if (text != NULL && *text != '\0')
    print_line ("%-13s%s", label, text);
}

static void
print_permissions (FerryPlugin *plugin)
{
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) permissions = ferry_plugin_list_permissions (plugin, &error);

  if (permissions == NULL)
    print_notice ("%s", error->message);

  for (guint i = 0; permissions != NULL && permissions[i] != NULL; i++)
    {
      g_autofree char *words = ferry_permission_describe (permissions[i]);

      print_line ("%-13s%s (%s)", i == 0 ? "Permissions:" : "", words, permissions[i]);
    }
}

static void
print_hooks (FerryPlugin *plugin)
{
  g_autoptr (GEnumClass) modes = g_type_class_ref (FERRY_TYPE_HOOK_MODE);
  g_auto (GStrv) hooks = ferry_plugin_list_hooks (plugin);

  print_line ("\n%-24s %-12s %-9s %-12s %s", "Hook", "Arguments", "Mode", "Answer", "Partial answers");

  for (char **hook = hooks; *hook != NULL; hook++)
    {
      g_autofree char *type = NULL;
      g_autofree char *answer = NULL;
      g_autofree char *partial = NULL;
      FerryHookMode mode;
      const char *nick;

      if (!ferry_plugin_query_hook (plugin, *hook, &type, &mode) || !ferry_plugin_query_hook_answers (plugin, *hook, &answer, &partial))
        continue;

      nick = g_enum_get_value (modes, (int) mode)->value_nick;
      if (!g_str_equal (partial, "*"))
        print_line ("%-24s %-12s %-9s %-12s %s", *hook, type, nick, answer, partial);
      else if (!g_str_equal (answer, "*"))
        print_line ("%-24s %-12s %-9s %s", *hook, type, nick, answer);
      else
        print_line ("%-24s %-12s %s", *hook, type, nick);
    }
}

static char *
name_extensions (FerryPlugin *plugin)
{
  g_autofree GType *types = ferry_plugin_list_extensions (plugin, NULL);
  GString *names = g_string_new (NULL);

  for (GType *type = types; *type != G_TYPE_INVALID; type++)
    g_string_append_printf (names, "%s%s", type != types ? ", " : "", g_type_name (*type));

  return g_string_free (names, FALSE);
}

Status
command_describe (Session *session,
                  char **words)
{
  g_autoptr (FerryPlugin) plugin = load_plugin (session, words[0]);
  g_autofree char *dependencies = NULL;
  g_autofree char *authors = NULL;
  g_autofree char *extensions = NULL;

  if (plugin == NULL)
    return STATUS_NOT_LOADED;

  dependencies = g_strjoinv (", ", (char **) ferry_plugin_get_dependencies (plugin));
  authors = g_strjoinv (", ", (char **) ferry_plugin_get_authors (plugin));
  extensions = name_extensions (plugin);

  print_field ("Id:", ferry_plugin_get_id (plugin));
  print_field ("Name:", ferry_plugin_get_name (plugin));
  print_field ("Description:", ferry_plugin_get_description (plugin));
  print_field ("Version:", ferry_plugin_get_version (plugin));
  print_field ("Authors:", authors);
  print_field ("Website:", ferry_plugin_get_website (plugin));
  print_field ("Depends:", dependencies);
  print_field ("Extends:", extensions);
  print_field ("File:", ferry_plugin_get_path (plugin));
  print_permissions (plugin);
  print_hooks (plugin);

  return STATUS_OK;
}
