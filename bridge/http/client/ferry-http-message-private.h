/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-request-private.h"
#include "bridge/http/format/ferry-http-head-private.h"
#include "bridge/http/format/ferry-http-url-private.h"

typedef enum
{
  FERRY_HTTP_MODE_SEND,     /* the reply's body is buffered */
  FERRY_HTTP_MODE_OPEN,     /* it is streamed, unless its status is an error */
  FERRY_HTTP_MODE_DOWNLOAD, /* it is streamed if its status is 2xx */
  FERRY_HTTP_MODE_UPGRADE,  /* status 101 gives a tunnel, and any other body is buffered */
} FerryHttpMode;

/* A request that has been checked and copied for sending. Only redirects change it. It starts zeroed. */
typedef struct
{
  FerryHttpMode mode;
  FerryHandle *scope; /* (unowned) (nullable) waits until the body has been released */
  char *method;
  FerryHttpUrl url;
  FerryHttpHeaders headers;
  FerryHttpOptions options;    /* with the client's timeouts where the request has none */
  FerryHttpSettings *settings; /* (owned) */
  GArray *pieces;              /* (nullable) (element-type FerryHttpPiece) the body */
  GBytes *bytes;               /* (unowned) (nullable) the body, if all of it is in memory */
  gboolean has_stream;         /* so the body can be sent only once */
  gboolean lost_body;          /* to a redirect */
  gboolean left_origin;        /* for good, even if a later redirect leads back */
  gboolean left_jar;           /* likewise, for another port: cookies cannot tell those apart */
  guint n_redirects;
} FerryHttpMessage;

/* Takes @settings. Clear @self even if this fails. */
gboolean ferry_http_message_init (FerryHttpMessage *self, const FerryHttpSpec *spec, FerryHttpSettings *settings, GError **error);
void ferry_http_message_clear (FerryHttpMessage *self);

gboolean ferry_http_method_is_safe (const char *method);
gboolean ferry_http_message_is_repeatable (const FerryHttpMessage *self);

/* The client's jar, or NULL if this request may not use it. */
FerryHttpJar *ferry_http_message_get_jar (const FerryHttpMessage *self);

/* Gives the jar the cookies of a reply, and returns whether its file must change. */
gboolean ferry_http_message_receive_cookies (const FerryHttpMessage *self, const FerryHttpHead *head);

/* The fields to send: the jar's, the client's, the request's and Ferry's defaults. */
FerryHttpHeaders ferry_http_message_list_headers (const FerryHttpMessage *self);

/* The first field called @name that the request or its client gives, if it is still sent. */
const char *ferry_http_message_get_header (const FerryHttpMessage *self, const char *name);

/* Whether @head is a redirect that @self wants to follow, and the step to where it leads. */
gboolean ferry_http_message_is_redirected (const FerryHttpMessage *self, const FerryHttpHead *head);
gboolean ferry_http_message_follow (FerryHttpMessage *self, const FerryHttpHead *head, GError **error);

/* Whether the body has a file or a stream in it. */
static inline gboolean
ferry_http_message_has_upload (const FerryHttpMessage *self)
{
  return self->pieces != NULL && self->bytes == NULL;
}
