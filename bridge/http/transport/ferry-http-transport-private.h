/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-head-private.h"
#include "bridge/http/format/ferry-http-url-private.h"
#include "bridge/http/transport/ferry-http-settings-private.h"

/* A transport carries exchanges: one request to one server, and its reply as it came. Queueing,
 * redirects, retries, decoding and the choice of a proxy are the client's. All that is here runs on
 * the network loop, and none of it may wait. */
typedef struct _FerryHttpTransport FerryHttpTransport;
typedef struct _FerryHttpExchange FerryHttpExchange;

#define FERRY_HTTP_MIN_UPGRADE_ROOM 4096

typedef enum
{
  FERRY_HTTP_FLOW_CONTINUE,
  FERRY_HTTP_FLOW_PAUSE, /* nothing was taken or given; ask again after a resume */
  FERRY_HTTP_FLOW_STOP,  /* end the exchange */
} FerryHttpFlow;

/* What is known of a request whose connection or stream ended before any of a reply. */
typedef enum
{
  FERRY_HTTP_LOSS_NONE,
  FERRY_HTTP_LOSS_UNANSWERED,  /* the connection had been used before, and the server may just have closed it */
  FERRY_HTTP_LOSS_UNPROCESSED, /* the server says that it did nothing with the request */
} FerryHttpLoss;

/* What a transport tells the client. Only @done may call the transport. */
typedef struct
{
  /* From now on the server may have the request. */
  void (*connected) (FerryHttpExchange *exchange);

  /* Part of the request's body or of the reply's head has moved. */
  void (*progressed) (FerryHttpExchange *exchange, gint64 n_sent);

  /* Asks for up to *@size bytes of the request's body, and gets none at its end. */
  FerryHttpFlow (*read) (FerryHttpExchange *exchange, guint8 *room, gsize *size);

  /* The reply's head is complete. This one cannot pause. */
  FerryHttpFlow (*head) (FerryHttpExchange *exchange);
  FerryHttpFlow (*write) (FerryHttpExchange *exchange, const guint8 *bytes, gsize size);

  /* Takes @error, which is NULL after a whole reply. It must stop the exchange. */
  void (*done) (FerryHttpExchange *exchange, GError *error);
} FerryHttpExchangeFuncs;

/* The client fills it in, and keeps all that it points to unchanged until the exchange is stopped. */
struct _FerryHttpExchange
{
  const FerryHttpExchangeFuncs *funcs;

  const char *method;
  const FerryHttpUrl *url;
  FerryHttpHeaders headers;
  GBytes *body;           /* (nullable) */
  gboolean reads_body;    /* through the read function, in place of @body */
  gint64 body_size;       /* -1 if it is not known */
  gboolean is_repeatable; /* a second copy would do no harm */

  const FerryHttpSettings *settings;
  const char *proxy; /* (nullable) */
  gint64 connect_timeout_ms;
  gboolean shows_certificate;
  gboolean is_streamed; /* its reply may be long */

  /* A GET that asks for another protocol. Status 101 is then final, and after it @write gets what the server
   * sends, and @read is asked for what to send, at once and within each resume, whenever all that it gave has been
   * passed on. That has room for FERRY_HTTP_MIN_UPGRADE_ROOM at least. Any other status is an ordinary reply. */
  gboolean is_upgrade;

  gboolean is_public_only; /* without a proxy, it may connect to no other kind of address */

  gboolean has_stalled; /* set before it is stopped, if the network may be to blame */

  FerryHttpHead *head;     /* the transport fills it in */
  FerryHttpLoss loss;      /* and this, before it reports an error */
  gpointer transport_data; /* NULL unless the exchange has started */
};

typedef struct
{
  gboolean (*start) (FerryHttpTransport *self, FerryHttpExchange *exchange, GError **error);

  /* Lets a paused exchange move in both directions. */
  gboolean (*resume) (FerryHttpTransport *self, FerryHttpExchange *exchange, GError **error);

  /* Whether something has come for the exchange that the loop has yet to look at. It may be NULL. */
  gboolean (*has_news) (FerryHttpTransport *self, FerryHttpExchange *exchange);

  /* Ends an exchange that has started, done or not. None of its functions is called from then on. */
  void (*stop) (FerryHttpTransport *self, FerryHttpExchange *exchange);

  /* Does what is due. The client calls it after any of the above, and when the transport asks. */
  void (*poll) (FerryHttpTransport *self);

  void (*set_max_connections) (FerryHttpTransport *self, guint count);
  void (*free) (FerryHttpTransport *self);
} FerryHttpTransportClass;

struct _FerryHttpTransport
{
  const FerryHttpTransportClass *klass;
};

/* How a transport asks to be polled soon. */
typedef void (*FerryHttpNotifyFunc) (gpointer data);

/* Makes the transport of a process whose requests another carries out, and routes. It is
 * NULL in any other, and is set before there is a client. */
extern FerryHttpTransport *(*ferry_http_remote_transport_new) (FerryWorker *worker, FerryHttpNotifyFunc notify, gpointer data);
