/* SPDX-License-Identifier: MIT */

/* Shared by ferry-peer.c and the two halves of a call: ferry-outgoing.c and ferry-incoming.c. */

#pragma once

#include "plugins/wire/ferry-peer-private.h"

/* A callee may send a partial answer while the cost of those that have not been credited is below this. */
#define FERRY_PARTIALS_WINDOW 32
#define FERRY_MAX_PARTIALS_CAPACITY 1024

static inline int
ferry_partial_get_cost (GVariant *partial)
{
  return ferry_value_is_large (partial) ? FERRY_PARTIALS_WINDOW : 1;
}

/* The app keeps each plugin's queue of blocking hooks, and the runner tells it what each running
 * hook waits for. So the app knows every chain of callers, and finds deadlocks as in one process. */
struct _FerryPeer
{
  atomic_uint refs;
  FerryConnection *connection;
  gboolean is_plugin;
  const FerryPeerFuncs *funcs;
  gpointer data;

  /* The network loop's */
  guint n_error_domains;
  gboolean has_answered;

  FerryLock lock;       /* guards the rest; the connection's lock may be taken under it */
  GHashTable *outgoing; /* by id */
  FerryList held;       /* the outgoing calls that wait for the peer to be ready */
  FerryList cancelled;  /* those that have been sent and cancelled, in that order */
  guint32 last_id;
  gboolean is_ready;
  gboolean is_closed;
  GHashTable *incoming; /* by id */
  gsize incoming_weight;
};

/* On the network loop. */
gboolean ferry_outgoing_receive (FerryPeer *peer, const FerryMessage *message, GError **error);
void ferry_outgoing_fail_all (FerryPeer *peer, const GError *error, const char *culprit);
gboolean ferry_incoming_receive (FerryPeer *peer, const FerryMessage *message, GError **error);
void ferry_incoming_cancel_all (FerryPeer *peer);

/* Notes that @caller waits for the incoming call @id, or for none, and fails that call if the wait could never end. */
void ferry_incoming_note_awaited (FerryPeer *peer, guint32 id, FerryFuture *caller);

/* The id under which @work, which may be NULL or of any kind, has been sent, or else 0. */
guint32 ferry_outgoing_get_id (FerryFuture *work);

/* Whether @args are those of the call that this thread is starting. Another check would hold up the network loop. */
gboolean ferry_incoming_has_checked (GVariant *args);
