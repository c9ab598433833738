/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"
#include "plugins/sandbox/ferry-exchange-private.h"

/* A plugin's request, once it has been checked. It starts zeroed. */
typedef struct
{
  guint32 id;
  FerryExchangeFlags flags;
  char *method;
  FerryHttpUrl url;
  FerryHttpHeaders headers;
  GBytes *body; /* (nullable) */
  gint64 body_size;
  gint64 connect_timeout_ms;
  gboolean is_public_only;
  gint64 *look_ups_due; /* the plugin's, valid until the errand is stopped: no name is looked up before this time */
} FerryOrder;

void ferry_order_clear (FerryOrder *self);

/* One exchange that the app carries out for a plugin, under a client's limits and through its proxy. All of it is for the network loop. */
typedef struct _FerryErrand FerryErrand;

/* Takes what is in @order. The errand is in @errands, by its id, until it is stopped or has told of its end. */
void ferry_errand_start (FerryOrder *order, FerryHandle *scope, FerryHttpDispatcher *dispatcher, FerryConnection *connection, GHashTable *errands);
gboolean ferry_errand_receive (FerryErrand *self, const FerryMessage *message, GError **error);
gboolean ferry_errand_is_upgrade (FerryErrand *self);

/* It uses neither the connection nor the table again, and ends on the loop's next turn. */
void ferry_errand_stop (FerryErrand *self);

void ferry_send_exchange_done (FerryConnection *connection, guint32 id, FerryHttpLoss loss, const GError *error);
