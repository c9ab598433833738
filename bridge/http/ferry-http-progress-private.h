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
void ferry_http_observer_unref (FerryHttpObserver *self);

/* Until the sender is released, the function hears of its latest report at @handle's home. */
FerrySender *ferry_http_observer_attach (FerryHttpObserver *self, FerryHandle *handle);
void ferry_http_progress_report (FerrySender *sender, const FerryHttpProgress *progress);
