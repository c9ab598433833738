/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-multi-private.h"
#include "bridge/http/engine/ferry-http-proxy-private.h"
#include "bridge/http/engine/ferry-http-queue-private.h"
#include "bridge/http/ferry-http.h"

#define FERRY_HTTP_N_COUNTERS (FERRY_HTTP_COUNTER_FAILED + 1)

typedef struct _FerryHttpTransfer FerryHttpTransfer;

/* What a client consists of. Its transfers move only on the runtime's I/O worker.
 *
 *  1. Any other thread, and any timer or libcurl callback, only stores its news and pokes the
 *     transfer. That puts it in @inbox, once, and the worker then looks at all that may have changed.
 *  2. A transfer can be poked from its submission until it retires, just before its future is
 *     finished. So @inbox needs no references.
 *  3. The engine shuts when its runtime stops, or when it has neither an owner nor a transfer. */
typedef struct
{
  atomic_uint refs;
  FerryHandle *root; /* (owned) */
  FerryHttpProxyVariables proxy_variables;
  _Atomic guint64 counters[FERRY_HTTP_N_COUNTERS];
  _Atomic (FerryWorker *) worker; /* set by the first submission */
  FerryLink running_link;         /* under the lock of the list of running engines */
  gboolean is_shared;
  FerryRunnable turn;
  FerryRunnable stop;

  FerryLock lock;              /* guards this group */
  FerryHttpSettings *settings; /* NULL once the owner has gone */
  guint max_total;
  guint max_per_host;
  FerryList inbox;
  FerryList transfers;
  gboolean turn_posted;
  gboolean is_shut;

  /* The worker only */
  FerryHttpMulti *multi; /* NULL before the first turn, or if libcurl could not start */
  FerryHttpQueue queue;
  guint n_opened;       /* slots held by bodies that users read */
  gint64 last_activity; /* when such a body last moved */
} FerryHttpEngine;

/* The caller owns it until ferry_http_engine_release(). It starts nothing. */
FerryHttpEngine *ferry_http_engine_new (FerryHandle *scope);
void ferry_http_engine_release (FerryHttpEngine *self);
FerryHttpEngine *ferry_http_engine_ref (FerryHttpEngine *self);
void ferry_http_engine_unref (FerryHttpEngine *self);

/* Borrowed: valid while the caller has work in the runtime. */
FerryHttpEngine *ferry_http_engine_get_shared (FerryHandle *scope, GError **error);
guint64 ferry_http_engine_get_shared_counter (FerryHandle *scope, FerryHttpCounter counter);

/* Between these two the engine is locked. The first returns a copy to change, and the second installs it. */
FerryHttpSettings *ferry_http_engine_edit_settings (FerryHttpEngine *self);
void ferry_http_engine_commit_settings (FerryHttpEngine *self, FerryHttpSettings *settings);
void ferry_http_engine_set_limits (FerryHttpEngine *self, guint total, guint per_host);

/* From any thread, with a reference to @transfer. */
gboolean ferry_http_engine_submit (FerryHttpEngine *self, FerryHttpTransfer *transfer, GError **error);
void ferry_http_engine_poke (FerryHttpEngine *self, FerryHttpTransfer *transfer);

/* On the worker. */
void ferry_http_engine_leave_queue (FerryHttpEngine *self, FerryHttpTransfer *transfer);
void ferry_http_engine_retire (FerryHttpEngine *self, FerryHttpTransfer *transfer);
