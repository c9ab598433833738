/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-sockets-private.h"
#include "bridge/http/transport/ferry-http-transport-private.h"

/* A libcurl multi handle with its connections and its cache of names, driven by a worker's poller and timers. */
typedef struct _FerryHttpMulti FerryHttpMulti;

/* An easy handle's membership of a multi handle. It is embedded in its owner, and starts zeroed. */
typedef struct _FerryHttpMember FerryHttpMember;

struct _FerryHttpMember
{
  CURL *easy;

  /* Hears that the handle has ended. It runs outside libcurl, and must remove the member. */
  void (*done) (FerryHttpMember *member, CURLcode code);

  const char *public_origin; /* (nullable) it may connect to this only at a public address */
  const char *detail;        /* its CURLOPT_ERRORBUFFER */
  gboolean wants_fresh;      /* no open connection will do */

  FerryHttpMulti *multi; /* NULL unless it has been added */
  gboolean was_stopped;  /* from sending its request again */
  gboolean needs_http1;  /* which is why libcurl tried that */
  FerryHttpSocketUser user;
  GError *shortage;     /* what it was refused, which explains a CURLE_COULDNT_CONNECT */
  FerryLink stuck_link; /* linked if its descriptor could not be polled */
};

#define FERRY_HTTP_MEMBER(user_link) FERRY_CONTAINER_OF (user_link, FerryHttpMember, user.link)

/* NULL if libcurl could not make one. */
FerryHttpMulti *ferry_http_multi_new (FerryWorker *worker, FerryHttpNotifyFunc notify, gpointer data);

/* It must have no members. */
void ferry_http_multi_free (FerryHttpMulti *self);
void ferry_http_multi_set_max_connections (FerryHttpMulti *self, guint count);

gboolean ferry_http_multi_add (FerryHttpMulti *self, FerryHttpMember *member);

/* From CURLOPT_PREREQFUNCTION, with its arguments. The member gets no second connection: when one dies
 * unanswered, libcurl would send the request again whatever its method. */
void ferry_http_member_join (FerryHttpMember *self, const char *remote_address, int remote_port, int local_port);

/* For a handle that was only to connect, and has: returns its descriptor, which the caller polls from now on. */
int ferry_http_member_take_socket (FerryHttpMember *self);

/* Harmless if it has not been added. Unless @is_complete, the server hears that the request was given up. */
void ferry_http_member_remove (FerryHttpMember *self, gboolean is_complete);

/* Does what is due. Call it after adding, removing or resuming handles, and when notified. */
void ferry_http_multi_poll (FerryHttpMulti *self);

/* For one that gets no more members: each connection ends as soon as it is idle. */
void ferry_http_multi_retire (FerryHttpMulti *self);

/* Whether it has no members and is better freed than kept. It notifies when that may have become so. */
gboolean ferry_http_multi_is_spent (FerryHttpMulti *self);
