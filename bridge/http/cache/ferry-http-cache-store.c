/* SPDX-License-Identifier: MIT */

#include "bridge/http/cache/ferry-http-cache-store-private.h"

#include <fcntl.h>
#include <unistd.h>

static FerryHttpEntry *
open_slot (const FerryHttpFolder *folder,
           const FerryHttpCacheKey *key,
           guint slot,
           gboolean for_update)
{
  g_autofree char *path = ferry_http_folder_get_slot_path (folder, &key->resource, slot);
  FerryHttpEntry *entry = for_update ? ferry_http_entry_open (path, TRUE) : NULL;

  return entry != NULL ? entry : ferry_http_entry_open (path, FALSE);
}

static gboolean
is_selected (const FerryHttpCacheKey *key,
             const FerryHttpEntry *entry)
{
  FerryHttpHash variant = ferry_http_cache_key_get_variant (key, &entry->head.headers);

  return ferry_http_hash_equal (&entry->variant, &variant);
}

FerryHttpEntry *
ferry_http_store_find (const FerryHttpFolder *folder,
                       const FerryHttpCacheKey *key,
                       gboolean for_update)
{
  for (guint slot = 0; slot < FERRY_HTTP_N_SLOTS; slot++)
    {
      g_autoptr (FerryHttpEntry) entry = open_slot (folder, key, slot, for_update);

      if (entry != NULL && is_selected (key, entry))
        return g_steal_pointer (&entry);
    }

  return NULL;
}

gboolean
ferry_http_store_is_writable (const FerryHttpFolder *folder,
                              const FerryHttpCacheKey *key)
{
  g_autofree char *path = ferry_http_folder_get_shard_path (folder, &key->resource);

  return faccessat (AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

static gboolean
save (const FerryHttpCacheKey *key,
      FerryHttpEntry *entry)
{
  entry->owner = key->owner;
  entry->variant = ferry_http_cache_key_get_variant (key, &entry->head.headers);
  return ferry_http_entry_save (entry);
}

void
ferry_http_store_update (const FerryHttpFolder *folder,
                         const FerryHttpCacheKey *key,
                         FerryHttpEntry *entry)
{
  guint64 old_size = entry->file_size;

  save (key, entry);
  ferry_http_folder_note_growth (folder, &key->resource, old_size, entry->file_size);
}

gboolean
ferry_http_draft_append (FerryHttpDraft *self,
                         const FerryHttpFolder *folder,
                         const guint8 *bytes,
                         gsize size)
{
  if (self->entry == NULL)
    {
      int fd = ferry_http_folder_create_draft (folder, &self->path);

      if (fd < 0)
        return FALSE;
      self->entry = ferry_http_entry_new (fd);
    }

  return ferry_http_entry_append (self->entry, bytes, size);
}

/* An owner's entries all vary by the same fields, so that a request selects one at most. */
static gboolean
outdates (const FerryHttpEntry *newer,
          const FerryHttpEntry *older)
{
  g_auto (GStrv) newer_vary = ferry_http_split_list (&newer->head.headers, "Vary");
  g_auto (GStrv) older_vary = ferry_http_split_list (&older->head.headers, "Vary");

  return ferry_http_hash_equal (&newer->owner, &older->owner) &&
         (ferry_http_hash_equal (&newer->variant, &older->variant) ||
          !g_strv_equal ((const char *const *) newer_vary, (const char *const *) older_vary));
}

void
ferry_http_draft_commit (FerryHttpDraft *self,
                         const FerryHttpFolder *folder,
                         const FerryHttpCacheKey *key,
                         FerryHttpStoredHead *head)
{
  g_autoptr (FerryHttpLedger) ledger = NULL;
  gboolean is_outdated[FERRY_HTTP_N_SLOTS];
  gint64 lowest_worth = G_MAXINT64;
  guint chosen = 0;

  self->entry->head = *head;
  *head = (FerryHttpStoredHead){ 0 };
  if (!save (key, self->entry) || ferry_http_round_size (self->entry->file_size) > folder->max_size)
    return;

  /* It takes the slot of an entry that it outdates, or else a free one, or else the one that was used longest ago. */
  ledger = ferry_http_ledger_open (folder);
  for (guint slot = 0; slot < FERRY_HTTP_N_SLOTS; slot++)
    {
      g_autoptr (FerryHttpEntry) other = open_slot (folder, key, slot, FALSE);
      gint64 worth;

      is_outdated[slot] = other != NULL && outdates (self->entry, other);
      worth = is_outdated[slot] ? -2 : (other == NULL ? -1 : other->used_at);
      if (worth < lowest_worth)
        chosen = slot;
      lowest_worth = MIN (worth, lowest_worth);
    }

  if (!ferry_http_ledger_add (ledger, self->path, self->entry->file_size, &key->resource, chosen, self->entry->head.request_time))
    return;

  g_clear_pointer (&self->path, g_free);
  for (guint slot = 0; slot < FERRY_HTTP_N_SLOTS; slot++)
    if (is_outdated[slot] && slot != chosen)
      ferry_http_ledger_remove (ledger, &key->resource, slot);
}

void
ferry_http_draft_clear (FerryHttpDraft *self)
{
  if (self->path != NULL)
    unlink (self->path);

  g_clear_pointer (&self->path, g_free);
  g_clear_pointer (&self->entry, ferry_http_entry_free);
}
