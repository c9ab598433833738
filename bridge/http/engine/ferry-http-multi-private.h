/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "bridge/http/transport/ferry-http-transport-private.h"

/* A libcurl multi handle, driven by a worker's poller and timers. */
typedef struct _FerryHttpMulti FerryHttpMulti;

/* An easy handle's membership of a multi handle. It is embedded in its owner, and starts zeroed. */
typedef struct
{
  CURL *easy;
  FerryHttpMulti *multi;
  GError *shortage;     /* what the system refused it, which explains a CURLE_COULDNT_CONNECT */
  FerryLink stuck_link; /* linked if its descriptor could not be polled */
} FerryHttpMember;

/* Hears that an easy handle has ended. It runs outside libcurl, and must remove @member. */
typedef void (*FerryHttpDoneFunc) (FerryHttpMember *member, CURLcode code);

FerryHttpMulti *ferry_http_multi_new (FerryWorker *worker, FerryHttpDoneFunc done, FerryHttpNotifyFunc notify, gpointer data);

void ferry_http_multi_free (FerryHttpMulti *self);
void ferry_http_multi_set_max_connections (FerryHttpMulti *self, guint count);

/* Removing is harmless if adding has failed. */
gboolean ferry_http_multi_add (FerryHttpMulti *self, FerryHttpMember *member);
void ferry_http_multi_remove (FerryHttpMulti *self, FerryHttpMember *member);

/* Does what is due. Call it after adding, removing or resuming handles, and when notified. */
void ferry_http_multi_poll (FerryHttpMulti *self);
