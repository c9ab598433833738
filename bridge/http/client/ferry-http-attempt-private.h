/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"
#include "bridge/http/client/ferry-http-reply-private.h"

/* One try at a message. It asks the cache, if there is one. Otherwise, with a permit, it finds a route, opens the upload,
 * and has the transport carry the exchange, within the connect and stall timeouts. It runs on the network loop. */
typedef struct _FerryHttpAttempt FerryHttpAttempt;

typedef enum
{
  FERRY_HTTP_ATTEMPT_PENDING,
  FERRY_HTTP_ATTEMPT_NEEDS_PERMIT, /* the cache could not answer */
  FERRY_HTTP_ATTEMPT_ENDED,        /* with a whole reply, or with an error of the network or the server */
  FERRY_HTTP_ATTEMPT_ABORTED,      /* by an error on this side, such as a file that cannot be read */
} FerryHttpAttemptState;

/* Says where the body goes, once the reply's head is complete. */
typedef FerryHttpSink (*FerryHttpChooseFunc) (FerryHttpOperation *operation);

/* All the arguments must outlast it. Only a client with a cache may make one without a permit. */
FerryHttpAttempt *ferry_http_attempt_new (FerryHttpOperation *operation,
                                          const FerryHttpMessage *message,
                                          FerryHttpReply *reply,
                                          FerryHttpReporter *reporter,
                                          FerryHttpChooseFunc choose_sink,
                                          gboolean has_permit);
void ferry_http_attempt_free (FerryHttpAttempt *self);

/* While it is pending, it notifies the operation of its news, and must also be polled at *@deadline. */
FerryHttpAttemptState ferry_http_attempt_poll (FerryHttpAttempt *self, gint64 now, gint64 *deadline, GError **error);

/* Whether the response has to wait, though its head has come, until the disk agrees with it. */
gboolean ferry_http_attempt_holds_response (FerryHttpAttempt *self);

/* Whether the server may have the request. */
gboolean ferry_http_attempt_was_sent (FerryHttpAttempt *self);
FerryHttpLoss ferry_http_attempt_get_loss (FerryHttpAttempt *self);

/* Tells the transport that a time limit is why the attempt ends. */
void ferry_http_attempt_note_timeout (FerryHttpAttempt *self);
gint64 ferry_http_attempt_get_last_activity (FerryHttpAttempt *self);
