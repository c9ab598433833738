/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* How far a download has come, as two files beside its target record it; see doc/downloads.md. The
 * record has a checksum of the bytes, so no crash and no damage can pass for progress. Every call may block. */
typedef struct
{
  /* The version of the file */
  char *resource;  /* (nullable) a digest of the URL that answered */
  char *validator; /* (nullable) for If-Range */
  gint64 size;     /* or -1 */

  guint64 length; /* of what has been saved */

  /*< private >*/
  char *request; /* a digest of the URL that was asked for */
  GChecksum *checksum;
  char *part_path;
  char *state_path;
  int state_fd; /* -1 unless it is open */
} FerryHttpCheckpoint;

/* What the names of the hidden files beside @target start with, or NULL if it is not local. */
char *ferry_http_dup_hidden_stem (GFile *target);

/* This one does not block. */
FerryHttpCheckpoint *ferry_http_checkpoint_new (const char *stem, const char *url);
void ferry_http_checkpoint_free (FerryHttpCheckpoint *self);

/* Takes up what an earlier download of the URL has saved, if that is sound. */
void ferry_http_checkpoint_load (FerryHttpCheckpoint *self, GCancellable *cancellable);

/* Goes back to no version and no bytes. The files stay as they are until they are opened. */
void ferry_http_checkpoint_reset (FerryHttpCheckpoint *self);

/* Returns the locked file, ready for the bytes after @length, or -1. G_IO_ERROR_BUSY means that
 * the files are another's, and G_IO_ERROR_WRONG_ETAG that they no longer hold those bytes. */
int ferry_http_checkpoint_open (FerryHttpCheckpoint *self, GError **error);

/* Records bytes that have been written to that file. */
gboolean ferry_http_checkpoint_advance (FerryHttpCheckpoint *self, GBytes *bytes, GError **error);

/* Before the file is renamed: removes the record, and returns the mode that a new file would get. */
int ferry_http_checkpoint_retire (FerryHttpCheckpoint *self);

/* Before the file is closed. Unless @keep is set, it removes the record. */
void ferry_http_checkpoint_close (FerryHttpCheckpoint *self, gboolean keep);

/* Removes the files, unless a download has them. It succeeds if there are none. */
gboolean ferry_http_checkpoint_discard (const char *stem, GError **error);
