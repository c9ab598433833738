/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "runtime/ferry-runtime-private.h"

/* The descriptors of one multi handle, in a worker's poller. libcurl neither says which connection
 * carries a request nor looks at idle ones, so this keeps track of both. */
typedef struct _FerryHttpSockets FerryHttpSockets;

/* One descriptor. The struct lasts until that is closed and has no users. */
typedef struct
{
  FerryRegistration registration; /* its descriptor is -1 once closed */
  FerryHttpSockets *set;
  GIOCondition condition;
  gboolean is_wanted;

  /* The rest is for a connection. */

  gboolean is_established; /* a request has joined it */
  gboolean is_dead;        /* it was idle, and one end has hung up */
  gint64 address;          /* a hash of both its ends, or of a Unix socket's descriptor */
  FerryList users;         /* (element-type FerryHttpSocketUser) */
  guint n_joins;
  int n_corks;

  /* The engine's notes */
  gboolean has_answered;
  gboolean holds_reset; /* libcurl has yet to send an RST_STREAM */
  gboolean is_traced;   /* its users read libcurl's log */
  guint32 last_stream;  /* by the server's GOAWAY; G_MAXUINT32 without one */
  char *certificate;    /* (nullable) the server's, if it was not verified */
} FerryHttpSocket;

/* A request's place on a connection. It starts zeroed. */
typedef struct
{
  FerryHttpSocket *socket; /* NULL until it has joined one, and if that could not be told */
  FerryLink link;
  gboolean has_joined;
  gboolean is_first; /* on its connection */
  int opened[8];     /* the last descriptors that it has opened */
  guint n_opened;
} FerryHttpSocketUser;

typedef struct
{
  /* A descriptor has what libcurl wants of it. */
  void (*ready) (gpointer data, int fd, int events);

  /* An idle connection is dead, and only libcurl can close it. */
  void (*died) (gpointer data);
} FerryHttpSocketsFuncs;

FerryHttpSockets *ferry_http_sockets_new (FerryPoller *poller, const FerryHttpSocketsFuncs *funcs, gpointer data);
void ferry_http_sockets_free (FerryHttpSockets *self);

/* libcurl's callbacks. Opening fails with errno set. */
int ferry_http_sockets_open (FerryHttpSockets *self, FerryHttpSocketUser *user, const struct curl_sockaddr *address);
int ferry_http_sockets_close (void *self, curl_socket_t fd);
gboolean ferry_http_sockets_set_interest (FerryHttpSockets *self, int fd, int what, GError **error);

/* Takes the sockets with which @user is still connecting out of the poller, or puts back those that are left. */
void ferry_http_sockets_set_suspended (FerryHttpSockets *self, FerryHttpSocketUser *user, gboolean is_suspended);

/* Stops polling @fd, and leaves it open. */
void ferry_http_sockets_forget (FerryHttpSockets *self, int fd);

/* Notes that @user's request is about to go out on the connection that has these ends, or with no port on @fd, which may be -1. */
void ferry_http_sockets_join (FerryHttpSockets *self, FerryHttpSocketUser *user, const char *remote_address, int remote_port, int local_port, int fd);
void ferry_http_sockets_leave (FerryHttpSockets *self, FerryHttpSocketUser *user);

/* @func may hang up, and must close nothing. */
void ferry_http_sockets_foreach (FerryHttpSockets *self, void (*func) (FerryHttpSocket *socket));
guint ferry_http_sockets_count_dead (FerryHttpSockets *self);

/* Ends an idle connection, so that libcurl takes it for dead. It leaves any other alone. */
void ferry_http_socket_hang_up (FerryHttpSocket *socket);

/* While any user has it corked, the kernel holds back a packet that is not full, for up to 200 ms. */
void ferry_http_socket_set_corked (FerryHttpSocket *socket, gboolean is_corked);

/* Whether it has given no reply, and not even another connection has had the time to be made since. */
gboolean ferry_http_socket_is_untried (FerryHttpSocket *socket);

/* These ask the kernel: whether the server has closed, and whether libcurl has work here that it has not been told of. */
gboolean ferry_http_socket_is_closed (FerryHttpSocket *socket);
gboolean ferry_http_socket_is_ready (FerryHttpSocket *socket);
int ferry_http_socket_count_unread (FerryHttpSocket *socket);

/* The bytes that have been read, or 0 unless it is TCP. The peer's end, or bytes that come during the call, may add to it. */
gint64 ferry_http_socket_count_read (FerryHttpSocket *socket);
