/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "bridge/http/transport/ferry-http-transport-private.h"

/* Where a server's certificate may find its trust. A handshake uses one source, and an exchange tries them in turn:
 * libcurl would parse a whole file of authorities for each connection that also had a folder. */
typedef enum
{
  FERRY_HTTP_TRUST_QUICK, /* the one of the system's file and folder that the TLS library reads faster, or the client's file */
  FERRY_HTTP_TRUST_SLOW,  /* the other */
  FERRY_HTTP_TRUST_NONE,  /* nothing is verified: the certificate must be one that was accepted, or else goes into the error */
  FERRY_HTTP_N_SOURCES,
} FerryHttpTrustSource;

/* The system's authorities, for one client. */
typedef struct _FerryHttpTrust FerryHttpTrust;

FerryHttpTrust *ferry_http_trust_new (const FerryHttpSettings *settings);
void ferry_http_trust_free (FerryHttpTrust *self);

/* A text that is the same only for the same authorities. It changes when their file or a folder of them does. */
char *ferry_http_trust_describe (FerryHttpTrust *self);

/* Sets all the options of TLS, whatever they were. Returns FALSE if @exchange has no such source. */
gboolean ferry_http_trust_apply (FerryHttpTrust *self, CURL *easy, const FerryHttpExchange *exchange, FerryHttpTrustSource source);

/* The server's certificate in PEM format, after a handshake with FERRY_HTTP_TRUST_NONE. */
char *ferry_http_trust_dup_certificate (CURL *easy);
