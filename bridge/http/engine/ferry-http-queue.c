/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-queue-private.h"

struct _FerryHttpHost
{
  guint n_taken;
  FerryList waiting;
  FerryLink link; /* linked while @waiting is not empty */
  char origin[];
};

void
ferry_http_queue_init (FerryHttpQueue *self)
{
  self->hosts = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  ferry_list_init (&self->waiting_hosts);
}

void
ferry_http_queue_clear (FerryHttpQueue *self)
{
  g_clear_pointer (&self->hosts, g_hash_table_unref);
}

static FerryHttpHost *
ensure_host (FerryHttpQueue *self,
             const char *origin)
{
  FerryHttpHost *host = g_hash_table_lookup (self->hosts, origin);

  if (host == NULL)
    {
      gsize size = strlen (origin) + 1;

      host = g_malloc0 (sizeof *host + size);
      memcpy (host->origin, origin, size);
      ferry_list_init (&host->waiting);
      g_hash_table_insert (self->hosts, host->origin, host);
    }

  return host;
}

void
ferry_http_queue_enter (FerryHttpQueue *self,
                        FerryHttpTicket *ticket,
                        const char *origin)
{
  FerryHttpHost *host = ensure_host (self, origin);

  ticket->host = host;

  /* Free slots are granted at once, so this overtakes nobody. */
  if (self->n_taken < self->max_total && host->n_taken < self->max_per_host)
    {
      self->n_taken++;
      host->n_taken++;
      return;
    }

  if (ferry_list_is_empty (&host->waiting))
    ferry_list_append (&self->waiting_hosts, &host->link);
  ferry_list_append (&host->waiting, &ticket->link);
}

void
ferry_http_queue_leave (FerryHttpQueue *self,
                        FerryHttpTicket *ticket)
{
  FerryHttpHost *host = g_steal_pointer (&ticket->host);

  if (host == NULL)
    return;

  if (ferry_http_ticket_is_waiting (ticket))
    {
      ferry_link_remove (&ticket->link);
      if (ferry_list_is_empty (&host->waiting))
        ferry_link_remove (&host->link);
    }
  else
    {
      self->n_taken--;
      host->n_taken--;
    }

  if (host->n_taken == 0 && ferry_list_is_empty (&host->waiting))
    g_hash_table_remove (self->hosts, host->origin);
}

FerryHttpTicket *
ferry_http_queue_grant (FerryHttpQueue *self)
{
  if (self->n_taken >= self->max_total)
    return NULL;

  FERRY_LIST_FOREACH (link, &self->waiting_hosts)
    {
      FerryHttpHost *host = FERRY_CONTAINER_OF (link, FerryHttpHost, link);
      FerryHttpTicket *ticket = FERRY_CONTAINER_OF (host->waiting.ends.next, FerryHttpTicket, link);

      if (host->n_taken >= self->max_per_host)
        continue;

      ferry_link_remove (&ticket->link);
      ferry_link_remove (&host->link);
      if (!ferry_list_is_empty (&host->waiting))
        ferry_list_append (&self->waiting_hosts, &host->link);

      self->n_taken++;
      host->n_taken++;
      return ticket;
    }

  return NULL;
}
