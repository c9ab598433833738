/* SPDX-License-Identifier: MIT */

/* Compiled once for the test programs. */

#include <gio/gio.h>
