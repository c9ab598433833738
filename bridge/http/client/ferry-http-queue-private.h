/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-runtime-private.h"

typedef struct _FerryHttpOrigin FerryHttpOrigin;

/* A transfer's claim to a permit. It starts zeroed. */
typedef struct
{
  FerryHttpOrigin *origin; /* NULL unless it waits or has a permit */
  GSequenceIter *place;    /* NULL unless it waits */
  int priority;
  guint64 serial;     /* from when it first entered */
  gboolean is_back;   /* after a redirect or for a retry */
  gboolean is_opened; /* its permit is held by a body that a user reads */
} FerryHttpTicket;

/* Shares out a client's permits to run: by priority, then in order for each origin and round-robin among origins.
 * A ticket that comes back goes before those that have yet to start.
 * libcurl's own limits cost time for every handle that waits. */
typedef struct _FerryHttpQueue FerryHttpQueue;

/* @granted hears of each ticket that gets a permit after waiting. */
FerryHttpQueue *ferry_http_queue_new (void (*granted) (FerryHttpTicket *ticket));
void ferry_http_queue_free (FerryHttpQueue *self);
void ferry_http_queue_set_limits (FerryHttpQueue *self, guint total, guint per_origin);

/* Enters the queue for the origin @name, or moves there, or only takes a new @priority. Returns whether it has a permit. */
gboolean ferry_http_queue_acquire (FerryHttpQueue *self, FerryHttpTicket *ticket, const char *name, int priority);

/* Harmless if @ticket has not entered. */
void ferry_http_queue_leave (FerryHttpQueue *self, FerryHttpTicket *ticket);

/* Notes that @ticket stands for an opened body, and when that body last moved. */
void ferry_http_queue_note_opened (FerryHttpQueue *self, FerryHttpTicket *ticket, gint64 moved_at);

/* If opened bodies hold every permit, when one last moved. Otherwise the queue moves by itself, and this is FERRY_NEVER. */
gint64 ferry_http_queue_get_stalled_since (FerryHttpQueue *self);
