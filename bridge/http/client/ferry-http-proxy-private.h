/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/transport/ferry-http-settings-private.h"
#include "bridge/http/format/ferry-http-url-private.h"

/* A route is a list of proxies to try in order, as libcurl names them. An empty string is no proxy. */

/* Chooses a client's routes, on the network loop. */
typedef struct _FerryHttpRouter FerryHttpRouter;

/* Reads the proxy variables once, so that the network loop does not race with a later setenv(). */
FerryHttpRouter *ferry_http_router_new (void);
void ferry_http_router_free (FerryHttpRouter *self);

/* Returns FALSE if a resolver has to be asked. Otherwise *@route is set, to NULL for no proxy. */
gboolean ferry_http_router_find (FerryHttpRouter *self, const FerryHttpSettings *settings, const FerryHttpUrl *url, char ***route);
void ferry_http_router_remember (FerryHttpRouter *self, const FerryHttpSettings *settings, const FerryHttpUrl *url, char **route);

/* The data and function of a job that asks the resolver, and yields a route. */
gpointer ferry_http_route_query_new (const FerryHttpSettings *settings, const FerryHttpUrl *url);
void ferry_http_route_query_free (gpointer query);
gpointer ferry_http_route_query_run (gpointer query, GError **error);
