/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-pipe-private.h"
#include "bridge/http/transport/ferry-http-transport-private.h"

/* The cache's part in one exchange, and all that the client sees of this folder. It answers the exchange itself, through
 * its head and write functions, or lets the client forward it and is shown what comes back. Call it on the network loop. */
typedef struct _FerryHttpTransaction FerryHttpTransaction;

typedef enum
{
  FERRY_HTTP_TRANSACTION_PENDING,
  FERRY_HTTP_TRANSACTION_NEEDS_PERMIT, /* free it, and make another once there is one */
  FERRY_HTTP_TRANSACTION_FORWARD,      /* start the exchange, to which it may have added conditions */
  FERRY_HTTP_TRANSACTION_TAKES_OVER,   /* forget the server's reply or error, and poll again */
  FERRY_HTTP_TRANSACTION_DONE,
} FerryHttpTransactionState;

/* For an exchange whose settings name a cache. @resume is called when it has news, and @owner keeps @data alive. */
FerryHttpTransaction *ferry_http_transaction_new (FerryHttpExchange *exchange,
                                                  const char *account,
                                                  gboolean has_permit,
                                                  FerryFuture *owner,
                                                  FerryHttpResumeFunc resume,
                                                  gpointer data);

/* What it still owes the disk is done in the background, and holds @owner's scope. */
void ferry_http_transaction_free (FerryHttpTransaction *self);

/* Looks for an answer and gives it. Do not poll while the exchange is paused. An error comes only with DONE. */
FerryHttpTransactionState ferry_http_transaction_poll (FerryHttpTransaction *self, GError **error);

/* These follow a forwarded exchange. If the second returns FALSE, the reply is not for the client. */
void ferry_http_transaction_note_connected (FerryHttpTransaction *self);
gboolean ferry_http_transaction_note_head (FerryHttpTransaction *self);
gboolean ferry_http_transaction_has_room (FerryHttpTransaction *self);
void ferry_http_transaction_note_body (FerryHttpTransaction *self, const guint8 *bytes, gsize size);

/* Call it once the exchange has ended, until it is no longer PENDING. With @is_kept the reply is the
 * one that the client wanted, and with @is_replaceable the client could still use another in its place. */
FerryHttpTransactionState ferry_http_transaction_end (FerryHttpTransaction *self, const GError *error, gboolean is_kept, gboolean is_replaceable);

/* While this holds, a request that the caller made on seeing the reply could still get what it has outdated. */
gboolean ferry_http_transaction_is_invalidating (FerryHttpTransaction *self);

/* Whether stale-if-error covers @error, which may be NULL, or @status. For any thread. */
gboolean ferry_http_cache_is_outage (const GError *error, guint status);

/* Makes a request's @headers ask only for what the cache would give before it tried the server, or with @has_failed
 * after an outage. @defaults are the client's. Returns FALSE if they say only-if-cached already. For any thread. */
gboolean ferry_http_cache_confine (FerryHttpHeaders *headers, const FerryHttpHeaders *defaults, gboolean has_failed);

/* For a chore. */
gboolean ferry_http_cache_clear (const char *directory, GError **error);
