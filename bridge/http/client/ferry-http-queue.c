/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-queue-private.h"

struct _FerryHttpOrigin
{
  guint n_taken;
  FerryList waiting;
  FerryLink link; /* linked while @waiting is not empty */
  char name[];
};

struct _FerryHttpQueue
{
  void (*granted) (FerryHttpTicket *ticket);
  guint max_total;
  guint max_per_origin;
  guint n_taken;
  guint n_opened;
  gint64 opened_moved_at;
  GHashTable *origins;       /* by name, while they have tickets */
  FerryList waiting_origins; /* those with tickets that wait */
};

FerryHttpQueue *
ferry_http_queue_new (void (*granted) (FerryHttpTicket *ticket))
{
  FerryHttpQueue *self = g_new0 (FerryHttpQueue, 1);

  self->granted = granted;
  self->origins = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  ferry_list_init (&self->waiting_origins);
  return self;
}

void
ferry_http_queue_free (FerryHttpQueue *self)
{
  g_hash_table_unref (self->origins);
  g_free (self);
}

static gboolean
try_take_permit (FerryHttpQueue *self,
                 FerryHttpOrigin *origin)
{
  if (self->n_taken >= self->max_total || origin->n_taken >= self->max_per_origin)
    return FALSE;

  self->n_taken++;
  origin->n_taken++;
  return TRUE;
}

/* Gives a free permit to a ticket that waits, if there are both. */
static gboolean
grant_one (FerryHttpQueue *self)
{
  if (self->n_taken >= self->max_total)
    return FALSE;

  FERRY_LIST_FOREACH (link, &self->waiting_origins)
    {
      FerryHttpOrigin *origin = FERRY_CONTAINER_OF (link, FerryHttpOrigin, link);
      FerryHttpTicket *ticket = FERRY_CONTAINER_OF (origin->waiting.ends.next, FerryHttpTicket, link);

      if (!try_take_permit (self, origin))
        continue;

      ferry_link_remove (&ticket->link);
      ferry_link_remove (&origin->link);
      if (!ferry_list_is_empty (&origin->waiting))
        ferry_list_append (&self->waiting_origins, &origin->link);

      self->granted (ticket);
      return TRUE;
    }

  return FALSE;
}

void
ferry_http_queue_set_limits (FerryHttpQueue *self,
                             guint total,
                             guint per_origin)
{
  self->max_total = total;
  self->max_per_origin = per_origin;
  while (grant_one (self))
    continue;
}

static FerryHttpOrigin *
ensure_origin (FerryHttpQueue *self,
               const char *name)
{
  FerryHttpOrigin *origin = g_hash_table_lookup (self->origins, name);

  if (origin == NULL)
    {
      gsize size = strlen (name) + 1;

      origin = g_malloc0 (sizeof *origin + size);
      memcpy (origin->name, name, size);
      ferry_list_init (&origin->waiting);
      g_hash_table_insert (self->origins, origin->name, origin);
    }

  return origin;
}

gboolean
ferry_http_queue_acquire (FerryHttpQueue *self,
                          FerryHttpTicket *ticket,
                          const char *name)
{
  FerryHttpOrigin *origin;

  if (ticket->origin != NULL)
    return !ferry_link_is_linked (&ticket->link);

  /* Free permits are granted at once, so this overtakes nobody. */
  origin = ticket->origin = ensure_origin (self, name);
  if (try_take_permit (self, origin))
    return TRUE;

  if (ferry_list_is_empty (&origin->waiting))
    ferry_list_append (&self->waiting_origins, &origin->link);
  ferry_list_append (&origin->waiting, &ticket->link);
  return FALSE;
}

void
ferry_http_queue_leave (FerryHttpQueue *self,
                        FerryHttpTicket *ticket)
{
  FerryHttpOrigin *origin = g_steal_pointer (&ticket->origin);

  if (origin == NULL)
    return;

  if (ferry_link_is_linked (&ticket->link))
    {
      ferry_link_remove (&ticket->link);
      if (ferry_list_is_empty (&origin->waiting))
        ferry_link_remove (&origin->link);
    }
  else
    {
      self->n_opened -= ticket->is_opened;
      self->n_taken--;
      origin->n_taken--;
      grant_one (self);
    }

  if (origin->n_taken == 0 && ferry_list_is_empty (&origin->waiting))
    g_hash_table_remove (self->origins, origin->name);
}

void
ferry_http_queue_note_opened (FerryHttpQueue *self,
                              FerryHttpTicket *ticket,
                              gint64 moved_at)
{
  self->n_opened += !ticket->is_opened;
  self->opened_moved_at = MAX (self->opened_moved_at, moved_at);
  ticket->is_opened = TRUE;
}

gint64
ferry_http_queue_get_stalled_since (FerryHttpQueue *self)
{
  return self->n_opened < self->n_taken ? FERRY_NEVER : self->opened_moved_at;
}
