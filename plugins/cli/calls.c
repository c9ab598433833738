/* SPDX-License-Identifier: MIT */

#include "plugins/cli/cli.h"

typedef struct
{
  gboolean done;
  gpointer value;
  GError *error;
} Result;

/* Ticks every millisecond. A longer gap is time in which a window would not have answered. */
typedef struct
{
  guint source;
  gint64 start;
  gint64 last_tick;
  gint64 longest_gap;
} Meter;

static void
on_result (gpointer value,
           const GError *error,
           gpointer data)
{
  *(Result *) data = (Result){ TRUE, value, error != NULL ? g_error_copy (error) : NULL };
}

gpointer
wait_for (Session *session,
          FerryFuture *future,
          GError **error)
{
  /* Closing the scope skips the callback, so it cannot outlive @result. */
  g_autoptr (FerryScope) scope = ferry_scope_new (NULL);
  g_autoptr (FerryFuture) awaited = ferry_future_ref (future);
  Result result = { FALSE, NULL, NULL };

  ferry_deliver (ferry_scope_get_handle (scope), future, on_result, &result, NULL);
  while (!result.done && !session->interrupted)
    g_main_context_iteration (NULL, TRUE);

  if (!result.done)
    {
      ferry_future_cancel (awaited);
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CANCELLED, "Cancelled");
    }
  else if (result.error != NULL)
    {
      g_propagate_error (error, result.error);
    }

  return result.value;
}

static gboolean
on_tick (gpointer data)
{
  Meter *meter = data;
  gint64 now = g_get_monotonic_time ();

  meter->longest_gap = MAX (meter->longest_gap, now - meter->last_tick);
  meter->last_tick = now;

  return G_SOURCE_CONTINUE;
}

static void
begin_call (Session *session,
            Meter *meter,
            const char *hook)
{
  gint64 now = g_get_monotonic_time ();

  *meter = (Meter){ session->stats ? g_timeout_add (1, on_tick, meter) : 0, now, now, 0 };
  progress_begin (hook);
  supervisor_expect_answer (session->timeout_ms);
}

static void
end_call (Meter *meter)
{
  supervisor_note_answer ();
  progress_end ();

  if (meter->source == 0)
    return;

  on_tick (meter);
  g_source_remove (meter->source);
  print_notice ("Took %.0f ms; the main loop's longest pause was %.1f ms",
                (double) (meter->last_tick - meter->start) / 1000, (double) meter->longest_gap / 1000);
}

static Status
report_failure (Session *session,
                const char *source,
                const GError *error)
{
  print_notice ("%s: %s", source, error->message);

  if (session->interrupted)
    return STATUS_INTERRUPTED;

  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT))
    return STATUS_TIMED_OUT;

  if (g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK) ||
      g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS))
    return STATUS_USAGE;

  return STATUS_FAILED;
}

/* For a hook that the plugin lacks, any arguments do: the call's error lists its hooks. */
static GVariant *
parse_arguments_for (FerryPlugin *plugin,
                     char **words)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *type = NULL;
  GVariant *args;

  if (!ferry_plugin_query_hook (plugin, words[0], &type, NULL))
    type = g_strdup ("*");

  args = parse_arguments (type, words + 1, &error);
  if (args == NULL)
    print_notice ("Hook “%s” takes arguments of type “%s”: %s", words[0], type, error->message);

  return args;
}

static void
on_partial (gpointer item,
            gpointer data)
{
  g_autoptr (GVariant) partial = item;
  g_autofree char *text = NULL;
  Session *session = data;

  /* GLib gives NULL for a value that it could not make, such as a string that is not UTF-8. */
  if (partial == NULL)
    return;

  text = format_value (partial);
  progress_count_partial ();

  /* The reader has gone, as that of `| head` does. */
  if (!print_line ("%s", text))
    session->interrupted = session->terminated = TRUE;
}

static GVariant *
call_and_print_partials (Session *session,
                         FerryPlugin *plugin,
                         const char *hook,
                         GVariant *args,
                         GError **error)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (NULL);
  FerryReceiver *partials;
  FerryFuture *call = ferry_plugin_call_streaming (plugin, hook, args, 64, &partials);

  if (session->timeout_ms != FERRY_FOREVER)
    call = ferry_timeout (NULL, call, session->timeout_ms);

  wait_for (session, ferry_deliver_each (ferry_scope_get_handle (scope), partials, on_partial, session, NULL), NULL);

  return wait_for (session, call, error);
}

Status
command_call (Session *session,
              char **words)
{
  g_autoptr (FerryPlugin) plugin = load_plugin (session, words[0]);
  g_autoptr (GVariant) args = NULL;
  g_autoptr (GVariant) answer = NULL;
  g_autoptr (GError) error = NULL;
  Status status = STATUS_OK;
  Meter meter;

  if (plugin == NULL)
    return STATUS_NOT_LOADED;

  args = parse_arguments_for (plugin, words + 1);
  if (args == NULL)
    return STATUS_USAGE;

  begin_call (session, &meter, words[1]);
  answer = call_and_print_partials (session, plugin, words[1], args, &error);

  if (answer == NULL)
    {
      status = report_failure (session, words[1], error);
    }
  else if (!g_variant_is_of_type (answer, G_VARIANT_TYPE_UNIT))
    {
      g_autofree char *text = format_value (answer);

      print_line ("%s", text);
    }

  end_call (&meter);

  return status;
}

static FerryPlugin *
find_plugin_with_hook (Session *session,
                       const char *hook)
{
  GListModel *plugins = G_LIST_MODEL (session->host);

  for (guint i = 0; i < g_list_model_get_n_items (plugins); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (plugins, i);

      if (ferry_plugin_query_hook (plugin, hook, NULL, NULL))
        return g_steal_pointer (&plugin);
    }

  return NULL;
}

static Status
print_outcome (Session *session,
               FerryHookOutcome *outcome)
{
  const char *id = ferry_plugin_get_id (ferry_hook_outcome_get_plugin (outcome));
  g_autoptr (GError) error = NULL;
  GVariant *answer = ferry_hook_outcome_get_answer (outcome, &error);
  g_autofree char *text = NULL;

  if (answer == NULL)
    return report_failure (session, id, error);

  text = format_value (answer);
  print_line ("%s: %s", id, text);

  return STATUS_OK;
}

Status
emit_to_loaded (Session *session,
                char **words)
{
  g_autoptr (FerryPlugin) first = find_plugin_with_hook (session, words[0]);
  g_autoptr (GPtrArray) outcomes = NULL;
  g_autoptr (GVariant) args = NULL;
  g_autoptr (GError) error = NULL;
  Status status = STATUS_OK;
  Meter meter;

  if (first == NULL)
    {
      print_notice ("No loaded plugin has a hook “%s”", words[0]);
      return STATUS_USAGE;
    }

  args = parse_arguments_for (first, words);
  if (args == NULL)
    return STATUS_USAGE;

  begin_call (session, &meter, words[0]);
  outcomes = wait_for (session, ferry_plugin_host_emit (session->host, words[0], args, session->timeout_ms), &error);

  if (error != NULL)
    status = report_failure (session, words[0], error);

  for (guint i = 0; outcomes != NULL && i < outcomes->len; i++)
    {
      Status own = print_outcome (session, outcomes->pdata[i]);

      status = status != STATUS_OK ? status : own;
    }

  end_call (&meter);

  return status;
}

Status
command_emit (Session *session,
              char **words)
{
  Status loading = load_all_plugins (session);
  Status status = emit_to_loaded (session, words);

  return status != STATUS_OK ? status : loading;
}
