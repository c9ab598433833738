/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>
#include <gio/gio.h>

/* All that differs between libcurl's versions and between its TLS libraries. The library that is
 * loaded decides, since it may be newer than its headers. */
typedef struct
{
  gboolean is_openssl;         /* it reads a folder of authorities on demand, and asks the terminal for a password */
  gboolean leaks_pairs;        /* before 8.9, its own pairs of descriptors are not close-on-exec */
  gboolean holds_back_resets;  /* before 8.15, RST_STREAM may wait for the connection's next frame */
  gboolean mishandles_uploads; /* before 8.1, HTTP/2 spins while the server does not read, and loses a reply that comes early */
  gboolean hides_refusals;     /* before 8.19, a refused stream shows only if a GOAWAY covers it */
  const char *no_ca_directory; /* the value of CURLOPT_CAPATH that trusts no folder */
} FerryHttpQuirks;

const FerryHttpQuirks *ferry_http_quirks_get (void);

void ferry_http_quirks_set_up_multi (CURLM *multi);
void ferry_http_quirks_allow_http2 (CURL *easy, gboolean allow);

/* Only libcurl's log tells which HTTP/2 streams a server has not processed. */
typedef enum
{
  FERRY_HTTP_NOTE_NONE,
  FERRY_HTTP_NOTE_STREAM,  /* the request has this stream */
  FERRY_HTTP_NOTE_REFUSED, /* the server refused it */
  FERRY_HTTP_NOTE_GOAWAY,  /* the server processes no stream above this one */
  FERRY_HTTP_NOTE_RETRY,   /* libcurl leaves the connection, to send the request again */
  FERRY_HTTP_NOTE_HTTP1,   /* the server has asked for the request over HTTP/1.1 */
  FERRY_HTTP_NOTE_NO_ALPN, /* the server has agreed to no protocol that was offered */
} FerryHttpNote;

FerryHttpNote ferry_http_quirks_parse_note (const char *line, gsize length, guint32 *stream);

/* These read libcurl's error buffer, where its code stands for several causes. */
gboolean ferry_http_quirks_is_lost_handshake (const char *text);
gboolean ferry_http_quirks_is_clean_close (CURLcode code, const char *text);
gboolean ferry_http_quirks_is_http1_required (const char *text);
gboolean ferry_http_quirks_is_alert (const char *text);
gboolean ferry_http_quirks_is_bad_chunk (const char *text);

gboolean ferry_http_quirks_is_too_large (CURLcode code);

/* What was wrong with the certificate that @easy has just rejected. */
GTlsCertificateFlags ferry_http_quirks_get_faults (CURL *easy);
