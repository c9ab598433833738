/* SPDX-License-Identifier: MIT */

/* Why a plugin's process is killed, or has ended by itself. */

#include "plugins/process/ferry-supervisor-struct.h"

#include "plugins/ferry-plugin-error.h"

/* A process whose socket has closed is usually on its way out, and its own cause says more than a kill. */
#define EXIT_WAIT_MS 500

typedef enum
{
  CAUSE_OVERFLOWED,
  CAUSE_CRASHED,
  CAUSE_DISCONNECTED,
  CAUSE_SIGNALLED,
  CAUSE_EXITED,
  CAUSE_UNKNOWN,
} Cause;

typedef struct
{
  Cause cause;
  const char *id;
  const char *signal;
  int status;
} Death;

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
  va_list args;

  va_start (args, format);
  ferry_supervisor_kill_with (self, g_error_new_valist (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, format, args));
  va_end (args);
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
  const char *id = self->spec.plugin_id;
  FerryHostLink *link = self->spec.link;
  gint64 grace_ms = link->cancel_grace_ms;
  guint64 resident_size = ferry_child_get_resident_size (&self->child);

  if (resident_size == 0)
    self->hidden_at = MIN (self->hidden_at, now);

  if (!self->is_ready && is_overdue (self->started_at, link->start_timeout_ms, now))
    {
      ferry_supervisor_kill_with (self, g_error_new (G_IO_ERROR, G_IO_ERROR_TIMED_OUT, _ ("Plugin “%s” was killed (SIGKILL), since it did not start within %lld ms"),
                                                     id, (long long) link->start_timeout_ms));
    }
  else if (is_overdue (cancelled_at, grace_ms, now))
    {
      g_free (self->culprit);
      self->culprit = ferry_peer_dup_first_cancelled_hook (self->peer);
      self->was_stopped = TRUE;
      ferry_supervisor_kill_because (self, _ ("Plugin “%s” was killed (SIGKILL), since hook “%s” did not give up a cancelled call within %lld ms"),
                                     id, self->culprit, (long long) grace_ms);
    }
  else if (is_overdue (self->quit_at, grace_ms, now))
    {
      ferry_supervisor_kill_because (self, _ ("Plugin “%s” was killed (SIGKILL), since it did not end within %lld ms of its unload"), id, (long long) grace_ms);
    }
  else if (resident_size > link->memory_limit)
    {
      g_autofree char *limit = g_format_size_full (link->memory_limit, G_FORMAT_SIZE_IEC_UNITS);

      ferry_supervisor_kill_because (self, _ ("Plugin “%s” was killed (SIGKILL), since it passed its memory limit of %s"), id, limit);
    }
  else if (is_overdue (MIN (self->disconnected_at, self->hidden_at), EXIT_WAIT_MS, now))
    {
      /* It has no cause yet: if it was exiting after all, its status is not that of the kill. */
      self->was_killed = TRUE;
      ferry_child_kill (&self->child);
    }
}

static Cause
find_cause (FerrySupervisor *self,
            FerryChildEnd end)
{
  if (self->last_signal != 0)
    return self->overflowed ? CAUSE_OVERFLOWED : CAUSE_CRASHED;
  if (end.status == FERRY_RUNNER_EXIT_DISCONNECTED || (end.signal != 0 && self->was_killed))
    return CAUSE_DISCONNECTED;
  if (end.signal != 0)
    return CAUSE_SIGNALLED;

  return end.status >= 0 ? CAUSE_EXITED : CAUSE_UNKNOWN;
}

/* Each cause has a whole sentence for each place, so that a translator can order its words. */
static char *
describe_death (const Death *death)
{
  switch (death->cause)
    {
    case CAUSE_OVERFLOWED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” overflowed its stack (%s)"), death->id, death->signal);
    case CAUSE_CRASHED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” crashed (%s)"), death->id, death->signal);
    case CAUSE_DISCONNECTED:
      return g_strdup_printf (_ ("Plugin “%s” closed its connection to the host"), death->id);
    case CAUSE_SIGNALLED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” was ended by %s"), death->id, death->signal);
    case CAUSE_EXITED:
      return g_strdup_printf (_ ("Plugin “%s” exited with status %d"), death->id, death->status);
    default:
      return g_strdup_printf (_ ("Plugin “%s” ended"), death->id);
    }
}

static char *
describe_death_in_hook (const Death *death,
                        const char *hook)
{
  switch (death->cause)
    {
    case CAUSE_OVERFLOWED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” overflowed its stack in hook “%s” (%s)"), death->id, hook, death->signal);
    case CAUSE_CRASHED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” crashed in hook “%s” (%s)"), death->id, hook, death->signal);
    case CAUSE_DISCONNECTED:
      return g_strdup_printf (_ ("Plugin “%s” closed its connection to the host in hook “%s”"), death->id, hook);
    case CAUSE_SIGNALLED:
      /* Translators: a plugin, a signal such as SIGTERM, and a hook */
      return g_strdup_printf (_ ("Plugin “%s” was ended by %s in hook “%s”"), death->id, death->signal, hook);
    case CAUSE_EXITED:
      return g_strdup_printf (_ ("Plugin “%s” exited with status %d in hook “%s”"), death->id, death->status, hook);
    default:
      return g_strdup_printf (_ ("Plugin “%s” ended in hook “%s”"), death->id, hook);
    }
}

static char *
describe_death_at_start (const Death *death)
{
  switch (death->cause)
    {
    case CAUSE_OVERFLOWED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” overflowed its stack as it started (%s)"), death->id, death->signal);
    case CAUSE_CRASHED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” crashed as it started (%s)"), death->id, death->signal);
    case CAUSE_DISCONNECTED:
      return g_strdup_printf (_ ("Plugin “%s” closed its connection to the host as it started"), death->id);
    case CAUSE_SIGNALLED:
      /* Translators: the last %s is a signal, such as SIGSEGV. */
      return g_strdup_printf (_ ("Plugin “%s” was ended by %s as it started"), death->id, death->signal);
    case CAUSE_EXITED:
      return g_strdup_printf (_ ("Plugin “%s” exited with status %d as it started"), death->id, death->status);
    default:
      return g_strdup_printf (_ ("Plugin “%s” ended as it started"), death->id);
    }
}

GError *
ferry_supervisor_explain_end (FerrySupervisor *self,
                              FerryChildEnd end)
{
  g_autofree char *signal = ferry_name_signal (self->last_signal != 0 ? self->last_signal : end.signal);
  Death death = { find_cause (self, end), self->spec.plugin_id, signal, end.status };
  g_autofree char *text = NULL;

  if (end.status == FERRY_RUNNER_EXIT_NO_BINDINGS && !self->is_ready && self->spec.interpreter != NULL)
    return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER, _ ("Plugin “%s” cannot start: %s"), death.id, self->spec.interpreter->no_bindings);

  if (death.cause == CAUSE_EXITED && end.status == FERRY_RUNNER_EXIT_WRONG_VERSION && !self->is_ready)
    text = g_strdup_printf (_ ("Plugin “%s” cannot start, since its runner is of another version of Ferry; restart the program"), death.id);
  else if (self->culprit != NULL)
    text = describe_death_in_hook (&death, self->culprit);
  else
    text = self->is_ready ? describe_death (&death) : describe_death_at_start (&death);

  return g_error_new_literal (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, text);
}
