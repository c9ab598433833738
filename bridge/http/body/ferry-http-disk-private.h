/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* What the files that several processes share have in common. Every call may block. */

/* Sets @error from errno, and returns FALSE. */
gboolean ferry_http_disk_fail (GError **error);

/* Opens a regular file and locks it, such that @path still names it. While another has the
 * lock it tries for @patience_ms, and then fails with G_IO_ERROR_BUSY. Returns -1 for a failure. */
int ferry_http_disk_open_locked (const char *path, int flags, int mode, gint64 patience_ms, GError **error);
void ferry_http_disk_close_locked (int fd);

/* All of a regular file. */
GBytes *ferry_http_disk_read (int fd, gsize max_size, GError **error);
gboolean ferry_http_disk_write (int fd, gconstpointer data, gsize size, GError **error);

/* Returns once what was written would outlast a crash of the system. */
gboolean ferry_http_disk_flush (int fd, GError **error);
