/* SPDX-License-Identifier: MIT */

#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "plugins/ferry-plugin-error.h"

/* Opens a regular file of at most @limit bytes. Unlike GLib's functions, it neither waits on a pipe
 * nor opens a device, and no child inherits the descriptor. The errors do not name the file. */
FILE *ferry_open_file (const char *path, gsize limit, struct stat *info, GError **error);

/* Fails unless @n_read bytes are the whole of @file, and that is as @info found it. */
gboolean ferry_check_read (FILE *file, const struct stat *info, gsize n_read, GError **error);

GByteArray *ferry_read_file (const char *path, gsize limit, GError **error);

/* What is written to it stays in memory. NULL after any failure. */
GMappedFile *ferry_map_file (const char *path, gboolean writable);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FILE, fclose)

/* Puts "Cannot load “@path”: " before the message. */
void ferry_prefix_load_error (GError **error, const char *path);
