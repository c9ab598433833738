/* SPDX-License-Identifier: MIT */

#include "runtime/debug/ferry-dump.h"

#include "runtime/core/ferry-describe-private.h"
#include "runtime/exec/ferry-executor-private.h"
#include "runtime/ferry-counters.h"

/* Whatever bytes a name holds, it stays valid text on one line. */
static void
append_subject (GString *text,
                guint depth,
                const char *subject)
{
  g_autofree char *valid = g_utf8_make_valid (subject, -1);

  g_string_append_printf (text, "%*s", (int) (2 * depth), "");
  for (const char *c = valid; *c != '\0'; c++)
    g_string_append_c (text, g_ascii_iscntrl (*c) ? ' ' : *c);
}

/* A scope's lines: its own, and one for each of the FerryStatus in @work. */
static void
append_scope (GString *text,
              FerryHandle *scope,
              guint depth,
              GArray *work,
              GHashTable *subjects)
{
  static const char *const states[] = {
    [FERRY_SCOPE_OPEN] = "open",
    [FERRY_SCOPE_CLOSING] = "closing",
    [FERRY_SCOPE_CANCELLED] = "cancelled",
    [FERRY_SCOPE_CLOSED] = "closed",
  };
  g_autofree char *subject = ferry_handle_describe (scope);

  append_subject (text, depth, subject);
  g_string_append_printf (text, ": %s\n", states[ferry_handle_get_state (scope)]);

  for (guint i = 0; i < work->len; i++)
    {
      const FerryStatus *status = &g_array_index (work, FerryStatus, i);
      const char *awaited = g_hash_table_lookup (subjects, &status->awaited_id);

      append_subject (text, depth + 1, status->subject);
      g_string_append_printf (text, " (%u.%u s): %s", status->age_ms / 1000, status->age_ms % 1000 / 100, status->state);

      if (status->call != NULL)
        g_string_append_printf (text, " in %s", status->call);

      if (awaited != NULL)
        append_subject (g_string_append (text, " for "), 0, awaited);
      else if (status->awaited_id != 0)
        g_string_append_printf (text, " for future %" G_GUINT64_FORMAT, status->awaited_id);

      g_string_append_printf (text, "%s%s\n", status->cancelled ? ", cancelled" : "", status->shielded ? ", shielded" : "");
    }
}

static void
append_counters (GString *text,
                 FerryHandle *handle)
{
  static const struct
  {
    const char *before;
    FerryCounter counter;
  } figures[] = {
    { "workers: ", FERRY_COUNTER_WORKERS },
    { ", idle ", FERRY_COUNTER_IDLE_WORKERS },
    { ", started tasks ", FERRY_COUNTER_STARTED_TASKS },
    { ", queued tasks ", FERRY_COUNTER_QUEUED_TASKS },
    { ", timers ", FERRY_COUNTER_TIMERS },
    { "\nblocking threads: ", FERRY_COUNTER_BLOCKING_THREADS },
    { ", idle ", FERRY_COUNTER_IDLE_BLOCKING_THREADS },
    { ", queued jobs ", FERRY_COUNTER_QUEUED_BLOCKING_JOBS },
    { "\ncompute threads: ", FERRY_COUNTER_COMPUTE_THREADS },
    { ", queued jobs ", FERRY_COUNTER_QUEUED_COMPUTE_JOBS },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (figures); i++)
    g_string_append_printf (text, "%s%" G_GUINT64_FORMAT, figures[i].before,
                            ferry_handle_get_counter (handle, figures[i].counter));
  g_string_append_c (text, '\n');
}

/**
 * ferry_handle_dump:
 * @self: (nullable): the scope to start from
 *
 * Describes the scope and its descendants, with a line for each unfinished piece
 * of work: its name, age and state, and what it waits for. The counters of the
 * whole runtime follow. The text is for people, and its form may change.
 *
 * Any thread may call it while the work runs, though not from a signal handler.
 * It never waits for work, and cancellation does not affect it. Lines are read one
 * after another, so those of work that is moving need not agree.
 *
 * Returns: (transfer full): lines of UTF-8, each ending in a newline
 * Since: 0.1
 */
char *
ferry_handle_dump (FerryHandle *self)
{
  g_autoptr (GPtrArray) scopes = NULL;
  g_autoptr (GPtrArray) statuses = NULL;  /* an array of them for each scope */
  g_autoptr (GHashTable) subjects = NULL; /* by id */
  GString *text;

  if (ferry_process_is_forked ())
    return g_strdup ("no work runs in the child of a fork\n");

  self = ferry_handle_resolve (self);
  scopes = ferry_handle_list_scopes (self);
  statuses = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  subjects = g_hash_table_new (g_int64_hash, g_int64_equal);

  for (guint i = 0; i < scopes->len; i++)
    {
      GArray *work = ferry_handle_list_statuses (scopes->pdata[i]);

      g_ptr_array_add (statuses, work);
      for (guint j = 0; j < work->len; j++)
        g_hash_table_insert (subjects, &g_array_index (work, FerryStatus, j).id, g_array_index (work, FerryStatus, j).subject);
    }

  text = g_string_new (NULL);
  for (guint i = 0; i < scopes->len; i++)
    append_scope (text, scopes->pdata[i], ferry_handle_get_depth (scopes->pdata[i]) - ferry_handle_get_depth (self),
                  statuses->pdata[i], subjects);
  append_counters (text, self);

  return g_string_free (text, FALSE);
}
