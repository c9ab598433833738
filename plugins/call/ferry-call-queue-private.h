/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-runtime-private.h"

/* Lets calls of blocking hooks through in order, @concurrency at a time. Its owner
 * embeds it, sets the first field and may read that; the rest are for ferry-call-queue.c. */
typedef struct
{
  atomic_uint concurrency;
  gboolean paused;
  GQueue running; /* (element-type FerryTicket) */
  GQueue waiting;
  guint n_nested; /* of the calls that wait, how many descend from a job */
} FerryCallQueue;

/* A call's place in its queue, and among the calls that wait for each other. The
 * call embeds it and sets the first two fields; the rest are for ferry-call-queue.c. */
typedef struct _FerryTicket FerryTicket;

struct _FerryTicket
{
  FerryFuture *call;
  FerryFuture *work; /* (owned) runs the hook */

  FerryCallQueue *queue; /* NULL while it is in none */
  GList link;
  gboolean started;
  FerryTicket *awaited; /* the call for which its hook waits, with a reference */
  guint64 last_search;
  FerryTicket *next_in_search;
};

void ferry_call_queue_set_concurrency (FerryCallQueue *self, guint concurrency);
void ferry_call_queue_set_paused (FerryCallQueue *self, gboolean paused);

/* Each call that enters must leave. The queue submits its work. */
void ferry_call_queue_enter (FerryCallQueue *self, FerryTicket *ticket);
void ferry_call_queue_leave (FerryCallQueue *self, FerryTicket *ticket);

/* Cancels the calls that a new one would have to wait for. */
void ferry_call_queue_make_room (FerryCallQueue *self);

/* Whether the call waits in a queue that is paused. */
gboolean ferry_ticket_is_paused (FerryTicket *self);

/* For a call whose scope has been cancelled. If it waits in a paused queue, its work
 * is submitted now, since a callback at home can end only by being run. */
void ferry_ticket_skip_pause (FerryTicket *self);

/* Notes that @self waits for @awaited, or for nothing. Returns FALSE, and notes nothing, if that wait could never end. */
gboolean ferry_ticket_set_awaited (FerryTicket *self, FerryTicket *awaited);
