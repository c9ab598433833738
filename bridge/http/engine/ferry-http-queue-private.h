/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-runtime-private.h"

typedef struct _FerryHttpHost FerryHttpHost;

/* A transfer's claim to a slot. It starts zeroed. */
typedef struct
{
  FerryHttpHost *host; /* NULL unless it waits or has a slot */
  FerryLink link;      /* linked while it waits */
} FerryHttpTicket;

/* Shares out a client's slots: in order for each origin, and in turn among origins.
 * libcurl's own limits cost time for every handle that waits. */
typedef struct
{
  guint max_total;
  guint max_per_host;
  guint n_taken;
  GHashTable *hosts;       /* origin to FerryHttpHost, while it has tickets */
  FerryList waiting_hosts; /* those with tickets that wait */
} FerryHttpQueue;

void ferry_http_queue_init (FerryHttpQueue *self);
void ferry_http_queue_clear (FerryHttpQueue *self);

void ferry_http_queue_enter (FerryHttpQueue *self, FerryHttpTicket *ticket, const char *origin);

/* Harmless if @ticket has not entered. Afterwards, grant until that returns NULL. */
void ferry_http_queue_leave (FerryHttpQueue *self, FerryHttpTicket *ticket);

/* Gives a free slot to a ticket that waits, and returns it. */
FerryHttpTicket *ferry_http_queue_grant (FerryHttpQueue *self);

static inline gboolean
ferry_http_ticket_is_waiting (const FerryHttpTicket *ticket)
{
  return ferry_link_is_linked (&ticket->link);
}
