/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* It runs in a signal handler, on the thread that crashed. */
typedef void (*FerryCrashFunc) (int signal, const char *signal_name, gboolean overflowed);

/* From now on a fatal signal calls @func, and then takes its course. For the main thread of a program
 * of Ferry's own: the runner and ferry-host each have a copy. */
void ferry_catch_crashes (FerryCrashFunc func);
