/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Turns what a plugin's process prints into log messages: bounded, escaped, labelled and never
 * fatal. One thread at a time may use it, and not the network thread, since it runs the log handler. */
typedef struct _FerryOutput FerryOutput;

FerryOutput *ferry_output_new (const char *plugin_id);

/* Logs what is left. */
void ferry_output_free (FerryOutput *self);

/* Logs what @fd has now, up to a limit. Returns how much it has read, which is 0 at the end and -1 for nothing yet. */
gssize ferry_output_read (FerryOutput *self, int fd);
