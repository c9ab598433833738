/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-proxy-private.h"
#include "bridge/http/client/ferry-http-queue-private.h"
#include "bridge/http/ferry-http.h"
#include "bridge/http/transport/ferry-http-transport-private.h"

#define FERRY_HTTP_N_COUNTERS (FERRY_HTTP_COUNTER_FAILED + 1)

/* What a client's operations share on the network loop. */
typedef struct
{
  FerryHttpQueue *queue;
  FerryHttpRouter *router;
  FerryHttpTransport *transport; /* NULL before the first operation is polled */
} FerryHttpFacilities;

/* Holds a client's settings, counters and facilities, and polls its operations.
 * It shuts when its runtime stops, or when it has neither an owner nor an operation. */
typedef struct _FerryHttpDispatcher FerryHttpDispatcher;

/* A future's presence on a dispatcher. It starts zeroed, and moves only on the network loop: other
 * threads, timers and the transport store their news and notify it, and @poll looks at all that may have changed. */
typedef struct _FerryHttpOperation FerryHttpOperation;

struct _FerryHttpOperation
{
  FerryFuture *future; /* which holds this struct */
  void (*poll) (FerryHttpOperation *operation);

  /* The dispatcher's */
  const FerryHttpFacilities *facilities;
  FerryHttpDispatcher *dispatcher; /* (owned) (nullable) */
  FerryHttpCounter stage;
  FerryHttpTicket ticket;
  FerryLink link;
  FerryRunnable runnable;
  atomic_bool is_parked; /* so a notification must post @runnable */
  atomic_bool can_resume;
  FerryTimer timer;
  gint64 timer_deadline; /* 0 while @timer is not armed */
};

/* The caller owns it until it releases it. It starts nothing. */
FerryHttpDispatcher *ferry_http_dispatcher_new (FerryHandle *handle);
void ferry_http_dispatcher_release (FerryHttpDispatcher *self);

/* Takes on the proxy, trust and limits of @model, and nothing else of it. No other thread may configure @self.
 * @seen is NULL at first, and keeps a reference to the settings that were last taken on. */
void ferry_http_dispatcher_imitate (FerryHttpDispatcher *self, FerryHttpDispatcher *model, FerryHttpSettings **seen);

guint64 ferry_http_dispatcher_get_counter (FerryHttpDispatcher *self, FerryHttpCounter counter);

FerryHttpSettings *ferry_http_dispatcher_dup_settings (FerryHttpDispatcher *self);

/* Between these two the dispatcher is locked. The first returns a copy to change, and the second installs it. */
FerryHttpSettings *ferry_http_dispatcher_edit_settings (FerryHttpDispatcher *self);
void ferry_http_dispatcher_commit_settings (FerryHttpDispatcher *self, FerryHttpSettings *settings);

#define FERRY_HTTP_DEFAULT_MAX_TOTAL 128
#define FERRY_HTTP_DEFAULT_MAX_PER_ORIGIN 64

/* A limit of 0 stays as it is. */
void ferry_http_dispatcher_set_limits (FerryHttpDispatcher *self, guint total, guint per_origin);
void ferry_http_dispatcher_get_limits (FerryHttpDispatcher *self, guint *total, guint *per_origin);

/* Once the future has entered its scope, on that thread.
 * Attaching returns the client's settings, and submitting hands the operation to the network loop. */
FerryHttpSettings *ferry_http_operation_attach (FerryHttpOperation *self, FerryHttpDispatcher *dispatcher);
gboolean ferry_http_operation_submit (FerryHttpOperation *self, GError **error);

/* From any thread, with a reference to the future. The second also sets @can_resume, for the other end of a pipe. */
void ferry_http_operation_notify (FerryHttpOperation *self);
void ferry_http_operation_resume (gpointer operation);

/* NULL unless it has been submitted. */
FerryLoop *ferry_http_operation_get_loop (FerryHttpOperation *self);

/* On the network loop. */
gboolean ferry_http_operation_check_cancelled (FerryHttpOperation *self, GError **error);
void ferry_http_operation_set_stage (FerryHttpOperation *self, FerryHttpCounter stage);
void ferry_http_operation_notify_at (FerryHttpOperation *self, gint64 deadline);
void ferry_http_operation_notify_after (FerryHttpOperation *self, FerryFuture *job);

/* Before the future is finished, and when it is finalized. */
void ferry_http_operation_detach (FerryHttpOperation *self, gboolean has_failed);
void ferry_http_operation_clear (FerryHttpOperation *self);
