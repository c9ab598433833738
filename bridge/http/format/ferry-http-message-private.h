/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-request-private.h"
#include "bridge/http/format/ferry-http-url-private.h"

/* A request that has been checked and copied for sending. Redirects rewrite it. It starts zeroed. */
typedef struct
{
  char *method; /* NULL for GET */
  FerryHttpUrl url;
  FerryHttpHeaders headers;
  GArray *pieces;       /* (nullable) (element-type FerryHttpPiece) the body */
  GBytes *bytes;        /* (unowned) (nullable) the body, if all of it is in memory */
  gboolean has_stream;  /* so the body can be sent only once */
  gboolean lost_body;   /* to a redirect */
  gboolean left_origin; /* for good, even if a later redirect leads back */
  gboolean left_jar;    /* likewise, for another port: cookies cannot tell those apart */
  guint n_redirects;
} FerryHttpMessage;

/* Clear @self even if this fails. */
gboolean ferry_http_message_init (FerryHttpMessage *self, const FerryHttpSpec *spec, GError **error);
void ferry_http_message_clear (FerryHttpMessage *self);

gboolean ferry_http_message_has_method (const FerryHttpMessage *self, const char *method);
gboolean ferry_http_message_is_safe (const FerryHttpMessage *self);
gboolean ferry_http_message_follow (FerryHttpMessage *self,
                                    guint status,
                                    const char *location,
                                    GError **error);

/* The lines for CURLOPT_HTTPHEADER, with the client's @defaults. They are freed with the second function. */
struct curl_slist *ferry_http_message_list_headers (const FerryHttpMessage *self,
                                                    const FerryHttpHeaders *defaults);
void ferry_http_header_list_free (struct curl_slist *list);

static inline gboolean
ferry_http_status_is_redirect (guint status)
{
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}
