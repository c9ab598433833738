/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cache/ferry-http-cache-entry-private.h"
#include "bridge/http/cache/ferry-http-cache-ledger-private.h"

/* Entries by their keys. It keeps nothing in memory, so a cache costs nothing to open, and any number of processes may share one. */

/* The entry that @key selects, or NULL. With @for_update it can be saved, if its file allows that. */
FerryHttpEntry *ferry_http_store_find (const FerryHttpFolder *folder, const FerryHttpCacheKey *key, gboolean for_update);

/* Whether the entries of @key could be removed. If not, one may be there in spite of an invalidation. */
gboolean ferry_http_store_is_writable (const FerryHttpFolder *folder, const FerryHttpCacheKey *key);

/* Saves the head of an entry that has been found. */
void ferry_http_store_update (const FerryHttpFolder *folder, const FerryHttpCacheKey *key, FerryHttpEntry *entry);

/* An entry that is being written, and that nobody can find yet. It starts zeroed. */
typedef struct
{
  FerryHttpEntry *entry;
  char *path;
} FerryHttpDraft;

gboolean ferry_http_draft_append (FerryHttpDraft *self, const FerryHttpFolder *folder, const guint8 *bytes, gsize size);

/* After at least one append. Takes @head, and replaces the entries that this one outdates. */
void ferry_http_draft_commit (FerryHttpDraft *self, const FerryHttpFolder *folder, const FerryHttpCacheKey *key, FerryHttpStoredHead *head);

/* Removes its file, unless that has been committed. */
void ferry_http_draft_clear (FerryHttpDraft *self);

/* The largest body that is worth the entries that it would push out. */
static inline guint64
ferry_http_store_get_max_body_size (const FerryHttpFolder *folder)
{
  return folder->max_size / 2;
}
