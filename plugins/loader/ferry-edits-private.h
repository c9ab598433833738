/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/loader/ferry-elf-private.h"

/* The FerryElfEdits that a plugin with @contents needs. If it @has_copy anyway, also those that only save time. */
GArray *ferry_edits_plan (GMappedFile *contents, const FerryElfInfo *info, gboolean has_copy);

gboolean ferry_edits_write (GArray *edits, int fd, GError **error);

/* Turns the @contents of an edited copy back into the original's. */
void ferry_edits_undo (GArray *edits, char *contents);
