/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/transport/ferry-http-transport-private.h"

/* The transport that libcurl implements. */
FerryHttpTransport *ferry_http_engine_new (FerryWorker *worker, FerryHttpNotifyFunc notify, gpointer data);
