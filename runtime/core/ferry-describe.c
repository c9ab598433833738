/* SPDX-License-Identifier: MIT */

/* Futures and scopes in words, for errors, dumps and the debug log. */

#include "runtime/core/ferry-core-struct.h"

#define MAX_NAMED_WORK 10

static void
append_name (GString *text,
             const char *prefix,
             FerryLock *lock,
             char *const *name)
{
  ferry_lock (lock);
  if (*name != NULL)
    g_string_append_printf (text, "%s “%s”", prefix, *name);
  ferry_unlock (lock);
}

static char *
describe_future (FerryFuture *self)
{
  GString *text = g_string_new (self->klass->kind);

  g_string_append_printf (text, " %" G_GUINT64_FORMAT, self->id);
  append_name (text, "", &self->lock, &self->name);

  return g_string_free (text, FALSE);
}

char *
ferry_handle_describe (FerryHandle *self)
{
  GString *text = g_string_new (self->parent != NULL ? "scope" : "runtime");

  append_name (text, "", &self->lock, &self->name);

  return g_string_free (text, FALSE);
}

char *
ferry_handle_describe_work (FerryHandle *self)
{
  g_autoptr (GPtrArray) work = ferry_handle_list_work (self);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < MIN (work->len, MAX_NAMED_WORK); i++)
    {
      FerryFuture *future = work->pdata[i];
      g_autofree char *description = describe_future (future);

      g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", description);
      append_name (text, " in", &future->scope->lock, &future->scope->name);
    }

  if (work->len > MAX_NAMED_WORK)
    g_string_append_printf (text, " and %u more", work->len - MAX_NAMED_WORK);

  return g_string_free (text, work->len == 0);
}

static void
read_work_state (FerryStatus *status,
                 FerryWork *work)
{
  const FerryWaitSite *site = atomic_load_explicit (&work->waiting_in, memory_order_relaxed);
  FerryWakerState waker = atomic_load_explicit (&work->waker.state, memory_order_relaxed);

  if (site == NULL)
    {
      status->state = ferry_future_is_claimed (&work->future) ? "running" : "queued";
    }
  else if (waker == FERRY_WAKER_NOTIFIED || (waker == FERRY_WAKER_AWAKE && work->waker.runnable.run != NULL))
    {
      status->state = "ready";
    }
  else
    {
      status->state = "waiting";
      status->call = site->call;
      status->awaited_id = atomic_load_explicit (&work->waiting_for, memory_order_relaxed);
    }
}

static void
clear_status (gpointer status)
{
  g_free (((FerryStatus *) status)->subject);
}

GArray *
ferry_handle_list_statuses (FerryHandle *self)
{
  GArray *statuses = g_array_new (FALSE, FALSE, sizeof (FerryStatus));

  g_array_set_clear_func (statuses, clear_status);

  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->work)
    {
      FerryFuture *future = FERRY_CONTAINER_OF (link, FerryFuture, scope_link);
      FerryStatus status = {
        .state = "pending",
        .id = future->id,
        .age_ms = ferry_process_get_coarse_time () - future->born,
        .cancelled = ferry_future_has_flag (future, FERRY_FUTURE_CANCELLED),
        .shielded = ferry_future_has_flag (future, FERRY_FUTURE_SHIELDED),
      };

      if (ferry_future_is_done (future))
        continue;

      if (ferry_future_class_is_work (future->klass))
        read_work_state (&status, (FerryWork *) future);

      status.subject = describe_future (future);
      g_array_append_val (statuses, status);
    }
  ferry_unlock (&self->lock);

  return statuses;
}

void
ferry_debug_log_start (FerryFuture *future)
{
  g_autofree char *work = describe_future (future);
  g_autofree char *scope = ferry_handle_describe (future->scope);

  g_message ("%s begins in %s", work, scope);
}

void
ferry_debug_log_event (FerryFuture *future,
                       const char *event,
                       const GError *error)
{
  g_autofree char *work = describe_future (future);

  g_message ("%s %s%s%s", work, event, error != NULL ? ": " : "", error != NULL ? error->message : "");
}

void
ferry_debug_log_close (FerryHandle *scope,
                       gboolean with_grace)
{
  g_autofree char *description = ferry_handle_describe (scope);

  g_message ("%s %s", description, with_grace ? "begins its grace period" : "cancels its work");
}

void
ferry_debug_log_slow_run (FerryFuture *future,
                          gint64 ms)
{
  g_autofree char *work = describe_future (future);
  g_autofree char *scope = ferry_handle_describe (future->scope);

  g_warning ("%s in %s held its %s for %" G_GINT64_FORMAT " ms; move what blocks to ferry_spawn_blocking()",
             work, scope, future->klass->at_home ? "home loop" : "worker", ms);
}

void
ferry_debug_mark (FerryFuture *future,
                  gboolean has_failed)
{
  g_autofree char *work = describe_future (future);
  g_autofree char *scope = ferry_handle_describe (future->scope);
  g_autofree char *message = g_strdup_printf ("%s in %s%s", work, scope, has_failed ? ", failed" : "");

  ferry_mark (future->entered_at, future->klass->kind, message);
}
