/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-error.h"

/* Reads a regular file of at most @limit bytes. Unlike g_file_get_contents(),
 * it neither waits on a pipe nor reads a device. The error does not name the file. */
GByteArray *ferry_read_file (const char *path, gsize limit, GError **error);

/* Puts "Cannot load “@path”: " before the message. */
void ferry_prefix_load_error (GError **error, const char *path);
