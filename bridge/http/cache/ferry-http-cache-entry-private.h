/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cache/ferry-http-cache-key-private.h"
#include "bridge/http/cache/ferry-http-cache-policy-private.h"

/* A body is checked, and read, in blocks of this size. */
#define FERRY_HTTP_BLOCK_SIZE ((gsize) 256 * 1024)

/* One stored reply, in an open file. All of this touches the disk, so it is for chores.
 * A failure needs no reason: it always means that the server is asked. */
typedef struct
{
  FerryHttpStoredHead head;
  FerryHttpHash owner;
  FerryHttpHash variant;
  guint64 body_size;
  guint64 file_size;
  gint64 used_at;

  /* Private */
  int fd;
  GArray *checksums; /* (element-type guint32) of the body's blocks */
  guint64 record_offset;
  guint64 record_size;
  guint64 record_checksum;
} FerryHttpEntry;

/* NULL unless @path is a file of the user's own with a sound record. The body is not looked at. */
FerryHttpEntry *ferry_http_entry_open (const char *path, gboolean is_writable);

/* Takes @fd, which is an empty file. */
FerryHttpEntry *ferry_http_entry_new (int fd);
void ferry_http_entry_free (FerryHttpEntry *self);

/* The bytes from @start to @end, or to the end of the block if that comes first. NULL if the block is damaged. */
GBytes *ferry_http_entry_read (FerryHttpEntry *self, guint64 start, guint64 end);
gboolean ferry_http_entry_append (FerryHttpEntry *self, const guint8 *bytes, gsize size);

/* Writes the head and the hashes, for the first time or again. A kill leaves the old ones or the new. */
gboolean ferry_http_entry_save (FerryHttpEntry *self);

/* Puts it last in the order of eviction. */
void ferry_http_entry_touch (FerryHttpEntry *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpEntry, ferry_http_entry_free)

/* All or nothing, whatever signal comes. */
gboolean ferry_http_read_at (int fd, gpointer room, gsize size, guint64 offset);
gboolean ferry_http_write_at (int fd, gconstpointer bytes, gsize size, guint64 offset);
