/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/loader/ferry-read-file-private.h"

/* A copy's directory is named this, its owner's process id, a dash and random letters. */
#define FERRY_PRIVATE_COPY_PREFIX "ferry-plugin-"

/* A copy of a shared object that nothing else writes to. */
typedef struct
{
  char *directory;
  char *path; /* the directory, followed by the original's path */
  int fd;     /* for reading and writing */
  gboolean is_kept;
  gboolean is_apart; /* the directory is not that of an earlier copy */
  gboolean stays_apart;
} FerryPrivateCopy;

/* Copies @file, which was opened from the absolute @path and is as @info says. */
FerryPrivateCopy *ferry_private_copy_new (const char *path, FILE *file, const struct stat *info, GError **error);

/* Moves the copy to a directory that no other will share, so that what lies around it is for it alone. */
gboolean ferry_private_copy_set_apart (FerryPrivateCopy *self, GError **error);

/* Removes the copy. If @is_kept has been set, that is left until the process exits. */
void ferry_private_copy_free (FerryPrivateCopy *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryPrivateCopy, ferry_private_copy_free)
