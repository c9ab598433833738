/* SPDX-License-Identifier: MIT */

#include "runtime/debug/ferry-dump.h"

#include "runtime/ferry-counters.h"
#include "runtime/future/ferry-work-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-handle-private.h"

/* One line of a dump. It is a copy, since a reference to a future could turn out to be
 * the last, and its result would then be freed here, after its scope had closed. */
typedef struct
{
  guint depth;
  char *subject;
  const char *state;
  guint64 id; /* 0 for a scope, which has none of the rest */
  guint32 age_ms;
  guint flags;
  const char *call;
  guint64 awaited_id;
} Line;

static void
line_clear (gpointer line)
{
  g_free (((Line *) line)->subject);
}

static void
read_work_state (Line *line,
                 FerryWork *work)
{
  const FerryWaitSite *site = atomic_load_explicit (&work->waiting_in, memory_order_relaxed);
  FerryWakerState waker = atomic_load_explicit (&work->waker.state, memory_order_relaxed);

  if (site == NULL)
    {
      line->state = line->flags & FERRY_FUTURE_CLAIMED ? "running" : "queued";
    }
  else if (waker == FERRY_WAKER_NOTIFIED || (waker == FERRY_WAKER_AWAKE && work->waker.runnable.run != NULL))
    {
      line->state = "ready";
    }
  else
    {
      line->state = "waiting";
      line->call = site->call;
      line->awaited_id = atomic_load_explicit (&work->waiting_for, memory_order_relaxed);
    }
}

static void
add_future (GArray *lines,
            FerryFuture *future,
            guint depth)
{
  Line line = {
    .depth = depth,
    .state = "pending",
    .id = future->id,
    .age_ms = ferry_process_get_coarse_time () - future->born,
    .flags = atomic_load (&future->flags),
  };

  if (line.flags & FERRY_FUTURE_DONE)
    return;

  if (future->klass->is_work)
    read_work_state (&line, (FerryWork *) future);

  line.subject = ferry_future_describe (future);
  g_array_append_val (lines, line);
}

static void
add_scope (GArray *lines,
           FerryHandle *scope,
           guint depth)
{
  static const char *const states[] = {
    [FERRY_SCOPE_OPEN] = "open",
    [FERRY_SCOPE_CLOSING] = "closing",
    [FERRY_SCOPE_CANCELLED] = "cancelled",
    [FERRY_SCOPE_CLOSED] = "closed",
  };
  g_autoptr (GPtrArray) children = ferry_handle_list_children (scope);
  Line line = { depth, ferry_handle_describe (scope), states[ferry_handle_get_state (scope)] };

  g_array_append_val (lines, line);

  ferry_lock (&scope->lock);
  FERRY_LIST_FOREACH (link, &scope->work)
    add_future (lines, FERRY_CONTAINER_OF (link, FerryFuture, scope_link), depth + 1);
  ferry_unlock (&scope->lock);

  for (guint i = 0; i < children->len; i++)
    add_scope (lines, children->pdata[i], depth + 1);
}

/* Whatever bytes a name holds, it stays valid text on one line. */
static void
append_subject (GString *text,
                const Line *line)
{
  g_autofree char *valid = g_utf8_make_valid (line->subject, -1);

  for (const char *c = valid; *c != '\0'; c++)
    g_string_append_c (text, g_ascii_iscntrl (*c) ? ' ' : *c);
}

static void
append_line (GString *text,
             const Line *line,
             GHashTable *lines_by_id)
{
  const Line *awaited = g_hash_table_lookup (lines_by_id, &line->awaited_id);

  g_string_append_printf (text, "%*s", (int) (2 * line->depth), "");
  append_subject (text, line);
  if (line->id != 0)
    g_string_append_printf (text, " (%u.%u s)", line->age_ms / 1000, line->age_ms % 1000 / 100);

  g_string_append_printf (text, ": %s", line->state);
  if (line->call != NULL)
    g_string_append_printf (text, " in %s", line->call);

  if (awaited != NULL)
    append_subject (g_string_append (text, " for "), awaited);
  else if (line->awaited_id != 0)
    g_string_append_printf (text, " for future %" G_GUINT64_FORMAT, line->awaited_id);

  if (line->flags & FERRY_FUTURE_CANCELLED)
    g_string_append (text, ", cancelled");
  if (line->flags & FERRY_FUTURE_SHIELDED)
    g_string_append (text, ", shielded");
  g_string_append_c (text, '\n');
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
  g_autoptr (GArray) lines = NULL;
  g_autoptr (GHashTable) lines_by_id = NULL;
  GString *text;

  if (ferry_process_is_forked ())
    return g_strdup ("no work runs in the child of a fork\n");

  self = ferry_handle_resolve (self);
  lines = g_array_new (FALSE, FALSE, sizeof (Line));
  g_array_set_clear_func (lines, line_clear);
  add_scope (lines, self, 0);

  lines_by_id = g_hash_table_new (g_int64_hash, g_int64_equal);
  for (guint i = 0; i < lines->len; i++)
    {
      Line *line = &g_array_index (lines, Line, i);

      if (line->id != 0)
        g_hash_table_insert (lines_by_id, &line->id, line);
    }

  text = g_string_new (NULL);
  for (guint i = 0; i < lines->len; i++)
    append_line (text, &g_array_index (lines, Line, i), lines_by_id);
  append_counters (text, self);

  return g_string_free (text, FALSE);
}
