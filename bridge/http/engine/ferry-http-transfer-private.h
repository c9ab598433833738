/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-buffer-private.h"
#include "bridge/http/body/ferry-http-upload-private.h"
#include "bridge/http/engine/ferry-http-engine-private.h"
#include "bridge/http/format/ferry-http-head-private.h"
#include "bridge/http/format/ferry-http-message-private.h"

#define FERRY_HTTP_DEFAULT_TOTAL_MS ((gint64) 5 * 60 * 1000)

typedef enum
{
  FERRY_HTTP_MODE_SEND,     /* the body is buffered */
  FERRY_HTTP_MODE_OPEN,     /* it is streamed, unless its status is an error */
  FERRY_HTTP_MODE_DOWNLOAD, /* it is streamed if its status is 2xx */
} FerryHttpMode;

/* A transfer goes through these in order. A redirect or a retry takes it back to the first,
 * and another proxy or connection to PREPARING. */
typedef enum
{
  FERRY_HTTP_STATE_WAITING,    /* until @phase_start, to enter the queue */
  FERRY_HTTP_STATE_QUEUED,     /* for a slot */
  FERRY_HTTP_STATE_ROUTING,    /* for the proxy resolver */
  FERRY_HTTP_STATE_PREPARING,  /* for the upload's files to be opened */
  FERRY_HTTP_STATE_EXCHANGING, /* libcurl has it */
} FerryHttpState;

/* What becomes of a reply, decided at the end of its head. */
typedef enum
{
  FERRY_HTTP_FATE_UNDECIDED,
  FERRY_HTTP_FATE_BUFFER,
  FERRY_HTTP_FATE_STREAM,
  FERRY_HTTP_FATE_REDIRECT,
  FERRY_HTTP_FATE_RETRY,
  FERRY_HTTP_FATE_DROP, /* the exchange is being cleared */
} FerryHttpFate;

/* One request and its reply, on one easy handle. It is zeroed between uses. */
typedef struct
{
  CURL *easy;
  FerryHttpSeat seat;
  struct curl_slist *header_list;
  gboolean is_connected; /* so the server may have the request */
  gboolean is_complete;
  gboolean was_withheld; /* from a closed connection */
  gboolean was_resent;   /* by libcurl, which counts that against the handle for good */
  int paused;            /* CURLPAUSE_RECV and CURLPAUSE_SEND */
  gint64 last_activity;
  FerryHttpProgress progress;

  FerryHttpHead head;
  FerryHttpFate fate;
  gint64 retry_at;
  FerryHttpDecoder *decoder; /* (nullable) */
  FerryHttpBuffer buffer;
  FerryHttpPipe *pipe;
  gboolean needs_flush;

  GError *error; /* why a callback stopped libcurl */
  char detail[CURL_ERROR_SIZE];
} FerryHttpExchange;

/* A request from its submission to the end of its reply. In FERRY_HTTP_MODE_SEND its future yields
 * the response. Otherwise @opening does, and this one keeps the body's place in the scope. */
struct _FerryHttpTransfer
{
  FerryFuture *future;
  _Atomic (FerryHttpEngine *) engine; /* (owned) NULL until just before it is submitted */
  atomic_bool can_resume;             /* the other end of a pipe has moved */

  /* Under the engine's lock */
  FerryLink engine_link;
  FerryLink inbox_link;

  /* The submitter's, and then the worker's */
  FerryHttpMode mode;
  FerryHttpState state;
  FerryHttpMessage message;
  FerryHttpOptions options;
  FerryHttpSettings *settings;
  FerryFuture *opening; /* until it is finished */
  FerryHttpTicket ticket;
  guint n_retries;
  gboolean needs_new_connection; /* the one that it was given had been closed */

  gint64 submitted_at;
  gint64 phase_start;
  gint64 total_deadline; /* 0 until it is known */
  gint64 alarm_at;       /* 0 while @alarm is not armed */
  FerryTimer alarm;

  char **route; /* (nullable) */
  guint route_index;
  FerryFuture *job; /* (nullable) asks the resolver, or feeds @upload */
  FerryHttpUpload *upload;

  FerrySender *reports; /* (nullable) */
  gint64 reported_at;
  gboolean has_news; /* for @reports */

  FerryHttpExchange exchange;
};

/* From any thread. A NULL @engine is the shared one. */
FerryFuture *ferry_http_transfer_start (FerryHandle *handle,
                                        FerryHttpEngine *engine,
                                        const FerryHttpSpec *spec,
                                        FerryHttpMode mode);
void ferry_http_transfer_poke (FerryHttpTransfer *self);
void ferry_http_transfer_resume (gpointer future);

/* The rest is for the worker. These three may end the transfer. */
void ferry_http_transfer_advance (FerryHttpTransfer *self);
void ferry_http_transfer_exchange_done (gpointer transfer, CURLcode code);
void ferry_http_transfer_abort (FerryHttpTransfer *self, GError *error);

/* Frees what the transfer holds, and finishes its futures. Takes @response or @error. */
void ferry_http_transfer_finish (FerryHttpTransfer *self, FerryHttpResponse *response, GError *error);

/* Starts @job as the submitter would have. The transfer is poked when it is done. */
void ferry_http_transfer_spawn_job (FerryHttpTransfer *self,
                                    FerryFunc func,
                                    gpointer data,
                                    GDestroyNotify data_free,
                                    GDestroyNotify result_free);

/* NULL for none. */
static inline const char *
ferry_http_transfer_get_proxy (FerryHttpTransfer *self)
{
  const char *proxy = self->route != NULL ? self->route[self->route_index] : NULL;

  return proxy != NULL && *proxy != '\0' ? proxy : NULL;
}

/* ferry-http-exchange.c */
gboolean ferry_http_exchange_start (FerryHttpTransfer *transfer, GError **error);
void ferry_http_exchange_resume (FerryHttpTransfer *transfer);
void ferry_http_exchange_clear (FerryHttpTransfer *transfer);

/* ferry-http-failure.c */
GError *ferry_http_exchange_new_error (FerryHttpTransfer *transfer, CURLcode code);

/* ferry-http-timing.c */
gint64 ferry_http_transfer_get_timeout (FerryHttpTransfer *self, FerryHttpTimeout which);
GError *ferry_http_transfer_new_timeout_error (FerryHttpTransfer *self, FerryHttpTimeout which);

/* Fails if a time limit has passed. Otherwise it reports progress, and sets the alarm for what is due next. */
gboolean ferry_http_transfer_keep_time (FerryHttpTransfer *self, gint64 now, GError **error);
void ferry_http_transfer_stop_alarm (FerryHttpTransfer *self);
gboolean ferry_http_transfer_is_repeatable (FerryHttpTransfer *self);

/* When to try again after @error, or after the reply's status if that is NULL. FERRY_NEVER is not to. */
gint64 ferry_http_transfer_plan_retry (FerryHttpTransfer *self, const GError *error);
