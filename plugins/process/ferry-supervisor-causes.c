/* SPDX-License-Identifier: MIT */

/* Why a plugin's process is killed, or has ended by itself. */

#include "plugins/process/ferry-supervisor-struct.h"

#include "plugins/ferry-plugin-error.h"

/* A process whose socket has closed is usually on its way out, and its own cause says more than a kill. */
#define EXIT_WAIT_MS 500

void
ferry_supervisor_kill_with (FerrySupervisor *self,
                            GError *error)
{
  if (self->error == NULL)
    self->error = error;
  else
    g_error_free (error);

  self->was_killed = TRUE;
  ferry_child_kill (&self->child);
}

void
ferry_supervisor_kill_because (FerrySupervisor *self,
                               const char *format,
                               ...)
{
  g_autofree char *reason = NULL;
  va_list args;

  va_start (args, format);
  reason = g_strdup_vprintf (format, args);
  va_end (args);

  ferry_supervisor_kill_with (self, g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, "Plugin “%s” was killed (SIGKILL), since %s", self->spec.plugin_id, reason));
}

static gboolean
is_overdue (gint64 since,
            gint64 limit_ms,
            gint64 now)
{
  return since != FERRY_NEVER && now >= ferry_deadline_after (since, limit_ms);
}

void
ferry_supervisor_enforce_limits (FerrySupervisor *self,
                                 gint64 cancelled_at,
                                 gint64 now)
{
  FerryHostLink *link = self->spec.link;
  gint64 grace_ms = link->cancel_grace_ms;
  guint64 resident_size = ferry_child_get_resident_size (&self->child);

  if (resident_size == 0)
    self->hidden_at = MIN (self->hidden_at, now);

  if (!self->is_ready && is_overdue (self->started_at, link->start_timeout_ms, now))
    {
      ferry_supervisor_kill_with (self, g_error_new (G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "Plugin “%s” was killed (SIGKILL), since it did not start within %" G_GINT64_FORMAT " ms",
                                                     self->spec.plugin_id, link->start_timeout_ms));
    }
  else if (is_overdue (cancelled_at, grace_ms, now))
    {
      g_free (self->culprit);
      self->culprit = ferry_peer_dup_first_cancelled_hook (self->peer);
      self->was_stopped = TRUE;
      ferry_supervisor_kill_because (self, "hook “%s” did not give up a cancelled call within %" G_GINT64_FORMAT " ms", self->culprit, grace_ms);
    }
  else if (is_overdue (self->quit_at, grace_ms, now))
    {
      ferry_supervisor_kill_because (self, "it did not end within %" G_GINT64_FORMAT " ms of its unload", grace_ms);
    }
  else if (resident_size > link->memory_limit)
    {
      g_autofree char *limit = g_format_size_full (link->memory_limit, G_FORMAT_SIZE_IEC_UNITS);

      ferry_supervisor_kill_because (self, "it passed its memory limit of %s", limit);
    }
  else if (is_overdue (MIN (self->disconnected_at, self->hidden_at), EXIT_WAIT_MS, now))
    {
      /* It has no cause yet: if it was exiting after all, its status is not that of the kill. */
      self->was_killed = TRUE;
      ferry_child_kill (&self->child);
    }
}

GError *
ferry_supervisor_explain_end (FerrySupervisor *self,
                              FerryChildEnd end)
{
  const char *id = self->spec.plugin_id;
  int signal = self->last_signal != 0 ? self->last_signal : end.signal;
  g_autofree char *signal_name = ferry_name_signal (signal);
  g_autofree char *where = self->culprit != NULL ? g_strdup_printf (" in hook “%s”", self->culprit) : g_strdup (self->is_ready ? "" : " as it started");
  g_autofree char *what = NULL;

  if (end.status == FERRY_RUNNER_EXIT_NO_BINDINGS && !self->is_ready && self->spec.interpreter != NULL)
    return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER, "Plugin “%s” cannot start: %s", id, self->spec.interpreter->no_bindings);

  if (self->last_signal != 0)
    what = g_strdup_printf ("%s%s (%s)", self->overflowed ? "overflowed its stack" : "crashed", where, signal_name);
  else if (end.status == FERRY_RUNNER_EXIT_WRONG_VERSION && !self->is_ready)
    what = g_strdup ("cannot start, since its runner is of another version of Ferry; restart the program");
  else if (end.status == FERRY_RUNNER_EXIT_DISCONNECTED || (end.signal != 0 && self->was_killed))
    what = g_strdup_printf ("closed its connection to the host%s", where);
  else if (end.signal != 0)
    what = g_strdup_printf ("was ended by %s%s", signal_name, where);
  else if (end.status >= 0)
    what = g_strdup_printf ("exited with status %d%s", end.status, where);
  else
    what = g_strdup_printf ("ended%s", where);

  return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, "Plugin “%s” %s", id, what);
}
