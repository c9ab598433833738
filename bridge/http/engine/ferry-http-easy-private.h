/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-multi-private.h"
#include "bridge/http/engine/ferry-http-trust-private.h"

/* An easy handle at work on an exchange, whose callbacks it passes on to the client. It is embedded in its owner. */
typedef struct _FerryHttpEasy FerryHttpEasy;

typedef enum
{
  FERRY_HTTP_EASY_CONNECTED, /* inside libcurl */
  FERRY_HTTP_EASY_HEARD,     /* inside libcurl: the reply's head is complete */
  FERRY_HTTP_EASY_REMOVED,   /* it has sent nothing, and wants to be added to a multi handle again */
  FERRY_HTTP_EASY_OPENED,    /* libcurl has made the connection for an upgrade, and leaves the rest to the owner */
} FerryHttpEasyEvent;

/* Why a request was kept from the connection that libcurl chose. */
typedef enum
{
  FERRY_HTTP_WITHHELD_NOT,
  FERRY_HTTP_WITHHELD_RISKY,
  FERRY_HTTP_WITHHELD_DISTRUSTED,
  FERRY_HTTP_WITHHELD_NO_ALPN,
} FerryHttpWithheld;

struct _FerryHttpEasy
{
  /* The owner sets these, and zeroes the rest. */
  FerryHttpMember member;
  FerryHttpExchange *exchange; /* NULL while it is being cleared */
  FerryHttpTrust *trust;       /* NULL unless the URL is https */
  FerryHttpTrustSource source; /* the first to try, and then the one in use */
  void (*notify) (FerryHttpEasy *easy, FerryHttpEasyEvent event);

  struct curl_slist *headers;
  gint64 n_sent;
  gint64 n_received;
  gboolean is_sent; /* it has been given to a connection */
  guint32 stream;   /* there, if that is known */
  gboolean was_refused;
  gboolean has_alert;    /* that libcurl may not get to read */
  gint64 handshake_size; /* what had been read as its new connection was ready */
  gboolean is_leaving;   /* libcurl looks for another connection, and its log may be of any */
  FerryHttpWithheld withheld;
  gboolean is_holding; /* libcurl has bytes of the reply that the client did not take */
  gboolean is_complete;
  gboolean is_downgraded; /* to HTTP/1.1, as the server asked */

  /* For a libcurl that mishandles uploads */
  gboolean avoids_http2;
  gboolean may_need_http2;
  gboolean is_corked;

  guint n_sources; /* that have failed */
  GTlsCertificateFlags faults;
  char *certificate;
  GError *distrust; /* why the sources have failed */

  GError *error; /* why a callback stopped libcurl */
  char detail[CURL_ERROR_SIZE];
};

/* Sets the handle's options. Then it can be added to a multi handle. */
void ferry_http_easy_init (FerryHttpEasy *self);
gboolean ferry_http_easy_may_multiplex (FerryHttpEasy *self);
gboolean ferry_http_easy_resume (FerryHttpEasy *self, GError **error);

/* Removes it from its multi handle. Returns whether the handle can serve a like exchange as it is. */
gboolean ferry_http_easy_clear (FerryHttpEasy *self);
