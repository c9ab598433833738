/* SPDX-License-Identifier: MIT */

#include "plugins/process/ferry-supervisor-struct.h"

#include "plugins/loader/ferry-escape-private.h"

/* How often memory is sampled while the process starts, has calls or quits. */
#define SAMPLE_INTERVAL_MS 50

/* For how long what a process has sent is still read after its exit. */
#define MAX_DRAIN_MS 2000

#define QUICK_DEATH_SPAN (10 * G_TIME_SPAN_SECOND)

/* The pipe may be kept full by a process that has left the group. */
#define MAX_LAST_READS 16

static void
notify (FerrySupervisor *self)
{
  if (atomic_exchange (&self->is_posted, TRUE))
    return;

  ferry_future_ref (self->future);
  if (!ferry_loop_post (ferry_worker_get_loop (self->worker), &self->runnable))
    ferry_future_unref (self->future);
}

static void
start_chore (FerrySupervisor *self,
             GDestroyNotify func)
{
  self->has_chore = TRUE;
  ferry_future_ref (self->future);
  ferry_hand_off (self->spec.scope, func, self);
}

static void
end_chore (FerrySupervisor *self)
{
  self->has_chore = FALSE;
  notify (self);
  ferry_future_unref (self->future);
}

static gboolean
on_received (const FerryMessage *message,
             gpointer data,
             GError **error)
{
  FerrySupervisor *self = data;

  if (message->kind == FERRY_MESSAGE_READY && !self->is_ready && self->error == NULL)
    {
      self->is_ready = TRUE;
      ferry_peer_set_ready (self->peer);
      self->spec.funcs->ready (self->spec.data);
    }
  else if (message->kind == FERRY_MESSAGE_REFUSED && !self->is_ready)
    {
      /* It is left to exit, and so to free what it has made, within the time of its start. */
      if (self->error == NULL)
        self->error = ferry_peer_decode_error (self->peer, message);
    }
  else if (message->kind == FERRY_MESSAGE_LAST_WORDS)
    {
      if (self->last_signal == 0 && self->error == NULL)
        {
          g_free (self->culprit);
          self->culprit = *message->name != '\0' ? ferry_escape_text (message->name, strlen (message->name)) : NULL;
          self->last_signal = (int) MIN (message->number, G_MAXINT);
          self->overflowed = message->id != 0;
        }
    }
  else if (message->kind != FERRY_MESSAGE_BUSY)
    {
      return self->spec.funcs->received (ferry_peer_get_connection (self->peer), message, self->spec.data, error);
    }

  notify (self);

  return TRUE;
}

static void
on_disconnected (GError *error,
                 gpointer data)
{
  FerrySupervisor *self = data;
  g_autoptr (GError) cause = error;

  if (cause != NULL)
    ferry_supervisor_kill_because (self,
                                   cause->domain == G_IO_ERROR ? _ ("Plugin “%s” was killed (SIGKILL), since it broke the protocol: %s")
                                                               : _ ("Plugin “%s” was killed (SIGKILL), since its connection failed: %s"),
                                   self->spec.plugin_id, cause->message);

  self->disconnected_at = g_get_monotonic_time ();
  notify (self);
}

static FerryFuture *
on_call (const FerryPeerCall *call,
         gpointer data)
{
  FerrySupervisor *self = data;

  return self->spec.funcs->start_call (call, self->spec.data);
}

static void
on_sent_call (gpointer data)
{
  FerrySupervisor *self = data;

  self->has_sent = TRUE;
  if (!self->is_sampling)
    notify (self);
}

static void
on_exited (FerryRegistration *registration,
           GIOCondition ready)
{
  FerrySupervisor *self = FERRY_CONTAINER_OF (registration, FerrySupervisor, exit);

  ferry_poller_deregister (ferry_worker_get_poller (self->worker), registration);
  self->exited_at = g_get_monotonic_time ();

  /* Its children go with it, but one that has left the group may hold the socket open. */
  ferry_child_kill (&self->child);
  ferry_connection_drain (ferry_peer_get_connection (self->peer));
  notify (self);
}

static void
log_output (gpointer data)
{
  FerrySupervisor *self = data;

  self->output_has_ended = ferry_output_read (self->output, self->child.output) == 0;
  end_chore (self);
}

static void
on_printed (FerryRegistration *registration,
            GIOCondition ready)
{
  FerrySupervisor *self = FERRY_CONTAINER_OF (registration, FerrySupervisor, printed);

  ferry_poller_deregister (ferry_worker_get_poller (self->worker), registration);
  start_chore (self, log_output);
}

static void
on_timer (FerryWaiter *waiter)
{
  notify (FERRY_CONTAINER_OF (waiter, FerrySupervisor, timer.waiter));
}

