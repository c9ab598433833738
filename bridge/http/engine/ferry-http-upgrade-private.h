/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-easy-private.h"

/* An exchange that asks for an upgrade. libcurl only makes its connection, with the look-up, the proxy and TLS.
 * This then sends the request, reads the reply, and after status 101 moves bytes both ways. */
typedef struct _FerryHttpUpgrade FerryHttpUpgrade;

/* Call it between ferry_http_easy_init() and adding @easy. It notifies when the transport should be polled. */
FerryHttpUpgrade *ferry_http_upgrade_new (FerryHttpEasy *easy, FerryWorker *worker, FerryHttpNotifyFunc notify, gpointer data);

/* Once libcurl has done its part. */
void ferry_http_upgrade_begin (FerryHttpUpgrade *self);
void ferry_http_upgrade_resume (FerryHttpUpgrade *self);

/* It also clears the easy, and frees its handle. */
void ferry_http_upgrade_free (FerryHttpUpgrade *self);
