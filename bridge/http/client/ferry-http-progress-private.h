/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-request.h"

typedef struct
{
  gint64 sent;
  gint64 send_total;
  gint64 received;
  gint64 receive_total;
} FerryHttpProgress;

/* A user's progress function, shared by a request and the transfers made from it. */
typedef struct _FerryHttpObserver FerryHttpObserver;

FerryHttpObserver *ferry_http_observer_new (FerryHttpProgressFunc func,
                                            gpointer data,
                                            GDestroyNotify data_free);
FerryHttpObserver *ferry_http_observer_ref (FerryHttpObserver *self);
void ferry_http_observer_unref (FerryHttpObserver *self);

/* Passes one transfer's progress to an observer, at a limited rate. A zeroed one has no observer. */
typedef struct
{
  FerrySender *sender;
  FerryHttpProgress *unreported; /* (nullable) */
  gint64 reported_at;
} FerryHttpReporter;

/* The observer hears of the latest report at @handle's home. Clearing sends the last one. */
void ferry_http_reporter_init (FerryHttpReporter *self, FerryHttpObserver *observer, FerryHandle *handle);
void ferry_http_reporter_clear (FerryHttpReporter *self);

/* Returns whether the reporter now needs a poll, which returns when it needs the next. */
gboolean ferry_http_reporter_update (FerryHttpReporter *self, const FerryHttpProgress *progress);
gint64 ferry_http_reporter_poll (FerryHttpReporter *self, gint64 now);
