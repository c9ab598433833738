/* SPDX-License-Identifier: MIT */

#include "runtime/debug/ferry-dump.h"

#include "runtime/core/ferry-describe-private.h"
#include "runtime/exec/ferry-executor-private.h"
#include "runtime/ferry-counters.h"

/* A scope's lines: its own, and one for each of its futures. */
typedef struct
{
  guint depth;
  char *subject;
  FerryScopeState state;
  GArray *work; /* (element-type FerryStatus) */
} Section;

static void
section_clear (gpointer data)
{
  Section *section = data;

  g_free (section->subject);
  g_array_unref (section->work);
}

static void
add_section (GArray *sections,
             GHashTable *subjects,
             FerryHandle *scope,
             guint depth)
{
  Section section = { depth, ferry_handle_describe (scope), ferry_handle_get_state (scope), ferry_handle_list_statuses (scope) };

  g_array_append_val (sections, section);

  for (guint i = 0; i < section.work->len; i++)
    {
      FerryStatus *status = &g_array_index (section.work, FerryStatus, i);

      g_hash_table_insert (subjects, &status->id, status->subject);
    }
}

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

static void
append_section (GString *text,
                const Section *section,
                GHashTable *subjects)
{
  static const char *const states[] = {
    [FERRY_SCOPE_OPEN] = "open",
    [FERRY_SCOPE_CLOSING] = "closing",
    [FERRY_SCOPE_CANCELLED] = "cancelled",
    [FERRY_SCOPE_CLOSED] = "closed",
  };

  append_subject (text, section->depth, section->subject);
  g_string_append_printf (text, ": %s\n", states[section->state]);

  for (guint i = 0; i < section->work->len; i++)
    {
      const FerryStatus *status = &g_array_index (section->work, FerryStatus, i);
      const char *awaited = g_hash_table_lookup (subjects, &status->awaited_id);

      append_subject (text, section->depth + 1, status->subject);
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
  g_autoptr (GArray) sections = NULL;
  g_autoptr (GHashTable) subjects = NULL; /* by id */
  GString *text;

  if (ferry_process_is_forked ())
    return g_strdup ("no work runs in the child of a fork\n");

  self = ferry_handle_resolve (self);
  sections = g_array_new (FALSE, FALSE, sizeof (Section));
  g_array_set_clear_func (sections, section_clear);
  subjects = g_hash_table_new (g_int64_hash, g_int64_equal);
  scopes = ferry_handle_list_scopes (self);
  for (guint i = 0; i < scopes->len; i++)
    add_section (sections, subjects, scopes->pdata[i], ferry_handle_get_depth (scopes->pdata[i]) - ferry_handle_get_depth (self));

  text = g_string_new (NULL);
  for (guint i = 0; i < sections->len; i++)
    append_section (text, &g_array_index (sections, Section, i), subjects);
  append_counters (text, self);

  return g_string_free (text, FALSE);
}
