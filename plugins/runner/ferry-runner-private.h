/* SPDX-License-Identifier: MIT */

/* The program in which an isolated plugin runs. It has one plugin and one peer, so its state is static. */

#pragma once

#include "plugins/host/ferry-plugin-host-private.h"
#include "plugins/wire/ferry-peer-private.h"

/* ferry-stand-ins.c. Has every call of @root's hooks go to @app. Returns a loaded plugin for
 * each of the start message's @dependencies, whose calls go there too. */
GPtrArray *ferry_stand_in (FerryInstance *root, GVariant *dependencies, FerryPeer *app);

/* ferry-vitals-linux.c. From now on the app is told which hook crashes or exits. On the main thread. */
void ferry_vitals_report_end (void);

/* From now on it is also told when CPU time is used, and SIGUSR1 prints a dump. On the network loop. */
gboolean ferry_vitals_watch (FerryWorker *worker, FerryConnection *connection, GError **error);
