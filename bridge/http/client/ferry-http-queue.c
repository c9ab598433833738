/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-queue-private.h"

struct _FerryHttpOrigin
{
  guint n_taken;
  GSequence *waiting;   /* (nullable) (element-type FerryHttpTicket) never empty */
  GSequenceIter *place; /* NULL unless only the total limit holds back its first ticket */
  guint64 served_at;    /* a serial number, for the round-robin */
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
  guint64 serial;
  GHashTable *origins;   /* by name, while they have tickets */
  GSequence *candidates; /* (element-type FerryHttpOrigin) the next to be served is first */
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

FerryHttpQueue *
ferry_http_queue_new (void (*granted) (FerryHttpTicket *ticket))
{
  FerryHttpQueue *self = g_new0 (FerryHttpQueue, 1);

  self->granted = granted;
  self->origins = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  self->candidates = g_sequence_new (NULL);
  return self;
}

void
ferry_http_queue_free (FerryHttpQueue *self)
{
  g_sequence_free (self->candidates);
  g_hash_table_unref (self->origins);
  g_free (self);
}

static gpointer
get_first (GSequence *sequence)
{
  return g_sequence_get (g_sequence_get_begin_iter (sequence));
}

static int
compare_urgency (const FerryHttpTicket *a,
                 const FerryHttpTicket *b)
{
  return a->priority != b->priority ? COMPARE (a->priority, b->priority) : COMPARE (b->is_back, a->is_back);
}

static int
compare_tickets (gconstpointer first,
                 gconstpointer second,
                 gpointer data)
{
  const FerryHttpTicket *a = first, *b = second;
  int order = compare_urgency (a, b);

  return order != 0 ? order : COMPARE (a->serial, b->serial);
}

static int
compare_origins (gconstpointer first,
                 gconstpointer second,
                 gpointer data)
{
  const FerryHttpOrigin *a = first, *b = second;
  int order = compare_urgency (get_first (a->waiting), get_first (b->waiting));

  return order != 0 ? order : COMPARE (a->served_at, b->served_at);
}

/* After any change to @origin. It frees one that has no tickets. */
static void
rank (FerryHttpQueue *self,
      FerryHttpOrigin *origin)
{
  g_clear_pointer (&origin->place, g_sequence_remove);
  if (origin->waiting != NULL && g_sequence_is_empty (origin->waiting))
    g_clear_pointer (&origin->waiting, g_sequence_free);

  if (origin->waiting != NULL && origin->n_taken < self->max_per_origin)
    origin->place = g_sequence_insert_sorted (self->candidates, origin, compare_origins, NULL);
  else if (origin->waiting == NULL && origin->n_taken == 0)
    g_hash_table_remove (self->origins, origin->name);
}

static void
take_permit (FerryHttpQueue *self,
             FerryHttpOrigin *origin)
{
  self->n_taken++;
  origin->n_taken++;
  origin->served_at = ++self->serial;
}

static void
grant (FerryHttpQueue *self)
{
  while (self->n_taken < self->max_total && !g_sequence_is_empty (self->candidates))
    {
      FerryHttpOrigin *origin = get_first (self->candidates);
      FerryHttpTicket *ticket = get_first (origin->waiting);

      g_clear_pointer (&ticket->place, g_sequence_remove);
      take_permit (self, origin);
      rank (self, origin);
      self->granted (ticket);
    }
}

void
ferry_http_queue_set_limits (FerryHttpQueue *self,
                             guint total,
                             guint per_origin)
{
  g_autoptr (GList) origins = per_origin != self->max_per_origin ? g_hash_table_get_values (self->origins) : NULL;

  self->max_total = total;
  self->max_per_origin = per_origin;
  for (GList *link = origins; link != NULL; link = link->next)
    rank (self, link->data);
  grant (self);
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
      origin->served_at = ++self->serial;
      g_hash_table_insert (self->origins, origin->name, origin);
    }

  return origin;
}

/* Leaves without granting the permit that this may free. */
static void
withdraw (FerryHttpQueue *self,
          FerryHttpTicket *ticket)
{
  FerryHttpOrigin *origin = g_steal_pointer (&ticket->origin);

  if (origin == NULL)
    return;

  if (ticket->place != NULL)
    {
      g_clear_pointer (&ticket->place, g_sequence_remove);
    }
  else
    {
      self->n_opened -= ticket->is_opened;
      self->n_taken--;
      origin->n_taken--;
    }

  rank (self, origin);
}

gboolean
ferry_http_queue_acquire (FerryHttpQueue *self,
                          FerryHttpTicket *ticket,
                          const char *name,
                          int priority)
{
  FerryHttpOrigin *origin = ticket->origin;
  gboolean is_there = origin != NULL && g_str_equal (origin->name, name);

  if (is_there && (ticket->place == NULL || ticket->priority == priority))
    return ticket->place == NULL;

  withdraw (self, ticket);
  origin = ticket->origin = ensure_origin (self, name);
  ticket->priority = priority;
  ticket->is_back |= !is_there && ticket->serial != 0;
  if (ticket->serial == 0)
    ticket->serial = ++self->serial;

  if (self->n_taken < self->max_total && origin->n_taken < self->max_per_origin && g_sequence_is_empty (self->candidates))
    {
      take_permit (self, origin);
      return TRUE;
    }

  if (origin->waiting == NULL)
    origin->waiting = g_sequence_new (NULL);
  ticket->place = g_sequence_insert_sorted (origin->waiting, ticket, compare_tickets, NULL);
  rank (self, origin);
  grant (self);
  return ticket->place == NULL;
}

void
ferry_http_queue_leave (FerryHttpQueue *self,
                        FerryHttpTicket *ticket)
{
  if (ticket->origin == NULL)
    return;

  withdraw (self, ticket);
  grant (self);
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