static void
spawn (gpointer data)
{
  FerrySupervisor *self = data;
  g_autofree char *runner = ferry_find_runner (&self->error);
  char *argv[] = { runner, FERRY_PROTOCOL_VERSION, (char *) self->spec.plugin_id, NULL };

  if (runner != NULL && ferry_child_spawn (&self->child, self->spec.interpreter != NULL ? self->spec.interpreter->argv : argv, self->spec.environment, &self->error))
    {
      g_autofree char *name = g_strdup_printf ("pid %d", self->child.pid);

      ferry_future_set_name (self->future, name);
    }

  g_prefix_error (&self->error, _ ("Plugin “%s” cannot have a process of its own: "), self->spec.plugin_id);
  end_chore (self);
}

static void
conclude (gpointer data)
{
  FerrySupervisor *self = data;
  FerryChildEnd end = self->child.exit >= 0 ? ferry_child_reap (&self->child) : (FerryChildEnd){ 0, -1 };
  gboolean was_told = self->quit_at != FERRY_NEVER || self->was_retired;
  gboolean is_quick = !ferry_peer_has_answered (self->peer) && (!self->is_ready || g_get_monotonic_time () - self->started_at < QUICK_DEATH_SPAN);
  gint64 cancelled_at;

  for (guint i = 0; i < MAX_LAST_READS && self->child.output >= 0 && ferry_output_read (self->output, self->child.output) > 0; i++)
    continue;
  g_clear_pointer (&self->output, ferry_output_free);
  ferry_child_clear (&self->child);

  if (self->error == NULL && was_told && self->last_signal == 0 && end.signal == 0 && end.status <= 0)
    {
      self->error = ferry_handle_new_closed_error (self->spec.scope);
    }
  else
    {
      if (self->error == NULL)
        self->error = ferry_supervisor_explain_end (self, end);

      /* Otherwise a load or a call reports it. */
      if (self->is_ready && (was_told || self->was_stopped || !ferry_peer_has_calls (self->peer, &cancelled_at)))
        g_message ("%s", self->error->message);
    }

  self->spec.funcs->ended (was_told || self->was_stopped ? FERRY_ENDING_STOPPED : is_quick ? FERRY_ENDING_DIED_QUICKLY
                                                                                           : FERRY_ENDING_DIED,
                           self->error, self->spec.data);
  end_chore (self);
}

static void
begin_ending (FerrySupervisor *self)
{
  ferry_poller_deregister (ferry_worker_get_poller (self->worker), &self->printed);
  ferry_connection_close (ferry_peer_get_connection (self->peer));
  self->spec.funcs->disconnected (self->spec.data);
  self->phase = PHASE_ENDING;
  start_chore (self, conclude);
}

static void
begin_running (FerrySupervisor *self)
{
  self->exit.fd = self->child.exit;
  self->printed.fd = self->child.output;

  if (self->error != NULL || !ferry_poller_register (ferry_worker_get_poller (self->worker), &self->exit, G_IO_IN, &self->error))
    {
      ferry_child_kill (&self->child);
      begin_ending (self);
      return;
    }

  self->phase = PHASE_RUNNING;
  ferry_connection_open (ferry_peer_get_connection (self->peer), g_steal_fd (&self->child.socket));
}

static void
stop_unready (FerrySupervisor *self)
{
  self->was_stopped = TRUE;
  ferry_supervisor_kill_with (self, ferry_future_new_cancelled_error (self->future));
}

static void
pass_on_stop (FerrySupervisor *self,
              gboolean has_calls,
              gint64 now)
{
  gboolean is_cancelled = ferry_future_is_cancelled (self->future);
  gboolean may_retire = self->is_retiring && !has_calls;

  if (!self->is_ready && (is_cancelled || may_retire))
    {
      stop_unready (self);
    }
  else if (self->quit_at == FERRY_NEVER && (is_cancelled || (may_retire && !self->was_retired)))
    {
      ferry_connection_send (ferry_peer_get_connection (self->peer), (FerryMessage){ FERRY_MESSAGE_QUIT, 0, !is_cancelled });
      self->was_retired = TRUE;
      self->quit_at = is_cancelled ? now : FERRY_NEVER;
    }
}

