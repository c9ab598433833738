/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/call/ferry-call-private.h"
#include "plugins/wire/ferry-connection-private.h"

/* The other process, as one that takes hook calls and makes them. The app and the runner each have one. */
typedef struct _FerryPeer FerryPeer;

/* A call that has come from the other process. */
typedef struct
{
  const char *target; /* the id of a dependency, or "" for that process's own host or plugin */
  const char *hook;
  GVariant *args;
  FerrySender *sender; /* (nullable) */
  FerryCallObserver *observer;
} FerryPeerCall;

/* None is called after a close. */
typedef struct
{
  FerryConnectionFuncs connection; /* for the messages that are not about calls */

  /* On the network loop. Returns the future of the answer. */
  FerryFuture *(*start_call) (const FerryPeerCall *call, gpointer data);

  /* A call has been sent. On any thread and under a lock; may be NULL. */
  void (*sent_call) (gpointer data);
} FerryPeerFuncs;

/* With @is_plugin it is not trusted, and calls are held until ferry_peer_set_ready(). */
FerryPeer *ferry_peer_new (FerryHandle *scope, FerryWorker *worker, gboolean is_plugin, const FerryPeerFuncs *funcs, gpointer data);
FerryPeer *ferry_peer_ref (FerryPeer *self);
void ferry_peer_unref (FerryPeer *self);
FerryConnection *ferry_peer_get_connection (FerryPeer *self);

/* Gives a reference to the peer that takes a call which is about to be sent. If it gives none, and no error, the answer is (). */
typedef FerryPeer *(*FerryChoosePeerFunc) (const char *hook, gpointer data, GError **error);

/* The work of a forwarded hook. It asks @choose again if the peer turns out to be closed. */
FerryFuture *ferry_peer_new_call (const FerryForwardedCall *call, const char *target, FerryChoosePeerFunc choose, gpointer data);

/* The rest is for the network loop. */
void ferry_peer_set_ready (FerryPeer *self);

/* Of the calls that this process has made: whether any is unanswered, and when the first of those was cancelled, or FERRY_NEVER. */
gboolean ferry_peer_has_calls (FerryPeer *self, gint64 *cancelled_at);
char *ferry_peer_dup_first_cancelled_hook (FerryPeer *self);

/* Whether it has answered a call with a value. */
gboolean ferry_peer_has_answered (FerryPeer *self);

/* Decodes an error that the other process has sent. */
GError *ferry_peer_decode_error (FerryPeer *self, const FerryMessage *message);

/* Cancels the calls that it has made, and fails the others with @error, to which each adds its hook unless that is @culprit. */
void ferry_peer_close (FerryPeer *self, const GError *error, const char *culprit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryPeer, ferry_peer_unref)
