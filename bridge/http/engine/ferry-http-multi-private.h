/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "runtime/ferry-core-private.h"

/* A libcurl multi handle, driven by a worker's poller and timers. All of it runs on that worker. */
typedef struct _FerryHttpMulti FerryHttpMulti;

/* Hears that the easy handle of @owner has ended. It runs outside libcurl, and must remove the handle. */
typedef void (*FerryHttpDoneFunc) (gpointer owner, CURLcode code);

/* @wake must see to it that ferry_http_multi_drive() is called soon. */
FerryHttpMulti *ferry_http_multi_new (FerryWorker *worker, FerryHttpDoneFunc done, void (*wake) (gpointer data), gpointer data);
void ferry_http_multi_free (FerryHttpMulti *self);
void ferry_http_multi_set_max_connections (FerryHttpMulti *self, guint count);

gboolean ferry_http_multi_add (FerryHttpMulti *self, CURL *easy, gpointer owner, gboolean keep_cookies);
void ferry_http_multi_remove (FerryHttpMulti *self, CURL *easy);

/* Does what is due. Call it after adding, removing or resuming handles. */
void ferry_http_multi_drive (FerryHttpMulti *self);
