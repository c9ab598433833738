/* SPDX-License-Identifier: MIT */

#include "bridge/http/transport/ferry-http-transport-private.h"

FerryHttpTransport *(*ferry_http_remote_transport_new) (FerryWorker *worker, FerryHttpNotifyFunc notify, gpointer data);
