/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-error.h"

/* A copy of a shared object that nothing else will write to, in a directory of its own.
 * It stays until the process exits, so that a debugger can read it. */
typedef struct
{
  char *directory;
  char *path; /* the directory followed by the original's path */
  GPid owner;
} FerryPrivateCopy;

/* @original is absolute. The @n_levels directories from its own upwards are
 * mirrored around the copy with symbolic links, which keeps $ORIGIN working. */
FerryPrivateCopy *ferry_private_copy_new (const char *original,
                                          GBytes *contents,
                                          guint n_levels,
                                          GError **error);

/* Removes a copy that was never mapped. */
void ferry_private_copy_discard (FerryPrivateCopy *self);
