/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cache/ferry-http-cache-key-private.h"

/* A cache's files. Each function here and in ferry-http-cache-store-private.h is for chores. */
typedef struct
{
  char *path; /* of this version's folder */
  guint64 max_size;
} FerryHttpFolder;

/* A resource's entries are the files of its slots, which lie in one of the shards. */
#define FERRY_HTTP_N_SLOTS 8
#define FERRY_HTTP_N_SHARDS 64

void ferry_http_folder_init (FerryHttpFolder *self, const char *directory, guint64 max_size);
char *ferry_http_folder_get_shard_path (const FerryHttpFolder *self, const FerryHttpHash *resource);
char *ferry_http_folder_get_slot_path (const FerryHttpFolder *self, const FerryHttpHash *resource, guint slot);

/* Makes a file for an entry to be written in. It counts as abandoned once its descriptor is closed. */
int ferry_http_folder_create_draft (const FerryHttpFolder *self, char **path);

/* What the processes that share a folder know together: how large each shard is, and what was lately
 * thrown out. Opening it locks it, and entries are added only under that lock. Looking one up needs neither.
 *
 * Sizes are raised before a file is added and lowered after one is removed, so a kill leaves them too high.
 * Whoever lists a shard puts its size right, and a ledger that is damaged or missing is made anew. */
typedef struct _FerryHttpLedger FerryHttpLedger;

/* Never NULL. If the lock cannot be had within a second, it can still remove files, but adds none. */
FerryHttpLedger *ferry_http_ledger_open (const FerryHttpFolder *folder);

/* Evicts entries until the folder is within its limit, and unlocks it. */
void ferry_http_ledger_close (FerryHttpLedger *self);

/* Moves a draft of @size to a slot, unless the resource was thrown out after the server was asked for it. */
gboolean ferry_http_ledger_add (FerryHttpLedger *self, const char *draft, guint64 size, const FerryHttpHash *resource, guint slot, gint64 request_time);
void ferry_http_ledger_remove (FerryHttpLedger *self, const FerryHttpHash *resource, guint slot);

/* These two also keep out the replies that are on their way. */
void ferry_http_ledger_invalidate (FerryHttpLedger *self, const FerryHttpHash *resource);
gboolean ferry_http_ledger_clear (FerryHttpLedger *self, GError **error);

/* For an entry that has grown in place. It takes the lock only if that matters. */
void ferry_http_folder_note_growth (const FerryHttpFolder *self, const FerryHttpHash *resource, guint64 old_size, guint64 new_size);

/* What a file of @size counts for. */
static inline guint64
ferry_http_round_size (guint64 size)
{
  return (size + 4095) / 4096 * 4096;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpLedger, ferry_http_ledger_close)
