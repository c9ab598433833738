/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/instance/ferry-instance-private.h"
#include "plugins/process/ferry-interpreter-private.h"
#include "plugins/wire/ferry-peer-private.h"

/* One life of a plugin's process, from its start until it has been reaped. It is a future in the plugin's
 * scope. Cancelling that has the process close its own scope and exit, and kills it if it does not. */
typedef struct _FerrySupervisor FerrySupervisor;

typedef enum
{
  FERRY_ENDING_STOPPED, /* by the host: an unload, or a kill for not giving up a cancelled call */
  FERRY_ENDING_DIED,
  FERRY_ENDING_DIED_QUICKLY, /* soon after its start, and without having answered a call */
} FerryEnding;

typedef struct
{
  /* On the network loop. The first gets the messages that are not about calls or the life of the process. */
  gboolean (*received) (FerryConnection *connection, const FerryMessage *message, gpointer data, GError **error);
  FerryFuture *(*start_call) (const FerryPeerCall *call, gpointer data);
  void (*ready) (gpointer data);
  void (*disconnected) (gpointer data);

  /* On a chore thread, before the calls in flight fail with @error. */
  void (*ended) (FerryEnding ending, const GError *error, gpointer data);
} FerrySupervisorFuncs;

/* All of it lasts until the scope has closed. */
typedef struct
{
  const char *plugin_id;
  FerryHandle *scope;
  FerryHostLink *link; /* has the limits */
  char **environment;
  const FerrySupervisorFuncs *funcs;
  gpointer data;
  FerryInterpreter *interpreter; /* NULL for a shared object */
} FerrySupervisorSpec;

/* Starts a process after @delay_ms, with @start as its first message. It calls none of the functions itself. */
FerrySupervisor *ferry_supervisor_new (const FerrySupervisorSpec *spec, GVariant *start, gint64 delay_ms, GError **error);

/* These are for any thread. The first two are borrowed, and the supervisor lasts as long as its future. */
FerryFuture *ferry_supervisor_get_future (FerrySupervisor *self);
FerryPeer *ferry_supervisor_get_peer (FerrySupervisor *self);

/* Has the process exit once its work has ended by itself. */
void ferry_supervisor_retire (FerrySupervisor *self);
