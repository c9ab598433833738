/* SPDX-License-Identifier: MIT */

/* Compiled once, since parsing it takes as long as compiling most files. No file counts on it. */

#include <gio/gio.h>