/* Returns when to look again. */
static gint64
supervise (FerrySupervisor *self,
           gint64 now)
{
  GError *error = NULL;
  gint64 cancelled_at;
  gboolean has_calls;

  if (self->exited_at != FERRY_NEVER)
    {
      gint64 deadline = self->disconnected_at != FERRY_NEVER || self->was_killed ? now : ferry_deadline_after (self->exited_at, MAX_DRAIN_MS);

      if (deadline <= now && !self->has_chore)
        begin_ending (self);
      return deadline > now ? deadline : FERRY_NEVER;
    }

  if (!self->has_chore && !self->output_has_ended && !self->printed.added &&
      !ferry_poller_register (ferry_worker_get_poller (self->worker), &self->printed, G_IO_IN, &error))
    ferry_supervisor_kill_with (self, error);

  /* First, so that a call which is sent meanwhile is either seen or notifies. */
  self->is_sampling = FALSE;
  has_calls = ferry_peer_has_calls (self->peer, &cancelled_at);

  pass_on_stop (self, has_calls, now);
  if (!self->was_killed)
    ferry_supervisor_enforce_limits (self, cancelled_at, now);

  self->is_sampling = atomic_exchange (&self->has_sent, FALSE) || has_calls || !self->is_ready || self->quit_at != FERRY_NEVER ||
                      self->disconnected_at != FERRY_NEVER || self->hidden_at != FERRY_NEVER;

  return self->is_sampling ? ferry_deadline_after (now, SAMPLE_INTERVAL_MS) : FERRY_NEVER;
}

static void
poll_supervisor (FerryRunnable *runnable)
{
  FerrySupervisor *self = FERRY_CONTAINER_OF (runnable, FerrySupervisor, runnable);
  g_autoptr (FerryFuture) future = self->future;
  gint64 now = g_get_monotonic_time ();
  gint64 next = FERRY_NEVER;

  self->is_posted = FALSE;
  ferry_timer_stop (&self->timer);

  if (self->phase == PHASE_WAITING && ferry_future_is_cancelled (future))
    {
      stop_unready (self);
      begin_ending (self);
    }
  else if (self->phase == PHASE_WAITING && now < self->started_at)
    {
      next = self->started_at;
    }
  else if (self->phase == PHASE_WAITING)
    {
      self->phase = PHASE_SPAWNING;
      start_chore (self, spawn);
    }

  if (self->phase == PHASE_SPAWNING && !self->has_chore)
    begin_running (self);

  if (self->phase == PHASE_RUNNING)
    next = supervise (self, now);

  if (self->phase == PHASE_ENDING && !self->has_chore)
    {
      self->phase = PHASE_ENDED;
      ferry_peer_close (self->peer, self->error, self->culprit);
      ferry_future_finish (future, FERRY_NO_VALUE, NULL);
    }

  if (next != FERRY_NEVER)
    ferry_timer_start (&self->timer, ferry_worker_get_timers (self->worker), next);
}

static void
supervisor_cancel (FerryFuture *future)
{
  notify (ferry_future_get_private (future));
}

static void
supervisor_finalize (FerryFuture *future)
{
  FerrySupervisor *self = ferry_future_get_private (future);

  g_clear_pointer (&self->peer, ferry_peer_unref);
  g_clear_error (&self->error);
  g_free (self->culprit);
}

static const FerryFutureClass supervisor_class = {
  .kind = "plugin process",
  .size = sizeof (FerrySupervisor),
  .cancel = supervisor_cancel,
  .finalize = supervisor_finalize,
  .is_internal = TRUE,
};

FerrySupervisor *
ferry_supervisor_new (const FerrySupervisorSpec *spec,
                      GVariant *start,
                      gint64 delay_ms,
                      GError **error)
{
  static const FerryPeerFuncs funcs = { { on_received, on_disconnected }, on_call, on_sent_call };
  FerryWorker *worker = ferry_handle_get_network_worker (spec->scope, error);
  FerrySupervisor *self;

  if (worker == NULL)
    return NULL;

  self = ferry_future_new (&supervisor_class, NULL);
  self->spec = *spec;
  self->worker = worker;
  self->runnable.run = poll_supervisor;
  self->timer.waiter.func = on_timer;
  self->exit.func = on_exited;
  self->printed.func = on_printed;
  self->started_at = ferry_deadline_after (g_get_monotonic_time (), delay_ms);
  self->quit_at = self->disconnected_at = self->hidden_at = self->exited_at = FERRY_NEVER;
  ferry_child_init (&self->child);

  /* A cancellation must not post it before it is whole. */
  self->is_posted = TRUE;
  if (!ferry_future_enter (self->future, spec->scope, error))
    {
      g_autoptr (FerryFuture) future = self->future;

      ferry_future_finish (future, NULL, NULL);
      return NULL;
    }

  self->output = ferry_output_new (spec->plugin_id);
  self->peer = ferry_peer_new (spec->scope, worker, TRUE, &funcs, self);
  ferry_connection_send (ferry_peer_get_connection (self->peer), (FerryMessage){ FERRY_MESSAGE_START, .value = start });
  ferry_future_ref (self->future);
  ferry_loop_post (ferry_worker_get_loop (worker), &self->runnable);

  return self;
}

FerryFuture *
ferry_supervisor_get_future (FerrySupervisor *self)
{
  return self->future;
}

FerryPeer *
ferry_supervisor_get_peer (FerrySupervisor *self)
{
  return self->peer;
}

void
ferry_supervisor_retire (FerrySupervisor *self)
{
  self->is_retiring = TRUE;
  notify (self);
}
