/* SPDX-License-Identifier: MIT */

/* A sandboxed plugin's HTTP. Its process has the whole client, with redirects, retries, cookies, the cache and
 * all files. Only the transport differs: it passes each exchange to the app, whose broker checks it and carries it out. */

#pragma once

#include "bridge/http/transport/ferry-http-transport-private.h"
#include "plugins/sandbox/ferry-permissions-private.h"
#include "plugins/wire/ferry-connection-private.h"

/* Either side may send bytes while fewer than this many have not been credited. */
#define FERRY_EXCHANGE_WINDOW ((gssize) 256 * 1024)

/* A larger body comes in pieces, as an upload does. */
#define FERRY_MAX_INLINE_BODY ((gsize) 16 * 1024)

/* The number of a request's message */
typedef enum
{
  FERRY_EXCHANGE_IS_REPEATABLE = 1 << 0,
  FERRY_EXCHANGE_IS_STREAMED = 1 << 1,
  FERRY_EXCHANGE_IS_UPGRADE = 1 << 2,
  FERRY_EXCHANGE_READS_BODY = 1 << 3,
} FerryExchangeFlags;

static inline gboolean
ferry_message_is_of_exchange (const FerryMessage *message)
{
  return message->kind >= FERRY_MESSAGE_HTTP_REQUEST;
}

static inline GVariant *
ferry_variant_new_bytes (gconstpointer data,
                         gsize size)
{
  return g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, data, size, 1);
}

/* ferry-remote-transport.c. From now on every client of this process sends through @connection. */
void ferry_remote_transport_install (FerryConnection *connection);
void ferry_remote_transport_receive (const FerryMessage *message);

/* ferry-broker.c. It has a client of its own, with the proxy, trust and limits of @scope's. @grant must outlast it. */
typedef struct _FerryBroker FerryBroker;

FerryBroker *ferry_broker_new (FerryHandle *scope, const FerryGrant *grant);
void ferry_broker_free (FerryBroker *self);

/* On the network loop. A reset ends every exchange, and must come before @connection goes or another is used. */
gboolean ferry_broker_receive (FerryBroker *self, FerryConnection *connection, const FerryMessage *message, GError **error);
void ferry_broker_reset (FerryBroker *self);
