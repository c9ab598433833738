/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/process/ferry-child-private.h"
#include "plugins/process/ferry-output-private.h"
#include "plugins/process/ferry-supervisor-private.h"

typedef enum
{
  PHASE_WAITING,  /* for its back-off */
  PHASE_SPAWNING, /* in a chore */
  PHASE_RUNNING,
  PHASE_ENDING, /* a chore reaps it, logs its last output and tells the owner */
  PHASE_ENDED,
} Phase;

/* It moves only in poll_supervisor(), on the network loop. Whoever has news stores it and notifies.
 * It has one chore at a time, which meanwhile owns what the phase says, or else the output. */
struct _FerrySupervisor
{
  FerryFuture *future;
  FerrySupervisorSpec spec;
  FerryWorker *worker;
  FerryPeer *peer;
  FerryRunnable runnable;
  atomic_bool is_posted;
  atomic_bool is_sampling;
  atomic_bool has_sent; /* a call, since the last sample */
  atomic_bool is_retiring;
  atomic_bool has_chore;

  Phase phase;
  FerryTimer timer;
  FerryChild child;
  FerryRegistration exit;
  FerryRegistration printed;
  FerryOutput *output;
  gboolean output_has_ended;
  gboolean is_ready;
  gboolean was_retired;
  gint64 started_at;

  /* Each is FERRY_NEVER until it has happened */
  gint64 quit_at;
  gint64 disconnected_at;
  gint64 hidden_at; /* its memory no longer shows, since its main thread has ended */
  gint64 exited_at;

  /* The cause of its end */
  GError *error;
  gboolean was_killed;
  gboolean was_stopped;
  char *culprit; /* the hook */
  int last_signal;
  gboolean overflowed;
};

/* The first takes @error. The first cause is the one that is reported. */
void ferry_supervisor_kill_with (FerrySupervisor *self, GError *error);
void ferry_supervisor_kill_because (FerrySupervisor *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* @cancelled_at is that of the call that has been cancelled for longest, or FERRY_NEVER. */
void ferry_supervisor_enforce_limits (FerrySupervisor *self, gint64 cancelled_at, gint64 now);

GError *ferry_supervisor_explain_end (FerrySupervisor *self, FerryChildEnd end);
