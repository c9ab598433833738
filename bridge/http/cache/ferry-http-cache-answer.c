/* SPDX-License-Identifier: MIT */

#include "bridge/http/cache/ferry-http-cache-answer-private.h"

/* Hits do not queue, so a burst of long ones could use up the descriptors of the process. Those beyond this many do. */
#define MAX_OPEN_FILES 64

static atomic_uint n_open_files;

gboolean
ferry_http_answer_select (FerryHttpAnswer *self,
                          const FerryHttpEntry *entry,
                          const char *range,
                          gboolean wants_body)
{
  self->position = wants_body ? 0 : entry->body_size;
  self->end = entry->body_size;
  self->is_partial = wants_body && range != NULL && entry->head.status == 200;

  /* A part of a compressed body could not be decoded. */
  return !self->is_partial || (ferry_http_headers_get (&entry->head.headers, "Content-Encoding") == NULL &&
                               ferry_http_parse_range (range, entry->body_size, &self->position, &self->end));
}

gboolean
ferry_http_answer_reserve (FerryHttpAnswer *self,
                           gboolean has_permit)
{
  gboolean is_long = self->position < self->end && self->position / FERRY_HTTP_BLOCK_SIZE != (self->end - 1) / FERRY_HTTP_BLOCK_SIZE;

  self->is_counted = is_long && !has_permit;
  return !self->is_counted || atomic_fetch_add (&n_open_files, 1) < MAX_OPEN_FILES;
}

gboolean
ferry_http_answer_check (FerryHttpAnswer *self,
                         FerryHttpEntry *entry,
                         const atomic_bool *is_cancelled)
{
  for (guint64 position = self->position; position < self->end;)
    {
      g_autoptr (GBytes) block = !*is_cancelled ? ferry_http_entry_read (entry, position, self->end) : NULL;

      if (block == NULL)
        return FALSE;

      position += g_bytes_get_size (block);
      if (self->block == NULL)
        self->block = g_steal_pointer (&block);
    }

  return TRUE;
}

static void
close_file (FerryHttpAnswer *self)
{
  g_clear_pointer (&self->entry, ferry_http_entry_free);
  if (self->is_counted)
    atomic_fetch_sub (&n_open_files, 1);
  self->is_counted = FALSE;
}

static void
advance (FerryHttpAnswer *self)
{
  self->position += self->block != NULL ? g_bytes_get_size (self->block) : 0;
  if (self->position == self->end)
    close_file (self);
}

gboolean
ferry_http_answer_begin (FerryHttpAnswer *self,
                         FerryHttpEntry *entry,
                         GTimeSpan age,
                         FerryHttpSource source)
{
  gboolean ok = ferry_http_stored_head_present (&entry->head, age, self->is_partial, self->is_partial ? self->position : 0,
                                                self->end, entry->body_size, &self->head);

  ferry_http_entry_touch (entry);
  self->head.source = source;
  self->entry = entry;
  advance (self);
  return ok;
}

void
ferry_http_answer_read (FerryHttpAnswer *self)
{
  self->block = ferry_http_entry_read (self->entry, self->position, self->end);
  advance (self);
}

void
ferry_http_answer_clear (FerryHttpAnswer *self)
{
  close_file (self);
  g_clear_pointer (&self->block, g_bytes_unref);
  ferry_http_head_clear (&self->head);
  *self = (FerryHttpAnswer){ 0 };
}
