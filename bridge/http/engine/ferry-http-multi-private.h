/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "runtime/ferry-runtime-private.h"

/* A libcurl multi handle, driven by a worker's poller and timers. All of it runs on that worker. */
typedef struct _FerryHttpMulti FerryHttpMulti;

/* An easy handle's place in a multi handle. It is embedded in its owner, and starts zeroed. */
typedef struct
{
  FerryHttpMulti *multi;
  gpointer owner;
  GError *shortage; /* what the system refused it, which explains a CURLE_COULDNT_CONNECT */
  FerryLink stuck_link;
} FerryHttpSeat;

/* Hears that the easy handle of @owner has ended. It runs outside libcurl, and must remove the handle. */
typedef void (*FerryHttpDoneFunc) (gpointer owner, CURLcode code);

/* @wake must see to it that ferry_http_multi_drive() is called soon. */
FerryHttpMulti *ferry_http_multi_new (FerryWorker *worker, FerryHttpDoneFunc done, void (*wake) (gpointer data), gpointer data);
void ferry_http_multi_free (FerryHttpMulti *self);
void ferry_http_multi_set_max_connections (FerryHttpMulti *self, guint count);

/* A handle that was left under @reuse_key, with its options, or else a new one. */
CURL *ferry_http_multi_take_handle (FerryHttpMulti *self, guint64 reuse_key);
gboolean ferry_http_multi_add (FerryHttpMulti *self,
                               CURL *easy,
                               FerryHttpSeat *seat,
                               gpointer owner,
                               gboolean keep_cookies);

/* Takes @easy. Unless @reuse_key is 0 it may be kept, until a greater key comes. */
void ferry_http_multi_remove (FerryHttpMulti *self, CURL *easy, FerryHttpSeat *seat, guint64 reuse_key);

/* Does what is due. Call it after adding, removing or resuming handles. */
void ferry_http_multi_drive (FerryHttpMulti *self);
