/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Files that have no name until they are given one, so that none outlasts a crash. */

/* Returns -1 if there is no such file to be had in @folder. */
int ferry_http_tmpfile_open (const char *folder, int mode);

/* Fails, with errno set, if @path exists. */
gboolean ferry_http_tmpfile_link (int fd, const char *path);
